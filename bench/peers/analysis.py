"""Ranking tests beside pyAgrum, sensitivity, explanations and updating."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import natbn
from bench.harness import Row, best_time, public_network, timed
from bench.sources import diagnosis_network, patient

TARGETS = {"alarm": "HYPOVOLEMIA", "hepar2": "Cirrhosis", "win95pts": "PrtOn"}


def _pair_by_pair(twin: Any, target: str) -> dict[str, float]:
    """pyAgrum's own mutual information, in nats."""
    import pyagrum

    def bits(name: str) -> float:
        engine = pyagrum.LazyPropagation(twin)  # One that has served a pair refuses the next.
        return pyagrum.InformationTheory(engine, target, name).mutualInformationXY()

    return {name: np.log(2) * bits(name) for name in twin.names() if name != target}


def _state_by_state(twin: Any, target: str) -> dict[str, float]:
    """natbn's method, on pyAgrum's propagation."""
    import pyagrum

    engine, given = pyagrum.LazyPropagation(twin), []
    others, weights = [name for name in twin.names() if name != target], engine.posterior(target).toarray()
    for state in range(len(weights)):
        engine.setEvidence({target: state})
        given.append([engine.posterior(name).toarray() for name in others])
    chances = np.array([np.concatenate(own) for own in given]) + 1e-300
    terms = weights @ (chances * np.log(chances / (weights @ chances)))
    return dict(zip(others, np.add.reduceat(terms, np.cumsum([0, *map(len, given[0][:-1])])), strict=True))


def _rankings(data: Path) -> Iterator[Row]:
    for name, target in TARGETS.items():
        net = public_network(data, name)
        seconds, gains = best_time(lambda: list(net.information_gain(target))), net.information_gain(target)  # noqa: B023
        if not find_spec("pyagrum"):
            yield Row("rank all variables", name, seconds)
            continue
        __import__("pyagrum").setNumberOfThreads(1)
        for how, rank in ("its mutual information", _pair_by_pair), ("a propagation for each state", _state_by_state):
            theirs = partial(rank, net.to_pyagrum(), target)
            gap = max(abs(gain - gains[other]) for other, gain in theirs().items())
            yield Row("rank all variables", name, seconds, f"pyAgrum, {how}", best_time(theirs), f"within {gap:.0e}")


def _patients() -> Iterator[Row]:
    net = diagnosis_network(0)
    diseases, cases = net.variables[:600], [patient(net, seed, 10) for seed in range(5)]
    posteriors = [net.query(case, targets=diseases) for case in cases]
    doubts = [max(diseases, key=lambda name, post=post: min(post[name].values())) for post in posteriors]
    jobs: dict[str, Callable[[str, dict[str, int]], Any]] = {
        "rank all variables": partial(net.information_gain, threads=1),
        "impact of 60 findings": partial(net.evidence_impact, threads=1),
        "all sensitivities": lambda target, case: net.sensitivity(target, 1, case),
        "5 explanations of 600 diseases": lambda _, case: net.explanations(case, variables=diseases, threads=1),
    }
    for job, call in jobs.items():
        seconds, answers = zip(*(timed(partial(call, *own)) for own in zip(doubts, cases, strict=True)), strict=True)
        note = f"{sum(own.exact for own in answers)} of 5 exact; the slowest {max(seconds):.2g} s"
        yield Row(job, "10 positive findings", median(seconds), note=note)


def _updates(name: str, net: natbn.Network) -> Iterator[Row]:
    test, records = net.sample(50_000, seed=0), net.sample(10_000, seed=1)
    seconds, moved = timed(partial(natbn.update, net, records.take(slice(20)), strength=500, threads=1))
    fits = [own.log_likelihood(test).mean() for own in (moved, net, natbn.fit(net, records.take(slice(20))))]
    yield Row(
        "20 rows at strength 500", name, seconds, note="{:.2f} a row, from {:.2f}; `fit` gives {:.2f}".format(*fits)
    )
    moved = natbn.fit(net, records.take(slice(1000)))
    for start in range(1000, 10_000, 1000):
        seconds, moved = timed(partial(natbn.update, moved, records.take(slice(start, start + 1000)), threads=1))
    fits = [own.log_likelihood(test).mean() for own in (moved, natbn.fit(net, records))]
    yield Row("the tenth 1,000 rows", name, seconds, note="{:.3f} a row; one `fit` to all gives {:.3f}".format(*fits))


def run(data: Path) -> Iterator[Row]:
    """natbn's plans are kept from call to call."""
    yield from _rankings(data)
    net = public_network(data, "hepar2")
    seconds, query = best_time(partial(net.sensitivity, "Cirrhosis", "absent")), best_time(net.query)
    yield Row("all sensitivities", "hepar2", seconds, note=f"{seconds / query:.1f} times a query of all marginals")
    yield from _patients()
    yield from _updates("hepar2", net)
    yield from _updates("hepar2 as NATs", natbn.compress(net, tolerance=None))
