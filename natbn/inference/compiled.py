"""A model in the forms that kernels read, each made on first use."""

from __future__ import annotations

from functools import cached_property
from itertools import accumulate

import numpy as np

from natbn.model.families import Table
from natbn.model.model import Model
from natbn_core.arrays import Floats
from natbn_core.inference.packed import Packed
from natbn_core.inference.sampling import Sampler


class Compiled:
    """What sampling, batches and queries share."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.sizes = [len(variable.states) for variable in model.variables]
        self.first_state = [0, *accumulate(self.sizes)]
        families = [
            family.probabilities if isinstance(family, Table) else model.gates[child]
            for child, family in enumerate(model.families)
        ]
        self.packed = Packed(self.sizes, model.parents, families, model.order)

    @cached_property
    def sampler(self) -> Sampler:
        """The forward sampler."""
        return Sampler(self.packed)

    @cached_property
    def logs(self) -> Floats:
        """The logarithms of all families' values, end to end."""
        values = np.concatenate(self.packed.values, axis=None)
        with np.errstate(divide="ignore"):
            return np.log(values, out=values)
