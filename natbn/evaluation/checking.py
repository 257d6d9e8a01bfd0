"""How well a model predicts records that it has not seen, beside a model in which no variable tells of another."""

from functools import partial
from math import isclose
from typing import Any, NamedTuple

import numpy as np

from natbn.data.dataset import Dataset, as_dataset
from natbn.data.records import weights_of
from natbn.ensembles import Ensemble, typical_of
from natbn.evaluation.ensembles import ensemble
from natbn.evaluation.resampling import split
from natbn.evaluation.runs import run_all
from natbn.inference.results import Estimates
from natbn.learning.sampling import Units, sampled_rows
from natbn.learning.structure import learn
from natbn.network import Network
from natbn_core.arrays import Floats

FOLDS = 5
_SCORED_ROWS = 5_000  # Held out. More would shrink an error that is already small, and one fold of so many will do.


class Check(NamedTuple):
    """Means over the scored records."""

    folds: int
    """How many folds were held out and learned without. 0 if the model itself was scored."""
    rows: int
    are_records: bool
    """Whether `rows` counts records, as frequency weights give them."""
    impossible: int
    """The rows that the model rules out. They count as wrong predictions, and have no part in the log-likelihoods."""
    estimated: bool
    log_likelihood: float | None
    standard_error: float
    independent: float | None
    """The log-likelihood under the product of the model's marginals."""
    accuracy: float | None
    """How often the target's likeliest state, given the rest of the row, is the true one."""
    guessing: float | None
    """How often its likeliest state beforehand is."""


def may_be_learned_from(net: Network | Ensemble, dataset: Dataset) -> bool:
    """Whether a model came from a search of just so many records."""
    record = net.learning
    records = record.get("records") if "search" in record and ("total" in record or "members" in record) else None
    return isinstance(records, int | float) and isclose(records, weights_of(dataset).sum())


def checked(net: Network | Ensemble, dataset: Dataset, target: str | None, threads: int | None) -> Check:
    """The model's own fit to records that have its variables."""
    return _summed([_scored(net, dataset, weights_of(dataset), target, threads)], dataset, 0)


def cross_checked(net: Network | Ensemble, dataset: Dataset, target: str | None, threads: int | None) -> Check:
    """The fit, to each fold, of a model that is learned without it and with the settings of `net`."""
    record, known = net.learning, learn.__kwdefaults__ or {}
    options = {key: value for key, value in record.items() if key in known and value is not None}
    options.pop("start", None)  # It may have been learned from the held-out records.
    if record.get("score") != "bdeu":
        options.pop("ess", None)
    records = int(Units.of(dataset).repeats.sum())
    folds = 1 if records >= FOLDS * _SCORED_ROWS else FOLDS
    options["threads"] = threads if folds == 1 else 1
    members = len(net.members) if isinstance(net, Ensemble) else None
    job = partial(_fold, dataset, target, members, options)
    return _summed(run_all(job, folds, None, threads, False), dataset, folds)


class _Scores(NamedTuple):
    weights: Floats
    by_row: Floats
    """The log-likelihood, that of independence, and whether the target and its guess are right, or NaN."""
    estimated: bool


def _fold(dataset: Dataset, target: str | None, members: int | None, options: dict[str, Any], fold: int) -> _Scores:
    rest, held, weights = split(dataset, fold, FOLDS, 0)
    net = learn(rest, **options) if members is None else ensemble(rest, members, **options)
    return _scored(net, held, weights, target, options["threads"])


def _scored(
    net: Network | Ensemble, data: Dataset, weights: Floats, target: str | None, threads: int | None
) -> _Scores:
    variables = typical_of(net).model.variables
    rows, weights = sampled_rows(weights, _SCORED_ROWS, 0)
    dataset = as_dataset(data.take(rows), variables, unknown="missing")
    logs, marginals = net.log_likelihood(dataset, threads=threads), net.query(threads=threads)
    by_row = np.full((4, len(rows)), np.nan)
    by_row[0], by_row[1] = logs, 0
    for variable, codes in zip(variables, dataset.codes.T, strict=True):
        chances = np.array([*marginals[variable.name].values(), 1.0])
        by_row[1] += np.log(np.maximum(chances, 1e-300))[codes]
        if variable.name == target:
            by_row[2, codes >= 0], by_row[3, codes >= 0] = 0, chances[:-1].argmax() == codes[codes >= 0]
            if (known := np.flatnonzero((codes >= 0) & np.isfinite(logs))).size:
                predicted = net.predict_proba(dataset.take(known), target, threads=threads).argmax(axis=1)
                by_row[2, known] = predicted == codes[known]
    return _Scores(weights, by_row, isinstance(logs, Estimates) or not marginals.exact)


def _summed(parts: list[_Scores], dataset: Dataset, folds: int) -> Check:
    weights, by_row = np.concatenate([own.weights for own in parts]), np.hstack([own.by_row for own in parts])
    possible = np.isfinite(by_row[0])
    by_row[:2, ~possible] = np.nan

    def mean(values: Floats) -> float | None:
        kept = ~np.isnan(values)
        return float(np.average(values[kept], weights=weights[kept])) if kept.any() else None

    own, independent, accuracy, guessing = map(mean, by_row)
    # A row of frequency w is w records, unless it was sampled to stand for others.
    counts = dataset.weight_kind == "frequency" and len(dataset) <= _SCORED_ROWS
    squares = (weights if counts else weights**2)[possible] @ (by_row[0, possible] - (own or 0)) ** 2
    error = float(np.sqrt(squares) / (weights[possible].sum() or 1))
    estimated = any(part.estimated for part in parts)
    rows = round(weights.sum()) if counts else len(weights)
    return Check(folds, rows, counts, int((~possible).sum()), estimated, own, error, independent, accuracy, guessing)
