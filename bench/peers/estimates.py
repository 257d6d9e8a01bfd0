"""Queries past the junction tree: their time beside forward sampling's, their error, and their calibration."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import natbn
from bench.harness import Row, best_time, public_network, timed
from bench.peers.diagnosis import PROMEDUS, promedus
from bench.peers.inference import random_evidence
from bench.peers.quality import PUBLISHED

CASES, SMALL_MEMORY, LARGE_MEMORY = 3, 2**19, 2**32
ORACLE_ROWS, ORACLE_PARTS = 250_000, 16
Truth = tuple[np.ndarray, np.ndarray]
"""Marginals, and their own standard errors."""


def density_network(data: Path, name: str) -> natbn.Network:
    """What the default learner makes of a density set."""
    train = np.loadtxt(data / "density" / f"{name}.train.data.gz", np.int8, delimiter=",")
    return natbn.learn(natbn.Dataset(train, states={f"V{column + 1}": [0, 1] for column in range(train.shape[1])}))


def truth_of(net: natbn.Network, evidence: dict[str, Any]) -> Truth:
    """Exact where that fits. Else by rejection sampling or, for much evidence, by plain likelihood weighting."""
    with suppress(natbn.TooLarge):
        exact = net.query(evidence, method="exact", memory_limit=LARGE_MEMORY).probabilities
        return exact, np.zeros(len(exact))
    columns, sums, totals = [net.variables.index(name) for name in evidence], [], []
    fixed = {name: natbn.Table([], np.eye(2)[state]) for name, state in evidence.items()}
    forced = natbn.Network(dict.fromkeys(net.variables, (0, 1)), {v: net.family(v) for v in net.variables} | fixed)
    for seed in range(ORACLE_PARTS):
        if len(evidence) <= 5:
            records = net.sample(ORACLE_ROWS, seed=seed)
            weights = (records.codes[:, columns] == list(evidence.values())).all(axis=1).astype(float)
        else:
            records = forced.sample(ORACLE_ROWS, seed=seed)
            weights = np.exp(net.log_likelihood(records) - forced.log_likelihood(records))
        sums.append([weights @ column for column in records.codes.T])
        totals.append(weights.sum())
    means = np.sum(sums, axis=0) / sum(totals)
    errors = np.sqrt(((sums - np.outer(totals, means)) ** 2).sum(axis=0)) / sum(totals)
    return np.column_stack([1 - means, means]).ravel(), errors.repeat(2)


class Calibration:
    """How the estimates of some queries lie beside the truth."""

    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.within: list[bool] = []
        self.worst, self.refused = 0.0, 0

    def ask(self, net: natbn.Network, evidence: dict[str, Any], truth: Truth, **options: Any) -> None:
        """Errors count only past three of the oracle's own."""
        try:
            seconds, post = timed(partial(net.query, evidence, threads=1, **options))
        except natbn.TooLarge:
            self.refused += 1
            return
        self.seconds.append(seconds)
        gaps = np.abs(post.probabilities - truth[0])
        self.worst = max(self.worst, float((gaps - 3 * truth[1] * (truth[1] > 0.001)).max()))
        if post.standard_errors is not None:
            hidden = post.standard_errors > 0
            self.within += (gaps <= 3 * np.hypot(post.standard_errors, truth[1]) + 1e-12)[hidden].tolist()

    def __str__(self) -> str:
        within = f"; {np.mean(self.within):.1%} within three errors" if self.within else ""
        return f"largest error {self.worst:.4f}{within}" + f"; {self.refused} refused" * bool(self.refused)


def _cases(net: natbn.Network, counts: list[int]) -> list[tuple[dict[str, Any], Truth]]:
    known: dict[str, Truth] = {}
    cases = [random_evidence(net, seed, count) for count in counts for seed in range(CASES)]
    return [(case, known.get(str(case)) or known.setdefault(str(case), truth_of(net, case))) for case in cases]


def _calibrated(name: str, net: natbn.Network, cases: list[tuple[dict[str, Any], Truth]]) -> Iterator[Row]:
    for job, options in ("in 512 KiB", {}), ('in 512 KiB, "sample"', {"method": "sample"}):
        found = Calibration()
        for seed, (evidence, truth) in enumerate(cases):
            found.ask(net, evidence, truth, seed=seed, memory_limit=SMALL_MEMORY, **options)
        yield Row(f"median query {job}", name, median(found.seconds or [np.nan]), note=str(found))


def run(data: Path) -> Iterator[Row]:
    """Learned networks with 0, 5, half and all but 10 variables observed, then pedigrees and diagnosis networks."""
    for name in PUBLISHED:
        net, found = density_network(data, name), Calibration()
        cases = _cases(net, [0, 5, len(net.variables) // 2, len(net.variables) - 10])
        million = best_time(partial(net.sample, 10**6, seed=0, threads=1))
        for seed, (evidence, truth) in enumerate(cases):
            found.ask(net, evidence, truth, seed=seed)
        by_count = ", ".join(f"{1e3 * median(own):.0f}" for own in np.reshape(found.seconds, (-1, CASES)))
        yield Row("median query", name, median(found.seconds), "a million rows", million, f"{by_count} ms; {found}")
        yield from _calibrated(name, net, cases)
    for name in "pigs", "link", "munin1":
        net = public_network(data, name)
        cases, parents = _cases(net, [5, len(net.variables) // 2]), {parent for parent, _ in net.arcs}
        for seed in range(CASES):
            record = random_evidence(net, seed, len(net.variables))
            leaves = {name: state for name, state in record.items() if name not in parents}
            cases.append((leaves, truth_of(net, leaves)))
        yield from _calibrated(name, net, cases)
    for number in PROMEDUS[:4]:
        net, evidence, _ = promedus(data, number)
        yield from _calibrated(f"Promedus {number}", net, [(evidence, truth_of(net, evidence))] * CASES)
