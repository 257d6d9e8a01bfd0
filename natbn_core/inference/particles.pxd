# Weighted particles, as in sequential Monte Carlo (Doucet and Johansen, "A Tutorial on Particle Filtering").

from libc.math cimport log


cdef inline double rescale(double* weights, size_t count, double* effective) noexcept nogil:
    """Give the weights a mean of 1. Returns the logarithm of the old mean, and writes what number they are worth."""
    cdef double total = 0, squares = 0, scale
    cdef size_t at
    for at in range(count):
        total += weights[at]
    scale = count / total if total > 1e-300 else 0
    for at in range(count):
        weights[at] *= scale
        squares += weights[at] * weights[at]
    effective[0] = count * (count / squares) if squares > 0 else 0
    return log(total / count if scale else 0)


cdef inline void resample(double* weights, size_t count, double fraction, int* ancestors) noexcept nogil:
    """Systematic resampling of weights with a mean of 1, from one random `fraction`."""
    cdef size_t at, source = 0, last = count - 1
    cdef double reached = weights[0]
    while last and weights[last] == 0:
        last -= 1
    for at in range(count):
        while reached <= at + fraction and source < last:
            source += 1
            reached += weights[source]
        ancestors[at] = source
    for at in range(count):
        weights[at] = 1
