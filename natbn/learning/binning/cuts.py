"""Cuts for numeric columns that keep their dependence on the other columns, as well as their density.

Each column is first divided into a few dozen cells at round numbers. Dynamic programming joins the cells into the bins
that give the shortest code for the columns that depend on it most. The evidence of those columns then decides whether
more bins would tell more.
"""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from natbn.clock import Clock, OutOfTime
from natbn.data.bins import binned_variable
from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.data.records import weights_of
from natbn.errors import check_whole
from natbn.learning.binning.grid import MISSING, Grid
from natbn.learning.binning.histograms import with_histograms
from natbn.learning.sampling import sampled_rows
from natbn.model.variable import Variable
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Flags, Floats
from natbn_core.nml.dependence import crosstab, run_costs, screen
from natbn_core.prior.hierarchy import table_evidence

_MAX_STATES = 64  # Of another column; its rarer states are pooled.
_PARTNERS = 8
_MOST_ROWS, _LEAST_ROWS, _MOST_PAIR_CELLS = 50_000, 5_000, 500_000_000
_ROWS_A_SECOND = 5_000
"""Of the time that is allowed, if that is limited."""
_MOST_CODES, _RECORDS_A_CODE = 2_000, 5
"""Whole numbers may be codes if there are no more of them than this, and each has this many records on average."""
_CODES_FACTOR, _CODES_LEAD = 1.2, 5.0
"""Single codes must gain this many times what bins do, and these nats more. A smooth dependence does not."""


def read_for_learning(data: Data, depth: int = 2) -> Dataset:
    """`data` as a Dataset. A caller who never sees that is warned of what its notes say."""
    dataset = as_dataset(data, merge_large=True)
    if dataset is not data:
        warn_of_notes(dataset, depth)
    return dataset


def training_data(data: Data, seed: int, threads: int | None, depth: int = 3) -> Dataset:
    """`data`, read and binned for learning."""
    return with_histograms(choose_bins(read_for_learning(data, depth), seed=seed, threads=threads), seed)


def warn_of_notes(dataset: Dataset, depth: int = 2) -> None:
    """One warning with the notes, from the user's line, which is `depth` calls above the caller."""
    if notes := dataset.notes:
        rest = [f"and {len(notes) - 10:,} more, in Dataset(data).notes"] if len(notes) > 10 else []
        warnings.warn("; ".join([*notes[:10], *rest]), stacklevel=depth + 2)


def choose_bins(
    dataset: Dataset,
    *,
    seed: int = 0,
    threads: int | None = None,
    clock: Clock | None = None,
    known: Sequence[Variable] = (),
) -> Dataset:
    """`dataset` with new cuts for each numeric column whose cuts the user did not give.

    A `known` variable lends its cuts to the column of its name. Any that the `clock` has no time for get even bins.
    """
    if not dataset.free_bins:
        return dataset
    lent = {variable.name: variable for variable in known if variable.cuts is not None}
    variables = [lent.get(own.name, own) if own.name in dataset.free_bins else own for own in dataset.variables]
    free = [at for at, name in enumerate(dataset.names) if name in dataset.free_bins and name not in lent]
    if free:
        cutter = _Cutter(dataset, free, check_whole("seed", seed), clock or Clock())
        with Workers(threads) as workers, suppress(OutOfTime):
            cutter.run(workers)
        for at, cuts in cutter.cuts().items():
            variables[at] = binned_variable(variables[at].name, cuts)
    return as_dataset(dataset, variables)


class _Cutter:
    """A sample of the rows, with each column as bytes, and a grid for each of the `free` ones."""

    def __init__(self, dataset: Dataset, free: list[int], seed: int, clock: Clock) -> None:
        self.dataset, self.clock, self.all_weights = dataset, clock, weights_of(dataset)
        self.numbers = {at: dataset.numbers[dataset.variables[at].name] for at in free}
        n = len(dataset.variables)
        # Every free column is counted against every column, so a wide table gets a smaller sample.
        size = max(_LEAST_ROWS, int(min(_MOST_ROWS, _MOST_PAIR_CELLS // (len(free) * n), _ROWS_A_SECOND * clock.left)))
        self.rows, self.weights = sampled_rows(self.all_weights, size, seed, list(self.numbers.values()))
        self.columns = np.empty((n, len(self.rows)), np.uint8)
        self.n_states = np.array([min(len(variable), _MAX_STATES) for variable in dataset.variables], np.uint8)
        for at, variable in enumerate(dataset.variables):
            if at not in self.numbers:
                self.columns[at] = _pooled(dataset.codes[:, at][self.rows], len(variable), self.weights)
        self.grids: dict[int, Grid] = {}
        self.codes: set[int] = set()
        """The columns in which each value is a state."""
        self.arc_cost = math.log(n) + 2
        """About what the search will charge for an arc."""

    def cuts(self) -> dict[int, list[float]]:
        """Of each column that has a grid."""
        return {
            at: grid.distinct[1:].tolist() if at in self.codes else [grid.cuts[cell - 1] for cell in grid.chosen]
            for at, grid in self.grids.items()
        }

    def run(self, workers: Workers) -> None:
        workers.map(self._make_grid, self.numbers)
        varying = [at for at in self.numbers if self.grids[at].size > 1]
        partners = workers.map(self._first_choice, varying)
        for at in varying:
            self._recode(at)
        # Those cuts answered to even bins of the other free columns. One by one, they now answer to the chosen ones.
        for at, own in zip(varying, partners, strict=True):
            if own:
                self.grids[at].zoom()
                self._choose(at, own)
                self._recode(at)
        workers.map(self._try_codes, varying)

    def _make_grid(self, at: int) -> None:
        self.clock.check()
        values = self.numbers[at]
        self.grids[at] = Grid(values[self.rows], self.weights, self.all_weights.sum(where=~np.isnan(values)))
        self._recode(at)

    def _recode(self, at: int) -> None:
        self.columns[at], self.n_states[at] = self.grids[at].codes(), len(self.grids[at].chosen) + 1

    def _likeliest(self, at: int, cells: Flags, n_cells: int) -> list[int]:
        """The other columns of which these cells of one seem to tell most."""
        self.clock.check()
        gains = screen(cells, n_cells, self.columns, self.n_states, self.weights)
        return [other for other in np.argsort(-gains, kind="stable").tolist() if other != at][:_PARTNERS]

    def _first_choice(self, at: int) -> list[int]:
        return self._choose(at, self._likeliest(at, self.grids[at].cells, self.grids[at].size))

    def _choose(self, at: int, others: list[int]) -> list[int]:
        """Cut one column, and return those of `others` that proved to depend on it."""
        self.clock.check()
        grid = self.grids[at]
        tables = [self._table(at, other) for other in others]
        # The search does not know that cuts were fitted to a partner, so chance must not make one: it pays double.
        costs = [own if grid.gain(own) > 2 * self.arc_cost - 4 else None for own in map(run_costs, tables)]
        options = list(grid.finer(grid.cheapest([own for own in costs if own is not None])))
        gains = self._gains([[np.add.reduceat(table, [0, *starts]) for starts in options] for table in tables])
        best = int(gains.sum(axis=0).argmax()) if others else 0
        grid.chosen = options[best]
        return [other for other, own in zip(others, gains, strict=True) if own[best] > 0]

    def _table(self, at: int, other: int) -> Floats:
        grid = self.grids[at]
        return crosstab(grid.cells, grid.size, self.columns[other], int(self.n_states[other]), self.weights)

    def _gains(self, tables: list[list[Floats]]) -> Floats:
        """(other column, way to bin): what an arc would gain, if anything."""
        alone = [[table_evidence(own[0].sum(axis=0)) + self.arc_cost] for own in tables]
        return (np.array([list(map(table_evidence, own)) for own in tables]) - alone).clip(0)

    def _try_codes(self, at: int) -> None:
        """Keep whole numbers apart if they then tell more of the other columns than their bins do."""
        grid, count = self.grids[at], len(self.grids[at].distinct)
        if count > min(_MOST_CODES, self.weights.sum() / _RECORDS_A_CODE) or (grid.distinct % 1).any():
            return
        # Screening takes bytes, so of many codes it sees an even selection.
        step = -(-count // MISSING)
        cells = grid.spread(np.where(np.arange(count) % step, MISSING, np.arange(count) // step))
        tables = [
            [
                np.add.reduceat(self._table(at, other), [0, *grid.chosen]),
                grid.value_table(self.columns[other], int(self.n_states[other]), self.weights),
            ]
            for other in self._likeliest(at, cells, -(-count // step))
        ]
        of_bins, of_codes = self._gains(tables).sum(axis=0) if tables else (0, 0)
        if of_codes > _CODES_FACTOR * of_bins + _CODES_LEAD:
            self.codes.add(at)


def _pooled(codes: Codes, states: int, weights: Floats) -> Flags:
    """A column's codes as bytes."""
    places = np.arange(states)
    if states > _MAX_STATES:
        masses = np.bincount(codes.astype(np.intp) + 1, weights, states + 1)[1:]
        places = np.minimum(np.argsort(np.argsort(-masses, kind="stable")), _MAX_STATES - 1)
    return np.append(places, MISSING).astype(np.uint8)[codes]
