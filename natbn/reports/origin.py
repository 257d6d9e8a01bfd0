"""Where a model came from: how its table was read, how it was learned, and how well it fits."""

import re
from typing import Any, NamedTuple

import numpy as np

from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.data.records import weights_of
from natbn.ensembles import Ensemble, typical_of
from natbn.errors import DataError
from natbn.evaluation.checking import FOLDS, Check, checked, cross_checked, may_be_learned_from
from natbn.learning.binning.cuts import choose_bins
from natbn.model.variable import Variable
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
_QUOTES_NO_CELL = re.compile(": (?:left out|numbered), as [^'\"]*$")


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
    checks: list[Check]
    """The model's own, after that of cross-validation if these may be the records that it was learned from."""


def reading(net: Network | Ensemble, data: Data, target: str | None, threads: int | None) -> Reading:
    """How `data` is read, and the model's fit to it."""
    variables = typical_of(net).model.variables
    matched = as_dataset(data, variables, unknown="missing", absent="missing", merge_large=True)
    if not (weights := weights_of(matched)).any():
        raise DataError("the table has no rows; give at least one record")
    dataset, checks = matched, [checked(net, matched, target, threads)]
    if may_be_learned_from(net, matched) and weights.sum() >= _LEAST_FOLD * FOLDS:
        dataset = _as_learned(net, data, threads) or matched._with(free_bins=())
        checks.insert(0, cross_checked(net, dataset, target, threads))
    gaps = [float(np.average(codes < 0, weights=weights)) for codes in matched.codes.T]
    own = data if isinstance(data, Dataset) else dataset
    return Reading(_size(dataset), _notes(own, set(own.variables) & set(variables)), gaps, checks)


def _as_learned(net: Network | Ensemble, data: Data, threads: int | None) -> Dataset | None:
    """The table with its bins still to be chosen, provided that it then gives the model's variables."""
    try:
        fresh = as_dataset(data, merge_large=True)
    except DataError:
        return None
    binned = choose_bins(fresh, seed=net.learning.get("seed", 0), threads=threads)
    return fresh if binned.variables == typical_of(net).model.variables else None


def _notes(dataset: Dataset, modelled: set[Variable]) -> list[str]:
    """A note may quote cells. Only those that are states of the model may stand in a report."""
    starts, notes = tuple(f"{variable.name}: " for variable in modelled), []
    for note in dataset.notes:
        if note.startswith("left out the"):
            notes.append(note.partition(": ")[0])
        elif note.startswith((*starts, "the file has no header")) or _QUOTES_NO_CELL.search(note):
            notes.append(whole(note))
    return notes


def _size(dataset: Dataset) -> str:
    size = f"{counted(len(dataset), 'row')} and {counted(len(dataset.variables), 'column')}"
    worth = f", with {dataset.weight_kind} weights worth {weights_of(dataset).sum():,.0f} records"
    return size + worth * (dataset.weights is not None)
