"""How a text table is laid out: its separator, the lines above it, and whether it has a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from natbn.data.cells import MISSING, cleaned, folded
from natbn.data.columns import place_names
from natbn.errors import DataError, listing

_SEPARATORS = ",\t;|"
_NUMBER = re.compile(r"[+-]?[.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?")
_ROWS = 250


class Layout(NamedTuple):
    """The records start after `lines` lines, and have a cell for each name."""

    separator: str
    lines: int
    names: list[str]
    notes: list[str]
    nameless: bool = False


class _Row(NamedTuple):
    line: int
    """The last line of the row, counted from 1."""
    cells: list[str]


def find_layout(
    text: str, separator: str | None, header: bool | None, skip: int | None, expected: Collection[str]
) -> Layout:
    """The layout of a file that starts with `text`. `expected` has the names of the columns that are wanted."""
    separator = separator or _find_separator(text, skip or 0)
    rows = list(islice(_rows(text, separator, skip or 0), _ROWS))
    if not rows:
        raise DataError("it has no rows")
    widths = [len(row.cells) for row in rows]
    width = max(widths) if len(rows) < 3 else Counter(widths[1:]).most_common(1)[0][0]
    titles = 0 if skip is not None else next((at for at, row in enumerate(rows) if not _is_title(row.cells, width)), 0)
    first = rows[titles]._replace(cells=list(map(cleaned, rows[titles].cells)))
    below = [row.cells for row in rows[titles + 1 :] if len(row.cells) == width]
    if header is None:
        header = _is_header(first, below, expected)
        if titles and not header:  # What passed for a title is then a record with gaps, or a header that is too short.
            top = rows[0]._replace(cells=list(map(cleaned, rows[0].cells)))
            if widths[0] != width or _is_header(top, [first.cells, *below], expected):
                raise DataError(
                    f"line {top.line} ({listing(top.cells, 4)}) does not name the {width} columns; name each, "
                    "or give header=False, with skip= for a title, or separator= if the rows are wrongly split"
                )
    if not header:
        titles = min(titles, widths.index(width))
    notes = [f"left out the title above the table: {listing(rows[0].cells[:1])}"] if titles else []
    if not header:
        notes.append(f"the file has no header, so its columns are named V1 to V{width}")
        return Layout(separator, rows[titles - 1].line if titles else skip or 0, place_names(width), notes, True)
    names = first.cells
    if len(names) == width - 1 and below and not any(cells[-1].strip() for cells in below):
        names = [*names, ""]
    if any(names[width:]) or len(names) < width:
        if widths.count(len(names)) == 1 and len(rows) > 2:
            raise DataError(
                f"line {first.line} has {len(names)} cells ({listing(names, 4)}) and the rows below it have {width}; "
                f"name every column, or give skip={first.line} if that line is a title"
            )
        width = len(names)
    return Layout(separator, first.line, names[:width], notes)


def _rows(text: str, separator: str, skip: int) -> Iterator[_Row]:
    reader = csv.reader(islice(io.StringIO(text, newline=""), skip, None), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # The reader of the records reports it.
        for cells in reader:
            if any(map(str.strip, cells)):
                yield _Row(skip + reader.line_num, cells)


def _find_separator(text: str, skip: int) -> str:
    def widths(separator: str) -> Counter[int]:
        return Counter(len(row.cells) for row in islice(_rows(text, separator, skip), 30))

    def regularity(separator: str) -> tuple[bool, int, bool, int]:
        """Where commas explain the first rows no better than tabs or semicolons, they are in the cells."""
        width, rows = max(widths(separator).items(), key=lambda item: item[::-1], default=(1, 0))
        return width > 1, rows, separator in "\t;", width

    marks = [mark for mark in _SEPARATORS if mark in text]
    if marks:
        return marks[0] if len(marks) == 1 else max(marks, key=regularity)
    spaced = widths(" ")
    return " " if len(spaced) == 1 and min(spaced) > 2 else ","


def _is_title(cells: list[str], width: int) -> bool:
    filled = sum(bool(cell.strip()) for cell in cells)
    if len(cells) != width:
        return filled == 1 or 2 * filled <= width or cells[0].startswith("#")
    return bool(cells[0]) and width > 1 and (filled == 1 or (filled == 2 and bool(cells[1]) and width > 4))


def _is_header(first: _Row, below: list[list[str]], expected: Collection[str]) -> bool:
    """Each cell of the first row is for or against, by whether it is like the cells below it."""
    cells = first.cells
    if expected:
        named = len(set(map(folded, cells)) & set(map(folded, expected)))
        if 2 * named > min(len(cells), len(expected)) and (_distinct(cells) or not _NUMBER.fullmatch(cells[0])):
            return True
        if not named and set(expected) <= set(place_names(len(cells) + 1)):
            return False
    others = [row for row in below if any(cleaned(cell) != top for cell, top in zip(row, cells, strict=False))]
    votes = [_vote(cell, column) for cell, column in zip(cells, zip(*others, strict=True), strict=False)]
    names, data = sum(vote for vote in votes if vote > 0), votes.count(-1)
    counting = any(cells == [str(start + place) for place in range(len(cells))] for start in (0, 1))
    if counting and (names or len(cells) > 2) and len(others) == len(below):
        return True
    if len(others) < len(below) and not data:
        if not _distinct(cells):
            return False
        if len(below) - len(others) < len(others) // 4:  # Files that were joined, each with its header.
            return True
    elif not data or (names > data and not counting):
        return True
    elif data > 3 * names and 2 * data > sum(cell not in MISSING for cell in cells) and not counting:
        return False
    raise DataError(
        f"line {first.line} ({listing(cells, 4)}) could be the columns' names or a record; "
        "give header=True or header=False"
    )


def _distinct(cells: list[str]) -> bool:
    return len(set(cells) - {""}) == len(cells) - cells.count("")


def _vote(cell: str, column: Sequence[str]) -> int:
    """2 for text above numbers, 1 for a new cell where new ones are rare, -1 for one like its column's, or else 0."""
    counts: Counter[str] = Counter()
    for text, count in Counter(column).items():
        counts[cleaned(text)] += count
    if cell in MISSING:
        return 0
    if cell in counts:
        return -1
    present = counts.keys() - MISSING
    if present and all(map(_NUMBER.fullmatch, present)):
        if not _NUMBER.fullmatch(cell):
            return 2
        return 1 if len(column) >= 20 and len(present) <= 10 and 1 not in counts.values() and len(cell) > 1 else -1
    return int(bool(present) and 20 * list(counts.values()).count(1) <= len(column))
