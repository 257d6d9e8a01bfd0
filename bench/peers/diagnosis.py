"""Diagnosis networks: Promedus in little memory beside pyAgrum's approximations, and many findings of noisy-ORs."""

import multiprocessing
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np

import natbn
from bench.harness import Row, best_time, timed
from bench.sources import diagnosis_network, patient

PROMEDUS = 11, 14, 17, 19, 24, 30
PEERS = "LoopyBeliefPropagation", "LoopyImportanceSampling", "WeightedSampling", "GibbsSampling"
PEER_SECONDS = 3


def promedus(data: Path, number: int) -> tuple[natbn.Network, dict[str, int], np.ndarray]:
    """A network, its evidence and its published marginals."""
    stem = data / "diagnosis" / f"Promedus_{number}.uai"
    observed = np.loadtxt(f"{stem}.evid", int)[1:].reshape(-1, 2).tolist()
    published = np.loadtxt(f"{stem}.MAR", skiprows=1)[1:].reshape(-1, 3)[:, 1:].ravel()
    return natbn.load(f"{stem}.gz"), {f"x{at}": state for at, state in observed}, published


def _pyagrum(kind: str, net: natbn.Network, evidence: dict[str, int]) -> tuple[float, np.ndarray | None]:
    """With its own rule for stopping, but within a limit of time."""
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    pyagrum.initRandom(1)
    twin = net.to_pyagrum()

    def answer() -> np.ndarray | None:
        engine = getattr(pyagrum, kind)(twin)
        engine.setMaxTime(PEER_SECONDS)
        engine.setEvidence(evidence)
        try:
            engine.makeInference()
        except pyagrum.GumException:
            return None
        return np.concatenate([engine.posterior(name).toarray() for name in net.variables])

    return timed(answer)


def _within_patience(kind: str, net: natbn.Network, evidence: dict[str, int]) -> tuple[float, np.ndarray | None]:
    """In a process of its own, since a sampler that finds no possible state never looks at its clock."""
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(_pyagrum, (kind, net, evidence)).get(3 * PEER_SECONDS)
        except multiprocessing.TimeoutError:
            return 3 * PEER_SECONDS, None


def _fresh_query(net: natbn.Network, evidence: dict[str, int]) -> natbn.Posterior:
    return natbn.Network.from_model(net.model).query(evidence, memory_limit=2**21, threads=1)


def run(data: Path) -> Iterator[Row]:
    """Times include planning."""
    for number in PROMEDUS:
        net, evidence, published = promedus(data, number)
        seconds, post = best_time(partial(_fresh_query, net, evidence)), _fresh_query(net, evidence)
        note, name = f"error {np.abs(post.probabilities - published).max():.0e}", f"Promedus {number}"
        if not find_spec("pyagrum"):
            yield Row("all marginals in 2 MiB", name, seconds, note=note)
        for kind in PEERS if find_spec("pyagrum") else ():
            theirs, found = _within_patience(kind, net, evidence)
            against = "no answer" if found is None else f"{np.abs(found - published).max():.2g}"
            yield Row("all marginals in 2 MiB", name, seconds, f"pyAgrum, {kind}", theirs, f"{note}, against {against}")
    net = diagnosis_network(0)
    diseases = net.variables[:600]
    for positive, targets in (
        (0, None),
        (12, diseases),
        (16, diseases),
        (22, diseases),
        (22, None),
        (50, diseases),
        (50, None),
    ):
        cases = [patient(net, seed, positive) for seed in range(5)]
        seconds, answers = zip(
            *(timed(partial(net.query, case, targets=targets, threads=1)) for case in cases), strict=True
        )
        note = f"{sum(post.exact for post in answers)} of 5 exact; the slowest {max(seconds):.2g} s"
        yield Row(f"{len(answers[0]):,} marginals", f"{positive} positive findings", median(seconds), note=note)
    cases = [patient(net, seed, 12) for seed in range(5)]
    seconds, answers = zip(*(timed(partial(net.most_probable, case, threads=1)) for case in cases), strict=True)
    note = f"{sum(best.exact for best in answers)} of 5 proven"
    yield Row("most probable explanation", "12 positive findings", median(seconds), note=note)
