"""The priors of a table: what evidence one gives a family, and a guess at the same for each neighbouring family."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from natbn_core.arrays import Floats
from natbn_core.counting.cells import frequencies
from natbn_core.counting.records import Records
from natbn_core.counting.table_terms import TableTerms
from natbn_core.prior import hierarchy
from natbn_core.prior.correlations import TrendScreen

LEAK_EXPONENT = 0.5
"""Of a NAT's leak, which is often near 0. A cause's single-causals have the exponent 1."""
_SHARP_EXPONENT = 0.35
"""The even prior that stands in for the learned one in hill climbing, and in screening for a first parent."""
_WEAK_EXPONENT = 8.0
"""A first parent is also screened with this exponent about the margin, which shows weak dependence in many states."""
_FAR_BEHIND = 30.0
"""A centre whose evidence trails the other's by this many nats is not followed to the neighbours."""


class Evidence(NamedTuple):
    """A table's log marginal likelihood about one centre, and about a trend."""

    flat: float
    sloped: float = -inf
    exponents: Floats | None = None
    """By state of the child, those that were learned for `flat`."""
    work: float = 0.0
    """In processor cycles, beyond counting."""

    @property
    def best(self) -> float:
        """The higher of the two."""
        return max(self.flat, self.sloped)


class EvenPrior:
    """One Dirichlet exponent for all cells. With 0, the evidence is the maximised likelihood."""

    is_exact = True
    """Whether `neighbours` gives the evidence itself."""

    def __init__(self, terms: TableTerms, exponent: float) -> None:
        self.terms, self.exponent = terms, exponent

    def evidence(self, parents: Sequence[int], child: int) -> Evidence:
        """Of one family."""
        return Evidence(self.terms.term(parents, child, self.exponent))

    def neighbours(self, parents: Sequence[int], child: int, own: Evidence | None) -> Floats:
        """By column, the evidence with that column added or taken away; at `child`, the family's `own`."""
        return self.terms.neighbours(parents, child, self.exponent)

    def head_start(self, child: int) -> float:
        """What hill climbing under `exponent` must add to the evidence of a variable without parents."""
        return 0.0

    def flat(self) -> EvenPrior:
        """The same prior without trends."""
        return self


class LearnedPrior(EvenPrior):
    """The hierarchical prior of "bayes", which learns its centre and its strength from each family."""

    is_exact = False

    def __init__(self, records: Records, sizes: Sequence[int], trends: bool = True) -> None:
        super().__init__(TableTerms(records), _SHARP_EXPONENT)
        self.records, self.sizes, self.trends = records, sizes, trends

    @cached_property
    def _screen(self) -> TrendScreen:
        return TrendScreen(self.records)

    def evidence(self, parents: Sequence[int], child: int) -> Evidence:
        return Evidence(*hierarchy.evidence(self.records, parents, child, self.trends))

    def neighbours(self, parents: Sequence[int], child: int, own: Evidence | None) -> Floats:
        """Guesses, which keep the family's own centre and strength."""
        own = own or self.evidence(parents, child)
        if not parents:
            guesses = self._first_parents(child, own)
        elif own.flat > own.sloped - _FAR_BEHIND:
            guesses = self.terms.neighbours(parents, child, 1.0, own.exponents)
            guesses += own.flat - guesses[child]
        else:
            guesses = np.full(len(self.sizes), -inf)
        sloped = own.flat if own.sloped == -inf else own.sloped
        if self.trends and sloped > own.flat - _FAR_BEHIND:
            np.maximum(guesses, sloped + self._screen.gains(parents, child), out=guesses)
        if len(parents) == 1:
            guesses[parents[0]] = self.evidence((), child).flat
        guesses[child] = own.best
        return guesses

    def flat(self) -> LearnedPrior:
        return LearnedPrior(self.records, self.sizes, trends=False)

    def _first_parents(self, child: int, own: Evidence) -> Floats:
        guesses = super().neighbours((), child, own)
        if self.sizes[child] > 2:
            margin = frequencies(self.records, (), child) + 0.5
            weak = self.terms.neighbours((), child, _WEAK_EXPONENT * len(margin) / margin.sum(), margin)
            np.maximum(guesses, weak + (own.flat - self.terms.term((), child, 0.0)), out=guesses)
        return guesses

    def head_start(self, child: int) -> float:
        """Rows of one record each cost an even prior nothing. So that they can't win, the margin is free as well."""
        return self.terms.term((), child, 0.0) - self.terms.term((), child, self.exponent)
