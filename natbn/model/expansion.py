"""NATs written out as tables."""

from functools import partial
from math import inf

import numpy as np

from natbn.model.families import Table, check_table_size
from natbn.model.model import Model, worth_of
from natbn_core.arrays import Codes, Floats
from natbn_core.inference.cutting import piece_tables
from natbn_core.inference.observed import add_observed
from natbn_core.inference.packed import Packed

_WAY_OUT = "keep it as a NAT, which answers queries without a table"


def table_of(model: Model, child: int, way_out: str = _WAY_OUT) -> Floats:
    """A family as a read-only array: one axis a parent, then the child. `way_out` ends the message of `TooLarge`."""
    family, shape = model.families[child], model.shape(child)
    if isinstance(family, Table):
        return family.probabilities
    check = partial(check_table_size, model.names[child], way_out=way_out)
    check(shape)
    [(_, table)] = piece_tables(model.gates[child], shape, inf, check)
    table.setflags(write=False)
    return table.reshape(shape)


def rows_of(model: Model, child: int, states: Codes) -> Floats:
    """A family's rows for some states of its parents, (row, parent). A NAT of any width gives them."""
    family, shape = model.families[child], model.shape(child)
    if isinstance(family, Table):
        return np.broadcast_to(family.probabilities[tuple(states.T)], (len(states), shape[-1]))
    last = len(shape) - 1
    roots = [np.full(size, 1 / size) for size in shape[:-1]]
    packed = Packed(shape, [*[()] * last, range(last)], [*roots, model.gates[child]], range(last + 1))
    codes = np.empty((shape[-1] * len(states), last + 1), np.int16, order="F")
    codes[:, :-1], codes[:, -1] = np.repeat(states, shape[-1], axis=0), np.tile(range(shape[-1]), len(states))
    logs, unused = np.zeros(len(codes)), np.zeros(sum(own.size for own in packed.values))
    add_observed(packed, unused, np.array([last], np.int32), codes, 0, len(codes), logs)
    return np.exp(logs).reshape(-1, shape[-1])


def tabular(model: Model) -> Model:
    """The same distribution with tables alone."""
    if not model.gates:
        return model
    for child in model.gates:
        check_table_size(model.names[child], model.shape(child), _WAY_OUT)
    families = (
        family if isinstance(family, Table) else Table(family.parents, table_of(model, child))
        for child, family in enumerate(model.families)
    )
    return Model(model.variables, families, worth_of(model.info), trusted=True)
