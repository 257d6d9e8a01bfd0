"""The default score: the marginal likelihood, exact for a table and by Laplace's approximation for a NAT."""

from math import lgamma

from natbn.families.nats import Aim
from natbn.model.tree import log_count_nats
from natbn.scores.base import NatScore
from natbn_core.arrays import Floats
from natbn_core.prior import hierarchy
from natbn_core.prior.priors import EvenPrior, LearnedPrior

_LEAK_EXPONENT = 0.5
"""A NAT's leak is often near 0. A cause's single-causals have the exponent 1."""
_CELL_COST = 0.0025
"""Cells that no record reaches cost no evidence. At 0.001, tables of ratings triple for 0.2% of the likelihood."""
_PARENT_COST = 0.5
"""A strong prior makes a table's next parent nearly free. This, and log k for the k-th, gain 0.2 nats a row on dna."""
_NAT_COST = 3.0
"""What a table pays to learn its prior. Otherwise a NAT wins with a false cause: 5% of the KL divergence on hepar2."""


class Bayes(NatScore):
    """Without a given prior, each table learns its own, and a NAT's ordered causes may be graded."""

    @property
    def _learns(self) -> bool:
        return self.settings.prior is None

    def prior_of_tables(self) -> EvenPrior:
        return LearnedPrior(self.likelihoods) if self._learns else super().prior_of_tables()

    def table_prior(self, n_rows: int, n_states: int, n_parents: int) -> float:
        cost = _CELL_COST * (n_rows - 1) * n_states + _PARENT_COST * n_parents + lgamma(n_parents + 1)
        return -cost if self._learns else 0.0

    def smoothed(self, counts: Floats) -> Floats:
        return counts + (hierarchy.exponents(counts) if self._learns else self.prior)

    def graph_prior(self, n_parents: int) -> float:
        """Among n variables, the k-th parent costs log((n + k − 1)/k): sets of each size share about the same mass."""
        if self.settings.arc_prior is not None:
            return super().graph_prior(n_parents)
        n = len(self.sizes)
        return lgamma(n) + lgamma(n_parents + 1) - lgamma(n + n_parents)

    def aim(self, only_dual: bool = False) -> Aim:
        if self._learns:
            return Aim(leak_prior=_LEAK_EXPONENT, grading=self.single_causal_cost, only_dual=only_dual)
        return Aim(prior=self.prior, leak_prior=self.prior, only_dual=only_dual)

    def nat_prior(self, n_rows: int, n_levels: int, n_causes: int, leak: bool = True) -> float:
        return -log_count_nats(n_causes + leak) - _NAT_COST * self._learns
