"""Writing raw columns to a file."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from natbn.data.cells import escaped
from natbn.data.columns import Column, RawTable
from natbn.errors import NatbnError
from natbn.files import PathLike, replacing

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_BATCH_CELLS = 2**18


def separator_of(path: PathLike) -> str | None:
    """The separator of the format that the path's extension names, or None for Parquet."""
    name = os.fspath(path).lower()
    separator = _SEPARATORS.get(os.path.splitext(name.removesuffix(".gz"))[1])
    if separator is None and not name.endswith(".parquet"):
        raise NatbnError(f"cannot write {os.fspath(path)}: a table's name ends in .csv, .tsv, .csv.gz or .parquet")
    return separator


def write_table(path: PathLike, table: RawTable) -> None:
    """Write the format that the path's extension names."""
    separator = separator_of(path)
    with replacing(path) as scratch, scratch.open("wb") as file:
        if separator is None:
            from natbn.data.files.parquet import write_parquet

            write_parquet(file, table)
        elif os.fspath(path).lower().endswith(".gz"):
            from gzip import GzipFile

            with GzipFile("", "wb", 4, file, mtime=0) as compressed:
                write_text(compressed, table.columns, separator)
        else:
            write_text(file, table.columns, separator)


def write_text(file: Any, columns: Sequence[Column], separator: str) -> None:
    """Write to a binary stream. Each distinct cell is spelled once, with the separator that follows it."""
    ends = [separator] * (len(columns) - 1) + ["\n"]
    file.write(b"".join(_field(column.name, end) for column, end in zip(columns, ends, strict=True)))
    fields = []
    for column, end in zip(columns, ends, strict=True):
        cells = column.cell_list()
        gap = next((mark for mark in ("NA", "?", "N/A", "NULL") if mark not in cells), "")
        fields.append(np.array([_field(cell, end, gap) for cell in [*cells, None]], object))
    rows, step = len(columns[0].positions), 1 + _BATCH_CELLS // len(columns)
    for start in range(0, rows, step):
        batch = np.empty((min(step, rows - start), len(columns)), object)
        for out, spelled, column in zip(batch.T, fields, columns, strict=True):
            out[:] = spelled[column.positions[start : start + step]]
        file.write(b"".join(batch.ravel().tolist()))


def _field(cell: object, end: str, gap: str = "") -> bytes:
    if isinstance(cell, str):
        text = escaped(cell)
        if any(mark in text for mark in ',;\t|"\r\n') or text.count(" ") > 1:
            text = '"' + text.replace('"', '""') + '"'
    else:
        text = gap if cell is None or cell != cell else repr(cell).removesuffix(".0")
    return (text + end).encode()
