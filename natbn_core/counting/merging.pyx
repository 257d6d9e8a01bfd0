"""Duplicate records merged into frequencies, and laid out so that bitsets can count them."""

import numpy as np

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from natbn_core.common.codes cimport code_t
from natbn_core.common.hashing cimport HashTable, Slot, close_table, fill, find, find_next, open_table
from natbn_core.common.loops cimport Words
from natbn_core.counting.records cimport BLOCK, position_of

cdef enum:
    CHUNK = 1024  # Rows at a time, so that their keys stay in the first-level cache.
    FIRST_RECORDS = 1 << 14

ctypedef fused position_t:
    int8_t
    int16_t
    int32_t

cdef struct Packing:
    const void* codes
    int item_size, lowest
    Py_ssize_t n_rows, n_columns, start, stop
    const int* word
    const int* shift
    uint64_t* keys
    uint32_t* hashes

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(pack_rows)"
    void pack_rows(Packing* job)


cdef inline void pack_column(const position_t* codes, int lowest, int shift, Words keys, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        keys[i] |= <uint64_t> (codes[i] - lowest) << shift


cdef void pack_rows_body "pack_rows_body"(void* raw) noexcept nogil:
    cdef Packing job = (<Packing*> raw)[0]
    cdef uint64_t mixed[CHUNK]
    cdef uint64_t* keys
    cdef Py_ssize_t start = job.start, n, column, at, word, i
    while start < job.stop:
        n = min(CHUNK, job.stop - start)
        for column in range(job.n_columns):
            keys = job.keys + job.word[column] * job.n_rows + start
            at = column * job.n_rows + start
            if job.shift[column] == 0:
                memset(keys, 0, n * sizeof(uint64_t))
            if job.item_size == 1:
                pack_column(<const int8_t*> job.codes + at, job.lowest, job.shift[column], keys, n)
            elif job.item_size == 2:
                pack_column(<const int16_t*> job.codes + at, job.lowest, job.shift[column], keys, n)
            else:
                pack_column(<const int32_t*> job.codes + at, job.lowest, job.shift[column], keys, n)
        for i in range(n):
            mixed[i] = 0
        for word in range(job.word[job.n_columns - 1] + 1):
            keys = job.keys + word * job.n_rows + start
            for i in range(n):
                mixed[i] = (mixed[i] ^ keys[i] ^ (mixed[i] ^ keys[i]) >> 29) * 0x9e3779b97f4a7c15ULL
        for i in range(n):
            job.hashes[start + i] = (mixed[i] ^ mixed[i] >> 32) * 0xd6e8feb86659fd93ULL >> 32
        start += n


@cython.final
cdef class RowKeys:
    """Each row as a few exact words and a hash. Threads may `pack` spans, and then `merge` parts, at once.

    A column has `sizes` different codes, from `lowest` on.
    """

    cdef object codes
    cdef Packing job
    cdef const int[::1] word, shift
    cdef uint64_t[:, ::1] keys
    cdef uint32_t[::1] hashes

    def __cinit__(self, codes not None, sizes not None, int lowest=0):
        if codes.dtype not in (np.int8, np.int16, np.int32) or not codes.flags.f_contiguous:
            raise ValueError("codes must be int8, int16 or int32, column by column")
        if codes.shape[1:] != (len(sizes),) or not codes.size or len(codes) >= 2 ** 31:
            raise ValueError("codes must have rows, and a column for each size")
        places, used = [], 0
        for size in sizes:
            width = max(1, (size - 1).bit_length())
            if used % 64 + width > 64:
                used += 64 - used % 64
            places.append(used)
            used += width
        self.codes = codes
        self.word, self.shift = np.divmod(np.array(places, np.intc), 64)
        self.keys = np.empty(((used + 63) // 64, len(codes)), np.uint64)
        self.hashes = np.empty(len(codes), np.uint32)
        self.job = Packing(
            <const void*> <size_t> codes.ctypes.data, codes.itemsize, lowest, len(codes), len(sizes), 0, 0,
            &self.word[0], &self.shift[0], &self.keys[0, 0], &self.hashes[0],
        )

    def pack(self, Py_ssize_t start, Py_ssize_t stop):
        """Compute the keys of a span of rows."""
        cdef Packing job = self.job
        job.start, job.stop = max(start, 0), min(stop, job.n_rows)
        with nogil:
            pack_rows(&job)

    cdef inline bint same(self, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
        cdef Py_ssize_t word
        for word in range(self.keys.shape[0]):
            if self.keys[word, one] != self.keys[word, other]:
                return False
        return True

    def merge(self, const double[::1] weights, uint32_t part, uint32_t n_parts):
        """The first row and the total weight of each distinct record in one of 2^k parts. Weight 0 drops a row."""
        if weights is not None and weights.shape[0] != self.job.n_rows:
            raise ValueError("there must be a weight for each row")
        cdef const uint32_t* hashes = self.job.hashes
        cdef Py_ssize_t n = 0, row
        with nogil:
            for row in range(self.job.n_rows):
                n += hashes[row] & (n_parts - 1) == part
        firsts, totals = np.empty(n + 1, np.intc), np.empty(n + 1)
        cdef int[::1] first = firsts
        cdef double[::1] total = totals
        cdef const double* given = NULL if weights is None else &weights[0]
        cdef HashTable table = HashTable(NULL, 0, 0)
        try:
            with nogil:
                open_table(&table, min(n, <Py_ssize_t> FIRST_RECORDS))
                self.add_up(&table, given, part, n_parts, &first[0], &total[0])
            return firsts[:table.count], totals[:table.count]
        finally:
            close_table(&table)

    cdef int add_up(
        self, HashTable* table, const double* weights, uint32_t part, uint32_t n_parts, int* first, double* total
    ) except -1 nogil:
        cdef const uint32_t* hashes = self.job.hashes
        cdef int rows[CHUNK]
        cdef Py_ssize_t chunk, n, row
        cdef double weight
        cdef Slot* slot
        for chunk in range((self.job.n_rows + CHUNK - 1) // CHUNK):
            n = 0
            for row in range(chunk * CHUNK, min((chunk + 1) * CHUNK, self.job.n_rows)):
                rows[n] = row
                n += hashes[row] & (n_parts - 1) == part
            for row in rows[:n]:
                weight, slot = 1 if weights == NULL else weights[row], find(table, hashes[row])
                while slot.value and not self.same(first[slot.value - 1], row):
                    slot = find_next(table, slot)
                if slot.value:
                    total[slot.value - 1] += weight
                elif weight:
                    first[table.count], total[table.count] = row, weight
                    fill(table, slot, hashes[row], table.count + 1)
        return 0


def split_weights(const int[::1] rows not None, const double[::1] totals not None):
    """Rows, weights and shifts in which each word of a bitset holds records of one weight, 2^shift.

    A record stands once for each binary 1 of its weight, and padding has weight 0. Returns None
    unless the weights are whole and that takes at most three copies a record.
    """
    cdef Py_ssize_t n = rows.shape[0], copies = 0, words = 0, i, at
    cdef Py_ssize_t filled[54]
    cdef int64_t left
    cdef int plane
    if totals.shape[0] != n or n == 0:
        raise ValueError("there must be rows, and a total for each")
    filled[:] = [0] * 54
    for i in range(n):
        if not 0 < totals[i] < 2.0 ** 53 or totals[i] != <int64_t> totals[i]:
            return None
        left, plane = <int64_t> totals[i], 0
        while left:
            filled[plane] += left & 1
            left, plane = left >> 1, plane + 1
    for plane in range(54):
        copies += filled[plane]
        filled[plane], words = 64 * words, words + (filled[plane] + 63) // 64
    if copies > 3 * n + BLOCK:
        return None
    at = (64 * words + BLOCK - 1) // BLOCK * BLOCK
    result = np.full(at, rows[0], np.intc), np.zeros(at), np.zeros(at // 64, np.uint8)
    cdef int[::1] copied = result[0]
    cdef double[::1] weights = result[1]
    cdef uint8_t[::1] shifts = result[2]
    with nogil:
        for i in range(n):
            left, plane = <int64_t> totals[i], 0
            while left:
                if left & 1:
                    at = position_of(filled[plane])
                    copied[at], weights[at], shifts[filled[plane] // 64] = rows[i], <int64_t> 1 << plane, plane
                    filled[plane] += 1
                left, plane = left >> 1, plane + 1
    return result


def gather(const code_t[::1, :] codes not None, const int[::1] rows not None, code_t[::1, :] out not None):
    """out[:] = codes[rows], 3 times as fast as NumPy's take."""
    cdef Py_ssize_t column, i, n = rows.shape[0]
    cdef unsigned int highest = 0
    cdef const code_t* source
    cdef code_t* target
    cdef const int* row = &rows[0]
    for i in range(n):
        highest = max(highest, <unsigned int> row[i])
    if out.shape[0] != n or out.shape[1] != codes.shape[1] or highest >= codes.shape[0]:
        raise ValueError("rows and out must suit codes")
    with nogil:
        for column in range(codes.shape[1]):
            source, target = &codes[0, column], &out[0, column]
            for i in range(n):
                target[i] = source[row[i]]
