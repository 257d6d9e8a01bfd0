"""The default score: the marginal likelihood, exact for a table and by Laplace's approximation for a NAT."""

from __future__ import annotations

from collections.abc import Sequence
from math import lgamma

from natbn.families.nats import Aim
from natbn.families.tables import pseudo_counts
from natbn.model.tree import log_count_nats
from natbn.scores.base import NatScore
from natbn_core.arrays import Floats


class Bayes(NatScore):
    """Without a given prior, each table takes the exponent that suits it: 1 if noisy, less if near-deterministic."""

    def table_exponents(self) -> tuple[float, ...]:
        return (0.35, 1.0, 0.1) if self.settings.prior is None else (self.prior,)

    def table_prior(self, n_rows: int, n_states: int) -> float:
        """Rows that no record reaches cost no evidence, so a slight charge keeps tables from swelling for nothing."""
        return -0.002 * (n_rows - 1) * (n_states - 1) if self.settings.prior is None else 0.0

    def smoothed(self, counts: Floats) -> Floats:
        return counts + (pseudo_counts(counts, self.exponents) if self.settings.prior is None else self.prior)

    def graph_prior(self, n_parents: int) -> float:
        """Among n variables, the k-th parent costs log((n + k − 1)/k): sets of each size share about the same mass."""
        if self.settings.arc_prior is not None:
            return super().graph_prior(n_parents)
        n = len(self.sizes)
        return lgamma(n) + lgamma(n_parents + 1) - lgamma(n + n_parents)

    def aim(self, only_dual: bool = False) -> Aim:
        return Aim(prior=self.prior, leak_prior=0.5 if self.settings.prior is None else self.prior, only_dual=only_dual)

    def nat_prior(self, cause_sizes: Sequence[int], n_levels: int, leak: bool = True) -> float:
        return -log_count_nats(len(cause_sizes) + leak)
