"""The expectation step of EM: expected counts for given families, and completed records for a search."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from natbn.clock import Clock
from natbn.data.dataset import Dataset
from natbn.data.records import weights_of
from natbn.errors import check_whole
from natbn.inference.approximate.chains import fill_by_chains
from natbn.inference.compiled import Compiled
from natbn.inference.exact.batches import Batch, check_possible
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.sampling import random_key
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats

_MOST_PARTS, _LEAST_ROWS = 16, 2048
_DRAW_MEMORY = 2**23  # Past this, a row is sooner drawn by Gibbs sampling than exactly.
_GIBBS_SWEEPS = 20


class Expectation(NamedTuple):
    """What `expected_counts` returns."""

    log_likelihood: float
    """Of the observed cells, weighted."""
    counts: list[Floats]
    """By child: shaped as its table or, for the levels that a NAT's leaves draw, as its `Gates.rows`."""


class Completions(NamedTuple):
    """What `completions` returns."""

    dataset: Dataset
    """Complete records. Those made of one row share its weight."""
    sampled: int
    """How many rows were completed by draws, and not by enumeration."""


def expected_counts(
    model: Model, dataset: Dataset, workers: Workers, memory_limit: float = MEMORY_LIMIT, clock: Clock | None = None
) -> Expectation:
    """Exact expected counts for records of the model's variables. A row that is too large or impossible is refused."""
    compiled, n = Compiled(model), len(dataset)
    batch, weights = Batch(compiled, dataset.codes, workers, memory_limit, clock=clock), weights_of(dataset)

    def count(span: tuple[int, int]) -> Floats:
        counts = np.zeros(len(compiled.logs))
        batch.run_span(*span, lambda rest: rest.count(weights, counts), weights, counts)
        return counts

    # The parts do not depend on the threads, so neither does the rounding of their sum.
    parts = min(n, max(1, min(_MOST_PARTS, n // _LEAST_ROWS, MEMORY_LIMIT // compiled.logs.nbytes)))
    spans = pairwise(np.linspace(0, n, parts + 1).astype(int).tolist())
    counts = sum(workers.map(count, spans), np.zeros(len(compiled.logs)))
    batch.check_size("raise memory_limit, or allow fewer parents")
    totals = np.where(weights > 0, batch.totals, 0)
    check_possible(totals)
    families, start = [], 0
    for values in compiled.packed.values:
        families.append(counts[start : start + values.size].reshape(values.shape))
        start += values.size
    return Expectation(float((totals * weights).sum()), families)


def completions(
    model: Model,
    dataset: Dataset,
    workers: Workers,
    *,
    most: int = 16,
    draws: int = 8,
    seed: int = 0,
    clock: Clock | None = None,
) -> Completions:
    """Records of the model's variables, completed and weighted by the posterior of their missing cells.

    A row with up to `most` completions gets them all, and any other gets `draws` draws. Complete rows stay as they are.
    """
    compiled, codes, weights = Compiled(model), dataset.codes, weights_of(dataset)
    most, draws = check_whole("most", most, 1), check_whole("draws", draws, 1)
    ways = np.ones(len(codes), np.int64)
    for column, size in zip(codes.T, compiled.sizes, strict=True):
        np.minimum(ways * np.where(column < 0, size, 1), most + 1, out=ways)
    whole, few, many = (
        np.flatnonzero(kind & (weights > 0)) for kind in (ways == 1, (ways > 1) & (ways <= most), ways > most)
    )
    origins = np.repeat(few, ways[few]), np.repeat(many, draws)
    filled = _enumerated(compiled, codes[few], ways[few]), drawn(compiled, codes[many], workers, draws, seed, clock)
    origin, records = np.concatenate(origins), np.asfortranarray(np.concatenate(filled))
    logs = Batch(compiled, records, workers, clock=clock).log_likelihood()
    logs[len(filled[0]) :][logs[len(filled[0]) :] > -np.inf] = 0  # Draws count alike.
    highest = np.full(len(codes), -np.inf)
    highest[ways == 1] = highest[weights == 0] = 0
    np.maximum.at(highest, origin, logs)
    check_possible(highest)
    shares = np.exp(logs - highest[origin])
    shares *= weights[origin] / np.bincount(origin, shares)[origin]
    records = np.concatenate([np.maximum(codes[whole], 0), records[shares > 0]])
    shares = np.concatenate([weights[whole], shares[shares > 0]])
    return Completions(Dataset.from_codes(model.variables, records, shares), len(many))


def _enumerated(compiled: Compiled, codes: Codes, ways: Codes) -> Codes:
    """Each row as often as it has completions, numbered in the mixed radix of its missing cells."""
    columns = np.repeat(codes.T, ways, axis=1)
    number = np.arange(ways.sum()) - np.repeat(np.cumsum(ways) - ways, ways)
    for column, size in zip(columns, compiled.sizes, strict=True):
        gaps = np.flatnonzero(column < 0)
        number[gaps], column[gaps] = np.divmod(number[gaps], size)
    return columns.T


def drawn(compiled: Compiled, codes: Codes, workers: Workers, draws: int, seed: int, clock: Clock | None) -> Codes:
    """Each row `draws` times, completed by exact draws where they are cheap, and otherwise by Gibbs sampling."""
    key = random_key(seed)
    batch = Batch(compiled, np.asfortranarray(codes), workers, _DRAW_MEMORY, persist=True, clock=clock)
    rows = batch.drawn(draws, key)
    if len(hard := np.flatnonzero((rows < 0).any(axis=1))):
        rows[hard] = fill_by_chains(compiled, rows[hard], _GIBBS_SWEEPS, key, workers, clock)
    return rows
