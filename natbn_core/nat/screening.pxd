from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.tree cimport Nat

cdef double screen_causes(
    Records records, const int* members, const Nat* nat, const Aim* aim, double* gains, Scratch scratch
) except -1 nogil
