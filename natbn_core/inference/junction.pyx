"""Junction trees for single queries."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from natbn_core.common.arena cimport Arena, release, take, take_ints
from natbn_core.inference.factoring cimport Factor, Problem, search
from natbn_core.inference.packed cimport Net, Packed
from natbn_core.inference.pieces cimport Lanes, make_lanes, mix_causes
from natbn_core.inference.planning cimport Step, build
from natbn_core.inference.propagation cimport Run, collect, distribute
from natbn_core.inference.triangulation cimport Scopes


cdef enum:
    FIRST_SHARE = 16  # Of the limit, for the largest mini-bucket. It is halved until all fit.


cdef enum Role:
    ABSENT, HIDDEN, OBSERVED, SET


cdef int checked(const Net* net, int variable) except -1:
    if not 0 <= variable < net.n:
        raise ValueError("a variable is out of range")
    return variable


@cython.final
cdef class JunctionTree:
    """A plan for some `targets`, the `observed` variables and all their ancestors. Running it changes nothing in it.

    The `intervened` variables are observed and lose their families. Past `limit` cells, only the cost is known.
    So it is with an `effort` of 0, which asks for a quick estimate. A tree planned for the states of some `effects`
    of NATs is smaller, and serves those states alone. An `order` of elimination is tried beside the search's own, and
    each `variant` searches among other orders. With `every_grain`, NATs are cut in each way, whatever the effort.
    The `late` targets are eliminated after all else, so that `likeliest` can maximise over them alone.

    With `split`, buckets are split until the tree fits the limit (Dechter and Rish, "Mini-Buckets"). It then serves
    only for bounds, or as a `Proposal`. One that goes `forward` draws parents before their children.
    """

    def __cinit__(self, Packed packed not None, targets, observed, intervened, double limit, double effort,
                  joint=(), bint gate_variables=True, effects=None, bint split=False, order=(),
                  bint forward=False, unsigned short variant=0, bint every_grain=False, late=()):
        cdef const Net* net = &packed.net
        cdef Problem* problem = &self.problem
        cdef Arena scratch = Arena(NULL, NULL, 0, 0)
        cdef double joint_cells = 1
        cdef int variable, state, at
        self.packed, self.roles = packed, take_ints(&self.arena, net.n, ABSENT)
        for role, variables in (HIDDEN, targets), (HIDDEN, joint), (OBSERVED, observed), (SET, intervened):
            for variable in variables:
                self.roles[checked(net, variable)] = role
        self.effects = take_ints(&self.arena, net.n, -1)
        problem.states = <int*>NULL if effects is None else self.effects
        for variable, state in effects or ():
            if self.roles[checked(net, variable)] != OBSERVED or not 0 <= state < net.sizes[variable]:
                raise ValueError("an effect is not observed, or its state is out of range")
            self.effects[variable] = state
        problem.net, problem.limit, problem.effort = net, min(limit, 2.0**31 - 1), effort
        problem.forward, problem.variant, problem.every_grain = forward, variant, every_grain
        problem.bound = problem.limit / FIRST_SHARE if split else 0
        problem.gate_variables, problem.joint = gate_variables, take_ints(&self.arena, len(joint), 0)
        for variable in dict.fromkeys(joint):
            if self.roles[variable] == HIDDEN and net.sizes[variable] > 1:
                problem.joint[problem.n_joint], joint_cells = variable, joint_cells * net.sizes[variable]
                problem.n_joint += 1
        self.plan.factoring.cells = joint_cells
        if not joint_cells <= problem.limit:
            return
        try:
            with nogil:
                self.prune(&scratch)
            if late:
                chosen = set(late)
                hidden = [variable for variable in problem.hidden[:problem.n_hidden]]
                for at, variable in enumerate(sorted(hidden, key=chosen.__contains__, reverse=True)):
                    problem.hidden[at] = variable
                    problem.n_late += variable in chosen
            if order:
                vertices = {problem.hidden[at]: at for at in range(problem.n_hidden)}
                problem.queue = take_ints(&scratch, problem.n_hidden, 0)
                for variable in dict.fromkeys(order):
                    if variable in vertices:
                        problem.queue[problem.n_queued], problem.n_queued = vertices[variable], problem.n_queued + 1
            with nogil:
                self.make_plan(&scratch)
        finally:
            release(&scratch)

    def __dealloc__(self):
        release(&self.arena)
        release(&self.steps)

    cdef int prune(self, Arena* scratch) except -1 nogil:
        """Keep the ancestors of what is asked or known. Every other variable sums out to 1."""
        cdef Problem* problem = &self.problem
        cdef const Net* net = problem.net
        cdef int rank, child, parent
        problem.spans, problem.vertex_of = take_ints(scratch, net.n, 1), take_ints(scratch, net.n, 0)
        problem.hidden, problem.children = take_ints(&self.arena, net.n, 0), take_ints(scratch, net.n, 0)
        for rank in reversed(range(net.n)):
            child = net.order[rank]
            if self.roles[child] == HIDDEN and net.sizes[child] > 1:
                problem.hidden[problem.n_hidden] = child
                problem.n_hidden += 1
            if self.roles[child] == HIDDEN or self.roles[child] == OBSERVED:
                problem.children[problem.n_children] = child
                problem.n_children += 1
                for parent in net.families[child].members[:net.families[child].n_parents]:
                    self.roles[parent] = max(self.roles[parent], <int>HIDDEN)
        return 0

    cdef int make_plan(self, Arena* scratch) except -1 nogil:
        cdef Problem* problem = &self.problem
        cdef Plan* plan = &self.plan
        cdef Lanes lanes
        search(problem, &plan.factoring, &self.arena)
        if plan.factoring.cells <= problem.limit:
            problem.bound = 0
        elif not problem.bound or plan.factoring.order == NULL:
            return 0
        if problem.effort == 0:
            return 0
        make_lanes(&lanes, problem.net.most_nodes, problem.net.most_levels, scratch)
        build(problem, plan, &lanes, &self.steps)
        while problem.bound >= 8 and plan.workspace > problem.limit:
            release(&self.steps)
            problem.bound /= 2
            build(problem, plan, &lanes, &self.steps)
        self.built = not problem.bound or plan.workspace <= problem.limit
        return 0

    @property
    def cells(self):
        """The cells of all its tables, to which a run's time is proportional. Far past the limit, a lower bound."""
        return self.plan.factoring.cells

    @property
    def split(self):
        """Whether it has mini-buckets."""
        return self.plan.n_shifts > 0

    @property
    def largest(self):
        """The cells of the largest clique."""
        return self.plan.largest

    @property
    def memory(self):
        """The bytes that a run takes. A lower bound if the tree was not built."""
        return 8 * (self.plan.workspace if self.built else self.plan.factoring.cells)

    @property
    def n_hidden(self):
        """How many of the network's variables it sums out."""
        return self.problem.n_hidden

    @property
    def n_gate_variables(self):
        """How many gate variables it adds to them."""
        return self.plan.factoring.scopes.n_vertices - self.problem.n_hidden

    def components(self):
        """For each variable, a number that it shares with all that may depend on it. -1 unless it is hidden."""
        cdef const Scopes* scopes = &self.plan.factoring.scopes
        cdef const Step* step
        cdef int at
        if not self.built:
            raise ValueError("the tree was not built")
        cdef int[::1] by_vertex = np.empty(scopes.n_vertices, np.int32)
        cdef int[::1] by_variable = np.full(self.problem.net.n, -1, np.int32)
        for at in reversed(range(self.plan.n_steps)):
            step = &self.plan.steps[at]
            if step.vertex >= 0:
                by_vertex[step.vertex] = by_vertex[step.axes.vertices[0]] if step.axes.n else at
            if step.variable >= 0:
                by_variable[step.variable] = by_vertex[step.vertex]
        return by_variable.base

    cdef object start(self, Run* run, dict states, dict likelihoods, Arena* arena, bint shifted=False):
        """Set a run up. Returns the array that holds its workspace, which NumPy asks to have in huge pages."""
        cdef const Net* net = self.problem.net
        cdef int* seen = take_ints(arena, net.n, -1)
        cdef const double[::1] weights
        cdef double[::1] workspace
        cdef int variable, state
        if not self.built or (self.plan.n_shifts > 0 and not shifted):
            raise ValueError("the tree was not built, or is split")
        memset(run, 0, sizeof(Run))
        run.net, run.plan, run.states, run.weight = net, &self.plan, seen, 1
        for variable, state in states.items():
            if not 0 <= state < net.sizes[checked(net, variable)]:
                raise ValueError("a state is out of range")
            seen[variable] = state
        for variable in range(net.n):
            if net.sizes[variable] == 1:
                seen[variable] = 0
            elif self.roles[variable] >= OBSERVED and seen[variable] < 0:
                raise ValueError("an observed variable has no state")
            elif 0 <= self.effects[variable] != seen[variable]:
                raise ValueError("the tree was planned for another state")
        if likelihoods:
            run.likelihoods = <const double**>memset(take(arena, net.n, sizeof(double*)), 0, net.n * sizeof(double*))
            for variable, weights in likelihoods.items():
                if weights is None or len(weights) != net.sizes[checked(net, variable)]:
                    raise ValueError("a likelihood has the wrong length")
                run.likelihoods[variable] = <double*>memcpy(take(arena, len(weights), 8), &weights[0], 8 * len(weights))
        make_lanes(&run.lanes, net.most_nodes, net.most_levels, arena)
        if self.plan.workspace < 1 << 19:
            run.workspace = <double*>take(arena, self.plan.workspace + 8, sizeof(double))
            holder = None
        else:
            workspace = holder = np.empty(self.plan.workspace + 8)
            run.workspace = &workspace[0]
        run.workspace = <double*>((<size_t>run.workspace + 63) & ~(<size_t>63))
        return holder

    def propagate(self, dict states not None, dict likelihoods, double[::1] marginals, double[::1] joint=None):
        """The log-probability of the evidence. Unless that is −∞, write the posteriors that have an array.

        `marginals` has all variables' states end to end, and gets those of the hidden and the given variables.
        """
        cdef Arena arena = Arena(NULL, NULL, 0, 0)
        cdef const Factor* ones
        cdef Run run
        cdef int variable
        cdef Py_ssize_t at, first
        try:
            _holder = self.start(&run, states, likelihoods, &arena)
            if marginals is not None:
                if len(marginals) != run.net.first_state[run.net.n]:
                    raise ValueError("the marginals have the wrong length")
                run.marginals = &marginals[0]
                for variable in range(run.net.n):
                    first = run.net.first_state[variable]
                    for at in range(run.net.sizes[variable] if run.states[variable] >= 0 else 0):
                        marginals[first + at] = at == run.states[variable]
            with nogil:
                if collect(&run) > -INFINITY and (marginals is not None or joint is not None):
                    distribute(&run)
            if joint is not None and self.problem.n_joint:
                ones = &self.plan.factoring.factors[self.plan.factoring.scopes.n_tables - 1]
                if <size_t>len(joint) != ones.cells:
                    raise ValueError("the joint posterior has the wrong length")
                memcpy(&joint[0], run.workspace + ones.place, ones.cells * sizeof(double))
            return run.log_total
        finally:
            release(&arena)


def predict_effects(Packed packed not None, effects, double[::1] marginals not None):
    """Write the marginals of some NATs' effects from those of their causes, which must be independent."""
    cdef const Net* net = &packed.net
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Lanes lanes
    cdef int effect
    if len(marginals) != net.first_state[net.n]:
        raise ValueError("the marginals have the wrong length")
    try:
        make_lanes(&lanes, net.most_nodes, net.most_levels, &arena)
        for effect in effects:
            if not net.families[checked(net, effect)].nat.n_nodes:
                raise ValueError("an effect has no NAT")
            mix_causes(&net.families[effect].nat, &marginals[0], net.first_state, &lanes,
                       &marginals[net.first_state[effect]])
    finally:
        release(&arena)
