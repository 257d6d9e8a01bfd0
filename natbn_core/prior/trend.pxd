from libc.stdint cimport int16_t

from natbn_core.common.scratch cimport Scratch
from natbn_core.prior.seen cimport MOST_ORDERED, Seen

# A variable's states on a line, and their squares: uncorrelated, of mean 0 and of variance 1 over the records.
cdef struct Contrasts:
    int n  # One fewer than the states that were seen, and at most 2.
    double values[2][MOST_ORDERED]

# A log-linear model of a family: log P(level | row) = intercept(level) + Σ slope · x(parent's state) · y(level)
# + const, with a slope for each contrast x of a parent and each contrast y of the child.
cdef struct Trend:
    int n_levels, n_features
    Contrasts child
    Contrasts* parents
    int n_parents
    double* values  # The intercepts, then the slopes as (child's contrast, feature). A feature is a parent's contrast.
    double* observed  # Their sufficient statistics.
    double* scales  # Of the slopes' priors, numbered alike.
    double mean[MOST_ORDERED]  # (level)
    double occam  # The logarithm of the slopes' share of the evidence, beside their likelihood.

cdef void find_contrasts(Contrasts* out, const double* margin, int size) noexcept nogil
cdef int fit_trend(Trend* trend, const Seen* seen, const double* mean, Scratch scratch) except -1 nogil
cdef int predict(
    const Trend* trend, const int16_t* states, Py_ssize_t n, double* probabilities, Scratch scratch
) except -1 nogil


cdef inline double slope_scale(int degree, int other) noexcept nogil:
    """Of the Cauchy prior of a slope between two contrasts: 0 is the linear one, and 1 the quadratic."""
    return 0.05 if degree or other else 0.3
