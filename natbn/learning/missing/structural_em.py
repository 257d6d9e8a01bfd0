"""Structural EM (Friedman, "The Bayesian Structural EM Algorithm"): complete the records, search them, repeat."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import ceil, inf

import numpy as np

from natbn.clock import OutOfTime
from natbn.data.dataset import Dataset
from natbn.data.records import observed_shares, weights_of
from natbn.errors import TooLarge
from natbn.learning.missing.completing import THIN_SHARE
from natbn.learning.missing.em import Em
from natbn.learning.missing.proposals import with_hidden_arcs
from natbn.learning.missing.sampled_em import SampledEm
from natbn.learning.search.learner import Learner
from natbn.model.model import Model

_ROUNDS_PER_SHARE = 50
"""A round of draws for each 2% of cells that are missing."""
_MOST_DRAWN_ROUNDS, _THIN_ROUNDS, _MOST_CLOSE_ROUNDS = 8, 5, 3
_TOLERANCE, _MOST_CYCLES, _CYCLES_A_ROUND = 0.1, 15, 2
_LEAST_RECORDS = 500
"""That a thinned search gets, unless fewer observe a pair of columns."""


def structural_em(dataset: Dataset, learner: Learner, start: Model | None = None) -> Model:
    """A fitted network for records with missing cells. It may go on from a `start` for the same variables."""
    loop = SampledEm(dataset, start, learner.seed, learner.workers, learner.clock)
    shares, rng = observed_shares(dataset), np.random.default_rng(learner.seed)
    shares = np.sort(shares[shares > 0]) if shares.any() else np.ones(1)
    share, some_are_thin = shares.mean(), shares[:2].prod() < THIN_SHARE
    search: Callable[[Dataset, Model | None], Model] = learner.searched
    rounds = min(ceil(_ROUNDS_PER_SHARE * (1 - share)), _MOST_DRAWN_ROUNDS)
    if most_are_thin := share**2 < THIN_SHARE:
        kept = max(share**3, min(share**2, _LEAST_RECORDS / loop.record["records"]))
        search, rounds = partial(_searched_afresh, learner, kept, rng), _THIN_ROUNDS
    if not most_are_thin or learner.clock.left < inf:
        loop.run(partial(learner.searched, fresh=True, thorough=False), 1)
    else:  # A search of such thin draws would cost time and mislead, unless it may be the only one.
        loop.run(lambda records, _: learner.started(records) or learner.searched(records), 1)

    def grow() -> None:
        if loop.model is not None and some_are_thin and not learner.constraints.max_query_cells:
            loop.model = _grown(loop.model, dataset, learner, int(rng.integers(2**32)))

    grow()
    # Fresh single draws shake the search out of optima that the last completions made, and count fastest.
    for same_arcs in loop.rounds(search, rounds):
        if same_arcs and not most_are_thin:
            break
        grow()
    for same_arcs in loop.rounds(learner.searched, _MOST_CLOSE_ROUNDS, closely=True):
        if same_arcs or loop.record["sampled_rows"]:
            break
    return _finished(loop, learner, start)


def _finished(loop: SampledEm, learner: Learner, start: Model | None) -> Model:
    """If time ran out, the network so far may hold tables that no search has seen, which `local` may rule out."""
    found = loop.model if learner.local in ("auto", "table") else loop.maximised or start
    assert found is not None
    model = _refined(found, loop.dataset, learner, _MOST_CYCLES)
    if model is not start:  # Otherwise its own record says what it was learned from.
        of_search = found.info.get("learning", {}) if found is loop.maximised else {}
        model.info["learning"] = of_search | loop.record | (model.info["learning"] if model is not found else {})
    return model


def _searched_afresh(
    learner: Learner, kept: float, rng: np.random.Generator, records: Dataset, _: Model | None
) -> Model:
    """Where few rows observe a family, completions mostly repeat the network that drew them, errors and all.

    So the search starts afresh, on the `kept` share of the records, which is about that of the rows that observe three
    columns. On alarm with 70% of the cells missing, this takes the KL divergence from 0.3 to 0.16.
    """
    if records.weights is None and len(rows := np.flatnonzero(rng.random(len(records)) < kept)):
        found = learner.searched(records.take(rows))
    else:
        found = learner.searched(records.with_weights(kept * weights_of(records), "frequency"))
    learner.clock.check()  # A search that was cut short may have less than the network before it.
    return Model(found.variables, found.families, trusted=True)  # Its score is not that of all the records.


def _grown(model: Model, dataset: Dataset, learner: Learner, seed: int) -> Model:
    """With the arcs that completions hide. EM comes first, since a diluted arc would pass for a missing one."""
    model = _refined(model, dataset, learner, _CYCLES_A_ROUND)
    with suppress(OutOfTime):
        grown = with_hidden_arcs(model, dataset, learner.constraints, seed, learner.workers, learner.clock)
        return model if grown is model else _refined(grown, dataset, learner, _CYCLES_A_ROUND)
    return model


def _refined(model: Model, dataset: Dataset, learner: Learner, cycles: int) -> Model:
    """By exact EM, unless that is too large or too late."""
    with suppress(TooLarge, OutOfTime):
        em = Em(model, dataset, learner.score, learner.settings, learner.workers, learner.clock)
        return em.refined(_TOLERANCE, cycles)
    return model
