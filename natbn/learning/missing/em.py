"""EM for the parameters of tables and NATs, with exact expected counts.

A NAT's hidden data are the levels that its leaves draw, so its maximisation step is a table's: normalise each row
of counts. Steps are extrapolated after Varadhan and Roland, "Simple and Globally Convergent Methods for
Accelerating the Convergence of Any EM Algorithm", and a leap is kept only if it gains.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from natbn.clock import Clock, OutOfTime
from natbn.data.dataset import Dataset
from natbn.data.records import never_observed, observed_shares
from natbn.inference.expectation import expected_counts
from natbn.learning.missing.grading import Grading
from natbn.learning.scoring import scorer
from natbn.model.families import Family, Table
from natbn.model.gates import from_gates
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn.scores.base import NatScore, Settings
from natbn_core.arrays import Floats

MEMORY_LIMIT = 2**23
"""A row whose missing cells need more bytes than this makes exact EM too slow, and raises `TooLarge`."""
MOST_CYCLES = 250
_RESTARTS, _TRIAL_CYCLES = 4, 10
_PRIOR_CYCLES, _MOST_PRIORS = 3, 6
"""The prior is learned again after this many cycles, up to so many times."""
_LEAST_SEEN = 0.1
"""The share of a family's counts that is taken as observed, even if a member is hidden: its neighbours tell of it."""
_SETTLED = 1.0
"""Once they gain fewer nats than this, the prior stays."""


class _Point(NamedTuple):
    """Parameters, their expected counts, and the penalised likelihood of each step that led to them."""

    values: Floats
    counts: Floats
    likelihood: float
    trace: tuple[float, ...]
    converged: bool = False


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
        self._grading = Grading.of(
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
        turns = 0 if self._score.tables.is_exact else min(_MOST_PRIORS, (cycles - 1) // _PRIOR_CYCLES)
        for _ in range(turns):
            start = self._relearned(point)
            point, cycles = self._climbed(start, tolerance, _PRIOR_CYCLES), cycles - _PRIOR_CYCLES
            if point.trace[-1] < start.trace[-1] + _SETTLED:
                break
        point = point if turns else self._relearned(point)
        return point if point.converged else self._climbed(point, tolerance, cycles)

    def _relearned(self, point: _Point) -> _Point:
        """The same point under a prior that is learned from its counts, less what the parameters themselves put there.

        Otherwise rows that few records observe, which lie at the prior's centre, would vouch for a stronger prior. With
        70% of the cells missing, this lowers the KL divergence by 10 to 20%.
        """
        shares, parents = observed_shares(self.dataset), self.model.parents
        seen = [max(_LEAST_SEEN, shares[child] * shares[list(own)].min(initial=1)) for child, own in enumerate(parents)]
        drawn = (1 - np.repeat(seen, self._sizes)) * self._row_sums(point.counts) * point.values
        self._set_prior(point.counts if self._score.tables.is_exact else (point.counts - drawn).clip(0))
        return point._replace(trace=(point.likelihood + self._penalty(point.values),), converged=False)

    def _set_prior(self, counts: Floats | None) -> None:
        """Without counts, a weak one: a prior learned from the blurred counts of a start would keep them blurred."""
        tables = [None] * len(self._sizes) if counts is None else self._split(counts)
        self._prior = self._flat(map(self._pseudo_counts, range(len(self._sizes)), tables, strict=True))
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
        self.clock.check()
        likelihood, counts = expected_counts(
            self._model_of(values), self.dataset, self.workers, MEMORY_LIMIT, self.clock
        )
        return _Point(values, self._flat(counts), likelihood, (*trace, likelihood + self._penalty(values)))

    def _penalty(self, values: Floats) -> float:
        return float((self._prior * np.log(values + 1e-300)).sum())

    def _maximised(self, point: _Point) -> Floats:
        return self._normalised(
            np.where(self._prior > 0, self._grading.pooled(point.counts, point.values) + self._prior, 1)
        )

    def _normalised(self, weights: Floats) -> Floats:
        return self._grading.interpolated(weights / self._row_sums(weights))

    def _row_sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._row_starts).repeat(self._widths)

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

        return Model(
            model.variables, map(family, range(len(self._sizes)), self._split(values), strict=True), trusted=True
        )

    def _result(self, point: _Point) -> Model:
        model = self._model_of(point.values)
        record = {"parameters": "exact EM", "converged": point.converged, "log_likelihood": point.likelihood}
        model.info["learning"] = record | {"trace": list(point.trace)}
        return model
