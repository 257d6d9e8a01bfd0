"""A numeric column as cells that start at round numbers, and the ways to join them into bins."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from natbn.data.bins import round_cut
from natbn_core.arrays import Flags, Floats
from natbn_core.nml.dependence import cheapest_runs

MAX_BINS = 16
MISSING = 255
_MAX_CELLS = 80
_LEAST_TAIL = 4
"""Towards each end, cells halve until they would hold fewer records than this."""
_MOST_HALVINGS = 8
_ZOOM_CELLS = 32
"""The cells that are added beside a column's cuts, to place them more exactly."""
_DENSITY_SHARE = 0.1
"""The density may count for this much of the dependence, so that it takes only spare bins."""
_MISS_COST = 60.0
"""Against the price of an even cut: the square of the share of a bin by which it misses its place."""
_EVEN_BINS = (4, 6, 8, 12, 16)


class Grid:
    """A sample of a column's values. Bins are given as the cells at which they start, all but the first."""

    def __init__(self, values: Floats, weights: Floats, records: float) -> None:
        self._seen = ~np.isnan(values)
        finite = values[np.abs(values) < 1e300]  # Infinities, and all that could overflow, join the outer cells.
        span = (finite.min(), finite.max()) if len(finite) else (0, 0)
        self.distinct, self._index = np.unique(values[self._seen].clip(*span), return_inverse=True)
        self._masses = np.bincount(self._index, weights[self._seen]).astype(np.float64, copy=False)
        self._most = min(MAX_BINS, max(2, round(records ** (1 / 3))))
        cells = int(min(_MAX_CELLS, max(8, 2 * math.sqrt(self._masses.sum()))))
        self._divide(round_cuts(self.distinct, self._masses, cells, tails=True)[: MISSING - 1])
        self.chosen = self.even(self._most) if self.cuts else []

    def _divide(self, cuts: list[float]) -> None:
        cuts = sorted(cuts, key=_digits)  # Of two cuts in one gap, the rounder stays.
        self.cuts = [cuts[at] for at in np.unique(self.distinct.searchsorted(cuts), return_index=True)[1]]
        self.size = len(self.cuts) + 1
        self._firsts = np.searchsorted(self.distinct, [-np.inf, *self.cuts, np.inf])
        self.cells = self.spread(np.arange(self.size).repeat(np.diff(self._firsts)))
        # To name a cut costs the logarithm of the number of cuts that are at least as round.
        lengths = [_digits(cut) for cut in self.cuts]
        self._prices = np.concatenate([[0], 1 + np.log(np.searchsorted(np.sort(lengths), lengths, side="right"))])
        self._below = np.concatenate([[0], self._masses.cumsum()])[self._firsts]

    def spread(self, labels: NDArray[np.intp]) -> Flags:
        """For each row, the byte that its distinct value has."""
        result = np.full(len(self._seen), MISSING, np.uint8)
        result[self._seen] = labels.astype(np.uint8)[self._index]
        return result

    def zoom(self) -> None:
        """Divide the two cells beside each chosen cut more finely."""
        chosen, coarse, cuts = [self.cuts[cell - 1] for cell in self.chosen], self.cuts, list(self.cuts)
        if not 0 < len(chosen) <= _ZOOM_CELLS // 8:
            return
        for cell in self.chosen:
            near = slice(self._firsts[cell - 1], self._firsts[cell + 1])
            cuts += round_cuts(self.distinct[near], self._masses[near], _ZOOM_CELLS // len(chosen))
        if len(cuts) >= MISSING:  # Many spikes have used up the bytes.
            return
        self._divide(cuts)
        self._prices[1:] += math.log(_ZOOM_CELLS / 2) * ~np.isin(self.cuts, coarse)  # As if all cells were divided.
        self.chosen = np.searchsorted(self._firsts, self.distinct.searchsorted(chosen)).tolist()

    def even(self, bins: int, kept: Sequence[int] = ()) -> list[int]:
        """Bins of about equal weight, at round cuts. Each `kept` start takes the place of the nearest."""
        step = self._below[-1] / bins
        places = np.arange(1, bins) * step
        for cell in kept:
            places = np.delete(places, np.abs(places - self._below[cell]).argmin()) if len(places) else places
        misses = (self._below[1:-1] - places[:, None]) / step
        return sorted({*kept, *(1 + (_MISS_COST * misses**2 + self._prices[1:]).argmin(axis=1)).tolist()})

    def finer(self, starts: list[int]) -> Iterator[list[int]]:
        """These bins, and then more and more even ones: with their cuts, and without."""
        yield starts
        for bins in [*(bins for bins in _EVEN_BINS if bins < self._most), self._most]:
            if bins > len(starts) + 1:
                yield from (self.even(bins, kept) for kept in ([starts, []] if starts else [[]]))

    def _density_costs(self) -> Floats:
        """The code length of the values in each run of cells, as a bin of a histogram."""
        distinct = self.distinct
        padded = np.concatenate([[2 * distinct[0] - distinct[1]], distinct, [2 * distinct[-1] - distinct[-2]]])
        edges = (padded[self._firsts] + padded[self._firsts + 1]) / 2
        masses, widths = (self._below[:, None] - self._below).clip(1e-300), (edges[:, None] - edges).clip(1e-300)
        return masses * (np.log(widths) - np.log(masses)) + math.log1p(self._below[-1]) / 2

    def gain(self, costs: Floats) -> float:
        """What the best bins for these costs save over a single bin."""
        return costs[-1, 0] - cheapest_runs(costs, self._prices, self._most)[0]

    def cheapest(self, partners: list[Floats]) -> list[int]:
        """The best bins for the run costs of these partners, and for the density."""
        density = self._density_costs()
        costs = sum(partners, np.zeros_like(density))
        if (gain := self.gain(costs)) > 0:
            costs += density * (_DENSITY_SHARE * gain / max(self.gain(density), _DENSITY_SHARE * gain))
            return cheapest_runs(costs, self._prices, self._most)[1]
        # A dependence too weak to be seen here, or one on several columns at once, shows best across the median.
        median = 1 + int(np.abs(self._below[1:-1] - self._below[-1] / 2).argmin())
        density[median + 1 :, :median] = np.inf
        return cheapest_runs(density, self._prices, self._most // 2 + 1)[1]

    def codes(self) -> Flags:
        """The chosen bin of each value."""
        bins = np.searchsorted(self.chosen, np.arange(MISSING + 1), side="right").astype(np.uint8)
        bins[MISSING] = MISSING
        return bins.take(self.cells)

    def value_table(self, column: Flags, n_states: int, weights: Floats) -> Floats:
        """The weight of each distinct value with each state of another column."""
        states = np.minimum(column[self._seen], n_states)
        counts = np.bincount(
            self._index * (n_states + 1) + states, weights[self._seen], len(self.distinct) * (n_states + 1)
        )
        return counts.astype(float).reshape(-1, n_states + 1)[:, :-1]


def round_cuts(distinct: Floats, masses: Floats, cells: int, tails: bool = False) -> list[float]:
    """Cuts for about `cells` cells of equal weight, and smaller ones in the `tails`. A spike is a cell by itself."""
    if len(distinct) <= cells:
        lows = highs = np.arange(len(distinct) - 1)
    else:
        share = masses.sum() / cells
        for _ in range(8):  # A spike counts for one cell's share, which leaves more cells for the rest.
            share = np.minimum(masses, share).sum() / cells
        reached = np.minimum(masses, share).cumsum()[:-1] / share
        halves = 0.5 ** np.arange(1, 1 + _MOST_HALVINGS * tails)
        halves = halves[halves * share >= _LEAST_TAIL]
        middles = np.concatenate([np.arange(1, cells), halves, cells - halves])
        leeway = np.concatenate([np.full(cells - 1, 0.5), halves / 3, halves / 3])
        # Each cut may move by half a cell to find a round number. Gap i lies between distinct values i and i + 1.
        spikes = np.flatnonzero(masses >= share)
        lows = np.concatenate([reached.searchsorted(middles - leeway), spikes - 1, spikes])
        highs = np.concatenate([reached.searchsorted(middles + leeway) - 1, spikes - 1, spikes])
        usable = (lows >= 0) & (lows <= highs) & (highs < len(distinct) - 1)
        lows, highs = lows[usable], highs[usable]
    windows = zip(distinct[lows].tolist(), distinct[highs + 1].tolist(), strict=True)
    return [min(round_cut(low, high), round_cut(2 * low, 2 * high) / 2, key=_digits) for low, high in windows]


def _digits(cut: float) -> float:
    """The significant digits of a number, of which a last 5 counts half."""
    digits = f"{abs(cut):.14e}"[:16].replace(".", "").rstrip("0")
    return len(digits) - digits.endswith("5") / 2
