"""The choice between an exact answer and an estimate, row by row."""

from collections.abc import Callable
from functools import cached_property
from math import inf
from typing import Self

import numpy as np
from numpy.typing import NDArray

from natbn.clock import Clock
from natbn.data.dataset import Dataset
from natbn.errors import ImpossibleEvidence, TooLarge
from natbn.inference.compiled import Compiled
from natbn.inference.exact import queries
from natbn.inference.exact.batches import Batch, impossible_row
from natbn.inference.gaps import Gaps
from natbn.inference.limits import Limits
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question
from natbn.inference.results import Weighed, with_errors
from natbn.inference.sampling import random_key, records_of
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats

_ROW_BUDGET = 2e7  # Nanoseconds of counted work for each search for a row's explanation.


class Rows:
    """One job on some records. Those that are too large for the batch's own trees are asked one by one."""

    def __init__(self, compiled: Compiled, codes: Codes, limits: Limits) -> None:
        self._compiled, self._codes, self._limits = compiled, codes, limits
        self._workers, self._clock = Workers(limits.threads), Clock(progress=None)
        self._batch = Batch(
            compiled, codes, self._workers, limits.memory_limit, persist=limits.tolerance > 0, clock=self._clock
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clock.__exit__()  # First, since that stops the threads.
        self._workers.__exit__()

    @cached_property
    def _key(self) -> int:
        return random_key(self._limits.seed)

    def log_likelihood(self) -> Floats:
        """As `Network.log_likelihood`."""

        def answer(question: Question, key: int, workers: Workers) -> tuple[float, float]:
            try:
                posterior = self._posterior(question._replace(targets=()), key, workers)
            except ImpossibleEvidence:
                return -inf, 0.0
            return posterior.log_evidence, posterior.log_evidence_error

        logs = self._batch.log_likelihood()
        if not self._batch.refused:
            return logs
        errors = np.zeros(len(logs))
        for rows, found in self._each(answer):
            logs[rows], errors[rows] = found
        return with_errors(logs, errors if errors.any() else None)

    def posteriors(self, target: int) -> Floats:
        """As `Network.predict_proba`."""

        def answer(question: Question, key: int, workers: Workers) -> Posterior:
            return self._posterior(question._replace(targets=(target,)), key, workers)

        posteriors, errors = self._batch.posteriors(target), None
        for rows, found in self._each(answer):
            posteriors[rows] = found.probabilities
            if found.standard_errors is not None:
                errors = np.zeros(posteriors.shape) if errors is None else errors
                errors[rows] = found.standard_errors
        return with_errors(posteriors, errors)

    def marginals(self, gaps: Gaps) -> Weighed:
        """The posterior of each cell that is missing in `gaps`. Only the rows' weights have errors."""
        posteriors = self._batch.marginals(gaps.places, gaps.starts[-1])
        logs, errors, first = self._batch.totals.copy(), np.zeros(len(self._codes)), self._compiled.first_state
        for rows, found in self._each(self._posterior):
            logs[rows], errors[rows] = found.log_evidence, 0 if found.exact else max(found.log_evidence_error, 1e-12)
            for row, at in np.argwhere(gaps.codes[rows] < 0).tolist():
                start = gaps.places[rows[row], at]
                posteriors[start : start + gaps.sizes[at]] = found.probabilities[first[at] : first[at + 1]]
        return Weighed.of(logs, posteriors, errors, None)

    def imputed(self, method: str) -> Dataset:
        """As `Network.impute`."""
        estimated = np.zeros(len(self._codes), bool)
        answer = {"joint": self._explanation, "marginal": self._modes, "sample": self._draws}[method]
        codes = self._batch.imputed(method, self._key)
        for rows, (states, exact) in self._each(answer, counted=True):
            codes[rows], estimated[rows] = np.where(codes[rows] < 0, states, codes[rows]), not exact
        return records_of(self._compiled.model.variables, codes, estimated)

    def _each[Result](self, answer: Callable[..., Result], *, counted: bool = False) -> list[tuple[list[int], Result]]:
        """The rows that the batch left, equal ones together, with their answers. No other row affects one's answer."""
        if not self._batch.refused:
            return []
        from hashlib import blake2b

        key, groups = self._key, dict[bytes, list[int]]()
        for row in np.flatnonzero(np.isnan(self._batch.totals)).tolist():
            groups.setdefault(self._batch.codes[row].tobytes(), []).append(row)
        # Each of a few rows gets all threads. Many rows get one each.
        shared, done = len(groups) < 2 * self._workers.count, iter(range(len(groups)))

        def solve(group: tuple[bytes, list[int]]) -> tuple[list[int], Result]:
            cells, rows = group
            states = {at: state for at, state in enumerate(self._batch.codes[rows[0]].tolist()) if state >= 0}
            own = key ^ int.from_bytes(blake2b(cells, digest_size=8).digest())
            self._clock.check()
            self._clock.topic = f"row {next(done) + 1:,} of {len(groups):,} that need more than a small tree"
            arguments = Question(states, frozenset(), {}, 0.0, None), own, self._workers if shared else Workers(1)
            try:
                return rows, answer(*arguments, len(rows)) if counted else answer(*arguments)
            except ImpossibleEvidence:
                raise impossible_row(rows[0]) from None
            except TooLarge as error:
                raise TooLarge(f"row {rows[0] + 1:,}: {error}") from None

        return (Workers(1) if shared else self._workers).map(solve, groups.items())

    def _posterior(self, question: Question, key: int, workers: Workers) -> Posterior:
        from natbn.inference.approximate.methods import estimate

        if (exact := queries.by_findings(self._compiled, question, self._limits.memory_limit)) is not None:
            return exact
        return estimate(self._compiled, question, self._limits, key, workers, self._clock).posterior(
            self._compiled, question
        )

    def _modes(self, question: Question, key: int, workers: Workers, _: int) -> tuple[NDArray[np.intp], bool]:
        posterior = self._posterior(question, key, workers)
        marginals = np.split(posterior.probabilities, self._compiled.first_state[1:-1])
        return np.array([own.argmax() for own in marginals]), posterior.exact

    def _explanation(self, question: Question, key: int, workers: Workers, _: int) -> tuple[NDArray[np.intp], bool]:
        from natbn.inference.approximate.explanations import explain
        from natbn.inference.approximate.task import Task

        leaders = explain(
            Task(self._compiled, question, self._limits.memory_limit), _ROW_BUDGET, key, workers, self._clock
        )
        return np.array(leaders.found[0].states), leaders.exact

    def _draws(self, question: Question, key: int, workers: Workers, count: int) -> tuple[Codes, bool]:
        from natbn.inference.approximate.draws import draws

        return draws(self._compiled, question, count, self._limits, key, workers, self._clock)
