"""Weighted draws added up into estimates. Islands are independent, so their spread gives the errors."""

from collections.abc import Sequence
from math import hypot, inf, log, prod, sqrt
from typing import NamedTuple

import numpy as np

from natbn.inference.approximate.task import Draws, Sampler, Task
from natbn.inference.compiled import Compiled
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question
from natbn_core.arrays import Floats
from natbn_core.inference.tallies import tally

MOST_JOINT_CELLS = 2**20
_ROUNDING = 1e-12
# A state that few effective samples reached is uncertain by about so many of them, not by nothing. Where families are
# nearly deterministic, a sampler with unbounded weights may reach a rare state ten times too seldom.
_UNSEEN, _UNSEEN_IF_ROUGH = 2.0, 20.0


class Estimate(NamedTuple):
    """What the approximate engine returns."""

    probabilities: Floats
    errors: Floats
    log_evidence: float
    log_error: float
    samples: float
    """How many independent draws it is worth."""
    method: str

    def posterior(self, compiled: Compiled, question: Question) -> Posterior:
        """The marginals as users get them."""
        samples = self.samples if self.samples < inf else None
        return Posterior(
            compiled, question, self.probabilities, self.log_evidence, self.errors, self.log_error, samples, self.method
        )


class Wanted:
    """The probabilities to estimate: the marginals of some variables, end to end, or their `joint` distribution."""

    def __init__(self, task: Task, variables: Sequence[int], *, joint: bool = False) -> None:
        self.task, self._variables, self._joint = task, np.array(variables, np.int32), joint
        compiled = task.compiled
        self._shape = sizes = [compiled.sizes[at] for at in variables]
        self._outer = task.outer if np.isin(self._variables, task.outer).any() else task.outer[:0]
        self.size, self.cost = prod(sizes) if joint else sum(sizes), 0.15 * sum(sizes) + task.row_cost(self._outer)
        owners = np.repeat(self._variables, sizes)
        self.places = compiled.places(variables)
        self._inner = np.isin(owners, task.inner)
        self.all_inner = not joint and not len(self._outer)
        self.known = np.isin(owners, list(task.question.states)) | (np.repeat(sizes, sizes) == 1)
        if joint:
            self.known = np.ones(sizes, bool)
            self.known[tuple(task.question.states.get(at, slice(None)) for at in variables)] = False
            self.known = self.known.ravel()

    def sums(self, draws: Draws, weights: Floats, islands: int, key: int) -> Floats:
        """The weight of each probability in each island."""
        codes = self.task.forward(draws.codes, self._outer, key)
        if self._joint:
            cells = np.arange(islands).repeat(len(codes) // islands)
            for variable, size in zip(self._variables, self._shape, strict=True):
                cells = cells * size + codes[:, variable]
            return np.bincount(cells, weights, islands * self.size).astype(float).reshape(islands, -1)
        sums = np.zeros((islands, self.size))
        if self.size:
            tally(self.task.compiled.packed, codes, weights, self._variables, sums)
        if draws.marginals is not None:
            totals = weights.reshape(islands, -1).sum(axis=1, keepdims=True)
            sums[:, self._inner] = totals * draws.marginals[:, self.places[self._inner]]
        return sums


class Tally(NamedTuple):
    """Sums over islands of their weights z and their weighted counts a. Weights are divided by exp(`scale`)."""

    islands: int = 0
    rows: int = 0
    scale: float = -inf
    z: float = 0.0
    zz: float = 0.0
    ww: float = 0.0
    """Of the rows' own weights."""
    a: Floats = np.zeros(1)
    az: Floats = np.zeros(1)
    aa: Floats = np.zeros(1)

    @classmethod
    def of(cls, wanted: Wanted, draws: Draws, islands: int, key: int) -> Tally:
        """The tally of some draws."""
        if (scale := float(draws.logs.max())) == -inf:
            return cls(islands, len(draws.logs))
        weights = np.exp(draws.logs - scale)
        z, a = weights.reshape(islands, -1).sum(axis=1), wanted.sums(draws, weights, islands, key)
        squares = (z * z).sum(), (weights * weights).sum()
        return cls(islands, len(weights), scale, z.sum(), *squares, a.sum(0), (a * z[:, None]).sum(0), (a * a).sum(0))

    def plus(self, other: Tally) -> Tally:
        """The tally of both."""
        high, low = (self, other) if self.scale > other.scale else (other, self)
        shrink = np.exp(low.scale - high.scale) if low.z else 0.0
        square = shrink * shrink
        return Tally(
            high.islands + low.islands,
            high.rows + low.rows,
            high.scale,
            high.z + shrink * low.z,
            high.zz + square * low.zz,
            high.ww + square * low.ww,
            high.a + shrink * low.a,
            high.az + square * low.az,
            high.aa + square * low.aa,
        )

    @property
    def effective_islands(self) -> float:
        """How many islands of equal weight these are worth."""
        return self.z**2 / self.zz if self.z else 0.0

    def estimate(self, wanted: Wanted, sampler: Sampler) -> Estimate:
        """Ratios of sums, with errors by the delta method."""
        bias, method = sampler.bias, sampler.name
        unseen = _UNSEEN_IF_ROUGH if sampler.ceiling is None and wanted.task.rough else _UNSEEN
        if self.effective_islands < 1.01:
            log_evidence = self.scale + log(self.z / self.rows) if self.z else -inf
            return Estimate(np.zeros(wanted.size), np.full(wanted.size, 0.5), log_evidence, 1.0, 1.0, method)
        means, unbiasing = np.minimum(self.a / self.z, 1), 1 / (1 - 1 / self.effective_islands)
        variances = unbiasing * np.maximum(self.aa - 2 * means * self.az + means**2 * self.zz, 0) / self.z**2
        samples = self.z**2 / self.ww
        if (total := variances[~wanted.known].sum()) > 0:
            samples = max(1.0, min(samples, (means * (1 - means)).sum() / total))
        errors = np.sqrt(np.minimum(variances + (unseen / samples) ** 2, 0.25)) + bias / 3
        errors[wanted.known], means[wanted.known] = 0, means[wanted.known].round()
        spread = sqrt(unbiasing * max(0, 1 / self.effective_islands - 1 / self.islands))
        log_error = hypot(spread, _ROUNDING if sampler.ceiling == -inf else unseen / self.rows) + bias / 3
        return Estimate(means, errors, self.scale + log(self.z / self.rows), log_error, float(samples), method)
