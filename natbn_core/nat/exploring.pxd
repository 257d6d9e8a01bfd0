from libc.stdint cimport uint64_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.polishing cimport Searcher
from natbn_core.nat.tree cimport Groups, Nat

# When a search for a better tree ends.
cdef struct Stop:
    double work  # That it may take.
    int patience  # Perturbations in a row that may fail.
    double likelihood  # That is enough.

cdef Nat* build(Searcher* s, bint leak_on_top, Scratch scratch) except NULL nogil
cdef Nat* best_start(Searcher* s, double work, double enough, Scratch scratch) except NULL nogil
cdef int settle(Searcher* s, Nat* nat, int reach, Scratch scratch) except -1 nogil
cdef int explore(Searcher* s, Nat* best, Stop stop, uint64_t seed, Scratch scratch) except -1 nogil
cdef double attainable(const Groups* groups) noexcept nogil
