"""The parameters of a NAT by label: its gates and single-causals."""

from math import prod
from operator import itemgetter
from typing import NamedTuple

from natbn.errors import NatbnError, listing
from natbn.model.families import Nat
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Leaf, Tree, leaves

VERBS = {"dual": "reinforce", "direct": "undermine"}


class Push(NamedTuple):
    """What one active state of a cause does by itself. The leak's state is None."""

    state: Label | None
    levels: list[float]
    """The effect's distribution, lowest level first."""

    @property
    def strength(self) -> float:
        """The chance that the effect leaves its lowest level."""
        return min(sum(self.levels[1:]), 1.0)


class Causes:
    """A variable's NAT, by label and with the effect's states in rising order."""

    def __init__(self, model: Model, child: int) -> None:
        nat, effect = model.families[child], model.variables[child]
        if not isinstance(nat, Nat):
            others = f"those of {listing(model.names[at] for at in model.gates)} are" if model.gates else "none is"
            raise NatbnError(f"the family of {effect.name!r} is a table, and has no gates to draw; {others} a NAT")
        gates = model.gates[child]
        self.tree = nat.tree
        self.levels = [effect.states[state] for state in gates.order]
        self.inactive: dict[Leaf, Label] = {}
        self.pushes: dict[Leaf, list[Push]] = {LEAK: [Push(None, gates.rows[-1].tolist())]} if nat.has_leak else {}
        for cause, off, first in zip(model.parent_variables(child), gates.inactive, gates.first_row, strict=False):
            self.inactive[cause.name] = cause.states[off]
            self.pushes[cause.name] = [
                Push(state, gates.rows[first + at].tolist()) for at, state in enumerate(cause.states) if at != off
            ]

    def strength(self, tree: Tree) -> float:
        """The chance that a branch lifts the effect, with each of its causes in its strongest state."""
        if not isinstance(tree, Gate):
            return max((push.strength for push in self.pushes[tree]), default=0.0)
        inputs = [self.strength(branch) for branch in tree.inputs if self._can_act(branch)]
        return prod(inputs) if inputs and tree.kind == "direct" else 1 - prod(1 - chance for chance in inputs)

    def _can_act(self, tree: Tree) -> bool:
        return any(self.pushes[leaf] for leaf in tree.leaves) if isinstance(tree, Gate) else bool(self.pushes[tree])

    def inputs(self, gate: Gate) -> list[Tree]:
        """A gate's inputs: the strongest first, and the leak last."""
        return sorted(gate.inputs, key=lambda branch: (branch is LEAK, -self.strength(branch)))

    def rivals(self) -> dict[Leaf, list[tuple[str, Label]]]:
        """For each leaf and each direct gate above it, the strongest cause and state among the gate's other inputs."""
        found: dict[Leaf, list[tuple[str, Label]]] = {leaf: [] for leaf in self.pushes}

        def strongest(tree: Tree) -> tuple[float, str, Label] | None:
            if not isinstance(tree, Gate):
                own = [(push.strength, str(tree), push.state) for push in self.pushes[tree] if push.state is not None]
                return max(own, key=itemgetter(0), default=None)
            bests = list(map(strongest, tree.inputs))
            ranked = sorted(filter(None, bests), key=itemgetter(0), reverse=True)[:2]
            for branch, best in zip(tree.inputs, bests, strict=True) if tree.kind == "direct" else ():
                for leaf in leaves(branch):
                    found[leaf] += [own[1:] for own in ranked if own is not best][:1]
            return ranked[0] if ranked else None

        strongest(self.tree)
        return found
