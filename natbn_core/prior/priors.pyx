"""The priors of a table: what evidence one gives a family, and a guess at the same for each neighbouring family."""

import numpy as np

from libc.math cimport INFINITY

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.table_terms cimport Exponents, TableTerms, of_members
from natbn_core.prior.correlations cimport TrendScreen
from natbn_core.prior.hierarchy cimport Evidence, weigh_records
from natbn_core.prior.seen cimport Seen, see_records

# The even prior that stands in for the learned one in hill climbing, and in screening for a first parent.
cdef double SHARP_EXPONENT = 0.35
# A first parent is also screened with this exponent about the margin, which shows weak dependence in many states.
cdef double WEAK_EXPONENT = 8
# A centre whose evidence trails the other's by this many nats is not followed to the neighbours.
cdef double FAR_BEHIND = 30


cdef class EvenPrior:
    """One Dirichlet exponent for all cells. With 0, the evidence is the maximised likelihood."""

    def __cinit__(self, TableTerms terms not None, double exponent=SHARP_EXPONENT):
        self.terms, self.exponent, self.records, self.is_exact = terms, exponent, terms.records, True

    cdef int weigh(self, const int* members, int n, Evidence* evidence, Scratch scratch) except -1 nogil:
        evidence.flat = of_members(self.terms, members, n, Exponents(self.exponent, NULL), scratch)
        evidence.sloped = -INFINITY
        return 0

    cdef int sweep(self, const int* members, int n, const Evidence* own, double* out, Scratch scratch) except -1 nogil:
        """By column, the evidence with that column added or taken away; at the child, the family's `own`."""
        return self.terms.sweep(members, n, Exponents(self.exponent, NULL), out, scratch)

    cdef Evidence weighed(self, const int* members, int n, Scratch scratch) except *:
        cdef Evidence evidence
        evidence.exponents = <double*> scratch.take(self.records.sizes[members[n - 1]], sizeof(double))
        with nogil:
            self.weigh(members, n, &evidence, scratch)
        return evidence

    def evidence(self, parents not None, int child):
        """A family's log marginal likelihood about one centre, and about a trend, which is −inf if it has none."""
        cdef Scratch scratch = Scratch()
        cdef Evidence evidence = self.weighed(self.records.members(parents, child, scratch), len(parents) + 1, scratch)
        return evidence.flat, evidence.sloped

    def neighbours(self, parents not None, int child):
        """By column, the evidence or a guess at it, with that column added or taken away; at `child`, unchanged."""
        cdef Scratch scratch = Scratch()
        cdef const int* members = self.records.members(parents, child, scratch)
        cdef int n = len(parents) + 1
        cdef Evidence own = Evidence(0, 0, NULL) if self.is_exact else self.weighed(members, n, scratch)
        cdef double[::1] out = np.empty(self.records.n_columns)
        with nogil:
            self.sweep(members, n, &own, &out[0], scratch)
        return out.base

    def head_start(self, int child):
        """What hill climbing under `exponent` must add to the evidence of a variable without parents.

        Rows of one record each cost an even prior nothing. So that they can't win where it only stands in for another,
        the margin is free as well.
        """
        return 0.0 if self.is_exact else self.terms.term((), child, 0) - self.terms.term((), child, self.exponent)


cdef class LearnedPrior(EvenPrior):
    """The hierarchical prior of "bayes", which learns its centre and its strength from each family."""

    def __cinit__(self, TableTerms terms not None):
        self.is_exact, self.screen = False, TrendScreen(self.records)

    cdef int weigh(self, const int* members, int n, Evidence* evidence, Scratch scratch) except -1 nogil:
        return weigh_records(evidence, self.records, members, n, scratch)

    cdef int sweep(self, const int* members, int n, const Evidence* own, double* out, Scratch scratch) except -1 nogil:
        """Guesses, which keep the family's own centre and strength."""
        cdef Py_ssize_t mark = scratch.mark
        cdef int n_columns = self.records.n_columns, child = members[n - 1], column
        cdef double* gains = <double*> scratch.take(n_columns, sizeof(double))
        cdef double sloped = own.flat if own.sloped == -INFINITY else own.sloped
        cdef Evidence alone
        if n == 1:
            self.sweep_first(child, own, out, scratch)
        elif own.flat > own.sloped - FAR_BEHIND:
            self.terms.sweep(members, n, Exponents(1, own.exponents), gains, scratch)
            for column in range(n_columns):
                out[column] = own.flat + gains[column] - gains[child]
        else:
            for column in range(n_columns):
                out[column] = -INFINITY
        if sloped > own.flat - FAR_BEHIND:
            self.screen.screen(members, n, gains, scratch)
            for column in range(n_columns):
                out[column] = max(out[column], sloped + gains[column])
        if n == 2:
            alone.exponents = <double*> scratch.take(self.records.sizes[child], sizeof(double))
            self.weigh(&child, 1, &alone, scratch)
            out[members[0]] = alone.flat
        out[child] = best_of(own)
        scratch.release(mark)
        return 0

    cdef int sweep_first(self, int child, const Evidence* own, double* out, Scratch scratch) except -1 nogil:
        cdef int size = self.records.sizes[child], at
        cdef double* weak = <double*> scratch.take(self.records.n_columns, sizeof(double))
        cdef Seen seen
        self.terms.sweep(&child, 1, Exponents(self.exponent, NULL), out, scratch)
        if size < 3:
            return 0
        see_records(&seen, self.records, &child, 1, scratch)
        for at in range(size):
            seen.margin[at] += 0.5
        cdef double each = WEAK_EXPONENT * size / (seen.total + 0.5 * size)
        self.terms.sweep(&child, 1, Exponents(each, seen.margin), weak, scratch)
        cdef double shift = own.flat - of_members(self.terms, &child, 1, Exponents(0, NULL), scratch)
        for at in range(self.records.n_columns):
            out[at] = max(out[at], weak[at] + shift)
        return 0
