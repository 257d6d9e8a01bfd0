"""Best-first cutset conditioning, with a proven bound on what it has not summed.

Once a few variables are taken as observed, the tree fits. Where causes are rare or tables deterministic, few of their
cases matter. Mini-buckets bound each partial case from above, and the largest bounds are opened first.
"""

from collections.abc import Callable
from functools import cached_property
from math import inf, log2, prod

import numpy as np
from numpy.typing import NDArray

from natbn.clock import Clock
from natbn.inference.approximate.task import Draws, Task
from natbn.inference.questions import impossible
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.cutsets import sum_cases, survey_tree
from natbn_core.inference.junction import JunctionTree
from natbn_core.inference.proposals import ISLAND, Proposal

_MOST_BITS = 36  # Of the cutset's cases. Past that, no bound prunes enough.
_LEAST_OPENED, _OPENED_SHARE = 8, 4  # A round opens at least so many cases, or one in so many of those open.
_NEAR = 5e3  # Times the gap that is wanted.
_TASK_COST = 1e6


def run_cost(tree: JunctionTree) -> float:
    """Of collecting in a tree."""
    return 0.05 * tree.memory + 60 * (tree.n_hidden + tree.n_gate_variables) + 1e3


class CutsetSearch:
    """Sums, or maximises, over the cases of a cutset. `plant(cutset, order)` makes a tree that may be split."""

    def __init__(
        self, task: Task, plant: Callable[[list[int], list[int]], JunctionTree], *, maximise: bool = False
    ) -> None:
        self.task, self._maximise = task, maximise
        self.cutset: list[int] = []
        self.trees = [plant([], [])]
        """By the number of the cutset's variables that each takes as observed."""
        self.spent = 0.0
        self._plant = plant
        self.cases, self.logs = np.zeros((0, 0), np.int32), np.zeros(0)
        """The whole cases so far, and the log-probability of each with the evidence."""
        self._open, self._bounds = np.zeros((1, 0), np.int32), np.array([inf])

    def find_cutset(self, clock: Clock) -> bool:
        """Add the variables that shrink the tree most for their states, until it fits. False if that is hopeless."""
        sizes, first = self.task.compiled.sizes, self.trees[0]
        while (tree := self.trees[-1]).built and tree.split:
            clock.check()
            bits, gained = log2(prod(sizes[at] for at in self.cutset)), log2(first.cells / tree.cells)
            if (bits + 2) * log2(8 * first.cells / first.memory) > _MOST_BITS * (gained + 2):
                return False
            order, loads = survey_tree(tree)
            loads[np.isin(order, list(self.task.question.likelihoods))] = 0  # A tree weighs only what it hides.
            if not loads.any():
                return False
            states = np.take(sizes, order)
            self.cutset.append(order[np.argmin(np.log1p(-loads * (1 - 1 / states) / tree.cells) / np.log(states))])
            self.trees.append(self._plant(self.cutset, order))
        self.cases, self._open = np.zeros((0, len(self.cutset)), np.int32), np.full((1, len(self.cutset)), -1, np.int32)
        return tree.built

    @property
    def log_total(self) -> float:
        """Over the whole cases so far."""
        return float((np.maximum if self._maximise else np.logaddexp).reduce(self.logs, initial=-inf))

    @property
    def gap(self) -> float:
        """A bound on the open cases, as a multiple of the total."""
        if not len(self._bounds):
            return 0.0
        rest = (np.maximum if self._maximise else np.logaddexp).reduce(self._bounds)
        return float(np.exp(min(rest - self.log_total, 700)))

    def search(self, gap: float, budget: float, workers: Workers, clock: Clock) -> bool:
        """Open cases until those left are within `gap`, or `budget` is spent. Returns whether the first.

        A search that is still far from that after an eighth of its budget seldom gets there, and stops.
        """
        if not self.cutset and not len(self.logs):
            self.cases, self._bounds = self._open, np.zeros(0)
            self.logs = self.run(self.cases, workers, clock)[0]
        while self.gap > gap and self.spent < (budget if self.gap < _NEAR * gap else budget / 8):
            depths = (self._open >= 0).sum(axis=1)
            count = max(_LEAST_OPENED, len(depths) // _OPENED_SHARE)
            # Bounds tighten with depth, so without a dive there would be no total to prune by.
            deepest = np.flatnonzero(depths == depths.max())
            chosen = np.zeros(len(depths), bool)
            chosen[np.argsort(-self._bounds, kind="stable")[: count if len(self.logs) else 0]] = True
            chosen[deepest[np.argsort(-self._bounds[deepest], kind="stable")[:2]]] |= not len(self.logs)
            chosen &= self._bounds > self.log_total + np.log(gap / (1 if self._maximise else len(depths)))
            chosen[self._bounds.argmax()] = True
            self._expand(chosen, depths, workers, clock)
            clock.show(f"conditioning: {len(self.logs):,} cases, with up to {self.gap:.1e} times as much left")
        if not len(self._bounds) and self.log_total == -inf:
            raise impossible(self.task.compiled.model, self.task.question)
        return self.gap <= gap

    def _expand(self, chosen: NDArray[np.bool_], depths: Codes, workers: Workers, clock: Clock) -> None:
        opened, bounds = [self._open[~chosen]], [self._bounds[~chosen]]
        for depth in np.unique(depths[chosen]).tolist():
            parents, size = chosen & (depths == depth), self.task.compiled.sizes[self.cutset[depth]]
            cases = self._open[parents].repeat(size, axis=0)
            cases[:, depth] = np.arange(len(cases)) % size
            logs = self.run(cases[:, : depth + 1], workers, clock)[0]
            if depth + 1 < len(self.cutset):
                opened.append(cases[logs > -inf])
                bounds.append(np.minimum(logs, self._bounds[parents].repeat(size))[logs > -inf])
            else:
                self.cases = np.concatenate([self.cases, cases[logs > -inf]])
                self.logs = np.concatenate([self.logs, logs[logs > -inf]])
        self._open, self._bounds = np.concatenate(opened), np.concatenate(bounds)

    def states_in(self, case: Ints) -> dict[int, int]:
        """The evidence, with a case's states."""
        return self.task.question.states | dict(zip(self.cutset, case.tolist(), strict=False))

    def run(self, cases: Ints, workers: Workers, clock: Clock, *, marginals: bool = False) -> tuple[Floats, Floats]:
        """The log-probabilities of cases of one depth, or bounds on them, and the posteriors given any of them."""
        tree, cutset = self.trees[cases.shape[1]], np.array(self.cutset[: cases.shape[1]], np.int32)
        cases, logs, likelihoods = cases.copy(), np.empty(len(cases)), self.task.question.likelihoods
        states, step = self.states_in(cases[0]), max(1, int(_TASK_COST / run_cost(tree)))

        def part(start: int) -> Floats:
            clock.check()
            own, sums = slice(start, start + step), np.zeros(self.task.compiled.first_state[-1] if marginals else 0)
            wanted = sums if marginals else None
            top = sum_cases(tree, states, likelihoods, cutset, cases[own], logs[own], wanted, self._maximise)
            return sums * np.exp(top - self.log_total) if marginals else sums

        self.spent += len(cases) * run_cost(tree)
        return logs, sum(workers.map(part, range(0, len(cases), step)), np.zeros(1))


class Conditioned:
    """The posterior given the cases that a search has found. With `summed`, inner marginals are not sampled."""

    name, rows = "cutset conditioning", ISLAND
    ceiling: float | None = -inf

    def __init__(self, search: CutsetSearch, gap: float, summed: bool, workers: Workers, clock: Clock) -> None:
        self._search, self.log_evidence = search, search.log_total
        order = np.argsort(search.logs, kind="stable")
        shares = np.exp(search.logs[order] - self.log_evidence)
        kept = shares.cumsum() > gap
        self._cases, self._shares = search.cases[order[kept]], shares[kept] / shares[kept].sum()
        self.bias = search.gap + float(shares[~kept].sum())
        self.marginals = None
        if summed:
            self.marginals = search.run(self._cases, workers, clock, marginals=True)[1] / shares[kept].sum()
        tree = search.trees[-1]
        self.cost = self.rows * 3.0 * (tree.n_hidden + tree.n_gate_variables + 10)

    def _proposal(self, case: Ints) -> Proposal:
        states, likelihoods = self._search.states_in(case), self._search.task.question.likelihoods
        return Proposal(self._search.trees[-1], states, likelihoods, 0, 1)

    @cached_property
    def _likeliest(self) -> Proposal:
        return self._proposal(self._cases[-1])

    def draw(self, islands: int, key: int) -> Draws:
        """As a `Sampler`."""
        task, rng = self._search.task, np.random.default_rng(key)
        codes, origins = (
            task.blank(islands * self.rows),
            rng.choice(len(self._cases), islands * self.rows, p=self._shares),
        )
        for at in np.unique(origins).tolist():
            rows = np.flatnonzero(origins == at)
            drawn = task.blank(-(-len(rows) // ISLAND) * ISLAND)
            drawn[:, self._search.cutset] = self._cases[at]
            proposal = self._likeliest if at == len(self._cases) - 1 else self._proposal(self._cases[at])
            proposal.draw(drawn, np.empty(len(drawn)), int(rng.integers(2**63)))
            codes[rows] = drawn[: len(rows)]
        marginals = None if self.marginals is None else self.marginals[None]
        return Draws(codes, np.full(len(codes), self.log_evidence), marginals)
