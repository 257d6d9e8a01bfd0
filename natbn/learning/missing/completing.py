"""Complete records for a search to count, in which no row is more evidence than it was."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natbn.clock import Clock
from natbn.data.dataset import Dataset
from natbn.data.records import observed_shares, weights_of
from natbn.inference.compiled import Compiled
from natbn.inference.expectation import completions, drawn
from natbn.learning.scoring import scorer
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn.scores.base import Score, Settings
from natbn_core.arrays import Codes, Floats

THIN_SHARE = 0.5
"""Two columns that are observed together in more of the rows than this need no special care."""
_MOST_PREDICTORS = 4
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


def first_completion(dataset: Dataset, seed: int, workers: Workers, clock: Clock) -> Dataset:
    """Records completed with no network yet: each gap is drawn from its column's margin.

    That dilutes a column's dependences by the share that is missing, which sampled EM undoes only slowly. So a column
    with many gaps is then drawn again, from the few others that predict it best in the rows that observe it, while
    time lasts.
    """
    rng = np.random.default_rng(seed)
    codes, weights, _ = _units(dataset.codes, weights_of(dataset))
    missing = codes < 0
    for column, variable in zip(codes.T, dataset.variables, strict=True):
        if len(gaps := np.flatnonzero(column < 0)):
            counts = np.bincount(column.astype(np.intp) + 1, weights, len(variable) + 1)[1:] + 1e-9
            column[gaps] = rng.permutation(
                np.arange(len(counts)).repeat(rng.multinomial(len(gaps), counts / counts.sum()))
            )
    shares = observed_shares(dataset)
    for at in [at for at in np.argsort(-shares, kind="stable").tolist() if 0 < shares[at] ** 2 < THIN_SHARE]:
        if clock.expired:
            break
        seen, rows = np.flatnonzero(~missing[:, at]), np.flatnonzero(missing[:, at])
        seen = seen[:: 1 + len(seen) // _SPARE_RECORDS]
        known = _weighted(dataset, codes.T.take(seen, axis=1).T, weights[seen])
        score = scorer("k2", known, Settings(prior=0.5, arc_prior=0.1 / codes.shape[1]), workers, merge=False)
        parents = _predictors(score, at, np.flatnonzero(missing[seen].all(axis=0)))
        sums = score.probabilities(parents, at).cumsum(axis=-1)[tuple(codes[rows, parent] for parent in parents)]
        codes[rows, at] = (sums[..., :-1] < rng.random((len(rows), 1))).sum(axis=1)
    return _weighted(dataset, codes, weights)


def _predictors(score: Score, child: int, unseen: NDArray[np.intp]) -> list[int]:
    parents: list[int] = []
    while len(parents) < _MOST_PREDICTORS:
        totals = score.neighbours(parents, child)
        totals[parents] = totals[unseen] = -np.inf
        if totals.max() <= totals[child] + 1e-6:
            break
        parents.append(int(totals.argmax()))
    return parents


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
