from libc.stdint cimport int16_t, uint64_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells
from natbn_core.counting.records cimport Records

# A family's table with one parent summed out.
cdef struct Margin:
    Py_ssize_t n  # Its configurations that are not empty, in no order.
    double* counts  # (child's state, configuration)
    double* totals  # (configuration)

    # What all margins of a family share, by its own configurations:
    const Cells* cells
    const int16_t* levels  # (cell): the child's state.
    int16_t* states  # (parent, configuration)
    uint64_t* indices  # In the parents' full table.
    uint64_t* keys  # The same with the parent at state 0, by the margin's configurations, counted from 1.
    int* merged  # The margin's configuration that each falls in.

    # A hash table of the margin's configurations, counted from 1. It is empty between calls.
    int* buckets
    int* taken  # (margin's configuration): its bucket.
    uint64_t n_buckets
    int shift  # From a hash to its bucket.


cdef bint has_margins(const Cells* cells, Records records) noexcept nogil
cdef int prepare_margins(
    Margin* margin, const Cells* cells, const int16_t* levels, Records records, Scratch scratch
) except -1 nogil
cdef void sum_out(Margin* margin, Records records, int parent) noexcept nogil
