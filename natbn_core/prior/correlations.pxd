cimport cython

from natbn_core.common.lazy cimport LazyRows
from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records
from natbn_core.prior.trend cimport Contrasts

# A row for each feature of a family, the child's last: its correlations with all features, and then an identity.
cdef struct Regression:
    double* rows
    int* features  # (row)
    int n, n_given, width
    double* left  # (feature): its variance, given the parents' features.


@cython.final
cdef class TrendScreen:
    cdef Records records
    cdef Scratch scratch
    cdef Contrasts* contrasts  # (column)
    cdef int* first  # (column + 1): its first feature.
    cdef LazyRows known  # (column): its features' correlations with all.
    cdef double costs[2][2]  # About what a slope that the data don't need takes from the evidence.

    cdef const float* correlations(self, int column) except NULL nogil
    cdef object counted(self, int column)
    cdef int regress(self, Regression* r, const int* members, int n_members, Scratch scratch) except -1 nogil
    cdef double worth(self, int degree, int other, double square) noexcept nogil
    cdef double of_addition(self, const Regression* r, int column) noexcept nogil
    cdef double of_parent(self, const Regression* r, int column, int first_row) noexcept nogil
    cdef int screen(self, const int* members, int n_members, double* gains, Scratch scratch) except -1 nogil
