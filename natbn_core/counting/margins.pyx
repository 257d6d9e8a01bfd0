"""A family's counts without one of its parents, from its own cells instead of the records."""

from libc.stdint cimport int16_t, uint64_t
from libc.string cimport memset

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells, member_states
from natbn_core.counting.indexing cimport table_size
from natbn_core.counting.records cimport Records


cdef bint has_margins(const Cells* cells, Records records) noexcept nogil:
    """Whether indices are exact, and a margin is not so sparse that counting the records again is cheaper."""
    cdef Py_ssize_t size = cells.n_configurations * records.sizes[cells.members[cells.n_members - 1]]
    return table_size(records, cells.members, cells.n_members) < 2.0 ** 53 and size <= 4 * cells.n + records.n


cdef int prepare_margins(
    Margin* margin, const Cells* cells, const int16_t* levels, Records records, Scratch scratch
) except -1 nogil:
    """`levels` is the child's state in each cell."""
    cdef Py_ssize_t n = cells.n_configurations, at
    cdef int n_parents = cells.n_members - 1, parent
    cdef uint64_t* indices = <uint64_t*> scratch.zeros(2 * n + 1, sizeof(uint64_t))
    cdef uint64_t size
    margin.cells, margin.levels, margin.indices, margin.keys = cells, levels, indices, indices + n
    margin.totals = <double*> scratch.take(n * (records.sizes[cells.members[n_parents]] + 1), sizeof(double))
    margin.counts = margin.totals + n
    margin.states = <int16_t*> scratch.take(n_parents * n + 1, sizeof(int16_t))
    for parent in range(n_parents):
        member_states(cells, records, parent, False, margin.states + parent * n)
        size = records.sizes[cells.members[parent]]
        for at in range(n):
            indices[at] = indices[at] * size + margin.states[parent * n + at]
    margin.n_buckets, margin.shift = 2, 63
    while margin.n_buckets < <uint64_t> (8 * n):  # So sparse that few keys collide.
        margin.n_buckets, margin.shift = 2 * margin.n_buckets, margin.shift - 1
    margin.buckets = <int*> scratch.zeros(margin.n_buckets + 2 * n + 1, sizeof(int))
    margin.merged = margin.buckets + margin.n_buckets
    margin.taken = margin.merged + n
    return 0


cdef inline Py_ssize_t merge_configurations(Margin margin, const int16_t* states, uint64_t stride) noexcept nogil:
    """Fill `merged`, and return the number of distinct ones. Only a collision takes a branch."""
    cdef Py_ssize_t at
    cdef uint64_t key, bucket
    cdef int n = 0, found
    for at in range(margin.cells.n_configurations):
        key = margin.indices[at] - states[at] * stride
        bucket = key * <uint64_t> 0x9e3779b97f4a7c15ULL >> margin.shift
        margin.keys[n + 1] = margin.keys[0] = key  # So that an empty bucket matches.
        while margin.keys[margin.buckets[bucket]] != key:
            bucket = (bucket + 1) & (margin.n_buckets - 1)
        found, margin.taken[n] = margin.buckets[bucket], bucket
        n += found == 0
        found |= n & -(found == 0)
        margin.buckets[bucket], margin.merged[at] = found, found - 1
    for at in range(n):
        margin.buckets[margin.taken[at]] = 0
    return n


cdef void sum_out(Margin* margin, Records records, int parent) noexcept nogil:
    """Fill in `n`, `counts` and `totals` for the family without one parent, given by its place."""
    cdef const Cells* cells = margin.cells
    cdef uint64_t stride = <uint64_t> table_size(records, cells.members + parent + 1, cells.n_members - parent - 2)
    cdef const int16_t* states = margin.states + parent * cells.n_configurations
    cdef Py_ssize_t n = merge_configurations(margin[0], states, stride)
    cdef Py_ssize_t n_levels = records.sizes[cells.members[cells.n_members - 1]], cell, level, row = -1
    margin.n = n
    memset(margin.counts, 0, n_levels * n * sizeof(double))
    memset(margin.totals, 0, n * sizeof(double))
    for cell in range(cells.n):
        row += cells.opens[cell]
        margin.counts[margin.levels[cell] * n + margin.merged[row]] += cells.counts[cell]
    for level in range(n_levels):
        for row in range(n):
            margin.totals[row] += margin.counts[level * n + row]
