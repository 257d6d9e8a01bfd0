from libc.stdint cimport uint8_t

from natbn_core.counting.records cimport Records

cdef enum:
    MOST_TALLIED = 255  # The weight that a byte can count.
    AHEAD = 32  # How far ahead lines are fetched. An `order` must be followed by as many more records.


cdef inline Py_ssize_t tally_size(Records records) noexcept nogil:
    """The slots, up to whole panels."""
    return (records.n_slots + 8 * records.line - 1) & -8 * records.line


cdef void spread(Records records, const int* order, Py_ssize_t n, double* counts) noexcept nogil
cdef void tally(Records records, const int* order, Py_ssize_t n, uint8_t* tallies) noexcept nogil
