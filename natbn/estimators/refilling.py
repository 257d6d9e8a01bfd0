"""Writing cells into a copy of an array or a frame, whose kind and types stay."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Rows = NDArray[np.intp]
type Fill = tuple[Rows, NDArray[Any]]
"""Some rows of a column, and their new cells: floats for means, and otherwise objects."""


def cells_at(column: Any, rows: Sequence[int]) -> list[Any]:
    """Some cells of any column, as it gives them to Python."""
    if hasattr(column, "iloc"):
        return column.iloc[rows].tolist()
    return [column[row].as_py() if hasattr(column, "to_pylist") else column[row] for row in rows]


def refilled(table: Any, columns: Sequence[Any], fills: Mapping[int, Fill]) -> Any:
    """A pandas, Polars or Arrow table like `table`, or else an array of its `columns`, with the fills by position.

    A column of nothing but gaps takes the type of its labels if it has only that of a gap.
    """
    if hasattr(table, "iloc"):
        table = table.copy()
        for at, fill in fills.items():
            table.isetitem(at, _in_pandas(columns[at], *fill))
    elif hasattr(table, "with_columns"):
        table = table.with_columns(_in_polars(columns[at], *fill) for at, fill in fills.items())
    elif hasattr(table, "set_column"):
        for at, fill in fills.items():
            column = _in_arrow(columns[at], *fill)
            table = table.set_column(at, table.field(at).with_type(column.type), column)
    else:
        table = np.column_stack(columns)
        if any(table.dtype.kind in "SU" or not _are_numbers(cells) for _, cells in fills.values()):
            table = table.astype(object)
        for at, (rows, cells) in fills.items():
            table[rows, at] = cells
    return table


def _are_numbers(cells: NDArray[Any]) -> bool:
    return cells.dtype.kind == "f" or all(isinstance(cell, int | float | np.number) for cell in cells)


def _listed(cells: NDArray[Any], whole: bool) -> list[Any]:
    return (np.rint(cells.astype(float)).astype(np.int64) if whole else cells).tolist()


def _sources(length: int, rows: Rows) -> Rows:
    """Where each row's cell lies, once the new cells follow the column's own."""
    sources = np.arange(length)
    sources[rows] = length + np.arange(len(rows))
    return sources


def _in_pandas(column: Any, rows: Rows, cells: NDArray[Any]) -> Any:
    import pandas as pd

    kind = column.dtype
    if isinstance(kind, pd.CategoricalDtype):
        new = [cell for cell in dict.fromkeys(cells) if cell not in kind.categories]
        column = column.cat.add_categories(new) if new else column
    elif kind.kind in "iuf" and not _are_numbers(cells):
        column = column.astype(object)
    added = pd.Series(_listed(cells, column.dtype.kind in "iu"), dtype=column.dtype)
    return pd.concat([column, added]).iloc[_sources(len(column), rows)].set_axis(column.index)


def _in_polars(column: Any, rows: Rows, cells: NDArray[Any]) -> Any:
    import polars as pl

    is_blank = column.dtype == pl.Null or (column.dtype.is_float() and not _are_numbers(cells))
    added = pl.Series(column.name, _listed(cells, column.dtype.is_integer()), None if is_blank else column.dtype)
    return pl.concat([column.cast(added.dtype), added]).gather(_sources(len(column), rows))


def _in_arrow(column: Any, rows: Rows, cells: NDArray[Any]) -> Any:
    import pyarrow as pa

    kind, column = column.type, pa.chunked_array([column]).unify_dictionaries().combine_chunks()
    if pa.types.is_dictionary(kind):
        places = {cell: at for at, cell in enumerate(column.dictionary.to_pylist())}
        new = [cell for cell in dict.fromkeys(cells) if cell not in places]
        places |= {cell: at for at, cell in enumerate(new, len(column.dictionary))}
        indices = _in_arrow(column.indices, rows, np.array([places[cell] for cell in cells]))
        dictionary = pa.concat_arrays([column.dictionary, pa.array(new, kind.value_type)])
        return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=kind.ordered)
    if pa.types.is_null(kind) or (pa.types.is_floating(kind) and not _are_numbers(cells)):
        kind = pa.array(cells.tolist()).type
    plain = pa.large_string() if pa.types.is_string_view(kind) else kind  # Views cannot be taken from.
    added = pa.array(_listed(cells, pa.types.is_integer(kind)), plain)
    return pa.concat_arrays([column.cast(plain), added]).take(_sources(len(column), rows)).cast(kind)
