cimport cython

from natbn_core.common.arena cimport Arena
from natbn_core.inference.factoring cimport Problem
from natbn_core.inference.packed cimport Packed
from natbn_core.inference.planning cimport Plan
from natbn_core.inference.propagation cimport Run


@cython.final
cdef class JunctionTree:
    cdef Packed packed
    cdef Arena arena, steps
    cdef Problem problem
    cdef Plan plan
    cdef int* roles
    cdef int* effects
    cdef readonly bint built
    cdef int prune(self, Arena* scratch) except -1 nogil
    cdef int make_plan(self, Arena* scratch) except -1 nogil
    cdef object start(self, Run* run, dict states, dict likelihoods, Arena* arena, bint shifted=*)
