"""A sample of a large table's rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from natbn_core.arrays import Floats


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
