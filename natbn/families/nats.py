"""Searching for one family's NAT: where to start, and how to leave a local optimum."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from math import inf, prod
from operator import attrgetter
from random import Random
from typing import NamedTuple

import numpy as np

from natbn.errors import TooLarge
from natbn_core.arrays import Floats
from natbn_core.nat.search import TreeSearch
from natbn_core.nat.values import FamilyData, FittedNat

MAX_PARAMETERS = 4_096
"""Of a NAT that is fitted: each step solves a linear system of this size."""

merit = attrgetter("merit")


class Aim(NamedTuple):
    """What a fit maximises and what the search may vary. `natbn_core/nat/fit.pxd` explains each field."""

    prior: float = 1.0
    leak_prior: float = 1.0
    laplace: bool = True
    tolerance: float = 0.1
    slack: float = 2.0
    tries: int = 4
    learn_states: bool = True
    listed_share: float = 0.9
    grading: float = 0.0
    only_dual: bool = False
    leak_on_top: bool = False


def n_single_causals(cause_sizes: Sequence[int], n_levels: int, leak: bool = True) -> int:
    """The free parameters of a NAT."""
    return (sum(cause_sizes) - len(cause_sizes) + leak) * (n_levels - 1)


def check_nat_size(name: str, cause_sizes: Sequence[int], n_levels: int) -> None:
    """Refuse to fit a NAT past the size limit."""
    if (size := n_single_causals(cause_sizes, n_levels)) > MAX_PARAMETERS:
        raise TooLarge(
            f"a NAT for {name!r} has {size:,} single-causals, and the limit for fitting is {MAX_PARAMETERS:,}; "
            "give it fewer parents, or merge states"
        )


class NatSearch:
    """The NATs of one family's data.

    Given the right inactive states, adding causes one by one nearly always finds the right tree. Choosing
    them along the way is a trap, since a NAT that lacks causes often fits better with wrong ones. So each
    start holds them at a guess, and only whole NATs may change them.
    """

    def __init__(self, data: FamilyData, aim: Aim, checkpoint: Callable[[], object] | None = None) -> None:
        self.data, self.aim = data, aim
        self.kernel = TreeSearch(data, aim._asdict(), checkpoint)

    def holding_states(self, hold: bool, leak_on_top: bool = False) -> TreeSearch:
        """The kernel, told whether to keep inactive states and orders as they are, and the leak on top."""
        aim = self.aim._asdict()
        aim["learn_states"] &= not hold
        aim["leak_on_top"] |= leak_on_top
        self.kernel.retarget(aim)
        return self.kernel

    def starts(self, inactive: Sequence[int], purest: int = 2) -> Iterator[FittedNat]:
        """NATs grown from guesses at the inactive states and the order: the given one first, then the data's."""
        *sizes, n_levels = self.data.sizes
        margins = self.data.margins()
        causes, listed = _strongest_first(margins, sizes), list(range(n_levels))
        yield self.holding_states(True).built(causes, inactive, listed)
        if not self.aim.learn_states:
            return
        scaled = _scaled_order(margins[:-1]) if n_levels > 3 else listed
        for *states, lowest in _purest_cells(self.data, purest):
            for order in _orders_from(lowest, scaled):
                if (states, order) != (list(inactive), listed):
                    yield self.holding_states(True).built(causes, states, order)
        orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2]] if n_levels == 3 else [scaled]
        for order in orders + [order[::-1] for order in orders] * self.aim.only_dual:
            yield self.holding_states(False).built(causes, inactive, order)

    def polished(self, fitted: FittedNat, reach: int = 1) -> FittedNat:
        """A local optimum under moves of leaves, of subtrees by up to `reach` gates, and of levels."""
        return self.holding_states(False).polished(fitted, reach)

    def settled(self, fitted: FittedNat, hold: bool) -> FittedNat:
        """Polished. A leak deep in the tree may be standing in for a misplaced cause, so it is tried on top too."""
        best = self.holding_states(hold).polished(fitted, 1)
        if not best.leak_on_top:
            lifted = self.holding_states(hold, leak_on_top=True).polished(best, 0)
            if lifted.merit > best.merit - 10 * self.aim.slack:
                best = max(best, self.holding_states(hold).polished(lifted, 1), key=merit)
        return best

    def shaken(self, fitted: FittedNat, random: Random, rounds: int, work: float = inf) -> FittedNat:
        """The best of some rounds that each add up to half of the causes again, a few with another inactive state."""
        sizes = self.data.sizes[:-1]
        limit = self.kernel.work + work
        for _ in range(rounds if len(sizes) > 1 else 0):
            if self.kernel.work > limit:
                break
            flip = self.aim.learn_states and random.random() < 0.5
            count = random.randint(1, min(3, len(sizes))) if flip else min(max(2, len(sizes) // 2), 8)
            inactive = {cause: fitted.inactive[cause] for cause in random.sample(range(len(sizes)), count)}
            for cause in inactive if flip else ():
                inactive[cause] = (inactive[cause] + random.randrange(1, max(2, sizes[cause]))) % sizes[cause]
            trial = self.polished(self.holding_states(flip).regrown(fitted, inactive), 0)
            if trial.merit > fitted.merit + 2 * self.aim.tolerance:
                fitted = trial
        return fitted

    def restarted(self, fitted: FittedNat, random: Random, work: float) -> FittedNat:
        """The best of a NAT and of others, grown from random inactive states and orders for about `work` cycles."""
        *sizes, n_levels = self.data.sizes
        limit = self.kernel.work + work
        for _ in range(min(2 * prod(sizes) * (n_levels - 1), 60) if self.aim.learn_states else 0):
            if self.kernel.work + 20 * len(sizes) * self.kernel.step_work > limit:
                break
            causes, order = (random.sample(range(n), n) for n in (len(sizes), n_levels))
            grown = self.holding_states(True).built(causes, [random.randrange(size) for size in sizes], order)
            trial = self.polished(grown, 0)
            if trial.merit > fitted.merit + 2 * self.aim.tolerance:
                fitted = trial
        return fitted

    def best(self, random: Random, work: float = 3e8) -> FittedNat:
        """The best NAT to be found from scratch, with about `work` cycles for leaving local optima."""
        n_causes = len(self.data.sizes) - 1
        first, *others = self.starts([0] * n_causes)
        # The listed states are polished even if another start looks better so far: they are often right.
        rivals = [first, max(others, key=merit)] if others else [first]
        fitted = max((self.polished(rival, 0) for rival in rivals), key=merit)
        return self.polished(self.shaken(self.restarted(fitted, random, work / 10), random, 3 * n_causes, work))


def _strongest_first(margins: Floats, sizes: list[int]) -> list[int]:
    """The causes by falling χ² with the effect."""
    expected = margins[:-1].sum(axis=1, keepdims=True) * (margins[-1] / margins[-1].sum())
    terms = ((margins[:-1] - expected) ** 2 / (expected + 1e-300)).sum(axis=1)
    return np.argsort(-np.add.reduceat(terms, np.cumsum([0, *sizes[:-1]])), kind="stable").tolist()


def _purest_cells(data: FamilyData, count: int) -> list[list[int]]:
    """The configurations, each with a state of the effect, that are surest to give that state.

    Under a small leak, the configuration with no active cause is the purest, and gives the lowest level.
    """
    states, counts = data.arrays()
    totals = counts.sum(axis=1, keepdims=True)
    shares = (counts + 0.5) / (totals + 0.5 * counts.shape[1])
    sure = np.where(totals >= 10, shares - np.sqrt(shares * (1 - shares) / (totals + 1)), 0)
    cells = np.argsort(-sure, axis=None, kind="stable")[:count].tolist()
    places = [divmod(cell, counts.shape[1]) for cell in cells if sure.flat[cell] > 0]
    return [[*states[row].tolist(), state] for row, state in places]


def _orders_from(lowest: int, scaled: list[int]) -> list[list[int]]:
    others = [state for state in scaled if state != lowest]
    if len(others) <= 2:
        return [[lowest, *rest] for rest in permutations(others)]
    return [[lowest, *(others if 2 * scaled.index(lowest) < len(scaled) else others[::-1])]]


def _scaled_order(margins: Floats) -> list[int]:
    """The effect's states along the first axis of a correspondence analysis against the causes' states."""
    rows, columns = np.sqrt(margins.sum(axis=1) + 1e-300), np.sqrt(margins.sum(axis=0) + 1e-300)
    residuals = margins / np.outer(rows, columns) - np.outer(rows, columns) / margins.sum()
    axis = np.linalg.eigh(residuals.T @ residuals)[1][:, -1] / columns
    return np.argsort(axis if axis[0] <= axis[-1] else -axis, kind="stable").tolist()
