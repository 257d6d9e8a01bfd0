"""The small histogram that a binned variable keeps of its column.

Within each bin, it has the shortest two-part code among those with round edges. It singles out no record: the only
values that it names are those that several rows share, and its ends lie just inside the column's extremes.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import log1p

import numpy as np

from natbn.data.bins import round_cut
from natbn.data.dataset import Dataset
from natbn.data.records import weights_of
from natbn.learning.binning.grid import round_cuts
from natbn.learning.sampling import sampled_rows
from natbn.model.histogram import LARGEST, ValueHistogram, on_grid
from natbn_core.arrays import Floats
from natbn_core.nml.partition import penalised_bins

_MOST_ROWS = 50_000
_MOST_CELLS, _MOST_SPIKES = 48, 32
_CROWD = 5
"""The rows that must share a value for it to be named."""
_TRIMMED = 2
"""The most extreme values at each end that lie beyond it, so that no lone outlier shows or stretches a piece."""
_EDGE_COST = 1.5
"""In nats, beside half the logarithm of the count: an edge is one of about so few round ones nearby."""
_NARROWEST = 1e-13
"""Of its bin, the least width that a cell counts as having. A spike without a grid has next to none."""
_MOST_DIGITS = 12
_LEAST_MULTIPLES = 8
"""Distinct values that must all be multiples of a coarser step, such as 0.25 or 500, for that to be believed."""


def with_histograms(dataset: Dataset, seed: int) -> Dataset:
    """`dataset`, in which each variable whose numbers are known has their histogram."""
    if not dataset.numbers:
        return dataset
    weights, variables = weights_of(dataset), list(dataset.variables)
    rows, shares = sampled_rows(weights, _MOST_ROWS, seed, list(dataset.numbers.values()))
    for at, variable in enumerate(variables):
        if variable.name in dataset.numbers and variable.cuts is not None:
            values = dataset.numbers[variable.name][rows]
            if (seen := np.abs(values) < LARGEST).any():
                found = histogram_of(values[seen], shares[seen], variable.cuts)
                variables[at] = variable.with_histogram(found)
    return dataset._with(variables=tuple(variables))


def histogram_of(values: Floats, weights: Floats, cuts: Sequence[float]) -> ValueHistogram | None:
    """Of finite values, with weights. A row of any weight may be one person, so only rows make a crowd."""
    if max(map(abs, cuts), default=0) >= LARGEST:
        return None
    distinct, places = np.unique(values, return_inverse=True)
    crowds, step = np.bincount(places).astype(float), _precision(distinct, cuts)
    masses = np.bincount(places, weights).astype(float)
    borders = _ceiling(np.array(cuts, float), step)
    crowded = np.argsort(-crowds, kind="stable")[:_MOST_SPIKES]
    spikes = distinct[crowded[crowds[crowded] >= _CROWD]]
    low, high = _ends(distinct, crowds, borders, step)
    cells = int(min(_MOST_CELLS, masses.sum() // (2 * _CROWD), len(values) // 2))
    inner = _ceiling(np.array(round_cuts(distinct, masses, cells, tails=True) if cells > 1 else [], float), step)
    edges = np.unique(np.concatenate([[low, high], borders, inner, spikes, _next(spikes, step)]).clip(low, high))
    below = np.concatenate([[0], masses.cumsum()])[distinct.searchsorted(edges)]
    below[[0, -1]] = 0, weights.sum()
    kept = [0]
    for first, last in pairwise([0, *edges.searchsorted(borders), len(edges) - 1]):
        own, price = slice(first, last + 1), log1p(below[last] - below[first]) / 2 + _EDGE_COST
        widths = np.diff(edges[own]) / (edges[last] - edges[first])
        spaced = np.concatenate([[0], widths.clip(_NARROWEST).cumsum()])
        kept += (first + penalised_bins(spaced, below[own], price)[1][1:]).tolist()
    counts = [float(f"{count:.6g}") for count in np.diff(below[kept]).clip(0)]
    return ValueHistogram(tuple(edges[kept].tolist()), tuple(counts), step)


def _precision(distinct: Floats, cuts: Sequence[float]) -> float:
    """The coarsest decimal step of which all values are multiples, and of which each bin has one. Otherwise 0."""
    largest = max(np.abs(distinct).max(), *map(abs, cuts), 1e-9)
    for decimals in range(int(_MOST_DIGITS - np.log10(largest)) + 1):
        scaled = distinct * 10.0**decimals
        if (np.abs(scaled - (whole := np.rint(scaled))) <= 1e-15 * np.abs(scaled)).all():
            common = int(np.gcd.reduce(whole.astype(np.int64))) if len(distinct) >= _LEAST_MULTIPLES else 1
            for step in common / 10.0**decimals, 1 / 10.0**decimals:
                if np.diff(_ceiling(np.array(cuts, float), step)).all():
                    return float(step)
    return 0.0


def _ceiling(values: Floats, step: float) -> Floats:
    nearest = on_grid(values, step)
    return np.where(nearest < values, _next(nearest, step), nearest)


def _next(values: Floats, step: float) -> Floats:
    return on_grid(values + step, step) if step else np.nextafter(values, np.inf)


def _ends(distinct: Floats, crowds: Floats, borders: Floats, step: float) -> tuple[float, float]:
    """The first edge and the last, which leave each outer bin at least one step."""
    first, last = borders[[0, -1]] if len(borders) else (np.inf, -np.inf)
    low, top = distinct[[0, -1]]
    if len(distinct) == 1:
        low = top = low if crowds[0] >= _CROWD else float(f"{low:.1g}")
    else:
        trimmed = min(_TRIMMED, max(1, (len(distinct) - 1) // 4))
        if crowds[0] < _CROWD and low < first:
            at = min(trimmed - (crowds[1] >= _CROWD and trimmed > 1), distinct.searchsorted(first), len(distinct) - 1)
            low = _between(distinct[at - 1], min(distinct[at], first))
        if crowds[-1] < _CROWD and top > last:
            above = len(distinct) - distinct.searchsorted(last, "right")
            at = min(trimmed - (crowds[-2] >= _CROWD and trimmed > 1), above, len(distinct) - 1)
            top = _between(max(distinct[-1 - at], last), distinct[-at])
    low, top = on_grid(np.array([low, top]), step)
    low = min(low, on_grid(np.array(first - step), step) if step else np.nextafter(first, -np.inf))
    return float(low), float(_next(np.array(max(top, last, low)), step))


def _between(low: float, high: float) -> float:
    """A round number that is neither of the two."""
    inside = float(np.nextafter(high, low))
    return round_cut(float(low), inside) if low < inside else low
