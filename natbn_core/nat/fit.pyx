"""Single-causals for a given tree: the posterior mode in softmax coordinates, by damped Fisher scoring.

That mode maximises the log-likelihood plus ψ·Σ log θ. Steps are taken in the tails, where the NAT is
multilinear and the prior is a barrier.
"""

from libc.math cimport INFINITY, M_PI, log
from libc.string cimport memcpy

from natbn_core.common.cholesky cimport eliminate, stride_of, substitute
from natbn_core.common.scratch cimport Scratch
from natbn_core.common.loops cimport inline_lgamma
from natbn_core.nat.tree cimport ABSENT, LEAST_GRADED, Groups, Nat, interpolate, keeps_order, n_rows, n_states
from natbn_core.nat.passes cimport Passes, evaluate, new_passes

cdef enum:
    MOST_STEPS = 200


cdef Fitter* new_fitter(const Groups* groups, const Aim* aim, Scratch scratch) except NULL nogil:
    cdef Fitter* fitter = <Fitter*> scratch.take(1, sizeof(Fitter))
    cdef Py_ssize_t rows = n_rows(&groups.layout), levels = groups.layout.n_levels
    cdef Py_ssize_t size = (rows - groups.layout.n_causes) * (levels - 1)
    fitter.aim, fitter.passes = aim[0], new_passes(groups, scratch)
    fitter.matrix = <double*> scratch.zeros((size + 1) * (size + 8) + size + rows * levels, sizeof(double))
    fitter.step = fitter.matrix + (size + 1) * (size + 8)
    fitter.previous = fitter.step + size
    return fitter


cdef inline double* row_values(Passes* p, int active) noexcept nogil:
    return p.nat.rows + p.active_rows[active] * (p.n_cuts + 1)


cdef inline double row_prior(Fitter* fitter, int active) noexcept nogil:
    cdef bint is_leak = fitter.passes.active_rows[active] == n_rows(&fitter.passes.nat.layout) - 1
    return fitter.aim.leak_prior if is_leak else fitter.aim.prior


cdef void copy_fisher(Fitter* fitter) noexcept nogil:
    """The ridge outweighs the rounding of single precision, which could make the matrix indefinite."""
    cdef Passes* p = fitter.passes
    cdef int size = p.n_active * p.n_cuts, stride = stride_of(size), i, j
    for i in range(size):
        for j in range(i & ~7, i):
            fitter.matrix[i * stride + j] = 0
        for j in range(i, size):
            fitter.matrix[i * stride + j] = p.fisher[j * size + i]
        for j in range(size, stride):
            fitter.matrix[i * stride + j] = 0
        fitter.matrix[i * stride + i] *= 1 + 2e-6


cdef inline void add_curvature(Fitter* fitter, int active, int level, double curvature) noexcept nogil:
    """Of a term in one level's probability, which is the difference of two tails.

    Near 0 it dwarfs the rest of the matrix, and without a ridge of its own would leave a pivot to rounding.
    """
    cdef int cuts = fitter.passes.n_cuts, stride = stride_of(fitter.passes.n_active * cuts), at = active * cuts + level
    if level < cuts:
        fitter.matrix[at * (stride + 1)] += curvature * (1 + 1e-13)
    if level > 0:
        fitter.matrix[(at - 1) * (stride + 1)] += curvature * (1 + 1e-13)
    if 0 < level < cuts:
        fitter.matrix[(at - 1) * (stride + 1) + 1] -= curvature


cdef double plan_step(Fitter* fitter) noexcept nogil:
    """Solve for the step in the tails. Returns the gain that it promises."""
    cdef Passes* p = fitter.passes
    cdef int cuts = p.n_cuts, size = p.n_active * cuts, stride = stride_of(size), active, level, i
    cdef double prior, push
    cdef const double* row
    copy_fisher(fitter)
    for active in range(p.n_active):
        row, prior = row_values(p, active), row_prior(fitter, active)
        # `push` is how hard the data and the other levels press a probability towards 0. At the mode it equals
        # ψ/θ. Using the larger of the two, as a primal-dual method does, keeps most steps inside the simplex.
        push = (cuts + 1) * prior
        for level in range(cuts):
            push += p.gradient[active * cuts + level] * p.tails[active * cuts + level]
        for level in range(cuts + 1):
            add_curvature(fitter, active, level, max(push, prior / row[level]) / row[level])
            if level < cuts:
                i = active * cuts + level
                push -= p.gradient[i]
                fitter.matrix[i * stride + size] = p.gradient[i] + prior * (1 / row[level + 1] - 1 / row[level])
    eliminate(fitter.matrix, size)
    return substitute(fitter.matrix, size, fitter.step)


cdef void take_step(Fitter* fitter, double length) noexcept nogil:
    """From the previous rows. No probability falls by more than 95% at once."""
    cdef Passes* p = fitter.passes
    cdef int cuts = p.n_cuts, active, level
    cdef const double* before
    cdef const double* step
    cdef double* row
    cdef double total, change
    for active in range(p.n_active):
        row, before = row_values(p, active), fitter.previous + p.active_rows[active] * (cuts + 1)
        step, total = fitter.step + active * cuts, 0
        for level in range(cuts + 1):
            change = (step[level - 1] if level else 0) - (step[level] if level < cuts else 0)
            row[level] = max(before[level] + length * change, 0.05 * before[level], 1e-15)
            total += row[level]
        for level in range(cuts + 1):
            row[level] /= total


cdef struct Product:
    double logarithm, pending


cdef inline void multiply_in(Product* product, double factor) noexcept nogil:
    """A logarithm is taken only when the running product nears the end of the range."""
    product.pending *= factor
    if not 1e-200 < product.pending < 1e200:
        product.logarithm += log(product.pending)
        product.pending = 1


cdef struct RowLogs:
    double plain  # Σ log θ over the active rows.
    double weighted  # Σ ψ·log θ.


cdef RowLogs log_rows(Fitter* fitter) noexcept nogil:
    cdef Passes* p = fitter.passes
    cdef Product product = Product(0, 1), last = Product(0, 1)
    cdef int active, level
    for active in range(p.n_active):
        for level in range(p.n_cuts + 1):
            multiply_in(&last if active == p.n_active - 1 else &product, row_values(p, active)[level])
    cdef double of_causes = product.logarithm + log(product.pending), of_last = last.logarithm + log(last.pending)
    return RowLogs(of_causes + of_last, fitter.aim.prior * of_causes + row_prior(fitter, p.n_active - 1) * of_last)


cdef inline double log_normaliser(int levels, double prior) noexcept nogil:
    return inline_lgamma(levels * prior) - levels * inline_lgamma(prior)


cdef double log_pivots(Fitter* fitter) noexcept nogil:
    cdef int size = fitter.passes.n_active * fitter.passes.n_cuts, i
    cdef Product product = Product(0, 1)
    for i in range(size):
        multiply_in(&product, fitter.matrix[i * (stride_of(size) + 1)])
    return product.logarithm + log(product.pending)


cdef double log_volume(Fitter* fitter, double log_thetas, bint exact) noexcept nogil:
    """Laplace's approximation, less the objective. Unless `exact`, the step's matrix stands in for the Hessian."""
    cdef Passes* p = fitter.passes
    cdef int levels = p.n_cuts + 1, size = p.n_active * p.n_cuts, active, level
    if exact:
        copy_fisher(fitter)
        for active in range(p.n_active):
            for level in range(levels):
                add_curvature(fitter, active, level, levels * row_prior(fitter, active) / row_values(p, active)[level])
        eliminate(fitter.matrix, size)
    # From tails to logits, a row's Jacobian has the determinant Π θ.
    return (
        (p.n_active - 1) * log_normaliser(levels, fitter.aim.prior)
        + log_normaliser(levels, row_prior(fitter, p.n_active - 1))
        + 0.5 * size * log(2 * M_PI) - 0.5 * log_pivots(fitter) - log_thetas
    )


cdef double inactive_cost(const Aim* aim, int size, int state, bint graded) noexcept nogil:
    """The code length of a cause's inactive state, and of whether it is graded, which it may be from either end."""
    if graded:
        return log(4)
    if not aim.listed_share or size == 1:
        return 0
    cdef double share = (1 - aim.listed_share) / (size - 1) if state else aim.listed_share
    return -log(share / 2 if aim.grading and size >= LEAST_GRADED else share)


cdef double choice_cost(const Aim* aim, const Nat* nat) noexcept nogil:
    """The code length of the inactive states and of the effect's order, which is one with its reverse."""
    cdef int levels = nat.layout.n_levels, cause, level
    cdef double cost = 0, orders = 1
    for cause in range(nat.layout.n_causes):
        if nat.above[cause] != ABSENT:
            cost += inactive_cost(aim, n_states(&nat.layout, cause), nat.inactive[cause], nat.graded[cause])
    if not aim.listed_share or levels < 3:
        return cost
    if keeps_order(nat):
        return cost - log(aim.listed_share)
    for level in range(3, min(levels, 170) + 1):
        orders *= level
    return cost - log((1 - aim.listed_share) / (orders - 1))


cdef void fit(Fitter* fitter, Nat* nat, double bar) noexcept nogil:
    """Fit `nat` in place and set its merit, or set it to −inf as soon as it cannot hope to pass `bar`."""
    cdef Passes* p = fitter.passes
    cdef const Aim* aim = &fitter.aim
    cdef size_t n_bytes = n_rows(&nat.layout) * nat.layout.n_levels * sizeof(double)
    cdef double cost = choice_cost(aim, nat), reached = -INFINITY, length = 1, gain = 0, objective, hope
    cdef RowLogs logs = RowLogs(0, 0)
    cdef int steps
    for steps in range(MOST_STEPS + 1):
        evaluate(p, nat, True)
        logs = log_rows(fitter)
        objective = p.likelihood + logs.weighted
        if not objective >= reached and length > 1e-4 and steps < MOST_STEPS:
            length *= 0.3
            take_step(fitter, length)
            continue
        gain = plan_step(fitter)
        if gain < aim.tolerance or objective - reached < 0.01 * aim.tolerance or steps == MOST_STEPS:
            break
        hope = objective + (2 if steps else 3) * gain + aim.slack - cost
        if hope + (log_volume(fitter, logs.plain, False) if aim.laplace else -logs.weighted) < bar:
            nat.merit = -INFINITY
            return
        reached, length = objective, min(1, 2 * length)
        memcpy(fitter.previous, nat.rows, n_bytes)
        take_step(fitter, length)
    interpolate(nat)
    nat.likelihood = nat.evidence = p.likelihood
    if aim.laplace:
        nat.evidence += logs.weighted + min(gain, aim.tolerance) + log_volume(fitter, logs.plain, True)
    nat.merit = nat.evidence - cost
