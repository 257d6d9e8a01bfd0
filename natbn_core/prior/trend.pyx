"""The trend of a table over ordered states: linear-by-linear association, with quadratic terms.

After Goodman, "Simple Models for the Analysis of Association in Cross-Classifications Having Ordered Categories".
The slopes have Cauchy priors. They are fitted by Newton's method, and integrated out by Laplace's.
"""

from libc.math cimport INFINITY, M_PI, log, sqrt
from libc.stdint cimport int16_t
from libc.string cimport memcpy, memset

from natbn_core.common.cholesky cimport eliminate, stride_of, substitute
from natbn_core.common.loops cimport Doubles, inline_exp, inline_log, padded
from natbn_core.common.scratch cimport Scratch
from natbn_core.prior.seen cimport MOST_ORDERED, Seen

cdef enum:
    BLOCK = 128  # Rows at a time, so that their probabilities and features stay in the first cache.
    MOST_STEPS = 40

# A trend would make a level all but impossible in a row of extremes, so this much of each prediction is the margin.
# It gains 0.05 nats a row on plants.
cdef double MEAN_SHARE = 0.02
cdef double TOLERANCE = 0.05  # Nats that a step must promise.

# Up to BLOCK rows of a table. Each array has BLOCK values for each index that is named.
cdef struct Block:
    const Trend* trend
    Py_ssize_t n  # A multiple of 8.
    const double* totals  # NULL if only the probabilities are wanted.
    double* features  # (feature)
    double* probabilities  # (level)
    double* room  # (7)
    double* system  # Gains the rows' information, and loses their expected statistics on its right-hand side.
    double normalisers  # Gains Σ total · log of the row's normaliser.

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(run_block)"
    void run_block(Block* block)


cdef void find_contrasts(Contrasts* out, const double* margin, int size) noexcept nogil:
    """States are spaced evenly. Normal scores gain 0.1 nats a row on binned Gaussians, but lose 0.2 on ratings."""
    cdef double total = 0, mean, square, shared
    cdef int state, degree, n_seen = 0
    memset(out, 0, sizeof(Contrasts))
    for state in range(size):
        total, n_seen, out.values[0][state] = total + margin[state], n_seen + (margin[state] > 0), state
    out.n = max(0, min(2, n_seen - 1))
    for degree in range(out.n):
        mean = square = shared = 0
        for state in range(size):
            if degree:
                out.values[1][state] = out.values[0][state] ** 2
                shared += margin[state] / total * out.values[1][state] * out.values[0][state]
            mean += margin[state] / total * out.values[degree][state]
        for state in range(size):
            out.values[degree][state] -= mean + shared * out.values[0][state]
            square += margin[state] / total * out.values[degree][state] ** 2
        for state in range(size):
            out.values[degree][state] /= sqrt(square + 1e-9)


cdef inline double dot(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    cdef double lanes[8]
    cdef Py_ssize_t at, lane
    for lane in range(8):
        lanes[lane] = 0
    for at in range(n >> 3):
        for lane in range(8):
            lanes[lane] += x[8 * at + lane] * y[8 * at + lane]
    return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) + ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]))


cdef inline void add_scaled(Doubles out, const double* x, double factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n & ~7):
        out[i] += factor * x[i]


cdef inline void multiply(Doubles out, const double* x, const double* y, double less, Py_ssize_t n) noexcept nogil:
    """x · (y − less)"""
    cdef Py_ssize_t i
    for i in range(n & ~7):
        out[i] = x[i] * (y[i] - less)


cdef inline void set_logits(
    Doubles out, Doubles highest, const double* pulls, double intercept, double linear, double curved, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n & ~7):
        out[i] = intercept + linear * pulls[i] + curved * pulls[BLOCK + i]
        highest[i] = out[i] if out[i] > highest[i] else highest[i]


cdef inline void exponentiate(Doubles values, Doubles sums, const double* highest, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n & ~7):
        values[i] = inline_exp(values[i] - highest[i])
        sums[i] += values[i]


cdef inline void invert(Doubles sums, Doubles highest, Py_ssize_t n) noexcept nogil:
    """`highest` becomes the logarithm of the normaliser."""
    cdef Py_ssize_t i
    for i in range(n & ~7):
        highest[i] += inline_log(sums[i])
        sums[i] = 1 / sums[i]


cdef inline void rescale(Doubles values, const double* factors, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n & ~7):
        values[i] *= factors[i]


cdef inline double* set_probabilities(Block* b) noexcept nogil:
    """Returns the logarithms of the normalisers, which lie in the block's room."""
    cdef const Trend* trend = b.trend
    cdef const double* slopes = trend.values + trend.n_levels
    cdef double* sums = b.room + 2 * BLOCK
    cdef double* highest = b.room + 3 * BLOCK
    cdef int at, level
    memset(b.room, 0, 3 * BLOCK * sizeof(double))
    for at in range(BLOCK):
        highest[at] = -INFINITY
    for at in range(trend.child.n * trend.n_features):
        add_scaled(b.room + at // trend.n_features * BLOCK, b.features + at % trend.n_features * BLOCK, slopes[at], b.n)
    for level in range(trend.n_levels):
        set_logits(
            b.probabilities + level * BLOCK, highest, b.room,
            trend.values[level], trend.child.values[0][level], trend.child.values[1][level], b.n,
        )
    for level in range(trend.n_levels):
        exponentiate(b.probabilities + level * BLOCK, sums, highest, b.n)
    invert(sums, highest, b.n)
    for level in range(trend.n_levels):
        rescale(b.probabilities + level * BLOCK, sums, b.n)
    return highest


cdef inline void add_information(Block* b) noexcept nogil:
    """The covariance of the statistics within each row, times its total."""
    cdef const Trend* trend = b.trend
    cdef int levels = trend.n_levels, features = trend.n_features, size = levels + trend.child.n * features
    cdef int stride = stride_of(size), level, other, degree, feature, at
    cdef double* means = b.room  # (contrast of the child)
    cdef double* expected = b.room + 2 * BLOCK
    cdef double* product = b.room + 3 * BLOCK
    cdef double* covariances = b.room + 4 * BLOCK  # (the sum of two contrasts' degrees)
    cdef const double* covariance
    cdef double* row
    cdef double count
    memset(b.room, 0, 7 * BLOCK * sizeof(double))
    for degree in range(trend.child.n):
        for level in range(levels):
            add_scaled(means + degree * BLOCK, b.probabilities + level * BLOCK, trend.child.values[degree][level], b.n)
    for level in range(levels):
        row, count = b.system + level * stride, dot(b.totals, b.probabilities + level * BLOCK, b.n)
        row[level] += count
        row[size] -= count
        multiply(expected, b.totals, b.probabilities + level * BLOCK, 0, b.n)
        for other in range(level, levels):
            row[other] -= dot(expected, b.probabilities + other * BLOCK, b.n)
        for degree in range(trend.child.n):
            multiply(product, expected, means + degree * BLOCK, trend.child.values[degree][level], b.n)
            for feature in range(features):
                row[levels + degree * features + feature] -= dot(product, b.features + feature * BLOCK, b.n)
            for other in range(degree, trend.child.n):
                add_scaled(covariances + (degree + other) * BLOCK, product, -trend.child.values[other][level], b.n)
    for at in range(size - levels):
        row, degree, feature = b.system + (levels + at) * stride, at // features, at % features
        multiply(product, b.totals, b.features + feature * BLOCK, 0, b.n)
        row[size] -= dot(product, means + degree * BLOCK, b.n)
        for other in range(at, size - levels):
            if other == at or other % features == 0:
                covariance = covariances + (degree + other // features) * BLOCK
                multiply(product, covariance, b.features + feature * BLOCK, 0, b.n)
            row[levels + other] += dot(product, b.features + other % features * BLOCK, b.n)


cdef void run_block_body "run_block_body"(void* raw) noexcept nogil:
    cdef Block* b = <Block*> raw
    cdef const double* normalisers = set_probabilities(b)
    if b.totals != NULL:
        b.normalisers += dot(b.totals, normalisers, b.n)
        add_information(b)


cdef double* list_features(const Trend* trend, const int16_t* states, Py_ssize_t n, Scratch scratch) except NULL nogil:
    """(block, feature, row in the block), for n rows with these (parent, row) states."""
    cdef double* features = <double*> scratch.zeros((n // BLOCK + 1) * BLOCK * trend.n_features + 1, sizeof(double))
    cdef int parent, degree, feature = 0
    cdef Py_ssize_t block, at
    cdef double* out
    for parent in range(trend.n_parents):
        for degree in range(trend.parents[parent].n):
            for block in range((n + BLOCK - 1) // BLOCK):
                out = features + (block * trend.n_features + feature) * BLOCK
                for at in range(min(BLOCK, n - block * BLOCK)):
                    out[at] = trend.parents[parent].values[degree][states[parent * n + block * BLOCK + at]]
            feature += 1
    return features


cdef int start_block(Block* block, const Trend* trend, Scratch scratch) except -1 nogil:
    cdef double* room = <double*> scratch.take((trend.n_levels + 7) * BLOCK, sizeof(double))
    block[0] = Block(trend, 0, NULL, NULL, room + 7 * BLOCK, room, NULL, 0)
    return 0


cdef void run_at(Block* block, double* features, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    block.n, block.features = padded(min(BLOCK, n - start)), features + start * block.trend.n_features
    run_block(block)


cdef int predict(
    const Trend* trend, const int16_t* states, Py_ssize_t n, double* probabilities, Scratch scratch
) except -1 nogil:
    """(row, level), for n rows with these (parent, row) states."""
    cdef Py_ssize_t mark = scratch.mark, row
    cdef double* features = list_features(trend, states, n, scratch)
    cdef Block block
    start_block(&block, trend, scratch)
    cdef int level
    for row in range(n):
        if row % BLOCK == 0:
            run_at(&block, features, row, n)
        for level in range(trend.n_levels):
            probabilities[row * trend.n_levels + level] = (
                (1 - MEAN_SHARE) * block.probabilities[level * BLOCK + row % BLOCK] + MEAN_SHARE * trend.mean[level]
            )
    scratch.release(mark)
    return 0


cdef int summarise(Trend* trend, const Seen* seen, const double* mean, Scratch scratch) except -1 nogil:
    """Set the contrasts, from each parent's counts with the child's, and start from `mean` with no slope."""
    cdef int levels = seen.n_levels, most = levels + 4 * seen.n_parents, parent, state, degree, own, at, feature = 0
    cdef double* sums = <double*> scratch.zeros(3 * seen.n_rows + 3 * MOST_ORDERED * seen.n_parents, sizeof(double))
    cdef double* by_state = sums + 3 * seen.n_rows  # (parent, count or the child's contrast, state)
    cdef double* margins
    cdef Py_ssize_t cell, row
    trend.n_levels, trend.n_parents, trend.n_features = levels, seen.n_parents, 0
    trend.parents = <Contrasts*> scratch.take(seen.n_parents, sizeof(Contrasts))
    trend.values = <double*> scratch.zeros(3 * most, sizeof(double))
    trend.observed, trend.scales = trend.values + most, trend.values + 2 * most
    find_contrasts(&trend.child, seen.margin, levels)
    for cell in range(seen.n_cells):
        for degree in range(2):
            sums[2 * seen.rows[cell] + degree] += seen.counts[cell] * trend.child.values[degree][seen.levels[cell]]
    for parent in range(seen.n_parents):
        margins = by_state + 3 * MOST_ORDERED * parent
        for row in range(seen.n_rows):
            state = seen.states[parent * seen.n_rows + row]
            margins[state] += seen.totals[row]
            for degree in range(2):
                margins[(1 + degree) * MOST_ORDERED + state] += sums[2 * row + degree]
        find_contrasts(trend.parents + parent, margins, seen.sizes[parent])
        trend.n_features += trend.parents[parent].n
    for parent in range(seen.n_parents):
        for own in range(trend.parents[parent].n):
            for degree in range(trend.child.n):
                at = levels + degree * trend.n_features + feature
                margins = by_state + (3 * parent + 1 + degree) * MOST_ORDERED
                trend.observed[at] = dot(margins, trend.parents[parent].values[own], MOST_ORDERED)
                trend.scales[at] = slope_scale(degree, own)
            feature += 1
    for at in range(levels):
        trend.mean[at] = mean[at]
        trend.values[at], trend.observed[at] = log(mean[at]), seen.total * mean[at]
    return 0


cdef double plan_step(Block* block, const Seen* seen, double* features) noexcept nogil:
    """Set up the Newton step from the trend's values, and return their objective."""
    cdef const Trend* trend = block.trend
    cdef int size = trend.n_levels + trend.child.n * trend.n_features, at
    cdef double objective, value, spread
    cdef double* row
    cdef Py_ssize_t index
    memset(block.system, 0, size * stride_of(size) * sizeof(double))
    block.normalisers = 0
    for index in range((seen.n_rows + BLOCK - 1) // BLOCK):
        block.totals = seen.totals + index * BLOCK
        run_at(block, features, index * BLOCK, seen.n_rows)
    objective = -block.normalisers
    for at in range(size):
        row, value = block.system + at * stride_of(size), trend.values[at]
        objective += trend.observed[at] * value
        row[size] += trend.observed[at]
        row[at] += 1e-9 * seen.total  # Adding one number to all intercepts changes nothing.
        if at >= trend.n_levels:
            # The curvature is that of the Gaussian which touches the Cauchy prior here, so the matrix stays definite.
            spread = trend.scales[at] ** 2 + value ** 2
            objective += log(trend.scales[at] / (M_PI * spread))
            row[size] -= 2 * value / spread
            row[at] += 2 / spread
    eliminate(block.system, size)
    return objective


cdef int fit_trend(Trend* trend, const Seen* seen, const double* mean, Scratch scratch) except -1 nogil:
    """The likeliest trend among those that give the child the margin `mean`, which must be positive."""
    summarise(trend, seen, mean, scratch)
    cdef int levels = trend.n_levels, size = levels + trend.child.n * trend.n_features, steps, at
    cdef double* features = list_features(trend, seen.states, seen.n_rows, scratch)
    cdef Block block
    start_block(&block, trend, scratch)
    block.system = <double*> scratch.take(size * (stride_of(size) + 2), sizeof(double))
    cdef double* step = block.system + size * stride_of(size)
    cdef double* previous = step + size
    cdef double reached = -INFINITY, length = 1, objective, scale
    for steps in range(MOST_STEPS + 1):
        objective = plan_step(&block, seen, features)
        if objective >= reached:
            if substitute(block.system, size, step) < TOLERANCE + 1e-13 * seen.total or steps == MOST_STEPS:
                break
            reached, length = objective, min(1, 2 * length)
            memcpy(previous, trend.values, size * sizeof(double))
        else:
            length *= 0.3 * (steps < MOST_STEPS - 1)
        for at in range(size):
            trend.values[at] = previous[at] + length * step[at]
    trend.occam = 0
    for at in range(levels, size):  # The intercepts are eliminated first, so these pivots have them integrated out.
        scale = trend.scales[at]
        trend.occam += log(scale / (M_PI * (scale ** 2 + trend.values[at] ** 2)))
        trend.occam += 0.5 * log(2 * M_PI / block.system[at * (stride_of(size) + 1)])
    return 0
