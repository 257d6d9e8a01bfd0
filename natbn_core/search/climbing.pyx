"""Hill climbing among tables, with no Python between one sweep and the next.

Each move changes a family, whose neighbours must then be swept before the next move can be chosen. A thread
that would wait for such a sweep takes the family of a likely later move instead. That changes no result.
"""

from threading import Lock
from time import sleep

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.table_terms cimport Exponents, TableTerms
from natbn_core.search.moves cimport NOTHING, STALE, Moves
from natbn_core.search.penalties cimport Penalties


@cython.final
@cython.internal
cdef class Sweep:
    cdef Scratch scratch
    cdef int* members
    cdef int n_members
    cdef double* gains  # (column): the penalties on the way in, and the gains in the whole score on the way out.
    cdef bint done


@cython.final
cdef class TableClimb:
    """Any number of threads may `run` it at once.

    It climbs under the even prior of `score.tables`. `barred` (child, parent) marks the arcs that may not be toggled.
    """

    cdef TableTerms terms
    cdef double exponent
    cdef Penalties penalties
    cdef double* head_starts  # (child): what its family gets while it has no parents.
    cdef object lock
    cdef const uint8_t[:, ::1] barred
    cdef int max_parents
    cdef Moves moves
    cdef dict sweeps  # By family: its parents, rising, and then its child.
    cdef list stale  # The families whose gains the next move waits for.
    cdef Scratch scratch
    cdef int* ahead  # (child): the new parent, plus 1, with which it was last swept ahead.
    cdef bint over
    cdef readonly double gain  # Of all moves so far.

    def __cinit__(self, score not None, start not None, const uint8_t[:, ::1] barred not None, int max_parents):
        self.terms, self.exponent, self.penalties = score.tables.terms, score.tables.exponent, Penalties(score)
        cdef int n = self.terms.records.n_columns
        if len(start) != n or barred.shape[0] != n or barred.shape[1] != n:
            raise ValueError("start and barred must cover every column")
        self.barred, self.max_parents, self.moves = barred, max_parents, Moves(start, score.tolerance)
        self.sweeps, self.lock = {}, Lock()
        self.stale, self.scratch = [self.family(child, NOTHING) for child in range(n)], Scratch()
        self.ahead = <int*> self.scratch.zeros(n, sizeof(int))
        self.head_starts = <double*> self.scratch.take(n, sizeof(double))
        for child in range(n):
            self.head_starts[child] = score.tables.head_start(child)

    @property
    def parents(self):
        """Of each column, rising."""
        return [self.family(child, NOTHING)[:self.moves.n_parents[child]] for child in range(self.moves.n)]

    cdef tuple family(self, int child, int newcomer):
        cdef list members = [self.moves.parents[at, child] for at in range(self.moves.n_parents[child])]
        if newcomer != NOTHING:
            members.append(newcomer)
        members.sort()
        members.append(child)
        return tuple(members)

    cdef Sweep begin(self, tuple family):
        cdef Sweep sweep = Sweep.__new__(Sweep)
        parents, child = family[:len(family) - 1], family[len(family) - 1]
        sweep.scratch, sweep.n_members = Scratch(), len(family)
        sweep.members = self.terms.records.members(parents, child, sweep.scratch)
        sweep.gains = <double*> sweep.scratch.take(self.moves.n, sizeof(double))
        self.penalise(sweep.members, sweep.n_members - 1, sweep.gains)
        self.sweeps[family] = sweep
        return sweep

    cdef int penalise(self, const int* members, int k, double* out) except -1:
        """By column, the penalty of a family of `k` parents with that column toggled; at the child, its own."""
        cdef const int* sizes = self.terms.records.sizes
        cdef int child = members[k], column, size = 0
        cdef double rows = 1, added = 0
        for column in members[:k]:
            rows *= sizes[column]
        for column in range(self.moves.n):
            if sizes[column] != size:
                size, added = sizes[column], self.penalties.of(False, rows * sizes[column], sizes[child], k + 1)
            out[column] = added
        for column in members[:k]:
            out[column] = self.penalties.of(False, rows / sizes[column], sizes[child], k - 1)
        out[child] = self.penalties.of(False, rows, sizes[child], k)
        if k < 2:
            out[members[0]] += self.head_starts[child]
        return 0

    cdef Sweep next_sweep(self):
        """Make every move that the finished sweeps allow. Then begin the most urgent sweep, if there is one."""
        cdef Sweep sweep
        cdef int child, parent
        cdef Py_ssize_t at
        while not self.over:
            for at in reversed(range(len(self.stale))):
                sweep = self.sweeps.get(self.stale[at])
                if sweep is None:
                    return self.begin(self.stale[at])
                if sweep.done:
                    child = sweep.members[sweep.n_members - 1]
                    memcpy(&self.moves.gains[child, 0], sweep.gains, self.moves.n * sizeof(double))
                    self.moves.addition[child], self.ahead[child] = STALE, 0
                    del self.sweeps[self.stale.pop(at)]
            if self.stale:
                return self.sweep_ahead()
            for parent, child in self.moves.best():
                self.gain += self.moves.gains[child, parent]
                self.moves.toggle(parent, child)
                self.moves.addition[child] = NOTHING
                self.stale.append(self.family(child, NOTHING))
            self.over = not self.stale
        return None

    cdef Sweep sweep_ahead(self):
        """Of two opposite arcs, only the one that `Moves.best` would take is likely."""
        cdef Moves moves = self.moves
        cdef int child, parent, best = NOTHING
        cdef double bar = 0, gain
        for child in range(moves.n):
            parent = moves.best_addition(child)
            if parent == NOTHING or self.ahead[child] == parent + 1 or moves.gains[child, parent] <= bar:
                continue
            gain = moves.gains[child, parent] + (moves.tolerance if child > parent else -moves.tolerance)
            if gain > moves.gains[parent, child] or moves.reaches(parent, child):
                best, bar = child, moves.gains[child, parent]
        if best == NOTHING:
            return None
        self.ahead[best] = moves.addition[best] + 1
        family = self.family(best, moves.addition[best])
        return self.sweep_ahead() if family in self.sweeps else self.begin(family)

    cdef int finish(self, Sweep sweep, double* terms, Scratch scratch) except -1 nogil:
        cdef int child = sweep.members[sweep.n_members - 1], column, at
        self.terms.sweep(sweep.members, sweep.n_members, Exponents(self.exponent, NULL), terms, scratch)
        cdef double own = terms[child] + sweep.gains[child]
        cdef bint full = sweep.n_members > self.max_parents
        for column in range(self.moves.n):
            terms[column] += sweep.gains[column] - own
            sweep.gains[column] = -INFINITY if full or self.barred[child, column] else terms[column]
        for at in range(sweep.n_members - 1):
            if not self.barred[child, sweep.members[at]]:
                sweep.gains[sweep.members[at]] = terms[sweep.members[at]]
        return 0

    def run(self, checkpoint not None):
        """Climb to a local optimum. `checkpoint` is called now and then, and stops all threads if it raises."""
        cdef Scratch scratch = Scratch()
        cdef double* terms = <double*> scratch.take(self.moves.n, sizeof(double))
        cdef Sweep sweep
        cdef double cells = INFINITY
        try:
            while not self.over:
                if cells > 1e7:
                    cells = 0
                    checkpoint()
                with self.lock:
                    sweep = self.next_sweep()
                if sweep is not None:
                    with nogil:
                        self.finish(sweep, terms, scratch)
                    sweep.done = True
                    cells += <double> self.terms.records.n * self.moves.n
                elif not self.over:
                    sleep(1e-5)
        finally:
            self.over = True
