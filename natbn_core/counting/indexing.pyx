"""From the states of some columns to an index in their full table, and back."""

from libc.stdint cimport int8_t, int16_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from natbn_core.common.codes cimport code_t
from natbn_core.counting.records cimport BLOCK, Records, ones_of

cdef struct Indexing:
    void* records
    const int* members
    int n_members
    Py_ssize_t start
    uint32_t* out

cdef struct Reading:
    const int* indices
    Py_ssize_t n
    double stride
    int size
    int16_t* out

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(index_records)
    NATBN_DISPATCH(divide_indices)
    """
    void index_records(Indexing* job)
    void divide_indices(Reading* job)


cdef double table_size(Records records, const int* members, int n_members) noexcept nogil:
    cdef double size = 1
    cdef int member
    for member in range(n_members):
        size *= records.sizes[members[member]]
    return size


cdef inline void append_codes(const code_t* codes, uint16_t size, uint16_t* digits, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(n):
        digits[at] = digits[at] * size + codes[at]


cdef inline void append_bits(const uint8_t* bits, uint16_t* digits, Py_ssize_t n) noexcept nogil:
    """Whole blocks, in the order of `position_of`."""
    cdef Py_ssize_t block, at, bit
    cdef uint16_t byte
    for block in range((n + BLOCK - 1) // BLOCK):
        for at in range(64):
            byte = bits[64 * block + at]
            for bit in range(8):
                digits[BLOCK * block + 64 * bit + at] += digits[BLOCK * block + 64 * bit + at] + (byte >> bit & 1)


cdef inline void append_column(
    Records records, int column, Py_ssize_t start, uint16_t* digits, Py_ssize_t n
) noexcept nogil:
    cdef int size = records.sizes[column]
    if size == 2:
        append_bits(ones_of(records, column) + start // 8, digits, n)
    elif size > 2 and records.wide:
        append_codes(<const int16_t*> records.codes[column] + start, size, digits, n)
    elif size > 2:
        append_codes(<const int8_t*> records.codes[column] + start, size, digits, n)


cdef inline void index_runs(Records records, Indexing job) noexcept nogil:
    """Runs of columns are put together in 16 bits, of which a vector holds twice as many."""
    cdef uint16_t digits[CHUNK]
    cdef Py_ssize_t n = min(CHUNK, records.n - job.start), at
    cdef int member = 0
    cdef uint32_t size
    cdef bint first
    while member < job.n_members:
        memset(digits, 0, (n + BLOCK - 1) // BLOCK * BLOCK * sizeof(uint16_t))
        size, first = 1, member == 0
        while member < job.n_members and (size == 1 or size * records.sizes[job.members[member]] <= 1 << 16):
            append_column(records, job.members[member], job.start, digits, n)
            size *= records.sizes[job.members[member]]
            member += 1
        for at in range(n):
            job.out[at] = digits[at] if first else job.out[at] * size + digits[at]


cdef void index_records_body "index_records_body"(void* raw) noexcept nogil:
    index_runs(<Records> (<Indexing*> raw).records, (<Indexing*> raw)[0])


cdef void index_chunk(
    Records records, const int* members, int n_members, Py_ssize_t start, uint32_t* out
) noexcept nogil:
    """The indices of up to CHUNK records, from a multiple of it on, in a table of at most 2^32 cells."""
    cdef Indexing job = Indexing(<void*> records, members, n_members, start, out)
    index_records(&job)


cdef void divide_indices_body "divide_indices_body"(void* raw) noexcept nogil:
    """Products with reciprocals vectorise, and the added half keeps their rounding away from whole numbers."""
    cdef Reading job = (<Reading*> raw)[0]
    cdef double per_state = 1 / job.stride, per_turn = per_state / job.size, index
    cdef Py_ssize_t at
    for at in range(job.n):
        index = job.indices[at] + 0.5
        job.out[at] = <int> (index * per_state) - <int> (index * per_turn) * job.size


cdef void read_digits(const int* indices, Py_ssize_t n, double stride, int size, int16_t* out) noexcept nogil:
    """out = indices // stride % size."""
    cdef Reading job = Reading(indices, n, stride, size, out)
    divide_indices(&job)
