"""Graded causes in EM, whose parameters are all families' values end to end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natbn.model.model import Model
from natbn_core.arrays import Floats
from natbn_core.nat.values import FittedNat


class Grading(NamedTuple):
    """The parameters in the inner rows of graded causes, each a mixture of two in the cause's outer rows."""

    inner: NDArray[np.intp]
    outer: NDArray[np.intp]
    """(2, inner parameter)"""
    shares: Floats
    """(2, inner parameter)"""

    @classmethod
    def of(cls, model: Model, sizes: list[int], allowed: bool) -> Grading:
        """Of a model whose families have these numbers of parameters. Unless it is `allowed`, nothing is graded."""
        found = []
        for child, gates in model.gates.items() if allowed else ():
            places = sum(sizes[:child]) + np.arange(sizes[child]).reshape(gates.rows.shape)
            for cause in FittedNat.of_gates(*gates).graded:
                own = places[gates.first_row[cause] : gates.first_row[cause + 1]]
                first, *inner, last = np.delete(own, gates.inactive[cause], axis=0)
                found += [(row, first, last, [step / (len(inner) + 1)] * len(row)) for step, row in enumerate(inner, 1)]
        *positions, share = np.hstack([np.empty((4, 0)), *map(np.array, found)])
        return cls(np.array(positions[0], np.intp), np.array(positions[1:], np.intp), np.array([1 - share, share]))

    def pooled(self, counts: Floats, values: Floats) -> Floats:
        """The counts, with each inner one handed to the two parameters that may have drawn it."""
        handed = self.shares * values[self.outer] * (counts / (values + 1e-300))[self.inner]
        return counts + np.bincount(self.outer.ravel(), handed.ravel(), len(counts))

    def interpolated(self, values: Floats) -> Floats:
        """The same array, with the inner parameters set from the outer ones."""
        values[self.inner] = (self.shares * values[self.outer]).sum(axis=0)
        return values
