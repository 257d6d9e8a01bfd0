"""A logarithmic pool of networks: a class's score is a weighted mean of the members' log-probabilities."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natbn.clock import Clock, OutOfTime
from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.learning.pooling.cells import Joiner, in_cells, places_of
from natbn.learning.pooling.members import Terms, member
from natbn.learning.pooling.stacking import stacked_weights
from natbn.learning.sampling import Units
from natbn.model.variable import Variable
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.log_ratios import add_terms

_SUBSAMPLE, _MOST_ROWS = 0.7, 200_000
"""The share of the records that a member learns from, and the most rows."""
_MOST_STACKED = 2**22
"""Rows, times features, times classes."""
_CLASS_PRIOR = 0.5
_ROWS_A_TASK = 2**12

type Runner = Callable[[Callable[[int], _Run | None], int], list[_Run | None]]


class Pool(NamedTuple):
    """The members' terms, with their weights multiplied in."""

    variables: Sequence[Variable]
    priors: Floats
    naive: Floats
    """(cell, class), summed over the members."""
    states: Codes
    """(member, cell)."""
    layout: Ints
    logs: Floats

    def posteriors(self, data: Data, threads: int) -> Floats:
        """Each row's. A term with a gap or an unknown state is passed over."""
        places = places_of(self.variables, as_dataset(data, self.variables, unknown="missing").codes)
        logs = np.zeros((1, len(places), len(self.priors)))

        def add(start: int) -> None:
            stop = min(start + _ROWS_A_TASK, len(places))
            add_terms(places, start, stop, self.states, self.layout, self.logs, logs)
            logs[0, start:stop] += self.naive[places.T[:, start:stop]].sum(axis=0) + self.priors

        with Workers(threads) as workers:
            workers.map(add, range(0, len(places), _ROWS_A_TASK))
        chances = np.exp(logs[0] - logs[0].max(axis=1, keepdims=True))
        return chances / chances.sum(axis=1, keepdims=True)


class _Table(NamedTuple):
    """The records that members draw from."""

    places: Ints
    classes: Codes
    n_classes: int
    units: Units
    stacked: NDArray[np.intp]
    """The rows from which the weights are found."""


class _Run(NamedTuple):
    terms: Terms
    unseen: Floats
    """For each stacked row, the share of its records that the member did not learn from."""


def pool(
    dataset: Dataset,
    target: str,
    learned: Sequence[Variable],
    n: int,
    *,
    max_parents: int | None,
    time_limit: float | None,
    seed: int,
    run_all: Runner,
) -> Pool:
    """A pool of `n` members, or of those that the time allows. `learned` are the variables of one network."""
    variables, codes = in_cells(dataset, target, learned)
    at = dataset.names.index(target)
    table = _table(dataset, places_of(variables, codes), dataset.codes[:, at], len(dataset.variables[at]), seed)
    weights = table.units.weighed(table.units.repeats)
    priors = np.log(np.bincount(table.classes, weights, table.n_classes) + _CLASS_PRIOR)
    joiner, runs = Joiner(variables, table.places, table.classes, weights), []
    if variables and max_parents != 0:
        deadline = None if time_limit is None else Clock(time_limit)
        job = partial(_run, table, joiner, max_parents or len(variables), deadline, seed)
        runs = [run for run in run_all(job, n) if run is not None]
    naive, members = np.zeros((joiner.firsts[-1], table.n_classes)), [run.terms for run in runs]
    logs = [np.zeros((0, table.n_classes))]
    if runs:
        of_naive, of_added = _weights(table, runs, priors) / len(runs)
        naive = sum((own.naive for own in members), naive) * of_naive.repeat(np.diff(joiner.firsts))[:, None]
        logs += [part * of_added[child] for own in members for child, part in zip(own.children, own.logs, strict=True)]
    states = np.array([own.states for own in members], np.int16).reshape(len(members), len(naive))
    return Pool(variables, priors, naive, states, _layout(members), np.concatenate(logs))


def _table(dataset: Dataset, places: Ints, classes: Codes, n_classes: int, seed: int) -> _Table:
    """Equal rows are joined and all are sorted, so that neither their order nor their repetition matters."""
    units, rows = Units.of(dataset), np.column_stack([places, classes]).astype(">i4", order="C")
    keys = rows.view(f"V{4 * rows.shape[1]}").ravel()
    if isinstance(units.weight, float):
        _, order, inverse = np.unique(keys, return_index=True, return_inverse=True)
        repeats = np.bincount(inverse, units.repeats).astype(np.int64)
        order, units = order[repeats > 0], Units(repeats[repeats > 0], 1.0)
    else:
        order = np.lexsort([units.weight, keys])
        order = order[units.repeats[order] > 0]
        units = Units(units.repeats[order], units.weight[order])
    most = max(_ROWS_A_TASK // 4, _MOST_STACKED // (max(1, places.shape[1]) * n_classes))
    stacked = np.sort(np.random.default_rng(seed).permutation(len(order))[:most])
    return _Table(places.T.take(order, axis=1).T, classes[order], n_classes, units, stacked)


def _run(table: _Table, joiner: Joiner, max_parents: int, clock: Clock | None, seed: int, run: int) -> _Run | None:
    rng, (repeats, unit) = np.random.default_rng([seed, run]), table.units
    counts = table.units.drawn(min(_SUBSAMPLE, _MOST_ROWS / len(repeats)), rng)
    if isinstance(unit, float) and counts.sum() <= max(2 * len(counts), _ROWS_A_TASK):  # These count faster.
        rows, weights = np.arange(len(counts)).repeat(counts), None
    else:
        rows, weights = np.flatnonzero(counts), table.units.weighed(counts)[counts > 0]
    with suppress(OutOfTime):
        records = table.places.T.take(rows, axis=1).T, table.classes[rows], table.n_classes, weights
        terms = member(joiner, *records, max_parents, rng, clock if clock and run else Clock())
        return _Run(terms, 1 - (counts / repeats)[table.stacked])
    return None


def _layout(members: Sequence[Terms]) -> Ints:
    return np.fromiter(chain.from_iterable([len(own.logs), *own.layout] for own in members), np.int32)


def _weights(table: _Table, runs: Sequence[_Run], priors: Floats) -> Floats:
    """Of each feature's naive term, and of what its parents add."""
    places = table.places.T.take(table.stacked, axis=1).T
    terms = np.zeros((2, places.shape[1], len(places), table.n_classes))
    unseen = np.array([run.unseen for run in runs])
    known = unseen.sum(axis=0)
    for (own, _), shares in zip(runs, unseen / known.clip(1e-9), strict=True):
        logs = np.concatenate([np.zeros((0, table.n_classes)), *own.logs])
        add_terms(places, 0, len(places), own.states[None], _layout([own]), logs, terms[1], shares)
        rows = np.flatnonzero(shares)
        terms[0][:, rows] += own.naive[places.T[:, rows]] * shares[rows, None]
    terms[1] += terms[0]
    weights = table.units.weighed(table.units.repeats)[table.stacked] * (known > 0)
    alone, whole = stacked_weights(terms, priors, table.classes[table.stacked], weights)
    return np.array([alone + whole, whole])
