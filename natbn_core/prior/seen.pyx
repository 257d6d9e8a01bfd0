"""A family's counts as its prior takes them, from records or from a whole table."""

from libc.stdint cimport int16_t

from natbn_core.common.loops cimport padded
from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells, list_cells, member_states
from natbn_core.counting.records cimport Records


cdef bint can_have_trend(const int* shape, int n_axes) noexcept nogil:
    """Only where it has at most half of the table's parameters."""
    cdef int levels = shape[n_axes - 1], widest = levels, features = 0, axis
    cdef double rows = 1
    for axis in range(n_axes - 1):
        widest, rows, features = max(widest, shape[axis]), rows * shape[axis], features + min(2, shape[axis] - 1)
    cdef bint saves = 0 < 2 * features * min(2, levels - 1) <= (rows - 1) * (levels - 1)
    return saves and widest <= MOST_ORDERED and rows * levels <= MOST_TREND_CELLS


cdef int make_room(Seen* seen, const int* shape, int n_axes, Scratch scratch) except -1 nogil:
    """For the cells and rows that `seen` has counted."""
    seen.n_parents, seen.n_levels, seen.sizes = n_axes - 1, shape[n_axes - 1], <int*> shape
    cdef Py_ssize_t cells = padded(seen.n_cells + 1), rows = padded(seen.n_rows + 1)
    seen.counts = <double*> scratch.zeros(cells + rows + padded(seen.n_levels), sizeof(double))
    seen.totals = seen.counts + cells
    seen.margin = seen.totals + rows
    seen.rows = <int*> scratch.take(cells, sizeof(int) + sizeof(int16_t))
    seen.levels, seen.states = <int16_t*> (seen.rows + cells), NULL
    if can_have_trend(shape, n_axes):
        seen.states = <int16_t*> scratch.take(seen.n_parents * seen.n_rows + 1, sizeof(int16_t))
    return 0


cdef void add_up(Seen* seen) noexcept nogil:
    cdef Py_ssize_t cell
    cdef int level
    for cell in range(seen.n_cells):
        seen.totals[seen.rows[cell]] += seen.counts[cell]
        seen.margin[seen.levels[cell]] += seen.counts[cell]
    seen.total = 0
    for level in range(seen.n_levels):
        seen.total += seen.margin[level]


cdef int see_records(Seen* seen, Records records, const int* members, int n_members, Scratch scratch) except -1 nogil:
    cdef int* shape = <int*> scratch.take(n_members, sizeof(int))
    cdef int member
    cdef Cells cells
    cdef Py_ssize_t cell, row = -1
    for member in range(n_members):
        shape[member] = records.sizes[members[member]]
    list_cells(&cells, records, members, n_members, scratch)
    seen.n_cells, seen.n_rows = cells.n, cells.n_configurations
    make_room(seen, shape, n_members, scratch)
    for cell in range(cells.n):
        row += cells.opens[cell]
        seen.counts[cell], seen.rows[cell] = cells.counts[cell], row
    member_states(&cells, records, n_members - 1, True, seen.levels)
    for member in range(seen.n_parents if seen.states != NULL else 0):
        member_states(&cells, records, member, False, seen.states + member * seen.n_rows)
    add_up(seen)
    return 0


cdef int see_table(Seen* seen, const double* counts, const int* shape, int n_axes, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t n_rows = 1, row, before, rest, cell = 0, kept = 0
    cdef int levels = shape[n_axes - 1], axis, level
    for axis in range(n_axes - 1):
        n_rows *= shape[axis]
    seen.n_cells = seen.n_rows = 0
    for row in range(n_rows):
        before = seen.n_cells
        for level in range(levels):
            seen.n_cells += counts[row * levels + level] > 0
        seen.n_rows += seen.n_cells > before
    make_room(seen, shape, n_axes, scratch)
    for row in range(n_rows):
        before, rest = cell, row
        for level in range(levels):
            if counts[row * levels + level] > 0:
                seen.counts[cell], seen.levels[cell], seen.rows[cell] = counts[row * levels + level], level, kept
                cell += 1
        for axis in reversed(range(seen.n_parents if cell > before and seen.states != NULL else 0)):
            seen.states[axis * seen.n_rows + kept], rest = rest % shape[axis], rest // shape[axis]
        kept += cell > before
    add_up(seen)
    return 0
