"""What a loop needs in order to vectorise: pointers that don't alias, and log, exp and lgamma without a call."""

from libc.stdint cimport uint64_t

cdef extern from *:
    # The only way to an array while the function runs, which spares gcc a test for overlap.
    ctypedef double* Doubles "double *__restrict"
    ctypedef float* Singles "float *__restrict"
    ctypedef uint64_t* Words "uint64_t *__restrict"

cdef union Bits:
    double real
    uint64_t whole


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    """Up to whole vectors of 8."""
    return (n + 7) & ~7


cdef inline double inline_log(double x) noexcept nogil:
    """The logarithm of a positive, normal x, to two units in the last place."""
    cdef uint64_t root_half = 0x3fe6a09e667f3bcdULL
    cdef Bits bits
    bits.real = x
    cdef uint64_t shifted = bits.whole + (0x3ff0000000000000ULL - root_half)
    bits.whole = (shifted & 0x000fffffffffffffULL) + root_half
    # x = m·2^e with m within √2 of 1, and log m = 2·atanh(s).
    cdef double s = (bits.real - 1) / (bits.real + 1), z = s * s, z2 = z * z, z4 = z2 * z2
    cdef double series = (
        (2.0 + z * (2.0 / 3)) + z2 * (2.0 / 5 + z * (2.0 / 7))
        + z4 * ((2.0 / 9 + z * (2.0 / 11)) + z2 * (2.0 / 13 + z * (2.0 / 15)) + z4 * (2.0 / 17 + z * (2.0 / 19)))
    )
    return (<int> (shifted >> 52) - 1023) * 0.6931471805599453 + s * series


cdef inline double inline_exp(double x) noexcept nogil:
    """The exponential of an x of at most 0, within 1e-11 of itself. Below −700 it is 0."""
    cdef Bits bits
    bits.real = max(x, -700.0) * 1.4426950408889634 + 6755399441055744.0  # Rounds into the lowest bits.
    cdef double r = max(x, -700.0) - (bits.real - 6755399441055744.0) * 0.6931471805599453, z = r * r
    cdef double series = (1 + r) + z * (
        (1.0 / 2 + r * (1.0 / 6)) + z * (1.0 / 24 + r * (1.0 / 120))
        + z * z * ((1.0 / 720 + r * (1.0 / 5040)) + z * (1.0 / 40320 + r * (1.0 / 362880)))
    )
    bits.whole = (bits.whole + 1023) << 52
    return series * bits.real if x >= -700 else 0


cdef inline double stirling(double x) noexcept nogil:
    """lgamma(x), within 1e-13 from x = 8."""
    cdef double r = 1 / x, z = r * r
    cdef double series = 1.0 / 12 - z * (
        1.0 / 360 - z * (1.0 / 1260 - z * (1.0 / 1680 - z * (1.0 / 1188 - z * (691.0 / 360360))))
    )
    return (x - 0.5) * inline_log(x) - x + 0.9189385332046728 + r * series


cdef inline double inline_lgamma(double x) noexcept nogil:
    """lgamma of a positive x. Small arguments climb by 8 first."""
    cdef double y = x * (x + 7)
    cdef double rising = y * (y + 6) * (y + 10) * (y + 12)
    return stirling(x + 8 if x < 8 else x) - inline_log(rising if x < 8 else 1.0)
