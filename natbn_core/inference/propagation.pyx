"""Propagation in a junction tree, much as in Jensen, Lauritzen and Olesen's scheme.

Collecting leaves each step's table proportional, in each configuration of its message, to the conditional
distribution of its vertex. So only collecting can need logarithms, and all that follows works on plain numbers.
"""

from libc.math cimport INFINITY, exp, log, sqrt
from libc.string cimport memset

from natbn_core.inference.factoring cimport Factor
from natbn_core.inference.pieces cimport count_table, tabulate
from natbn_core.inference.planning cimport Link, Step
from natbn_core.inference.semiring cimport FE_UNDERFLOW, certain, encoded, feraiseexcept, out_of_range, plus, times
from natbn_core.common.splitmix cimport random_fraction


cdef enum:
    STRIP = 256  # Cells of each slab that are worked on together, so that they stay in the nearest cache.


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(sweep_in) NATBN_DISPATCH(sweep_out)"
    void sweep_in(Run* run)
    void sweep_out(Run* run)


cdef inline double total(const double* cells, int count) noexcept nogil:
    """A sum in sixteen strands, which the compiler may keep in vectors."""
    cdef double[16] strands
    cdef double rest = 0
    cdef int at, strand
    if count >= 16:
        for strand in range(16):
            strands[strand] = cells[strand]
        for at in range(1, count // 16):
            for strand in range(16):
                strands[strand] += cells[16 * <size_t>at + strand]
        for strand in range(4):
            rest += (strands[strand] + strands[strand + 4]) + (strands[strand + 8] + strands[strand + 12])
    for at in range(count & ~15, count):
        rest += cells[at]
    return rest


cdef inline size_t observed_offset(const Run* run, const Factor* factor) noexcept nogil:
    cdef size_t offset = 0
    cdef int at
    for at in range(factor.observed.n):
        offset += run.states[factor.observed.vertices[at]] * factor.observed.strides[at]
    return offset


cdef inline const double* cells_of(const Run* run, const Factor* factor) noexcept nogil:
    """A family's own table is never in logarithms. Any other is if the run is."""
    if factor.cells == 0:
        return run.net.families[factor.child].values + observed_offset(run, factor)
    if factor.ready == NULL or run.logs:
        return run.workspace + factor.place
    return factor.ready


cdef inline double* transit(const Run* run) noexcept nogil:
    return run.workspace + run.plan.workspace - run.plan.longest_block


cdef inline void multiply_in(const Run* run, const Step* step, const Link* link, bint first, bint logs) noexcept nogil:
    """Line up each block of the input once, and then sweep every block of the table that reads it."""
    cdef const Factor* factor = &run.plan.factoring.factors[link.factor] if link.factor >= 0 else NULL
    cdef const double* cells
    if factor == NULL:
        cells = run.workspace + run.plan.steps[link.step].message
    else:
        cells = cells_of(run, factor)
    cdef bint encode = logs and factor != NULL and factor.cells == 0
    cdef const double* source
    cdef double* lined = transit(run)
    cdef double* out
    cdef int shared, offset, at, block = step.block
    cdef double value
    for shared in range(link.n_shared):
        source = cells + link.sources[shared]
        if link.flat:
            value = encoded(source[0], encode)
            for at in range(block):
                lined[at] = value
            source = lined
        elif link.inner != NULL or encode:
            for at in range(block):
                lined[at] = encoded(source[at if link.inner == NULL else link.inner[at]], encode)
            source = lined
        for offset in link.free[:link.n_free]:
            out = run.workspace + step.table + link.shared[shared] + offset
            for at in range(block):
                out[at] = source[at] if first else times(out[at], source[at], logs)


cdef inline void add_out(const Run* run, const Step* step, const Link* link, double* cells,
                         double weight) noexcept nogil:
    """Add the table's marginal to cells laid out as an input: the transpose of `multiply_in`."""
    cdef const double* table
    cdef const double* source
    cdef double* lined = transit(run)
    cdef double* out
    cdef int shared, offset, at, block = step.block
    for shared in range(link.n_shared):
        table, out = run.workspace + step.table + link.shared[shared], cells + link.sources[shared]
        source = table
        for offset in link.free[1:link.n_free]:
            for at in range(block):
                lined[at] = source[at] + table[offset + at]
            source = lined
        if link.flat:
            out[0] += weight * total(source, block)
        elif link.inner == NULL:
            for at in range(block):
                out[at] += weight * source[at]
        else:
            for at in range(block):
                out[link.inner[at]] += weight * source[at]


cdef inline void weigh(const Run* run, const Step* step, bint logs) noexcept nogil:
    """Enter the evidence on a step's variable, and a mini-bucket's shift."""
    cdef int state, at, seen = run.states[step.variable] if step.variable >= 0 else -1
    cdef bint shifted = step.shift >= 0 and run.shifts != NULL
    cdef const double* likelihood = NULL
    cdef double* slab
    cdef double weight
    if run.likelihoods != NULL and step.variable >= 0 and not step.siblings:
        likelihood = run.likelihoods[step.variable]
    for state in range(step.states if seen >= 0 or likelihood != NULL or shifted else 0):
        slab = run.workspace + step.table + state * step.slab
        weight = encoded((seen < 0 or seen == state) * (1 if likelihood == NULL else likelihood[state]), logs)
        if shifted:
            weight = times(weight, encoded(run.shifts[step.shift + state], logs), logs)
        for at in range(step.slab):
            slab[at] = times(slab[at], weight, logs)


cdef inline void add_slabs(const double* table, const Step* step, int count, double* out, bint maximise,
                           bint logs) noexcept nogil:
    cdef const double* first = table
    cdef const double* slab
    cdef int state, at
    for state in range(1, step.states):
        slab = table + state * step.slab
        for at in range(count):
            out[at] = max(first[at], slab[at]) if maximise else plus(first[at], slab[at], logs)
        first = out


cdef inline bint takes_maximum(const Run* run, const Step* step) noexcept nogil:
    """Without shifts, all of a bucket's parts but one maximise, which bounds the sum from above."""
    if run.plan.factoring.scopes.n_late:
        return run.maximise and step.vertex < run.plan.factoring.scopes.n_late
    return run.maximise or (step.siblings > 0 and run.shifts == NULL)


cdef inline double rescale(const Step* step, double* message, double mass) noexcept nogil:
    cdef double scale
    cdef int at
    mass /= step.slab
    if 0 < mass < 1e-300:  # Such a probability, copied from a table, has raised no flag.
        feraiseexcept(FE_UNDERFLOW)
    if step.axes.n and 1e-6 < mass < 1e6:
        return 0
    if step.axes.n and mass > 0:
        scale = 1 / mass
        for at in range(step.slab):
            message[at] *= scale
    return log(mass)


cdef inline double send(const Run* run, const Step* step) noexcept nogil:
    """Write the message, and return the logarithm of what it was divided by to keep it near 1."""
    cdef double* message = run.workspace + step.message
    cdef double mass = 0
    cdef int start = 0, count
    while start < step.slab:
        count = min(STRIP, step.slab - start)
        add_slabs(run.workspace + step.table + start, step, count, message + start, takes_maximum(run, step), False)
        mass += total(message + start, count)
        start += count
    return rescale(step, message, mass)


cdef double send_logs(const Run* run, const Step* step) noexcept nogil:
    """As `send`, and turn the table into plain numbers."""
    cdef double* message = run.workspace + step.message
    cdef double* slab
    cdef double highest = -INFINITY
    cdef int state, at
    add_slabs(run.workspace + step.table, step, step.slab, message, takes_maximum(run, step), True)
    for state in range(step.states):
        slab = run.workspace + step.table + state * step.slab
        for at in range(step.slab):
            slab[at] = exp(slab[at] - message[at]) if slab[at] > -INFINITY else 0
    for at in range(step.slab):
        highest = max(highest, message[at])
    for at in range(step.slab if highest > -INFINITY else 0):
        message[at] -= highest
    return highest


cdef inline double power_sum(const double* cells, int count) noexcept nogil:
    cdef double[16] strands
    cdef double rest = 0
    cdef int at, strand
    for strand in range(16):
        strands[strand] = 0
    for at in range(count // 16):
        for strand in range(16):
            strands[strand] += cells[16 * <size_t>at + strand] * cells[16 * <size_t>at + strand]
    for at in range(count & ~15, count):
        rest += cells[at] * cells[at]
    return rest + total(strands, 16)


cdef inline double send_pair(const Run* run, const Step* first, const Step* second) noexcept nogil:
    """Bound the sum of two parts' product by the Cauchy-Schwarz inequality, once their marginals are made to match.

    After Liu and Ihler, "Bounding the Partition Function using Hölder's Inequality".
    """
    cdef const Step* step
    cdef double* slab
    cdef double* message
    cdef double one, other, shift
    cdef int state, side, at
    for state in range(first.states):
        one = power_sum(run.workspace + first.table + state * first.slab, first.slab)
        other = power_sum(run.workspace + second.table + state * second.slab, second.slab)
        for side in range(2):
            step, shift = second if side else first, sqrt(one / other if side else other / one) if one and other else 0
            slab, message = run.workspace + step.table + state * step.slab, run.workspace + step.message
            for at in range(step.slab):
                message[at] = (message[at] if state else 0) + shift * slab[at] * slab[at]
    shift = 0
    for side in range(2):
        step = second if side else first
        message = run.workspace + step.message
        for at in range(step.slab):
            message[at] = sqrt(message[at])
        shift += rescale(step, message, total(message, step.slab))
    return shift


cdef inline double fill_factors(Run* run) noexcept nogil:
    """Write the tables that depend on the evidence. Returns the log-product of those with nothing hidden."""
    cdef const Factor* factor
    cdef double constant = 0, value
    cdef int at
    cdef size_t cell
    for at in range(run.plan.factoring.scopes.n_tables):
        factor = &run.plan.factoring.factors[at]
        if factor.child < 0:
            for cell in range(factor.cells):
                run.workspace[factor.place + cell] = certain(True, run.logs)
        elif factor.cells and (factor.ready == NULL or run.logs):
            tabulate(&factor.piece, run.states, &run.lanes, run.logs, run.workspace + factor.place)
        if run.plan.factoring.scopes.tables[at].n == 0:
            value = cells_of(run, factor)[0]
            constant += value if run.logs and factor.cells else log(value)
    return constant


cdef inline void collect_steps(Run* run, bint logs) noexcept nogil:
    cdef const Step* step
    cdef const Step* waiting = NULL
    cdef int at
    run.log_total = fill_factors(run)
    for step in run.plan.steps[:run.plan.n_steps]:
        for at in range(step.n_links):
            multiply_in(run, step, &step.links[at], at == 0 and not step.primed, logs)
        if step.vertex >= 0:
            weigh(run, step, logs)
            if logs:
                run.log_total += send_logs(run, step)
            elif step.shift < 0 or run.shifts != NULL or run.maximise or step.siblings > 1:
                run.log_total += send(run, step)
            elif step.siblings:
                waiting = step
            else:
                run.log_total += send_pair(run, waiting, step)


cdef void sweep_in_body "sweep_in_body"(void* run) noexcept nogil:
    collect_steps(<Run*>run, False)


cdef double collect(Run* run) noexcept nogil:
    """The logarithm of the sum, or maximum, over the hidden variables. It is −∞ only if the truth is."""
    out_of_range()
    run.logs = False
    sweep_in(run)
    if out_of_range():
        run.logs = True
        collect_steps(run, True)
    return run.log_total


cdef inline void receive(const Run* run, const Step* step) noexcept nogil:
    """Make the table a posterior, given that of its message, which the message's place now holds."""
    cdef double[STRIP] ratios
    cdef double* posterior = run.workspace + step.message
    cdef double* marginal = NULL
    cdef double* slab
    cdef double mass
    cdef int start = 0, count, state, at
    if step.axes.n == 0:
        posterior[0] = 1
    if run.marginals != NULL and step.variable >= 0:
        marginal = run.marginals + run.net.first_state[step.variable]
    elif step.shift >= 0:
        marginal = run.beliefs + step.shift
    for state in range(step.states if marginal != NULL else 0):
        marginal[state] = 0
    while start < step.slab:
        count = min(STRIP, step.slab - start)
        add_slabs(run.workspace + step.table + start, step, count, ratios, False, False)
        for at in range(count):
            ratios[at] = posterior[start + at] / (ratios[at] if ratios[at] > 0 else 1)
        for state in range(step.states):
            slab = run.workspace + step.table + state * step.slab + start
            for at in range(count):
                slab[at] *= ratios[at]
            if marginal != NULL:
                marginal[state] += total(slab, count)
        start += count
    if marginal != NULL:
        mass = total(marginal, step.states)
        for state in range(step.states):
            marginal[state] /= mass


cdef inline void pass_to_factor(Run* run, const Step* step, const Link* link) noexcept nogil:
    cdef const Factor* factor = &run.plan.factoring.factors[link.factor]
    cdef double* cells = run.workspace + factor.place
    cdef size_t at
    if factor.child >= 0 and run.counts == NULL:
        return
    if factor.cells == 0:
        cells = run.counts + run.net.families[factor.child].start + observed_offset(run, factor)
    for at in range(factor.cells):
        cells[at] = 0
    add_out(run, step, link, cells, run.weight)
    if factor.piece.n_nodes:
        count_table(&factor.piece, run.states, &run.lanes, cells, run.counts + run.net.families[factor.child].start)


cdef void sweep_out_body "sweep_out_body"(void* pointer) noexcept nogil:
    cdef Run* run = <Run*>pointer
    cdef const Step* step
    cdef const Step* sender
    cdef const Link* link
    cdef const Factor* factor
    cdef int at
    for at in range(0 if run.counts == NULL else run.plan.factoring.scopes.n_tables):
        factor = &run.plan.factoring.factors[at]
        if factor.piece.n_nodes and run.plan.factoring.scopes.tables[at].n == 0:  # What a factorised NAT leaves.
            count_table(&factor.piece, run.states, &run.lanes, &run.weight,
                        run.counts + run.net.families[factor.child].start)
    for at in reversed(range(run.plan.n_steps)):
        step = &run.plan.steps[at]
        if step.vertex >= 0:
            receive(run, step)
        for link in step.links[:step.n_links]:
            if link.factor >= 0:
                pass_to_factor(run, step, link)
            else:
                sender = &run.plan.steps[link.step]
                memset(run.workspace + sender.message, 0, sender.slab * sizeof(double))
                add_out(run, step, link, run.workspace + sender.message, 1)


cdef void distribute(Run* run) noexcept nogil:
    """After collecting possible evidence: write the marginals, the counts and any joint posterior."""
    sweep_out(run)


cdef void trace(const Run* run, const uint64_t* key, int* chosen) noexcept nogil:
    """After collecting possible evidence, give each vertex a state: a random one with a key, or else the best."""
    cdef const Step* step
    cdef const double* cells
    cdef int at, state, choice
    cdef double mass
    for at in reversed(range(run.plan.n_steps)):
        step = &run.plan.steps[at]
        if step.vertex < 0:
            continue
        cells, mass = cells_given(run, step, chosen), 0
        choice = best_state(step, cells)
        if key != NULL:
            for state in range(step.states):
                mass += cells[state * step.slab]
            mass *= random_fraction(key[0], at)
            for state in range(step.states):
                mass -= cells[state * step.slab]
                if mass < 0:
                    choice = state
                    break
        chosen[step.vertex] = choice
