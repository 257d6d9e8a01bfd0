"""From what a user gives to raw columns, with their names and weights."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from natbn.data.cells import MISSING, Unread, as_label, folded
from natbn.data.columns import Column, RawTable, place_names
from natbn.data.encoding import Encoder
from natbn.data.files.reading import TextFormat, read_file
from natbn.data.frames import read_array, read_frame
from natbn.errors import DataError, NatbnError, listing
from natbn.model.labels import Key, label_key


def read_raw(
    data: Any,
    form: TextFormat,
    names: Sequence[str] | None = None,
    merge: bool | str = False,
    expected: Sequence[str] = (),
) -> RawTable:
    """The columns of any table, under `names` if those are given. `expected` has the names that a header would hold."""
    if isinstance(data, str | os.PathLike):
        raw = read_file(data, form, expected if names is None else (), merge)
        if names is None:
            _number_repeats(raw, expected)
    else:
        if isinstance(data, list | tuple) and data and all(isinstance(row, list | tuple) for row in data):
            data = np.array(data, object)
        raw = (
            data
            if isinstance(data, RawTable)
            else read_array(data)
            if isinstance(data, np.ndarray)
            else read_frame(data)
        )
        if merge is True:
            raw.merge_rows()
    if not raw.columns or not (raw.rows or expected):
        name = os.fspath(data) if isinstance(data, str | os.PathLike) else "the table"
        raise DataError(f"{name} has no {'rows' if raw.columns else 'columns'}; give at least one record")
    if names is not None:
        if isinstance(names, str) or len(names) != len(raw.columns):
            raise DataError(f"names is {names!r}; give a list of {len(raw.columns)}, one for each column")
        _rename(raw, names)
    return raw


def _number_repeats(raw: RawTable, expected: Collection[str]) -> None:
    """A second "name" in a header becomes "name (2)", unless it could as well be the variable that is expected."""
    seen, taken = Counter[str](), {column.name for column in raw.columns}
    for column in raw.columns:
        seen[name := column.name] += 1
        if not name or seen[name] == 1 or (numbered := f"{name} ({seen[name]})") in taken:
            continue
        if name not in expected or numbered in expected or not Encoder(column, raw).infer(None, named=True):
            column.name = numbered
            raw.notes.append(f"{numbered}: numbered, as an earlier column has its name")


def _rename(raw: RawTable, names: Sequence[str]) -> None:
    for column, name in zip(raw.columns, names, strict=True):
        column.name = str(name)
    raw.notes, raw.nameless = [note for note in raw.notes if "no header" not in note], False


def find_columns(raw: RawTable, names: Sequence[str], wanted: Sequence[str], absent: str) -> dict[str, Column]:
    """The column of each wanted one of a network's `names`. Case and spacing count only to tell names apart."""
    if raw.nameless:
        _name_by_order(raw, names, wanted)
    check_names(raw, {}, wanted)
    given = [column.name or f"V{place + 1}" for place, column in enumerate(raw.columns)]
    found = dict(zip(given, raw.columns, strict=True))
    if unmatched := set(names) - found.keys():
        others = found.keys() - names
        rivals = Counter(map(folded, unmatched)), Counter(folded(name) for name in given if name in others)
        spare = {folded(name): found[name] for name in others}
        found |= {name: spare[folded(name)] for name in unmatched if all(own[folded(name)] == 1 for own in rivals)}
    if lacking := [name for name in wanted if name not in found]:
        problem = f"the data have no column {listing(lacking)}; their columns are {listing(given)}"
        if not found.keys() & names or (raw.nameless and set(lacking) & set(place_names(len(given) + len(names)))):
            raise DataError(f"{problem}; name them as the network does, or give names= for them")
        if absent == "error":
            raise DataError(f"{problem}; add what is lacking, or give absent='missing' to do without it")
    return found


def with_columns(raw: RawTable, new: Sequence[Column]) -> RawTable:
    """A table in which new columns take the place of those that `find_columns` gives for them, or else come last."""
    names = [column.name for column in new]
    found = find_columns(raw, names, names, "missing")
    replaced = {id(found[column.name]): column for column in new if column.name in found}

    def kept(column: Column) -> Column:
        if id(column) in replaced:
            return replace(replaced[id(column)], name=column.name)
        cells = [Unread(cell) if raw.from_text and isinstance(cell, str) else cell for cell in column.cell_list()]
        return replace(column, cells=cells)

    return RawTable([*map(kept, raw.columns), *(column for column in new if column.name not in found)])


def _name_by_order(raw: RawTable, names: Sequence[str], wanted: Sequence[str]) -> None:
    """Columns without names are the variables in order, unless they stand as in the table that those came from."""
    width, places = len(raw.columns), place_names(len(raw.columns))
    if raw.from_text:
        if width == len(wanted) and list(names) == place_names(len(names)):
            _rename(raw, wanted)
    elif width in (len(wanted), len(names)):
        left_out = [column for column in raw.columns if column.name not in names]
        shifted = len(wanted) < width == len(names) and set(names) - set(places) == {f"V{width + 1}"}
        if shifted and len(left_out) == 1 and left_out[0].totals().max(initial=0) <= 1:
            raise DataError(
                f"the array's {width} columns may hold the target, or {left_out[0].name}, which learning left out; "
                f"give it both ({width + 1} columns) or neither ({width - 1})"
            )
        _rename(raw, wanted if width == len(wanted) else names)
    else:
        # Learning may have left columns out. Those before a variable show in its name, and later ones do not.
        last = max(map(places.index, names)) if set(names) <= set(places) else None
        if last is None or any(Encoder(column, raw).infer(None, named=True) for column in raw.columns[last + 1 :]):
            raise DataError(f"the array has {width} columns; it must have {len(names)}, one for each variable")


def by_column(option: str, value: object) -> dict[str, Any]:
    """An option that is a dict by column, or None."""
    if not isinstance(value, Mapping | None):
        raise NatbnError(f"{option} is {value!r}; it must be a dict whose keys are the names of columns")
    return {str(name): item for name, item in (value or {}).items()}


def gap_markers(missing: object) -> frozenset[Key]:
    """The keys of the cells that mark a gap."""
    if missing is None:
        return MISSING
    cells = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    return frozenset({"", *(label_key(label) for cell in cells if (label := as_label(cell, False)) is not None)})


def check_names(raw: RawTable, options: Mapping[str, Collection[str]], wanted: Collection[str] | None = None) -> None:
    """Refuse two wanted columns of one name, and an option that names no column."""
    names = [column.name for column in raw.columns]
    counts = Counter(names)
    for name, count in counts.items():
        if name and count > 1 and (wanted is None or name in wanted):
            places = listing(place + 1 for place, other in enumerate(names) if other == name)
            raise DataError(f"columns {places} are all named {name!r}; give each a name of its own")
    for option, keys in options.items():
        if strangers := [key for key in keys if key not in counts]:
            raise DataError(f"{option} names {listing(strangers)}, but the columns are {listing(names)}")


def unused_name(place: int, taken: Collection[str]) -> str:
    """A name for a column that has none."""
    name = place_names(place + 1)[-1]
    while name in taken:
        name += "_"
    return name
