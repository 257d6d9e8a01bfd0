cimport cython
from libc.stdint cimport uint64_t

from natbn_core.common.bits cimport holds
from natbn_core.common.scratch cimport Scratch
from natbn_core.search.cliques cimport Cliques
from natbn_core.search.family cimport Family


@cython.final
cdef class Rules:
    cdef int n, words
    cdef readonly int max_parents
    cdef const uint64_t[:, ::1] allowed, required  # (child, word)
    cdef double max_cells  # Of a table.
    cdef Cliques cliques
    cdef bint is_priced
    cdef readonly double price

    cdef double price_of(self, const Family* family, int newcomer, Scratch scratch) except -1 nogil


cdef inline bint is_allowed(Rules rules, int parent, int child) noexcept nogil:
    return holds(&rules.allowed[child, 0], parent)


cdef inline bint is_required(Rules rules, int parent, int child) noexcept nogil:
    return holds(&rules.required[child, 0], parent)
