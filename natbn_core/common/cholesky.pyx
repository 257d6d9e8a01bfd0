"""The linear system of a Newton step. At these sizes, a call to LAPACK would cost more than the arithmetic."""

from natbn_core.common.loops cimport Doubles

cdef struct Factoring:
    double* matrix
    int size

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(cholesky)"
    void cholesky(Factoring* job)


cdef inline void subtract_row(Doubles row, const double* other, double factor, int start, int stop) noexcept nogil:
    cdef int block, i
    for block in range(start // 8, stop // 8):
        for i in range(8):
            row[8 * block + i] -= factor * other[8 * block + i]


cdef void cholesky_body "cholesky_body"(void* raw) noexcept nogil:
    cdef Factoring job = (<Factoring*> raw)[0]
    cdef int stride = stride_of(job.size), pivot, row
    cdef double* top
    cdef double inverse
    for pivot in range(job.size):
        top = job.matrix + pivot * stride
        inverse = 1 / top[pivot]
        for row in range(pivot + 1, job.size):
            subtract_row(job.matrix + row * stride, top, top[row] * inverse, row, stride)


cdef void eliminate(double* system, int size) noexcept nogil:
    """Eliminate below the diagonal. The pivots, whose product is the determinant, stay on it."""
    cdef Factoring job = Factoring(system, size)
    cholesky(&job)


cdef double substitute(const double* system, int size, double* solution) noexcept nogil:
    """Solve an eliminated system. Returns half the solution times the right-hand side: what a Newton step promises."""
    cdef const double* row
    cdef double value, gain = 0
    cdef int i, j
    for i in reversed(range(size)):
        row = system + i * stride_of(size)
        value = row[size]
        gain += 0.5 * value * value / row[i]
        for j in range(i + 1, size):
            value -= row[j] * solution[j]
        solution[i] = value / row[i]
    return gain
