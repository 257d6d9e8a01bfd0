"""Frequency tables of a family: by bitsets where cells are few, by scattering, and by sorting where they are many."""

import numpy as np

from libc.stdint cimport int16_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.bitcount cimport bit_cost, count_bits, crossed_bit_cost
from natbn_core.counting.indexing cimport CHUNK, index_chunk, read_digits, table_size
from natbn_core.counting.records cimport Records, code_at, has_rows, run_length, weight_of
from natbn_core.counting.spreading cimport AHEAD, spread

cdef extern from * nogil:
    int __builtin_ctzll(uint64_t)
    void __builtin_prefetch(const void*)

cdef enum:
    SCATTER_CYCLES = 3  # For each record.
    SORT_CYCLES = 10  # For each record, and one more for each 64 slots that it is then crossed with.
    CACHED_BYTES = 1 << 22  # Of `rows`, beyond which waiting for memory makes that 1.75 times as much.
    MOST_SCATTERED = 1 << 20  # Cells of a full table, which then takes up to 8 MB.
    MOST_SPARSE = 32  # Its cells for each record, which keeps clearing it linear in the records.

ctypedef fused count_t:
    int
    double


cdef void index_all(Records records, const int* members, int n_members, uint32_t* indices) noexcept nogil:
    cdef Py_ssize_t chunk
    for chunk in range((records.n + CHUNK - 1) // CHUNK):
        index_chunk(records, members, n_members, CHUNK * chunk, indices + CHUNK * chunk)


cdef inline Py_ssize_t add_chunk(
    const uint32_t* indices, const double* weights, Py_ssize_t n, count_t* table, uint32_t* met
) noexcept nogil:
    """Unless `met` is NULL, list there the cells that were empty, and return their number."""
    cdef Py_ssize_t at, n_met = 0
    cdef uint32_t index
    for at in range(n):
        index = indices[at]
        if met != NULL:
            met[n_met] = index
            n_met += table[index] == 0
        if count_t is int:
            table[index] += 1
        else:
            table[index] += 1 if weights == NULL else weights[at]
    return n_met


cdef void scatter(
    Records records, const int* members, int n_members, count_t* table, uint32_t* indices, uint64_t* occupied
) noexcept nogil:
    """Add the records to a full table: their number to one of ints, their weight to one of doubles.

    Unless NULL, `indices` gets each record's cell, and `occupied` a bit for each cell that has any.
    """
    cdef uint32_t own[CHUNK]
    cdef uint32_t met[CHUNK]
    cdef uint32_t* part
    cdef const double* weights = NULL
    cdef Py_ssize_t chunk, start, at
    for chunk in range((records.n + CHUNK - 1) // CHUNK):
        start = CHUNK * chunk
        part = &own[0] if indices == NULL else indices + start
        if records.weights != NULL:
            weights = &records.weights[start]
        index_chunk(records, members, n_members, start, part)
        if occupied == NULL:
            add_chunk(part, weights, min(CHUNK, records.n - start), table, NULL)
        else:
            for at in range(add_chunk(part, weights, min(CHUNK, records.n - start), table, met)):
                occupied[met[at] >> 6] |= <uint64_t> 1 << (met[at] & 63)


cdef int list_table(
    Cells* cells, Records records, const count_t* table, uint64_t* occupied, Scratch scratch
) except -1 nogil:
    """The cells of a full table that are not empty. Unless NULL, `occupied` has their bits."""
    cdef Py_ssize_t size = <Py_ssize_t> table_size(records, cells.members, cells.n_members)
    cdef Py_ssize_t most = min(size, records.n) + 1, n = 0, n_rows = 0, at
    cdef int* indices = <int*> scratch.take(most, 2 * sizeof(int) + 1)
    cdef int* firsts = indices + most
    cdef uint8_t* opens = <uint8_t*> (firsts + most)
    cdef uint64_t word
    if occupied == NULL:
        for at in range(size):
            indices[n] = at
            n += table[at] > 0
    else:
        for at in range((size + 63) // 64):
            word = occupied[at]
            while word:
                indices[n] = 64 * at + __builtin_ctzll(word)
                n, word = n + (table[indices[n]] > 0), word & (word - 1)
    cdef double* counts = <double*> scratch.take(n + 1, sizeof(double))
    # A product with this, shifted by 40, divides by the child's size exactly: indices and sizes are below 2^20.
    cdef uint64_t reciprocal = (<uint64_t> 1 << 40) // records.sizes[cells.members[cells.n_members - 1]] + 1
    cdef Py_ssize_t row, last = -1
    for at in range(n):
        counts[at], firsts[n_rows], row = table[indices[at]], indices[at], indices[at] * reciprocal >> 40
        opens[at], n_rows, last = row != last, n_rows + (row != last), row
    opens[n] = True
    cells.n, cells.n_configurations, cells.counts, cells.opens = n, n_rows, counts, opens
    cells.indices, cells.first_indices = indices, firsts
    return 0


cdef int list_by_bits(Cells* cells, Records records, bint crossed, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t size = <Py_ssize_t> table_size(records, cells.members, cells.n_members)
    cdef double* table = <double*> scratch.zeros(size, sizeof(double))
    if crossed:
        cells.joint = <double*> scratch.zeros(size * records.n_slots, sizeof(double))
    count_bits(records, cells.members, cells.n_members, table, cells.joint, scratch)
    return list_table(cells, records, table, NULL, scratch)


cdef int list_scattered(
    Cells* cells, Records records, count_t* table, uint32_t* indices, Scratch scratch
) except -1 nogil:
    """By way of an empty full table. A sparse one is not searched for its cells."""
    cdef Py_ssize_t size = <Py_ssize_t> table_size(records, cells.members, cells.n_members)
    cdef uint64_t* occupied = <uint64_t*> scratch.zeros((size + 63) // 64, 8) if 2 * size > records.n else NULL
    scatter(records, cells.members, cells.n_members, table, indices, occupied)
    return list_table(cells, records, table, occupied, scratch)


cdef int* new_order(Records records, Scratch scratch) except NULL nogil:
    cdef int* order = <int*> scratch.take(records.n + AHEAD, sizeof(int))
    memset(order + records.n, 0, AHEAD * sizeof(int))
    return order


cdef void weigh_cells(Cells* cells, Records records) noexcept nogil:
    """The counts of sorted cells."""
    cdef Py_ssize_t cell, at, n
    for cell in range(cells.n):
        at, cells.counts[cell] = cells.starts[cell], 0
        while at < cells.starts[cell + 1]:
            n = run_length(records, cells.order + at, cells.starts[cell + 1] - at)
            cells.counts[cell] += n * weight_of(records, cells.order[at])
            at += n


cdef int list_counted(Cells* cells, Records records, Scratch scratch) except -1 nogil:
    """With the records in order, by one counting sort."""
    cdef Py_ssize_t size = <Py_ssize_t> table_size(records, cells.members, cells.n_members), at
    cdef int* heads = <int*> scratch.zeros(size, sizeof(int))
    cdef uint32_t* indices = <uint32_t*> scratch.take(records.n, sizeof(uint32_t))
    cdef int* order = new_order(records, scratch)
    list_scattered(cells, records, heads, indices, scratch)
    cdef int* starts = <int*> scratch.take(cells.n + 1, sizeof(int))
    cdef int head = 0
    for at in range(cells.n):
        starts[at] = heads[cells.indices[at]] = head
        head += <int> cells.counts[at]
    starts[cells.n] = head
    for at in range(records.n):
        head = heads[indices[at]]
        heads[indices[at]] = head + 1
        order[head] = at
        __builtin_prefetch(order + head + AHEAD)  # Halves this loop's time on 200,000 records.
    cells.order, cells.starts = order, starts
    if records.weights != NULL:
        weigh_cells(cells, records)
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
        index_all(records, cells.members + start, stop - start, keys)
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
        index_all(records, cells.members + start, stop - start, keys)
        for at in range(1, n):
            changes[at] |= flag * (keys[order[at]] != keys[order[at - 1]])
        flag, stop = 2, start
        while start and table_size(records, cells.members + start - 1, stop - start + 1) < 2.0 ** 32:
            start -= 1
    changes[0] = 2
    scratch.release(mark)
    return 0


cdef int index_cells(Cells* cells, Records records, Scratch scratch) except -1 nogil:
    """Give sorted cells their indices, from which `member_states` reads in vectors."""
    cdef int* indices = <int*> scratch.take(2 * cells.n + 1, sizeof(int))
    cdef int* firsts = indices + cells.n
    cdef Py_ssize_t mark = scratch.mark, cell, row = 0
    cdef uint32_t* by_record = <uint32_t*> scratch.take(records.n, sizeof(uint32_t))
    index_all(records, cells.members, cells.n_members, by_record)
    for cell in range(cells.n):
        indices[cell] = firsts[row] = by_record[cells.order[cells.starts[cell]]]
        row += cells.opens[cell]
    scratch.release(mark)
    cells.indices, cells.first_indices = indices, firsts
    return 0


cdef int list_sorted(Cells* cells, Records records, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t n = 0, at
    cdef uint8_t* opens = <uint8_t*> scratch.zeros(records.n + 1, 1)
    cdef int* starts = <int*> scratch.take(records.n + 1, sizeof(int))
    cdef uint8_t change
    cells.order = new_order(records, scratch)
    sort_records(cells, records, opens, scratch)
    for at in range(records.n):
        change = opens[at]
        starts[n], opens[n] = at, change >> 1
        n += change != 0
    starts[n], opens[n] = records.n, True
    cells.n, cells.starts, cells.opens, cells.counts = n, starts, opens, <double*> scratch.take(n, sizeof(double))
    for at in range(n):
        cells.n_configurations += opens[at]
    weigh_cells(cells, records)
    if table_size(records, cells.members, cells.n_members) < 2.0 ** 31:
        index_cells(cells, records, scratch)
    return 0


cdef inline bint can_scatter(Records records, double size) noexcept nogil:
    return size <= min(MOST_SPARSE * records.n, MOST_SCATTERED)


cdef int list_cells(Cells* cells, Records records, const int* members, int n_members, Scratch scratch) except -1 nogil:
    """Count a family, in time and memory that are linear in the records however wide it is."""
    cells[0] = Cells(members, n_members, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    cdef double size = table_size(records, members, n_members)
    if not can_scatter(records, size):
        return list_sorted(cells, records, scratch)
    if bit_cost(records, members, n_members) < SCATTER_CYCLES:
        return list_by_bits(cells, records, False, scratch)
    if records.weights == NULL:
        return list_scattered(cells, records, <int*> scratch.zeros(<Py_ssize_t> size, sizeof(int)), NULL, scratch)
    return list_scattered(cells, records, <double*> scratch.zeros(<Py_ssize_t> size, sizeof(double)), NULL, scratch)


cdef int list_crossed_cells(
    Cells* cells, Records records, const int* members, int n_members, Scratch scratch
) except -1 nogil:
    """As `list_cells`, and ready for `crossed_counts`."""
    cells[0] = Cells(members, n_members, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    cdef bint cached = records.n * records.line * ((records.n_groups + 7) // 8) < CACHED_BYTES
    if crossed_bit_cost(records, members, n_members) < (SORT_CYCLES + records.n_groups) * (1 if cached else 1.75):
        return list_by_bits(cells, records, True, scratch)
    if not has_rows(records):
        with gil:
            records.slice_rows()
    if can_scatter(records, table_size(records, members, n_members)):
        return list_counted(cells, records, scratch)
    return list_sorted(cells, records, scratch)


cdef const double* crossed_counts(const Cells* cells, Records records, Py_ssize_t cell, double* room) noexcept nogil:
    """A cell's count with each slot. `room` holds 64 · n_groups values."""
    if cells.joint != NULL:
        return cells.joint + <Py_ssize_t> cells.indices[cell] * records.n_slots
    spread(records, cells.order + cells.starts[cell], cells.starts[cell + 1] - cells.starts[cell], room)
    return room


cdef void member_states(const Cells* cells, Records records, int member, bint each_cell, int16_t* out) noexcept nogil:
    """A member's state in each cell, or in each parent configuration. `out` needs one entry to spare."""
    cdef int column = cells.members[member]
    cdef Py_ssize_t cell, n = 0
    if cells.indices != NULL:
        read_digits(
            cells.indices if each_cell else cells.first_indices, cells.n if each_cell else cells.n_configurations,
            table_size(records, cells.members + member + 1, cells.n_members - member - 1), records.sizes[column], out,
        )
        return
    for cell in range(cells.n):
        out[n] = code_at(records, column, cells.order[cells.starts[cell]])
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
        if bit_cost(records, members, n_members) < SCATTER_CYCLES:
            count_bits(records, members, n_members, &counts[0], NULL, scratch)
        else:
            scatter(records, members, n_members, &counts[0], NULL, NULL)
    return table
