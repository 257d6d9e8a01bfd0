"""Frequency tables of a family: by bitsets where cells are few, by scattering, and by sorting where they are many."""

import numpy as np

from libc.stdint cimport int8_t, int16_t, uint8_t, uint32_t
from libc.string cimport memset

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.bitcount cimport bit_cost, count_bits
from natbn_core.common.codes cimport code_t
from natbn_core.common.loops cimport Doubles
from natbn_core.counting.records cimport Records, code_at, has_rows, rows_would_have_paid

cdef struct Keying:
    const void* codes
    bint wide
    Py_ssize_t n
    uint32_t size
    uint32_t* keys

cdef struct Spreading:
    const uint8_t* rows
    Py_ssize_t stride
    int n_groups
    const double* weights
    const int* records
    Py_ssize_t n
    double* out

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(append_digit)
    NATBN_DISPATCH(spread_rows)
    """
    void append_digit(Keying* job)
    void spread_rows(Spreading* job)


cdef inline void append_codes(const code_t* codes, uint32_t size, uint32_t* keys, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(n):
        keys[at] = keys[at] * size + codes[at]


cdef void append_digit_body "append_digit_body"(void* raw) noexcept nogil:
    cdef Keying* job = <Keying*> raw
    if job.wide:
        append_codes(<const int16_t*> job.codes, job.size, job.keys, job.n)
    else:
        append_codes(<const int8_t*> job.codes, job.size, job.keys, job.n)


cdef void fill_keys(
    Records records, const int* members, int n_members, Py_ssize_t start, Py_ssize_t n, uint32_t* keys
) noexcept nogil:
    """The index of n records in the full table of some columns."""
    cdef Keying job = Keying(NULL, records.wide, n, 0, keys)
    cdef int member
    memset(keys, 0, n * sizeof(uint32_t))
    for member in range(n_members):
        job.codes = <const char*> records.codes + (members[member] * records.n + start) * (1 + records.wide)
        job.size = records.sizes[members[member]]
        append_digit(&job)


cdef double table_size(Records records, const int* members, int n_members) noexcept nogil:
    cdef double size = 1
    cdef int member
    for member in range(n_members):
        size *= records.sizes[members[member]]
    return size


cdef int count_table(
    Records records, const int* members, int n_members, double* counts, Scratch scratch
) except -1 nogil:
    """Add a family's frequencies to its full table."""
    if bit_cost(records, members, n_members) < 2:
        return count_bits(records, members, n_members, counts, NULL, scratch)
    cdef uint32_t keys[2048]
    cdef Py_ssize_t chunk, n, at
    for chunk in range((records.n + 2047) // 2048):
        n = min(2048, records.n - 2048 * chunk)
        fill_keys(records, members, n_members, 2048 * chunk, n, keys)
        for at in range(n):
            counts[keys[at]] += 1 if records.weights == NULL else records.weights[2048 * chunk + at]
    return 0


cdef int list_table(Cells* cells, Records records, bint crossed, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t size = <Py_ssize_t> table_size(records, cells.members, cells.n_members), row, at
    cdef int n_states = records.sizes[cells.members[cells.n_members - 1]]
    cdef bint first
    cells.counts = <double*> scratch.zeros(size, sizeof(double))
    cells.place = <int*> scratch.take(size, sizeof(int))
    cells.opens = <uint8_t*> scratch.take(size + 1, 1)
    if crossed:
        cells.joint = <double*> scratch.zeros(size * records.n_slots, sizeof(double))
        count_bits(records, cells.members, cells.n_members, cells.counts, cells.joint, scratch)
    else:
        count_table(records, cells.members, cells.n_members, cells.counts, scratch)
    cdef Py_ssize_t n = 0
    cdef double count
    for row in range(size // n_states):
        first = True
        for at in range(row * n_states, (row + 1) * n_states):
            count = cells.counts[at]
            cells.counts[n], cells.place[n], cells.opens[n] = count, at, first
            n += count > 0
            first &= count == 0
        cells.n_configurations += not first
    cells.n, cells.opens[n] = n, True
    return 0


cdef int run_start(Records records, const int* members, int stop) noexcept nogil:
    """The start of the longest run of members before `stop` whose table is small enough for a counting sort."""
    cdef int start = stop - 1
    while start and table_size(records, members + start - 1, stop - start + 1) <= min(records.n, 16384):
        start -= 1
    return start


cdef int sort_records(Cells* cells, Records records, uint8_t* changes, Scratch scratch) except -1 nogil:
    """Radix-sort the records into `order`, and flag each that differs from the last: 2 or more if in a parent."""
    cdef Py_ssize_t n = records.n, mark = scratch.mark, size, at
    cdef uint32_t* keys = <uint32_t*> scratch.take(n, sizeof(uint32_t))
    cdef int* spare = <int*> scratch.take(n, sizeof(int))
    cdef int* order = cells.order
    cdef int* heads
    cdef int start, stop = cells.n_members
    for at in range(n):
        order[at] = at
    while stop:
        start = run_start(records, cells.members, stop)
        size = <Py_ssize_t> table_size(records, cells.members + start, stop - start)
        fill_keys(records, cells.members + start, stop - start, 0, n, keys)
        heads = <int*> scratch.zeros(size + 1, sizeof(int))
        for at in range(n):
            spare[at] = order[at]
            heads[keys[at] + 1] += 1
        for at in range(size):
            heads[at + 1] += heads[at]
        for at in range(n):
            order[heads[keys[spare[at]]]] = spare[at]
            heads[keys[spare[at]]] += 1
        stop = start
    cdef uint8_t flag = 1
    start, stop = cells.n_members - 1, cells.n_members
    while stop:
        fill_keys(records, cells.members + start, stop - start, 0, n, keys)
        for at in range(1, n):
            changes[at] |= flag * (keys[order[at]] != keys[order[at - 1]])
        flag, stop = 2, start
        while start and table_size(records, cells.members + start - 1, stop - start + 1) < 2.0 ** 32:
            start -= 1
    changes[0] = 2
    scratch.release(mark)
    return 0


cdef int list_sorted(Cells* cells, Records records, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t n = 0, at, cell
    cdef uint8_t* opens = <uint8_t*> scratch.zeros(records.n + 1, 1)
    cdef int* place = <int*> scratch.take(records.n + 1, sizeof(int))
    cdef uint8_t change
    cells.order = <int*> scratch.take(records.n, sizeof(int))
    sort_records(cells, records, opens, scratch)
    for at in range(records.n):
        change = opens[at]
        place[n], opens[n] = at, change >> 1
        n += change != 0
    place[n], opens[n] = records.n, True
    cells.n, cells.place, cells.opens = n, place, opens
    cells.counts = <double*> scratch.zeros(n, sizeof(double))
    for cell in range(n):
        cells.n_configurations += opens[cell]
        if records.weights == NULL:
            cells.counts[cell] = place[cell + 1] - place[cell]
        else:
            for at in range(place[cell], place[cell + 1]):
                cells.counts[cell] += records.weights[cells.order[at]]
    return 0


cdef int list_cells(Cells* cells, Records records, const int* members, int n_members, Scratch scratch) except -1 nogil:
    """Count a family, in time and memory that are linear in the records however wide it is."""
    cells[0] = Cells(members, n_members, 0, 0, NULL, NULL, NULL, NULL, NULL)
    if table_size(records, members, n_members) <= min(3 * records.n + 64, 1 << 20):
        return list_table(cells, records, False, scratch)
    return list_sorted(cells, records, scratch)


cdef int list_crossed_cells(
    Cells* cells, Records records, const int* members, int n_members, Scratch scratch
) except -1 nogil:
    """As `list_cells`, and ready for `crossed_counts`."""
    cells[0] = Cells(members, n_members, 0, 0, NULL, NULL, NULL, NULL, NULL)
    cdef double n_bitsets = max(records.n_slots - records.n_columns, records.n_slots / 2.0) + 8
    cdef double by_bits = bit_cost(records, members, n_members) * n_bitsets
    # Sorting takes about 25 cycles a record, and twice that out of cache.
    cdef double by_rows = (25 + 2 * records.n_groups) * (1 + (records.n > 50000))
    if by_bits < by_rows or not (has_rows(records) or rows_would_have_paid(records, by_bits - by_rows)):
        return list_table(cells, records, True, scratch)
    if not has_rows(records):
        with gil:
            records.slice_rows()
    return list_sorted(cells, records, scratch)


cdef inline void tally_group(
    const uint8_t* rows, uint8_t bit, const int* records, Py_ssize_t n, double weight, bint first, Doubles out
) noexcept nogil:
    cdef uint8_t tally[64]
    cdef const uint8_t* row
    cdef Py_ssize_t at, slot
    for slot in range(64):
        tally[slot] = 0
    for at in range(n):
        row = rows + 64 * <Py_ssize_t> records[at]
        for slot in range(64):
            tally[slot] += <uint8_t> (row[slot] & bit) == bit
    if first:
        for slot in range(64):
            out[slot] = weight * tally[slot]
    else:
        for slot in range(64):
            out[slot] += weight * tally[slot]


cdef void spread_rows_body "spread_rows_body"(void* raw) noexcept nogil:
    """Count 64 slots at once, a byte each, over runs of up to 255 records of one weight."""
    cdef Spreading job = (<Spreading*> raw)[0]
    cdef Py_ssize_t start = 0, stop, at
    cdef double weight = 1
    cdef int group
    while start < job.n:
        stop = min(start + 255, job.n)
        if job.weights != NULL:
            weight, at = job.weights[job.records[start]], start + 1
            while at < stop and job.weights[job.records[at]] == weight:
                at += 1
            stop = at
        for group in range(job.n_groups):
            tally_group(
                job.rows + group // 8 * job.stride, 1 << group % 8, job.records + start, stop - start,
                weight, start == 0, job.out + 64 * group,
            )
        start = stop


cdef const double* crossed_counts(const Cells* cells, Records records, Py_ssize_t cell, double* room) noexcept nogil:
    """A cell's count with each slot. `room` holds 64 · n_groups values."""
    if cells.joint != NULL:
        return cells.joint + <Py_ssize_t> cells.place[cell] * records.n_slots
    cdef Spreading job = Spreading(
        records.rows, 64 * records.n, records.n_groups, records.weights,
        cells.order + cells.place[cell], cells.place[cell + 1] - cells.place[cell], room,
    )
    spread_rows(&job)
    return room


cdef void member_states(const Cells* cells, Records records, int member, bint each_cell, int16_t* out) noexcept nogil:
    """A member's state in each cell, or in each parent configuration. `out` needs one entry to spare."""
    cdef int column = cells.members[member]
    cdef uint32_t size = records.sizes[column], stride = 1
    cdef Py_ssize_t cell, n = 0
    if cells.order == NULL:
        stride = <uint32_t> table_size(records, cells.members + member + 1, cells.n_members - member - 1)
    for cell in range(cells.n):
        if cells.order == NULL:
            out[n] = <uint32_t> cells.place[cell] // stride % size
        else:
            out[n] = code_at(records, column, cells.order[cells.place[cell]])
        n += each_cell | cells.opens[cell + 1]


def frequencies(Records records not None, parents not None, int child):
    """A family's frequency table: one axis a parent, then the child."""
    cdef Scratch scratch = Scratch()
    cdef int n_members = len(parents) + 1
    cdef int* members = records.members(parents, child, scratch)
    if table_size(records, members, n_members) >= 2.0 ** 31:
        raise ValueError("the table is too large")
    table = np.zeros([records.sizes[members[member]] for member in range(n_members)])
    cdef double[::1] counts = table.reshape(-1)
    with nogil:
        count_table(records, members, n_members, &counts[0], scratch)
    return table
