"""Raw columns: each distinct cell once, and a position for each row. All later work is done on the distinct cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natbn.errors import DataError
from natbn.model.variable import Variable
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.counting.merging import RowKeys
from natbn_core.io.interning import Interner, number_objects

LARGE = 2**28
"""The cells that are held before `merge="large"` starts merging rows."""


@dataclass(slots=True)
class Column:
    """Row i holds `cells[positions[i]]`, or nothing if that position is -1."""

    name: str
    cells: list[Any] | NDArray[Any]
    positions: Codes
    categorical: bool = False
    ordered: bool = False

    def cell_list(self) -> list[Any]:
        """The distinct cells as Python objects."""
        return self.cells if isinstance(self.cells, list) else self.cells.tolist()

    def totals(self, weights: Floats | None = None) -> NDArray[Any]:
        """How often each distinct cell occurs."""
        return np.bincount(self.positions.astype(np.intp) + 1, weights, len(self.cells) + 1)[1:]

    def first_row(self, among: Sequence[int] | NDArray[np.intp]) -> int | None:
        """The first row that holds one of these distinct cells."""
        rows = np.flatnonzero(np.isin(self.positions, among))
        return int(rows[0]) if len(rows) else None


@dataclass(slots=True)
class RawTable:
    """A table as it was given."""

    columns: list[Column]
    from_text: bool = False
    """Whether the cells come from a text file, which has no types."""
    nameless: bool = False
    """Whether the columns came with no names, and are called V1, V2 and so on."""
    decimal: str | None = None
    """The decimal mark that the file's separator suggests."""
    repeats: Floats | None = None
    """How many rows each row stands for, once equal ones are merged."""
    notes: list[str] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)
    """What the columns were, if the table comes from a Dataset."""
    free_bins: Sequence[str] = ()
    rows: int = field(init=False)

    def __post_init__(self) -> None:
        self.rows = len(self.columns[0].positions) if self.columns else 0

    def merge_rows(self) -> None:
        """Keep each distinct row once."""
        if self.rows:
            merged, self.repeats = merged_rows([column.positions for column in self.columns], None)
            self.rows = len(self.repeats)
            for column, positions in zip(self.columns, merged, strict=True):
                column.positions = positions


def narrowed(positions: Codes, count: int) -> Codes:
    """Positions among `count` cells, in the narrowest type that holds them."""
    return np.ascontiguousarray(positions, np.int8 if count < 2**7 else np.int16 if count < 2**15 else np.int32)


def place_names(count: int) -> list[str]:
    """The names of columns that came with none."""
    return [f"V{place + 1}" for place in range(count)]


class Gatherer:
    """Builds one column from its pieces: lists, NumPy arrays or Arrow arrays, all of one type."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.pieces: list[Codes] = []
        self._interner = Interner()
        self._objects: dict[Any, int] = {}
        self._dtype: np.dtype[Any] | None = None
        self._categorical = self._ordered = False

    @classmethod
    def whole(cls, name: str, *pieces: Any) -> Column:
        """The column of these pieces."""
        gatherer = cls(name)
        for piece in pieces:
            gatherer.add(piece)
        return gatherer.column()

    def add(self, piece: Any) -> None:
        """Append rows."""
        number = self._number if isinstance(piece, list | np.ndarray) else self._number_arrow
        self.pieces.append(narrowed(number(piece), len(self._interner) + len(self._objects)))

    def column(self) -> Column:
        """The rows so far."""
        cells: list[Any] | NDArray[Any]
        if self._objects:
            cells = [cell[0] if cell in _BOOLS else cell for cell in self._objects]
        elif self._dtype is None:
            cells = self._interner.texts()
        else:
            cells = np.frombuffer(self._interner.joined(), self._dtype)
            if cells.dtype.kind in "mM":
                cells = cells.astype(f"{cells.dtype.kind}8[us]").tolist()
            elif cells.dtype.kind == "f" and cells.itemsize < 8:  # So that a single-precision 0.1 stays 0.1.
                cells = cells.astype(str).astype(float) if len(cells) < 2**16 else cells.astype(float)
            elif cells.dtype.kind not in "iuf":
                cells = cells.tolist()
        if len(self.pieces) != 1:
            self.pieces = [np.concatenate(self.pieces) if self.pieces else np.empty(0, np.int8)]
        return Column(self.name, cells, self.pieces[0], self._categorical, self._ordered)

    def _number(self, piece: list[Any] | NDArray[Any]) -> Ints:
        out = np.empty(len(piece), np.int32)
        if isinstance(piece, np.ndarray) and piece.dtype.kind in "biufSUmM":
            self._dtype = piece.dtype
            self._interner.add_rows(np.asarray(piece)[:, None].view(np.uint8), out)
            if type(piece) is not np.ndarray:
                out[np.ma.getmaskarray(piece)] = -1
            return out
        try:
            number_objects(piece if isinstance(piece, list) else piece.tolist(), self._objects, out)
        except TypeError as error:
            raise DataError(f"column {self.name!r} holds an {error}; a cell is a string, number or bool") from error
        return out

    def _number_arrow(self, piece: Any) -> Ints:
        # Buffers are read directly, because Arrow's own conversions to NumPy import pandas.
        kind = str(piece.type)
        if kind.startswith("dictionary"):
            self._categorical, self._ordered = True, piece.type.ordered
            known = np.append(self._number_arrow(piece.dictionary), np.int32(-1))
            out = known.take(_values(piece.indices), mode="clip")
        elif kind == "string_view":
            return self._number_arrow(piece.cast("large_string"))
        elif kind in ("string", "large_string"):
            _, offsets, data = piece.buffers()
            out = np.empty(len(piece), np.int32)
            if len(piece):
                spans = np.frombuffer(offsets, np.int32 if kind == "string" else np.int64, piece.offset + len(out) + 1)
                self._interner.add_spans(np.frombuffer(data or b"", np.uint8), spans[piece.offset :], out)
        elif kind in _NUMPY_TYPES:
            out = self._number(_values(piece))
        else:
            return self._number(piece.to_pylist())
        if piece.null_count:
            out[~_bits(piece, 0)] = -1
        return out


_BOOLS = {(False,), (True,)}
_NUMPY_TYPES = {"bool": "?", "halffloat": "f2", "float": "f4", "double": "f8"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def _bits(array: Any, buffer: int) -> NDArray[np.bool_]:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)[first:]
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def _values(array: Any) -> NDArray[Any]:
    dtype = _NUMPY_TYPES[str(array.type)]
    if dtype == "?":
        return _bits(array, 1)
    return np.frombuffer(array.buffers()[1] or b"", dtype, array.offset + len(array))[array.offset :]


def gather(names: Sequence[str], batches: Iterable[Sequence[Any]], merge: bool | str = False) -> RawTable:
    """Join batches of rows, each a piece for every column. With `merge`, memory follows the distinct rows."""
    gatherers = [Gatherer(name) for name in names]
    repeats: Floats | None = None
    held, limit = 0, LARGE // (16 if merge is True else 1) // max(len(names), 8)
    for batch in batches:
        for gatherer, piece in zip(gatherers, batch, strict=True):
            gatherer.add(piece)
        held += len(batch[0]) if names else 0
        if merge and held > limit:
            repeats = _merge(gatherers, repeats)
            held, limit = len(repeats), max(limit, 2 * len(repeats))
    if held and (merge is True or repeats is not None):
        repeats = _merge(gatherers, repeats)
    return RawTable([gatherer.column() for gatherer in gatherers], repeats=repeats)


def _merge(gatherers: list[Gatherer], repeats: Floats | None) -> Floats:
    merged, repeats = merged_rows([np.concatenate(gatherer.pieces) for gatherer in gatherers], repeats)
    for gatherer, positions in zip(gatherers, merged, strict=True):
        gatherer.pieces = [positions]
    return repeats


def merged_rows(columns: list[Codes], repeats: Floats | None) -> tuple[list[Codes], Floats]:
    """The first of equal rows, and their counts. `repeats` has the counts of the leading rows, merged before."""
    rows, counts = np.array(columns), np.ones(len(columns[0]))
    if repeats is not None:
        counts[: len(repeats)] = repeats
    sizes = [highest + 1 for highest in rows.max(axis=1).tolist()]
    keys = RowKeys(rows.T, [size + 1 for size in sizes], lowest=-1)
    keys.pack(0, len(counts))
    firsts, totals = keys.merge(counts, 0, 1)
    return list(map(narrowed, rows.take(firsts, axis=1), sizes, strict=True)), totals.copy()


def are_whole(weights: Floats) -> bool:
    """Whether weights could count records."""
    return bool((weights == np.floor(weights)).all())
