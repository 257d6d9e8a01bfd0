from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.tree cimport Groups

cdef struct Start:
    int* inactive  # (cause)
    int* order  # (level)
    bint learns_states  # Whether each cause may choose another inactive state as it is added.

cdef int* strongest_first(const Groups* groups, Scratch scratch) except NULL nogil
cdef int list_starts(const Groups* groups, const Aim* aim, Start** starts, Scratch scratch) except -1 nogil
