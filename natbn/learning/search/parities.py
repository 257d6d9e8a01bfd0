"""Three columns that depend on each other although no two do, as under exclusive or. No single arc leads to them."""

from math import ceil, log, sqrt

import numpy as np

from natbn.learning.search.budget import Budget
from natbn.scores import Score


def parities(score: Score, budget: Budget) -> list[tuple[int, int, int]]:
    """The triples whose joint likelihood beats their pairs' by more than chance gives, the strongest first.

    One input hides the other only if its states are about equally common, so the inputs are sought among such columns.
    """
    config, terms, n = budget.config, score.likelihoods, len(score.sizes)
    unevenness = np.array([terms.term((), at, 0.0) for at in range(n)]) / score.records.total + np.log(score.sizes)
    evenest = np.argsort(unevenness, kind="stable")[: ceil(config.parity_columns * sqrt(budget.effort))].tolist()
    inputs = [at for at in evenest if unevenness[at] < config.parity_unevenness and score.sizes[at] > 1]

    def gains(child: int, *given: int) -> np.ndarray:
        budget.clock.check()
        swept = terms.neighbours(given, child, 0.0)
        return swept - swept[child]

    alone = {at: gains(at) for at in inputs}

    def triples(first: int) -> list[tuple[float, tuple[int, int, int]]]:
        found = []
        for second in inputs:
            if second > first and alone[first][second] < config.unrelated:
                chance = score.n_active * (score.n_active[first] * score.sizes[second]) + 3 * log(n)
                excess = gains(first, second) - alone[first] - chance
                for third in np.flatnonzero(excess > 0).tolist():
                    if max(alone[first][third], alone[second][third]) < config.unrelated:
                        found.append((-excess[third], (first, second, third)))
        return found

    run = budget.workers.map if score.is_large else map
    return [triple for _, triple in sorted(one for found in run(triples, inputs) for one in found)]
