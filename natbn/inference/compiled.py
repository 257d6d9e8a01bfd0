"""A model in the forms that kernels read, each made on first use."""

from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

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

    def places(self, variables: Iterable[int]) -> NDArray[np.intp]:
        """Where these variables' states lie among all, end to end."""
        return np.array(
            [at for variable in variables for at in range(*self.first_state[variable : variable + 2])], np.intp
        )

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        """`first_state`, as an array."""
        return np.array(self.first_state, np.intp)

    @cached_property
    def first_value(self) -> list[int]:
        """Where each family's values start among all, end to end, and then where they end."""
        return [0, *accumulate(own.size for own in self.packed.values)]

    @cached_property
    def elimination_order(self) -> list[int]:
        """The one under which the network was held to `max_query_cells`, if it was."""
        match self.model.info.get("learning"):
            case {"elimination_order": list(names)}:
                return [self.model.positions[name] for name in map(str, names) if name in self.model.positions]
        return []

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

    @cached_property
    def row_costs(self) -> Floats:
        """By variable: the nanoseconds, roughly, that drawing it takes in one row."""
        gates, families = self.model.gates, enumerate(self.model.parents)
        costs = [
            (0.3 * min(self.sizes[at], 12) * (len(own) + 1) if at in gates else 0.1 * len(own)) for at, own in families
        ]
        return 0.5 + np.array(costs)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """By state of each variable, end to end: how unlikely its parents can make it, and how likely it can be.

        A NAT's least is that of its single-causals.
        """
        least, most = [], []
        for child, values in enumerate(self.packed.values):
            rows = values.reshape(-1, self.sizes[child])
            if child not in self.model.gates:
                least.append(rows.min(axis=0) if len(rows) > 1 else np.ones(self.sizes[child]))
                most.append(rows.max(axis=0))
            else:
                least.append(np.full(self.sizes[child], rows[rows.any(axis=1)].min(initial=1)))
                most.append(np.ones(self.sizes[child]))
        return np.concatenate(least), np.concatenate(most)
