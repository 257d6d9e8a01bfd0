cimport cython

from natbn_core.counting.records cimport Records
from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.summing cimport Kinds

cdef struct Exponents:
    double each  # A cell's Dirichlet exponent, or 0 for the maximised likelihood.
    const double* factors  # (child's state): on that exponent. NULL if all are 1.


@cython.final
cdef class TableTerms:
    cdef Records records
    cdef bint shared, regrets
    cdef double* small_regrets  # (child's states, count): as a `Summand` takes them, for the sizes that occur.
    cdef Kinds kinds  # By how much a slot's column, as one more parent, divides the exponent.
    cdef Scratch scratch

    cdef int sweep(self, const int* members, int n, Exponents exponent, double* out, Scratch scratch) except -1 nogil


cdef double of_members(
    TableTerms terms, const int* members, int n_members, Exponents exponent, Scratch scratch
) except? -1 nogil
