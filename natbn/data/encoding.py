"""Deciding what a column is, and giving each of its distinct cells a code."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from natbn.data.bins import DEFAULT_BINS, binned_variable, bins_of, equal_frequency_cuts
from natbn.data.cells import MISSING, Verbatim, as_label, has_unit, in_order, lookalikes, plain_numbers, written_numbers
from natbn.data.columns import Column, RawTable, are_whole
from natbn.errors import DataError, TooLarge, check_whole, listing
from natbn.model.labels import Key, Label, label_key
from natbn.model.variable import MAX_STATES, Variable
from natbn_core.arrays import Floats

FEW = 20
"""Up to this many distinct whole numbers are categories."""
_SELDOM_FILLED = 0.25
"""In a column with fewer of its rows filled, as under "Other (please specify)", even short phrases are free text."""

_UNKNOWN = -2
_ID_NAME = re.compile(
    r"(?i:row[ _.]?(?:names?|num(?:ber)?)?|index|unnamed: 0|#|no\.?|(?:.*[\W_])?(?:uu)?id)|.*[a-z]I[dD]"
)
_NUMBER_LIKE = re.compile(r"[-+−$€£¥ ]*(?:inf|[.,]?(?!0[0-9])[0-9][0-9.,'’\s]*(?:[eE][+-]?[0-9]+)?[$€£¥%]?)")
_PADDED = re.compile(r"0[0-9]+")


class Encoded(NamedTuple):
    """A column's variable, the code of each distinct cell and, if it is binned and they are known, their numbers."""

    variable: Variable
    codes: list[int] | NDArray[np.signedinteger[Any]]
    numbers: Floats | None = None


@dataclass
class Encoder:
    """Reads one column. What a user must be told goes to the table's notes."""

    column: Column
    table: RawTable
    markers: frozenset[Key] = MISSING
    decimal: str | None = None

    @cached_property
    def labels(self) -> list[Label | None]:
        """Each distinct cell's label, or None for a gap."""
        labels = [as_label(cell, self.table.from_text) for cell in self.column.cell_list()]
        if self.markers is MISSING:
            return [None if label in MISSING and type(label) is not Verbatim else label for label in labels]
        return [None if label is None or label_key(label) in self.markers else label for label in labels]

    def numbers(self) -> tuple[Floats, list[int]]:
        """Each distinct cell's number or NaN, and which cells are neither numbers nor gaps."""
        cells, strays = self.column.cells, []
        if isinstance(cells, np.ndarray):
            values = cells.astype(float)
        else:
            present = [at for at, cell in enumerate(cells) if cell not in self.markers]
            found = plain_numbers([cells[at] for at in present], self.decimal or self.table.decimal)
            if found is None:
                present = [at for at, label in enumerate(self.labels) if label is not None]
                labels: Any = [self.labels[at] for at in present]
                found = written_numbers(self.column.name, labels, self.decimal, self.table.decimal)
                strays = [present[at] for at in np.flatnonzero(np.isnan(found))]
            values = np.full(len(cells), np.nan)
            values[present] = found
        if self.markers is not MISSING:
            values[np.isin(values, [marker for marker in self.markers if not isinstance(marker, str)])] = np.nan
        return values, strays

    def match(self, variable: Variable, unknown: str = "error", way_out: str = "list it in missing") -> Encoded:
        """Encode for a given variable, whose states win over the markers of gaps."""
        if variable.cuts is None:
            codes = [self._find(variable, at, cell) for at, cell in enumerate(self.column.cell_list())]
            strays = [at for at, code in enumerate(codes) if code == _UNKNOWN]
            if strays and not any(isinstance(label_key(state), str) for state in variable.states):
                values = self.numbers()[0]
                for at in strays:
                    codes[at] = _UNKNOWN if (code := variable.find(values[at])) is None else code
            encoded = Encoded(variable, codes)
        else:
            values, strays = self.numbers()
            bins = bins_of(values, variable.cuts)
            bins[strays] = [self._find(variable, at, self.column.cells[at]) for at in strays]
            encoded = Encoded(variable, bins, None if (bins[strays] >= 0).any() else values)
        strays = [at for at in strays if encoded.codes[at] == _UNKNOWN]
        if unknown == "add" and variable.cuts is None and (used := [at for at in strays if self._used[at]]):
            added = {label_key(label): label for at in used if (label := self.labels[at]) is not None}
            return self.match(Variable(variable.name, [*variable.states, *in_order(added.values())]))
        if unknown != "missing" and strays:
            number = "" if variable.cuts is None else "a number or "
            self.refuse(strays, f"give {number}one of {listing(variable.states)}, or {way_out}")
        for at in strays:
            encoded.codes[at] = -1
        return encoded

    def _find(self, variable: Variable, at: int, cell: Any) -> int:
        label = as_label(cell, self.table.from_text)
        code = variable.find(cell)
        if code is None or type(label) is Verbatim:
            code = variable.find(label)
        if code is None and isinstance(label, bool):  # As NumPy and pandas take it, True is also 1.
            code = variable.find(int(label))
        return code if code is not None else -1 if self.labels[at] is None else _UNKNOWN

    def refuse(self, cells: list[int], remedy: str) -> None:
        """Raise an error for the first row that holds one of these distinct cells, if any row does."""
        row = self.column.first_row(cells)
        if row is not None:
            cell = as_label(self.column.cells[self.column.positions[row]], self.table.from_text)
            place = f"row {row + 1}" if self.table.repeats is None else f"distinct row {row + 1}"
            raise DataError(f"column {self.column.name!r}, {place}: cannot use {cell!r}; {remedy}")

    def binned(self, bins: int | Iterable[float], weights: Floats | None) -> Encoded:
        """Encode by the user's cuts, or number of bins."""
        name = self.column.name
        if isinstance(bins, Iterable) and not isinstance(bins, str):
            return self.match(binned_variable(name, bins))
        values, strays = self.numbers()
        self.refuse(strays, "a column in bins must hold numbers; if it marks a gap, list it in missing")
        return self._in_bins(values, check_whole(f"bins[{name!r}]", bins, 1), weights)

    def _in_bins(self, values: Floats, bins: int, weights: Floats | None) -> Encoded:
        cuts = equal_frequency_cuts(values, self.column.totals(weights), min(bins, MAX_STATES))
        return Encoded(binned_variable(self.column.name, cuts), bins_of(values, cuts), values)

    def infer(self, weights: Floats | None, named: bool) -> Encoded | None:
        """Encode by what the cells are. None leaves the column out."""
        column = self.column
        if not named and all(label is None for label in self.labels):  # What a trailing separator leaves.
            return None
        id_name = not named or bool(_ID_NAME.fullmatch(column.name))
        if column.categorical:
            return self._categories(self.labels)
        if isinstance(column.cells, list):
            sample = (as_label(cell, self.table.from_text) for cell in column.cells[:200])
            words = [
                isinstance(label, bool) or (isinstance(label, str) and not _NUMBER_LIKE.fullmatch(label))
                for label in sample
                if label is not None and label not in self.markers
            ]
            if words and 2 * sum(words) > len(words):
                return self._text(weights, id_name)
        values, strays = self.numbers()
        used = self._used
        values[~used] = np.nan
        strays = [at for at in strays if used[at]]
        distinct = np.unique(values[~np.isnan(values)])
        if strays:
            odd = [self.labels[at] for at in strays]
            if len(odd) <= min(5, len(distinct) - 1) and not any(_PADDED.fullmatch(str(label)) for label in odd):
                if len(distinct) > FEW:
                    remedy = "correct it, list it in missing if it marks a gap, or declare the column's states"
                    self.refuse(strays, f"the column's other cells are numbers; {remedy}")
                self.table.notes.append(f"{column.name}: holds {listing(odd)} among numbers, so each is a state")
            return self._text(weights, id_name)
        whole = bool((distinct == np.floor(distinct)).all() and np.isfinite(distinct).all())
        if whole and len(distinct) and self._is_row_number(distinct, weights, id_name):
            return self._leave_out("it numbers or identifies the rows")
        if id_name and whole and len(distinct) > FEW:  # Such as the ID of a shop: its size means nothing.
            if len(distinct) > MAX_STATES:
                return self._leave_out("it holds IDs")
        elif not whole or len(distinct) > FEW:
            return self._in_bins(values, DEFAULT_BINS, weights)
        labels: list[Label | None] = []
        for at, (cell, value) in enumerate(zip(column.cell_list(), values.tolist(), strict=True)):
            as_given = abs(value) >= 2**53 or has_unit(cell) or (isinstance(cell, str) and not self.table.from_text)
            labels.append(None if value != value else self.labels[at] if as_given else int(value))
        return self._categories(labels)

    @cached_property
    def _used(self) -> NDArray[np.bool_]:
        """Which cells some row holds. Positions rise by one at each new cell, so the first rows mostly settle it."""
        used = np.zeros(len(self.column.cells) + 1, bool)
        used[self.column.positions[:1024]] = True
        for at in np.flatnonzero(~used[:-1])[:8].tolist():
            used[at] = (self.column.positions == at).any()
        return used[:-1] if used[:-1].all() else self.column.totals() > 0

    def _records(self, weights: Floats | None) -> float:
        """How many records the rows stand for: whole weights are frequencies."""
        if weights is not None and are_whole(weights):
            return max(float(weights.sum()), len(weights))
        return len(self.column.positions) if self.table.repeats is None else float(self.table.repeats.sum())

    def _is_row_number(self, distinct: Floats, weights: Floats | None, id_name: bool) -> bool:
        count, rows = len(distinct), len(self.column.positions)
        if id_name and count > 2 and (self.table.repeats is None or self.table.repeats.max() == 1):
            return count >= (0.9 * rows if count > FEW else rows)
        if count < rows or count < 10 or count < self._records(weights):
            return False
        return bool(distinct[-1] - distinct[0] == count - 1 and (count > FEW or distinct[0] in (0, 1)))

    def _text(self, weights: Floats | None, id_name: bool) -> Encoded | None:
        cells = self.column.cells
        if len(cells) > 2 * MAX_STATES:
            return self._leave_out(f"it has {len(cells):,} different values, like an ID or free text")
        labels = [label if used else None for label, used in zip(self.labels, self._used.tolist(), strict=True)]
        distinct = set(labels) - {None}
        count = len(distinct)
        if count >= (3 if id_name else 10):
            counted = weights is not None and are_whole(weights)
            has_label = [label is not None for label in labels]
            rows = self.column.totals(self.table.repeats) @ has_label
            records = max(rows, self.column.totals(weights) @ has_label) if counted and not id_name else rows
            prose = sum(str(label).count(" ") for label in distinct) >= 3 * count
            write_ins = count >= 10 and rows < _SELDOM_FILLED * self._records(None)
            share = 0.5 if write_ins or (prose and count > FEW) else 1 if count <= FEW else 0.9
            if count > MAX_STATES or count >= records * share:
                return self._leave_out(f"it has {count:,} different values, like an ID or free text")
        return self._categories(labels)

    def _categories(self, labels: list[Label | None]) -> Encoded | None:
        name = self.column.name
        if self.column.ordered:  # Its categories are declared states.
            cells = self.column.cell_list()
            labels = [cell if isinstance(cell, str) else as_label(cell, False) for cell in cells]
            if self.markers is not MISSING:
                labels = [label if kept is not None else None for label, kept in zip(labels, self.labels, strict=True)]
        keys = [None if label is None else label_key(label) for label in labels]
        spellings: dict[Key, Label] = {}
        for key, label in zip(keys, labels, strict=True):
            if key is not None and label is not None:  # One spelling stands for all, whatever the rows' order.
                label = str(label) if type(label) is Verbatim else label
                spellings[key] = max(spellings[key], label, key=_plainness) if key in spellings else label
        if not spellings:
            return self._leave_out("it is empty")
        if len(spellings) > MAX_STATES:
            raise TooLarge(f"column {name!r} has {len(spellings):,} categories; the limit is {MAX_STATES:,}")
        states = list(spellings.values()) if self.column.ordered else in_order(spellings.values())
        if alike := lookalikes(states):
            self.table.notes.append(f"{name}: {listing(alike)} differ only in case or spelling, and are kept apart")
        places = {label_key(state): place for place, state in enumerate(states)}
        return Encoded(Variable(name, states), [-1 if key is None else places[key] for key in keys])

    def _leave_out(self, reason: str) -> Encoded | None:
        self.table.notes.append(f"{self.column.name}: left out, as {reason}")
        return None


def _plainness(label: Label) -> tuple[int, bool, str]:
    """Of a label's spellings, 12 goes before "12" and 12.0, and yes before Yes."""
    return -len(str(label)), not isinstance(label, str), str(label)
