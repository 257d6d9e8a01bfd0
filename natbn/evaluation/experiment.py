"""Section 8 of Xiang and Sun: learn random NAT networks back from their samples, and query the results."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from natbn.data.dataset import Dataset
from natbn.errors import ImpossibleEvidence, TooLarge, check_whole
from natbn.evaluation.sources import random_network
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Evidence
from natbn.learning.structure import learn
from natbn.network import Network
from natbn.words import aligned, counted

TEST_RECORDS = 50_000
_FEWEST_OBSERVED, _MOST_OBSERVED = 2, 8


class Trial(NamedTuple):
    """What became of one source network. Times of queries are means, and None stands for no measurement."""

    error: float | None
    """The mean, over queries and unobserved variables, of the root mean square difference between posteriors."""
    kl: float | None
    """From the source to the learned network, in nats, on the test records that the latter finds possible."""
    impossible_records: float
    """The share of test records that it does not."""
    impossible_queries: float
    """The share of queries whose evidence it does not. They count in no error or time."""
    learn_seconds: float
    query_seconds: float | None
    twin_seconds: float | None
    """Of the learned network as tables, unless those are too large."""
    source_twin_seconds: float | None
    """Of the source network as tables, with which the paper compares."""


@dataclass(frozen=True)
class Report:
    """The settings of an experiment, and a trial for each source network."""

    settings: dict[str, Any]
    trials: tuple[Trial, ...]

    @property
    def means(self) -> dict[str, float | None]:
        """Each measure's mean, over the trials that have it."""
        return dict(zip(Trial._fields, map(_mean, zip(*self.trials, strict=True)), strict=True))

    def speedup(self, twin: str = "source_twin_seconds") -> float | None:
        """How many times as long tabular twins took as learned networks, over the trials that timed both."""
        timed = [trial for trial in self.trials if trial.query_seconds and getattr(trial, twin)]
        quick = sum(trial.query_seconds or 0 for trial in timed)
        return sum(getattr(trial, twin) for trial in timed) / quick if timed else None

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values."""
        speedups = {"twin": self.speedup("twin_seconds"), "source_twin": self.speedup()}
        trials = [trial._asdict() for trial in self.trials]
        return {"settings": self.settings, "means": self.means, "speedups": speedups, "trials": trials}

    def __str__(self) -> str:
        def cell(value: float | None, form: str, scale: int = 1) -> str:
            return "-" if value is None else form.format(value * scale)

        means = self.means
        rows = [
            ["error of posterior marginals", cell(means["error"], "{:.4f}")],
            ["KL divergence from the source", cell(means["kl"], "{:.4f} nats")],
            *(
                [f"{what} of probability 0, left out", cell(means[f"impossible_{what}"], "{:.3%}")]
                for what in ("records", "queries")
                if means[f"impossible_{what}"]
            ),
            ["learning", cell(means["learn_seconds"], "{:.2f} s")],
            ["a query of the learned network", cell(means["query_seconds"], "{:.3f} ms", 1000)],
            *(
                [what, cell(means[twin], "{:.3f} ms", 1000), cell(self.speedup(twin), "{:.1f} times as long")]
                for what, twin in (
                    ("  of its tabular twin", "twin_seconds"),
                    ("  of the source's", "source_twin_seconds"),
                )
            ),
        ]
        heading = "Means over {} of {variables:,} variables, from {records:,} records, by {score} and {search}"
        return "\n".join([heading.format(counted(len(self.trials), "network"), **self.settings), *aligned(rows)])


def experiment(
    networks: int = 30,
    *,
    variables: int = 80,
    max_parents: int = 12,
    extra_arcs: float = 0.05,
    records: int = 5000,
    queries: int = 10,
    score: str = "bayes",
    search: str = "order",
    seed: int = 0,
    threads: int | None = 1,
    progress: bool = False,
) -> Report:
    """Learn and query so many random networks. `max_parents` shapes the sources, and is not told to the learner."""
    settings: dict[str, Any] = {
        "networks": check_whole("networks", networks, 1),
        "variables": check_whole("variables", variables, _FEWEST_OBSERVED + 1),
        "max_parents": max_parents,
        "extra_arcs": extra_arcs,
        "records": check_whole("records", records, 1),
        "queries": check_whole("queries", queries, 1),
        "score": score,
        "search": search,
        "seed": check_whole("seed", seed),
    }
    numbers: Iterable[int] = range(networks)
    if progress:
        from rich.console import Console
        from rich.progress import track

        # Without a thread that redraws, nothing disturbs the timings.
        numbers = track(numbers, "networks", auto_refresh=False, console=Console(stderr=True), transient=True)
    trials = []
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        seeds = rng.integers(2**32, size=3).tolist()
        source = random_network(variables, max_parents=max_parents, extra_arcs=extra_arcs, seed=seeds[0])
        data, test = source.sample(records, seed=seeds[1]), source.sample(TEST_RECORDS, seed=seeds[2])
        start = perf_counter()
        learned = learn(data, score=score, search=search, seed=seed, threads=threads)
        seconds = perf_counter() - start
        trials.append(judge(source, learned, test, [_evidence(test, rng) for _ in range(queries)], seconds))
    return Report(settings, tuple(trials))


def judge(source: Network, learned: Network, test: Dataset, queries: list[Evidence], learn_seconds: float) -> Trial:
    """Compare a learned network with its source, on the source's test records and under each piece of evidence."""
    gaps = source.log_likelihood(test) - learned.log_likelihood(test)
    possible = np.isfinite(gaps)
    answered, errors = [], []
    for evidence in queries:
        with suppress(ImpossibleEvidence):
            errors.append(_error(source.query(evidence), learned.query(evidence)))
            answered.append(evidence)
    return Trial(
        _mean(errors),
        _mean(gaps[possible].tolist()),
        1 - float(possible.mean()),
        1 - len(answered) / len(queries),
        learn_seconds,
        _query_seconds(learned, answered, tabular=False),
        _query_seconds(learned, answered, tabular=True),
        _query_seconds(source, answered, tabular=True),
    )


def _evidence(test: Dataset, rng: np.random.Generator) -> Evidence:
    """A few cells of one record, so that the source finds them possible."""
    width = len(test.variables)
    count = rng.integers(_FEWEST_OBSERVED, min(_MOST_OBSERVED, width - 1) + 1)
    record = test.codes[rng.integers(len(test))]
    return {test.names[at]: test.variables[at].states[record[at]] for at in rng.choice(width, count, replace=False)}


def _error(truth: Posterior, answer: Posterior) -> float:
    observed = truth.evidence
    return fmean(
        fmean((chance - answer[name][state]) ** 2 for state, chance in truth[name].items()) ** 0.5
        for name in truth
        if name not in observed
    )


def _query_seconds(net: Network, queries: list[Evidence], tabular: bool) -> float | None:
    """The mean over queries of the best of three runs, which leaves out planning."""

    def timed(evidence: Evidence) -> float:
        start = perf_counter()
        net.query(evidence, method="exact")
        return perf_counter() - start

    try:
        net = net.to_tabular() if tabular else net
        return _mean(min(timed(evidence) for _ in range(3)) for evidence in queries)
    except TooLarge:
        return None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
