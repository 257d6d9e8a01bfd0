cimport cython
from libc.stdint cimport uint64_t

from natbn_core.search.scorer cimport Scoring
from natbn_core.search.state cimport Change, Graph

# What an operator is asked for.
cdef struct Request:
    const Graph* graph
    int n_nodes
    const int* nodes  # The first is the one that the move is for.
    uint64_t seed

# Fills in a change that has room for every node's family, and starts empty.
ctypedef int (*Propose)(Scoring, const Request*, Change*) except -1 nogil


@cython.final
cdef class Operator:
    cdef Propose propose
