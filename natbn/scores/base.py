"""What all scores share: a table's data term from a kernel, and penalties that depend on sizes alone."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from math import inf, log, prod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from natbn.families.nats import Aim, NatSearch
from natbn.families.priors import EvenPrior, Evidence
from natbn.model.gates import Gates
from natbn_core.arrays import Floats
from natbn_core.counting.cells import frequencies
from natbn_core.counting.records import Records
from natbn_core.counting.table_terms import TableTerms
from natbn_core.nat.values import FittedNat

MAX_SEARCHED_CELLS = 2**23
"""A search adds no parent that would take a table past this size."""


class Parts(NamedTuple):
    """A score in natural logarithms, as the three factors of Xiang and Sun."""

    likelihood: float
    local_prior: float
    global_prior: float

    @property
    def total(self) -> float:
        """The sum of the three."""
        return self.likelihood + self.local_prior + self.global_prior


class Settings(NamedTuple):
    """The user's options for a score. None leaves a choice to the score."""

    ess: float = 1.0
    prior: float | None = None
    arc_prior: float | None = None


class Score:
    """A decomposable score on one set of records. This base class scores tables alone."""

    has_prior: ClassVar[bool] = True
    """Whether `prior` enters the score. Otherwise it only smooths the parameters."""
    doubt: ClassVar[float] = 4.0
    """How many nats a screened estimate may fall short of the score that a full fit gives."""

    def __init__(self, records: Records, sizes: Sequence[int], settings: Settings) -> None:
        self.records, self.sizes, self.settings = records, sizes, settings
        self.prior = 1.0 if settings.prior is None else settings.prior
        self.tables = self.prior_of_tables()
        self.tolerance = max(1e-9, 1e-13 * records.total)
        """A difference above the rounding of a family's score."""
        self.is_large = records.n > 50_000
        """Whether counting one family takes long enough to give it to a thread."""
        self._distinct = sorted(set(sizes))
        self._size_index = np.searchsorted(self._distinct, sizes)
        self.n_active = np.array(sizes) - 1.0
        self._penalties: dict[tuple[int, int, int], float] = {}
        self._additions: dict[tuple[int, int, int], Floats] = {}
        self._dependence: dict[int, Floats] = {}

    def prior_of_tables(self) -> EvenPrior:
        """What gives a table's data term."""
        return EvenPrior(TableTerms(self.records), self.prior)

    def without_trends(self) -> Self:
        """A twin whose tables have no trends, and so fewer parents."""
        twin = copy(self)
        twin.tables = self.tables.flat()
        return twin

    def table_regret(self, n_rows: int, n_states: int) -> float:
        """What the likelihood of a table of this size loses, whatever the data."""
        return 0.0

    def table_prior(self, n_rows: int, n_states: int, n_parents: int) -> float:
        """The local prior of a table of this size."""
        return 0.0

    def graph_prior(self, n_parents: int) -> float:
        """The global prior's factor for one family."""
        return 0.0 if self.settings.arc_prior is None else n_parents * log(self.settings.arc_prior)

    def smoothed(self, counts: Floats) -> Floats:
        """Weights in proportion to a table's probabilities."""
        return counts + self.prior

    def table(self, parents: Sequence[int], child: int) -> Parts:
        """The score of a family as a table."""
        size = (prod([self.sizes[parent] for parent in parents]), self.sizes[child])
        term = self.tables.evidence(parents, child).best
        return Parts(
            term - self.table_regret(*size), self.table_prior(*size, len(parents)), self.graph_prior(len(parents))
        )

    def table_total(self, parents: Sequence[int], child: int) -> tuple[float, Evidence | None]:
        """A table's total score, which is −inf past the size that a search allows, and its evidence."""
        penalty = self._penalty(prod([self.sizes[parent] for parent in parents]), self.sizes[child], len(parents))
        if penalty == -inf:
            return penalty, None
        evidence = self.tables.evidence(parents, child)
        return evidence.best + penalty, evidence

    def neighbours(self, parents: Sequence[int], child: int, own: Evidence | None = None) -> Floats:
        """By column, `table_total` or a guess at it, with that column added or taken away; at `child`, unchanged."""
        return self.tables.neighbours(parents, child, own) + self.penalties(parents, child)

    def penalties(self, parents: Sequence[int], child: int) -> Floats:
        """The part of `neighbours` that follows from sizes alone."""
        n_rows, n_states, n_parents = prod([self.sizes[parent] for parent in parents]), self.sizes[child], len(parents)
        key = (n_rows, n_states, n_parents)
        if key not in self._additions:
            by_size = [self._penalty(n_rows * size, n_states, n_parents + 1) for size in self._distinct]
            self._additions[key] = np.array(by_size)[self._size_index]
        penalties = self._additions[key].copy()
        for parent in parents:
            penalties[parent] = self._penalty(n_rows // self.sizes[parent], n_states, n_parents - 1)
        penalties[child] = self._penalty(*key)
        return penalties

    @cached_property
    def likelihoods(self) -> TableTerms:
        """The kernel that gives, for exponent 0, plain maximised log-likelihoods."""
        return TableTerms(self.records)

    def dependence(self, column: int) -> Floats:
        """N times the mutual information of a column with each other."""
        if column not in self._dependence:
            terms = self.likelihoods.neighbours((), column, 0.0)
            self._dependence[column] = terms - terms[column]
        return self._dependence[column]

    def _penalty(self, n_rows: int, n_states: int, n_parents: int) -> float:
        key = (n_rows, n_states, n_parents)
        if key not in self._penalties:
            if n_rows * n_states > MAX_SEARCHED_CELLS:
                return -inf
            local = self.table_prior(n_rows, n_states, n_parents) - self.table_regret(n_rows, n_states)
            self._penalties[key] = local + self.graph_prior(n_parents)
        return self._penalties[key]

    def probabilities(self, parents: Sequence[int], child: int) -> Floats:
        """A family's fitted table."""
        weights = self.smoothed(frequencies(self.records, parents, child))
        return weights / weights.sum(axis=-1, keepdims=True)


class NatScore(Score):
    """A score that weighs tables against NATs."""

    @cached_property
    def single_causal_cost(self) -> float:
        """About what the evidence charges for a probability that a fair share of the records inform."""
        return 0.28 * log(self.records.total + 1)

    def aim(self, only_dual: bool = False) -> Aim:
        """What the search for a family's tree maximises, among NATs or only leaky noisy-MAX."""
        raise NotImplementedError

    def nat_prior(self, cause_sizes: Sequence[int], n_levels: int, leak: bool = True) -> float:
        """The local prior of a NAT of this size, before any choice of states."""
        raise NotImplementedError

    def nat(self, search: NatSearch, fitted: FittedNat, leak: bool = True) -> Parts:
        """The score of a fitted NAT, which has a leak or not."""
        *sizes, n_levels = search.data.sizes
        local = self.nat_prior(sizes, n_levels, leak) + fitted.merit - fitted.evidence
        return Parts(fitted.evidence, local, self.graph_prior(len(sizes)))

    def learned_total(self, search: NatSearch, fitted: FittedNat) -> float:
        """The total score of the family that `learned` would give."""
        return self.nat(search, fitted).total

    def learned(self, search: NatSearch, fitted: FittedNat) -> Gates:
        """The family to put in a network, for a NAT that the search found."""
        return self.single_causals(search, fitted, leak=True, nearest_twin=not search.aim.only_dual)

    def single_causals(self, search: NatSearch, fitted: FittedNat, *, leak: bool, nearest_twin: bool = False) -> Gates:
        """The fitted parameters of a given tree: the posterior mode."""
        aim = search.aim if search.aim.laplace else search.aim._replace(prior=self.prior, leak_prior=self.prior)
        return Gates(*converged(search, aim, fitted).gates(nearest_twin))


def converged(search: NatSearch, aim: Aim, fitted: FittedNat) -> FittedNat:
    """A NAT fitted far more closely than a search needs."""
    search.kernel.retarget(aim._replace(tolerance=1e-9)._asdict())
    return search.kernel.refitted(fitted)
