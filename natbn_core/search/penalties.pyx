"""What a family's score owes to its size alone, asked of the score once for each size."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from natbn_core.common.hashing cimport Slot, close_table, fill, find, open_table
from natbn_core.common.scratch cimport Scratch


@cython.final
cdef class Penalties:
    """For one thread at a time."""

    def __cinit__(self, score not None):
        self.score, self.kept = score, Scratch()
        open_table(&self.known, 0)

    def __dealloc__(self):
        close_table(&self.known)

    cdef double of(self, bint of_nat, double n_rows, int n_states, int n_parents) except? 1 nogil:
        """A NAT has a row for each active state."""
        if n_rows >= 1 << 30:
            return -INFINITY
        cdef uint64_t key = <uint64_t> n_rows << 33 | <uint64_t> n_states << 17 | n_parents << 1 | of_nat
        cdef Slot* slot = find(&self.known, key)
        cdef double* penalty = <double*> slot.value
        if penalty == NULL:
            penalty = <double*> self.kept.take(1, sizeof(double))
            with gil:
                of_size = self.score.nat_penalty if of_nat else self.score.table_penalty
                penalty[0] = of_size(<long> n_rows, n_states, n_parents)
            fill(&self.known, slot, key, <uint64_t> penalty)
        return penalty[0]
