"""The default smoothing of a table."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from natbn_core.arrays import Floats
from natbn_core.counting.table_terms import best_strength

_STRENGTHS = [2.0**power for power in range(-1, 8)]


def pseudo_counts(counts: Floats, exponents: Sequence[float]) -> Floats | float:
    """What to add to a table's counts, for the mean of two Dirichlet estimates.

    One prior is even. The other is what the rows that differ in one parent saw, which helps where rows are many
    and thin. Each takes the strength that has the most evidence.
    """
    rows = counts.reshape(-1, counts.shape[-1])
    even = best_strength(rows, None, exponents)
    if counts.ndim < 3:
        return even
    near = 0.25 - (counts.ndim - 1) * counts
    for axis in range(counts.ndim - 1):
        near += counts.sum(axis=axis, keepdims=True)
    np.maximum(near, 0.25, out=near)  # Rounding can eat the 0.25 of huge counts.
    near /= near.sum(axis=-1, keepdims=True)
    strength = best_strength(rows, near.reshape(rows.shape), _STRENGTHS)
    totals = counts.sum(axis=-1, keepdims=True)
    of_even, of_near = totals + strength, totals + even * counts.shape[-1]
    near *= strength * of_near / (of_even + of_near)
    near += even * of_even / (of_even + of_near)
    return near
