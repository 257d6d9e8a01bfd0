from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records

# A table's log marginal likelihood about one centre, and about a trend, which is −inf if it can have none.
cdef struct Evidence:
    double flat, sloped
    double* exponents  # (state of the child): those that were learned for `flat`. The caller gives the room.

cdef int weigh_records(
    Evidence* evidence, Records records, const int* members, int n_members, Scratch scratch
) except -1 nogil
