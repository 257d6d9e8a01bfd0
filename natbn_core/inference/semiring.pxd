# Probabilities, as they are or as logarithms. A kernel works with plain numbers first. Only if the
# processor reports that one left the range of a double does it start again in logarithms.

from libc.math cimport INFINITY, exp, log, log1p


cdef extern from "<fenv.h>" nogil:
    const int FE_UNDERFLOW, FE_OVERFLOW
    int fetestexcept(int flags)
    int feclearexcept(int flags)
    int feraiseexcept(int flags)


cdef inline bint out_of_range() noexcept nogil:
    """Whether this thread had an underflow or an overflow since it last asked."""
    if not fetestexcept(FE_UNDERFLOW | FE_OVERFLOW):
        return False
    feclearexcept(FE_UNDERFLOW | FE_OVERFLOW)
    return True


cdef inline double encoded(double probability, bint logs) noexcept nogil:
    return log(probability) if logs else probability


cdef inline double certain(bint holds, bint logs) noexcept nogil:
    if logs:
        return 0 if holds else -INFINITY
    return 1 if holds else 0


cdef inline double times(double a, double b, bint logs) noexcept nogil:
    return a + b if logs else a * b


cdef inline double plus(double a, double b, bint logs) noexcept nogil:
    if not logs:
        return a + b
    if a < b:
        a, b = b, a
    return a if b == -INFINITY else a + log1p(exp(b - a))
