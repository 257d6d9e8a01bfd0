"""A NAT as kernels take it: integers, and gates of two inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from natbn.model.families import Nat
from natbn.model.tree import LEAK, Gate, Leaf, Tree
from natbn.model.variable import Variable
from natbn_core.arrays import Flags, Floats, Ints


class Gates(NamedTuple):
    """A NAT of L leaves. Nodes 0 to L − 1 are its causes, in the parents' order, and then any leak.

    Gate g is node L + g. It follows both of its inputs, so the last node is the root.
    """

    inputs: Ints
    """(L − 1, 2): the nodes that feed each gate."""
    direct: Flags
    """(L − 1,): 1 for a direct gate, 0 for a dual one."""
    inactive: Ints
    """(causes,): each cause's inactive state."""
    order: Ints
    """(levels,): the effect's state at each level, lowest first."""
    first_row: Ints
    """(L + 1,): where each leaf's rows start. A cause has a row for every state, and the leak has one."""
    rows: Floats
    """(rows, levels): the single-causals, by level. An inactive state's row is never read."""

    @property
    def has_leak(self) -> bool:
        """Whether the last leaf is a persistent leak."""
        return len(self.first_row) - 1 > len(self.inactive)

    def renumbered(self, places: Sequence[Sequence[int]]) -> Gates:
        """The same NAT, once state i of each cause, and then of the effect, has become state `places[·][i]`."""
        rows, inactive = self.rows.copy(), self.inactive.copy()
        for cause, own in enumerate(places[:-1]):
            rows[self.first_row[cause] + np.array(own)] = self.rows[self.first_row[cause] : self.first_row[cause + 1]]
            inactive[cause] = own[inactive[cause]]
        return self._replace(rows=rows, inactive=inactive, order=np.array(places[-1], np.int32)[self.order])


def to_gates(nat: Nat, causes: Sequence[Variable], effect: Variable) -> Gates:
    """Split each gate into a chain of two-input steps, and turn labels into indices."""
    single_causals, named = nat.single_causals, nat.inactive
    own: list[Leaf] = [*nat.parents, LEAK] if nat.has_leak else [*nat.parents]
    nodes = {leaf: node for node, leaf in enumerate(own)}
    steps: list[tuple[int, int, bool]] = []

    def place(tree: Tree) -> int:
        if not isinstance(tree, Gate):
            return nodes[tree]
        node = place(tree.inputs[0])
        for branch in tree.inputs[1:]:
            steps.append((node, place(branch), tree.kind == "direct"))
            node = len(own) + len(steps) - 1
        return node

    place(nat.tree)
    table = np.array(steps, np.int32).reshape(-1, 3)
    inactive = np.array([cause.index(named[cause.name]) if cause.name in named else 0 for cause in causes], np.int32)
    order = np.array(range(len(effect)) if nat.order is None else [effect.index(s) for s in nat.order], np.int32)
    first_row = np.cumsum([0, *map(len, causes), *[1] * nat.has_leak], dtype=np.int32)
    active = np.ones(first_row[-1], bool)
    active[first_row[: len(causes)] + inactive] = False
    rows = np.zeros((first_row[-1], len(effect)))
    rows[active] = np.concatenate([single_causals[leaf] for leaf in own])[:, order]
    return Gates(table[:, :2].copy(), table[:, 2].astype(np.uint8), inactive, order, first_row, rows)


def from_gates(gates: Gates, causes: Sequence[Variable], effect: Variable) -> Nat:
    """The inverse of `to_gates`. Inactive states and the order are named only where they aren't the listed ones."""
    own: list[Leaf] = [cause.name for cause in causes]
    own += [LEAK] * gates.has_leak
    nodes: list[Tree] = [*own]
    for (left, right), direct in zip(gates.inputs.tolist(), gates.direct.tolist(), strict=True):
        nodes.append(Gate("direct" if direct else "dual", (nodes[left], nodes[right])))
    listed = gates.rows[:, np.argsort(gates.order)]
    single_causals = dict(zip(own, np.split(listed, gates.first_row[1:-1]), strict=True))
    inactive = {}
    for cause, state in zip(causes, gates.inactive.tolist(), strict=True):
        single_causals[cause.name] = np.delete(single_causals[cause.name], state, axis=0)
        if state:
            inactive[cause.name] = cause.states[state]
    levels = gates.order.tolist()
    order = None if levels == sorted(levels) else [effect.states[state] for state in levels]
    return Nat(nodes[-1], single_causals, inactive=inactive, order=order)
