cimport cython
from libc.stdint cimport uint64_t

from natbn_core.common.bits cimport holds
from natbn_core.common.scratch cimport Scratch
from natbn_core.search.family cimport Family
from natbn_core.search.scorer cimport FamilyScorer

# An acyclic graph, as a family for each node.
cdef struct Graph:
    int n, words
    Family** families
    int* order  # Each node before its parents.
    int* waiting  # Room for `trace`.
    uint64_t* below  # (node, word): its descendants, and itself.

# New families, which together keep the graph that they were chosen for acyclic.
cdef struct Change:
    int n
    Family** families
    double gain
    double bar  # The gain that it must still pass when it is made.

cdef Graph* copy_graph(const Graph* graph, Scratch scratch) except NULL nogil
cdef bint make(Graph* graph, Change* change) noexcept nogil
cdef void mark_around(const Graph* graph, const Change* change, uint64_t* nodes) noexcept nogil


cdef inline const uint64_t* below(const Graph* graph, int node) noexcept nogil:
    return graph.below + node * <Py_ssize_t> graph.words


cdef inline bint is_last(const Graph* graph, const Family* family, int parent) noexcept nogil:
    """Whether a parent is an ancestor of none of the others, so that its arc can be reversed."""
    cdef int other
    for other in family.members[:family.n_parents]:
        if other != parent and holds(below(graph, parent), other):
            return False
    return True


@cython.final
cdef class Move:
    cdef Change change
    cdef FamilyScorer scorer  # Which owns the families.
    cdef readonly int origin


cdef class SearchState:
    cdef Graph* graph
    cdef Scratch scratch
    cdef set owners

    cdef bint affords(self, Move move) except -1
