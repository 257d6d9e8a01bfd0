"""NATs written out as tables."""

from __future__ import annotations

from functools import partial
from math import inf

from natbn.model.families import Table, check_table_size
from natbn.model.model import Model
from natbn_core.arrays import Floats
from natbn_core.inference.cutting import piece_tables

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
    return Model(model.variables, families, trusted=True)
