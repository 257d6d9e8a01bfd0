"""A question as the samplers see it, and what each of them offers."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from math import prod
from typing import NamedTuple, Protocol

import numpy as np

from natbn.data.dataset import code_type
from natbn.inference.compiled import Compiled
from natbn.inference.exact.plans import seen_effects
from natbn.inference.questions import Question
from natbn.model.graph import ancestral_set
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.junction import JunctionTree
from natbn_core.inference.observed import add_observed

_ROUGH = 1e-6  # A parent that can make a state this unlikely can also hide a mode from any sampler.
_SMALL_PART = 2**8  # Cells.
LEAST_CELLS = 2**16
"""An estimate's trees may take this much under any `memory_limit`, as its samples do."""


class Draws(NamedTuple):
    """Weighted rows, in independent islands of equal size. An island's mean weight estimates the evidence."""

    codes: Codes
    logs: Floats
    marginals: Floats | None = None
    """For each island, or for all: the inner variables' posteriors, better than their states would give them."""


class Sampler(Protocol):
    """One way to draw the inner variables of a task."""

    name: str
    rows: int
    """Of an island."""
    cost: float
    """Of an island, in nanoseconds, roughly. Work is counted and never timed, so that answers repeat."""
    ceiling: float | None
    """The logarithm of a bound on the weights, or −∞ if they are all alike. Only then are the errors proven."""
    bias: float
    """A bound on the share of the posterior that it leaves out."""

    def draw(self, islands: int, key: int) -> Draws:
        """Some islands. Any thread may ask."""


class Task:
    """The evidence's hidden ancestors are inner variables. The other targets and their ancestors are outer ones.

    Samplers draw the inner variables. The outer ones say nothing of the evidence, and follow by forward sampling.
    """

    def __init__(self, compiled: Compiled, question: Question, memory_limit: float) -> None:
        self.compiled, self.question = compiled, question
        self.most_cells = max(memory_limit / 8, LEAST_CELLS)
        self._row = np.zeros(len(compiled.sizes), code_type(compiled.model.variables))
        self._row[list(question.states)] = list(question.states.values())
        self.observed = sorted(question.observed)
        inner = self._ancestors({*self.observed, *question.likelihoods})
        outer = self._ancestors(set(range(len(compiled.sizes)) if question.targets is None else question.targets))
        self.inner = np.array(inner, np.int32)
        self.outer = np.array(outer, np.int32)[~np.isin(outer, inner)]

    def _ancestors(self, nodes: set[int]) -> list[int]:
        """Those that are hidden, parents first."""
        model, question = self.compiled.model, self.question
        found = ancestral_set(model.parents, model.order, nodes, question.intervened)
        return [at for at in model.order if at in found and at not in question.states]

    def blank(self, rows: int) -> Codes:
        """Rows that hold the evidence, and the first state of all else."""
        return self._row.repeat(rows).reshape(len(self._row), rows).T

    def forward(self, codes: Codes, variables: Ints, key: int) -> Codes:
        """The codes, with these variables drawn given their parents."""
        if len(variables):
            self.compiled.sampler.fill(codes, 0, len(codes), key, False, variables)
        return codes

    def log_weights(self, codes: Codes, children: Ints, *, weighed: bool = True) -> Floats:
        """In each row, the log-probability of these children given their parents, and that of any likelihoods."""
        logs = np.zeros(len(codes))
        add_observed(self.compiled.packed, self.compiled.logs, children, codes, 0, len(codes), logs)
        with np.errstate(divide="ignore"):
            for variable, weights in self.question.likelihoods.items() if weighed else ():
                logs += np.log(weights)[codes[:, variable]]
        return logs

    def row_cost(self, variables: Ints | list[int]) -> float:
        """Of drawing or weighing these variables in one row."""
        return float(self.compiled.row_costs[variables].sum())

    @cached_property
    def rough(self) -> bool:
        """Whether a nearly deterministic family ties hidden variables together, in a large part of the graph."""
        compiled, states, inner = self.compiled, self.question.states, set(self.inner.tolist())
        children, first = [*self.inner.tolist(), *self.observed], compiled.first_state
        least = np.minimum.reduceat(compiled.ranges[0], first[:-1])
        least[self.observed] = compiled.ranges[0][[first[child] + states[child] for child in self.observed]]
        if least[children].min(initial=1) >= _ROUGH:
            return False
        scopes = {child: inner.intersection((child, *compiled.model.parents[child])) for child in children}
        parts = {variable: {variable} for variable in inner}
        for scope in scopes.values():
            joined = max((parts[variable] for variable in scope), key=len, default=set())
            for variable in scope:
                if (own := parts[variable]) is not joined:
                    joined |= own
                    parts |= dict.fromkeys(own, joined)
        tied = {min(scope) for child, scope in scopes.items() if len(scope) > 1 and least[child] < _ROUGH}
        large = (prod(compiled.sizes[at] for at in islice(parts[one], 16)) > _SMALL_PART for one in tied)
        return any(large)

    @cached_property
    def effects(self) -> tuple[tuple[int, int], ...]:
        """As `seen_effects`."""
        return seen_effects(self.compiled, self.question)

    def tree(
        self,
        cells: float,
        effort: float,
        cutset: Sequence[int] = (),
        order: Sequence[int] = (),
        *,
        forward: bool = False,
        variant: int = 0,
    ) -> JunctionTree:
        """The inner variables' tree, split to fit so many cells, with any cutset taken as observed."""
        return JunctionTree(
            self.compiled.packed,
            self.question.likelihoods,
            [*self.observed, *cutset],
            self.question.intervened,
            min(cells, self.most_cells),
            effort,
            effects=self.effects,
            split=True,
            order=order,
            forward=forward,
            variant=variant,
        )
