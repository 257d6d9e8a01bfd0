"""EM for the parameters of tables and NATs, with exact expected counts.

A NAT's hidden data are the levels that its leaves draw, so its maximisation step is a table's: normalise each row
of counts. Steps are extrapolated after Varadhan and Roland, "Simple and Globally Convergent Methods for
Accelerating the Convergence of Any EM Algorithm", and a leap is kept only if it gains.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from natbn.clock import Clock, OutOfTime
from natbn.data.dataset import Dataset
from natbn.inference.expectation import expected_counts
from natbn.learning.scoring import scorer
from natbn.model.families import Family, Table
from natbn.model.gates import from_gates
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn.scores.base import NatScore, Settings
from natbn_core.arrays import Floats
from natbn_core.nat.values import FittedNat

MEMORY_LIMIT = 2**23
"""A row whose missing cells need more bytes than this makes exact EM too slow, and raises `TooLarge`."""
MOST_CYCLES = 250
_RESTARTS, _TRIAL_CYCLES = 4, 10
_PRIOR_CYCLES = 3
"""The prior is learned again after this many cycles."""
_SETTLED = 1.0
"""Once they gain fewer nats than this, the prior stays."""


class _Point(NamedTuple):
    """Parameters, their expected counts, and the penalised likelihood of each step that led to them."""

    values: Floats
    counts: Floats
    likelihood: float
    trace: tuple[float, ...]
    converged: bool = False


class _Grading(NamedTuple):
    """The parameters in the inner rows of graded causes, each a mixture of two in the cause's outer rows."""

    inner: NDArray[np.intp]
    outer: NDArray[np.intp]
    """(2, inner parameter)"""
    shares: Floats
    """(2, inner parameter)"""

    @classmethod
    def of(cls, model: Model, sizes: list[int], allowed: bool) -> _Grading:
        found = []
        for child, gates in model.gates.items() if allowed else ():
            places = sum(sizes[:child]) + np.arange(sizes[child]).reshape(gates.rows.shape)
            for cause in FittedNat.of_gates(*gates).graded:
                own = places[gates.first_row[cause] : gates.first_row[cause + 1]]
                first, *inner, last = np.delete(own, gates.inactive[cause], axis=0)
                found += [(row, first, last, [step / (len(inner) + 1)] * len(row)) for step, row in enumerate(inner, 1)]
        *positions, share = np.hstack([np.empty((4, 0)), *map(np.array, found)])
        return cls(np.array(positions[0], np.intp), np.array(positions[1:], np.intp), np.array([1 - share, share]))

    def pooled(self, point: _Point) -> Floats:
        """The counts, with each inner one handed to the two parameters that may have drawn it."""
        handed = self.shares * point.values[self.outer] * (point.counts / (point.values + 1e-300))[self.inner]
        return point.counts + np.bincount(self.outer.ravel(), handed.ravel(), len(point.counts))

    def interpolated(self, values: Floats) -> Floats:
        values[self.inner] = (self.shares * values[self.outer]).sum(axis=0)
        return values


class Em:
    """EM for one structure. Parameters are all families' values end to end, a NAT's laid out as `Gates.rows`."""

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        score: str,
        settings: Settings,
        workers: Workers,
        clock: Clock | None = None,
    ) -> None:
        self.model, self.dataset, self.workers, self.clock = model, dataset, workers, clock or Clock()
        one_record = Dataset.from_codes(model.variables, np.zeros((1, len(model.names)), np.int8))
        self._score = scorer(score, one_record, settings, workers, merge=False)
        self._given = [
            family.probabilities if isinstance(family, Table) else model.gates[child].rows
            for child, family in enumerate(model.families)
        ]
        self._widths = np.concatenate([np.full(own.size // own.shape[-1], own.shape[-1]) for own in self._given])
        self._row_starts = np.cumsum(self._widths) - self._widths
        self._sizes = [own.size for own in self._given]
        self._grading = _Grading.of(
            model, self._sizes, isinstance(self._score, NatScore) and self._score.aim().grading > 0
        )
        self._prior = np.ones(sum(self._sizes))

    def refined(self, tolerance: float, cycles: int = MOST_CYCLES) -> Model:
        """Climb from the model's own parameters, until a cycle of two steps gains less than `tolerance`."""
        return self._result(self._settled(self._point(self._flat(self._given)), tolerance, cycles))

    def fitted(self, tolerance: float, seed: int, cycles: int = MOST_CYCLES) -> Model:
        """Climb from scratch. The model's tables count only as the first of several starts for hidden variables."""
        rng, hidden = np.random.default_rng(seed), set(never_observed(self.dataset))
        families = enumerate(self.model.parents)
        blind = np.repeat([not hidden.isdisjoint((child, *own)) for child, own in families], self._sizes)
        kept = blind | np.repeat([child in self.model.gates for child in range(len(self._sizes))], self._sizes)

        def noise() -> Floats:
            return self._normalised(np.where(blind, rng.exponential(size=len(blind)), 1))

        def trial(values: Floats) -> _Point:
            return self._climbed(self._point(values), tolerance if hidden else _SETTLED, min(cycles, _TRIAL_CYCLES))

        self._set_prior(None)
        best = trial(np.where(kept, 0.8 * self._flat(self._given) + 0.2 * noise(), noise()))
        for _ in range(_RESTARTS if hidden else 0):
            rival = trial(np.where(blind, noise(), best.values))
            # A near tie is mostly the same optimum with its hidden states renamed.
            best = rival if rival.trace[-1] > best.trace[-1] + 2 else best
        return self._result(self._settled(best, tolerance, cycles))

    def _settled(self, point: _Point, tolerance: float, cycles: int) -> _Point:
        """Learn the prior and climb, in turns, and then climb under the last prior alone."""
        while True:
            self._set_prior(point.counts)
            start = point._replace(trace=(point.likelihood + self._penalty(point.values),), converged=False)
            if self._score.tables.is_exact or cycles <= _PRIOR_CYCLES:
                return self._climbed(start, tolerance, cycles)
            point, cycles = self._climbed(start, tolerance, _PRIOR_CYCLES), cycles - _PRIOR_CYCLES
            if point.trace[-1] < start.trace[-1] + _SETTLED or self.clock.expired:
                return point if point.converged else self._climbed(point, tolerance, cycles)

    def _set_prior(self, counts: Floats | None) -> None:
        """Without counts, a weak one: a prior learned from the blurred counts of a start would keep them blurred."""
        tables = [None] * len(self._sizes) if counts is None else self._split(counts)
        self._prior = self._flat(map(self._pseudo_counts, range(len(self._sizes)), tables))
        self._prior[self._grading.inner] = 0

    def _pseudo_counts(self, child: int, counts: Floats | None) -> Floats:
        score, shape = self._score, self._given[child].shape
        if child not in self.model.gates:
            if counts is None:
                return np.full(shape, score.tables.exponent)
            return np.maximum(score.smoothed(counts) - counts, 1e-12)
        gates, prior = self.model.gates[child], np.full(shape, score.prior)
        prior[gates.first_row[: len(gates.inactive)] + gates.inactive] = 0
        if gates.has_leak and isinstance(score, NatScore):
            prior[-1] = max(score.aim().leak_prior, min(score.prior, 0.5))
        return prior

    def _climbed(self, point: _Point, tolerance: float, cycles: int) -> _Point:
        reach = 4.0
        with suppress(OutOfTime):
            for _ in range(cycles):
                start, point = point, self._point(self._maximised(point), point.trace)
                if point.trace[-1] < start.trace[-1]:  # Only rounding is left.
                    return start._replace(converged=True)
                following = self._maximised(point)
                first, second, third = np.log([start.values + 1e-300, point.values + 1e-300, following + 1e-300])
                step, bend, metric = second - first, third - 2 * second + first, point.counts + self._prior
                length = min(reach, max(1, ((metric * step**2).sum() / ((metric * bend**2).sum() + 1e-300)) ** 0.5))
                logs = third + np.clip(first + 2 * length * step + length**2 * bend - third, -5, 5)
                leap = self._point(self._normalised(np.exp(logs)), point.trace)
                if leap.trace[-1] >= point.trace[-1]:
                    point, reach = leap, max(reach, 2 * length)
                    if point.trace[-1] - start.trace[-1] < tolerance + 1e-11 * abs(point.likelihood):
                        return point._replace(converged=True)
                else:
                    reach = max(1, length / 3)
        return point

    def _point(self, values: Floats, trace: tuple[float, ...] = ()) -> _Point:
        likelihood, counts = expected_counts(
            self._model_of(values), self.dataset, self.workers, MEMORY_LIMIT, self.clock
        )
        return _Point(values, self._flat(counts), likelihood, (*trace, likelihood + self._penalty(values)))

    def _penalty(self, values: Floats) -> float:
        return float((self._prior * np.log(values + 1e-300)).sum())

    def _maximised(self, point: _Point) -> Floats:
        return self._normalised(np.where(self._prior > 0, self._grading.pooled(point) + self._prior, 1))

    def _normalised(self, weights: Floats) -> Floats:
        return self._grading.interpolated(weights / np.add.reduceat(weights, self._row_starts).repeat(self._widths))

    @staticmethod
    def _flat(arrays: Iterable[Floats]) -> Floats:
        return np.concatenate(list(arrays), axis=None)

    def _split(self, values: Floats) -> list[Floats]:
        pieces = np.split(values, np.cumsum(self._sizes[:-1], dtype=int))
        return [piece.reshape(own.shape) for piece, own in zip(pieces, self._given, strict=True)]

    def _model_of(self, values: Floats) -> Model:
        model = self.model

        def family(child: int, own: Floats) -> Family:
            if child not in model.gates:
                return Table(model.families[child].parents, own)
            gates = model.gates[child]._replace(rows=own)
            return from_gates(gates, model.parent_variables(child), model.variables[child])

        return Model(model.variables, map(family, range(len(self._sizes)), self._split(values)), trusted=True)

    def _result(self, point: _Point) -> Model:
        model = self._model_of(point.values)
        record = {"parameters": "exact EM", "converged": point.converged, "log_likelihood": point.likelihood}
        model.info["learning"] = record | {"trace": list(point.trace)}
        return model


def never_observed(dataset: Dataset) -> list[int]:
    """The columns that have no cell in any row that counts."""
    codes = dataset.codes if dataset.weights is None else dataset.codes[dataset.weights > 0]
    return np.flatnonzero(codes.max(axis=0) < 0).tolist()
