"""Complete, weighted records, with a bitset for each state of each column."""

from threading import Lock

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int16_t, uint8_t, uint64_t
from libc.string cimport memcpy

from natbn_core.common.scratch cimport Scratch
from natbn_core.common.codes cimport code_t

cdef struct Slicing:
    const void* codes
    bint wide
    Py_ssize_t n, words
    int size
    uint64_t* bits

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(slice_column)"
    void slice_column(Slicing* job)


cdef inline void slice_block(const code_t* codes, code_t state, uint64_t* out) noexcept nogil:
    cdef uint8_t line[64]
    cdef uint8_t byte
    cdef int at, bit
    for at in range(64):
        byte = 0
        for bit in range(8):
            byte |= <uint8_t> (1 << bit) if codes[64 * bit + at] == state else <uint8_t> 0
        line[at] = byte
    memcpy(out, line, 64)


cdef inline void slice_codes(const code_t* codes, Slicing* job) noexcept nogil:
    cdef code_t last[BLOCK]
    cdef const code_t* source
    cdef Py_ssize_t block, at
    cdef int state
    for block in range(job.words // 8):
        source = codes + block * BLOCK
        if (block + 1) * BLOCK > job.n:
            for at in range(BLOCK):
                last[at] = -1
            memcpy(last, source, (job.n - block * BLOCK) * sizeof(code_t))
            source = last
        for state in range(job.size):
            slice_block(source, <code_t> state, job.bits + state * job.words + 8 * block)


cdef void slice_column_body "slice_column_body"(void* raw) noexcept nogil:
    cdef Slicing* job = <Slicing*> raw
    if job.wide:
        slice_codes(<const int16_t*> job.codes, job)
    else:
        slice_codes(<const int8_t*> job.codes, job)


@cython.final
cdef class Records:
    """Call `prepare` on every column, from any threads, before anything is counted.

    With weights, there are bitsets only if `shifts` says that each word's records weigh 2^shift or 0.
    """

    def __cinit__(self, codes not None, sizes not None, const double[::1] weights=None, const uint8_t[::1] shifts=None):
        if codes.dtype not in (np.int8, np.int16) or not codes.flags.f_contiguous:
            raise ValueError("codes must be int8 or int16, column by column")
        if codes.shape[1:] != (len(sizes),) or not codes.size or len(codes) >= 2 ** 31:
            raise ValueError("codes must have rows, and a column for each size")
        self.n, self.n_columns = codes.shape
        self.words = (self.n + BLOCK - 1) // BLOCK * 8
        if weights is not None and weights.shape[0] != self.n or shifts is not None and shifts.shape[0] != self.words:
            raise ValueError("there must be a weight for each record and a shift for each word")
        self.owners, self.scratch, self.lock = (codes, weights), Scratch(), Lock()
        self.codes, self.wide = <const void*> <size_t> codes.ctypes.data, codes.itemsize == 2
        if weights is not None:
            self.weights = &weights[0]
        self.total = self.n if weights is None else np.sum(weights)
        self.sizes = <int*> self.scratch.take(self.n_columns, sizeof(int))
        self.first_slot = <int*> self.scratch.zeros(self.n_columns + 1, sizeof(int))
        cdef int column, size
        for column, size in enumerate(sizes):
            self.sizes[column] = size
            self.n_slots += size if size <= MOST_SLICED else 0
            self.first_slot[column + 1] = self.n_slots
        self.n_groups = (self.n_slots + 63) // 64
        if weights is not None and shifts is None:
            return
        self.bits = <uint64_t*> self.scratch.take(self.n_slots * self.words, 8)
        self.live = <uint64_t*> self.scratch.take(self.words, 8)
        self.shifts = <uint64_t*> self.scratch.zeros(self.words, 8)
        cdef int8_t[::1] padding = np.zeros(self.n, np.int8) if weights is None else np.equal(weights, 0).view(np.int8)
        cdef Slicing job = Slicing(&padding[0], False, self.n, self.words, 1, self.live)
        slice_column(&job)
        self.unit_words = self.words
        cdef Py_ssize_t word
        if shifts is not None:
            for word in reversed(range(self.words)):
                self.shifts[word] = shifts[word] & 63
                if shifts[word]:
                    self.unit_words = word

    def prepare(self, int start, int stop):
        """Check that a span of columns holds only states, and slice it into bitsets."""
        cdef Slicing job
        cdef int column
        cdef bint sound = True
        with nogil:
            for column in range(max(start, 0), min(stop, self.n_columns)):
                job = Slicing(
                    <const char*> self.codes + column * self.n * (1 + self.wide), self.wide,
                    self.n, self.words, self.sizes[column], NULL,
                )
                if self.wide:
                    sound &= within(<const int16_t*> job.codes, self.n, job.size)
                else:
                    sound &= within(<const int8_t*> job.codes, self.n, job.size)
                if self.bits != NULL and job.size <= MOST_SLICED:
                    job.bits = self.bits + self.first_slot[column] * self.words
                    slice_column(&job)
        if not sound:
            raise ValueError("a code is missing, or past its column's size")

    cdef int* members(self, parents, int child, Scratch scratch) except NULL:
        """The columns of a family, checked, with the child last."""
        cdef int at, n = len(parents)
        cdef int* columns = <int*> scratch.take(n + 1, sizeof(int))
        for at in range(n + 1):
            columns[at] = parents[at] if at < n else child
            if not 0 <= columns[at] < self.n_columns:
                raise IndexError(f"there is no column {columns[at]}")
        return columns

    cdef int slice_rows(self) except -1:
        """Build `rows`, on first need. Threads that need them meanwhile wait."""
        cdef uint8_t* rows
        with self.lock:
            if self.rows == NULL:
                with nogil:
                    rows = <uint8_t*> self.scratch.zeros(self.n * ((self.n_groups + 7) // 8), 64)
                    mark_rows(self, rows)
                    publish(self, rows)
        return 0


cdef void mark_rows(Records records, uint8_t* rows) noexcept nogil:
    cdef Py_ssize_t chunk, start, n
    cdef int column, first
    for chunk in range((records.n + 127) // 128):
        n = min(128, records.n - 128 * chunk)
        for column in range(records.n_columns):
            start, first = column * records.n + 128 * chunk, records.first_slot[column]
            if records.sizes[column] > MOST_SLICED:
                continue
            if records.wide:
                mark(<const int16_t*> records.codes + start, n, first, rows + 64 * 128 * chunk, records.n)
            else:
                mark(<const int8_t*> records.codes + start, n, first, rows + 64 * 128 * chunk, records.n)


cdef inline void mark(const code_t* codes, Py_ssize_t n, size_t first, uint8_t* rows, size_t stride) noexcept nogil:
    cdef size_t record, slot
    for record in range(<size_t> n):
        slot = first + codes[record]
        rows[((slot >> 9) * stride + record) * 64 + (slot & 63)] |= 1 << (slot >> 6 & 7)


cdef inline bint within(const code_t* codes, Py_ssize_t n, int size) noexcept nogil:
    cdef Py_ssize_t at
    cdef code_t signs = 0, last = <code_t> (size - 1)
    for at in range(n):
        signs |= codes[at] | <code_t> (last - codes[at])
    return signs >= 0
