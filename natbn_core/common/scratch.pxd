cimport cython


@cython.final
cdef class Scratch:
    cdef void** top  # Of a chain of blocks, as in an Arena.
    cdef Py_ssize_t mark  # Their number.

    cdef void* take(self, Py_ssize_t count, size_t size) except NULL nogil
    cdef void* zeros(self, Py_ssize_t count, size_t size) except NULL nogil
    cdef void release(self, Py_ssize_t mark) noexcept nogil
