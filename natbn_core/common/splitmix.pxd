# Counter-based random bits (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators").

from libc.stdint cimport uint64_t


cdef inline uint64_t random_bits(uint64_t key, uint64_t counter) noexcept nogil:
    cdef uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline double random_fraction(uint64_t key, uint64_t counter) noexcept nogil:
    """Uniform on [0, 1)."""
    return (random_bits(key, counter) >> 11) / 9007199254740992.0
