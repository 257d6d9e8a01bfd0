"""`max_query_cells`: a limit on the junction tree of the whole network, which holds after every move.

A family pays a price for each cell that it adds, so that the cells go where they gain most. The price starts high and
falls until the limit is reached, and so the tree's cliques grow together.
"""

from collections.abc import Callable, Iterable, Sequence
from math import inf, prod

import numpy as np

from natbn.inference.exact.plans import whole_tree
from natbn.learning.search import stages
from natbn.learning.search.budget import Budget, Scorer
from natbn.learning.search.courses import Phase
from natbn.model.gates import Gates
from natbn.model.graph import Parents, topological_order
from natbn_core.inference.junction import JunctionTree
from natbn_core.inference.packed import Packed
from natbn_core.nat.values import FittedNat
from natbn_core.search.cliques import Cliques
from natbn_core.search.state import Move, SearchState

NatOf = Callable[[Sequence[int], int, FittedNat], tuple[Sequence[int], Gates]]
"""A NAT's parents and gates, as the learned network will hold them."""


class LimitedState(SearchState):
    """Moves are priced by a guess, and then held to the limit by the planner that answers queries."""

    def __init__(
        self, parents: Parents, nats: dict[int, FittedNat], scorer: Scorer, limit: int, nat_of: NatOf, order: list[int]
    ) -> None:
        self._scorer, self.limit, self._nat_of = scorer, limit, nat_of
        self._nats: dict[int, tuple[Sequence[int], Gates]] = {}
        self._orders: dict[SearchState, list[int]] = {}
        self._tree: JunctionTree | None = None
        self.order = order
        """An order of elimination under which the network fits."""

    def fits(self, effort: float = 0) -> bool:
        """Whether the network is within the limit. If so, new moves are priced by its junction tree."""
        sizes, parents, families = self._scorer.score.sizes, list[Sequence[int]](self.parents), []
        for child, tree in enumerate(self.trees):
            if tree and tree not in self._nats and (fitted := self.nat(child)):
                self._nats[tree] = self._nat_of(parents[child], child, fitted)
            if not tree and (cells := prod(sizes[member] for member in (*parents[child], child))) > self.limit:
                return False
            parents[child], family = self._nats[tree] if tree else (sorted(parents[child]), np.empty(cells))
            families.append(family)
        packed = Packed(sizes, parents, families, topological_order(parents, ()))
        if (found := whole_tree(packed, len(sizes), self.limit, effort, self.order)).cells > self.limit:
            return False
        self._tree = found
        self.charge(self._scorer.rules.price)
        return True

    def charge(self, price: float) -> float:
        """Set the price of a cell. Returns the share of the limit that is taken."""
        assert self._tree is not None
        cliques = Cliques(self._tree, self.limit)
        self.fill(cliques)
        self._scorer.rules.charge(cliques, price)
        self.order = cliques.order
        return self._tree.cells / self.limit

    def apply(self, moves: Iterable[Move]) -> tuple[list[Move], list[int]]:
        """Where the moves together pass the limit, each half of them is tried on its own."""
        before = super().copy()
        made, touched = super().apply(moves)
        if not made or self._tree is None or self.fits():
            return made, touched
        super().restore(before)
        self.charge(self._scorer.rules.price)
        halves = [self.apply(half) for half in (made[: len(made) // 2], made[len(made) // 2 :]) if len(made) > 1]
        return [move for kept, _ in halves for move in kept], [node for _, nodes in halves for node in nodes]

    def copy(self) -> SearchState:
        """With its order."""
        copy = super().copy()
        self._orders[copy] = self.order
        return copy

    def restore(self, other: SearchState) -> None:
        """Unless the other state is past the limit."""
        before, order = super().copy(), self.order
        super().restore(other)
        self.order = self._orders.get(other, order)
        if not self.fits():
            super().restore(before)
            self.order = order
            self.charge(self._scorer.rules.price)


def within_limit(first: Phase, descend: stages.Stage, with_nats: bool) -> Phase:
    """The same phase but, where hill climbing would pass the limit, it starts with `descend` at falling prices."""

    def lower_the_price(state: SearchState, scorer: Scorer, budget: Budget) -> None:
        assert isinstance(state, LimitedState)
        config, free = budget.config, state.copy()
        stages.climb_tables(free, scorer, budget)
        if free.total > state.total:
            state.restore(free)
        price = config.first_price * scorer.score.records.total * (not state.total >= free.total > -inf)
        while price * state.limit > config.least_gain and state.charge(price) < config.full_share:
            budget.grant(first.passes, scorer)
            descend(state, scorer, budget)
            price /= config.price_step
        state.charge(price)

    others = [stage for stage in first.stages if stage not in (stages.climb_tables, stages.climb_in_random_order)]
    return Phase(first.passes, [lower_the_price, *others], with_nats)
