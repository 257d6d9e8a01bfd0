from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records
from natbn_core.counting.table_terms cimport TableTerms
from natbn_core.prior.correlations cimport TrendScreen
from natbn_core.prior.hierarchy cimport Evidence


cdef class EvenPrior:
    cdef readonly TableTerms terms
    cdef readonly double exponent
    cdef readonly bint is_exact  # Whether `sweep` gives the evidence itself.
    cdef Records records

    # `members` are a family's n columns, with the child last.
    cdef int weigh(self, const int* members, int n, Evidence* evidence, Scratch scratch) except -1 nogil
    cdef int sweep(self, const int* members, int n, const Evidence* own, double* out, Scratch scratch) except -1 nogil
    cdef Evidence weighed(self, const int* members, int n, Scratch scratch) except *


cdef class LearnedPrior(EvenPrior):
    cdef TrendScreen screen

    cdef int sweep_first(self, int child, const Evidence* own, double* out, Scratch scratch) except -1 nogil


cdef inline double best_of(const Evidence* evidence) noexcept nogil:
    return max(evidence.flat, evidence.sloped)
