cimport cython

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells
from natbn_core.nat.tree cimport Groups, Nat
from natbn_core.counting.records cimport Records


@cython.final
cdef class FamilyData:
    cdef Groups groups
    cdef Scratch scratch


@cython.final
cdef class FittedNat:
    cdef Nat* nat
    cdef Scratch scratch


cdef int group_cells(Groups* groups, const Cells* cells, Records records, Scratch scratch) except -1 nogil
cdef FittedNat keep(const Nat* nat)
