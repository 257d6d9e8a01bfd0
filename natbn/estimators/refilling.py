"""Writing cells into a copy of an array or a frame, whose kind and types stay."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Fill: TypeAlias = tuple[NDArray[np.intp], NDArray[Any]]
"""Some rows of a column, and their new cells."""


def refilled(table: Any, columns: Sequence[Any], fills: Mapping[int, Fill]) -> Any:
    """A pandas, Polars or Arrow table like `table`, or else an array of its `columns`, with the fills by position."""
    if hasattr(table, "iloc"):
        table = table.copy()
        for at, fill in fills.items():
            table.isetitem(at, _in_pandas(columns[at], *fill))
    elif hasattr(table, "with_columns"):
        table = table.with_columns(_in_polars(columns[at], *fill) for at, fill in fills.items())
    elif hasattr(table, "set_column"):
        for at, fill in fills.items():
            table = table.set_column(at, table.field(at), _in_arrow(columns[at], *fill))
    else:
        table = np.column_stack(columns)
        table = table.astype(object) if table.dtype.kind in "SU" and fills else table  # Its cells have a fixed length.
        for at, (rows, cells) in fills.items():
            table[rows, at] = cells
    return table


def _whole(cells: NDArray[Any]) -> NDArray[np.int64]:
    return np.rint(cells.astype(float)).astype(np.int64)


def _sources(length: int, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where each row's cell lies, once the new cells follow the column's own."""
    sources = np.arange(length)
    sources[rows] = length + np.arange(len(rows))
    return sources


def _in_pandas(column: Any, rows: NDArray[np.intp], cells: NDArray[Any]) -> Any:
    import pandas as pd

    column, kind = column.copy(), column.dtype
    if isinstance(kind, pd.CategoricalDtype) and (new := [cell for cell in set(cells) if cell not in kind.categories]):
        column = column.cat.add_categories(sorted(new, key=str))
    cells = _whole(cells) if kind.kind in "iu" else cells
    column.iloc[rows] = pd.Series(cells).astype(column.dtype).array
    return column


def _in_polars(column: Any, rows: NDArray[np.intp], cells: NDArray[Any]) -> Any:
    import polars as pl

    new = pl.Series((_whole(cells) if column.dtype.is_integer() else cells).tolist(), strict=False)
    new = new.cast(pl.String) if isinstance(column.dtype, pl.Categorical | pl.Enum) else new
    return pl.concat([column, new.cast(column.dtype)]).gather(_sources(len(column), rows))


def _in_arrow(column: Any, rows: NDArray[np.intp], cells: NDArray[Any]) -> Any:
    import pyarrow as pa

    kind = getattr(column.type, "value_type", column.type)
    new = pa.array((_whole(cells) if pa.types.is_integer(kind) else cells).tolist()).cast(kind)
    whole = pa.chunked_array([*column.cast(kind).chunks, new]).take(_sources(len(column), rows))
    return whole if kind == column.type else whole.dictionary_encode().cast(column.type)
