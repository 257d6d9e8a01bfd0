"""Tables in memory as raw columns."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natbn.data.columns import Column, Gatherer, RawTable, gather, narrowed, place_names
from natbn.errors import DataError

_BATCH_BYTES = 2**21


def read_frame(table: Any) -> RawTable:
    """The columns of a dict, a list of records, or a pandas, Polars or Arrow table."""
    pandas = sys.modules.get("pandas")
    if isinstance(table, list) and all(isinstance(record, Mapping) for record in table):
        names = dict.fromkeys(name for record in table for name in record)
        table = {name: [record.get(name) for record in table] for name in names}
    if isinstance(table, Mapping) or (pandas and isinstance(table, pandas.DataFrame)):
        columns = [_column(str(name), cells) for name, cells in table.items()]
        for column in columns:
            if len(column.positions) != len(columns[0].positions):
                raise DataError(
                    f"column {column.name!r} has {len(column.positions)} cells and column {columns[0].name!r} has "
                    f"{len(columns[0].positions)}; all must have the same number"
                )
        return RawTable(columns)
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema"):
        import pyarrow as pa

        reader = pa.RecordBatchReader.from_stream(table)
        return gather(reader.schema.names, (batch.columns for batch in reader))
    raise DataError(
        f"a {type(table).__name__} is not a table; give a path, a pandas, Polars or Arrow table (computed, if it is "
        "lazy), a dict of columns, a 2-D NumPy array or a Dataset"
    )


def read_array(array: NDArray[Any]) -> RawTable:
    """The columns of a 2-D or structured array."""
    if array.dtype.names and array.ndim == 1:
        return read_frame({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise DataError(f"the array has shape {array.shape}; give one of two axes, with a row for each record")
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    # Rows that lie together in memory are taken while they are in the cache.
    step = max(2**20 if array.flags.f_contiguous else 2048, _BATCH_BYTES // max(1, array[:1].nbytes))
    batches = (list(array[start : start + step].T) for start in range(0, len(array), step))
    table = gather(place_names(array.shape[1]), batches)
    table.nameless = True
    return table


def _column(name: str, cells: Any) -> Column:
    if hasattr(cells, "iloc") and cells.ndim == 1:
        cells = cells.array
    if hasattr(cells, "categories") and hasattr(cells, "codes"):
        categories = cells.categories.tolist()
        return Column(name, categories, narrowed(cells.codes, len(categories)), True, bool(cells.ordered))
    return Gatherer.whole(name, *_pieces(name, cells))


def _pieces(name: str, cells: Any) -> Iterator[Any]:
    if isinstance(cells, str | bytes | Mapping | set) or not isinstance(cells, Iterable) or _axes(cells) != 1:
        raise DataError(f"column {name!r} is a {type(cells).__name__}; give a list or 1-D array of cells")
    if any(hasattr(cells, way) for way in ("__arrow_array__", "__arrow_c_stream__", "__arrow_c_array__")) and (
        getattr(getattr(cells, "dtype", None), "storage", "") != "python"
    ):
        import pyarrow as pa

        if hasattr(cells, "__arrow_array__"):
            cells = cells.__arrow_array__()
        yield from [cells] if isinstance(cells, pa.Array) else pa.chunked_array(cells).chunks
    else:
        yield np.asanyarray(cells) if hasattr(cells, "__array__") else list(cells)


def _axes(cells: object) -> int:
    return getattr(cells, "ndim", 1)
