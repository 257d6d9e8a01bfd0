from libc.math cimport M_PI, sqrt


# log C(k, n), the multinomial NML normaliser, for a whole k ≥ 1 of any size and n ≥ 0.
# Exact for whole n and linear in between. A few dozen operations for a small k, and a bounded number for any k and n.
cpdef double log_regret(double k, double n) noexcept nogil

# log of the binomial coefficient (a + b choose a), accurate even where one argument dwarfs the other.
cpdef double log_choose(double a, double b) noexcept nogil


cdef inline double binary_series(double n) noexcept nogil:
    """C(2, n) = 1 + n! eⁿ / 2nⁿ − θ(n), by Stirling's series and Ramanujan's for θ. Exact from n = 40."""
    cdef double x = 1 / n, stirling, theta
    stirling = 163879. / 209018880. + x * (5246819. / 75246796800. - x * (534703531. / 902961561600.))
    stirling = 1 + x * (1. / 12 + x * (1. / 288 + x * (-139. / 51840 + x * (-571. / 2488320 + x * stirling))))
    theta = 334144. / 492567075. - x * (698752. / 1477701225. + x * (23349012224. / 39565450299375.))
    theta = 1. / 3 + x * (4. / 135 + x * (-8. / 2835 + x * (-16. / 8505 + x * (8992. / 12629925 + x * theta))))
    return 1 + sqrt(M_PI / 2 * n) * stirling - theta
