"""Many records at once, each with its own missing cells."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from natbn.clock import Clock
from natbn.errors import ImpossibleEvidence
from natbn.inference.compiled import Compiled
from natbn.inference.exact.plans import MEMORY_LIMIT, too_large
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats
from natbn_core.inference.incomplete import Incomplete
from natbn_core.inference.observed import add_observed

_MOST_ROWS = 2**15  # Of a task, so that Ctrl-C is seen.
_FEW_STATES = 32
_WAY_OUT = "raise memory_limit, or allow an estimate with a tolerance above 0"


class Batch:
    """Records, and the one job that is run on them exactly. `totals` then holds each row's log-probability.

    A row that does not fit the memory limit is an error. If the batch is to `persist`, it is left with NaN for a total.
    """

    def __init__(
        self,
        compiled: Compiled,
        codes: Codes,
        workers: Workers,
        memory_limit: float = MEMORY_LIMIT,
        *,
        persist: bool = False,
        clock: Clock | None = None,
    ) -> None:
        self.compiled, self.workers, self._persist, self._clock, self._done = compiled, workers, persist, clock, 0
        self.memory_limit = memory_limit
        if 1 in compiled.sizes:  # Nothing about a constant is ever unknown.
            codes = codes.copy(order="F")
            codes[:, np.equal(compiled.sizes, 1)] = 0
        self.codes, self.totals = codes, np.zeros(len(codes))
        self._children = np.arange(len(compiled.sizes), dtype=np.int32)
        self.refused: dict[int, float] = {}
        """By the first row of a span: the bytes that one of its rows would need."""

    def run_span(
        self,
        start: int,
        stop: int,
        job: Callable[[Incomplete], None],
        weights: Floats | None = None,
        counts: Floats | None = None,
    ) -> None:
        """Add up the families that some rows observe in full, and give the rest to `job`."""
        packed, codes = self.compiled.packed, self.codes
        add_observed(packed, self.compiled.logs, self._children, codes, start, stop, self.totals, weights, counts)
        if codes[start:stop].min() < 0:
            rest = Incomplete(packed, codes, start, stop, self.totals, self.memory_limit / 8, self._persist, self._tick)
            job(rest)
            if rest.refused:
                self.refused[start] = rest.refused

    def _tick(self, rows: int) -> None:
        if self._clock is not None:
            self._done += rows
            self._clock.check()
            self._clock.show(f"about {self._done:,} of {len(self.codes):,} rows")

    def _spans(self) -> list[tuple[int, int]]:
        return [
            (start, min(start + _MOST_ROWS, last))
            for first, last in self.workers.spans(len(self.codes), 512)
            for start in range(first, last, _MOST_ROWS)
        ]

    def run(self, job: Callable[[Incomplete], None]) -> None:
        """`run_span` on all rows."""
        self.workers.map(lambda span: self.run_span(*span, job), self._spans())

    def check_size(self, way_out: str = _WAY_OUT) -> None:
        """Refuse the first row that did not fit the memory limit."""
        if self.refused and not self._persist:
            row = int(np.isnan(self.totals).argmax())
            what = f"row {row + 1:,}, with {np.count_nonzero(self.codes[row] < 0):,} missing cells,"
            raise too_large(what, self.refused[min(self.refused)], self.memory_limit, way_out)

    def log_likelihood(self) -> Floats:
        """The log-probability of each row's observed cells."""
        self.run(Incomplete.likelihood)
        self.check_size()
        return self.totals

    def posteriors(self, target: int) -> Floats:
        """Each row's posterior of a variable that all of them miss."""
        posteriors = np.ones((len(self.codes), self.compiled.sizes[target]))
        if 1 < self.compiled.sizes[target] <= _FEW_STATES:
            self._settle_blankets(target, posteriors)
        self.run(lambda rest: rest.predict(target, posteriors))
        self.check_size()
        check_possible(self.totals)
        return posteriors

    def _settle_blankets(self, target: int, posteriors: Floats) -> None:
        """Answer the rows that observe the target's Markov blanket by trying each state, a column at a time.

        That takes a tenth of the work of a tree for each row. Such a row then gets its likeliest state,
        which leaves it possible just if it was.
        """
        compiled, parents = self.compiled, self.compiled.model.parents
        children = [child for child, own in enumerate(parents) if child == target or target in own]
        blanket = list({member for child in children for member in (*parents[child], child)} - {target})
        families, logs = np.array(children, np.int32), np.zeros(posteriors.shape[::-1])
        codes = self.codes = self.codes.copy(order="F")

        def settle(start: int, stop: int) -> None:
            for state, own in enumerate(logs):
                codes[start:stop, target] = state
                add_observed(compiled.packed, compiled.logs, families, codes, start, stop, own)
            found, seen = logs[:, start:stop], codes.T[blanket, start:stop].min(axis=0, initial=0) == 0
            codes[start:stop, target] = np.where(seen, found.argmax(axis=0), -1)
            with np.errstate(invalid="ignore"):  # An impossible row is refused later.
                weights = np.exp(found - found.max(axis=0))
            posteriors[start:stop] = (weights / weights.sum(axis=0)).T

        self.workers.map(lambda span: settle(*span), self._spans())

    def marginals(self, places: NDArray[np.intp], size: int) -> Floats:
        """An array of this size, in which the posterior of each missing cell starts at its place, unless that is −1."""
        posteriors = np.ones(size)
        self.run(lambda rest: rest.marginals(places, posteriors))
        self.check_size()
        check_possible(self.totals)
        return posteriors

    def drawn(self, draws: int, key: int) -> Codes:
        """Each row `draws` times, with its missing cells drawn. Cells that are impossible, or left out, stay."""
        codes = np.repeat(self.codes.T, draws, axis=1).T
        self.run(lambda rest: rest.draw(codes, draws, key))
        return codes

    def imputed(self, method: str, key: int) -> Codes:
        """The rows, filled by one of the methods of `Network.impute`."""
        if method == "sample":
            codes = self.drawn(1, key)
        else:
            codes = self.codes.copy(order="F")
            self.run(lambda rest: rest.choose(codes, method == "joint"))
        self.check_size('method="marginal" may need less; or ' * (method == "joint") + _WAY_OUT)
        check_possible(self.totals)
        return codes


def check_possible(totals: Floats) -> None:
    """Refuse the first row whose log-probability is −∞."""
    if (impossible := totals == -np.inf).any():
        raise impossible_row(int(impossible.argmax()))


def impossible_row(row: int) -> ImpossibleEvidence:
    """The error for a row, counted from 0, that is proven impossible."""
    return ImpossibleEvidence(f"row {row + 1:,} has probability 0 under the network; correct it, or leave it out")
