from libc.stdint cimport int16_t, uint32_t

from natbn_core.counting.records cimport Records

cdef enum:
    CHUNK = 2048  # Records at a time, so that their indices stay in the first-level cache.


cdef double table_size(Records records, const int* members, int n_members) noexcept nogil
cdef void index_chunk(
    Records records, const int* members, int n_members, Py_ssize_t start, uint32_t* out
) noexcept nogil
cdef void read_digits(const int* indices, Py_ssize_t n, double stride, int size, int16_t* out) noexcept nogil
