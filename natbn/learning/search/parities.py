"""Three columns that depend on each other although no two do, as under exclusive or. No single arc leads to them."""

from __future__ import annotations

from math import log

import numpy as np

from natbn.learning.search.searching import Task

_UNRELATED = 10.0  # Nats: a pair that shares less gets no arc of its own, or only just.


def parity_work(task: Task) -> float:
    """About the cycles that `parities` takes: a sweep for each pair of columns."""
    n, states = len(task.score.sizes), sum(task.score.sizes)
    return n * n / 2 * (1e4 + states * (states / n) ** 2 * (15 + task.score.records.n / 400))


def parities(task: Task) -> list[tuple[int, int, int]]:
    """The triples whose joint likelihood beats their pairs' by more than chance gives, the strongest first."""
    score, n = task.score, len(task.score.sizes)

    def from_column(first: int) -> list[tuple[float, tuple[int, int, int]]]:
        task.clock.check()
        found, alone = [], score.dependence(first)
        for second in range(first + 1, n - 1):
            if alone[second] < _UNRELATED:
                terms = score.likelihoods.neighbours((second,), first, 0.0)
                chance = score.n_active * (score.n_active[first] * score.sizes[second]) + 2 * log(n)
                gains = terms - terms[first] - alone - chance
                for third in np.flatnonzero(gains > 4).tolist():
                    if third > second and max(alone[third], score.dependence(second)[third]) < _UNRELATED:
                        found.append((-gains[third], (first, second, third)))
        return found

    return [triple for _, triple in sorted(pair for found in task.workers.map(from_column, range(n)) for pair in found)]
