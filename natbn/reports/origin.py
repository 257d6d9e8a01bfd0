"""Where a model came from: how its table was read, how it was learned, and how well it fits."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.data.records import weights_of
from natbn.ensembles import Ensemble, typical_of
from natbn.errors import DataError
from natbn.evaluation.checking import FOLDS, Check, checked, cross_checked, is_learned_from
from natbn.network import Network
from natbn.words import counted, whole

_SETTINGS = {
    "records": "Records behind it",
    "missing_cells": "Missing cells among them",
    "members": "Networks in the ensemble",
    "search": "Search",
    "score": "Score",
    "total": "Score reached",
    "local": "Kinds of family",
    "prior": "Prior",
    "effort": "Effort",
    "seed": "Seed",
    "parameters": "Parameters from",
    "max_parents": "Most parents",
    "max_query_cells": "Most cells of a query",
    "required": "Required arcs",
    "forbidden": "Forbidden arcs",
    "tiers": "Tiers",
    "start": "Arcs that it started from",
}
_LEAST_FOLD = 2


def settings(net: Network | Ensemble) -> list[tuple[str, str]]:
    """What a model has recorded of its learning. Lists, such as of arcs, are counted."""

    def worded(value: Any) -> str:
        value = len(value) if isinstance(value, list) else round(value, 2) if isinstance(value, float) else value
        return f"{value:,.12g}" if isinstance(value, int | float) else whole(value)

    record = net.learning
    return [(label, worded(record[key])) for key, label in _SETTINGS.items() if record.get(key) is not None]


class Reading(NamedTuple):
    """A table in totals."""

    size: str
    notes: list[str]
    gaps: list[float]
    """For each of the model's variables, the share of rows that lack it or hold a state that the model lacks."""
    check: Check


def reading(net: Network | Ensemble, data: Data, target: str | None, threads: int | None) -> Reading:
    """How `data` is read, and the model's fit to it."""
    variables = typical_of(net).model.variables
    matched = as_dataset(data, variables, unknown="missing", absent="missing", merge_large=True)
    if not (weights := weights_of(matched)).any():
        raise DataError("the table has no rows; give at least one record")
    dataset = matched
    if is_learned_from(net, matched) and weights.sum() >= _LEAST_FOLD * FOLDS:
        with suppress(DataError):  # It needed options, and only `matched` has what they gave.
            fresh = as_dataset(data, merge_large=True)
            dataset = fresh if fresh.names == matched.names else matched
        check = cross_checked(net, dataset, target, threads)
    else:
        check = checked(net, matched, target, threads)
    gaps = [float(np.average(codes < 0, weights=weights)) for codes in matched.codes.T]
    # The notes on lines above and below the table quote them.
    notes = [whole(note.partition(": ")[0] if note.startswith("left out the") else note) for note in dataset.notes]
    return Reading(_size(dataset), notes, gaps, check)


def _size(dataset: Dataset) -> str:
    size = f"{counted(len(dataset), 'row')} and {counted(len(dataset.variables), 'column')}"
    worth = f", with {dataset.weight_kind} weights worth {weights_of(dataset).sum():,.0f} records"
    return size + worth * (dataset.weights is not None)
