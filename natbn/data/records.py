"""A Dataset as the counting kernels take it: duplicates merged into frequencies, and a bitset for each state."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from natbn.data.dataset import Dataset
from natbn.errors import DataError, TooLarge
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats
from natbn_core.counting.merging import RowKeys, gather, split_weights
from natbn_core.counting.records import Records

MAX_WEIGHT = 1e17
"""Of all rows together. Beyond it, one record more or less is far below the rounding of a score."""
_MOST_DISTINCT = 0.6  # Of the rows. With more, merging costs a hill climb more than it saves.
_DISTINCT_PER_COLUMN = 1 / 64  # Narrow tables count faster: 20 columns, 43% distinct, take 1.3 times as long merged.
_SAMPLED = 16  # That share is judged from the records with one of this many hashes.
_CELLS_PER_THREAD = 2**20  # Less work than this is done before a second thread has started.


def is_complete(dataset: Dataset) -> bool:
    """Whether no cell is missing. A table of no rows, from which nothing can be learned, is an error."""
    if not len(dataset):
        raise DataError("the table has no rows; give at least one record")
    if "complete" not in dataset._cache:
        dataset._cache["complete"] = bool(dataset.codes.min() >= 0)
    return dataset._cache["complete"]


def weights_of(dataset: Dataset) -> Floats:
    """How many records each row is worth, of which one at least is positive."""
    if dataset.weights is None:
        return np.ones(len(dataset))
    if len(dataset) and not dataset.weights.any():
        raise DataError("every row has weight 0; give at least one a positive weight")
    return np.ascontiguousarray(dataset._weights.records, np.float64)


def observed_weights(dataset: Dataset) -> Floats:
    """By column, the records that observe it."""
    weights = weights_of(dataset)
    return np.array([weights.sum(where=column >= 0) for column in dataset.codes.T])


def observed_shares(dataset: Dataset) -> Floats:
    """By column, the share of the records that observe it."""
    return observed_weights(dataset) / weights_of(dataset).sum()


def experience(names: Sequence[str], total: float, by_variable: Floats) -> dict[str, Any]:
    """What a network records of its strength: all records, and those of each variable that had fewer."""
    fewer = {name: own for name, own in zip(names, by_variable.tolist(), strict=True) if own < total * (1 - 1e-9)}
    return {"records": float(total)} | ({"experience": fewer} if fewer else {})


def never_observed(dataset: Dataset) -> list[int]:
    """The columns that have no cell in any row that counts."""
    codes = dataset.codes if dataset.weights is None else dataset.codes[dataset.weights > 0]
    return np.flatnonzero(codes.max(axis=0) < 0).tolist()


def records_of(dataset: Dataset, workers: Workers, *, merge: bool = True) -> Records:
    """The counting form of a complete Dataset, built once. Merging pays only where families are counted many times."""
    merge = merge or dataset.weights is not None
    cache = dataset._cache
    if "merged" in cache:
        return cache["merged"]
    key = "merged" if merge else "records"
    if key not in cache:
        sizes = [len(variable) for variable in dataset.variables]
        records = _merged(dataset, sizes, workers) if merge else Records(dataset.codes, sizes)
        spans = workers.spans(len(sizes), max(1, _CELLS_PER_THREAD // records.n))
        workers.map(lambda span: records.prepare(*span), spans)
        cache[key] = records
    return cache[key]


def _merged(dataset: Dataset, sizes: list[int], workers: Workers) -> Records:
    codes = dataset.codes
    keys = RowKeys(codes, sizes)
    workers.map(lambda span: keys.pack(*span), workers.spans(len(codes), max(1, _CELLS_PER_THREAD // len(sizes))))
    most_distinct = len(codes) * min(_MOST_DISTINCT, len(sizes) * _DISTINCT_PER_COLUMN)
    if dataset.weights is None and _SAMPLED * len(keys.merge(None, 0, _SAMPLED)[0]) > most_distinct:
        return Records(codes, sizes)
    # The parts follow from the rows alone, so that the records' order doesn't depend on the threads.
    n_parts = 1 if len(codes) < 2**16 else 4
    given = None if dataset.weights is None else weights_of(dataset)
    parts = workers.map(lambda part: keys.merge(given, part, n_parts), range(n_parts))
    rows, weights = map(np.concatenate, zip(*parts, strict=True))
    if (total := weights.sum()) > MAX_WEIGHT:
        raise TooLarge(f"the weights sum to {total:.3g}, and learning takes up to {MAX_WEIGHT:.0e}; rescale them")
    rows, weights, shifts = split_weights(rows, weights) or (rows, weights, None)

    def pick(columns: Codes) -> Codes:
        kept = np.empty((len(rows), columns.shape[1]), columns.dtype, order="F")
        gather(columns, rows, kept)
        return kept

    return Records(codes, sizes, weights, shifts, pick)
