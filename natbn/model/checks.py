"""Whether a family suits its variables, and its rows are distributions."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from natbn.errors import NatbnError, listing
from natbn.model.families import Family, Nat, Table, check_table_size
from natbn.model.tree import LEAK, Leaf
from natbn.model.variable import Variable
from natbn_core.arrays import Floats

ROUNDING = 0.005
"""How far from 1 a row may sum, as rounded figures do. Such a row is rescaled."""
_EXACT = 1e-12  # A row this close is left alone, so that saving and loading changes no bit.


def checked_family(family: Family, parents: Sequence[Variable], child: Variable) -> Family:
    """The family, with rounded rows rescaled. Anything else amiss is an error."""
    if isinstance(family, Table):
        return _checked_table(family, parents, child)
    return _checked_nat(family, parents, child)


def _checked_table(table: Table, parents: Sequence[Variable], child: Variable) -> Table:
    shape = (*map(len, parents), len(child))
    check_table_size(child.name, shape)
    if table.probabilities.shape != shape:
        raise NatbnError(
            f"the table of {child.name!r} has shape {table.probabilities.shape}; it needs {shape}: "
            "one axis a parent, then the child"
        )

    def place(row: int) -> str:
        states = np.unravel_index(row, shape[:-1]) if parents else ()
        given = ", ".join(f"{parent.name}={parent.states[at]!r}" for parent, at in zip(parents, states, strict=True))
        return f"the row of {child.name!r}" + (f" for {given}" if given else "")

    rows = _distributions(table.probabilities, place)
    return table if rows is table.probabilities else Table(table.parents, rows)


def _checked_nat(nat: Nat, causes: Sequence[Variable], effect: Variable) -> Nat:
    by_name = {cause.name: cause for cause in causes}
    for name, state in nat.inactive.items():
        by_name[name].index(state)
    if nat.order is not None and sorted(map(effect.index, nat.order)) != list(range(len(effect))):
        raise NatbnError(
            f"the order of {effect.name!r} is {listing(nat.order)}; it must hold each of {listing(effect.states)} once"
        )

    def place(leaf: Leaf, row: int) -> str:
        return f"single-causal row {row + 1} of {leaf!r} for {effect.name!r}"

    single_causals = {}
    for leaf, rows in nat.single_causals.items():
        shape = (1 if leaf is LEAK else len(by_name[leaf]) - 1, len(effect))
        if rows.size == 0 == shape[0]:
            rows = rows.reshape(shape)
        if rows.shape != shape:
            raise NatbnError(
                f"the single-causals of {leaf!r} for {effect.name!r} have shape {rows.shape}; they need {shape}: "
                "a row for each active state of the cause, a column for each state of the effect"
            )
        single_causals[leaf] = _distributions(rows, partial(place, leaf))
    return nat.with_single_causals(single_causals)


def _distributions(rows: Floats, place: Callable[[int], str]) -> Floats:
    if rows.size == 0:
        return rows
    flat = rows.reshape(-1, rows.shape[-1])
    with np.errstate(invalid="ignore", over="ignore"):
        sums = flat.sum(axis=1)
    gaps = np.abs(sums - 1)
    if gaps.max() <= _EXACT and flat.min() >= 0:
        return rows
    bad = ~((gaps <= ROUNDING) & (flat >= 0).all(axis=1))
    if bad.any():
        row = int(bad.argmax())
        raise NatbnError(
            f"{place(row)} is [{listing(flat[row].tolist())}], which sums to {sums[row]:.6g}; "
            "probabilities must be non-negative and sum to 1"
        )
    return (flat / np.where(gaps <= _EXACT, 1, sums)[:, None]).reshape(rows.shape)
