"""One table's nearest NAT, by the mean KL divergence of its rows."""

from bisect import insort
from collections.abc import Sequence
from functools import cached_property
from math import inf, sqrt
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from natbn.families.exact import readings
from natbn.families.nats import Aim, NatSearch
from natbn.model.gates import Gates
from natbn_core.arrays import Codes, Floats
from natbn_core.inference.cutting import piece_tables
from natbn_core.nat.search import TreeSearch
from natbn_core.nat.values import FamilyData, FittedNat

SEARCHED_ROWS, FITTED_ROWS = 2**11, 2**20
"""Of a larger table, so many rows are drawn: to search for the tree, and to fit it."""
WORK = 1e8
"""The values that the search may sweep: for noisy-MAX, and again for any tree."""

_AIM = Aim(laplace=False, listed_share=0)
_ROUGH = 1e-3
_PATIENCE = 400
"""Perturbations of the best tree that may fail in a row."""
_BATCH = 2**16


class Nearest(NamedTuple):
    """A NAT and its distances from a table."""

    gates: Gates
    kl: float
    ed: float
    worst: float

    @property
    def is_exact(self) -> bool:
        """Whether only the rounding of a file's numbers parts the two."""
        return self.worst < 1e-5 and self.kl < 1e-7


def nearest_nat(table: Floats, only_dual: bool, seed: int) -> Nearest:
    """The nearest NAT or noisy-MAX that can be found, for a table of two or more causes."""
    found = _Compressor(table, seed).nearest(only_dual)
    gates = found.gates
    twin = gates._replace(direct=1 - gates.direct, order=gates.order[::-1].copy(), rows=gates.rows[:, ::-1].copy())
    twins = [gates] if only_dual else [gates, twin]
    if not only_dual and FittedNat.of_gates(*gates).gates()[3][0] != gates.order[0]:
        twins.reverse()
    for each in twins:
        if each.rows[-1, 0] > 1 - 1e-4:
            bare = measured(_without_leak(each), table)
            if bare.kl <= found.kl + 1e-9 and bare.worst <= found.worst + 1e-6:
                return bare
    return found._replace(gates=twins[0])


def measured(gates: Gates, table: Floats) -> Nearest:
    """The KL divergence from table to NAT, averaged over rows, and the cells' root-mean-square and largest gaps."""
    fitted = _table(gates, table.shape)
    kl = squares = worst = 0.0
    for start in range(0, table.size, _BATCH):
        p, q = table.ravel()[start : start + _BATCH], fitted[start : start + _BATCH]
        gaps = abs(p - q)
        kl += float((p * np.log((p + 1e-300) / (q + 1e-300))).sum())
        squares, worst = squares + float(np.square(gaps).sum()), max(worst, float(gaps.max()))
    return Nearest(gates, max(kl, 0.0) * table.shape[-1] / table.size, sqrt(squares / table.size), worst)


def _table(gates: Gates, shape: Sequence[int]) -> Floats:
    [(_, table)] = piece_tables(gates, shape, inf, lambda _: None)
    return table.ravel()


def _without_leak(gates: Gates) -> Gates:
    inputs, direct, *_ = FittedNat.of_gates(*gates).gates(leak=False)
    return gates._replace(inputs=inputs, direct=direct, first_row=gates.first_row[:-1], rows=gates.rows[:-1])


def _aimed(kernel: NatSearch, precision: float, **options: int) -> NatSearch:
    """The prior is only a barrier at the edge of the simplex, so it shrinks along with the tolerance."""
    scales = {"prior": precision, "leak_prior": precision, "tolerance": precision, "slack": 100 * precision}
    return kernel.aiming(**scales | options)


class _Compressor:
    """A table as weighted records, each row weighing 1, so that the likeliest NAT is the nearest."""

    def __init__(self, table: Floats, seed: int) -> None:
        self.table, self.seed, self.sizes = table, seed, table.shape[:-1]
        self.rows = table.reshape(-1, table.shape[-1])
        self.row_cost = sum(self.sizes) ** 2 * table.shape[-1]  # In proportion to a step of a fit.

    def sample(self, most: int) -> Codes:
        n = len(self.rows)
        return np.arange(n) if n <= most else np.random.default_rng(self.seed).choice(n, most, replace=False)

    def kernel(self, drawn: Codes) -> NatSearch:
        weights, states = self.rows[drawn], np.empty((len(drawn), len(self.sizes)), np.int16)
        for cause in reversed(range(len(self.sizes))):
            drawn, states[:, cause] = np.divmod(drawn, self.sizes[cause])
        return TreeSearch(FamilyData.of_arrays(states, weights, self.sizes), _AIM)

    @cached_property
    def searcher(self) -> NatSearch:
        return self.kernel(self.sample(SEARCHED_ROWS))

    @cached_property
    def fitter(self) -> NatSearch:
        if len(self.rows) <= SEARCHED_ROWS:
            return self.searcher
        return self.kernel(self.sample(min(FITTED_ROWS, max(SEARCHED_ROWS, 2**33 // self.row_cost))))

    def finished(self, fitted: FittedNat, precisions: Sequence[float]) -> Nearest:
        """Fitted to each precision in turn, for every 64 rows: a long sum resolves no finer."""
        scale = max(1, min(len(self.rows), FITTED_ROWS) / 64)
        for precision in precisions:
            fitted = _aimed(self.fitter, scale * precision).refitted(fitted)
        return measured(Gates(*fitted.gates(nearest_twin=False)), self.table)

    def nearest(self, only_dual: bool) -> Nearest:
        """Read the table if it is a NAT. Otherwise search among noisy-MAX, and go on from there to any tree."""
        read: dict[bool, list[Nearest]] = {True: [], False: []}
        for dual in (True,) if only_dual else (True, False):
            for gates in readings(self.table, dual):
                found = measured(gates, self.table)
                if not found.is_exact and found.worst < 2e-3:
                    found = self.finished(FittedNat.of_gates(*gates), [1e-11])
                if found.is_exact:
                    return found
                insort(read[dual], found, key=attrgetter("ed"))
        found = self.searched(read[True], True)
        if only_dual or found.is_exact:
            return found
        found = self.searched([found, *read[False]], False)
        if len(self.rows) > SEARCHED_ROWS and found.worst > 10 * found.ed and not found.is_exact:
            # The error lies in a few rows, which the sample may have missed.
            gaps = abs(_table(found.gates, self.table.shape) - self.table.ravel()).reshape(self.rows.shape).max(axis=1)
            hardest = np.argpartition(-gaps, SEARCHED_ROWS // 4)[: SEARCHED_ROWS // 4]
            self.searcher = self.kernel(np.union1d(self.sample(SEARCHED_ROWS // 2), hardest).astype(np.intp))
            found = self.searched([found], False)
        return found

    def searched(self, starts: list[Nearest], only_dual: bool) -> Nearest:
        """Go on roughly from the nearest start, and refine what that finds. On a tie, the earliest start stays."""
        start = FittedNat.of_gates(*starts[0].gates) if starts else None
        fitted = _aimed(self.searcher, _ROUGH, only_dual=only_dual).best(WORK, _PATIENCE, self.seed, start)
        if min(len(self.rows), SEARCHED_ROWS) * self.row_cost < 2**25:
            reach = len(self.sizes) if len(self.sizes) < 6 else 1
            fitted = _aimed(self.searcher, 1e-5, only_dual=only_dual, tries=6, slack=1).polished(fitted, reach)
        found = [*starts, self.finished(fitted, [1e-7, 1e-9, 1e-11])]
        least = min(each.kl for each in found)
        return next(each for each in found if each.kl <= least + 1e-10)
