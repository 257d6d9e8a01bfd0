# Counter-based random bits (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators").

from libc.stdint cimport uint64_t

from natbn_core.common.loops cimport Bits


cdef inline uint64_t random_bits(uint64_t key, uint64_t counter) noexcept nogil:
    cdef uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline double random_fraction(uint64_t key, uint64_t counter) noexcept nogil:
    """Uniform on [0, 1)."""
    return (random_bits(key, counter) >> 11) / 9007199254740992.0


cdef inline void random_fractions(uint64_t key, double* out, size_t count) noexcept nogil:
    """Many at once, of 52 bits each, since AVX2 cannot convert wide integers."""
    cdef Bits bits
    cdef size_t at
    for at in range(count):
        bits.whole = random_bits(key, at) >> 12 | 0x3ff0000000000000ULL
        out[at] = bits.real - 1


cdef struct Random:  # A stream of draws.
    uint64_t key, counter


cdef inline double next_fraction(Random* random) noexcept nogil:
    random.counter += 1
    return random_fraction(random.key, random.counter)


cdef inline int random_below(Random* random, int n) noexcept nogil:
    return <int>(next_fraction(random) * n)


cdef inline void shuffle(Random* random, int* items, int n) noexcept nogil:
    cdef int at, other
    for at in range(1, n):
        other = random_below(random, at + 1)
        items[at], items[other] = items[other], items[at]
