"""One table's nearest NAT, by the mean KL divergence of its rows."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain, count
from math import inf, prod, sqrt
from operator import attrgetter
from random import Random
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from natbn.families.exact import readings
from natbn.families.nats import Aim, merit
from natbn.model.gates import Gates
from natbn_core.arrays import Codes, Floats
from natbn_core.inference.cutting import piece_tables
from natbn_core.nat.search import TreeSearch
from natbn_core.nat.values import FamilyData, FittedNat

SEARCHED_ROWS, FITTED_ROWS = 2**11, 2**20
"""Of a larger table, so many rows are drawn: to search for the tree, and to fit it."""
WORK = 6e8
"""The cycles for trying inactive states and orders: for noisy-MAX, and again for any tree."""

_AIM = Aim(laplace=False, listed_share=0)
_ROUGH = 1e-3
_FINALISTS = 6
_BATCH = 2**16

Item = TypeVar("Item")
Choice: TypeAlias = tuple[tuple[int, ...], tuple[int, ...]]
"""Inactive states, and an order of the effect."""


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


def _neighbours(choice: Choice, sizes: Sequence[int], random: Random) -> Iterator[Choice]:
    """With another inactive state for one cause, the order reversed, or one level moved: the short moves first."""
    inactive, order = choice
    flips = [(cause, state) for cause, size in enumerate(sizes) for state in range(size)]
    random.shuffle(flips)
    for cause, state in flips:
        yield (*inactive[:cause], state, *inactive[cause + 1 :]), order
    yield inactive, order[::-1]
    for gap in range(1, len(order)):
        for low in random.sample(range(len(order) - gap), len(order) - gap):
            before, (first, *middle, last), after = order[:low], order[low : low + gap + 1], order[low + gap + 1 :]
            yield inactive, (*before, *middle, last, first, *after)
            yield inactive, (*before, last, first, *middle, *after)


def _aimed(kernel: TreeSearch, precision: float, **options: int) -> TreeSearch:
    """The prior is only a barrier at the edge of the simplex, so it shrinks along with the tolerance."""
    scales = {"prior": precision, "leak_prior": precision, "tolerance": precision, "slack": 100 * precision}
    kernel.retarget(_AIM._asdict() | scales | options)
    return kernel


class _Compressor:
    """A table as weighted records, each row weighing 1, so that the likeliest NAT is the nearest."""

    def __init__(self, table: Floats, seed: int) -> None:
        self.table, self.seed, self.sizes = table, seed, table.shape[:-1]
        self.rows = table.reshape(-1, table.shape[-1])
        self.row_cost = sum(self.sizes) ** 2 * table.shape[-1]  # In proportion to a step of a fit.

    def sample(self, most: int) -> Codes:
        n = len(self.rows)
        return np.arange(n) if n <= most else np.random.default_rng(self.seed).choice(n, most, replace=False)

    def kernel(self, drawn: Codes) -> TreeSearch:
        weights, states = self.rows[drawn], np.empty((len(drawn), len(self.sizes)), np.int16)
        for cause in reversed(range(len(self.sizes))):
            drawn, states[:, cause] = np.divmod(drawn, self.sizes[cause])
        return TreeSearch(FamilyData.of_arrays(states, weights, self.sizes), _AIM._asdict())

    @cached_property
    def searcher(self) -> TreeSearch:
        return self.kernel(self.sample(SEARCHED_ROWS))

    @cached_property
    def fitter(self) -> TreeSearch:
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
            self.searcher = self.kernel(np.union1d(self.sample(SEARCHED_ROWS // 2), hardest))
            found = self.searched([found], False)
        return found

    def searched(self, starts: list[Nearest], only_dual: bool) -> Nearest:
        """Refine the best few NATs that a rough search finds. On a tie, the earliest start stays."""
        kernel, finalists = self.searcher, []
        rough = _Explorer(self, only_dual).explored(starts)
        limit, reach = kernel.work + WORK / 2, len(self.sizes) if len(self.sizes) < 6 else 1
        thorough = min(len(self.rows), SEARCHED_ROWS) * self.row_cost < 2**25
        for fitted in rough[:_FINALISTS]:
            _aimed(kernel, 1e-5, only_dual=only_dual, tries=6, slack=1)
            polished = kernel.polished(fitted, reach) if thorough else fitted
            finalists.append(_aimed(kernel, 1e-7).refitted(polished))
            if kernel.work > limit:
                break
        found = [*starts, self.finished(max(finalists, key=merit), [1e-7, 1e-9, 1e-11])]
        least = min(each.kl for each in found)
        return next(each for each in found if each.kl <= least + 1e-10)

    def mildest(self, order: tuple[int, ...]) -> Choice:
        """An order, with each cause inactive in the state that gives the lowest mean level."""
        return tuple((margin @ np.argsort(order)).argmin().item() for margin in self.margins), order

    @cached_property
    def margins(self) -> list[Floats]:
        shapes = [(prod(self.sizes[:cause]), size, -1, self.rows.shape[1]) for cause, size in enumerate(self.sizes)]
        return [np.einsum("asbl->sl", self.table.reshape(shape)) for shape in shapes]


class _Explorer:
    """A rough NAT for each choice that `WORK` allows, which for a small table is all of them."""

    def __init__(self, compressor: _Compressor, only_dual: bool) -> None:
        self.compressor, self.kernel, self.only_dual = compressor, compressor.searcher, only_dual
        self.random, self.begun, self.turns = Random(compressor.seed), self.kernel.work, count()
        self.found: dict[Choice, FittedNat] = {}
        self.built: set[Choice] = set()
        self.frontier: list[tuple[float, int, Iterator[Choice]]] = []

    def within(self, items: Iterable[Item], share: float) -> Iterator[Item]:
        """At least one item, and more until a share of the work is spent."""
        for item in items:
            yield item
            if self.kernel.work > self.begun + share * WORK:
                return

    def key(self, choice: Choice) -> Choice:
        """Twins are one choice."""
        return choice if self.only_dual else (choice[0], min(choice[1], choice[1][::-1]))

    def note(self, fitted: FittedNat) -> FittedNat:
        choice = self.key((tuple(fitted.inactive), tuple(fitted.order)))
        if choice not in self.found:
            neighbours = _neighbours(choice, self.compressor.sizes, self.random)
            heappush(self.frontier, (-fitted.merit, next(self.turns), neighbours))
        self.found[choice] = max(self.found.get(choice, fitted), fitted, key=merit)
        return fitted

    def build(self, choice: Choice) -> FittedNat:
        n = len(choice[0])
        self.built.add(self.key(choice))
        _aimed(self.kernel, _ROUGH, only_dual=self.only_dual, learn_states=False)
        fitted = self.kernel.built(self.random.sample(range(n), n), *choice)
        return self.note(fitted if self.only_dual else self.kernel.polished(fitted, int(n < 5)))

    def polish(self, fitted: FittedNat) -> None:
        self.note(_aimed(self.kernel, _ROUGH, only_dual=self.only_dual).polished(fitted, 0))

    def ranked(self) -> list[FittedNat]:
        return sorted(self.found.values(), key=merit, reverse=True)

    def orders(self) -> Iterator[tuple[int, ...]]:
        """The listed order and those found so far, both ways, and then random ones."""
        listed = range(self.compressor.rows.shape[1])
        drawn = (self.random.sample(listed, len(listed)) for _ in range(len(listed) ** 2))
        for order in chain([listed], [fitted.order for fitted in self.ranked()], drawn):
            yield from (tuple(order), tuple(order[::-1]))

    def explored(self, starts: list[Nearest]) -> list[FittedNat]:
        """Best first. After the starts, the next choice is always a neighbour of the best one that has any left."""
        for start in self.within(starts, 0.1):
            self.note(_aimed(self.kernel, _ROUGH).refitted(FittedNat.of_gates(*start.gates)))
        for choice in self.within(map(self.compressor.mildest, self.orders()), 0.25 if self.only_dual else 0.15):
            if self.key(choice) not in self.built:
                self.build(choice)
        for fitted in self.within(self.ranked(), 0.5):
            self.polish(fitted)
        for _ in self.within(count(), 1):
            if not self.frontier:
                break
            bar, _, neighbours = self.frontier[0]
            neighbour = next((choice for choice in neighbours if self.key(choice) not in self.built), None)
            if neighbour is None:
                heappop(self.frontier)
            elif (fitted := self.build(neighbour)).merit > 10 * _ROUGH - bar:
                self.polish(fitted)
        return self.ranked()
