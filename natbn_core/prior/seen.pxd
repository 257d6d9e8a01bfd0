from libc.stdint cimport int16_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records

# The rows and cells of a table that records reach, in the table's order. Counts and totals are followed by zeros, up
# to a multiple of 8.
cdef struct Seen:
    int n_parents, n_levels
    int* sizes  # (parent)
    Py_ssize_t n_cells, n_rows
    double* counts  # (cell)
    int16_t* levels  # (cell): the child's state.
    int* rows  # (cell)
    double* totals  # (row)
    int16_t* states  # (parent, row), or NULL unless the table can have a trend.
    double* margin  # (level)
    double total

cdef enum:
    MOST_ORDERED = 32
    MOST_TREND_CELLS = 1 << 17  # A trend is cheap in parameters, but its table must still be stored and queried.

cdef bint can_have_trend(const int* shape, int n_axes) noexcept nogil
cdef int see_records(Seen* seen, Records records, const int* members, int n_members, Scratch scratch) except -1 nogil
cdef int see_table(Seen* seen, const double* counts, const int* shape, int n_axes, Scratch scratch) except -1 nogil
