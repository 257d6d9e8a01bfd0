cimport cython
from libc.stdint cimport uint64_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.search.family cimport Family


@cython.final
cdef class Cliques:
    cdef int n_variables, n, words  # n counts gate variables too. A vertex is known by its turn in the elimination.
    cdef int* turns  # (variable): -1 if it has one state.
    cdef int* sizes  # (vertex)
    cdef uint64_t* cliques  # (vertex, word): the vertices of the table that eliminates it.
    cdef double* cells  # (vertex): of that table.
    cdef double* spans  # (variable): `span` for its NAT, or 0 for a table.
    cdef double* pieces  # (variable): the cells that its NAT is taken to add to the tables.
    cdef readonly double spare  # The cells that are left within the limit.
    cdef Scratch scratch

    cdef double join(self, uint64_t* scope, bint keep) noexcept nogil
    cdef double span(self, uint64_t* scope) noexcept nogil
    cdef double scope_of(self, const Family* family, int newcomer, uint64_t* scope) noexcept nogil
    cdef double as_cut(self, const Family* family, int newcomer, uint64_t* scope) noexcept nogil
    cdef double as_whole(self, const Family* family, int newcomer, uint64_t* scope, bint keep) noexcept nogil
    cdef double extra_cells(self, const Family* family, int newcomer, Scratch scratch) except -1 nogil
    cdef int admit(self, const Family* family, Scratch scratch) except -1 nogil
    cdef int note(self, const Family* family, Scratch scratch) except -1 nogil
