"""The Bayesian information criterion (Schwarz). A NAT also pays for its tree and its choice of states."""

from math import log

from natbn.families.nats import Aim
from natbn.model.tree import log_count_nats
from natbn.scores.base import NatScore
from natbn_core.prior.priors import EvenPrior


class Described(NatScore):
    """A score whose local prior is a description length: ½·log N for each parameter, and the index of a tree."""

    def parameter_cost(self) -> float:
        """In nats. Weights that sum to less than 1 must not make parameters a gain."""
        return 0.5 * log(max(self.records.total, 1.0))

    def table_prior(self, n_rows: int, n_states: int, n_parents: int) -> float:
        return -self.parameter_cost() * n_rows * (n_states - 1)

    def nat_prior(self, n_rows: int, n_levels: int, n_causes: int, leak: bool = True) -> float:
        return -self.parameter_cost() * (n_rows + leak) * (n_levels - 1) - log_count_nats(n_causes + leak)


class Bic(Described):
    """The maximised log-likelihood, less the description length."""

    has_prior = False

    def prior_of_tables(self) -> EvenPrior:
        return EvenPrior(self.likelihoods, 0.0)

    def aim(self, only_dual: bool = False) -> Aim:
        return Aim(prior=1e-4, leak_prior=1e-4, laplace=False, only_dual=only_dual)
