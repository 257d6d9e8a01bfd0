from libc.stdint cimport uint64_t

from natbn_core.search.family cimport Family
from natbn_core.search.scorer cimport Scoring

# `barred` is a set of columns that may not become parents.
cdef Family* improved(Scoring s, Family* family, const uint64_t* barred) except NULL nogil
cdef Family* joined(Scoring s, Family* base, const int* group, int n, const uint64_t* barred) except NULL nogil
cdef Family* overtaken(Scoring s, Family* table, const uint64_t* barred) except NULL nogil
cdef Family* past_a_loss(Scoring s, Family* base, const uint64_t* barred) except NULL nogil
