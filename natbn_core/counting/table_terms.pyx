"""The part of a table's score that depends on the data: a sum over cells, less a sum over parent configurations."""

import numpy as np

cimport cython
from libc.stdint cimport int16_t, uint8_t, uint64_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells, crossed_counts, list_cells, list_crossed_cells, member_states
from natbn_core.common.loops cimport Doubles, inline_lgamma, inline_log, padded
from natbn_core.counting.records cimport MOST_SLICED, Records
from natbn_core.nml.regret cimport log_regret

cdef struct Summing:
    Py_ssize_t n  # A multiple of 8.
    const double* counts
    const double* exponents  # NULL if all are `exponent`.
    const double* bases  # lgamma of the exponents.
    double exponent, base  # An exponent of 0 stands for n·log n.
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


cdef inline void add_even_rising(Summing job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t at
    cdef double term
    for at in range(job.n & ~7):
        term = inline_lgamma(job.exponent + job.counts[at]) - job.base
        sums[at] += job.sign * term if job.counts[at] > 0 else 0


cdef inline void add_entropies(Summing job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(job.n & ~7):
        sums[at] += job.sign * job.counts[at] * inline_log(job.counts[at] + 1e-300)


cdef void add_terms_body "add_terms_body"(void* raw) noexcept nogil:
    cdef Summing* job = <Summing*> raw
    if job.exponents != NULL:
        add_rising(job[0], job.sums)
    elif job.exponent:
        add_even_rising(job[0], job.sums)
    else:
        add_entropies(job[0], job.sums)


cdef inline Summing summing(Py_ssize_t n, double* counts, double exponent, double sign, double* sums) noexcept nogil:
    return Summing(padded(n), counts, NULL, NULL, exponent, inline_lgamma(exponent) if exponent else 0, sign, sums)


cdef inline double regret(TableTerms terms, int size, double count) noexcept nogil:
    if size <= MOST_SLICED and count < terms.small_regrets.shape[1] and count == <int> count:
        return terms.small_regrets[size, <int> count]
    return log_regret(size, count)


cdef inline double cell_exponent(TableTerms terms, const Cells* cells, double exponent) noexcept nogil:
    cdef int member
    for member in range(cells.n_members * terms.shared):
        exponent = max(exponent / terms.records.sizes[cells.members[member]], 1e-290)
    return exponent


cdef double summed(const double* counts, Py_ssize_t n, double exponent) noexcept nogil:
    cdef double chunk[64]
    cdef double sums[64]
    cdef Summing job = summing(0, chunk, exponent, 1, sums)
    cdef Py_ssize_t start, at, width = min(64, padded(n))
    cdef double total = 0
    for at in range(width):
        sums[at] = 0
    for start in range((n + 63) // 64):
        job.n = min(64, padded(n - 64 * start))
        for at in range(job.n):
            chunk[at] = counts[64 * start + at] if 64 * start + at < n else 0
        add_terms(&job)
    for at in range(width):
        total += sums[at]
    return total


cdef double row_factor(Exponents exponents, int size) noexcept nogil:
    cdef double total = 0
    cdef int level
    for level in range(size if exponents.factors != NULL else 0):
        total += exponents.factors[level]
    return total or size


cdef int16_t* levels_of(TableTerms terms, const Cells* cells, Scratch scratch) except NULL nogil:
    cdef int16_t* levels = <int16_t*> scratch.take(cells.n + 1, sizeof(int16_t))
    member_states(cells, terms.records, cells.n_members - 1, True, levels)
    return levels


cdef double by_level(TableTerms terms, const Cells* cells, Exponents exponents, Scratch scratch) except? -1 nogil:
    """The cells are sorted by the child's state, and each state's are then summed under its own exponent."""
    cdef int size = terms.records.sizes[cells.members[cells.n_members - 1]], level
    cdef const int16_t* levels = levels_of(terms, cells, scratch)
    cdef Py_ssize_t* starts = <Py_ssize_t*> scratch.zeros(size + 2, sizeof(Py_ssize_t))
    cdef double* counts = <double*> scratch.take(cells.n, sizeof(double))
    cdef double total = 0
    cdef Py_ssize_t cell
    for cell in range(cells.n):
        starts[levels[cell] + 2] += 1
    for level in range(size):
        starts[level + 2] += starts[level + 1]
    for cell in range(cells.n):
        counts[starts[levels[cell] + 1]] = cells.counts[cell]
        starts[levels[cell] + 1] += 1
    for level in range(size):
        cell = starts[level]
        total += summed(counts + cell, starts[level + 1] - cell, exponents.each * exponents.factors[level])
    return total


cdef double of_cells(TableTerms terms, const Cells* cells, Exponents exponents, Scratch scratch) except? -1 nogil:
    cdef double* totals = <double*> scratch.zeros(cells.n_configurations, sizeof(double))
    cdef int size = terms.records.sizes[cells.members[cells.n_members - 1]]
    cdef double exponent = cell_exponent(terms, cells, exponents.each)
    cdef const uint8_t* opens = cells.opens
    cdef Py_ssize_t cell, row = -1
    for cell in range(cells.n):
        row += opens[cell]
        totals[row] += cells.counts[cell]
    cdef double term = -summed(totals, cells.n_configurations, row_factor(exponents, size) * exponent)
    if exponents.factors == NULL:
        term += summed(cells.counts, cells.n, exponent)
    else:
        term += by_level(terms, cells, exponents, scratch)
    for row in range(cells.n_configurations * terms.regrets):
        term -= regret(terms, size, totals[row])
    return term


cdef double of_members(
    TableTerms terms, const int* members, int n_members, Exponents exponent, Scratch scratch
) except? -1 nogil:
    cdef Py_ssize_t mark = scratch.mark
    cdef Cells cells
    list_cells(&cells, terms.records, members, n_members, scratch)
    cdef double term = of_cells(terms, &cells, exponent, scratch)
    scratch.release(mark)
    return term


cdef int with_each_sliced(
    TableTerms terms, const Cells* cells, Exponents exponents, double* out, Scratch scratch
) except -1 nogil:
    """The term with each column that has bitsets as one more parent: a sum over that column's slots."""
    cdef Py_ssize_t width = 64 * terms.records.n_groups, cell
    cdef double* room = <double*> scratch.zeros(8 * width, sizeof(double))
    cdef double* counts = room + width
    cdef double* totals = room + 2 * width
    cdef double* sums = room + 3 * width
    cdef int size = terms.records.sizes[cells.members[cells.n_members - 1]], n_slots = terms.records.n_slots
    cdef double exponent = cell_exponent(terms, cells, exponents.each)
    cdef Summing of_cell = summing(n_slots, counts, exponent, 1, sums)
    cdef Summing of_row = summing(n_slots, totals, row_factor(exponents, size) * exponent, -1, sums)
    if exponent and terms.shared:
        set_exponents(terms, &of_cell, exponent, room + 4 * width)
        set_exponents(terms, &of_row, size * exponent, room + 6 * width)
    cdef const int16_t* levels = NULL if exponents.factors == NULL else levels_of(terms, cells, scratch)
    cdef const double* crossed
    cdef int slot, column
    for cell in range(cells.n):
        crossed = crossed_counts(cells, terms.records, cell, room)
        for slot in range(n_slots):
            counts[slot] = crossed[slot]
            totals[slot] = crossed[slot] + (0 if cells.opens[cell] else totals[slot])
        if levels != NULL:
            of_cell = summing(n_slots, counts, exponent * exponents.factors[levels[cell]], 1, sums)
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

    def term(self, parents not None, int child, double exponent):
        """The term of one family."""
        cdef Scratch scratch = Scratch()
        cdef int* members = self.records.members(parents, child, scratch)
        cdef int n_members = len(parents) + 1
        cdef double term
        with nogil:
            term = of_members(self, members, n_members, Exponents(exponent, NULL), scratch)
        return term

    cdef int sweep(self, const int* members, int n, Exponents exponent, double* out, Scratch scratch) except -1 nogil:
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

    def neighbours(self, parents not None, int child, double exponent, const double[::1] factors=None):
        """By column, the term with that column added to the parents or taken away; at `child`, the family's own.

        `factors` multiply the exponent of each of the child's states.
        """
        cdef Scratch scratch = Scratch()
        cdef int* members = self.records.members(parents, child, scratch)
        cdef int n_members = len(parents) + 1
        if factors is not None and (factors.shape[0] != self.records.sizes[child] or self.shared or not exponent):
            raise ValueError("factors are for a whole exponent, and there must be one for each state of the child")
        cdef Exponents exponents = Exponents(exponent, NULL)
        if factors is not None:
            exponents.factors = &factors[0]
        terms = np.empty(self.records.n_columns)
        cdef double[::1] out = terms
        with nogil:
            self.sweep(members, n_members, exponents, &out[0], scratch)
        return terms
