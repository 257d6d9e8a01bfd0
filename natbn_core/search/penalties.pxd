cimport cython

from natbn_core.common.hashing cimport HashTable
from natbn_core.common.scratch cimport Scratch


@cython.final
cdef class Penalties:
    cdef object score
    cdef HashTable known
    cdef Scratch kept

    cdef double of(self, bint of_nat, double n_rows, int n_states, int n_parents) except? 1 nogil
