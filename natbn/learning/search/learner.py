"""One search of complete records, from its start to a fitted network."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf, isfinite
from random import Random

from natbn.clock import Clock, OutOfTime
from natbn.data.dataset import Dataset
from natbn.errors import TooLarge
from natbn.inference.exact.plans import WHOLE_EFFORT
from natbn.learning.families import nat_family, table_family
from natbn.learning.scoring import score_model, scorer
from natbn.learning.search import courses, stages
from natbn.learning.search.budget import Budget, Scorer
from natbn.learning.search.config import SearchConfig
from natbn.learning.search.constraints import Constraints
from natbn.learning.search.query_limit import LimitedState, within_limit
from natbn.model.families import Family, Nat
from natbn.model.gates import Gates, to_gates
from natbn.model.graph import Parents
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn.network import Network
from natbn.parallel import Workers
from natbn.scores.base import NatScore, Score, Settings
from natbn_core.nat.values import FittedNat
from natbn_core.search.rules import Rules
from natbn_core.search.scorer import FamilyScorer
from natbn_core.search.state import SearchState


@dataclass
class Learner:
    """The options of `learn`, for any records of the same variables."""

    score: str
    settings: Settings
    local: str
    search: str
    constraints: Constraints
    effort: float
    seed: int
    workers: Workers
    clock: Clock
    config: SearchConfig = field(default_factory=SearchConfig)
    orders: list[list[int]] = field(default_factory=list)
    """Under `max_query_cells`, the order of elimination of each network so far."""

    def __post_init__(self) -> None:
        self.config = self.config.for_quick() if self.search == "quick" else self.config

    def searched(
        self, records: Dataset, previous: Model | None = None, *, fresh: bool = False, thorough: bool = True
    ) -> Model:
        """The best network found from a `previous` one, or else from the user's start.

        A `fresh` search takes only the arcs of `previous`. One that isn't `thorough` ends before perturbation.
        """
        score, budget = scorer(self.score, records, self.settings, self.workers), self._budget()
        graph, trees = (previous.parents, {} if fresh else previous.gates) if previous else self._start
        families, mends = self._scorer(score, self.local), previous is not None and not fresh
        budget.is_fresh = thorough and not mends
        phases = self._phases(families, budget, mends, bool(trees))
        if not phases[0].with_nats and families.has_nats and self.local != "auto":  # Its tables are only a start.
            tables = self._run(phases[:1], graph, {}, self._scorer(score, "table"), budget, records.variables)
            graph, phases = tables.parents, phases[1:]
        return self._fitted(self._run(phases, graph, trees, families, budget, records.variables), families, records)

    def _phases(self, families: Scorer, budget: Budget, mends: bool, has_trees: bool) -> list[courses.Phase]:
        """The part of the search's course that suits its start and its limit."""
        phases, limit = courses.SEARCHES[self.search](families, budget), self.constraints.max_query_cells
        if limit or not budget.is_fresh:
            phases = [phase for phase in phases if stages.perturb not in phase.stages]
        first, *later = phases
        if later and (mends or has_trees):  # The phase for tables would undo what is there.
            return later[:1] if mends else later
        if not limit:
            return phases
        is_tight = limit < self.config.small_clique * len(families.score.sizes)
        with_nats = first.with_nats or is_tight or self.local != "auto"
        return [within_limit(first, stages.reorder if later else stages.climb_arcs, with_nats), *later]

    def started(self, records: Dataset) -> Model | None:
        """The user's start and required arcs, fitted, unless a family of theirs is too large."""
        families = self._scorer(scorer(self.score, records, self.settings, self.workers), self.local)
        phases = [courses.Phase(0, [stages.polish_trees])]
        with suppress(TooLarge):
            state = self._run(phases, *self._start, families, self._budget(), records.variables)
            return self._fitted(state, families, records)
        return None

    def certified(self, model: Model) -> Model:
        """Under `max_query_cells`, with an order of elimination on record under which it fits."""
        if limit := self.constraints.max_query_cells:
            for order in reversed(self.orders):
                model.info["learning"]["elimination_order"] = [model.names[at] for at in order]
                with suppress(TooLarge):
                    if Network.from_model(model).plan().cells <= limit:
                        return model
            raise TooLarge(f"no network within max_query_cells={limit:,} was found; raise it, or time_limit")
        return model

    @property
    def _start(self) -> tuple[Parents, Mapping[int, Gates]]:
        return self.constraints.start, self.constraints.trees

    def _budget(self) -> Budget:
        return Budget(self.config, self.effort, Random(self.seed), self.workers, self.clock)

    def _scorer(self, score: Score, local: str) -> Scorer:
        given = self.constraints
        rules = Rules(given.allowed, given.required, given.max_parents, given.max_query_cells or inf)
        aim = score.aim(local == "noisy-max") if isinstance(score, NatScore) and local != "table" else None
        return FamilyScorer(score, aim, local == "auto", rules, vars(self.config))

    def _run(
        self,
        phases: Sequence[courses.Phase],
        graph: Parents,
        trees: Mapping[int, Gates],
        families: Scorer,
        budget: Budget,
        variables: Sequence[Variable],
    ) -> SearchState:
        usable = {child: tree for child, tree in trees.items() if self.local != "noisy-max" or not tree.direct.any()}
        nats = {child: FittedNat.of_gates(*tree) for child, tree in usable.items()}
        if limit := self.constraints.max_query_cells:
            nat_of = partial(self._gates, families.score, variables)
            order = self.constraints.start_order if graph is self.constraints.start else self.orders[-1]
            state: SearchState = LimitedState(graph, nats, families, limit, nat_of, order)
        else:
            state = SearchState(graph, nats)
        if stages.climb_tables not in phases[0].stages:
            stages.adopt(state, families, budget)
        if isinstance(state, LimitedState) and not (state.fits() or state.fits(WHOLE_EFFORT)):
            if graph is self.constraints.start:
                raise TooLarge(
                    f"max_query_cells is {limit:,}, but the columns with their required or starting arcs take more; "
                    "raise it, or give fewer arcs"
                )
            return self._run(phases, *self._start, families, budget, variables)
        with suppress(OutOfTime):
            courses.run(phases, state, families, budget)
        self.orders += [state.order] if isinstance(state, LimitedState) else []
        return state

    def _nat(
        self, score: Score, variables: Sequence[Variable], parents: Sequence[int], child: int, nat: FittedNat
    ) -> Nat:
        assert isinstance(score, NatScore)
        gates = score.learned(score.tree_search(parents, child, self.local == "noisy-max"), nat)
        return nat_family(gates, parents, child, variables)

    def _gates(
        self, score: Score, variables: Sequence[Variable], parents: Sequence[int], child: int, nat: FittedNat
    ) -> tuple[list[int], Gates]:
        family, places = self._nat(score, variables, parents, child, nat), {variables[at].name: at for at in parents}
        listed = [places[name] for name in family.parents]
        return listed, to_gates(family, [variables[at] for at in listed], variables[child])

    def _fitted(self, state: SearchState, families: Scorer, dataset: Dataset) -> Model:
        score, variables, graph = families.score, dataset.variables, state.parents

        def family(child: int) -> Family:
            if nat := state.nat(child):
                return self._nat(score, variables, graph[child], child, nat)
            if families.has_nats and self.local != "auto" and len(graph[child]) > 1 and len(variables[child]) > 1:
                raise TooLarge(
                    f"a NAT for {variables[child].name!r} with its {len(graph[child])} given parents has more than "
                    f"the {self.config.most_single_causals} single-causals that a search tries; "
                    "use local='auto', or natbn.fit"
                )
            return table_family(score, sorted(graph[child]), child, variables)

        run = self.workers.map if any(state.trees) or score.is_large else map
        with self.clock.paused():
            model = Model(variables, run(family, range(len(graph))), trusted=True)
        total = state.total
        if model.gates or not isfinite(total):  # NATs were fitted loosely, and a huge required table has no score.
            total = score_model(score, model, self.workers).total
        model.info["learning"] = {"records": score.records.total, "total": total}
        return model
