cimport cython
from libc.stdint cimport uint8_t, uint64_t

cdef enum:
    STALE = -2
    NOTHING = -1


@cython.final
cdef class Moves:
    cdef int n, words
    cdef double tolerance  # Gains this close are tied, and the first wins: rounding must not pick directions.
    cdef double[:, ::1] gains  # (child, parent)
    cdef int[:, ::1] parents  # (place, child), so that the places that no family reaches take no memory.
    cdef int[::1] n_parents
    cdef uint8_t[:, ::1] arcs  # (child, parent)
    cdef uint64_t[:, ::1] ancestors  # (node, word): bits, the node's own among them.
    cdef int[::1] addition  # (child): its best new parent, NOTHING or STALE.
    cdef uint8_t[::1] passed_over  # (child): whether a better one would have closed a cycle.
    cdef int[::1] room

    cdef bint reaches(self, int ancestor, int node) noexcept
    cdef void inherit(self, int node, int source) noexcept
    cdef void trace_ancestors(self) noexcept
    cpdef toggle(self, int parent, int child)
    cdef int best_addition(self, int child) noexcept
    cdef double reversal_gain(self, int parent, int child, double bar) noexcept
    cpdef list best(self)
