"""Scores for tables by normalised maximum likelihood, exact in the number of records.

fNML: Silander, Roos, Kontkanen and Myllymäki. qNML: Silander, Leppä-aho, Jääsaari and Roos.
"""

import numpy as np

from natbn.scores.base import Score
from natbn_core.arrays import Floats
from natbn_core.counting.table_terms import TableTerms
from natbn_core.nml.regret import log_regret
from natbn_core.prior.priors import EvenPrior


class _Nml(Score):
    has_prior = False

    def prior_of_tables(self) -> EvenPrior:
        return EvenPrior(self.likelihoods, 0.0)

    def smoothed(self, counts: Floats) -> Floats:
        """Sequential NML, (n + 1)·(1 + 1/n)^n, unless the user gave a prior."""
        if self.settings.prior is not None:
            return super().smoothed(counts)
        return (counts + 1) * np.exp(counts * np.log1p(1 / np.maximum(counts, 1e-300)))


class Fnml(_Nml):
    """The maximised log-likelihood, less the regret of each parent configuration."""

    def prior_of_tables(self) -> EvenPrior:
        return EvenPrior(TableTerms(self.records, regrets=True), 0.0)


class Qnml(_Nml):
    """The NML of the family as one variable, over that of its parents as one."""

    def table_regret(self, n_rows: int, n_states: int) -> float:
        return log_regret(n_rows * n_states, self.records.total) - log_regret(n_rows, self.records.total)
