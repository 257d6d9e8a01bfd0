from natbn_core.common.arena cimport Arena
from natbn_core.inference.pieces cimport Piece


cdef struct Ranked:
    int rank, item


cdef struct Causes:  # The hidden causes of one NAT that a gate variable has to gather.
    int n
    int* variables


cdef void sort_ranked(Ranked* items, size_t count) noexcept nogil
cdef int find_causes(const Piece* nat, int seen, const int* spans, Causes* causes, Arena* arena) except -1 nogil
cdef int rank_causes(const Causes* gates, int n_gates, int* ranks, int n_variables, Arena* arena) except -1 nogil
cdef int rejoin(const Piece* nat, const int* ranks, bint balanced, Piece* joined, Arena* arena) except -1 nogil
cdef int* find_above(const Piece* nat, Arena* arena) except NULL nogil
