"""Gibbs samplers: annealed chains for one question, and a chain for each row of a table."""

from collections import Counter

import numpy as np

from natbn.clock import Clock
from natbn.inference.approximate.task import Draws, Task
from natbn.inference.compiled import Compiled
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.annealing import ISLAND, anneal, redraw
from natbn_core.inference.sites import Sites

SITE_COST = 0.4  # Nanoseconds for each unit of `Sites.work`.
_MOST_HEATS, _LEAST_SWEEPS, _MOST_SWEEPS = 2000, 8, 64
_MOST_SLOW, _MOST_JUMPS, _LONGEST_JUMP = 64, 48, 6
_LAG = 2  # Sweeps, within which a variable that is not slow has half forgotten its state.
_LINKED = 0.15  # The correlation from which two slow variables jump together.
_ROWS_A_TASK = 8 * ISLAND


def sites_of(task: Task) -> Sites:
    """The inner variables, as those that move."""
    compiled, question = task.compiled, task.question
    return Sites(
        compiled.packed, compiled.logs, task.inner.tolist(), task.observed, question.states, question.likelihoods
    )


class Annealing:
    """Islands of chains that warm to the evidence, and then keep their states and conditionals for some sweeps.

    `spread` is the standard deviation of the log-weights that each step of heat may add.
    """

    name, bias = "annealed Gibbs sampling", 0.0
    ceiling: float | None = None

    def __init__(self, task: Task, sites: Sites, spread: float, jumps: Ints, key: int) -> None:
        self._task, self._sites, self.jumps, heats = task, sites, jumps, np.ones(_MOST_HEATS)
        # The heats come from a run that is then dropped, since choosing them on the way would bias the weights.
        count = self._island(heats, key, 0, spread)[0]
        self._heats, self._sweeps = heats[:count], min(max(count, _LEAST_SWEEPS), _MOST_SWEEPS)
        self.rows = ISLAND * self._sweeps
        self.cost = ISLAND * (1.5 * count + self._sweeps) * SITE_COST * sites.work(jumps)

    def _island(self, heats: Floats, key: int, sweeps: int, spread: float = 0) -> tuple[int, Draws]:
        task = self._task
        starts, codes = task.forward(task.blank(ISLAND), task.inner, ~key % 2**64), task.blank(ISLAND * max(1, sweeps))
        logs, marginals = np.empty(len(codes)), np.empty(task.compiled.first_state[-1])
        count = anneal(self._sites, starts, heats, self.jumps, key, codes, logs, marginals, spread)
        return count, Draws(codes, logs, marginals[None])

    def draw(self, islands: int, key: int) -> Draws:
        """As a `Sampler`."""
        keys = np.random.default_rng(key).integers(2**63, size=islands).tolist()
        codes, logs, marginals = zip(*(self._island(self._heats, own, self._sweeps)[1] for own in keys), strict=True)
        return Draws(
            np.concatenate([own.T for own in codes], axis=1).T, np.concatenate(logs), np.concatenate(marginals)
        )

    def ends(self, key: int) -> tuple[Codes, Codes, bool]:
        """The states of one island's chains just before their end and at it, and whether any is possible."""
        codes, logs, _ = self._island(self._heats, key, _LEAST_SWEEPS)[1]
        return codes[-(_LAG + 1) * ISLAND :][:ISLAND].copy(), codes[-ISLAND:].copy(), bool(logs[0] > -np.inf)


def find_jumps(firsts: Codes, lasts: Codes) -> Ints:
    """Moves between the modes that some chains stayed in, such as two diseases that explain the same findings.

    A variable is slow if it differs between chains much more than within one, a few sweeps apart. The correlated slow
    variables in which two chains differ make a move.
    """
    others = lasts[np.random.default_rng(0).permutation(len(lasts))]
    between, within = (lasts != others).mean(axis=0), (lasts != firsts).mean(axis=0)
    slow = np.flatnonzero(2 * within < between)
    slow = slow[np.argsort(-between[slow], kind="stable")[:_MOST_SLOW]]
    if len(slow) < 2:
        return np.zeros(0, np.int32)
    lasts, others = lasts[:, slow], others[:, slow]
    usual = lasts == [np.bincount(column).argmax() for column in lasts.T]
    linked = np.abs(np.atleast_2d(np.corrcoef(usual.T))) > _LINKED
    moves: Counter[tuple[tuple[int, int, int], ...]] = Counter()
    for one, other in zip(lasts.tolist(), others.tolist(), strict=True):
        left = [at for at in range(len(slow)) if one[at] != other[at]]
        while left:
            group = [left.pop(0)]
            for member in group:
                group += [at for at in left if linked[member, at]]
                left = [at for at in left if not linked[member, at]]
            if 1 < len(group) <= _LONGEST_JUMP:
                low, high = (one, other) if one[group[0]] < other[group[0]] else (other, one)
                moves[tuple((slow[at], low[at], high[at]) for at in sorted(group))] += 1
    listed = [[len(move), *np.ravel(move)] for move, _ in moves.most_common(_MOST_JUMPS)]
    return np.array([number for move in listed for number in move], np.int32)


def fill_by_chains(
    compiled: Compiled, given: Codes, sweeps: int, key: int, workers: Workers, clock: Clock | None = None
) -> Codes:
    """Rows with their missing cells drawn forward, and then by some sweeps of Gibbs sampling. Errors are not known."""
    given = np.asfortranarray(given)
    codes, powers = given.copy(order="F"), np.ones((sweeps, 2))
    compiled.sampler.fill(codes, 0, len(codes), ~key % 2**64, True)
    sites = Sites(compiled.packed, compiled.logs, compiled.model.order, ())

    def task(start: int) -> None:
        if clock is not None:
            clock.check()
        redraw(sites, codes, given, start, min(start + _ROWS_A_TASK, len(codes)), powers, key)

    workers.map(task, range(0, len(codes), _ROWS_A_TASK))
    return codes
