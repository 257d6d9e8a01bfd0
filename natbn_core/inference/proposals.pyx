"""Sequential importance sampling from a tree of mini-buckets.

Where a bucket is split, its parts pass each other messages about their vertex, as in iterative join-graph propagation
(Mateescu, Kask, Gogate and Dechter, "Join-Graph Propagation Algorithms"). Each step's table then gives its vertex's
distribution given the later ones. Weights make up for the splits, and resampling ends the particles that led nowhere.
"""

cimport cython
from libc.math cimport INFINITY, log, pow, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from natbn_core.common.arena cimport Arena, release, take, take_doubles
from natbn_core.common.codes cimport code_t
from natbn_core.common.loops cimport Doubles
from natbn_core.common.splitmix cimport random_bits, random_fraction, random_fractions
from natbn_core.inference.junction cimport JunctionTree
from natbn_core.inference.packed cimport Columns, columns_of, set_code
from natbn_core.inference.particles cimport resample, rescale
from natbn_core.inference.planning cimport Plan, Step
from natbn_core.inference.propagation cimport Run, collect, distribute


cdef enum:
    PARTICLES = 256

ISLAND = PARTICLES
cdef double LEAST_SHIFT = 1e-6


cdef struct Island:
    const Run* run
    uint64_t key
    short* states  # (vertices, PARTICLES)
    double* chances  # (most states, PARTICLES)
    double[PARTICLES] weights
    double log_scale
    Columns columns
    Py_ssize_t start


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(draw_island)"
    void draw_island(Island* island)


cdef inline void read_step(Island* island, const Step* step, bint first, int states) noexcept nogil:
    """Multiply the particles' chances of the first few states by the step's, given the vertices drawn so far."""
    cdef int[PARTICLES] cells
    cdef const short* given
    cdef const double* slab
    cdef Doubles chances
    cdef int axis, stride, state, at
    for at in range(PARTICLES):
        cells[at] = 0
    for axis in range(step.axes.n):
        given, stride = island.states + <size_t>step.axes.vertices[axis] * PARTICLES, step.axes.strides[axis]
        for at in range(PARTICLES):
            cells[at] += given[at] * stride
    for state in range(states):
        slab, chances = island.run.workspace + step.table + state * step.slab, island.chances + state * PARTICLES
        for at in range(PARTICLES):
            chances[at] = slab[cells[at]] if first else chances[at] * slab[cells[at]]


cdef inline void draw_vertex(Island* island, const Step* step, uint64_t key, bint split) noexcept nogil:
    """A split bucket's chances don't sum to 1, and their sum goes into the weights."""
    cdef double[PARTICLES] left, totals
    cdef short* drawn = island.states + <size_t>step.vertex * PARTICLES
    cdef const double* chances
    cdef int state, at
    random_fractions(key, left, PARTICLES)
    if split:
        for at in range(PARTICLES):
            totals[at] = 0
        for state in range(step.states):
            for at in range(PARTICLES):
                totals[at] += island.chances[state * PARTICLES + at]
        for at in range(PARTICLES):
            left[at] *= totals[at]
            island.weights[at] *= totals[at]
    for at in range(PARTICLES):
        drawn[at] = 0
    for state in range(step.states - 1):
        chances = island.chances + state * PARTICLES
        for at in range(PARTICLES):
            left[at] -= chances[at]
            drawn[at] += left[at] >= 0


cdef inline void renew(Island* island, int since, uint64_t key) noexcept nogil:
    """Resample the particles, which have drawn the vertices of the steps from `since` on."""
    cdef int[PARTICLES] ancestors
    cdef short[PARTICLES] old
    cdef const Step* step
    cdef short* states
    cdef int at
    resample(island.weights, PARTICLES, random_fraction(key, PARTICLES), ancestors)
    for step in island.run.plan.steps[since:island.run.plan.n_steps]:
        if step.vertex >= 0 and not step.siblings:
            states = island.states + <size_t>step.vertex * PARTICLES
            memcpy(old, states, sizeof(old))
            for at in range(PARTICLES):
                states[at] = old[ancestors[at]]


cdef void draw_island_body "draw_island_body"(void* pointer) noexcept nogil:
    cdef Island* island = <Island*>pointer
    cdef const Plan* plan = island.run.plan
    cdef const Step* step
    cdef const short* states
    cdef Columns columns = island.columns
    cdef int number, earlier, at
    cdef double effective = PARTICLES
    cdef uint64_t key
    island.log_scale = island.run.log_total
    for at in range(PARTICLES):
        island.weights[at] = 1
    for number in reversed(range(plan.n_steps)):
        step, key = &plan.steps[number], random_bits(island.key, number)
        if step.vertex < 0 or step.siblings:
            continue
        if step.shift < 0:
            read_step(island, step, True, step.states - 1)
            draw_vertex(island, step, key, False)
            continue
        if 0 < effective < PARTICLES // 4:
            renew(island, number + 1, key)
        read_step(island, step, True, step.states)
        earlier = number - 1
        while earlier >= 0 and (plan.steps[earlier].vertex < 0 or plan.steps[earlier].vertex == step.vertex):
            if plan.steps[earlier].vertex >= 0:
                read_step(island, &plan.steps[earlier], False, step.states)
            earlier -= 1
        draw_vertex(island, step, key, True)
        island.log_scale += rescale(island.weights, PARTICLES, &effective)
    for step in plan.steps[:plan.n_steps]:
        if step.variable >= 0 and not step.siblings:
            states = island.states + <size_t>step.vertex * PARTICLES
            for at in range(PARTICLES):
                set_code(columns, island.start + at, step.variable, states[at])


cdef void pass_messages(const Run* run, double* shifts, const Step* step, double trust) noexcept nogil:
    """Move the shift of each of a bucket's parts halfway to what the others believe without their own shifts."""
    cdef double* beliefs = run.beliefs + step.shift
    cdef double* own = shifts + step.shift
    cdef double product, highest
    cdef int part, state, at, count = step.siblings + 1, states = step.states
    for state in range(states):
        product = 1
        for part in range(count):
            at = part * states + state
            beliefs[at] = max(beliefs[at] / own[at], 1e-30)
            product *= beliefs[at]
        for part in range(count):
            beliefs[part * states + state] = product / beliefs[part * states + state]
    for part in range(count):
        highest = 1e-300
        for state in range(states):
            at = part * states + state
            own[at] = sqrt(own[at]) * pow(beliefs[at], trust / 2)
            highest = max(highest, own[at])
        for state in range(states):
            own[part * states + state] = max(own[part * states + state] / highest, LEAST_SHIFT)


cdef void make_conditional(const Run* run, const Step* step) noexcept nogil:
    """Normalise a step's table over its vertex, and take any shift back out."""
    cdef double* table = run.workspace + step.table
    cdef double total
    cdef int state, at
    for at in range(step.slab):
        total = 0
        for state in range(step.states):
            total += table[state * step.slab + at]
        for state in range(step.states if total > 0 else 0):
            table[state * step.slab + at] /= total * (run.shifts[step.shift + state] if step.shift >= 0 else 1)


@cython.final
cdef class Proposal:
    """A tree, which may be split, with evidence entered and `rounds` of messages passed between its mini-buckets.

    Messages are raised to the power `trust`. Loops count evidence twice, so at 1 they are overconfident.
    """

    cdef JunctionTree tree
    cdef object workspace
    cdef Arena arena
    cdef Run run
    cdef int most_states

    def __cinit__(self, JunctionTree tree not None, dict states not None, dict likelihoods, int rounds,
                  double trust):
        cdef Run* run = &self.run
        cdef const Step* step
        cdef int at, _round, done
        self.tree, self.workspace = tree, tree.start(run, states, likelihoods, &self.arena, True)
        cdef double* shifts = take_doubles(&self.arena, tree.plan.n_shifts)
        run.shifts, run.beliefs = shifts, take_doubles(&self.arena, tree.plan.n_shifts)
        with nogil:
            for at in range(run.plan.n_shifts):
                shifts[at] = 1
            collect(run)
            for _round in range(rounds if run.plan.n_shifts and run.log_total > -INFINITY else 0):
                distribute(run)
                done = 0
                for step in run.plan.steps[:run.plan.n_steps]:
                    if step.shift >= done:
                        pass_messages(run, shifts, step, trust)
                        done = step.shift + (step.siblings + 1) * step.states
                collect(run)
            for step in run.plan.steps[:run.plan.n_steps]:
                self.most_states = max(self.most_states, step.states)
                if step.vertex >= 0:
                    make_conditional(run, step)

    def __dealloc__(self):
        release(&self.arena)

    @property
    def possible(self):
        """False proves the evidence impossible."""
        return self.run.log_total > -INFINITY

    @property
    def n_steps(self):
        """The tables that a particle reads."""
        return self.run.plan.n_steps

    def draw(self, code_t[::1, :] codes not None, double[::1] logs not None, uint64_t key):
        """Write the hidden variables of independent islands of `ISLAND` rows, and the logarithm of each row's weight.

        An island's mean weight is an unbiased estimate of the evidence.
        """
        cdef Arena arena = Arena(NULL, NULL, 0, 0)
        cdef Island island
        cdef Py_ssize_t number, at
        island.run, island.columns = &self.run, columns_of[code_t](self.run.net, codes, 0, 0, False)
        if len(logs) != len(codes) or len(logs) % PARTICLES:
            raise ValueError("the rows are no whole number of islands")
        try:
            island.states = <short*>take(&arena, self.run.plan.factoring.scopes.n_vertices, PARTICLES * sizeof(short))
            island.chances = take_doubles(&arena, self.most_states * PARTICLES)
            with nogil:
                for number in range(logs.shape[0] // PARTICLES):
                    island.key, island.start = random_bits(key, number), number * PARTICLES
                    draw_island(&island)
                    for at in range(PARTICLES):
                        logs[island.start + at] = island.log_scale + log(island.weights[at])
        finally:
            release(&arena)
