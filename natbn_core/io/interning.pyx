"""Numbering the distinct cells of a column, in the order in which they first appear."""

cimport cython
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memcmp, memcpy

from natbn_core.common.codes cimport code_t

ctypedef fused offset_t:
    int32_t
    int64_t

ctypedef fused position_t:
    int8_t
    int16_t
    int32_t

cdef enum:
    WORD = 8
    FIRST_BITS = 8
    RECENT = 256

cdef struct Slot:
    uint64_t key  # The cell itself if it fits in a word, and otherwise its hash.
    int32_t size
    int32_t count  # The cell's position plus one, so that zero marks a free slot.

cdef struct Table:
    Slot* slots
    int bits
    int32_t count
    uint8_t* pool  # The distinct cells, end to end.
    int64_t* starts
    int64_t pool_room


cdef inline uint64_t mixed(uint64_t word) noexcept nogil:
    return (word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t word_at(const uint8_t* cell, size_t size) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, cell, size)
    return word


cdef inline uint64_t key_of(const uint8_t* cell, int32_t size, bint padded) noexcept nogil:
    """`padded` says that a whole word can be read at `cell`, which spares short cells a branch on their size."""
    cdef const char* masks = b"\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0\0\0\0\0"
    cdef uint64_t key = 0
    cdef int32_t at
    if size <= WORD:
        if padded:
            return word_at(cell, WORD) & word_at(<const uint8_t*>masks + WORD - size, WORD)
        return word_at(cell, size)
    for at in range((size - 1) // WORD):
        key = mixed(key ^ word_at(cell + at * WORD, WORD))
    return mixed(key) ^ word_at(cell + size - WORD, WORD)


cdef bint grow(Table* table) noexcept nogil:
    """Double the slots, of which at most half are ever taken. False if memory runs out."""
    cdef int bits = table.bits + 1 if table.slots else FIRST_BITS
    cdef size_t room = <size_t>1 << bits, old, at
    cdef int64_t* starts = <int64_t*>realloc(table.starts, (room // 2 + 1) * sizeof(int64_t))
    if not starts:
        return False
    starts[0] = 0
    table.starts = starts
    cdef Slot* slots = <Slot*>calloc(room, sizeof(Slot))
    if not slots:
        return False
    for old in range(room // 2 if table.slots else 0):
        if table.slots[old].count:
            at = mixed(table.slots[old].key) >> (64 - bits)
            while slots[at].count:
                at = (at + 1) & (room - 1)
            slots[at] = table.slots[old]
    free(table.slots)
    table.slots, table.bits = slots, bits
    return True


cdef int32_t insert(Table* table, const uint8_t* cell, int32_t size, uint64_t key, size_t at) noexcept nogil:
    cdef int64_t start = table.starts[table.count]
    cdef uint8_t* pool
    if table.count == INT32_MAX:
        return -1
    if start + size >= table.pool_room:
        pool = <uint8_t*>realloc(table.pool, 2 * (start + size) + 64)
        if not pool:
            return -1
        table.pool, table.pool_room = pool, 2 * (start + size) + 64
    if table.count == <int64_t>1 << (table.bits - 1):
        return position_of(table, cell, size, False) if grow(table) else -1
    memcpy(table.pool + start, cell, size)
    table.count += 1
    table.starts[table.count] = start + size
    table.slots[at] = Slot(key, size, table.count)
    return table.count - 1


cdef inline int32_t position_of(Table* table, const uint8_t* cell, int32_t size, bint padded) noexcept nogil:
    """The cell's position, after adding it if it is new. -1 if memory runs out."""
    cdef uint64_t key = key_of(cell, size, padded)
    cdef size_t at = mixed(key) >> (64 - table.bits)
    cdef Slot* slot = table.slots + at
    while slot.count:
        if slot.key == key and slot.size == size:
            if size <= WORD or not memcmp(table.pool + table.starts[slot.count - 1], cell, size):
                return slot.count - 1
        at = (at + 1) & ((<size_t>1 << table.bits) - 1)
        slot = table.slots + at
    return insert(table, cell, size, key, at)


@cython.final
cdef class Interner:
    """The distinct byte strings seen so far. For one thread at a time."""

    cdef Table table

    def __cinit__(self):
        if not grow(&self.table):
            raise MemoryError

    def __dealloc__(self):
        free(self.table.slots)
        free(self.table.pool)
        free(self.table.starts)

    def __len__(self):
        return self.table.count

    def add_spans(self, const uint8_t[::1] data not None, const offset_t[::1] offsets not None,
                  int32_t[::1] out not None):
        """Number the cells `data[offsets[i]:offsets[i + 1]]`, as Arrow lays out strings."""
        cdef Py_ssize_t row, length = data.shape[0]
        cdef int64_t start, stop
        cdef int32_t position = 0
        cdef const uint8_t* cells = &data[0] if length else <const uint8_t*>b""
        if offsets.shape[0] != out.shape[0] + 1:
            raise ValueError("there must be one offset more than there are cells")
        with nogil:
            for row in range(out.shape[0]):
                start, stop = offsets[row], offsets[row + 1]
                if not 0 <= start <= stop <= length or stop - start > INT32_MAX:
                    raise ValueError("the offsets must rise within the data")
                out[row] = position = position_of(&self.table, cells + start, stop - start, start + WORD <= length)
                if position < 0:
                    raise MemoryError

    def add_rows(self, const uint8_t[:, :] cells not None, int32_t[::1] out not None):
        """Number cells of one size, each a row of adjacent bytes."""
        cdef Py_ssize_t row, rows = cells.shape[0], size = cells.shape[1]
        cdef Py_ssize_t padded = 0  # The rows after which the array goes on for a word.
        cdef int32_t position
        if rows != out.shape[0] or not 0 < size <= INT32_MAX or (rows and size > 1 and cells.strides[1] != 1):
            raise ValueError("there must be a row of adjacent bytes for each cell")
        if cells.strides[0] > 0:
            padded = rows - WORD
        with nogil:
            for row in range(rows):
                out[row] = position = position_of(&self.table, &cells[row, 0], size, size == WORD or row < padded)
                if position < 0:
                    raise MemoryError

    def joined(self):
        """The distinct cells, end to end."""
        return (<char*>self.table.pool)[:self.table.starts[self.table.count]] if self.table.count else b""

    def texts(self):
        """The distinct cells, read as UTF-8."""
        cdef const char* pool = <char*>self.table.pool
        cdef const int64_t* starts = self.table.starts
        cdef int32_t at
        return [pool[starts[at]:starts[at + 1]].decode("utf-8") for at in range(self.table.count)]


def number_objects(list cells not None, dict positions not None, int32_t[::1] out not None):
    """Number Python objects, adding new ones to `positions`. None and NaN get -1.

    A bool is entered as a tuple of one, since a dict takes True for 1.
    """
    cdef uintptr_t[RECENT] addresses
    cdef int32_t[RECENT] known
    cdef Py_ssize_t row
    cdef size_t at
    if len(cells) != out.shape[0]:
        raise ValueError("there must be a place for each cell")
    for at in range(RECENT):
        addresses[at] = 0
    for row in range(out.shape[0]):
        with cython.boundscheck(True):  # Hashing runs Python code, which could shorten the list.
            cell = cells[row]
        at = mixed(<uintptr_t><void*>cell) >> 56
        if addresses[at] != <uintptr_t><void*>cell:
            addresses[at] = <uintptr_t><void*>cell
            if cell is None or (isinstance(cell, float) and cell != cell):
                known[at] = -1
            else:
                known[at] = positions.setdefault((cell,) if cell is True or cell is False else cell, len(positions))
        out[row] = known[at]


def recode(const code_t[::1] codes not None, const position_t[::1] positions not None, code_t[::1] out not None):
    """`out = codes[positions + 1]`: the first code is that of position -1."""
    cdef Py_ssize_t row
    cdef size_t at
    if positions.shape[0] != out.shape[0]:
        raise ValueError("there must be a place for each cell")
    with nogil:
        for row in range(out.shape[0]):
            at = <Py_ssize_t>positions[row] + 1
            if at >= <size_t>codes.shape[0]:
                raise ValueError("a position has no code")
            out[row] = codes[at]
