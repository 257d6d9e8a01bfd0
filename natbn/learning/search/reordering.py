"""Moving one variable through a topological order, with parents chosen afresh as it goes.

After Andrews, Ramsey, Sanchez-Romero, Camchong and Kummerfeld, "Fast Scalable and Accurate Discovery of DAGs
Using the Best Order Score Search and Grow-Shrink Trees". Here the order is implicit in the graph, so a
variable passes its neighbours in whichever sequence suits it best.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from natbn.learning.search.candidates import Candidate
from natbn.learning.search.searching import Search
from natbn.model.graph import children_of, topological_order

Changes: TypeAlias = dict[int, Candidate]
"""New families by child, which together keep the graph acyclic."""


class Reordering(Search):
    """The current graph, and the moves that it allows."""

    own_work = 0.0
    """The cycles spent here, beside those of the families."""

    def trace(self) -> None:
        """Find each variable's children and, as bits with its own, its descendants."""
        parents = [candidate.parents for candidate in self.current]
        self.children = children_of(parents)
        self.order = topological_order(parents, ())
        self.below = below = [1 << node for node in range(len(parents))]
        for node in reversed(self.order):
            for parent in parents[node]:
                below[parent] |= below[node]
        self.own_work += 2500 * len(parents)

    def apply(self, changes: Changes) -> list[int]:
        """Returns the variables whose moves may have changed."""
        before = self.around(changes)
        for child, candidate in changes.items():
            self.current[child] = candidate
        self.trace()
        return before + self.around(changes)

    def around(self, children: Iterable[int]) -> list[int]:
        """Some variables and their parents."""
        return [node for child in children for node in (child, *self.current[child].parents)]

    def gain(self, changes: Changes) -> float:
        """What a move adds to the score."""
        return sum([candidate.score - self.current[child].score for child, candidate in changes.items()])

    def sinkings(self, node: int) -> Iterator[Changes]:
        """Move a variable later: up to its children, then past one after another. Each may become its parent."""
        search, below = self.searches[node], self.below
        remaining = list(self.children[node])
        changes = {node: search.improved(self.current[node], ~below[node])}
        yield changes
        while options := self._passable(node, changes[node], remaining):
            _, child = max(options)
            remaining.remove(child)
            later = 1 << node
            for other in remaining:
                later |= below[other]
            changes = {
                **changes,
                child: self.searches[child].without(self.current[child], node, ~(below[child] | later)),
                node: search.inheriting(changes[node], child, self.current[child].parents, ~later),
            }
            yield changes

    def _passable(self, node: int, own: Candidate, children: list[int]) -> list[tuple[float, int]]:
        """The children that descend from none of the others, each with a guess at the score once it is passed."""
        hopes, deeper, options = self.searches[node].candidates.hopes(own), 0, []
        for child in children:
            deeper |= self.below[child] ^ 1 << child
        for child in children:
            if not (deeper >> child & 1 or self.constraints.required[child] >> node & 1):
                family = self.current[child]
                if node not in family.worth:
                    self.searches[child].candidates.removed(family, node)
                options.append((hopes.get(child, own.score) - family.worth[node], child))
        self.own_work += 2e4 + 1500 * len(children)
        return options

    def liftings(self, node: int, parent: int) -> Iterator[Changes]:
        """Move a variable earlier, past one parent and then others. It may become a parent of each."""
        search, below = self.searches[node], self.below
        changes, later = {node: self.current[node]}, below[node]
        while True:
            later |= below[parent]
            if changes[node].mask & later != 1 << parent or self.constraints.required[node] >> parent & 1:
                return
            own = search.without(changes[node], parent, ~later)
            passed = self.searches[parent].inheriting(self.current[parent], node, own.parents, ~later | 1 << node)
            changes = {**changes, node: own, parent: passed}
            self.own_work += 3e4
            yield changes
            free = [other for other in own.parents if own.mask & below[other] == 1 << other]
            if not free:
                return
            parent = max(free, key=lambda other: self.reversal_guess(other, node, own))

    def reversal_guess(self, parent: int, child: int, family: Candidate) -> float:
        """About what reversing one of a family's arcs would gain, with nothing else changed."""
        base = self.current[parent]
        pull = self.searches[parent].candidates.hopes(base).get(child, base.score) - base.score
        return pull - family.worth.get(parent, 0.0)
