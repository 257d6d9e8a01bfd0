from natbn_core.common.arena cimport Arena
from natbn_core.inference.packed cimport Net, Packed
from natbn_core.inference.pieces cimport Piece


cdef enum:
    WIDTH = 64  # Chains that move together, each in a lane.
    LOG_FLOOR = -690  # What the logarithm of 0 counts as, so that a chain can leave an impossible start.


cdef struct Term:  # A family, as a factor of the chains' probability.
    int child
    bint tempered
    const double* logs  # Of a table.
    Piece nat  # With its gates balanced, so that a cause is few steps from the root.
    int* above  # By node: the gate that it feeds, or -1.
    int* depths  # By node.
    size_t place  # Of a table's cells in the lanes, or of a NAT's values, which its slopes follow.
    size_t trail  # Of a NAT's trail among the cells.


cdef struct Touch:  # A variable's place in a term.
    const Term* term
    int at  # Its stride in a table, its leaf in a NAT, or -1 as that NAT's effect.


cdef struct Site:
    int variable, size, n_touches
    Touch* touches
    double* likelihood  # By state, in logarithms, and tempered. May be NULL.


cdef struct Layout:  # What all chains of one question share.
    const Net* net
    int n_sites, n_terms, most_states
    Site* sites  # The variables that move, parents first.
    int* site_of  # By variable, or -1.
    Term* terms
    size_t n_cells, n_values
    double constant  # The log-probability of what factorised NATs leave.


cdef class Sites:
    cdef Packed packed
    cdef const double[::1] logs
    cdef Arena arena
    cdef Layout layout
    cdef int add_term(self, int child, bint tempered, const int* ranks, const int* states) except -1
    cdef int absorb(self, const Piece* nat, const int* states) except -1
    cdef double* likelihood_of(self, int variable) except NULL
    cdef int list_touches(self) except -1
