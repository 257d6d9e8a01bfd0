"""The multinomial NML normaliser C(k, n).

C(k, n) = Σ t_j over j = 0..n, with t_j = n! / ((n − j)! n^j) · (k + j − 2 choose j)
(Mononen and Myllymäki, "Computing the multinomial stochastic complexity in sub-linear time").
"""

from libc.math cimport exp, floor, fmax, fmin, log, log1p, sqrt


cdef extern from "math.h" nogil:
    double lgamma_r(double x, int* sign)

cdef enum:
    SERIES_FROM = 40  # From here on, the asymptotic series below are right to the last bit.
    RECURRENCE_UP_TO = 512  # Past this k, the terms around the peak cost less than the recurrence.
    STRIDE_FROM = 64  # A peak with this standard deviation is cheaper to sample than to walk.


cdef inline double binary_normaliser(double n) noexcept nogil:
    """C(2, n)."""
    cdef double x = 1 / n, total = 1, term = 1
    cdef int left
    if n < SERIES_FROM:
        for left in range(<int>n, 0, -1):
            term *= left * x
            total += term
        return total
    return binary_series(n)


cdef inline double by_recurrence(int k, double n) noexcept nogil:
    """C(k + 2, n) = C(k + 1, n) + n / k · C(k, n)."""
    cdef double before = 1, current = binary_normaliser(n), taken_out = 0
    cdef int step
    for step in range(1, k - 1):
        before, current = current, current + n / step * before
        if current > 1e150:
            taken_out += log(current)
            before, current = before / current, 1
    return taken_out + log(current)


cdef inline double stirling_rest(double a) noexcept nogil:
    cdef double x = 1 / (a * a)
    return (1. / 12 - x * (1. / 360 - x * (1. / 1260 - x / 1680))) / a


cdef inline double log_rising(double a, double j, double unit) noexcept nogil:
    """log of a (a + 1) ... (a + j − 1) / unit^j, without the cancellation of two huge lgammas."""
    cdef int sign
    if a < SERIES_FROM:
        return lgamma_r(a + j, &sign) - lgamma_r(a, &sign) - j * log(unit)
    return (a - 0.5) * log1p(j / a) - j + j * log((a + j) / unit) + stirling_rest(a + j) - stirling_rest(a)


cpdef double log_choose(double a, double b) noexcept nogil:
    """log (a + b choose a)."""
    cdef int sign
    return log_rising(fmax(a, b) + 1, fmin(a, b), 1) - lgamma_r(fmin(a, b) + 1, &sign)


cdef inline double log_term(double k, double n, double j) noexcept nogil:
    return log_rising(n - j + 1, j, n) + log_choose(k - 2, j)


cdef inline double walk(double k, double n, double peak) noexcept nogil:
    """Σ t_j / t_peak, outwards from the peak until the terms no longer count."""
    cdef double total = 1, term = 1, j = peak
    while j < n and term > 1e-17:
        term *= (n - j) / (n * (j + 1)) * (k + j - 1)
        total += term
        j += 1
    term, j = 1, peak
    while j > 0 and term > 1e-17:
        term *= n * j / ((n - j + 1) * (k + j - 2))
        total += term
        j -= 1
    return total


cdef inline double around_peak(double k, double n) noexcept nogil:
    cdef double b = (k - 3) / (k - 2)
    cdef double peak = fmax(1, fmin(n, floor(2 * (n + 1) / (b + sqrt(b * b + 4 * (n + 1) / (k - 2))))))
    cdef double deviation = 1 / sqrt(1 / (n - peak + 1) + 1 / peak - 1 / (k + peak))
    cdef double top = log_term(k, n, peak), stride = floor(deviation / 1.5), total = 0
    cdef int step
    if deviation < STRIDE_FROM:
        return top + log(walk(k, n, peak))
    # On a smooth bell, the trapezoid rule errs by exp(−2π² (deviation / stride)²), here below 1e-19.
    for step in range(-15, 16):
        total += exp(fmin(0, log_term(k, n, peak + step * stride) - top))
    return top + log(total * stride)


cdef inline double at_whole(double k, double n) noexcept nogil:
    if n < 1:
        return 0
    return by_recurrence(<int>k, n) if k <= RECURRENCE_UP_TO else around_peak(k, n)


cpdef double log_regret(double k, double n) noexcept nogil:
    """log C(k, n)."""
    if not (k >= 2 and n > 0):
        return 0
    cdef double whole = floor(n), below = at_whole(k, whole)
    return below if n == whole else below + (n - whole) * (at_whole(k, whole + 1) - below)


def log_regrets(const double[:] k not None, const double[:] n not None, double[::1] out not None):
    """Fill `out` with log C(k[i], n[i])."""
    cdef Py_ssize_t i
    if not k.shape[0] == n.shape[0] == out.shape[0]:
        raise ValueError("k, n and out differ in length")
    with nogil:
        for i in range(out.shape[0]):
            out[i] = log_regret(k[i], n[i])
