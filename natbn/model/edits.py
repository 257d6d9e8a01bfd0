"""Edited copies of a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from natbn.model.checks import checked_family
from natbn.model.families import Family, Nat, Table
from natbn.model.model import Model, worth_of
from natbn.model.variable import Variable
from natbn_core.arrays import Floats


def with_families(model: Model, families: Mapping[int, Family]) -> Model:
    """The model with other families for some variables. Of its `info`, it keeps what it is worth in records."""
    merged = [families.get(child, family) for child, family in enumerate(model.families)]
    edited = Model(model.variables, merged, worth_of(model.info), trusted=True)
    for child, family in families.items():
        merged[child] = checked_family(family, edited.parent_variables(child), model.variables[child])
    edited.families = tuple(merged)
    return edited


def part_of(model: Model, kept: Sequence[int]) -> Model:
    """The model of some variables, which include their ancestors."""
    return Model([model.variables[at] for at in kept], [model.families[at] for at in kept], trusted=True)


def floored(model: Model, share: float) -> Model:
    """The model with each zero raised to a tiny share of its family's least positive value, if it has a zero."""

    def raised(family: Family) -> Family:
        arrays = [family.probabilities] if isinstance(family, Table) else list(family.single_causals.values())
        if all(own.all() for own in arrays):
            return family
        floor = max(share * min(own.min(where=own > 0, initial=1) for own in arrays), np.finfo(float).tiny)
        if isinstance(family, Table):
            return Table(family.parents, np.maximum(family.probabilities, floor))
        return family.with_single_causals({leaf: np.maximum(own, floor) for leaf, own in family.single_causals.items()})

    families = list(map(raised, model.families))
    if all(own is old for own, old in zip(families, model.families, strict=True)):
        return model
    return Model(model.variables, families, model.info, trusted=True)


def widened(model: Model, variables: Sequence[Variable], shares: Sequence[float]) -> Model:
    """The model for variables that have new states after their old ones.

    A new state has its variable's share of each row. As a parent, it acts as the old states do on average, and as an
    effect it is the highest level.
    """

    def with_columns(rows: Floats, child: int) -> Floats:
        rows = np.concatenate(
            [rows, np.full((*rows.shape[:-1], len(variables[child]) - rows.shape[-1]), shares[child])], -1
        )
        return rows / rows.sum(axis=-1, keepdims=True)

    def wider(child: int) -> Family:
        family, parents = model.families[child], [variables[parent] for parent in model.parents[child]]
        if model.shape(child) == (*map(len, parents), len(variables[child])):
            return family
        if isinstance(family, Table):
            rows = family.probabilities
            for axis, parent in enumerate(parents):
                added = rows.mean(axis, keepdims=True).repeat(len(parent) - rows.shape[axis], axis)
                rows = np.concatenate([rows, added], axis)
            return Table(family.parents, with_columns(rows, child))
        single_causals, n_levels = family.single_causals, len(model.variables[child])
        for parent in parents:
            rows = single_causals[parent.name]
            typical = rows.mean(axis=0) if len(rows) else np.full(n_levels, 1 / n_levels)
            single_causals[parent.name] = np.concatenate([rows, np.tile(typical, (len(parent) - 1 - len(rows), 1))])
        order = family.order and (*family.order, *variables[child].states[n_levels:])
        single_causals = {leaf: with_columns(rows, child) for leaf, rows in single_causals.items()}
        return Nat(family.tree, single_causals, inactive=family.inactive, order=order)

    return Model(variables, map(wider, range(len(variables))), model.info)
