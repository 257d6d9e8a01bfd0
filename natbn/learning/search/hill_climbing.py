"""Hill climbing over arcs: Algorithms 1 to 3 of Xiang and Sun. Each round applies the best single operation."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from math import inf

import numpy as np

from natbn.clock import OutOfTime
from natbn.learning.search.candidates import Candidate
from natbn.learning.search.searching import Search, Task
from natbn.model.graph import Parents
from natbn_core.arrays import Floats
from natbn_core.search.climbing import TableClimb
from natbn_core.search.moves import Moves

_MOST_FITS = 12  # New parents that get a NAT fit, each time that a family changes.
_WORTH_THREADS = 1e6  # Cells of data, below which a sweep is over before the GIL has changed hands.


def climb_tables(task: Task, start: Parents) -> Parents:
    """A local optimum among tables under an even prior, or the graph reached when the time runs out."""
    score, constraints, workers, clock = task.score, task.constraints, task.workers, task.clock
    barred, most = constraints.barred(), constraints.max_parents
    tables, head_start = score.tables, cache(score.tables.head_start)

    def penalties(parents: Sequence[int], child: int) -> Floats:
        by_column = score.penalties(parents, child)
        if len(parents) < 2:
            by_column[parents[0] if parents else child] += head_start(child)
        return by_column

    climb = TableClimb(tables.terms, tables.exponent, penalties, start, barred, most, score.tolerance)

    def checkpoint() -> None:
        clock.check()
        clock.report("hill climbing", lambda: climb.gain, "gain")

    with suppress(OutOfTime):
        threads = workers.count if score.records.n * len(start) > _WORTH_THREADS else 1
        workers.map(lambda _: climb.run(checkpoint), range(threads))
    return climb.parents


class HillClimbing(Search):
    """Adds, deletes and reverses arcs until none of these gains."""

    def first_graph(self, start: Parents, thorough: bool) -> Parents:
        return climb_tables(self.task, start) if self._is_exact else start

    @property
    def _is_exact(self) -> bool:
        return not self.has_nats and self.score.tables.is_exact

    def climb(self, fresh: bool, thorough: bool) -> None:
        if self._is_exact:
            if not fresh:
                self.take_up(climb_tables(self.task, self.graph()))
            return
        self._barred = self.constraints.barred().view(bool)
        moves = Moves(self.graph(), self.score.tolerance)
        changed = list(range(len(self.current)))
        while changed:
            for child, gains in zip(changed, self.workers.map(self._gains, changed), strict=True):
                moves.set_gains(child, gains)
            arcs = moves.best()
            changed = [child for _, child in arcs]
            for (parent, child), family in zip(arcs, [self._toggled(*arc) for arc in arcs], strict=True):
                self.current[child] = family
                moves.toggle(parent, child)
            self.clock.report("hill climbing", self.total)

    def _toggled(self, parent: int, child: int) -> Candidate:
        base, candidates = self.current[child], self.searches[child].candidates
        return candidates.removed(base, parent) if base.mask >> parent & 1 else candidates.added(base, parent)

    def _gains(self, child: int) -> Floats:
        """What toggling each arc into a family would gain. Additions that screening rules out get −inf."""
        search, base = self.searches[child], self.current[child]
        search.polish(base, 1)
        gains = np.full(len(self.current), -inf)
        # Most of the best hopes may be descendants, so a family whose fits are cheap tries more.
        hopeful = search.additions(base, -1, most=_MOST_FITS * (4 if len(base.parents) < 4 else 1))
        for parent in (*hopeful, *base.parents):
            gains[parent] = self._toggled(parent, child).score - base.score
        gains[self._barred[child]] = -inf
        return gains
