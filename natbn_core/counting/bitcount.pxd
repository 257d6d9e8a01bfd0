from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records


cdef double bit_cost(Records records, const int* members, int n_members) noexcept nogil
cdef double crossed_bit_cost(Records records, const int* members, int n_members) noexcept nogil
cdef int count_bits(
    Records records, const int* members, int n_members, double* counts, double* joint, Scratch scratch
) except -1 nogil
