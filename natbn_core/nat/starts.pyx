"""What a family's data suggest before any fit: the sequence of its causes, their inactive states, and its order."""

from libc.math cimport sqrt

from natbn_core.common.ranking cimport rank_falling
from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.tree cimport Groups, n_rows

cdef enum:
    MOST_LOWEST = 3  # States of the effect that are tried as the lowest level.
    LEAST_RECORDS = 10  # Of a configuration whose purity counts, in units of the prior.
    MOST_PURE = 5  # With more causes, the configuration in which none is active is often missed.
    SCALING_STEPS = 50


cdef double* margins_of(const Groups* groups, Scratch scratch) except NULL nogil:
    """(row of a NAT, state of the effect): a cause's weights in each state, and last all of them."""
    cdef int levels = groups.layout.n_levels, leaf, level, row
    cdef double* margins = <double*> scratch.zeros(n_rows(&groups.layout) * levels, sizeof(double))
    cdef Py_ssize_t at
    for leaf in range(groups.layout.n_causes + 1):
        for at in range(groups.n):
            row = groups.layout.first_row[leaf]
            row += groups.states[leaf * groups.n + at] if leaf < groups.layout.n_causes else 0
            for level in range(levels):
                margins[row * levels + level] += groups.counts[level * groups.n + at]
    return margins


cdef inline double total_of(const double* values, int n) noexcept nogil:
    cdef double total = 1e-300, value
    for value in values[:n]:
        total += value
    return total


cdef int* strongest_first(const Groups* groups, Scratch scratch) except NULL nogil:
    """The causes by falling χ² with the effect."""
    cdef int levels = groups.layout.n_levels, cause, row, level
    cdef const double* margins = margins_of(groups, scratch)
    cdef const double* overall = margins + (n_rows(&groups.layout) - 1) * levels
    cdef double* strengths = <double*> scratch.zeros(groups.layout.n_causes, sizeof(double))
    cdef double share, expected
    for cause in range(groups.layout.n_causes):
        for row in range(groups.layout.first_row[cause], groups.layout.first_row[cause + 1]):
            share = total_of(margins + row * levels, levels) / groups.total
            for level in range(levels):
                expected = share * overall[level]
                strengths[cause] += (margins[row * levels + level] - expected) ** 2 / (expected + 1e-300)
    return rank_falling(strengths, groups.layout.n_causes, scratch)


cdef int* scaled_order(const Groups* groups, Scratch scratch) except NULL nogil:
    """The effect's states along the first axis of a correspondence analysis, by reciprocal averaging (Hill)."""
    cdef int levels = groups.layout.n_levels, rows = n_rows(&groups.layout) - 1, row, level, _
    cdef const double* margins = margins_of(groups, scratch)
    cdef const double* overall = margins + rows * levels
    cdef double* axis = <double*> scratch.zeros(2 * levels, sizeof(double))
    cdef double* sums = axis + levels
    cdef double mean, size
    for level in range(levels):
        axis[level] = -level
    for _ in range(SCALING_STEPS):
        for row in range(rows):
            mean, size = 0, total_of(margins + row * levels, levels)
            for level in range(levels):
                mean += margins[row * levels + level] * axis[level] / size
            for level in range(levels):
                sums[level] += margins[row * levels + level] * mean
        mean, size = total_of(sums, levels) / groups.total, 1e-300
        for level in range(levels):
            axis[level], sums[level] = sums[level] / (overall[level] + 1e-300) - mean, 0
            size = max(size, abs(axis[level]))
        for level in range(levels):
            axis[level] /= size
    return rank_falling(axis, levels, scratch)


cdef double find_purest(const Groups* groups, const Aim* aim, int level, int* states) noexcept nogil:
    """The configuration that is surest to give a state of the effect. Returns a lower bound on that chance, or 0."""
    cdef double best = 0, total, share
    cdef Py_ssize_t at
    cdef int cause
    for at in range(groups.n):
        total = groups.totals[at] / aim.prior
        share = (groups.counts[level * groups.n + at] / aim.prior + 0.5) / (total + 0.5 * groups.layout.n_levels)
        share -= sqrt(share * (1 - share) / (total + 1))
        if total >= LEAST_RECORDS and share > best:
            best = share
            for cause in range(groups.layout.n_causes):
                states[cause] = groups.states[cause * groups.n + at]
    return best


cdef int* order_from(int lowest, const int* scaled, int levels, bint rising, Scratch scratch) except NULL nogil:
    cdef int* order = <int*> scratch.take(levels, sizeof(int))
    cdef int at, n = 1
    order[0] = lowest
    for at in range(levels):
        if scaled[at if rising else levels - 1 - at] != lowest:
            order[n], n = scaled[at if rising else levels - 1 - at], n + 1
    return order


cdef int list_starts(const Groups* groups, const Aim* aim, Start** starts, Scratch scratch) except -1 nogil:
    """The likeliest first. Returns their number.

    Under a small leak, the configuration with no active cause is the purest, and gives the lowest level. Where
    records are too few to show it, each cause must find its own inactive state.
    """
    cdef int levels = groups.layout.n_levels, causes = groups.layout.n_causes, n = 0, level, rising
    cdef int* scaled = scaled_order(groups, scratch)
    cdef int* purest = <int*> scratch.zeros((levels + 1) * causes, sizeof(int))
    cdef double* purities = <double*> scratch.take(levels, sizeof(double))
    cdef Start* found = <Start*> scratch.take(3 * MOST_LOWEST + 1, sizeof(Start))
    for level in range(levels):
        purities[level] = find_purest(groups, aim, level, purest + level * causes)
    cdef int* lowest = rank_falling(purities, levels, scratch)
    cdef bint is_sparse = causes > MOST_PURE or not purities[lowest[0]] > 0
    cdef int* listed = purest + levels * causes
    for level in lowest[:min(levels, MOST_LOWEST)]:
        for rising in range((purities[level] > 0) * min(2, levels - 1)):
            found[n] = Start(purest + level * causes, order_from(level, scaled, levels, rising, scratch), False)
            n += 1
        if level == lowest[0] and is_sparse:
            found[n], n = Start(listed, scaled, True), n + 1
    if is_sparse and aim.only_dual:  # An order and its reverse give the same NATs, but not the same noisy-MAX.
        found[n], n = Start(listed, order_from(scaled[levels - 1], scaled, levels, False, scratch), True), n + 1
    elif is_sparse and levels == 3:
        for rising in range(2):
            found[n], n = Start(listed, order_from(scaled[1], scaled, levels, rising, scratch), True), n + 1
    found[n], n = Start(listed, <int*> scratch.take(levels, sizeof(int)), False), n + 1
    for level in range(levels):
        found[n - 1].order[level] = level
    starts[0] = found
    return n
