"""The histogram with the shortest NML code (Kontkanen and Myllymäki, "MDL histogram density estimation")."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from natbn.errors import DataError, NatbnError, check_positive
from natbn.nml.checks import as_numbers, require
from natbn.nml.histograms import Histogram
from natbn_core.arrays import Floats
from natbn_core.nml.partition import candidate_edges, penalised_bins
from natbn_core.nml.regret import log_choose, log_regret

MAX_CUTS = 5000
_LARGEST, _FINEST, _COARSEST = 1e290, 1e-290, 1e300  # Within these, no width or density overflows.
_LEAST_POINTS, _LEAST_COARSENING, _SURPRISE = 7, 1.4, 10.0  # Of a converted grid: a count, a ratio, and nats.
_SLACK = 0.01  # How far, in steps, rounding may have moved a value off its grid.


def histogram(values: ArrayLike, *, precision: float | None = None) -> Histogram:
    """The MDL histogram of `values`, which are taken to lie on a grid of step `precision`. NaN is left out.

    It is the exact optimum over any number of bins, unless more than `MAX_CUTS` cuts are candidates.
    """
    ordered = _ordered(values)
    if precision is not None:
        step = check_positive("precision", precision)
        places = (ordered - ordered[len(ordered) // 2]) % step
        on_grid = np.minimum(places, step - places).max() <= _SLACK * step
        return _optimum(ordered, step, ordered[len(ordered) // 2] if on_grid else 0)
    for step, centre in _grids(ordered):
        found = _optimum(ordered, step, centre)
        # On a grid that the values fill thinly, the shortest code merely lists them, a spike for each.
        if len(found.counts) <= max(8, len(ordered) / 4):
            break
    return found


def _optimum(ordered: Floats, step: float, centre: float) -> Histogram:
    """The best histogram on the grid that has a cell around `centre`."""
    if not _FINEST <= step <= _COARSEST:
        raise NatbnError(f"the precision is {step:g}; it must be from {_FINEST:g} to {_COARSEST:g}: rescale the values")
    edges, below = candidate_edges(ordered, step, math.fmod(centre, step) - step / 2)
    n, cuts = len(ordered), len(edges) - 2
    if cuts > MAX_CUTS:
        kept = _thinned(edges, below)
        edges, below = edges[kept], below[kept]
    length, chosen = _shortest(edges, below, cache(lambda k: log_regret(k, n) + log_choose(k - 1, cuts - k + 1)))
    counts = np.diff(below[chosen]).astype(np.int64)
    return Histogram(edges[chosen], counts, step, length + n * math.log(n / step), cuts <= MAX_CUTS)


def _ordered(values: ArrayLike) -> Floats:
    numbers = as_numbers("values", values)
    if sum(length > 1 for length in numbers.shape) > 1:
        raise DataError(f"values has shape {numbers.shape}; give one column of numbers")
    ordered = np.sort(numbers, axis=None)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if not len(ordered):
        raise DataError("values holds no number; give at least one that is not missing")
    if max(-ordered[0], ordered[-1]) > _LARGEST:
        require("values", numbers, ~(np.abs(numbers) > _LARGEST), f"finite and within ±{_LARGEST:g}, or NaN if missing")
    return ordered


def _grids(ordered: Floats) -> Iterator[tuple[float, float]]:
    """Ever coarser grids, as a step and a cell's centre: the values' own if they have one, then round ones."""
    gaps = ordered[1:] - ordered[:-1]
    gaps = gaps[gaps > 5e-16 * np.abs(ordered[1:])]  # 0.1 + 0.2 and 0.3 are one value.
    if not len(gaps):
        gaps = np.ones(1)
    n = len(ordered)
    spacing = math.exp(np.log(gaps).sum() / len(gaps)) * min(1, (len(gaps) + 1) / n)
    own, centre = _common_step(gaps, spacing), ordered[n // 2]
    if 2 * len(gaps) < n:  # Without many repeats, no comb can form.
        own, centre = _converted_grid(np.unique(ordered), own or _common_step(gaps, gaps.min() / 200)) or (own, centre)
    if own:
        yield own, centre
    for power in count(math.floor(math.log10(spacing))):
        for step in (float(f"{digit}e{power}") for digit in (1, 2, 5)):
            if step >= spacing * math.sqrt(n) and step > own:
                yield step, step / 2


def _converted_grid(distinct: Floats, rounding: float) -> tuple[float, float] | None:
    """The step and a centre of a coarser grid whose points were rounded to these values, as inches are to 0.1 cm."""
    if not rounding or len(distinct) < _LEAST_POINTS:
        return None
    # The densest run of values is taken to miss no point. Each fit then numbers the points half as far again.
    count = min(len(distinct) // 2, 16)
    first = int((distinct[count:] - distinct[:-count]).argmin())
    near, places, reach = distinct[first : first + count + 1], np.arange(count + 1) - count // 2, count / 2
    centre = near[count // 2]
    while True:
        step, shift = np.polyfit(places, near - centre, 1)
        centre, reach = centre + shift, 1.5 * reach
        if step < _LEAST_COARSENING * rounding or np.abs(near - centre - step * places).max() > 0.7 * rounding:
            return None
        if len(near) == len(distinct):
            break
        near = distinct[np.abs(distinct - centre) <= (reach + 1) * step]
        places = np.rint((near - centre) / step)
    # Values that merely have gaps between them lie so near to a grid with about the chance rounding / step each.
    surprise = (len(distinct) - 2) * math.log(step / rounding)
    return (float(step), float(centre)) if surprise > _SURPRISE and (np.diff(places) > 0).all() else None


def _common_step(gaps: Floats, least: float) -> float:
    """The greatest common divisor of `gaps`, by Euclid's algorithm with room for rounding, or 0 if below `least`."""
    step = float(gaps.min())
    while step >= least * (1 - _SLACK):
        short = float(f"{step:.3g}")
        step = short if abs(short - step) < 1e-4 * step else step
        near = gaps[gaps < 1e4 * step]
        rests = np.abs(near - np.rint(near / step) * step)
        rests = rests[rests > _SLACK * step]
        if not len(rests):
            return step
        step = float(rests.min())
    return 0


def _thinned(edges: Floats, below: Floats) -> NDArray[np.intp]:
    """The edges around evenly spaced ranks (so every spike), those of the widest gaps, and every so-manieth one."""
    share = MAX_CUTS // 5
    ranked = np.searchsorted(below, np.linspace(0, below[-1], share, endpoint=False), side="right")
    widest = np.argpartition(np.diff(edges), -share // 2)[-share // 2 :]
    spread = np.linspace(0, len(edges) - 1, share).astype(np.intp)
    return np.unique(np.concatenate([ranked - 1, ranked, widest, widest + 1, spread]))


class _Corner(NamedTuple):
    """The edges that minimise fit + price · bins, where the fit is −Σ count · log(count / width)."""

    price: float
    fit: float
    bins: int
    chosen: NDArray[np.intp]

    def bound(self, bins: int) -> float:
        """No histogram of that many bins has a better fit."""
        return self.fit + self.price * (self.bins - bins)


def _shortest(edges: Floats, below: Floats, penalty: Callable[[int], float]) -> tuple[float, NDArray[np.intp]]:
    """The least fit + penalty(bins), and its edges.

    The penalty is concave, so the optimum is a corner of the lower convex hull of fit against bins, and a fixed
    price for each bin finds a corner in one pass. Only stretches of the hull that might hold a better one are opened.
    """

    def corner(price: float) -> _Corner:
        fit, chosen = penalised_bins(edges, below, price)
        return _Corner(price, fit, len(chosen) - 1, chosen)

    def length(found: _Corner) -> float:
        return found.fit + penalty(found.bins)

    counts, n = below[1:] - below[:-1], float(below[-1])
    least = -float(counts @ np.log(np.maximum(counts, 1) / (edges[1:] - edges[:-1])))
    most = -n * math.log(n / (edges[-1] - edges[0]))
    stretches = [
        (
            _Corner(most - least, most, 1, np.array([0, len(counts)])),
            _Corner(0, least, len(counts), np.arange(len(edges))),
        )
    ]
    best = min(stretches[0], key=length)
    while stretches:
        few, many = stretches.pop()
        if many.bins - few.bins < 2 or few.price <= many.price:
            continue
        crossing = int(min(max((few.bound(0) - many.bound(0)) / (few.price - many.price), few.bins + 1), many.bins - 1))
        hope = min(max(few.bound(k), many.bound(k)) + penalty(k) for k in (crossing, crossing + 1))
        if hope >= length(best):
            continue
        # An optimum in between is also the corner for the penalty's slope there, which lies between these two.
        steepest, flattest = (penalty(k + 1) - penalty(k) for k in (few.bins + 1, many.bins - 2))
        found = corner(min(max((few.fit - many.fit) / (many.bins - few.bins), flattest), steepest))
        if few.bins < found.bins < many.bins:
            best = min(best, found, key=length)
            stretches += [(found, many), (few, found)]
    return length(best), best.chosen
