from libc.stdint cimport uint8_t

from natbn_core.counting.records cimport Records

cdef enum:
    MOST_TALLIED = 255  # The weight that a byte can count.
    # Lines are fetched this many records ahead, so an `order` must be followed by as many more.
    # With huge pages, that halves a climb on 200,000 records of 400 slots.
    AHEAD = 32


cdef inline Py_ssize_t tally_size(Records records) noexcept nogil:
    """The slots, up to whole panels."""
    return (records.n_slots + 8 * records.line - 1) & -8 * records.line


cdef void spread(Records records, const int* order, Py_ssize_t n, double* counts) noexcept nogil
cdef void tally(Records records, const int* order, Py_ssize_t n, uint8_t* tallies) noexcept nogil
