"""Cuts for numeric columns that keep their dependence on the other columns, as well as their density.

Each column is first divided into a few dozen cells at round numbers. Dynamic programming then joins the
cells into the bins that give the shortest code for the columns that depend on it most.
"""

from __future__ import annotations

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from natbn.data.bins import binned_variable, round_cut
from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.data.records import weights_of
from natbn.errors import check_whole
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Flags, Floats
from natbn_core.nml.dependence import cheapest_runs, run_costs, screen

MAX_BINS = 16
_MAX_CELLS = 80
_MAX_STATES = 64  # Of another column; its rarer states are pooled.
_PARTNERS = 8
_DENSITY_SHARE = 0.1  # The density may count for this much of the dependence, so that it takes only spare bins.
_MISSING = 255


def read_for_learning(data: Data, depth: int = 2) -> Dataset:
    """`data` as a Dataset. A caller who never sees that is warned of what its notes say."""
    dataset = as_dataset(data, merge_large=True)
    if dataset is not data:
        warn_of_notes(dataset, depth)
    return dataset


def training_data(data: Data, seed: int, threads: int | None) -> Dataset:
    """`data`, read and binned for learning."""
    return choose_bins(read_for_learning(data, 3), seed=seed, threads=threads)


def warn_of_notes(dataset: Dataset, depth: int = 2) -> None:
    """One warning with the notes, from the user's line, which is `depth` calls above the caller."""
    if notes := dataset.notes:
        rest = [f"and {len(notes) - 10:,} more, in Dataset(data).notes"] if len(notes) > 10 else []
        warnings.warn("; ".join([*notes[:10], *rest]), stacklevel=depth + 2)


def choose_bins(dataset: Dataset, *, seed: int = 0, threads: int | None = None) -> Dataset:
    """`dataset` with new cuts for each numeric column whose cuts the user did not give."""
    if not dataset.free_bins:
        return dataset
    free = {at: dataset.numbers[name] for at, name in enumerate(dataset.names) if name in dataset.free_bins}
    all_weights = weights_of(dataset)
    # Every free column is counted against every column, so a wide table gets a smaller sample.
    size = min(50_000, max(5_000, 500_000_000 // (len(free) * len(dataset.variables))))
    rows, weights = _sample(list(free.values()), all_weights, size, check_whole("seed", seed))
    columns = np.empty((len(dataset.variables), len(rows)), np.uint8)
    n_states = np.array([min(len(variable), _MAX_STATES) for variable in dataset.variables], np.uint8)
    for at, variable in enumerate(dataset.variables):
        if at not in free:
            columns[at] = _pooled(dataset.codes[:, at][rows], len(variable), weights)

    def make_grid(at: int) -> _Grid:
        return _Grid(free[at][rows], weights, all_weights.sum(where=~np.isnan(free[at])))

    def recode(at: int) -> None:
        columns[at], n_states[at] = grids[at].codes(), len(grids[at].chosen) + 1

    def first_choice(at: int) -> list[int]:
        gains = screen(grids[at].cells, grids[at].size, columns, n_states, weights)
        gains[at] = -np.inf
        return choose(at, [other for other in np.argsort(-gains, kind="stable")[:_PARTNERS] if gains[other] > -5])

    def choose(at: int, others: list[int]) -> list[int]:
        """Cut one column, and return those of `others` that proved to depend on it."""
        grid = grids[at]
        costs = {other: run_costs(grid.cells, grid.size, columns[other], n_states[other], weights) for other in others}
        partners = [other for other in others if grid.gain(costs[other]) > 0]
        grid.choose([costs[other] for other in partners])
        return partners

    with Workers(threads) as workers:
        grids = dict(zip(free, workers.map(make_grid, free), strict=True))
        for at in free:
            recode(at)
        varying = [at for at in free if grids[at].size > 1]
        partners = dict(zip(varying, workers.map(first_choice, varying), strict=True))
    for at in varying:
        recode(at)
    # Those cuts answered to even bins of the other free columns. One by one, they now answer to the chosen ones.
    for at in varying:
        if any(other in free for other in partners[at]):
            choose(at, partners[at])
            recode(at)
    variables = list(dataset.variables)
    for at, grid in grids.items():
        variables[at] = binned_variable(variables[at].name, [grid.cuts[cell - 1] for cell in grid.chosen])
    return as_dataset(dataset, variables)


class _Grid:
    """A numeric column's cells, and the cells at which its bins start."""

    def __init__(self, values: Floats, weights: Floats, records: float) -> None:
        seen = ~np.isnan(values)
        finite = values[np.abs(values) < 1e300]  # Infinities, and all that could overflow, join the outer cells.
        span = (finite.min(), finite.max()) if len(finite) else (0, 0)
        distinct, index = np.unique(values[seen].clip(*span), return_inverse=True)
        masses = np.bincount(index, weights[seen]).astype(np.float64, copy=False)
        self.cuts = _round_cuts(distinct, masses, int(min(_MAX_CELLS, max(8, 2 * math.sqrt(masses.sum())))))
        self.size = len(self.cuts) + 1
        self.cells = np.full(len(values), _MISSING, np.uint8)
        self.cells[seen] = np.searchsorted(self.cuts, distinct, side="right")[index]
        self.chosen: list[int] = []
        if not self.cuts:
            return
        # With the fourth root, a table over four such columns has about a record for each cell.
        self._most = min(MAX_BINS, max(2, round(records**0.25)))
        # To name a cut costs the logarithm of the number of cuts that are at least as round.
        lengths = [_digits(cut) for cut in self.cuts]
        self._prices = np.concatenate([[0], 1 + np.log(np.searchsorted(np.sort(lengths), lengths, side="right"))])
        firsts = np.searchsorted(distinct, [-np.inf, *self.cuts, np.inf])
        self._below = np.concatenate([[0], masses.cumsum()])[firsts]
        padded = np.concatenate([[2 * distinct[0] - distinct[1]], distinct, [2 * distinct[-1] - distinct[-2]]])
        self._edges = (padded[firsts] + padded[firsts + 1]) / 2
        self.chosen = self._even(self._most)

    def _even(self, bins: int) -> list[int]:
        """Bins of about equal weight."""
        targets = self._below[-1] * np.arange(1, bins) / bins
        return sorted({1 + int(np.abs(self._below[1:-1] - target).argmin()) for target in targets})

    def _density_costs(self) -> Floats:
        """The code length of the values in each run of cells, as a bin of a histogram."""
        masses = (self._below[:, None] - self._below).clip(1e-300)
        widths = (self._edges[:, None] - self._edges).clip(1e-300)
        return masses * (np.log(widths) - np.log(masses)) + math.log1p(self._below[-1]) / 2

    def gain(self, costs: Floats) -> float:
        """What the best bins for these costs save over a single bin."""
        return costs[-1, 0] - cheapest_runs(costs, self._prices, self._most)[0]

    def choose(self, partners: list[Floats]) -> None:
        """Take the best bins for the run costs of these partners, and for the density."""
        density = self._density_costs()
        costs = sum(partners, np.zeros_like(density))
        if (gain := self.gain(costs)) > 0:
            costs += density * (_DENSITY_SHARE * gain / max(self.gain(density), _DENSITY_SHARE * gain))
            self.chosen = cheapest_runs(costs, self._prices, self._most)[1]
        else:
            # A dependence too weak to be seen here, or one on several columns at once, shows best across the median.
            [median] = self._even(2)
            density[median + 1 :, :median] = np.inf
            self.chosen = cheapest_runs(density, self._prices, self._most // 2 + 1)[1]

    def codes(self) -> Flags:
        """The bin of each value."""
        bins = np.searchsorted(self.chosen, np.arange(_MISSING + 1), side="right").astype(np.uint8)
        bins[_MISSING] = _MISSING
        return bins.take(self.cells)


def _round_cuts(distinct: Floats, masses: Floats, cells: int) -> list[float]:
    """Rising cuts that make about `cells` cells of equal weight. A spike is a cell by itself."""
    if len(distinct) <= cells:
        lows = highs = np.arange(len(distinct) - 1)
    else:
        share = masses.sum() / cells
        for _ in range(8):  # A spike counts for one cell's share, which leaves more cells for the rest.
            share = np.minimum(masses, share).sum() / cells
        reached = np.minimum(masses, share).cumsum()[:-1] / share
        middles = np.arange(1, cells)
        # Each cut may move by half a cell to find a round number. Gap i lies between distinct values i and i + 1.
        spikes = np.flatnonzero(masses >= share)
        lows = np.concatenate([reached.searchsorted(middles - 0.5), spikes - 1, spikes])
        highs = np.concatenate([reached.searchsorted(middles + 0.5) - 1, spikes - 1, spikes])
        usable = (lows >= 0) & (lows <= highs) & (highs < len(distinct) - 1)
        lows, highs = lows[usable], highs[usable]
    windows = zip(distinct[lows].tolist(), distinct[highs + 1].tolist(), strict=True)
    cuts = [min(round_cut(low, high), round_cut(2 * low, 2 * high) / 2, key=_digits) for low, high in windows]
    cuts.sort(key=_digits)  # Of two cuts in one gap, the rounder stays.
    return [cuts[at] for at in np.unique(distinct.searchsorted(cuts), return_index=True)[1]]


def _digits(cut: float) -> float:
    """The significant digits of a number, of which a last 5 counts half."""
    digits = f"{abs(cut):.14e}"[:16].replace(".", "").rstrip("0")
    return len(digits) - digits.endswith("5") / 2


def _pooled(codes: Codes, states: int, weights: Floats) -> Flags:
    """A column's codes as bytes."""
    masses = np.bincount(codes.astype(np.intp) + 1, weights, states + 1)[1:]
    ranks = np.argsort(np.argsort(-masses, kind="stable"))
    return np.append(np.minimum(ranks, _MAX_STATES - 1), _MISSING).astype(np.uint8)[codes]


def _sample(numbers: list[Floats], weights: Floats, size: int, seed: int) -> tuple[NDArray[np.intp], Floats]:
    """About `size` rows and their new weights, by priority sampling, which never misses a heavy row
    (Duffield, Lund and Thorup, "Priority sampling for estimation of arbitrary subset sums")."""
    rows = np.flatnonzero(weights)
    if len(rows) <= size:
        return rows, weights[rows]
    priorities = weights / (1 - np.random.default_rng(seed).random(len(weights)))
    threshold = np.partition(priorities, -size - 1)[-size - 1]
    rows = np.flatnonzero(priorities > threshold)
    enough, extra = max(200, size // (10 * len(numbers))), [rows]
    for values in numbers:
        if np.count_nonzero(~np.isnan(values[rows])) < enough:  # A column that is mostly missing brings its own rows.
            seen = np.flatnonzero(~np.isnan(values) & (weights > 0))
            extra.append(seen[np.argsort(priorities[seen])[-enough:]])
    rows = np.unique(np.concatenate(extra))
    return rows, np.maximum(weights[rows], threshold) / max(threshold, 1)
