"""Which junction trees answer a question: the whole network's, or pruned ones for groups of targets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from math import inf

from natbn.errors import TooLarge, check_positive
from natbn.inference.compiled import Compiled
from natbn.inference.questions import Question
from natbn_core.inference.junction import JunctionTree

MEMORY_LIMIT = 2**30
SAMPLE_INSTEAD = 'ask for fewer targets, raise memory_limit, or estimate with method="sample"'

_PLANNING = 1000  # Planning for a variable takes about as long as propagating so many cells.
_WHOLE_CELLS = 2_000_000  # A larger tree is slower than planning pruned ones for each query.
_KEPT_PLANS = 32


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


@dataclass(frozen=True, repr=False)
class Plan:
    """The junction trees that answer a query, one after another."""

    trees: Sequence[JunctionTree]
    pruned: bool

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
        return (
            f"<Plan: {trees}, {self.cells:,} cells, {max(tree.largest for tree in self.trees):,} in the largest "
            f"clique, {sum(tree.n_gate_variables for tree in self.trees):,} gate variables, "
            f"{size_in_words(self.memory)}>"
        )


class Planner:
    """Plans for one network. They depend on which variables are known, not on their states, so they are kept."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled
        self._pruned = lru_cache(_KEPT_PLANS)(partial(_pruned_plan, compiled))
        self._small = 100 * _PLANNING + 50 * len(compiled.sizes)

    @cached_property
    def _whole(self) -> Plan | None:
        n = len(self.compiled.sizes)
        make, limit = partial(JunctionTree, self.compiled.packed, range(n), (), ()), _WHOLE_CELLS + _PLANNING * n
        if make(2 * limit, 0).cells > 2 * limit:
            return None
        tree = make(limit, 3)
        return Plan([tree], pruned=False) if tree.built else None

    def plan(self, question: Question, memory_limit: float) -> Plan:
        """The plan for a question. One that needs more than `memory_limit` bytes is refused."""
        if memory_limit is not MEMORY_LIMIT:
            check_positive("memory_limit", memory_limit)
        if not question.intervened and (whole := self._whole) and (tree := whole.trees[0]).memory <= memory_limit:
            prunes_little = question.targets is None and 4 * len(question.states) < tree.n_hidden
            if prunes_little or tree.cells <= self._small:
                return whole
        weighed = frozenset(question.likelihoods)
        return self._pruned(question.targets, question.observed, question.intervened, weighed, memory_limit)


def _pruned_plan(
    compiled: Compiled,
    targets: Sequence[int] | None,
    observed: frozenset[int],
    intervened: frozenset[int],
    weighed: frozenset[int],
    memory_limit: float,
) -> Plan:
    """Halve the targets for as long as two trees cost less than one. Each tree holds all of the evidence."""

    def tree(group: Iterable[int], effort: float) -> JunctionTree:
        return JunctionTree(compiled.packed, [*group, *weighed], observed, intervened, memory_limit / 8, effort)

    def final(group: Iterable[int]) -> JunctionTree:
        return affordable(tree(group, 0.5), "the exact answer", memory_limit, SAMPLE_INSTEAD)

    def split(group: list[int]) -> tuple[float, list[list[int]]]:
        estimate = tree(group, 0)
        if estimate.memory > memory_limit / 2 and len(group) < 2:
            estimate = final(group)
        overhead = _PLANNING * estimate.n_hidden
        cost = estimate.cells + overhead if estimate.built or estimate.memory <= memory_limit / 2 else inf
        if len(group) < 2 or (cost < inf and estimate.cells <= 2 * shared + 3 * overhead):
            return cost, [group]
        (low_cost, low), (high_cost, high) = split(group[: len(group) // 2]), split(group[len(group) // 2 :])
        return (cost, [group]) if cost <= low_cost + high_cost else (low_cost + high_cost, low + high)

    sinks = _sinks(compiled, targets, observed | weighed, intervened)
    shared = tree((), 0).cells if len(sinks) > 1 else 0
    return Plan([final(group) for group in (split(sinks)[1] if len(sinks) > 1 else [sinks])], pruned=True)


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
