# A system has `size` rows of `stride_of(size)` values: the upper triangle of a positive definite matrix, then the
# right-hand side, and zeros everywhere else.

cdef void eliminate(double* system, int size) noexcept nogil
cdef double substitute(const double* system, int size, double* solution) noexcept nogil


cdef inline int stride_of(int size) noexcept nogil:
    return (size + 8) & ~7
