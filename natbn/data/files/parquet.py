"""Parquet files. Those that natbn writes carry their variables, so that they read back exactly."""

import json
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from natbn.data.columns import RawTable, gather
from natbn.errors import DataError
from natbn.model.variable import Variable

_KEY = b"natbn"


def read_parquet(source: Any, merge: bool | str) -> RawTable:
    """The columns of an open file, without the unnamed index that pandas may have stored after them."""
    file = parquet.ParquetFile(source, pre_buffer=False)
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    table = gather(names, (batch.columns[: len(names)] for batch in file.iter_batches(use_threads=False)), merge)
    if stored := (file.schema_arrow.metadata or {}).get(_KEY):
        try:
            described = json.loads(stored)
            table.variables = {fields[0]: Variable(*fields) for fields in described["variables"]}
            table.free_bins = list(described["free_bins"])
        except (TypeError, LookupError, RecursionError) as error:
            raise DataError(f"its natbn metadata are damaged ({error})") from error
    return table


def write_parquet(file: IO[bytes], table: RawTable) -> None:
    """Labels of one type keep it, and others become text."""
    arrays = []
    for column in table.columns:
        kinds = set(map(type, column.cells[:1] if isinstance(column.cells, np.ndarray) else column.cells))
        typed = len(kinds) == 1 and (kinds != {int} or max(map(abs, column.cells)) < 2**63)
        cells = pa.array(column.cells if typed else list(map(str, column.cells)), from_pandas=True)
        arrays.append(cells.take(pa.array(column.positions, mask=column.positions < 0)))
    variables = [(variable.name, variable.states, variable.cuts) for variable in table.variables.values()]
    metadata = {_KEY: json.dumps({"variables": variables, "free_bins": table.free_bins})}
    parquet.write_table(pa.table(arrays, [column.name for column in table.columns], metadata=metadata), file)
