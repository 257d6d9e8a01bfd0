# Small sets of whole numbers, as words of bits.

from libc.stdint cimport uint64_t

cdef extern from * nogil:
    int __builtin_ctzll(uint64_t)


cdef inline int words_for(int n) noexcept nogil:
    return (n + 63) // 64


cdef inline bint holds(const uint64_t* bits, int item) noexcept nogil:
    return bits[item >> 6] >> (item & 63) & 1


cdef inline void put_in(uint64_t* bits, int item) noexcept nogil:
    bits[item >> 6] |= <uint64_t>1 << (item & 63)


cdef inline void take_out(uint64_t* bits, int item) noexcept nogil:
    bits[item >> 6] &= ~(<uint64_t>1 << (item & 63))


cdef inline void unite(uint64_t* bits, const uint64_t* others, int words) noexcept nogil:
    cdef int word
    for word in range(words):
        bits[word] |= others[word]


cdef inline int next_item(const uint64_t* bits, int words, int start) noexcept nogil:
    """The lowest item from `start` on, or -1."""
    cdef int word
    cdef uint64_t left
    for word in range(start >> 6, words):
        left = bits[word] >> (start & 63) << (start & 63) if word == start >> 6 else bits[word]
        if left:
            return 64 * word + __builtin_ctzll(left)
    return -1
