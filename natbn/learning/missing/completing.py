"""Complete records for a search to count, in which no row is more evidence than it was."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from natbn.clock import Clock
from natbn.data.dataset import Dataset
from natbn.data.records import weights_of
from natbn.inference.compiled import Compiled
from natbn.inference.expectation import completions, drawn
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats

_MOST_DRAWS = 2**18  # Or one for each row, if that is more.
_MOST_WAYS = 64
_SPARE_RECORDS = 20_000  # What enumeration may add to a small table. A large one may double.


class Completed(NamedTuple):
    """Complete records, and how many incomplete rows were enumerated and how many drawn."""

    records: Dataset
    exact_rows: int
    sampled_rows: int


def completed(
    model: Model, dataset: Dataset, seed: int, workers: Workers, *, closely: bool, clock: Clock | None = None
) -> Completed:
    """Each row's missing cells by their posterior.

    One draw for each unit of weight keeps weights whole, which counts several times faster. To work `closely` is to
    enumerate the rows that have few completions, and to share the weight of any other among several draws.
    """
    weights, ways = weights_of(dataset), np.ones(len(dataset))
    for column, variable in zip(dataset.codes.T, dataset.variables, strict=True):
        np.minimum(ways * np.where(column < 0, len(variable), 1), 1e18, out=ways)
    ways[weights == 0] = 1
    spare = max(_SPARE_RECORDS, len(dataset)) * closely
    few = np.sort(ways[(ways > 1) & (ways <= _MOST_WAYS)])
    too_many = few[few.cumsum() > spare]
    most = too_many[0] - 1 if len(too_many) else _MOST_WAYS
    exact = ways <= np.clip(weights, most, max(most, _MOST_DRAWS // np.count_nonzero(ways > 1, keepdims=True).clip(1)))
    parts, scale = [], 1.0
    if not exact.all():
        codes, shares, scale = _units(dataset.codes[~exact], weights[~exact])
        draws = int(np.clip(spare // len(codes), 1, 8))
        units = Dataset.from_codes(dataset.variables, codes, shares)
        parts.append(completions(model, units, workers, most=1, draws=draws, seed=seed, clock=clock).dataset)
    if weights[exact].any():
        rows = Dataset.from_codes(dataset.variables, dataset.codes[exact], scale * weights[exact])
        parts.append(completions(model, rows, workers, most=int(ways[exact].max()), clock=clock).dataset)
    records = _weighted(dataset, np.concatenate([p.codes for p in parts]), np.concatenate(list(map(weights_of, parts))))
    return Completed(records, int(np.count_nonzero(exact & (ways > 1))), int(np.count_nonzero(~exact)))


def first_completion(dataset: Dataset, seed: int) -> Dataset:
    """Records completed with no network yet: each gap is drawn from its column's margin."""
    rng = np.random.default_rng(seed)
    codes, weights, _ = _units(dataset.codes, weights_of(dataset))
    for column, variable in zip(codes.T, dataset.variables, strict=True):
        if len(gaps := np.flatnonzero(column < 0)):
            counts = np.bincount(column.astype(np.intp) + 1, weights, len(variable) + 1)[1:] + 1e-9
            column[gaps] = rng.permutation(
                np.arange(len(counts)).repeat(rng.multinomial(len(gaps), counts / counts.sum()))
            )
    return _weighted(dataset, codes, weights)


def drawn_units(model: Model, dataset: Dataset, seed: int, workers: Workers, clock: Clock) -> tuple[Dataset, Codes]:
    """The rows, with each incomplete one as copies of weight 1 or less, and a completion of each of them."""
    codes, weights, _ = _units(dataset.codes, weights_of(dataset))
    return _weighted(dataset, codes, weights), drawn(Compiled(model), codes, workers, 1, seed, clock)


def _units(codes: Codes, weights: Floats) -> tuple[Codes, Floats, float]:
    """Incomplete rows split into copies of weight 1 or less, since chance in a heavier draw would pass for evidence.

    Where that takes too many copies, all weights shrink by the factor that is returned last.
    """
    incomplete = codes.min(axis=1) < 0
    scale = min(1.0, max(_MOST_DRAWS, len(codes)) / max(1.0, weights[incomplete].sum()))
    copies = np.where(incomplete, np.ceil(scale * weights), weights > 0).astype(np.intp)
    return codes.T.repeat(copies, axis=1).T, (scale * weights / copies.clip(1)).repeat(copies), scale


def _weighted(like: Dataset, codes: Codes, weights: Floats) -> Dataset:
    return Dataset.from_codes(like.variables, codes, None if (weights == 1).all() else weights)
