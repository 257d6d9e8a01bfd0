"""Table files as raw columns."""

import codecs
import csv
import io
import os
import re
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from natbn.data.columns import RawTable, gather
from natbn.data.files.layout import Layout, find_layout
from natbn.errors import DataError, NatbnError, check_choice, check_whole, listing
from natbn.files import PathLike
from natbn_core.arrays import Flags

SMALL = 2**19
"""Up to this many characters, the standard library reads a file in less time than it takes to import Arrow."""
_BLOCK = 2**20
_FOOTER = re.compile(r"(?:grand )?totals?:?|(?:sources?|notes?) ?: .*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TextFormat:
    """What the user says of a text file. None leaves a matter to the file."""

    header: bool | None = None
    separator: str | None = None
    skip: int | None = None
    encoding: str = "utf-8"
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if not isinstance(self.header, bool | None):
            raise NatbnError(f"header is {self.header!r}; it must be True, False or None")
        mark = self.separator
        if mark is not None and not (isinstance(mark, str) and len(mark.encode()) == 1 and mark not in '"\r\n\0'):
            raise NatbnError(f"separator is {mark!r}; it must be one ASCII character, such as ';'")
        if self.skip is not None:
            check_whole("skip", self.skip)
        try:
            "a".encode(self.encoding)
        except (LookupError, TypeError) as error:
            raise NatbnError(f"encoding is {self.encoding!r}; it must name an encoding, such as 'cp1252'") from error


def read_file(path: PathLike, form: TextFormat, expected: Collection[str], merge: bool | str) -> RawTable:
    """The columns of a text or Parquet file. `expected` has the names that a header would hold, if they are known."""
    try:
        file = _File(os.path.expanduser(path))
        if file.start == b"PAR1":
            from natbn.data.files.parquet import read_parquet

            return read_parquet(file.for_arrow(), merge)
        if file.start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise DataError("it is a workbook or an archive; save the table as CSV or Parquet")
        return _read_text(file, form, expected, merge)
    except UnicodeError as error:
        problem = f"it is not {form.encoding} text; save it as UTF-8, or give its encoding, as in encoding='cp1252'"
        raise DataError(f"cannot read {os.fspath(path)}: {problem}") from error
    except (OSError, ValueError, EOFError, NotImplementedError, zlib.error) as error:
        raise DataError(f"cannot read {os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from error


class _File:
    """A local file that can be read more than once. A pipe is held in memory for that."""

    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb") as stream:
            self.held = None if stream.seekable() else stream.read()
            self.start = (stream.read(4) if self.held is None else self.held)[:4]
        self.compressed = self.start[:2] == b"\x1f\x8b"

    def as_text(self, encoding: str) -> IO[str]:
        encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        if self.compressed:
            import gzip

            return gzip.open(self.path if self.held is None else io.BytesIO(self.held), "rt", 0, encoding, newline="")
        stream = open(self.path, "rb") if self.held is None else io.BytesIO(self.held)  # noqa: SIM115
        return io.TextIOWrapper(stream, encoding, newline="")

    def for_arrow(self) -> Any:
        import pyarrow as pa

        stream = pa.OSFile(self.path) if self.held is None else pa.BufferReader(self.held)
        return pa.CompressedInputStream(stream, "gzip") if self.compressed else stream


def _read_text(file: _File, form: TextFormat, expected: Collection[str], merge: bool | str) -> RawTable:
    with file.as_text(form.encoding) as stream:
        text = stream.read(SMALL)
        small = len(text) < SMALL
        text += "".join(islice(stream, 30))  # Whole lines, and enough of them however wide the table is.
    if "\0" in text:
        raise DataError("it holds NUL bytes, so it is binary or damaged; for UTF-16 text, give encoding='utf-16'")
    layout = find_layout(text, form.separator, form.header, form.skip, expected)
    table = None
    if not small and f'{layout.separator} "' not in text:  # Arrow takes a quote after a space for text.
        table = _read_regular(file, layout, form.encoding, merge)
    if table is None:
        with file.as_text(form.encoding) as stream:
            table = gather(layout.names, _batches(stream, layout), merge)
    _drop_non_records(table)
    table.from_text, table.notes, table.nameless = True, layout.notes, layout.nameless
    _drop_footer(table)
    table.decimal = {";": ",", ",": "."}.get(layout.separator)
    return table


def _read_regular(file: _File, layout: Layout, encoding: str, merge: bool | str) -> RawTable | None:
    """Read by Arrow, or give None for a file whose rows need a closer look."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    places = [str(place) for place in range(len(layout.names))]
    block = max(_BLOCK, 2**12 * len(places))
    reading = arrow_csv.ReadOptions(
        use_threads=False, block_size=block, skip_rows=layout.lines, column_names=places, encoding=encoding
    )
    parsing = arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True)
    converting = arrow_csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string()), check_utf8=False)
    try:
        with arrow_csv.open_csv(file.for_arrow(), reading, parsing, converting) as reader:
            table = gather(layout.names, (batch.columns for batch in reader), merge)
    except pa.ArrowInvalid:
        return None
    last = "".join(table.columns[-1].cell_list()[-1:])  # A quote that is never closed takes in the rest of the file.
    return None if "\n" in last or "\r" in last else table


def _batches(stream: IO[str], layout: Layout) -> Iterator[list[list[str]]]:
    width, rows, line = len(layout.names), [], layout.lines
    lines = chain(islice(stream, layout.lines, None), ["\n"])  # The empty row is last unless a quote takes it in.
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    try:
        for cells in reader:
            start, line = line + 1, layout.lines + reader.line_num
            if len(cells) != width:
                if not any(map(str.strip, cells)):
                    continue
                if len(cells) < width - (not layout.names[-1]) or any(map(str.strip, cells[width:])):
                    raise DataError(
                        f"line {start} has {len(cells)} cells where the table has {width} columns: "
                        f"{layout.separator.join(cells)[:80]!r}; give every row a cell for each column, "
                        f"put quotes around cells that hold {layout.separator!r}, and close each quote"
                    )
                cells = [*cells, ""][:width]
            rows.append(cells)
            if len(rows) * width > _BLOCK // 4:
                yield list(map(list, zip(*rows, strict=True)))
                rows = []
    except csv.Error as error:
        raise DataError(f'line {line + 1}: {error}; is a quote (") left open?') from error
    if cells:
        raise DataError(f'a quote (") in line {start} is never closed')
    if rows:
        yield list(map(list, zip(*rows, strict=True)))


def _drop_non_records(table: RawTable) -> None:
    """Drop repeats of the header, as in joined files, and the empty rows that a spreadsheet leaves at the end."""
    dropped = _rows_holding(table, [column.name for column in table.columns]) if len(table.columns) > 1 else None
    empty = _rows_holding(table, [""] * len(table.columns)) if len(table.columns) > 1 else None
    if empty is not None:
        empty = np.logical_and.accumulate(empty[::-1])[::-1]
        dropped = empty if dropped is None else dropped | empty
    if dropped is not None and dropped.any():
        _drop(table, dropped)


def _drop_footer(table: RawTable) -> None:
    """Drop the totals and footnotes that end a report, each of which starts with a cell that no other row has."""
    first = table.columns[0]
    while table.rows > 1 and _FOOTER.fullmatch(cell := first.cells[first.positions[-1]].strip()):
        rows = first.positions == first.positions[-1]
        if (rows if table.repeats is None else table.repeats[rows]).sum() > 1:
            return
        table.notes.append(f"left out the line below the table: {listing([cell])}")
        _drop(table, rows)
        _drop_non_records(table)


def _drop(table: RawTable, dropped: Flags) -> None:
    table.rows -= int(dropped.sum())
    table.repeats = None if table.repeats is None else table.repeats[~dropped]
    for column in table.columns:
        column.positions = column.positions[~dropped]


def _rows_holding(table: RawTable, record: list[str]) -> Any:
    """A mask of the rows that equal `record`, or None if there are none."""
    rows: Any = True
    for column, wanted in sorted(zip(table.columns, record, strict=True), key=lambda pair: len(pair[0].cells)):
        found = [at for at, cell in enumerate(column.cells) if wanted in cell and cell.strip() == wanted]
        if not found or not (rows := rows & np.isin(column.positions, found)).any():
            return None
    return rows
