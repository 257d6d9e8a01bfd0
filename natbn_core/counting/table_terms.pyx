"""The part of a table's score that depends on the data: a sum over cells, less a sum over parent configurations."""

import numpy as np

cimport cython
from libc.stdint cimport int16_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells, crossed_counts, list_cells, list_crossed_cells, member_states
from natbn_core.common.loops cimport Doubles, padded
from natbn_core.counting.margins cimport Margin, has_margins, prepare_margins, sum_out
from natbn_core.counting.records cimport MOST_SLICED, Records
from natbn_core.counting.spreading cimport MOST_TALLIED, tally, tally_size
from natbn_core.counting.summing cimport (
    TABULATED, Kinds, SlotSums, Summand, add_counts, add_tallies, settle, slot_sums, summed
)
from natbn_core.nml.regret cimport log_regret

ctypedef fused slot_t:
    uint8_t
    double

# A sweep's sums for each slot, and the room in which a configuration's cells are crossed with the slots.
cdef struct Crossing:
    const Cells* cells
    const int16_t* levels  # (cell): the child's state.
    int n_sums
    SlotSums* of_cells  # (child's state), or one for all.
    SlotSums of_rows
    double most_tallied  # Counts up to this are held in bytes.
    double* counts
    double* totals
    uint8_t* tallies
    uint8_t* row_tallies


cdef inline double cell_exponent(TableTerms terms, const int* members, int n_members, double exponent) noexcept nogil:
    cdef int member
    for member in range(n_members * terms.shared):
        exponent = max(exponent / terms.records.sizes[members[member]], 1e-290)
    return exponent


cdef inline Exponents per_cell(TableTerms terms, const int* members, int n_members, Exponents whole) noexcept nogil:
    return Exponents(cell_exponent(terms, members, n_members, whole.each), whole.factors)


cdef double row_factor(Exponents exponents, int size) noexcept nogil:
    cdef double total = 0
    cdef int level
    for level in range(size if exponents.factors != NULL else 0):
        total += exponents.factors[level]
    return total or size


cdef inline Summand cell_summand(TableTerms terms, Exponents exponents, int level) noexcept nogil:
    cdef double factor = 1 if exponents.factors == NULL else exponents.factors[level]
    return Summand(exponents.each * factor, terms.records.whole, 0, NULL)


cdef inline Summand row_summand(TableTerms terms, Exponents exponents, int size) noexcept nogil:
    cdef Summand summand = Summand(exponents.each * row_factor(exponents, size), terms.records.whole, 0, NULL)
    if terms.regrets:
        summand.n_states = size
        if summand.whole and size <= MOST_SLICED:
            summand.regrets = terms.small_regrets + size * (TABULATED + 1)
    return summand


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
        total += summed(cell_summand(terms, exponents, level), counts + cell, starts[level + 1] - cell)
    return total


cdef double of_cells(TableTerms terms, const Cells* cells, Exponents exponents, Scratch scratch) except? -1 nogil:
    cdef double* totals = <double*> scratch.zeros(cells.n_configurations, sizeof(double))
    cdef int size = terms.records.sizes[cells.members[cells.n_members - 1]]
    cdef const uint8_t* opens = cells.opens
    cdef Py_ssize_t cell, row = -1
    for cell in range(cells.n):
        row += opens[cell]
        totals[row] += cells.counts[cell]
    cdef double term = -summed(row_summand(terms, exponents, size), totals, cells.n_configurations)
    if exponents.factors == NULL:
        return term + summed(cell_summand(terms, exponents, 0), cells.counts, cells.n)
    return term + by_level(terms, cells, exponents, scratch)


cdef double of_margin(TableTerms terms, const Margin* margin, Exponents exponents, int size) noexcept nogil:
    cdef double term = -summed(row_summand(terms, exponents, size), margin.totals, margin.n)
    cdef int level
    if exponents.factors == NULL:
        return term + summed(cell_summand(terms, exponents, 0), margin.counts, size * margin.n)
    for level in range(size):
        term += summed(cell_summand(terms, exponents, level), margin.counts + level * margin.n, margin.n)
    return term


cdef double of_members(
    TableTerms terms, const int* members, int n_members, Exponents exponent, Scratch scratch
) except? -1 nogil:
    cdef Py_ssize_t mark = scratch.mark
    cdef Cells cells
    list_cells(&cells, terms.records, members, n_members, scratch)
    cdef double term = of_cells(terms, &cells, per_cell(terms, members, n_members, exponent), scratch)
    scratch.release(mark)
    return term


cdef inline void add_bytes(const uint8_t* tallies, uint8_t* totals, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(n & ~63):
        totals[slot] += tallies[slot]


cdef inline void add_up(const slot_t* counts, Doubles totals, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(n):
        totals[slot] += counts[slot]


cdef inline SlotSums* sums_of(Crossing* job, Py_ssize_t cell) noexcept nogil:
    return job.of_cells + (job.levels[cell] if job.n_sums > 1 else 0)


cdef inline int tally_cell(
    Crossing* job, Records records, Py_ssize_t cell, uint8_t* out, Scratch scratch
) except -1 nogil:
    cdef const int* starts = job.cells.starts
    tally(records, job.cells.order + starts[cell], starts[cell + 1] - starts[cell], out)
    return add_tallies(sums_of(job, cell), out, <int> job.cells.counts[cell], scratch)


cdef int cross_row(Crossing* job, Records records, Py_ssize_t start, Py_ssize_t stop, Scratch scratch) except -1 nogil:
    """Add the terms of one configuration, which has the cells from `start` to `stop`."""
    cdef double total = 0
    cdef const double* crossed
    cdef Py_ssize_t cell
    for cell in range(start, stop):
        total += job.cells.counts[cell]
    if total <= job.most_tallied:
        tally_cell(job, records, start, job.row_tallies, scratch)
        for cell in range(start + 1, stop):
            tally_cell(job, records, cell, job.tallies, scratch)
            add_bytes(job.tallies, job.row_tallies, 64 * records.n_groups)
        return add_tallies(&job.of_rows, job.row_tallies, <int> total, scratch)
    memset(job.totals, 0, records.n_slots * sizeof(double))
    for cell in range(start, stop):
        if job.cells.counts[cell] <= job.most_tallied:
            tally_cell(job, records, cell, job.tallies, scratch)
            add_up(job.tallies, job.totals, records.n_slots)
        else:
            crossed = crossed_counts(job.cells, records, cell, job.counts)
            if crossed != job.counts:
                memcpy(job.counts, crossed, records.n_slots * sizeof(double))
            add_counts(sums_of(job, cell), job.counts, scratch)
            add_up(job.counts, job.totals, records.n_slots)
    return add_counts(&job.of_rows, job.totals, scratch)


cdef int with_each_sliced(
    TableTerms terms, const Cells* cells, const int16_t* levels, Exponents exponents, double* out, Scratch scratch
) except -1 nogil:
    """The term with each column that has bitsets as one more parent: a sum over that column's slots."""
    cdef Py_ssize_t width = 64 * terms.records.n_groups, start = 0, stop
    cdef int size = terms.records.sizes[cells.members[cells.n_members - 1]], level, slot, column
    cdef int n_sums = 1 if exponents.factors == NULL else size
    cdef double* sums = <double*> scratch.zeros(3 * width, sizeof(double))
    cdef uint8_t* tallies = <uint8_t*> scratch.zeros(2, tally_size(terms.records))
    cdef Crossing job = Crossing(
        cells, levels, n_sums, <SlotSums*> scratch.take(n_sums, sizeof(SlotSums)),
        slot_sums(row_summand(terms, exponents, size), terms.kinds, -1, sums),
        MOST_TALLIED if cells.order != NULL and terms.records.whole and n_sums <= MOST_SLICED else -1,
        sums + width, sums + 2 * width, tallies, tallies + tally_size(terms.records),
    )
    for level in range(n_sums):
        job.of_cells[level] = slot_sums(cell_summand(terms, exponents, level), terms.kinds, 1, sums)
    for stop in range(1, cells.n + 1):
        if cells.opens[stop]:
            # A configuration that saw one state of the child has likelihood 1, however it is split.
            if exponents.each or terms.regrets or stop - start > 1:
                cross_row(&job, terms.records, start, stop, scratch)
            start = stop
    settle(&job.of_rows)
    for level in range(n_sums):
        settle(job.of_cells + level)
    for column in range(terms.records.n_columns):
        out[column] = 0
        for slot in range(terms.records.first_slot[column], terms.records.first_slot[column + 1]):
            out[column] += sums[slot]
    return 0


cdef int without_each_parent(
    TableTerms terms, const Cells* cells, const int16_t* levels, Exponents exponent, double* out, Scratch scratch
) except -1 nogil:
    cdef int n = cells.n_members - 1, size = terms.records.sizes[cells.members[n]], parent, member
    cdef int* others = <int*> scratch.take(n + 1, sizeof(int))
    cdef bint by_margins = n and has_margins(cells, terms.records)
    cdef Margin margin
    if by_margins:
        prepare_margins(&margin, cells, levels, terms.records, scratch)
    for parent in range(n):
        for member in range(n):
            others[member] = cells.members[member + (member >= parent)]
        if by_margins:
            sum_out(&margin, terms.records, parent)
            out[cells.members[parent]] = of_margin(terms, &margin, per_cell(terms, others, n, exponent), size)
        else:
            out[cells.members[parent]] = of_members(terms, others, n, exponent, scratch)
    return 0


cdef Kinds kinds_of(Records records, bint shared, Scratch scratch) except *:
    """One kind for each size of column if the exponent is shared, and otherwise one for all."""
    cdef Py_ssize_t n_slots = padded(records.n_slots), slot
    cdef uint16_t* offsets = <uint16_t*> scratch.zeros(n_slots, sizeof(uint16_t))
    cdef uint8_t* divisors = <uint8_t*> scratch.take(MOST_SLICED, 1)
    cdef int column, n = 0, kind
    divisors[0] = 1
    for column in range(records.n_columns * shared):
        if records.sizes[column] <= MOST_SLICED:
            kind = 0
            while kind < n and divisors[kind] != records.sizes[column]:
                kind += 1
            divisors[kind], n = records.sizes[column], max(n, kind + 1)
            for slot in range(records.first_slot[column], records.first_slot[column + 1]):
                offsets[slot] = TABULATED * kind
    if n < 2:
        offsets = NULL
    return Kinds(n_slots, max(n, 1), divisors, offsets)


cdef double* regrets_of(Records records, Scratch scratch) except NULL:
    cdef double* table = <double*> scratch.zeros((MOST_SLICED + 1) * (TABULATED + 1), sizeof(double))
    cdef int size, count
    for size in {records.sizes[column] for column in range(records.n_columns)}:
        for count in range(TABULATED if size <= MOST_SLICED else 0):
            table[size * (TABULATED + 1) + count] = log_regret(size, count)
    return table


@cython.final
cdef class TableTerms:
    """The log Dirichlet integral of a family's counts or, for an exponent of 0, their maximised log-likelihood.

    Each cell has the whole Dirichlet exponent or, if `shared`, an equal share of it (BDeu).
    With `regrets`, each parent configuration pays its multinomial regret (fNML).
    """

    def __cinit__(self, Records records not None, bint shared=False, bint regrets=False):
        self.records, self.shared, self.regrets, self.scratch = records, shared, regrets, Scratch()
        self.kinds = kinds_of(records, shared, self.scratch)
        if regrets:
            self.small_regrets = regrets_of(records, self.scratch)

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
        cdef const int16_t* levels = levels_of(self, &cells, scratch)
        with_each_sliced(self, &cells, levels, per_cell(self, members, n, exponent), out, scratch)
        for member in range(n):
            other[member + 1] = members[member]
        for column in range(self.records.n_columns):
            if self.records.sizes[column] > MOST_SLICED:
                other[0] = column
                out[column] = of_members(self, other, n + 1, exponent, scratch)
        without_each_parent(self, &cells, levels, exponent, out, scratch)
        out[members[n - 1]] = of_cells(self, &cells, per_cell(self, members, n, exponent), scratch)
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
