"""NIN-AND evaluation with derivatives, vectorised across parent configurations.

Tails are subtracted, so a probability is resolved down to about 1e-15: enough to fit, though not to report.
"""

from libc.string cimport memset

from natbn_core.common.loops cimport Doubles, Singles, inline_log
from natbn_core.nat.tree cimport WIDTH, Groups, Nat, first_active, n_nodes, n_rows, n_states, top_down
from natbn_core.nat.steps cimport at, fill, level_counts, panel_row, pass_down, pass_up
from natbn_core.common.scratch cimport Scratch

cdef enum:
    LANES = 8
    TALL = 3  # A tile of the Fisher matrix is TALL by WIDE sums, which with their operands fill AVX2's registers.
    WIDE = 4

cdef double SMALLEST = 1e-15

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(sum_likelihood)
    NATBN_DISPATCH(sum_derivatives)
    """
    void sum_likelihood(Passes* passes)
    void sum_derivatives(Passes* passes)


cdef Passes* new_passes(const Groups* groups, Scratch scratch) except NULL nogil:
    cdef Passes* p = <Passes*> scratch.zeros(1, sizeof(Passes))
    cdef Py_ssize_t cuts = groups.layout.n_levels - 1, nodes = n_nodes(&groups.layout), rows = n_rows(&groups.layout)
    cdef Py_ssize_t active = rows - groups.layout.n_causes
    p.groups, p.n_cuts = groups, cuts
    p.panel_width = min(groups.n, PANEL) + 16  # The odd line keeps the rows out of each other's cache sets.
    p.nodes = <int*> scratch.take(2 * nodes + active, sizeof(int))
    p.first_active = p.nodes + nodes
    p.active_rows = p.first_active + nodes
    p.chosen = <double*> scratch.take((active + nodes + 3 * nodes * cuts + 2 * cuts + 8) * WIDTH, sizeof(double))
    p.idle = p.chosen + active * WIDTH
    p.values = p.idle + nodes * WIDTH
    p.slopes = p.values + nodes * cuts * WIDTH
    p.offsets = p.slopes + nodes * cuts * WIDTH
    p.scratch = p.offsets + nodes * cuts * WIDTH
    p.lanes = <double*> scratch.take((active * cuts + 1) * LANES, sizeof(double))
    p.panel = <float*> scratch.zeros(max(active + WIDE + 2, 2 * nodes + 6) * cuts * p.panel_width, sizeof(float))
    p.tails = <double*> scratch.take(active * cuts * (2 + active * cuts), sizeof(double))
    p.gradient = p.tails + active * cuts
    p.fisher = p.gradient + active * cuts
    return p


cdef void load(Passes* p, const Nat* nat) noexcept nogil:
    cdef int leaf, state, row, cut, inner
    cdef double tail
    p.nat, p.n_nodes, p.n_active = nat, top_down(nat, p.nodes), 0
    for leaf in range(nat.layout.n_causes + 1):
        p.first_active[leaf], inner = p.n_active, n_states(&nat.layout, leaf) - 2
        for state in range(n_states(&nat.layout, leaf) if nat.above[leaf] >= -1 else 0):
            if state != nat.inactive[leaf] and not (nat.graded[leaf] and 0 < state - first_active(nat, leaf) < inner):
                row = p.active_rows[p.n_active] = nat.layout.first_row[leaf] + state
                tail = 0
                for cut in reversed(range(p.n_cuts)):
                    tail += nat.rows[row * (p.n_cuts + 1) + cut + 1]
                    p.tails[p.n_active * p.n_cuts + cut] = tail
                p.n_active += 1


cdef inline void level_probabilities(Passes* p, int level, Doubles out) noexcept nogil:
    cdef const double* above = at(p, p.values, p.nat.root, min(level, p.n_cuts - 1))
    cdef const double* from_here = at(p, p.values, p.nat.root, max(level - 1, 0))
    cdef double first = level == 0, inner = level < p.n_cuts, value, smallest = SMALLEST
    cdef int i
    for i in range(WIDTH):
        value = first + (1 - first) * from_here[i] - inner * above[i]
        out[i] = value if value > smallest else smallest


cdef inline void add_logs(Doubles sums, const double* counts, const double* probabilities) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        sums[i] += counts[i] * inline_log(probabilities[i])


cdef inline double total_of(const double* values, int n) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(n):
        total += values[i]
    return total


cdef void sum_likelihood_body "sum_likelihood_body"(void* raw) noexcept nogil:
    cdef Passes* p = <Passes*> raw
    cdef double* sums = p.scratch + WIDTH
    cdef Py_ssize_t block
    cdef int level
    fill(sums, 0)
    for block in range(p.groups.n // WIDTH):
        pass_up(p, block * WIDTH)
        for level in range(p.n_cuts + 1):
            level_probabilities(p, level, p.scratch)
            add_logs(sums, level_counts(p, level, block * WIDTH), p.scratch)
    p.likelihood = total_of(sums, WIDTH)


# The gradient, and the Fisher information. The panel holds, in single precision, the derivative of the
# root's tail by each active row for each cut, and then each cut's weight with itself and with the next.

cdef inline void divide(Doubles scores, Doubles weights, const double* counts, const double* totals) noexcept nogil:
    """`weights` holds a level's probabilities on the way in."""
    cdef double inverse
    cdef int i
    for i in range(WIDTH):
        inverse = 1 / weights[i]
        scores[i], weights[i] = counts[i] * inverse, totals[i] * inverse


cdef inline void weigh_cut(
    Doubles scores, const double* next_scores, const double* weights, Singles own, Singles with_next
) noexcept nogil:
    """Raising a cut's tail moves probability from the level below it to the one above."""
    cdef int i
    for i in range(WIDTH):
        scores[i] = next_scores[i] - scores[i]
        own[i], with_next[i] = weights[i] + weights[2 * WIDTH + i], -weights[2 * WIDTH + i]


cdef inline void store_derivative(
    Singles out, Doubles lanes, const double* chosen, const double* slope, const double* scores
) noexcept nogil:
    cdef double terms[WIDTH]
    cdef int i
    for i in range(WIDTH):
        out[i] = chosen[i] * slope[i]
        terms[i] = chosen[i] * slope[i] * scores[i]
    for i in range(LANES):
        lanes[i] += (terms[i] + terms[i + LANES]) + (terms[i + 2 * LANES] + terms[i + 3 * LANES])


cdef inline void differentiate(Passes* p, Py_ssize_t start, Py_ssize_t column) noexcept nogil:
    cdef double* sums = p.scratch
    cdef double* scores
    cdef int level, cut, leaf, active, rows = p.n_active + WIDE
    pass_up(p, start)
    for level in range(p.n_cuts + 1):
        scores = p.scratch + (2 * level + 1) * WIDTH
        level_probabilities(p, level, scores + WIDTH)
        add_logs(sums, level_counts(p, level, start), scores + WIDTH)
        divide(scores, scores + WIDTH, level_counts(p, level, start), p.groups.totals + start)
    for cut in range(p.n_cuts):
        scores = p.scratch + (2 * cut + 1) * WIDTH
        weigh_cut(
            scores, scores + 2 * WIDTH, scores + WIDTH,
            panel_row(p, rows * p.n_cuts + 2 * cut) + column, panel_row(p, rows * p.n_cuts + 2 * cut + 1) + column,
        )
        pass_down(p, cut, False)
        leaf = 0
        for active in range(p.n_active):
            while p.active_rows[active] >= p.nat.layout.first_row[leaf + 1]:
                leaf += 1
            store_derivative(
                panel_row(p, cut * rows + active) + column, p.lanes + (active * p.n_cuts + cut) * LANES,
                p.chosen + active * WIDTH, at(p, p.slopes, leaf, cut), scores,
            )


cdef inline void multiply_tile(
    const float* tall, const float* wide, const float* weights, Py_ssize_t stride, Py_ssize_t n, float* out
) noexcept nogil:
    cdef float sums[TALL * WIDE]
    cdef Py_ssize_t i, a, b
    for a in range(TALL * WIDE):
        sums[a] = 0
    for i in range(n & ~(WIDTH - 1)):
        for a in range(TALL):
            for b in range(WIDE):
                sums[a * WIDE + b] += (tall[a * stride + i] * weights[i]) * wide[b * stride + i]
    for a in range(TALL * WIDE):
        out[a] = sums[a]


cdef inline void add_fisher_block(Passes* p, int cut, int other, Py_ssize_t n) noexcept nogil:
    """Add the panel's share of the information between `cut` and `other`, which is the same cut or the next."""
    cdef float sums[TALL * WIDE]
    cdef int rows = p.n_active + WIDE, size = p.n_active * p.n_cuts, top = 0, left, a, b, i, j
    while top < p.n_active:
        left = 0
        while left < (min(top + TALL, p.n_active) if other == cut else p.n_active):
            multiply_tile(
                panel_row(p, cut * rows + top), panel_row(p, other * rows + left),
                panel_row(p, rows * p.n_cuts + cut + other), p.panel_width, n, sums,
            )
            for a in range(min(TALL, p.n_active - top)):
                for b in range(min(WIDE, p.n_active - left)):
                    i, j = (top + a) * p.n_cuts + cut, (left + b) * p.n_cuts + other
                    if i >= j or other != cut:
                        p.fisher[max(i, j) * size + min(i, j)] += sums[a * WIDE + b]
            left += WIDE
        top += TALL


cdef void sum_derivatives_body "sum_derivatives_body"(void* raw) noexcept nogil:
    cdef Passes* p = <Passes*> raw
    cdef int size = p.n_active * p.n_cuts, cut, parameter
    cdef Py_ssize_t start = 0, n, block
    fill(p.scratch, 0)
    memset(p.lanes, 0, size * LANES * sizeof(double))
    memset(p.fisher, 0, <size_t> size * size * sizeof(double))
    while start < p.groups.n:
        n = min(PANEL, p.groups.n - start)
        for block in range(n // WIDTH):
            differentiate(p, start + block * WIDTH, block * WIDTH)
        for cut in range(2 * p.n_cuts - 1):
            add_fisher_block(p, cut // 2, (cut + 1) // 2, n)
        start += n
    p.likelihood = total_of(p.scratch, WIDTH)
    for parameter in range(size):
        p.gradient[parameter] = total_of(p.lanes + parameter * LANES, LANES)


cdef void evaluate(Passes* p, const Nat* nat, bint derivatives) noexcept nogil:
    """The log-likelihood and, if asked, its gradient and the Fisher information in the tails."""
    load(p, nat)
    p.work += <double> p.n_active * p.n_cuts * (p.groups.n + p.n_active * p.n_cuts)
    if derivatives:
        sum_derivatives(p)
    else:
        sum_likelihood(p)
