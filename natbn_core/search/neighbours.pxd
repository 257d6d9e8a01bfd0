from libc.stdint cimport uint64_t

from natbn_core.search.family cimport Depth, Family
from natbn_core.search.scorer cimport Scoring

cdef Family* adopted(Scoring s, const Family* given) except NULL nogil
cdef Family* added(Scoring s, Family* base, int parent, bint with_nat) except NULL nogil
cdef Family* removed(Scoring s, Family* base, int parent) except NULL nogil
cdef Family* deepened(Scoring s, Family* family, Depth depth, uint64_t seed) except NULL nogil
