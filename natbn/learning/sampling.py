"""Samples of a table's rows, and of the records that they stand for."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natbn.data.dataset import Dataset
from natbn.data.records import weights_of
from natbn.data.weights import usual_kind
from natbn.errors import DataError
from natbn_core.arrays import Floats

_MOST_DEALT = 2**22  # More records than this are drawn independently, which leaves the parts even enough.


class Units(NamedTuple):
    """How many records each row stands for, and what each of those weighs. Only whole frequencies are parted."""

    repeats: NDArray[np.int64]
    weight: Floats | float

    @classmethod
    def of(cls, dataset: Dataset) -> Units:
        """Those of a table's rows."""
        if not len(dataset):
            raise DataError("the table has no rows; give at least one record")
        weights = weights_of(dataset)
        whole = dataset.weight_kind != "sampling" and usual_kind(weights) == "frequency" and weights.sum() < 2**53
        return cls(weights.astype(np.int64), 1.0) if whole else cls(np.sign(weights).astype(np.int64), weights)

    def weighed(self, counts: NDArray[np.int64]) -> Floats:
        """What so many of each row's records weigh."""
        return np.multiply(counts, self.weight, dtype=float)

    def drawn(self, share: float, rng: np.random.Generator) -> NDArray[np.int64]:
        """By row, its records among a share of all that is drawn without replacement."""
        return (
            self._dealt(slice(ceil(share * self.repeats.sum())), rng)
            if self._few
            else rng.binomial(self.repeats, share)
        )

    def fold(self, fold: int, folds: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """By row, its records in one of several folds, each of which must be given a generator in the same state."""
        if self._few:
            return self._dealt(slice(fold, None, folds), rng)
        rest = self.repeats.copy()
        for left in range(folds, folds - fold - 1, -1):
            rest -= (held := rng.binomial(rest, 1 / left))
        return held

    @property
    def _few(self) -> bool:
        return bool(self.repeats.sum() <= max(_MOST_DEALT, len(self.repeats)))

    def _dealt(self, part: slice, rng: np.random.Generator) -> NDArray[np.int64]:
        rows = rng.permutation(np.arange(len(self.repeats)).repeat(self.repeats))
        return np.bincount(rows[part], minlength=len(self.repeats))


def sampled_rows(
    weights: Floats, size: int, seed: int, numbers: Sequence[Floats] = ()
) -> tuple[NDArray[np.intp], Floats]:
    """About `size` rows and their new weights. Each of `numbers` that is mostly NaN brings some rows of its own.

    This is priority sampling, which never misses a heavy row (Duffield, Lund and Thorup, "Priority sampling for
    estimation of arbitrary subset sums").
    """
    rows = np.flatnonzero(weights)
    if len(rows) <= size:
        return rows, weights[rows]
    priorities = weights / (1 - np.random.default_rng(seed).random(len(weights)))
    threshold = np.partition(priorities, -size - 1)[-size - 1]
    rows = np.flatnonzero(priorities > threshold)
    enough, extra = max(200, size // (10 * max(1, len(numbers)))), [rows]
    for values in numbers:
        if np.count_nonzero(~np.isnan(values[rows])) < enough:
            seen = np.flatnonzero(~np.isnan(values) & (weights > 0))
            extra.append(seen[np.argsort(priorities[seen])[-enough:]])
    rows = np.unique(np.concatenate(extra))
    return rows, np.maximum(weights[rows], threshold) / max(threshold, 1)
