"""What all scores share: a table's data term from a kernel, and penalties that depend on sizes alone."""

from collections.abc import Sequence
from functools import cached_property
from math import inf, log, prod
from typing import ClassVar, NamedTuple

import numpy as np

from natbn.families.nats import Aim, NatSearch
from natbn.model.gates import Gates
from natbn_core.arrays import Floats
from natbn_core.counting.cells import frequencies
from natbn_core.counting.records import Records
from natbn_core.counting.table_terms import TableTerms
from natbn_core.nat.search import TreeSearch
from natbn_core.nat.values import FamilyData, FittedNat
from natbn_core.prior.priors import EvenPrior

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
    guess_bias: ClassVar[float] = 0.0
    """By how many nats a guess at a NAT's score may fall short, beyond the error of screening."""

    def __init__(self, records: Records, sizes: Sequence[int], settings: Settings) -> None:
        self.records, self.sizes, self.settings = records, sizes, settings
        self.prior = 1.0 if settings.prior is None else settings.prior
        self.tables = self.prior_of_tables()
        self.tolerance = max(1e-9, 1e-13 * records.total)
        """A difference above the rounding of a family's score."""
        self.is_large = records.n > 50_000
        """Whether counting one family takes long enough to give it to a thread."""
        self.n_active = np.array(sizes) - 1.0

    def prior_of_tables(self) -> EvenPrior:
        """What gives a table's data term."""
        return EvenPrior(TableTerms(self.records), self.prior)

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
        term = max(self.tables.evidence(parents, child))
        return Parts(
            term - self.table_regret(*size), self.table_prior(*size, len(parents)), self.graph_prior(len(parents))
        )

    def table_penalty(self, n_rows: int, n_states: int, n_parents: int) -> float:
        """The part of a table's score that follows from its size alone. It is −inf past what a search allows."""
        if n_rows * n_states > MAX_SEARCHED_CELLS:
            return -inf
        local = self.table_prior(n_rows, n_states, n_parents) - self.table_regret(n_rows, n_states)
        return local + self.graph_prior(n_parents)

    def neighbours(self, parents: Sequence[int], child: int) -> Floats:
        """By column, a table's score or a guess at it, with that column added or taken away; at `child`, unchanged."""
        n_rows, n_states, n_parents = prod([self.sizes[parent] for parent in parents]), self.sizes[child], len(parents)
        by_size = {size: self.table_penalty(n_rows * size, n_states, n_parents + 1) for size in set(self.sizes)}
        penalties = np.array([by_size[size] for size in self.sizes])
        for parent in parents:
            penalties[parent] = self.table_penalty(n_rows // self.sizes[parent], n_states, n_parents - 1)
        penalties[child] = self.table_penalty(n_rows, n_states, n_parents)
        return self.tables.neighbours(parents, child) + penalties

    @cached_property
    def likelihoods(self) -> TableTerms:
        """The kernel that gives, for exponent 0, plain maximised log-likelihoods."""
        return TableTerms(self.records)

    def probabilities(self, parents: Sequence[int], child: int) -> Floats:
        """A family's fitted table."""
        weights = self.smoothed(frequencies(self.records, parents, child))
        return weights / weights.sum(axis=-1, keepdims=True)


class NatScore(Score):
    """A score that weighs tables against NATs."""

    rescores_nats: ClassVar[bool] = False
    """Whether a search must ask `nat_total`, since that is not just a fit's merit plus `nat_penalty`."""

    @cached_property
    def single_causal_cost(self) -> float:
        """About what the evidence charges for a probability that a fair share of the records inform."""
        return 0.28 * log(self.records.total + 1)

    def aim(self, only_dual: bool = False) -> Aim:
        """What the search for a family's tree maximises, among NATs or only leaky noisy-MAX."""
        raise NotImplementedError

    def nat_prior(self, n_rows: int, n_levels: int, n_causes: int, leak: bool = True) -> float:
        """The local prior of a NAT with a row for each of so many active states, before any choice of states."""
        raise NotImplementedError

    def nat_penalty(self, n_rows: int, n_levels: int, n_causes: int) -> float:
        """The part of a leaky NAT's score that follows from its size alone."""
        return self.nat_prior(n_rows, n_levels, n_causes) + self.graph_prior(n_causes)

    def tree_search(self, parents: Sequence[int], child: int, only_dual: bool = False) -> NatSearch:
        """The NATs of a family."""
        return TreeSearch(FamilyData.of_records(self.records, parents, child), self.aim(only_dual))

    def nat(self, search: NatSearch, fitted: FittedNat, leak: bool = True) -> Parts:
        """The score of a fitted NAT, which has a leak or not."""
        *sizes, n_levels = search.data.sizes
        local = self.nat_prior(sum(sizes) - len(sizes), n_levels, len(sizes), leak) + fitted.merit - fitted.evidence
        return Parts(fitted.evidence, local, self.graph_prior(len(sizes)))

    def nat_total(self, search: NatSearch, fitted: FittedNat) -> float:
        """The total score of the family that `learned` would give."""
        return self.nat(search, fitted).total

    def learned(self, search: NatSearch, fitted: FittedNat) -> Gates:
        """The family to put in a network, for a NAT that the search found."""
        return self.single_causals(search, fitted, leak=True, nearest_twin=not search.aim.only_dual)

    def single_causals(self, search: NatSearch, fitted: FittedNat, *, leak: bool, nearest_twin: bool = False) -> Gates:
        """The fitted parameters of a given tree: the posterior mode."""
        priors = {} if search.aim.laplace else {"prior": self.prior, "leak_prior": self.prior}
        return Gates(*converged(search, fitted, **priors).gates(nearest_twin))


def converged(search: NatSearch, fitted: FittedNat, **changes: float) -> FittedNat:
    """A NAT fitted far more closely than a search needs, perhaps with changes to the aim."""
    return search.aiming(tolerance=1e-9, **changes).refitted(fitted)
