"""The missing cells of a batch of records.

Only the families that touch a record's missing cells matter, and they fall into independent components.
Each component gets a junction tree of its own, which is kept for the records that have it too.
"""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int8_t, int16_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from natbn_core.common.arena cimport Arena, release, take, take_doubles, take_ints
from natbn_core.inference.factoring cimport Problem, search
from natbn_core.inference.packed cimport Columns, Family, Net, Packed, code_at, columns_of, set_code
from natbn_core.inference.pieces cimport make_lanes
from natbn_core.inference.planning cimport Plan, build
from natbn_core.inference.propagation cimport Run, collect, distribute, trace
from natbn_core.common.splitmix cimport random_bits


cdef enum:
    CACHE_BYTES = 1 << 25
    SLOTS = 1 << 13
    SHARED_CELLS = 4000  # For each variable. A larger tree repays planning for the states of its NATs' effects.
    TICK = 1 << 23  # Cells, or their worth in planning: some tens of milliseconds.


cdef enum Task:
    LIKELIHOOD, PREDICT, MARGINALS, COUNT, MAXIMISE, MODES, DRAW


cdef enum Mark:  # Of a variable in the record in hand.
    MATTERS = 1  # It is observed, or it cannot simply be left out.
    REACHED = 2  # It is missing, and in a component.
    USED = 4  # Its family is in a component.


cdef struct Entry:
    Entry* following
    int* hidden
    int* children
    int* effects  # By child: the state that its NAT was cut for, or -1.
    int n_hidden, n_children
    bint fits
    Plan plan


@cython.final
cdef class Incomplete:
    """One job on the rows from `start` to `stop`, for one thread.

    Every job adds to a row's total the log-probability of the families that touch its missing cells. A row that
    needs more than `limit` cells gets NaN, and ends the job unless it is to `persist`. `refused` then tells its bytes.
    `tick` is called now and then with the number of rows done since the last time, and may raise.
    """

    cdef Packed packed
    cdef object codes, tick
    cdef bint persist
    cdef double limit, work
    cdef double[::1] totals
    cdef Columns columns, out
    cdef Py_ssize_t start, stop
    cdef Task task
    cdef int target, draws
    cdef uint64_t key
    cdef const double* weights
    cdef double* posteriors
    cdef const Py_ssize_t[::1, :] places
    cdef Arena fixed, cache, room
    cdef Entry** slots
    cdef Problem problem
    cdef Run run
    cdef size_t workspace
    cdef int* states
    cdef int* marks
    cdef int* missing
    cdef int* chosen
    cdef int* effects
    cdef readonly double refused

    def __cinit__(self, Packed packed not None, codes, Py_ssize_t start, Py_ssize_t stop,
                  double[::1] totals not None, double limit, bint persist=False, tick=None):
        cdef const Net* net = &packed.net
        cdef Arena* arena = &self.fixed
        self.packed, self.codes, self.totals, self.start, self.stop = packed, codes, totals, start, stop
        self.columns = read_columns(net, codes, start, stop, True)
        if len(totals) != len(codes):
            raise ValueError("the totals have the wrong length")
        self.target, self.run.net, self.problem.net = -1, net, net
        self.limit, self.persist, self.tick = min(limit, 2.0**31 - 1), persist, tick
        self.problem.effort, self.problem.gate_variables, self.effects = 0.5, True, take_ints(arena, net.n, 0)
        self.problem.hidden, self.problem.children = take_ints(arena, net.n, 0), take_ints(arena, net.n, 0)
        self.problem.spans, self.problem.vertex_of = take_ints(arena, net.n, 1), take_ints(arena, net.n, 0)
        self.run.states = self.states = take_ints(arena, net.n, 0)
        self.marks, self.missing = take_ints(arena, net.n, 0), take_ints(arena, net.n, 0)
        self.chosen = take_ints(arena, net.n + net.all_nodes, 0)
        self.slots = <Entry**>memset(take(arena, SLOTS, sizeof(Entry*)), 0, SLOTS * sizeof(Entry*))
        make_lanes(&self.run.lanes, net.most_nodes, net.most_levels, arena)

    def __dealloc__(self):
        release(&self.fixed)
        release(&self.cache)
        release(&self.room)

    def likelihood(self):
        """Only add to the totals."""
        self.sweep(LIKELIHOOD)

    def predict(self, int target, double[:, ::1] posteriors not None):
        """Write the posterior of a variable in each row that misses it."""
        cdef const Net* net = self.run.net
        if not 0 <= target < net.n or (len(posteriors), posteriors.shape[1]) != (len(self.totals), net.sizes[target]):
            raise ValueError("the posteriors do not fit the target")
        self.target, self.posteriors = target, &posteriors[0, 0]
        self.sweep(PREDICT)

    def marginals(self, const Py_ssize_t[::1, :] places not None, double[::1] posteriors not None):
        """Write the posterior of each missing cell from its place on, unless that is negative."""
        cdef const Net* net = self.run.net
        cdef Py_ssize_t row, variable
        if places.shape[0] != len(self.totals) or places.shape[1] != net.n:
            raise ValueError("there must be a place for each cell")
        for variable in range(net.n):
            for row in range(self.start, self.stop):
                if places[row, variable] >= 0 and places[row, variable] > posteriors.shape[0] - net.sizes[variable]:
                    raise ValueError("a place is out of range")
        self.places, self.posteriors = places, &posteriors[0] if posteriors.shape[0] else NULL
        self.sweep(MARGINALS)

    def count(self, const double[::1] weights not None, double[::1] counts not None):
        """Add the expected counts, laid out as the network's values."""
        if len(weights) != len(self.totals) or <size_t>len(counts) != self.run.net.n_values:
            raise ValueError("the weights or counts have the wrong length")
        self.weights, self.run.counts = &weights[0], &counts[0]
        self.sweep(COUNT)

    def choose(self, out, bint jointly):
        """Write into the missing cells of `out` their likeliest states, taken together or one by one."""
        self.write_to(out, 1)
        self.run.maximise, self.problem.gate_variables = jointly, not jointly
        self.sweep(MAXIMISE if jointly else MODES)

    def draw(self, out, int draws, uint64_t key):
        """Write posterior draws into the missing cells of `out`, which has `draws` rows for each of the codes."""
        self.write_to(out, draws)
        self.key = key
        self.sweep(DRAW)

    cdef int write_to(self, out, int draws) except -1:
        self.out, self.draws = read_columns(self.run.net, out, 0, 0, False), draws
        if draws < 1 or len(out) != len(self.totals) * draws or not out.flags.writeable:
            raise ValueError("the output has the wrong length or is read-only")
        return 0

    cdef int sweep(self, Task task) except -1:
        cdef Py_ssize_t row, told = self.start
        if self.cache.total:
            raise ValueError("a job has been run already")
        self.task = task
        if task in (PREDICT, MARGINALS, MODES):
            self.run.marginals = take_doubles(&self.fixed, self.run.net.first_state[self.run.net.n])
        with nogil:
            for row in range(self.start, self.stop):
                self.solve_row(row)
                if self.refused and not self.persist:
                    break
                if self.work > TICK and self.tick is not None:
                    with gil:
                        self.tick(row - told)
                    self.work, told = 0, row
        return 0

    cdef int read_row(self, Py_ssize_t row) noexcept nogil:
        """List the missing variables that matter. One with nothing observed or wanted below it sums out to 1."""
        cdef const Net* net = self.run.net
        cdef int rank, variable, child, count = 0
        for rank in reversed(range(net.n)):
            variable = net.order[rank]
            self.states[variable], self.marks[variable] = code_at(self.columns, row, variable), MATTERS
            if self.states[variable] >= 0:
                continue
            if self.task <= PREDICT and variable != self.target:
                self.marks[variable] = 0
                for child in net.families[variable].children[:net.families[variable].n_children]:
                    self.marks[variable] |= self.marks[child]
            self.missing[count] = variable
            count += self.marks[variable]
        return count

    cdef inline void use_family(self, int child) noexcept nogil:
        cdef Problem* problem = &self.problem
        cdef const Family* family = &problem.net.families[child]
        cdef int member
        if self.marks[child] & (MATTERS | USED) != MATTERS:
            return
        self.marks[child] |= USED
        problem.children[problem.n_children] = child
        problem.n_children += 1
        for member in family.members[:family.n_parents + 1]:
            if self.states[member] < 0 and not self.marks[member] & REACHED:
                self.marks[member] |= REACHED
                problem.hidden[problem.n_hidden] = member
                problem.n_hidden += 1

    cdef void find_component(self, int seed) noexcept nogil:
        cdef const Family* family
        cdef int child, at = 0
        self.problem.n_hidden = self.problem.n_children = 0
        self.use_family(seed)
        while at < self.problem.n_hidden:
            self.use_family(self.problem.hidden[at])
            family, at = &self.problem.net.families[self.problem.hidden[at]], at + 1
            for child in family.children[:family.n_children]:
                self.use_family(child)

    cdef Entry* entry_of_component(self) except NULL nogil:
        """A tree that all rows with these gaps share if that is small, and otherwise one for this row's effects."""
        cdef Problem* problem = &self.problem
        cdef bint any_seen = False
        cdef int at, child
        for at in range(problem.n_children):
            child, self.effects[at] = problem.children[at], -1
            any_seen |= problem.net.families[child].nat.n_nodes > 0 and self.states[child] >= 0
        problem.states = NULL
        problem.limit = min(self.limit, <double>SHARED_CELLS * problem.n_hidden) if any_seen else self.limit
        cdef Entry* entry = self.find_entry()
        if entry.fits or not any_seen:
            return entry
        for at in range(problem.n_children):
            child = problem.children[at]
            self.effects[at] = self.states[child] if problem.net.families[child].nat.n_nodes else -1
        problem.states, problem.limit = self.states, self.limit
        return self.find_entry()

    cdef Entry* find_entry(self) except NULL nogil:
        cdef Problem* problem = &self.problem
        cdef uint64_t digest = problem.n_children
        cdef int variable, state
        for state in self.effects[:problem.n_children if problem.states != NULL else 0]:
            digest = (digest + state + 2) * 0x9E3779B97F4A7C15ULL
        for variable in problem.hidden[:problem.n_hidden]:
            digest = (digest + variable + 1) * 0x9E3779B97F4A7C15ULL
        cdef Entry** slot = &self.slots[(digest >> 40) % SLOTS]
        cdef Entry* entry = slot[0]
        while entry != NULL:
            if (
                entry.n_hidden == problem.n_hidden and entry.n_children == problem.n_children
                and memcmp(entry.hidden, problem.hidden, problem.n_hidden * sizeof(int)) == 0
                and memcmp(entry.children, problem.children, problem.n_children * sizeof(int)) == 0
                and memcmp(entry.effects, self.effects, problem.n_children * sizeof(int)) == 0
            ):
                return entry
            entry = entry.following
        if self.cache.total > CACHE_BYTES:
            release(&self.cache)
            memset(self.slots, 0, SLOTS * sizeof(Entry*))
        entry = <Entry*>take(&self.cache, 1, sizeof(Entry))
        entry.n_hidden, entry.hidden = problem.n_hidden, copy_of(problem.hidden, problem.n_hidden, &self.cache)
        entry.n_children = problem.n_children
        entry.children = copy_of(problem.children, problem.n_children, &self.cache)
        entry.effects = copy_of(self.effects, problem.n_children, &self.cache)
        self.plan_entry(entry)
        entry.following, slot[0] = slot[0], entry
        return entry

    cdef int plan_entry(self, Entry* entry) except -1 nogil:
        cdef int variable
        for variable in entry.hidden[:entry.n_hidden]:
            if self.run.net.sizes[variable] == 1:
                with gil:
                    raise ValueError("a variable of one state cannot be missing")
        search(&self.problem, &entry.plan.factoring, &self.cache)
        self.work += SHARED_CELLS * entry.n_hidden + min(entry.plan.factoring.cells, self.problem.limit)
        entry.fits = entry.plan.factoring.cells <= self.problem.limit
        if entry.fits:
            build(&self.problem, &entry.plan, &self.run.lanes, &self.cache)
            entry.fits = entry.plan.workspace <= self.problem.limit
            entry.plan.factoring.cells = entry.plan.workspace
        if entry.fits and entry.plan.workspace > self.workspace:
            release(&self.room)
            self.workspace = max(entry.plan.workspace, <size_t>4000)
            self.run.workspace = take_doubles(&self.room, self.workspace)
        return 0

    cdef int solve_row(self, Py_ssize_t row) except -1 nogil:
        cdef int seed, count = self.read_row(row)
        cdef Entry* entry
        for seed in self.missing[:count]:
            if self.marks[seed] & REACHED or self.totals[row] == -INFINITY:
                continue
            self.find_component(seed)
            entry = self.entry_of_component()
            if not entry.fits:
                if self.task != PREDICT or self.holds_target(entry):
                    self.totals[row], self.refused = NAN, 8 * entry.plan.factoring.cells
                continue
            self.run.plan = &entry.plan
            self.work += entry.plan.factoring.cells
            self.totals[row] += collect(&self.run)
            self.totals[row] = -INFINITY if self.run.log_total == -INFINITY else self.totals[row]
            if self.run.log_total > -INFINITY and self.task != LIKELIHOOD:
                self.answer(row, entry)
        return 0

    cdef inline bint holds_target(self, const Entry* entry) noexcept nogil:
        cdef int variable
        for variable in entry.hidden[:entry.n_hidden]:
            if variable == self.target:
                return True
        return False

    cdef inline void write_marginal(self, int variable, Py_ssize_t place) noexcept nogil:
        cdef const double* marginal = self.run.marginals + self.run.net.first_state[variable]
        memcpy(self.posteriors + place, marginal, self.run.net.sizes[variable] * sizeof(double))

    cdef void answer(self, Py_ssize_t row, const Entry* entry) noexcept nogil:
        cdef const Net* net = self.run.net
        cdef int variable, at, draw
        cdef uint64_t key
        if self.task == COUNT:
            self.run.weight = self.weights[row]
            distribute(&self.run)
        elif self.task == PREDICT:
            if self.holds_target(entry):
                distribute(&self.run)
                self.write_marginal(self.target, row * net.sizes[self.target])
        elif self.task == MARGINALS:
            distribute(&self.run)
            for variable in entry.hidden[:entry.n_hidden]:
                if self.places[row, variable] >= 0:
                    self.write_marginal(variable, self.places[row, variable])
        elif self.task == MODES:
            distribute(&self.run)
            for variable in entry.hidden[:entry.n_hidden]:
                at = highest(self.run.marginals + net.first_state[variable], net.sizes[variable])
                set_code(self.out, row, variable, at)
        else:
            for draw in range(self.draws):
                key = random_bits(random_bits(self.key, row * self.draws + draw), entry.hidden[0])
                trace(&self.run, &key if self.task == DRAW else NULL, self.chosen)
                for at in range(entry.n_hidden):
                    set_code(self.out, row * self.draws + draw, entry.hidden[at], self.chosen[at])


cdef inline int* copy_of(const int* items, int count, Arena* arena) except NULL nogil:
    return <int*>memcpy(take(arena, count, sizeof(int)), items, count * sizeof(int))


cdef inline int highest(const double* values, int count) noexcept nogil:
    cdef int at, best = 0
    for at in range(count):
        best = at if values[at] > values[best] else best
    return best


cdef Columns read_columns(const Net* net, codes, Py_ssize_t start, Py_ssize_t stop, bint filled) except *:
    if codes.itemsize == 1:
        return columns_of[int8_t](net, codes, start, stop, filled)
    return columns_of[int16_t](net, codes, start, stop, filled)
