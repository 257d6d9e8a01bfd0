"""Scratch memory that kernels take without the GIL, and that is freed even if they raise."""

cimport cython
from libc.string cimport memset

from natbn_core.common.arena cimport pop_block, push_block


@cython.final
cdef class Scratch:
    """A stack of allocations, for one thread. Each is a block of its own, so one that holds little is small."""

    cdef void* take(self, Py_ssize_t count, size_t size) except NULL nogil:
        """Room for `count` items, at the start of a cache line."""
        cdef void* room = push_block(&self.top, count * size)
        self.mark += 1
        return room

    cdef void* zeros(self, Py_ssize_t count, size_t size) except NULL nogil:
        return memset(self.take(count, size), 0, count * size)

    cdef void release(self, Py_ssize_t mark) noexcept nogil:
        """Free all that was taken since `self.mark` was `mark`."""
        while self.mark > mark:
            self.mark -= 1
            pop_block(&self.top)

    def __dealloc__(self):
        self.release(0)
