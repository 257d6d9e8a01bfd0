"""Which junction trees answer a question: the whole network's, or pruned ones for groups of targets."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from math import inf
from operator import attrgetter
from typing import NamedTuple

from natbn.errors import TooLarge
from natbn.inference.compiled import Compiled
from natbn.inference.exact.findings import FindingsPass, is_foreseeable
from natbn.inference.questions import Question
from natbn_core.inference.junction import JunctionTree
from natbn_core.inference.packed import Packed

MEMORY_LIMIT = 2**30
MAX_QUERY_CELLS = 2**25
"""The most that `learn` takes as `max_query_cells`: a larger tree may not fit `MEMORY_LIMIT`."""
ESTIMATE_INSTEAD = 'ask for fewer targets, raise memory_limit, or allow an estimate with method="auto" and a tolerance'

_PLANNING = 1000  # Planning for a variable takes about as long as propagating so many cells.
_WHOLE_CELLS = 2_000_000  # A larger tree is slower than planning pruned ones for each query.
WHOLE_EFFORT = 3  # The whole tree is kept, so planning it may take as long as three queries.
SHARED_CELLS = 500_000  # A smaller tree does not repay planning for the states of its effects.
_WIDE = 20  # Hidden causes. Two such NATs seldom leave a small tree.
_KEPT_PLANS = 32
_PATIENCE = 2**29  # Cells, about a second's work. Only a plan of many trees can pass it.
_MANY_SINKS = 16  # About as many as one tree takes, where each brings wide gates of its own.


def size_in_words(n_bytes: float) -> str:
    """Bytes in the unit that suits them."""
    for unit in "bytes", "KiB", "MiB", "GiB":
        if n_bytes < 1000:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1024
    return f"{min(n_bytes, 1e300):.3g} TiB"


def too_large(what: str, n_bytes: float, memory_limit: float, way_out: str) -> TooLarge:
    """The refusal of a job whose tree does not fit."""
    limit = "natbn's own limit is 16 GiB" if memory_limit > 2**34 else f"memory_limit is {size_in_words(memory_limit)}"
    return TooLarge(f"{what} needs at least {size_in_words(n_bytes)}, and {limit}; {way_out}")


def affordable(tree: JunctionTree, what: str, memory_limit: float, way_out: str) -> JunctionTree:
    """The tree, provided that it can be run."""
    if not tree.built or tree.memory > memory_limit:
        raise too_large(what, tree.memory, memory_limit, way_out)
    return tree


def whole_tree(packed: Packed, n: int, limit: float, effort: float, order: Sequence[int] = ()) -> JunctionTree:
    """The tree of a network of `n` variables, with no evidence. With an `order`, more effort never adds cells."""
    return JunctionTree(packed, range(n), (), (), limit, effort, order=order, every_grain=bool(order))


@dataclass(frozen=True, repr=False)
class Plan:
    """The junction trees that answer a query, one after another."""

    trees: Sequence[JunctionTree | FindingsPass]
    pruned: bool
    effects: Sequence[int] = ()
    """Effects of NATs whose causes are independent, so that they follow from those causes' marginals."""

    @property
    def cells(self) -> int:
        """The cells of all cliques, to which the time of a query is proportional."""
        return int(sum(tree.cells for tree in self.trees))

    @property
    def memory(self) -> int:
        """The bytes that a query takes at its peak."""
        return int(max(tree.memory for tree in self.trees))

    def __repr__(self) -> str:
        count = len(self.trees)
        trees = f"{count:,} pruned junction tree{'s' * (count > 1)}" if self.pruned else "the whole junction tree"
        trees = "a pass over the causes of the findings" if isinstance(self.trees[0], FindingsPass) else trees
        return (
            f"<Plan: {trees}, {self.cells:,} cells, {max(tree.largest for tree in self.trees):,} in the largest "
            f"clique, {sum(tree.n_gate_variables for tree in self.trees):,} gate variables, "
            f"{size_in_words(self.memory)}>"
        )


class _Need(NamedTuple):
    """All that a pruned plan depends on."""

    targets: tuple[int, ...] | None
    observed: frozenset[int]
    intervened: frozenset[int]
    weighed: frozenset[int]
    memory_limit: float
    effects: tuple[tuple[int, int], ...] = ()
    """The observed effects, with their states, that NATs are cut for."""
    patience: float = inf
    passes: bool = False

    @classmethod
    def of(cls, question: Question, memory_limit: float) -> _Need:
        return cls(
            question.targets, question.observed, question.intervened, frozenset(question.likelihoods), memory_limit
        )


class _TooSlow(Exception):
    """A plan would fit, but takes so many trees that an estimate is much quicker."""


class Planner:
    """Plans for one network. The last few are kept."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled
        self._pruned = lru_cache(_KEPT_PLANS)(partial(_plan_or_refusal, compiled))
        self._shared = lru_cache(_KEPT_PLANS)(partial(_shared_plan, compiled))
        self._small = 100 * _PLANNING + 50 * len(compiled.sizes)

    @cached_property
    def _whole(self) -> Plan | None:
        n, order = len(self.compiled.sizes), self.compiled.elimination_order
        make = partial(whole_tree, self.compiled.packed, n, order=order)
        limit = MAX_QUERY_CELLS if order else _WHOLE_CELLS + _PLANNING * n
        if make(2 * limit, 0).cells > 2 * limit:
            return None
        tree = make(limit, WHOLE_EFFORT)
        return Plan([tree], pruned=False) if tree.built else None

    def plan(self, question: Question, memory_limit: float, *, patient: bool = True, passes: bool = True) -> Plan:
        """The plan for a question. One that needs more than `memory_limit` bytes is refused.

        Unless `patient`, so is a slow one that repeats, for each of very many targets, a sum over findings whose tree
        fits only for their states.
        """
        if not question.intervened and (whole := self._whole) and (tree := whole.trees[0]).memory <= memory_limit:
            prunes_little = question.targets is None and 4 * len(question.states) < tree.n_hidden
            if prunes_little or tree.cells <= self._small:
                return whole
            if self.compiled.elimination_order:  # No plan of such a network may cost more than its whole tree.
                with suppress(TooLarge):
                    return min(whole, self._part(question, memory_limit, patient, passes), key=attrgetter("cells"))
                return whole
        return self._part(question, memory_limit, patient, passes)

    def _part(self, question: Question, memory_limit: float, patient: bool, passes: bool) -> Plan:
        need = _Need.of(question, memory_limit)
        if shared := self._shared(need):
            return shared
        if not (effects := seen_effects(self.compiled, question)):
            return self._kept(need)
        aware = need._replace(effects=effects, passes=passes)
        if not patient:
            with suppress(_TooSlow):
                return self._kept(aware._replace(patience=_PATIENCE))
            self._kept(need._replace(targets=()))
        return self._kept(aware)

    def _kept(self, need: _Need) -> Plan:
        if isinstance(plan := self._pruned(need), Plan):
            return plan
        raise type(plan)(*plan.args)


def seen_effects(compiled: Compiled, question: Question) -> tuple[tuple[int, int], ...]:
    """The observed effects of NATs that have a hidden cause, with their states."""
    model, states = compiled.model, question.states
    return tuple(
        (effect, states[effect])
        for effect in sorted(model.gates.keys() & question.observed)
        if not all(map(states.__contains__, model.parents[effect]))
    )


def findings_plan(compiled: Compiled, question: Question, memory_limit: float) -> Plan | None:
    """The plan of a pass over the findings alone, if that applies and fits."""
    need = _Need.of(question, memory_limit)._replace(effects=seen_effects(compiled, question), patience=_PATIENCE)
    found = _Pruner(compiled, need).findings_pass()
    return Plan([found], pruned=True) if found else None


def _shared_plan(compiled: Compiled, need: _Need) -> Plan | None:
    """A plan for any states of the observed effects, if it runs in less time than planning for each would take."""
    model, cells = compiled.model, SHARED_CELLS + _PLANNING * (len(compiled.sizes) - len(need.observed))
    widths = [len(set(model.parents[effect]) - need.observed) for effect in model.gates.keys() & need.observed]
    if not any(widths) or sum(width > _WIDE for width in widths) > 1:
        return None
    plan = _plan_or_refusal(
        compiled, need._replace(memory_limit=min(need.memory_limit, 16 * cells), patience=4 * cells)
    )
    return plan if isinstance(plan, Plan) and plan.cells <= cells else None


def _plan_or_refusal(compiled: Compiled, need: _Need) -> Plan | Exception:
    """Finding that nothing fits can take as long as planning, so that is kept too."""
    try:
        return _Pruner(compiled, need).plan()
    except (TooLarge, _TooSlow) as refusal:
        return refusal.with_traceback(None)


class _Pruner:
    """Makes one pruned plan. Each of its trees holds all of the evidence."""

    def __init__(self, compiled: Compiled, need: _Need) -> None:
        self.compiled, self.need = compiled, need
        self.sinks = _sinks(compiled, need.targets, need.observed | need.weighed, need.intervened)
        self.shared = self.spent = self.covered = 0.0

    def plan(self) -> Plan:
        need, sinks = self.need, self.sinks
        found = self.findings_pass() if need.passes else None
        if found and (found.cells <= _WHOLE_CELLS or found.cells <= self._tree(sinks, 0, cells=found.cells).cells):
            return Plan([found], pruned=True)
        if len(sinks) < 2:
            return Plan([self._final(sinks)], pruned=True)
        estimate = self._tree((), 0)
        self.shared = (self._final(()) if estimate.memory > need.memory_limit else estimate).cells
        effects, trees = self._independent_effects()
        if estimate.memory > need.memory_limit / 2 and self._tree(self.sinks, 0).cells < 2 * estimate.cells:
            with suppress(TooLarge):  # The evidence is most of the cost, and halving would only repeat it.
                return Plan([*trees, self._final(self.sinks)], pruned=True, effects=effects)
        if self.shared * len(self.sinks) > _MANY_SINKS * need.patience:
            raise _TooSlow
        groups = self._split(self.sinks)[1] if self.sinks else []
        return Plan([*trees, *map(self._final, groups)], pruned=True, effects=effects)

    def _tree(
        self, group: Iterable[int], effort: float, without: Collection[int] = (), cells: float = inf
    ) -> JunctionTree:
        """The observed variables in `without` lose their families, as if they were set."""
        need = self.need
        return JunctionTree(
            self.compiled.packed,
            [*group, *need.weighed],
            need.observed,
            need.intervened.union(without),
            min(cells, need.memory_limit / 8),
            effort,
            effects=[pair for pair in need.effects if pair[0] not in without] if without else need.effects,
            order=self.compiled.elimination_order,
        )

    def _final(self, group: Iterable[int]) -> JunctionTree:
        return affordable(self._tree(group, 0.5), "the exact answer", self.need.memory_limit, ESTIMATE_INSTEAD)

    def findings_pass(self) -> FindingsPass | None:
        """Many sinks that are single gates are foreseen by the pass. Other sinks join the tree of the rest."""
        need, gates = self.need, self.compiled.model.gates

        def foreseeing(effects: list[int]) -> FindingsPass | None:
            def rest(causes: Collection[int], findings: Collection[int]) -> JunctionTree:
                return self._tree([*set(self.sinks).difference(effects), *causes], 0.5, findings, _WHOLE_CELLS)

            known = need.observed | need.intervened
            return FindingsPass.of(self.compiled, dict(need.effects), known, rest, need.memory_limit, effects)

        single = [sink for sink in self.sinks if sink in gates and is_foreseeable(gates[sink])]
        found = foreseeing(single) if len(single) >= _MANY_SINKS else None
        return found if found and found.cells <= need.patience else foreseeing([])

    def _independent_effects(self) -> tuple[list[int], list[JunctionTree]]:
        """Take from the sinks those whose causes are roots that the evidence leaves independent. Also their tree."""
        model = self.compiled.model
        effects = [
            sink
            for sink in self.sinks
            if sink in model.gates and not any(model.parents[cause] for cause in model.parents[sink])
        ]
        if len(effects) < _MANY_SINKS:
            return [], []
        tree = self._tree({cause for effect in effects for cause in model.parents[effect]}, 0.5, cells=_WHOLE_CELLS)
        if not tree.built or tree.memory > self.need.memory_limit:
            return [], []
        components = tree.components().tolist()

        def independent(effect: int) -> bool:
            own = [components[cause] for cause in model.parents[effect] if components[cause] >= 0]
            return len(set(own)) == len(own)

        effects = list(filter(independent, effects))
        taken = set(effects)
        self.sinks = [sink for sink in self.sinks if sink not in taken]
        return effects, [tree]

    def _split(self, group: list[int]) -> tuple[float, list[list[int]]]:
        """Halve the targets for as long as two trees cost less than one."""
        limit, estimate = self.need.memory_limit, self._tree(group, 0)
        if estimate.memory > limit / 2 and len(group) < 2:
            estimate = self._final(group)
        overhead = _PLANNING * estimate.n_hidden
        cost = estimate.cells + overhead if estimate.built or estimate.memory <= limit / 2 else inf
        if len(group) < 2 or (cost < inf and estimate.cells <= 2 * self.shared + 3 * overhead):
            self.spent, self.covered = self.spent + cost + 3 * overhead, self.covered + len(group)
            if self.covered >= _MANY_SINKS and self.spent * len(self.sinks) > self.covered * self.need.patience:
                raise _TooSlow
            return cost, [group]
        (low_cost, low), (high_cost, high) = (
            self._split(group[: len(group) // 2]),
            self._split(group[len(group) // 2 :]),
        )
        return (cost, [group]) if cost <= low_cost + high_cost else (low_cost + high_cost, low + high)


def _sinks(
    compiled: Compiled, targets: Sequence[int] | None, known: frozenset[int], intervened: frozenset[int]
) -> list[int]:
    """The targets that are no ancestor of another or of the evidence. Those with like parents stand together."""
    model, covered, sinks = compiled.model, set(known), []
    wanted = range(len(model.order)) if targets is None else set(targets)
    for child in reversed(model.order):
        if child not in intervened and (child in covered or child in wanted):
            if child not in covered:
                sinks.append(child)
            covered.update(model.parents[child])
    return sorted(sinks, key=lambda sink: sorted(model.parents[sink]))
