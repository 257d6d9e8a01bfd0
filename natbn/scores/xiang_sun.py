"""The score of Xiang and Sun, "Learning NAT-Modeled Bayesian Network Structures with Bayesian Approach"."""

from math import inf, lgamma, log

import numpy as np

from natbn.families.nats import Aim, NatSearch
from natbn.model.gates import Gates
from natbn.scores.base import Parts, converged
from natbn.scores.bic import Described
from natbn_core.nat.values import FittedNat


class XiangSun(Described):
    """Single-causals are Bayes estimates from the Type 1 records, and the Type 2 records are predicted from them.

    With a leak no cause is ever seen alone. The Type 0 records then estimate the leak, the other
    single-causals come from the compression, and each of those is charged twice.
    """

    rescores_nats = True
    guess_bias = 21.0  # Screening cannot foresee that a NAT will shed its leak, and with it half of its charge.

    def graph_prior(self, n_parents: int) -> float:
        return n_parents * log(self.settings.arc_prior or 0.5)

    def aim(self, only_dual: bool = False) -> Aim:
        return Aim(
            prior=self.prior,
            leak_prior=self.prior,
            laplace=False,
            learn_states=False,
            listed_share=0.0,
            only_dual=only_dual,
        )

    def nat_prior(self, n_rows: int, n_levels: int, n_causes: int, leak: bool = True) -> float:
        compressed = n_rows * (n_levels - 1) * leak
        return super().nat_prior(n_rows, n_levels, n_causes, leak) - self.parameter_cost() * compressed

    def nat(self, search: NatSearch, fitted: FittedNat, leak: bool = True) -> Parts:
        *sizes, n_levels = search.data.sizes
        gates = self._estimates(search, fitted, leak)
        counts = search.data.by_type(fitted.inactive)[:, gates.order]
        if leak or not counts[-1, 1:].any():
            # Equation 4.8 for all records, and then equation 4.1 in its place for those that gave the estimates.
            likelihood = search.likelihood(FittedNat.of_gates(*gates))
            own = slice(-1, None) if leak else slice(len(gates.rows))
            for row, estimate in zip(counts[own].tolist(), np.log(gates.rows[own]).tolist(), strict=True):
                likelihood += lgamma(n_levels * self.prior) - lgamma(n_levels * self.prior + sum(row))
                for count, logarithm in zip(row, estimate, strict=True):
                    likelihood += lgamma(self.prior + count) - lgamma(self.prior) - count * logarithm
        else:
            likelihood = -inf
        local = self.nat_prior(sum(sizes) - len(sizes), n_levels, len(sizes), leak)
        return Parts(likelihood, local, self.graph_prior(len(sizes)))

    def nat_total(self, search: NatSearch, fitted: FittedNat) -> float:
        return self.nat(search, *self._compressed(search, fitted)).total

    def learned(self, search: NatSearch, fitted: FittedNat) -> Gates:
        fitted, leak = self._compressed(search, fitted)
        return self.single_causals(search, fitted, leak=leak)

    def single_causals(self, search: NatSearch, fitted: FittedNat, *, leak: bool, nearest_twin: bool = False) -> Gates:
        return self._estimates(search, converged(search, fitted) if leak else fitted, leak)

    def _compressed(self, search: NatSearch, fitted: FittedNat) -> tuple[FittedNat, bool]:
        """Lines 6 and 7 of Algorithm 3: a leak only if the effect was seen active with no active cause."""
        if search.data.by_type(fitted.inactive)[-1, 1:].any():
            return fitted, True
        return search.aiming(leak_on_top=True).polished(fitted, 0), False

    def _estimates(self, search: NatSearch, fitted: FittedNat, leak: bool) -> Gates:
        gates = Gates(*fitted.gates(False, leak))
        weights = search.data.by_type(fitted.inactive)[:, gates.order] + self.prior
        own = slice(-1, None) if leak else slice(len(gates.rows))
        gates.rows[own] = weights[own] / weights[own].sum(axis=1, keepdims=True)
        return gates
