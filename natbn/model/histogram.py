"""Where the numbers of a binned variable lie, within its bins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natbn.errors import NatbnError
from natbn_core.arrays import Codes, Floats

LARGEST, _FINEST = 1e290, 1e-30
_PSEUDOCOUNT = 0.5
_TAIL_POWER, _TAIL_SHARE = 5, 0.25
"""Beyond the edges the density is Lomax's, of this shape, and scaled to this share of their span."""
_NARROWEST = 1e-9
"""Of the span: the width that a single value counts as having, where there is no grid."""


@dataclass(frozen=True)
class ValueHistogram:
    """Piece i holds `counts[i]` records, spread evenly over [edges[i], edges[i + 1]). No piece crosses a cut.

    Values are multiples of `precision`, unless that is 0.
    """

    edges: tuple[float, ...]
    counts: tuple[float, ...]
    precision: float

    @classmethod
    def of_plain(cls, plain: Any) -> ValueHistogram | None:
        """The inverse of `plain`, which also takes None."""
        if plain is None:
            return None
        try:
            edges, counts = (tuple(map(float, plain[key])) for key in ("edges", "counts"))
            found = cls(edges, counts, float(plain["precision"]))
            valid = len(plain) == 3 and len(edges) == len(counts) + 1 > 1 and all(a < b for a, b in pairwise(edges))
            valid &= all(0 <= value <= 2 * LARGEST for value in (*map(abs, edges), *counts, found.precision))
            valid &= not 0 < found.precision < _FINEST
        except TypeError, ValueError, LookupError, OverflowError:
            valid = False
        if not valid or not isfinite(sum(counts)):
            raise NatbnError(
                f"the histogram is {plain!r:.60}; give rising 'edges', one fewer 'counts', and a 'precision', "
                "all finite"
            )
        return found

    def plain(self) -> dict[str, Any]:
        """As JSON holds it."""
        return {"edges": list(self.edges), "counts": list(self.counts), "precision": self.precision}

    def bins(self, cuts: Sequence[float]) -> NDArray[np.intp]:
        """The bin of each piece."""
        return np.searchsorted(cuts, self.edges[:-1], side="right")

    def covers(self, cuts: Sequence[float]) -> bool:
        """Whether each bin has a piece, and no piece crosses a cut."""
        bins = self.bins(cuts)
        tops = np.array([*cuts, np.inf])[bins] + self.precision
        return len(np.unique(bins)) == len(cuts) + 1 and bool((self.edges[1:] <= tops).all())

    def counting(self, values: Floats, weights: Floats, worth: float) -> ValueHistogram:
        """The same pieces, `worth` so many records, with more numbers counted in. NaN is no number."""
        seen = ~np.isnan(values)
        pieces = np.searchsorted(self.edges[1:-1], values[seen], side="right")
        old = np.multiply(self.counts, worth / (sum(self.counts) or 1))
        return replace(self, counts=tuple((old + np.bincount(pieces, weights[seen], len(old))).tolist()))

    def rounded(self, values: Floats) -> Floats:
        """To the precision, and spelled with no more decimals than it has."""
        return on_grid(values, self.precision)

    def means(self, cuts: Sequence[float]) -> Floats:
        """Of each bin."""
        middles = self._lows + (self._highs - self._lows) / 2
        return np.bincount(self.bins(cuts), self._shares(cuts) * middles).astype(float)

    def drawn(self, cuts: Sequence[float], codes: Codes, chances: Floats) -> Floats:
        """For each bin in `codes`, the quantile of its numbers at a chance from [0, 1)."""
        bins, shares = self.bins(cuts), self._shares(cuts)
        kept = np.flatnonzero(shares)
        bins, shares = bins[kept], shares[kept]
        starts = np.maximum(shares.cumsum() - shares, bins)
        starts[np.diff(bins, prepend=-1) > 0] = range(len(cuts) + 1)
        places = codes + chances * (1 - 1e-9)
        at = starts.searchsorted(places, side="right") - 1
        lows, highs = self._lows[kept][at], self._highs[kept][at]
        values = lows + (places - starts[at]) / shares[at] * (highs - lows + self.precision) - self.precision / 2
        return self.rounded(values).clip(lows, highs)

    def log_density(self, cuts: Sequence[float], values: Floats) -> Floats:
        """Of each number given its bin, or 0 for NaN. Each tail beyond the edges counts for one record."""
        edges, span = np.array(self.edges), max(self.edges[-1] - self.edges[0], _NARROWEST)
        masses = np.array([1, *np.add(self.counts, _PSEUDOCOUNT), 1])
        bins, scale = np.array([0, *self.bins(cuts), len(cuts)]), _TAIL_SHARE * span
        widths = np.array([scale / _TAIL_POWER, *np.diff(edges).clip(_NARROWEST * span), scale / _TAIL_POWER])
        logs = np.log(masses / np.bincount(bins, masses)[bins]) - np.log(widths)
        values = values.clip(-LARGEST, LARGEST)
        beyond = np.maximum(edges[0] - values, values - edges[-1]).clip(0, scale / _NARROWEST)
        decay = (_TAIL_POWER + 1) * (np.log(scale + beyond) - np.log(scale))
        return np.where(np.isnan(values), 0, logs[edges.searchsorted(values, side="right")] - decay)

    def _shares(self, cuts: Sequence[float]) -> Floats:
        """Of each piece in its bin. A bin that no record reached is even."""
        bins = self.bins(cuts)
        counts = np.add(self.counts, np.bincount(bins, self.counts)[bins] == 0)
        return counts / np.bincount(bins, counts)[bins]

    @cached_property
    def _lows(self) -> Floats:
        return np.array(self.edges[:-1])

    @cached_property
    def _highs(self) -> Floats:
        """The last value of each piece."""
        ends = np.array(self.edges[1:])
        return np.maximum(self._lows, np.minimum(self.rounded(ends - self.precision), np.nextafter(ends, -np.inf)))


def on_grid(values: Floats, precision: float) -> Floats:
    """The nearest multiples of a decimal `precision`, each the float that its decimal spelling gives."""
    if not precision:
        return values
    scale = 10.0 ** len(np.format_float_positional(precision).partition(".")[2])
    return np.rint(values / precision) * np.rint(precision * scale) / scale + 0.0
