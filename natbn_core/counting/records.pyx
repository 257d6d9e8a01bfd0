"""Complete, weighted records, with a bitset for each state of each column."""

from threading import Lock

import numpy as np

cimport cython
from libc.math cimport floor
from libc.stdint cimport int8_t, int16_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from natbn_core.common.scratch cimport Scratch
from natbn_core.common.codes cimport code_t
from natbn_core.common.loops cimport Words

cdef enum:
    PICKED_CELLS = 1 << 20  # At a time, so that no copy of the whole table is ever made.

cdef struct Slicing:
    const void* codes
    bint wide
    Py_ssize_t n, words
    int size
    uint64_t* bits

cdef struct Turning:
    const uint64_t* bits
    Py_ssize_t words
    int n_slots, line
    uint64_t* rows

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(slice_column)
    NATBN_DISPATCH(turn_panel)
    """
    void slice_column(Slicing* job)
    void turn_panel(Turning* job)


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


cdef inline void swap_bits(Words one, Words other, int distance, uint64_t mask) noexcept nogil:
    cdef uint64_t moved
    cdef int at
    for at in range(8 * distance):
        moved = (one[at] >> distance ^ other[at]) & mask
        one[at] ^= moved << distance
        other[at] ^= moved


cdef inline void transpose(uint64_t* squares) noexcept nogil:
    """Eight squares of 64 × 64 bits, held as (row, square), by swapping ever smaller quarters."""
    cdef uint64_t mask = 0xffffffffULL
    cdef int step, distance, pair
    for step in range(6):
        distance = 32 >> step
        for pair in range(1 << step):
            swap_bits(squares + 16 * distance * pair, squares + 16 * distance * pair + 8 * distance, distance, mask)
        mask ^= mask << distance // 2


cdef void turn_panel_body "turn_panel_body"(void* raw) noexcept nogil:
    """Turn the bitsets of a panel's slots into a line for each record, one word of the lines at a time."""
    cdef Turning job = (<Turning*> raw)[0]
    cdef uint64_t squares[BLOCK]
    cdef Py_ssize_t block, word, bit, slot, record, at, line_words = job.line // 8
    for block in range(job.words // 8):
        for word in range(line_words):
            for bit in range(64):
                slot = job.line * (bit & 7) + 8 * word + (bit >> 3)
                if slot < job.n_slots:
                    memcpy(squares + 8 * bit, job.bits + slot * job.words + 8 * block, 64)
                else:
                    memset(squares + 8 * bit, 0, 64)
            transpose(squares)
            for bit in range(64):
                record = BLOCK * block + 64 * (bit & 7) + (bit >> 3)
                for at in range(8):
                    job.rows[(record + 8 * at) * line_words + word] = squares[8 * bit + at]


@cython.final
cdef class Records:
    """Call `prepare` on every column, from any threads, before anything is counted.

    With weights, popcounts serve only if `shifts` says that each word's records weigh 2^shift or 0.
    The records are the rows of `codes` or, one for each weight, those that `pick` makes of a span of its columns.
    """

    def __cinit__(
        self, codes not None, sizes not None, const double[::1] weights=None, const uint8_t[::1] shifts=None, pick=None
    ):
        if codes.dtype not in (np.int8, np.int16) or not codes.flags.f_contiguous:
            raise ValueError("codes must be int8 or int16, column by column")
        self.n = len(codes) if pick is None or weights is None else weights.shape[0]
        if codes.shape[1:] != (len(sizes),) or not codes.size or not 0 < self.n < 2 ** 31:
            raise ValueError("codes must have rows, and a column for each size")
        self.n_columns, self.wide, self.words = len(sizes), codes.itemsize == 2, (self.n + BLOCK - 1) // BLOCK * 8
        if weights is not None and weights.shape[0] != self.n or shifts is not None and shifts.shape[0] != self.words:
            raise ValueError("there must be a weight for each record and a shift for each word")
        self.source, self.pick, self.owners, self.scratch, self.lock = codes, pick, [weights], Scratch(), Lock()
        self.codes = <const void**> self.scratch.zeros(self.n_columns, sizeof(void*))
        self.sizes = <int*> self.scratch.take(self.n_columns, sizeof(int))
        self.first_slot = <int*> self.scratch.zeros(self.n_columns + 1, sizeof(int))
        cdef int column, size
        for column, size in enumerate(sizes):
            self.sizes[column] = size
            self.n_slots += size if size <= MOST_SLICED else 0
            self.first_slot[column + 1] = self.n_slots
        self.n_groups = (self.n_slots + 63) // 64
        self.line = 16 if self.n_slots <= 128 else 32 if self.n_slots <= 256 else 64
        self.bits = <uint64_t*> self.large(8 * self.n_slots * self.words)
        self.total, self.whole = self.n, True
        if weights is not None:
            self.weigh(weights)
            if shifts is None:
                return
        self.live = <uint64_t*> self.scratch.take(self.words, 8)
        self.shifts = <uint64_t*> self.scratch.zeros(self.words, 8)
        cdef int8_t[::1] padding = np.zeros(self.n, np.int8) if weights is None else np.equal(weights, 0).view(np.int8)
        cdef Slicing job = Slicing(&padding[0], False, self.n, self.words, 1, self.live)
        slice_column(&job)
        if self.n_slots <= max(MOST_PAIRED, self.words):  # They are then no larger than `bits`.
            self.pairs = <double*> self.scratch.take(self.n_slots * self.n_slots, sizeof(double))
            self.paired = <int*> self.scratch.zeros(self.n_columns, sizeof(int))
        self.unit_words = self.words
        cdef Py_ssize_t word
        if shifts is not None:
            for word in reversed(range(self.words)):
                self.shifts[word] = shifts[word] & 63
                if shifts[word]:
                    self.unit_words = word

    cdef void* large(self, Py_ssize_t size) except NULL:
        """Bytes from NumPy, which asks for huge pages: they spare `rows` a miss in the page table for each record."""
        room = np.empty(size + 64, np.uint8)
        self.owners.append(room)
        return <void*> ((<size_t> room.ctypes.data + 63) & ~(<size_t> 63))

    cdef int weigh(self, const double[::1] weights) except -1:
        self.weights, self.total = &weights[0], np.sum(weights)
        self.run_ends = <int*> self.scratch.take(self.n, sizeof(int))
        cdef Py_ssize_t record, end = self.n
        for record in reversed(range(self.n)):
            self.run_ends[record] = end
            if record == 0 or weights[record - 1] != weights[record]:
                self.whole &= weights[record] >= 0 and weights[record] == floor(weights[record])
                end = record
        return 0

    def prepare(self, int start, int stop):
        """Check that a span of columns holds only states, and slice it into bitsets."""
        step = max(1, PICKED_CELLS // self.n)
        for first in range(max(start, 0), min(stop, self.n_columns), step):
            codes = self.source[:, first:min(first + step, stop)]
            picked = codes if self.pick is None else np.asfortranarray(self.pick(codes), codes.dtype)
            if picked.shape != (self.n, codes.shape[1]):
                raise ValueError("pick must give a record for each weight")
            self.slice_columns(picked, first)

    cdef int slice_columns(self, codes, int first) except -1:
        """Their codes are kept only if a column has more than two states."""
        cdef const char* start = <const char*> <size_t> codes.ctypes.data
        cdef int column, stop = first + codes.shape[1]
        cdef bint sound = True, needed = False
        cdef Slicing job = Slicing(NULL, self.wide, self.n, self.words, 0, NULL)
        with nogil:
            for column in range(first, stop):
                job.codes, job.size = start + (column - first) * self.n * (1 + self.wide), self.sizes[column]
                if self.wide:
                    sound &= within(<const int16_t*> job.codes, self.n, job.size)
                else:
                    sound &= within(<const int8_t*> job.codes, self.n, job.size)
                if job.size <= MOST_SLICED:
                    job.bits = self.bits + self.first_slot[column] * self.words
                    slice_column(&job)
                if job.size > 2:
                    self.codes[column], needed = job.codes, True
        if needed:
            self.owners.append(codes)
        if not sound:
            raise ValueError("a code is missing, or past its column's size")
        return 0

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
        cdef Py_ssize_t panel, slots = 8 * self.line, n_panels = (self.n_slots + slots - 1) // slots
        cdef Turning job = Turning(NULL, self.words, 0, self.line, NULL)
        cdef uint64_t* rows
        with self.lock:
            if self.rows == NULL:
                rows = <uint64_t*> self.large(8 * n_panels * slots * self.words)
                with nogil:
                    for panel in range(n_panels):
                        job.bits, job.rows = self.bits + panel * slots * self.words, rows + panel * slots * self.words
                        job.n_slots = self.n_slots - panel * slots
                        turn_panel(&job)
                    publish(self, <uint8_t*> rows)
        return 0


cdef inline bint within(const code_t* codes, Py_ssize_t n, int size) noexcept nogil:
    cdef Py_ssize_t at
    cdef code_t signs = 0, last = <code_t> (size - 1)
    for at in range(n):
        signs |= codes[at] | <code_t> (last - codes[at])
    return signs >= 0
