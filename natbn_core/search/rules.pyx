"""A search's constraints, as kernels read them."""

import numpy as np

cimport cython
from libc.math cimport INFINITY

from natbn_core.common.bits cimport words_for
from natbn_core.common.scratch cimport Scratch
from natbn_core.search.cliques cimport Cliques
from natbn_core.search.family cimport Family


@cython.final
cdef class Rules:
    """`allowed` and `required` have each child's parents as the bits of an int. No table passes `max_cells`."""

    def __cinit__(self, allowed not None, required not None, int max_parents, double max_cells):
        self.n, self.words, self.max_parents = len(allowed), words_for(len(allowed)), max_parents
        packed = b"".join([mask.to_bytes(8 * self.words, "little") for mask in (*allowed, *required)])
        self.allowed, self.required = np.frombuffer(packed, "<u8").astype(np.uint64).reshape(2, self.n, self.words)
        self.max_cells = max_cells

    def barred(self):
        """(child, parent): 1 where an arc may be neither added nor deleted."""
        fixed = (np.invert(self.allowed) | self.required).astype("<u8")
        return np.unpackbits(fixed.view(np.uint8), axis=1, count=self.n, bitorder="little")

    def charge(self, Cliques cliques not None, double price):
        """From now on a family must fit within the limit of these cliques, and pay for each cell that it adds."""
        if cliques.n_variables != self.n:
            raise ValueError("the cliques are for other variables")
        self.cliques, self.price, self.is_priced = cliques, price, True

    cdef double price_of(self, const Family* family, int newcomer, Scratch scratch) except -1 nogil:
        """In nats, for a family with one more parent, unless that is -1. It is infinite past the limit."""
        cdef double extra = self.cliques.extra_cells(family, newcomer, scratch)
        return INFINITY if extra > self.cliques.spare else self.price * extra
