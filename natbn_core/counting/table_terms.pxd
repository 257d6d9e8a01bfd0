cimport cython
from libc.stdint cimport uint8_t, uint64_t

from natbn_core.counting.records cimport Records
from natbn_core.common.scratch cimport Scratch

cdef struct Exponents:
    double each  # A cell's Dirichlet exponent, or 0 for the maximised likelihood.
    const double* factors  # (child's state): on that exponent. NULL if all are 1.


@cython.final
cdef class TableTerms:
    cdef Records records
    cdef bint shared, regrets
    cdef const double[:, ::1] small_regrets  # (child's states, count), for the common small values of both.
    cdef uint8_t[::1] divisors  # (slot): by how much its column, as one more parent, divides the exponent.
    cdef uint64_t divisors_seen  # Their values, as bits.

    cdef int sweep(self, const int* members, int n, Exponents exponent, double* out, Scratch scratch) except -1 nogil
