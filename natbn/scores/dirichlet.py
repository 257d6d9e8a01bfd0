"""The Dirichlet scores for tables: K2 (Cooper and Herskovits) and BDeu (Buntine)."""

from natbn.scores.base import Score
from natbn_core.arrays import Floats
from natbn_core.counting.table_terms import TableTerms
from natbn_core.prior.priors import EvenPrior


class K2(Score):
    """Every cell has the exponent `prior`, by default 1."""


class Bdeu(Score):
    """A table's cells share `ess` equally, so equivalent graphs score the same."""

    has_prior = False

    def prior_of_tables(self) -> EvenPrior:
        return EvenPrior(TableTerms(self.records, shared=True), self.settings.ess)

    def smoothed(self, counts: Floats) -> Floats:
        return counts + (self.settings.prior or self.settings.ess / counts.size)
