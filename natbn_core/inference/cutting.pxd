from natbn_core.common.arena cimport Arena
from natbn_core.inference.pieces cimport Piece


cdef enum:  # Where a node's level lies, against the level at which the effect was seen.
    BELOW, AT, ABOVE, NONE, SIDES


cdef struct Place:  # What cutting knows of a node.
    bint leaky, under_direct
    int size  # The states that its gate variable would have.
    signed char[SIDES] state_of  # Given the effect: that variable's state, or -1 where the effect rules a side out.
    double cells  # The configurations of the hidden inputs between it and the cuts below.
    int own  # The piece whose root it is, or -1.
    int owner, slot  # The piece that reads it, and its index there.


cdef Place* survey(const Piece* nat, int seen, Arena* arena) except NULL nogil
cdef int cut(const Piece* nat, int seen, const int* spans, double grain, int first_variable, Piece* pieces,
             Arena* arena) except -1 nogil
cdef int factorises(const Piece* nat, int seen, Arena* arena) except -1 nogil
