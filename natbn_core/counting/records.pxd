cimport cython
from libc.stdint cimport int8_t, int16_t, uint8_t, uint64_t

from natbn_core.common.scratch cimport Scratch

cdef extern from * nogil:
    uint8_t* __atomic_load_n(uint8_t**, int)
    void __atomic_store_n(uint8_t**, uint8_t*, int)
    long __atomic_add_fetch(long*, long, int)
    const int __ATOMIC_ACQUIRE, __ATOMIC_RELEASE

cdef enum:
    BLOCK = 512  # Records to a cache line of bits.
    MOST_SLICED = 32  # A column of more states has no bitsets.


@cython.final
cdef class Records:
    cdef readonly Py_ssize_t n  # Stored records.
    cdef readonly double total  # Their weight.
    cdef readonly int n_columns
    cdef const void* codes  # (column, record), int16 if wide and otherwise int8.
    cdef bint wide
    cdef const double* weights  # NULL if all are 1.
    cdef int* sizes

    # A slot is a state of a column that has bitsets.
    cdef int n_slots
    cdef int* first_slot  # (column + 1)
    cdef Py_ssize_t words
    cdef uint64_t* bits  # (slot, word): the records in that state. NULL if the weights don't allow bitsets.
    cdef uint64_t* live  # (word): the records that are not padding.
    cdef uint64_t* shifts  # (word): log2 of their weight.
    cdef Py_ssize_t unit_words  # Up to here all shifts are 0.
    cdef int n_groups  # Of 64 slots.
    cdef uint8_t* rows  # (group // 8, record, slot % 64): bit group % 8 is set if the record is in the slot.
    cdef long overpaid  # The cycles a record that `rows` would have saved so far.

    cdef Scratch scratch
    cdef object owners, lock

    cdef int* members(self, parents, int child, Scratch scratch) except NULL
    cdef int slice_rows(self) except -1


cdef inline bint has_rows(Records records) noexcept nogil:
    return __atomic_load_n(&records.rows, __ATOMIC_ACQUIRE) != NULL


cdef inline bint rows_would_have_paid(Records records, double saving) noexcept nogil:
    """Whether the savings forgone, with this one, pass the 3 cycles a cell that building `rows` takes."""
    return __atomic_add_fetch(&records.overpaid, <long> min(saving, 1e9), __ATOMIC_RELEASE) > 3 * records.n_columns


cdef inline void publish(Records records, uint8_t* rows) noexcept nogil:
    __atomic_store_n(&records.rows, rows, __ATOMIC_RELEASE)


cdef inline int code_at(Records records, int column, Py_ssize_t record) noexcept nogil:
    cdef Py_ssize_t at = column * records.n + record
    return (<const int16_t*> records.codes)[at] if records.wide else (<const int8_t*> records.codes)[at]


cdef inline Py_ssize_t position_of(Py_ssize_t bit) noexcept nogil:
    """Swaps a bit's word with its place in a byte: record 64·b + j of a block is bit b of byte j.

    So the k-th record given to a word goes at position_of(64·word + k), and slicing needs no shuffles.
    """
    return bit & ~0x1f8 | (bit >> 3 & 0x38) | (bit << 3 & 0x1c0)
