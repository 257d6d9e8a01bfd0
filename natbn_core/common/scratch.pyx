"""An arena that Python owns, so that it is freed even if a kernel raises."""

cimport cython
from libc.string cimport memset

from natbn_core.common.arena cimport LINE, add_block, release as release_all, rewind, take as take_from, used

cdef extern from *:
    const bint NATBN_SANITIZED


@cython.final
cdef class Scratch:
    """A stack of allocations, for one thread. One that is used over and over should `reserve` some bytes."""

    def __cinit__(self, size_t reserve=0):
        if reserve:
            add_block(&self.arena, reserve // LINE * LINE)

    cdef void* take(self, Py_ssize_t count, size_t size) except NULL nogil:
        """Room for `count` items, at the start of a cache line."""
        cdef size_t n_bytes = count * size | (LINE - 1)
        if NATBN_SANITIZED:  # A sanitizer guards only the ends of a block.
            add_block(&self.arena, n_bytes + 1)
        cdef void* room = take_from(&self.arena, n_bytes, 1)
        self.mark = used(&self.arena)
        return room

    cdef void* zeros(self, Py_ssize_t count, size_t size) except NULL nogil:
        return memset(self.take(count, size), 0, count * size)

    cdef void release(self, Py_ssize_t mark) noexcept nogil:
        """Give back all that was taken since `self.mark` was `mark`."""
        rewind(&self.arena, mark)
        self.mark = mark

    def __dealloc__(self):
        release_all(&self.arena)
