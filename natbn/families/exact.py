"""Reading a NAT off a table that is one, without a search.

Take the row with no active cause as the base. It is the leak's distribution. A row with one active cause gives
that cause's single-causals, and whether it meets the leak at a dual gate or a direct one. A row with two must then
hold one of two values, by the kind of gate at which they meet. That tests a base, and the kinds give the tree
(Xiang and Jiang, "Compressing Bayes Net CPTs with Persistent Leaky Causes").
"""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
from numpy.typing import NDArray

from natbn.model.gates import Gates
from natbn_core.arrays import Codes, Floats

_TINY = 1e-30
_BATCH = 2**16  # Numbers in each temporary array.
_FIELD, _BASES = 2_048, 8  # Cells that take every test, and that are read.
_LOWEST = 24  # States of the effect whose purest rows are read.
_STATES = 4  # Of a cause, besides the base's, that tests look at.


def readings(table: Floats, only_dual: bool) -> Iterator[Gates]:
    """NATs with a leak, of which one nearly always equals the table if any NAT does. The simplest come first."""
    n_levels = table.shape[-1]
    trials = _Trials(table.shape)
    # Under one dual gate, or without a leak, the base is the row that is surest of the lowest level.
    cells = table.ravel()
    purest = [int(cells[state::n_levels].argmax()) * n_levels + state for state in range(n_levels)]
    purest = sorted(purest, key=lambda cell: -cells[cell])[:_LOWEST]
    likely = dict.fromkeys(sorted([0, *purest], key=lambda cell: cells[cell] < 1 - 1e-9))
    for cell in likely:
        yield _read(table, trials, cell, only_dual)
    if not only_dual:
        for cell in trials.fittest(cells):
            if cell not in likely:
                yield _read(table, trials, cell, only_dual)


def _rises(base: Floats, single: Floats) -> Floats:
    """Positive for a cause that meets the leak at a dual gate. A base of 0 can only rise, and one of 1 only fall."""
    return single - base + 1e-13 * (0.5 - base)


def _misfits(base: Floats, one: Floats, other: Floats, both: Floats) -> tuple[Floats, Floats]:
    """How far the tail with two active causes is from what a dual gate between them gives, and a direct one."""
    up, other_up = _rises(base, one) > 0, _rises(base, other) > 0
    added, crossed = one + other - base, (one - base) * (other - base)
    above, below = crossed / np.maximum(1 - base, _TINY), crossed / np.maximum(base, _TINY)
    dual = np.where(up | other_up, added - above, base - below)
    direct = np.where(up & other_up, base + above, added + below)
    return abs(dual - both), abs(direct - both)


class _Trials:
    """The ways to leave a cell of a table by changing one cause's state, and the pairs of those."""

    def __init__(self, shape: Sequence[int]) -> None:
        *sizes, self.n_levels = shape
        moves = [
            (cause, shift, size, prod(shape[cause + 1 :]))
            for shift in range(1, _STATES + 1)
            for cause, size in enumerate(sizes)
            if shift < size
        ]
        self.causes, self.shifts, self.sizes, self.strides = np.array(moves, np.intp).reshape(-1, 4).T
        # Neighbours come first, so that every cause is tested early.
        pairs = [(at, at + gap) for gap in range(1, len(moves)) for at in range(len(moves) - gap)]
        self.pairs = np.array(pairs, np.intp).reshape(-1, 2).T
        self.apart = self.causes[self.pairs[0]] != self.causes[self.pairs[1]]

    def steps(self, cells: Codes | int, moves: Codes) -> NDArray[np.intp]:
        """What each move adds to the index of a cell."""
        states = cells // self.strides[moves] % self.sizes[moves]
        return np.asarray(((states + self.shifts[moves]) % self.sizes[moves] - states) * self.strides[moves])

    def tested(self, values: Floats, cells: Codes, pairs: slice) -> Floats:
        """How far each cell is from being the base's lowest level, and how far its causes move it."""
        at, apart = cells[:, None], self.apart[pairs]
        first, second = (self.steps(at, moves) for moves in self.pairs[:, pairs])
        base, one, other = values[at], values[at + first], values[at + second]
        misfit = np.minimum(*_misfits(base, one, other, values[at + first + second * apart]))
        # Two states of one cause must move it the same way.
        discord = np.minimum(base - np.minimum(one, other), np.maximum(one, other) - base).clip(0)
        return np.array([np.where(apart, misfit, discord), abs(one - base) + abs(other - base)]).sum(axis=2)

    def fittest(self, values: Floats) -> list[int]:
        """The cells that do best. The field narrows after each test, so a large table costs a few passes in all.

        Errors count in proportion to the moves, since a cell that nothing moves passes any test.
        """
        cells = np.arange(0, len(values), 2 if self.n_levels == 2 else 1, dtype=np.int32)
        sums, done = np.full((2, len(cells)), 1e-9, np.float32), 0
        while done < len(self.apart):
            pairs = slice(done, done := done + max(1, _BATCH // len(cells)))
            for start in range(0, len(cells), _BATCH):
                sums[:, start : start + _BATCH] += self.tested(values, cells[start : start + _BATCH], pairs)
            passed = max(int(np.count_nonzero(sums[0] < 1e-5 * done)), len(cells) // 2)
            most = max(min(passed, len(cells) * 7 // 8), _FIELD)
            if most < len(cells):
                ratios = sums[0] / sums[1]
                bar = np.partition(ratios, most)[most]
                kept = ratios < bar
                kept[np.flatnonzero(ratios == bar)[: most - np.count_nonzero(kept)]] = True
                cells, sums = cells[kept], sums[:, kept]
        return cells[np.argsort(sums[0] / sums[1], kind="stable")[:_BASES]].tolist()


def _read(table: Floats, trials: _Trials, cell: int, only_dual: bool) -> Gates:
    """The NAT whose base and lowest level are those of a cell."""
    *sizes, n_levels = table.shape
    *inactive, lowest = map(int, np.unravel_index(cell, table.shape))
    n, rows, start = len(sizes), table.reshape(-1, n_levels), cell - lowest
    pairs = trials.pairs[:, trials.apart]
    first, second = trials.steps(start, pairs)
    corners = rows[(start + np.array([0 * first, first, second, first + second])) // n_levels]
    order = _order(corners, lowest, only_dual)
    votes = np.zeros((n + 1, n + 1))  # Positive where two leaves meet at a dual gate.
    dual, direct = _misfits(*_tails(corners, order))
    np.add.at(votes, tuple(trials.causes[pairs]), np.minimum(direct, 1).sum(axis=1) - np.minimum(dual, 1).sum(axis=1))

    alone = [np.moveaxis(table, cause, -2)[(*inactive[:cause], *inactive[cause + 1 :])] for cause in range(n)]
    tails = _tails(np.concatenate([*alone, rows[[start // n_levels]]]), order)
    first_row, singles, base = np.cumsum([0, *sizes, 1], dtype=np.int32), tails[:-1], tails[-1]
    votes[:n, n] = np.add.reduceat(_rises(base, singles).sum(axis=1), first_row[:n])
    if only_dual:
        votes[:] = 1
    up = np.repeat(votes[:n, n] > 0, sizes)[:, None]
    singles[:] = np.where(up, (singles - base) / np.maximum(1 - base, _TINY), singles / np.maximum(base, _TINY))
    bounds = np.zeros((len(tails), n_levels + 1))
    bounds[:, 0], bounds[:, 1:-1] = 1, np.maximum.accumulate(tails.clip(0, 1)[:, ::-1], axis=1)[:, ::-1]
    steps = _joins(votes + votes.T)
    return Gates(
        steps[:, :2].copy(),
        steps[:, 2].astype(np.uint8),
        np.array(inactive, np.int32),
        np.array(order, np.int32),
        first_row,
        bounds[:, :-1] - bounds[:, 1:],
    )


def _tails(rows: Floats, order: list[int]) -> Floats:
    return rows[..., order[:0:-1]].cumsum(axis=-1)[..., ::-1]


def _order(corners: Floats, lowest: int, only_dual: bool) -> list[int]:
    """The levels, from the lowest up: each next one leaves a tail that passes the test of pairs best."""
    order, others = [lowest], [state for state in range(corners.shape[-1]) if state != lowest]
    while len(others) > 1:
        rest = corners[..., others]
        dual, direct = _misfits(*(rest.sum(axis=-1, keepdims=True) - rest))
        errors = (dual if only_dual else np.minimum(dual, direct)).sum(axis=0)
        order.append(others.pop(int(errors.round(12).argmin())))
    return order + others


def _joins(votes: Floats) -> NDArray[np.int32]:
    """Gates, as (input, input, is direct), by joining the two branches that differ least in how they meet the rest."""
    n = len(votes)
    nodes, steps = list(range(n)), []
    while len(nodes) > 1:
        np.fill_diagonal(votes, 0)
        clashes = np.maximum(votes, 0) @ np.maximum(-votes, 0)
        clashes += clashes.T
        np.fill_diagonal(clashes, np.inf)
        one, other = sorted(divmod(int(clashes.argmin()), len(nodes)))
        steps.append((nodes[one], nodes.pop(other), votes[one, other] < -1e-14))
        nodes[one] = n + len(steps) - 1
        votes[one] += votes[other]
        votes[:, one] += votes[:, other]
        left = np.arange(len(votes)) != other
        votes = votes[left][:, left]
    return np.array(steps, np.int32)
