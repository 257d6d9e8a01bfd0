"""The hierarchical Dirichlet prior of a table, and its evidence. `docs/prior.md` has the formulas.

Each row is Dirichlet about a centre, with a strength that is learned. The centre is one distribution for all rows,
itself Dirichlet about the even one, or a trend over ordered states.
"""

import numpy as np

from libc.math cimport INFINITY, exp, isfinite, log, log1p
from libc.stdint cimport int16_t

from natbn_core.common.loops cimport inline_lgamma, padded
from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records
from natbn_core.prior.seen cimport Seen, see_records, see_table
from natbn_core.prior.trend cimport Trend, fit_trend, predict

# The search for a strength runs over z = log(strength / levels).
cdef double STRIDE = log(4), LOWEST = -12 * STRIDE, HIGHEST = 8 * STRIDE
cdef double FLAT_START = -0.5 * STRIDE, TREND_START = 2.5 * STRIDE
cdef double EVENING = 2  # The mean of rows that differ widely is more even than the margin, by up to this exponent.

cdef struct Rising:
    Py_ssize_t n
    const double* counts  # Followed by zeros, up to a multiple of 8.
    const double* exponents
    bint whole  # Subtract lgamma of each exponent too.
    double total

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(add_gammas)"
    void add_gammas(Rising* job)


cdef void add_gammas_body "add_gammas_body"(void* raw) noexcept nogil:
    cdef Rising* job = <Rising*> raw
    cdef double terms[64]
    cdef Py_ssize_t start, at, n
    for at in range(64):
        terms[at] = 0
    for start in range((job.n + 63) // 64):
        n = padded(min(64, job.n - 64 * start))
        if job.whole:
            add_chunk(terms, job.counts + 64 * start, job.exponents + 64 * start, n, True)
        else:
            add_chunk(terms, job.counts + 64 * start, job.exponents + 64 * start, n, False)
    for at in range(min(64, job.n)):
        job.total += terms[at]


cdef inline void add_chunk(
    double* terms, const double* counts, const double* exponents, Py_ssize_t n, bint whole
) noexcept nogil:
    cdef double term
    cdef Py_ssize_t at
    for at in range(n & ~7):
        term = inline_lgamma(exponents[at] + counts[at]) - (inline_lgamma(exponents[at]) if whole else 0)
        terms[at] += term if counts[at] > 0 else 0


cdef inline double gammas(const double* counts, const double* exponents, Py_ssize_t n, bint whole) noexcept nogil:
    """Σ lgamma(exponent + count) over the counts that are not 0."""
    cdef Rising job = Rising(n, counts, exponents, whole, 0)
    add_gammas(&job)
    return job.total


cdef struct Prior:
    const Seen* seen
    double* exponents  # Room for one a cell, or a level.
    double* weights  # Room for one a row.
    double* shares  # (level): the records that a row's strength leaves for the centre to learn from.
    double* occupied  # (level): its cells.
    double* mean  # (level): the centre, as last evaluated.
    double* centres  # (cell): those of the trend.
    double top, top_prior  # The centre's own exponent, and the logarithm of its hyperprior.

ctypedef double (*OfStrength)(Prior*, double) noexcept nogil

cdef struct Peak:
    double z, evidence


cdef inline double hyperprior(double z) noexcept nogil:
    return z - 2 * log1p(exp(z))


cdef Peak peak_of(OfStrength evidence, Prior* prior, double z) noexcept nogil:
    """Climb from z in strides, and end with a parabola through the last three points."""
    cdef double here = evidence(prior, z) + hyperprior(z), stride = -STRIDE
    cdef double behind = evidence(prior, z - stride) + hyperprior(z - stride), ahead, vertex
    if behind > here:
        z, stride, here, behind = z - stride, -stride, behind, here
    while True:
        if not LOWEST < z < HIGHEST:
            return Peak(z, here)
        ahead = evidence(prior, z + stride) + hyperprior(z + stride)
        if not ahead > here:
            break
        z, here, behind = z + stride, ahead, here
    vertex = z + stride * 0.5 * (ahead - behind) / max(2 * here - ahead - behind, 1e-300)
    ahead = evidence(prior, vertex) + hyperprior(vertex)
    return Peak(vertex, ahead) if ahead > here else Peak(z, here)


cdef double of_one_row(Prior* prior, const double* counts, double exponent) noexcept nogil:
    """The Dirichlet integral of a count for each level, under an even prior."""
    cdef int levels = prior.seen.n_levels, level, n_seen = 0
    cdef double total = 0
    for level in range(levels):
        prior.exponents[level], total, n_seen = exponent, total + counts[level], n_seen + (counts[level] > 0)
    return (
        gammas(counts, prior.exponents, levels, False) - n_seen * inline_lgamma(exponent)
        + inline_lgamma(levels * exponent) - inline_lgamma(levels * exponent + total)
    )


cdef double of_margin(Prior* prior, double z) noexcept nogil:
    return of_one_row(prior, prior.seen.margin, exp(z))


cdef double set_mean(Prior* prior, const double* counts) noexcept nogil:
    """The centre that these counts give. Returns what learning it costs, by Chib's identity."""
    cdef int levels = prior.seen.n_levels, level
    cdef double total = 0
    for level in range(levels):
        total += counts[level]
    cdef double top = prior.top + EVENING * (1 - total / max(prior.seen.total, 1e-300))
    cdef double cost = -prior.top_prior - of_one_row(prior, counts, top)
    for level in range(levels):
        prior.mean[level] = (counts[level] + top) / (total + levels * top)
        cost += counts[level] * log(prior.mean[level])
    return cost


cdef double of_totals(Prior* prior, double strength) noexcept nogil:
    cdef Py_ssize_t n = prior.seen.n_rows, row
    for row in range(n):
        prior.exponents[row] = strength
    return n * inline_lgamma(strength) - gammas(prior.seen.totals, prior.exponents, n, False)


cdef double about_mean(Prior* prior, double z) noexcept nogil:
    cdef const Seen* seen = prior.seen
    cdef double strength = seen.n_levels * exp(z), evidence
    cdef Py_ssize_t at
    for at in range(seen.n_rows):
        prior.weights[at] = (strength + 1) / (strength + (seen.totals[at] if seen.totals[at] > 1 else 1))
    for at in range(seen.n_levels):
        prior.shares[at] = 0
    for at in range(seen.n_cells):
        prior.shares[seen.levels[at]] += seen.counts[at] * prior.weights[seen.rows[at]]
    evidence = of_totals(prior, strength) - set_mean(prior, prior.shares)
    for at in range(seen.n_levels):
        evidence -= prior.occupied[at] * inline_lgamma(strength * prior.mean[at])
    for at in range(seen.n_cells):
        prior.exponents[at] = strength * prior.mean[seen.levels[at]]
    return evidence + gammas(seen.counts, prior.exponents, seen.n_cells, False)


cdef double about_trend(Prior* prior, double z) noexcept nogil:
    cdef double strength = prior.seen.n_levels * exp(z), evidence = of_totals(prior, strength)
    cdef Py_ssize_t cell
    for cell in range(prior.seen.n_cells):
        prior.exponents[cell] = strength * prior.centres[cell]
    return evidence + gammas(prior.seen.counts, prior.exponents, prior.seen.n_cells, True)


cdef struct Fit:
    Prior prior  # Its mean is that of the flat prior.
    Trend trend
    Peak flat, sloped


cdef int fit_prior(Fit* fit, const Seen* seen, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t levels = padded(seen.n_levels), most = padded(max(seen.n_cells, levels)), at
    cdef double* room = <double*> scratch.zeros(3 * levels + most + seen.n_rows, sizeof(double))
    cdef Prior* prior = &fit.prior
    prior.seen = seen
    prior.shares, prior.occupied, prior.mean = room, room + levels, room + 2 * levels
    prior.exponents, prior.weights = room + 3 * levels, room + 3 * levels + most
    for at in range(most):
        prior.exponents[at] = 1
    fit.flat = peak_of(of_margin, prior, FLAT_START)
    fit.sloped = Peak(0, -INFINITY)
    prior.top, prior.top_prior = exp(fit.flat.z), hyperprior(fit.flat.z)
    if seen.n_levels == 1:
        fit.flat.evidence = 0
    if seen.n_parents == 0 or seen.n_levels == 1:
        for at in range(seen.n_levels):
            prior.mean[at] = 1.0 / seen.n_levels
        return 0
    if seen.states != NULL and seen.total > 0:
        fit_sloped(fit, scratch)
    for at in range(seen.n_cells):
        prior.occupied[seen.levels[at]] += 1
    fit.flat = peak_of(about_mean, prior, FLAT_START)
    about_mean(prior, fit.flat.z)
    return 0


cdef int fit_sloped(Fit* fit, Scratch scratch) except -1 nogil:
    cdef Prior* prior = &fit.prior
    cdef const Seen* seen = prior.seen
    cdef double cost = set_mean(prior, seen.margin)
    fit_trend(&fit.trend, seen, prior.mean, scratch)
    cdef double* rows = <double*> scratch.take(seen.n_rows * seen.n_levels + seen.n_cells, sizeof(double))
    cdef Py_ssize_t cell
    predict(&fit.trend, seen.states, seen.n_rows, rows, scratch)
    prior.centres = rows + seen.n_rows * seen.n_levels
    for cell in range(seen.n_cells):
        prior.centres[cell] = rows[seen.rows[cell] * seen.n_levels + seen.levels[cell]]
    fit.sloped = peak_of(about_trend, prior, TREND_START)
    fit.sloped.evidence += fit.trend.occam - cost
    if not isfinite(fit.sloped.evidence):  # Rounding can spoil the pivots of huge counts.
        fit.sloped.evidence = -INFINITY
    return 0


cdef void flat_exponents(const Fit* fit, double* exponents) noexcept nogil:
    cdef int levels = fit.prior.seen.n_levels, level
    for level in range(levels):
        exponents[level] = levels * exp(fit.flat.z) * fit.prior.mean[level]


cdef int weigh_records(
    Evidence* evidence, Records records, const int* members, int n_members, Scratch scratch
) except -1 nogil:
    cdef Py_ssize_t mark = scratch.mark
    cdef Seen seen
    cdef Fit fit
    see_records(&seen, records, members, n_members, scratch)
    fit_prior(&fit, &seen, scratch)
    evidence.flat, evidence.sloped = fit.flat.evidence, fit.sloped.evidence
    flat_exponents(&fit, evidence.exponents)
    scratch.release(mark)
    return 0


cdef int fit_table(Fit* fit, Seen* seen, counts, Scratch scratch) except -1:
    if not counts.size or not counts.ndim or max(counts.shape) >= 2 ** 15:
        raise ValueError("a table has an axis for each variable, with a place for each of its states")
    cdef const double[::1] values = np.ascontiguousarray(counts, np.float64).reshape(-1)
    cdef int n_axes = counts.ndim, axis
    cdef int* shape = <int*> scratch.take(n_axes, sizeof(int))
    for axis in range(n_axes):
        shape[axis] = counts.shape[axis]
    with nogil:
        see_table(seen, &values[0], shape, n_axes, scratch)
        fit_prior(fit, seen, scratch)
    return 0


def table_evidence(counts not None):
    """The log evidence of a table of counts, about the better centre."""
    cdef Scratch scratch = Scratch()
    cdef Seen seen
    cdef Fit fit
    fit_table(&fit, &seen, counts, scratch)
    return max(fit.flat.evidence, fit.sloped.evidence)


def exponents(counts not None):
    """The Dirichlet exponents with the most evidence for a table of counts: one for each level, or for each cell."""
    cdef Scratch scratch = Scratch()
    cdef Seen seen
    cdef Fit fit
    fit_table(&fit, &seen, counts, scratch)
    cdef double[::1] out
    if not fit.sloped.evidence > fit.flat.evidence:
        out = np.empty(seen.n_levels)
        flat_exponents(&fit, &out[0])
        return out.base
    cdef const int16_t[:, ::1] states = np.indices(counts.shape[:seen.n_parents], np.int16).reshape(seen.n_parents, -1)
    out = centres = np.empty(counts.size)
    predict(&fit.trend, &states[0, 0], states.shape[1], &out[0], scratch)
    return centres.reshape(counts.shape) * (seen.n_levels * exp(fit.sloped.z))
