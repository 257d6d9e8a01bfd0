"""Fitted families, in labels."""

from collections.abc import Sequence

from natbn.model.families import Nat, Table, check_table_size
from natbn.model.gates import Gates, from_gates
from natbn.model.variable import Variable
from natbn.scores import Score


def table_family(score: Score, parents: Sequence[int], child: int, variables: Sequence[Variable]) -> Table:
    """A family's fitted table."""
    check_table_size(variables[child].name, [score.sizes[member] for member in (*parents, child)])
    return Table([variables[parent].name for parent in parents], score.probabilities(parents, child))


def nat_family(gates: Gates, parents: Sequence[int], child: int, variables: Sequence[Variable]) -> Nat:
    """A fitted NAT."""
    return from_gates(gates, [variables[parent] for parent in parents], variables[child])
