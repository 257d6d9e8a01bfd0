"""The Bayesian information criterion (Schwarz). A NAT also pays for its tree and its choice of states."""

from __future__ import annotations

from collections.abc import Sequence
from math import log

from natbn.families.nats import Aim, n_single_causals
from natbn.families.priors import EvenPrior
from natbn.model.tree import log_count_nats
from natbn.scores.base import NatScore


class Described(NatScore):
    """A score whose local prior is a description length: ½·log N for each parameter, and the index of a tree."""

    def parameter_cost(self) -> float:
        """In nats. Weights that sum to less than 1 must not make parameters a gain."""
        return 0.5 * log(max(self.records.total, 1.0))

    def table_prior(self, n_rows: int, n_states: int, n_parents: int) -> float:
        return -self.parameter_cost() * n_rows * (n_states - 1)

    def nat_prior(self, cause_sizes: Sequence[int], n_levels: int, leak: bool = True) -> float:
        size = n_single_causals(cause_sizes, n_levels, leak)
        return -self.parameter_cost() * size - log_count_nats(len(cause_sizes) + leak)


class Bic(Described):
    """The maximised log-likelihood, less the description length."""

    has_prior = False

    def prior_of_tables(self) -> EvenPrior:
        return EvenPrior(self.likelihoods, 0.0)

    def aim(self, only_dual: bool = False) -> Aim:
        return Aim(prior=1e-4, leak_prior=1e-4, laplace=False, only_dual=only_dual)
