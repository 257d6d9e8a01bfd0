from libc.stdint cimport int16_t, uint8_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records

# The cells of a family's frequency table that are not empty, in the table's order.
cdef struct Cells:
    const int* members  # The parents' columns, then the child's.
    int n_members
    Py_ssize_t n, n_configurations
    double* counts
    uint8_t* opens  # (cell + 1): whether a cell is the first of its parent configuration. The extra one is.
    int* indices  # (cell): in the full table. NULL if that has 2^31 cells or more.
    int* first_indices  # (configuration): that of its first cell. NULL likewise.
    int* order  # The records, cell by cell and rising in each. NULL unless sorted.
    int* starts  # (cell + 1): where its records start in `order`.
    double* joint  # (index in the full table, slot): counts with every other column, if bitsets gave them.

cdef int list_cells(Cells* cells, Records records, const int* members, int n_members, Scratch scratch) except -1 nogil
cdef int list_crossed_cells(
    Cells* cells, Records records, const int* members, int n_members, Scratch scratch
) except -1 nogil
cdef const double* crossed_counts(const Cells* cells, Records records, Py_ssize_t cell, double* room) noexcept nogil
cdef void member_states(const Cells* cells, Records records, int member, bint each_cell, int16_t* out) noexcept nogil
