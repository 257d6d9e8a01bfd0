cimport cython

from natbn_core.common.arena cimport Arena


@cython.final
cdef class Scratch:
    cdef Arena arena
    cdef Py_ssize_t mark  # The bytes taken so far.

    cdef void* take(self, Py_ssize_t count, size_t size) except NULL nogil
    cdef void* zeros(self, Py_ssize_t count, size_t size) except NULL nogil
    cdef void release(self, Py_ssize_t mark) noexcept nogil
