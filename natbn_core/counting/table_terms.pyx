"""The part of a table's score that depends on the data: a sum over cells, less a sum over parent configurations."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells, crossed_counts, list_cells, list_crossed_cells
from natbn_core.common.loops cimport Doubles, inline_lgamma, inline_log
from natbn_core.counting.records cimport MOST_SLICED, Records
from natbn_core.nml.regret cimport log_regret

cdef struct Summing:
    Py_ssize_t n  # A multiple of 8.
    const double* counts
    const double* exponents  # NULL for n·log n.
    const double* bases  # lgamma of the exponents.
    double sign
    double* sums

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(add_terms)"
    void add_terms(Summing* job)


cdef inline void add_rising(Summing job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t at
    cdef double term
    for at in range(job.n & ~7):
        term = inline_lgamma(job.exponents[at] + job.counts[at]) - job.bases[at]
        sums[at] += job.sign * term if job.counts[at] > 0 else 0


cdef inline void add_entropies(Summing job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(job.n & ~7):
        sums[at] += job.sign * job.counts[at] * inline_log(job.counts[at] + 1e-300)


cdef void add_terms_body "add_terms_body"(void* raw) noexcept nogil:
    cdef Summing* job = <Summing*> raw
    if job.exponents == NULL:
        add_entropies(job[0], job.sums)
    else:
        add_rising(job[0], job.sums)


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + 7) & ~7


cdef inline double regret(TableTerms terms, int size, double count) noexcept nogil:
    if size <= MOST_SLICED and count < terms.small_regrets.shape[1] and count == <int> count:
        return terms.small_regrets[size, <int> count]
    return log_regret(size, count)


cdef inline double cell_exponent(TableTerms terms, const Cells* cells, double exponent) noexcept nogil:
    cdef int member
    for member in range(cells.n_members * terms.shared):
        exponent = max(exponent / terms.records.sizes[cells.members[member]], 1e-290)
    return exponent


cdef double summed(TableTerms terms, const double* counts, Py_ssize_t n, double exponent) noexcept nogil:
    cdef double chunk[64]
    cdef double exponents[64]
    cdef double bases[64]
    cdef double sums[64]
    cdef Summing job = Summing(0, &chunk[0], &exponents[0], &bases[0], 1, &sums[0])
    cdef Py_ssize_t start, at, width = min(64, padded(n))
    cdef double base = inline_lgamma(exponent) if exponent else 0, total = 0
    if not exponent:
        job.exponents = NULL
    for at in range(width):
        exponents[at], bases[at], sums[at] = exponent, base, 0
    for start in range((n + 63) // 64):
        job.n = min(64, padded(n - 64 * start))
        for at in range(job.n):
            chunk[at] = counts[64 * start + at] if 64 * start + at < n else 0
        add_terms(&job)
    for at in range(width):
        total += sums[at]
    return total


cdef double of_cells(TableTerms terms, const Cells* cells, double exponent, Scratch scratch) except? -1 nogil:
    cdef double* totals = <double*> scratch.zeros(cells.n_configurations, sizeof(double))
    cdef int size = terms.records.sizes[cells.members[cells.n_members - 1]]
    exponent = cell_exponent(terms, cells, exponent)
    cdef const uint8_t* opens = cells.opens
    cdef Py_ssize_t cell, row = -1
    for cell in range(cells.n):
        row += opens[cell]
        totals[row] += cells.counts[cell]
    cdef double term = summed(terms, cells.counts, cells.n, exponent)
    term -= summed(terms, totals, cells.n_configurations, size * exponent)
    for row in range(cells.n_configurations * terms.regrets):
        term -= regret(terms, size, totals[row])
    return term


cdef double of_members(
    TableTerms terms, const int* members, int n_members, double exponent, Scratch scratch
) except? -1 nogil:
    cdef Py_ssize_t mark = scratch.mark
    cdef Cells cells
    list_cells(&cells, terms.records, members, n_members, scratch)
    cdef double term = of_cells(terms, &cells, exponent, scratch)
    scratch.release(mark)
    return term


cdef int with_each_sliced(
    TableTerms terms, const Cells* cells, double exponent, double* out, Scratch scratch
) except -1 nogil:
    """The term with each column that has bitsets as one more parent: a sum over that column's slots."""
    cdef Py_ssize_t width = 64 * terms.records.n_groups, cell
    cdef double* room = <double*> scratch.zeros(8 * width, sizeof(double))
    cdef double* counts = room + width
    cdef double* totals = room + 2 * width
    cdef double* sums = room + 3 * width
    cdef int size = terms.records.sizes[cells.members[cells.n_members - 1]], n_slots = terms.records.n_slots
    cdef Summing of_cell = Summing(padded(n_slots), counts, NULL, NULL, 1, sums)
    cdef Summing of_row = Summing(padded(n_slots), totals, NULL, NULL, -1, sums)
    exponent = cell_exponent(terms, cells, exponent)
    if exponent:
        set_exponents(terms, &of_cell, exponent, room + 4 * width)
        set_exponents(terms, &of_row, size * exponent, room + 6 * width)
    cdef const double* crossed
    cdef int slot, column
    for cell in range(cells.n):
        crossed = crossed_counts(cells, terms.records, cell, room)
        for slot in range(n_slots):
            counts[slot] = crossed[slot]
            totals[slot] = crossed[slot] + (0 if cells.opens[cell] else totals[slot])
        # A configuration that saw one state of the child has likelihood 1, however it is split.
        if exponent or not (cells.opens[cell] and cells.opens[cell + 1]):
            add_terms(&of_cell)
            if cells.opens[cell + 1]:
                add_terms(&of_row)
        for slot in range(n_slots * terms.regrets * cells.opens[cell + 1]):
            sums[slot] -= regret(terms, size, totals[slot])
    for column in range(terms.records.n_columns):
        out[column] = 0
        for slot in range(terms.records.first_slot[column], terms.records.first_slot[column + 1]):
            out[column] += sums[slot]
    return 0


cdef void set_exponents(TableTerms terms, Summing* job, double exponent, double* room) noexcept nogil:
    cdef double* bases = room + job.n
    cdef Py_ssize_t slot
    job.exponents, job.bases = room, bases
    cdef double exponents[MOST_SLICED + 1]
    cdef double gammas[MOST_SLICED + 1]
    cdef int size
    for size in range(1, MOST_SLICED + 1):
        if terms.divisors_seen >> size & 1:
            exponents[size] = exponent / size
            gammas[size] = inline_lgamma(exponents[size])
    for slot in range(job.n):
        room[slot], bases[slot] = exponents[terms.divisors[slot]], gammas[terms.divisors[slot]]


@cython.final
cdef class TableTerms:
    """The log Dirichlet integral of a family's counts or, for an exponent of 0, their maximised log-likelihood.

    Each cell has the whole Dirichlet exponent or, if `shared`, an equal share of it (BDeu).
    With `regrets`, each parent configuration pays its multinomial regret (fNML).
    """

    def __cinit__(self, Records records not None, bint shared=False, bint regrets=False):
        self.records, self.shared, self.regrets = records, shared, regrets
        cdef double[:, ::1] table = np.full((MOST_SLICED + 1, <int> min(records.total + 1, 1024) * regrets), np.nan)
        cdef int column, size
        cdef Py_ssize_t count
        for column in range(records.n_columns * regrets):
            size = records.sizes[column]
            if size <= MOST_SLICED and table[size, 0] != table[size, 0]:
                for count in range(table.shape[1]):
                    table[size, count] = log_regret(size, count)
        self.small_regrets = table
        self.divisors, self.divisors_seen = np.ones(64 * records.n_groups + 1, np.uint8), 2
        for column in range(records.n_columns * shared):
            for count in range(records.first_slot[column], records.first_slot[column + 1]):
                self.divisors[count] = records.sizes[column]
                self.divisors_seen |= <uint64_t> 1 << records.sizes[column]

    def best(self, parents not None, int child, exponents not None):
        """The highest term of one family under any of the exponents, and that exponent."""
        cdef Scratch scratch = Scratch()
        cdef int* members = self.records.members(parents, child, scratch)
        cdef int n_members = len(parents) + 1, n = len(exponents), at
        cdef double* given = <double*> scratch.take(n, sizeof(double))
        cdef double best = -INFINITY, chosen = 0, term
        cdef Cells cells
        for at in range(n):
            given[at] = exponents[at]
        with nogil:
            list_cells(&cells, self.records, members, n_members, scratch)
            for at in range(n):
                term = of_cells(self, &cells, given[at], scratch)
                if term > best:
                    best, chosen = term, given[at]
        return best, chosen

    cdef int sweep(self, const int* members, int n, double exponent, double* out, Scratch scratch) except -1 nogil:
        """`neighbours`, for the n columns of a family."""
        cdef Py_ssize_t mark = scratch.mark
        cdef int* other = <int*> scratch.take(n + 1, sizeof(int))
        cdef int column, member
        cdef Cells cells
        list_crossed_cells(&cells, self.records, members, n, scratch)
        with_each_sliced(self, &cells, exponent, out, scratch)
        for member in range(n):
            other[member + 1] = members[member]
        for column in range(self.records.n_columns):
            if self.records.sizes[column] > MOST_SLICED:
                other[0] = column
                out[column] = of_members(self, other, n + 1, exponent, scratch)
        for column in range(n - 1):
            for member in range(n - 1):
                other[member] = members[member + (member >= column)]
            out[members[column]] = of_members(self, other, n - 1, exponent, scratch)
        out[members[n - 1]] = of_cells(self, &cells, exponent, scratch)
        scratch.release(mark)
        return 0

    def neighbours(self, parents not None, int child, double exponent):
        """By column, the term with that column added to the parents or taken away; at `child`, the family's own."""
        cdef Scratch scratch = Scratch()
        cdef int* members = self.records.members(parents, child, scratch)
        cdef int n_members = len(parents) + 1
        terms = np.empty(self.records.n_columns)
        cdef double[::1] out = terms
        with nogil:
            self.sweep(members, n_members, exponent, &out[0], scratch)
        return terms


def best_strength(const double[:, ::1] counts not None, const double[:, ::1] base, strengths not None):
    """The factor on the Dirichlet exponents `base`, by default all 1, that gives a table's rows the most evidence."""
    if base is not None and (base.shape[0] != counts.shape[0] or base.shape[1] != counts.shape[1]):
        raise ValueError("there must be an exponent for each count")
    cdef const double[::1] factors = np.array(strengths, np.float64)
    evidence = np.zeros(len(factors))
    cdef double[::1] sums = evidence
    cdef double total, mass, exponent
    cdef Py_ssize_t row, state
    with nogil:
        for row in range(counts.shape[0]):
            total = mass = 0
            for state in range(counts.shape[1]):
                exponent = 1 if base is None else base[row, state]
                total, mass = total + counts[row, state], mass + exponent
                add_evidence(&sums[0], factors, exponent, counts[row, state], 1)
            add_evidence(&sums[0], factors, mass, total, -1)
    return factors[<Py_ssize_t> evidence.argmax()]


cdef inline void add_evidence(
    double* sums, const double[::1] factors, double exponent, double count, double sign
) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(factors.shape[0] if count > 0 else 0):
        sums[at] += sign * (inline_lgamma(factors[at] * exponent + count) - inline_lgamma(factors[at] * exponent))
