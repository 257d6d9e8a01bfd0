# A gate of two inputs, on whole distributions and in many lanes at once. Nothing is subtracted.
#
# A distribution has a row of `width` lanes for each level, and a last row for "no active cause".

from natbn_core.common.loops cimport Doubles
from natbn_core.inference.semiring cimport certain, plus, times

cdef enum:
    MOST_LANES = 64


cdef struct Shape:
    int levels, width, used
    bint logs


cdef inline size_t step_row(Shape shape, bint direct, int step) noexcept nogil:
    """The levels in the order in which they yield to each other: rising at a dual gate, falling at a direct one."""
    return <size_t>(shape.levels - 1 - step if direct else step) * shape.width


cdef inline void gate_output(Shape shape, bint direct, const double* a, const double* b, Doubles out) noexcept nogil:
    """A gate gives a level if one input does, and the other gives a level that yields to it, or none."""
    cdef double[MOST_LANES] yields_a, yields_b
    cdef size_t lane, row = <size_t>shape.levels * shape.width
    cdef bint logs = shape.logs
    cdef int step
    for lane in range(<size_t>shape.used):
        yields_a[lane], yields_b[lane] = a[row + lane], b[row + lane]
        out[row + lane] = times(a[row + lane], b[row + lane], logs)
    for step in range(shape.levels):
        row = step_row(shape, direct, step)
        for lane in range(<size_t>shape.used):
            yields_b[lane] = plus(yields_b[lane], b[row + lane], logs)
            out[row + lane] = plus(
                times(a[row + lane], yields_b[lane], logs), times(b[row + lane], yields_a[lane], logs), logs
            )
            yields_a[lane] = plus(yields_a[lane], a[row + lane], logs)


cdef inline void gate_slopes(Shape shape, bint direct, const double* above, const double* beside,
                             Doubles slopes) noexcept nogil:
    """The chain rule through `gate_output`: the slopes of one input, from those of the gate and the other's values."""
    cdef double[MOST_LANES] sums
    cdef size_t lane, row, none = <size_t>shape.levels * shape.width
    cdef bint logs = shape.logs
    cdef int step
    cdef size_t low = step_row(shape, direct, 0), high = step_row(shape, direct, 1)
    cdef double overruled
    if shape.levels == 2 and not logs:  # The same in one pass, which is twice as fast.
        for lane in range(<size_t>shape.used):
            overruled = above[high + lane] * beside[high + lane]
            slopes[low + lane] = above[low + lane] * (beside[none + lane] + beside[low + lane]) + overruled
            slopes[high + lane] = above[high + lane] * (beside[none + lane] + beside[low + lane]) + overruled
            slopes[none + lane] = (
                above[none + lane] * beside[none + lane] + above[low + lane] * beside[low + lane] + overruled
            )
        return
    for lane in range(<size_t>shape.used):
        sums[lane] = beside[none + lane]
    for step in range(shape.levels):
        row = step_row(shape, direct, step)
        for lane in range(<size_t>shape.used):
            sums[lane] = plus(sums[lane], beside[row + lane], logs)
            slopes[row + lane] = times(above[row + lane], sums[lane], logs)
    for lane in range(<size_t>shape.used):
        sums[lane] = certain(False, logs)
    for step in reversed(range(shape.levels)):  # Now where the other input overrules this one.
        row = step_row(shape, direct, step)
        for lane in range(<size_t>shape.used):
            slopes[row + lane] = plus(slopes[row + lane], sums[lane], logs)
            sums[lane] = plus(sums[lane], times(above[row + lane], beside[row + lane], logs), logs)
    for lane in range(<size_t>shape.used):
        slopes[none + lane] = plus(sums[lane], times(above[none + lane], beside[none + lane], logs), logs)
