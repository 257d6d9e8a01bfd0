"""What each parent does to its child: the child's distribution at a baseline of the parents, and then with one changed.

A NAT's baseline has no cause active. A table's is its commonest row.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import islice
from math import prod
from typing import NamedTuple

import numpy as np

from natbn.data.cells import NEGATIVES
from natbn.drawing.causes import Causes
from natbn.inference.compiled import Compiled
from natbn.inference.sampling import sample
from natbn.model.expansion import rows_of, table_of
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn.words import largest
from natbn_core.arrays import Codes, Floats

_DRAWS, _DRAWN_CELLS = 20_000, 2**27
_NEAR_TIE = 0.9  # Rows with this share of the commonest one's draws count as its equals, and the first listed wins.
_ENOUGH = 20  # Draws. A row with fewer is too rare to be told as an exception.
_LIKELIER = 5  # A state is told in its commonest row, if that is drawn this many times as often as it is by itself.
_CONTEXTS = 16  # The commonest rows of a table, in which a parent may act otherwise than at the baseline.
_REVERSAL, _AWAKENING, _PLAIN = 0.25, 10, 0.05
"""Another context is told if it reverses a quarter of the shift, or makes it ten times as large and at least 0.05."""
_ROUNDING = 1e-12

type Change = tuple[tuple[int, int], ...]
"""The parents that differ from the baseline, each as its axis and its state."""


class Shift(NamedTuple):
    """The child's distribution under two settings of its parents."""

    start: Change
    end: Change
    before: Floats
    after: Floats

    @property
    def size(self) -> float:
        """The probability that moves: the total variation."""
        return float(np.abs(self.after - self.before).sum()) / 2

    @property
    def extremes(self) -> tuple[int, int] | None:
        """The states that gain and lose the most, if any does."""
        moves = self.after - self.before
        return (int(moves.argmax()), int(moves.argmin())) if self.size > _ROUNDING else None


class Effect(NamedTuple):
    """What one state of a parent does at the baseline and, if that would mislead, elsewhere."""

    shift: Shift
    exception: Shift | None


class Draws:
    """Records of a network, drawn when they are first needed. They tell which rows of its tables occur."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def codes(self) -> Codes:
        """The same records every time."""
        count = min(_DRAWS, 1 + _DRAWN_CELLS // len(self.model.names))
        with Workers(1) as workers:
            return sample(Compiled(self.model), count, 0, workers).codes

    def rows(self, child: int) -> tuple[Codes, Codes]:
        """The rows of a table that were drawn, and how often. The commonest is first."""
        shape = self.model.shape(child)[:-1]
        places = np.ravel_multi_index(tuple(self.codes[:, self.model.parents[child]].T), shape)
        places, counts = np.unique(places, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return np.column_stack(np.unravel_index(places[order], shape)), counts[order]


def focus_of(model: Model, child: int) -> int | None:
    """Of a child with two states, the one to speak of: the higher, unless that is a word such as "no"."""
    states = model.variables[child].states
    if len(states) != 2:
        return None
    higher = int(model.gates[child].order[-1]) if child in model.gates else 1
    negative = [str(state).lower() in (*NEGATIVES, "0") for state in states]
    return 1 - higher if negative[higher] and not negative[1 - higher] else higher


class Effects:
    """Those of a family: of up to `most` states of each parent, and the strongest parent's first."""

    baseline: list[int]
    """The state of each parent."""
    start: Floats
    """The child's distribution there."""
    listed: list[Effect]
    omitted: int
    """How many states of parents are not listed."""

    def __init__(self, draws: Draws, child: int, most: int) -> None:
        self.model, self.child = draws.model, child
        self.variable, self.parents = self.model.variables[child], self.model.parent_variables(child)
        self.is_nat, self.focus = child in self.model.gates, focus_of(self.model, child)
        setting = _NatSetting(self.model, child) if self.is_nat or not self.parents else _TableSetting(draws, child)
        self.baseline = setting.baseline
        pairs = [(axis, state) for axis, own in enumerate(self.parents) for state in range(len(own))]
        pairs = [(axis, state) for axis, state in pairs if state != self.baseline[axis]]
        self.start = self._rows([()])[0]
        by_parent: dict[int, list[Shift]] = {}
        for shift in self._shifts([((), setting.natural(*pair)) for pair in pairs]):
            by_parent.setdefault(shift.end[0][0], []).append(shift)
        groups = sorted(by_parent.values(), key=lambda own: -round(max(shift.size for shift in own), 12))
        kept = [own[at] for own in groups for at in largest([shift.size for shift in own], most)]
        self.omitted = len(pairs) - len(kept)
        kept = list({frozenset(shift.end): shift for shift in reversed(kept)}.values())[::-1]
        contexts = [setting.contexts(*shift.end[0]) for shift in kept]
        tried = [(start, (shift.end[0], *start)) for shift, own in zip(kept, contexts, strict=True) for start in own]
        others = self._shifts(tried)
        self.listed = [
            Effect(shift, _exception(shift, islice(others, len(own))))
            for shift, own in zip(kept, contexts, strict=True)
        ]

    @property
    def whole_baseline(self) -> Change:
        """Every parent with its state at the baseline."""
        return tuple(enumerate(self.baseline))

    def _rows(self, changes: list[Change]) -> Floats:
        states = np.tile(np.array(self.baseline, np.int16), (len(changes), 1))
        for row, change in zip(states, changes, strict=True):
            for axis, state in change:
                row[axis] = state
        return rows_of(self.model, self.child, states)

    def _shifts(self, steps: list[tuple[Change, Change]]) -> Iterator[Shift]:
        changes = list(dict.fromkeys(change for step in steps for change in step))
        rows = dict(zip(changes, self._rows(changes), strict=True)) if changes else {}
        return (Shift(start, end, rows[start], rows[end]) for start, end in steps)


def _exception(shift: Shift, others: Iterator[Shift]) -> Shift | None:
    def surprises(other: Shift) -> bool:
        opposed = (other.after - other.before) @ (shift.after - shift.before) < 0
        is_reversal = opposed and shift.size > _ROUNDING and other.size >= _REVERSAL * shift.size
        return bool(is_reversal) or other.size >= max(_AWAKENING * shift.size, _PLAIN)

    return max(filter(surprises, others), key=lambda other: round(other.size, 12), default=None)


class _NatSetting:
    """The baseline of a NAT, or of a table without parents. Only a direct gate can turn a cause's effect around."""

    def __init__(self, model: Model, child: int) -> None:
        self._parents = model.parent_variables(child)
        self._axes = {parent.name: axis for axis, parent in enumerate(self._parents)}
        self.baseline: list[int] = model.gates[child].inactive.tolist() if self._parents else []
        self._rivals = Causes(model, child).rivals() if self._parents else {}

    def natural(self, axis: int, state: int) -> Change:
        return ((axis, state),)

    def contexts(self, axis: int, state: int) -> list[Change]:
        rivals = [(self._axes[name], label) for name, label in self._rivals[self._parents[axis].name]]
        return [((other, self._parents[other].index(label)),) for other, label in rivals]


class _TableSetting:
    """The baseline of a table. Rows that never occur hold only the prior, so they are avoided."""

    def __init__(self, draws: Draws, child: int) -> None:
        self._rows, self._counts = rows, counts = draws.rows(child)
        self.baseline: list[int] = min(rows[counts >= _NEAR_TIE * counts[0]].tolist())
        common = np.flatnonzero((counts >= _ENOUGH) | (counts >= _NEAR_TIE * counts[0]))
        self._common = [self._change(row) for row in rows[common].tolist()]
        self._table = table_of(draws.model, child)
        if prod(shape := self._table.shape[:-1]) <= _CONTEXTS:  # Rare causes coincide too seldom to be drawn.
            shares = [np.bincount(own, counts, size) / counts.sum() for own, size in zip(rows.T, shape, strict=True)]
            rare = np.argwhere(counts.sum() * reduce(np.multiply.outer, shares) < 2 * _ENOUGH).tolist()
            self._common = list(dict.fromkeys([*self._common, *map(self._change, rare)]))
        self._is_common = set(self._common)
        self._away = rows != self.baseline
        self._n_away = self._away.sum(axis=1)

    def _change(self, row: list[int]) -> Change:
        return tuple((axis, state) for axis, state in enumerate(row) if state != self.baseline[axis])

    def natural(self, axis: int, state: int) -> Change:
        """The change of one parent, with the others that it takes along, as "woman" does "female"."""
        having, usual = self._rows[:, axis] == state, self._n_away == self._away[:, axis]
        if self._counts[having].max(initial=0) < _LIKELIER * max(self._counts[having & usual].sum(), 2):
            return ((axis, state),)
        return (axis, state), *(own for own in self._change(self._rows[having.argmax()].tolist()) if own[0] != axis)

    def contexts(self, axis: int, state: int) -> list[Change]:
        """Rows that occur or, for a state that does nothing at the baseline, the row in which it does the most."""
        usual = self.baseline[axis]
        changed = (*self.baseline[:axis], state, *self.baseline[axis + 1 :])
        if np.abs(self._table[changed] - self._table[tuple(self.baseline)]).sum() <= 2 * _ROUNDING:
            moves = np.abs(self._table.take([state], axis) - self._table.take([usual], axis)).sum(axis=-1)
            row = list(map(int, np.unravel_index(moves.argmax(), moves.shape)))
            return [self._change([*row[:axis], usual, *row[axis + 1 :]])]
        starts = [own for own in self._common[:_CONTEXTS] if own and all(other != axis for other, _ in own)]
        return [own for own in starts if tuple(sorted([*own, (axis, state)])) in self._is_common]
