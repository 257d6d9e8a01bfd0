cimport cython
from libc.stdint cimport int8_t, int16_t, uint8_t, uint64_t

from natbn_core.common.scratch cimport Scratch

cdef extern from * nogil:
    uint8_t* __atomic_load_n(uint8_t**, int)
    void __atomic_store_n(uint8_t**, uint8_t*, int)
    const int __ATOMIC_ACQUIRE, __ATOMIC_RELEASE

cdef enum:
    BLOCK = 512  # Records to a cache line of bits.
    MOST_PAIRED = 512  # Slots, whose counts with each other take 2 MB. More are paired only in long tables.
    MOST_SLICED = 32  # A column of more states has no bitsets.


@cython.final
cdef class Records:
    cdef readonly Py_ssize_t n  # Stored records.
    cdef readonly double total  # Their weight.
    cdef readonly int n_columns
    cdef const void** codes  # (column, record), int16 if wide and otherwise int8. Binary columns are read from `bits`.
    cdef bint wide
    cdef const double* weights  # NULL if all are 1.
    cdef int* sizes

    # A slot is a state of a column that has bitsets.
    cdef int n_slots
    cdef int* first_slot  # (column + 1)
    cdef Py_ssize_t words
    cdef uint64_t* bits  # (slot, word): the records in that state.
    cdef uint64_t* live  # (word): the records that are not padding.
    cdef uint64_t* shifts  # (word): log2 of their weight. NULL if the weights don't allow popcounts.
    cdef Py_ssize_t unit_words  # Up to here all shifts are 0.
    cdef int n_groups  # Of 64 slots.
    cdef uint8_t* rows  # (panel of 8·line slots, record, byte): bit g of byte j stands for the panel's slot g·line + j.
    cdef int line  # 16, 32 or 64.

    cdef double* pairs  # (slot, slot): their counts, filled a column at a time. NULL if there are too many slots.
    cdef int* paired  # (column): how far its rows of `pairs` are. It starts at 0.

    cdef bint whole  # Whether all counts are whole numbers.
    cdef int* run_ends  # (record): the next record of another weight. NULL if `weights` is.

    cdef Scratch scratch
    cdef object source, pick, owners, lock

    cdef int* members(self, parents, int child, Scratch scratch) except NULL
    cdef int slice_rows(self) except -1
    cdef void* large(self, Py_ssize_t size) except NULL
    cdef int weigh(self, const double[::1] weights) except -1
    cdef int slice_columns(self, codes, int first) except -1


cdef inline bint has_rows(Records records) noexcept nogil:
    return __atomic_load_n(&records.rows, __ATOMIC_ACQUIRE) != NULL


cdef inline void publish(Records records, uint8_t* rows) noexcept nogil:
    __atomic_store_n(&records.rows, rows, __ATOMIC_RELEASE)


cdef inline const uint8_t* ones_of(Records records, int column) noexcept nogil:
    """The bitset of a binary column's second state."""
    return <const uint8_t*> (records.bits + (records.first_slot[column] + 1) * records.words)


cdef inline int code_at(Records records, int column, size_t record) noexcept nogil:
    if records.sizes[column] == 1:
        return 0
    if records.sizes[column] == 2:
        return ones_of(records, column)[record >> 9 << 6 | record & 63] >> (record >> 6 & 7) & 1
    if records.wide:
        return (<const int16_t*> records.codes[column])[record]
    return (<const int8_t*> records.codes[column])[record]


cdef inline Py_ssize_t run_length(Records records, const int* order, Py_ssize_t n) noexcept nogil:
    """How many of n rising records, one at least, surely have the weight of the first."""
    if records.weights == NULL or order[n - 1] < records.run_ends[order[0]]:
        return n
    cdef Py_ssize_t length = 1, step = 8
    cdef int end = records.run_ends[order[0]]
    while length + step < n and order[length + step] < end:
        length += step
    while order[length] < end:
        length += 1
    return length


cdef inline double weight_of(Records records, int record) noexcept nogil:
    return 1 if records.weights == NULL else records.weights[record]


cdef inline Py_ssize_t position_of(Py_ssize_t bit) noexcept nogil:
    """Swaps a bit's word with its place in a byte: record 64·b + j of a block is bit b of byte j.

    So the k-th record given to a word goes at position_of(64·word + k), and slicing needs no shuffles.
    """
    return bit & ~0x1f8 | (bit >> 3 & 0x38) | (bit << 3 & 0x1c0)
