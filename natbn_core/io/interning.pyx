"""Numbering the distinct cells of a column, in the order in which they first appear."""

cimport cython
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy

from natbn_core.common.codes cimport code_t
from natbn_core.common.hashing cimport HashTable, Slot, close_table, fill, find, find_next, mixed, open_table

ctypedef fused offset_t:
    int32_t
    int64_t

ctypedef fused position_t:
    int8_t
    int16_t
    int32_t

cdef enum:
    WORD = 8
    FIRST_CELLS = 128
    RECENT = 256

cdef struct Table:
    # A key is the cell itself if it fits in a word, and otherwise its hash. A value is its size and its position + 1.
    HashTable index
    uint8_t* pool  # The distinct cells, end to end.
    int64_t* starts
    size_t pool_room, starts_room  # In bytes.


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


cdef void* enlarged(void* array, size_t* room, size_t need) except NULL nogil:
    if need > room[0]:
        array = realloc(array, 2 * need)
        if array == NULL:
            with gil:
                raise MemoryError
        room[0] = 2 * need
    return array


cdef int32_t insert(Table* table, const uint8_t* cell, int32_t size, uint64_t key, Slot* slot) except -1 nogil:
    cdef size_t position = table.index.count
    cdef int64_t start = table.starts[position]
    if position == INT32_MAX:
        with gil:
            raise MemoryError
    table.pool = <uint8_t*>enlarged(table.pool, &table.pool_room, start + size + WORD)
    table.starts = <int64_t*>enlarged(table.starts, &table.starts_room, (position + 2) * sizeof(int64_t))
    memcpy(table.pool + start, cell, size)
    table.starts[position + 1] = start + size
    fill(&table.index, slot, key, <uint64_t>size << 32 | position + 1)
    return position


cdef inline int32_t position_of(Table* table, const uint8_t* cell, int32_t size, bint padded) except -1 nogil:
    """The cell's position, after adding it if it is new."""
    cdef uint64_t key = key_of(cell, size, padded)
    cdef Slot* slot = find(&table.index, key)
    cdef int32_t position
    while slot.value:
        position = <int32_t>slot.value - 1
        if <int32_t>(slot.value >> 32) == size:
            if size <= WORD or not memcmp(table.pool + table.starts[position], cell, size):
                return position
        slot = find_next(&table.index, slot)
    return insert(table, cell, size, key, slot)


@cython.final
cdef class Interner:
    """The distinct byte strings seen so far. For one thread at a time."""

    cdef Table table

    def __cinit__(self):
        open_table(&self.table.index, FIRST_CELLS)
        self.table.starts = <int64_t*>enlarged(NULL, &self.table.starts_room, FIRST_CELLS * sizeof(int64_t))
        self.table.starts[0] = 0

    def __dealloc__(self):
        close_table(&self.table.index)
        free(self.table.pool)
        free(self.table.starts)

    def __len__(self):
        return self.table.index.count

    def add_spans(self, const uint8_t[::1] data not None, const offset_t[::1] offsets not None,
                  int32_t[::1] out not None):
        """Number the cells `data[offsets[i]:offsets[i + 1]]`, as Arrow lays out strings."""
        cdef Py_ssize_t row, length = data.shape[0]
        cdef int64_t start, stop
        cdef const uint8_t* cells = &data[0] if length else <const uint8_t*>b""
        if offsets.shape[0] != out.shape[0] + 1:
            raise ValueError("there must be one offset more than there are cells")
        with nogil:
            for row in range(out.shape[0]):
                start, stop = offsets[row], offsets[row + 1]
                if not 0 <= start <= stop <= length or stop - start > INT32_MAX:
                    raise ValueError("the offsets must rise within the data")
                out[row] = position_of(&self.table, cells + start, stop - start, start + WORD <= length)

    def add_rows(self, const uint8_t[:, :] cells not None, int32_t[::1] out not None):
        """Number cells of one size, each a row of adjacent bytes."""
        cdef Py_ssize_t row, rows = cells.shape[0], size = cells.shape[1]
        cdef Py_ssize_t padded = 0  # The rows after which the array goes on for a word.
        if rows != out.shape[0] or not 0 < size <= INT32_MAX or (rows and size > 1 and cells.strides[1] != 1):
            raise ValueError("there must be a row of adjacent bytes for each cell")
        if cells.strides[0] > 0:
            padded = rows - WORD
        with nogil:
            for row in range(rows):
                out[row] = position_of(&self.table, &cells[row, 0], size, size == WORD or row < padded)

    def joined(self):
        """The distinct cells, end to end."""
        return (<char*>self.table.pool)[:self.table.starts[len(self)]] if len(self) else b""

    def texts(self):
        """The distinct cells, read as UTF-8."""
        cdef const char* pool = <char*>self.table.pool
        cdef const int64_t* starts = self.table.starts
        cdef int32_t at
        return [pool[starts[at]:starts[at + 1]].decode("utf-8") for at in range(len(self))]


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
