"""The search for a family's NAT: add each cause at its best place, then move leaves and subtrees."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY

from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.tree cimport (
    ABSENT, DIRECT, DUAL, ROOT, Layout, Nat,
    can_grade, copy_nat, gate_top, graft, is_leaf, leak_is_on_top, n_nodes, n_rows, n_states, new_nat, prune, row_of,
    top_down,
)
from natbn_core.nat.fit cimport Aim, Fitter, fit, new_fitter
from natbn_core.nat.passes cimport evaluate, evaluation_work
from natbn_core.nat.places cimport Place, Survey, new_places, new_survey, put, rank_places
from natbn_core.nat.values cimport FamilyData, FittedNat, adopt, keep


@cython.final
cdef class TreeSearch:
    """Fits and searches NATs on one family's data, for one thread. `aim` is a dict of the fields of `Aim`.

    `checkpoint` is called every 10 ms or so, and may raise to end a long search.
    """

    cdef FamilyData data
    cdef Scratch scratch
    cdef const Layout* layout
    cdef Fitter* fitter
    cdef object checkpoint
    cdef double checked
    cdef Nat* base
    cdef Nat* trial
    cdef Survey* survey
    cdef Place* places
    cdef int* nodes

    def __cinit__(self, FamilyData data not None, Aim aim, checkpoint=None):
        if data.groups.layout.n_levels < 2:
            raise ValueError("a NAT is fitted to an effect of two or more states")
        self.data, self.scratch, self.layout, self.checkpoint = data, Scratch(), &data.groups.layout, checkpoint
        self.fitter = new_fitter(&data.groups, &aim, self.scratch)
        self.base, self.trial = new_nat(self.layout, self.scratch), new_nat(self.layout, self.scratch)
        cdef int widest = max(data.sizes)
        self.survey = new_survey(self.fitter.passes, widest, self.scratch)
        self.places = new_places(self.survey, self.scratch)
        self.nodes = <int*> self.scratch.take(n_nodes(self.layout), sizeof(int))

    @property
    def work(self):
        """The processor cycles spent so far, by an estimate that is the same in every run."""
        return self.fitter.passes.work

    @property
    def step_work(self):
        """The work of one evaluation with all causes."""
        return evaluation_work(self.fitter.passes, n_rows(self.layout) - self.layout.n_causes)

    def retarget(self, Aim aim):
        """Go on with another aim."""
        self.fitter.aim = aim

    cdef bint challenge(self, Nat* best) except -1 nogil:
        """Fit `trial`, which replaces `best` if it is clearly better."""
        cdef double bar = best.merit + 2 * self.fitter.aim.tolerance
        if self.fitter.passes.work > self.checked + 3e7:
            self.checked = self.fitter.passes.work
            with gil:
                PyErr_CheckSignals()
                if self.checkpoint is not None:
                    self.checkpoint()
        fit(self.fitter, self.trial, bar)
        if self.trial.merit > bar:
            copy_nat(best, self.trial)
            return True
        return False

    cdef bint place(self, const Nat* base, int leaf, Nat* best, Place known) except -1 nogil:
        """Try a cause that `base` lacks at its likeliest places, other than one that is `known`."""
        cdef int n = rank_places(self.survey, &self.fitter.aim, base, leaf, self.places), at, _
        cdef Place* top
        cdef double first = -INFINITY
        cdef bint improved = False
        for at in range(n):
            top = self.places + at
            first = max(first, top.guess)
            if top.sibling == known.sibling and top.kind == known.kind and top.inactive == known.inactive:
                top.guess = -INFINITY if top.graded == known.graded else top.guess
        for _ in range(self.fitter.aim.tries):
            top = self.places
            for at in range(n):
                if self.places[at].guess > top.guess:
                    top = self.places + at
            if top.guess < first - 0.4 * abs(first) - 2 * self.fitter.aim.slack:
                break
            copy_nat(self.trial, base)
            put(self.survey, self.trial, leaf, top)
            improved |= self.challenge(best)
            top.guess = -INFINITY
        return improved

    cdef int add(self, Nat* nat, int leaf, double bar) except -1 nogil:
        """The merit is −inf unless it passes `bar`."""
        copy_nat(self.base, nat)
        nat.merit = bar
        if not self.place(self.base, leaf, nat, Place(ABSENT, 0, 0, False, 0, 0)):
            nat.merit = -INFINITY

    cdef bint move_cause(self, Nat* nat, int leaf) except -1 nogil:
        """Take a cause out, let the others make up for it, and place it again."""
        cdef int kind = nat.kinds[nat.above[leaf]]
        cdef double tolerance = self.fitter.aim.tolerance
        copy_nat(self.base, nat)
        cdef int sibling = prune(self.base, leaf)
        self.fitter.aim.tolerance = max(tolerance, self.fitter.aim.slack)
        fit(self.fitter, self.base, -INFINITY)
        self.fitter.aim.tolerance = tolerance
        cdef Place known = Place(gate_top(self.base, sibling, kind), kind, nat.inactive[leaf], nat.graded[leaf], 0, 0)
        return self.place(self.base, leaf, nat, known)

    cdef bint move_branch(self, Nat* nat, int branch, int reach) except -1 nogil:
        """Try the leak or a subtree at the root, and at every place within `reach` gates of where it is."""
        cdef int kind = nat.kinds[nat.above[branch]], new_kind, rank, node
        copy_nat(self.base, nat)
        cdef int home = gate_top(self.base, prune(self.base, branch), kind)
        cdef bint improved = False
        for rank in range(top_down(self.base, self.nodes)):
            node = self.nodes[rank]
            if rank and distance(self.base, node, home) > reach:
                continue
            for new_kind in range(2):
                if gate_top(self.base, node, new_kind) != node or node == home and new_kind == kind:
                    continue
                copy_nat(self.trial, self.base)
                graft(self.trial, branch, node, new_kind)
                if branch == self.layout.n_causes:
                    calm_leak(self.trial)
                if not self.fitter.aim.leak_on_top or leak_is_on_top(self.trial):
                    improved |= self.challenge(nat)
        return improved

    cdef bint move_levels(self, Nat* nat) except -1 nogil:
        """Swap neighbours in the effect's order, keeping the tree."""
        cdef int levels = self.layout.n_levels, level, row
        cdef double* values
        cdef bint improved = False
        for level in range(levels - 1 if levels > 2 or self.fitter.aim.only_dual else 0):
            copy_nat(self.trial, nat)
            self.trial.order[level], self.trial.order[level + 1] = nat.order[level + 1], nat.order[level]
            for row in range(n_rows(self.layout)):
                values = self.trial.rows + row * levels + level
                values[0], values[1] = values[1], values[0]
            improved |= self.challenge(nat)
        return improved

    cdef bint move(self, Nat* nat, int node, int reach) except -1 nogil:
        if nat.above[node] < 0:
            return False
        if node < self.layout.n_causes:
            return self.move_cause(nat, node)
        if self.fitter.aim.only_dual:
            return False
        if node == self.layout.n_causes:
            return not self.fitter.aim.leak_on_top and self.move_branch(nat, node, reach)
        return reach > 0 and self.move_branch(nat, node, reach)

    cdef int polish(self, Nat* nat, int reach) except -1 nogil:
        """Move each node in turn, and then the levels, until a whole round gains nothing."""
        cdef int n = n_nodes(self.layout) + 1, turn = self.layout.n_causes, calm = 0, _
        for _ in range(20 * n):
            if self.move(nat, turn, reach) if turn < n - 1 else self.fitter.aim.learn_states and self.move_levels(nat):
                calm = 0
            calm += 1
            if calm == n:
                break
            turn = (turn + 1) % n

    cdef int grow(self, Nat* nat, causes) except -1:
        """Add causes in turn. The leak stands in for those yet to come, so it moves after each."""
        cdef int cause
        with nogil:
            fit(self.fitter, nat, -INFINITY)
        for cause in causes:
            with nogil:
                self.add(nat, cause, -INFINITY)
                if nat.above[cause] == ABSENT:  # Every fit overflowed. Later moves rely on a whole tree.
                    graft(nat, cause, nat.root, DUAL)
                self.move(nat, self.layout.n_causes, 0)

    cdef int set_inactive(self, Nat* nat, int cause, int state) except -1:
        if not 0 <= state < n_states(self.layout, cause):
            raise ValueError(f"cause {cause} has no state {state}")
        nat.inactive[cause], nat.graded[cause] = state, False

    def built(self, causes not None, inactive not None, order not None):
        """A NAT from scratch for one order of the effect, with the causes added in the given sequence.

        They keep the `inactive` states, unless the aim is to learn those.
        """
        if sorted(causes) != list(range(self.layout.n_causes)) or sorted(order) != list(range(self.layout.n_levels)):
            raise ValueError("causes and order must be permutations")
        cdef Nat* nat = new_nat(self.layout, self.scratch)
        cdef int at
        for at in range(self.layout.n_causes):
            self.set_inactive(nat, at, inactive[at])
        for at in range(self.layout.n_levels):
            nat.order[at] = order[at]
        self.grow(nat, causes)
        return keep(nat)

    def regrown(self, FittedNat fitted not None, dict inactive not None):
        """With the leak lifted to the top, and some causes taken out and added again, given their inactive states."""
        cdef Nat* nat = self.whole(fitted, -1)
        cdef int cause
        lift_leak(nat)
        for cause, state in inactive.items():
            if not 0 <= cause < self.layout.n_causes:
                raise ValueError(f"there is no cause {cause}")
            self.set_inactive(nat, cause, state)
            prune(nat, cause)
        self.grow(nat, inactive)
        return keep(nat)

    def extended(self, FittedNat fitted not None, int inactive, double bar):
        """With the data's last cause added to a NAT of the others, or None unless its merit passes `bar`."""
        if fitted.nat.layout.n_causes != self.layout.n_causes - 1:
            raise ValueError("the NAT must lack only the last cause")
        cdef Nat* nat = adopt(fitted, self.layout, -1, self.scratch)
        self.set_inactive(nat, self.layout.n_causes - 1, inactive)
        with nogil:
            self.add(nat, self.layout.n_causes - 1, bar)
            if nat.merit > -INFINITY:
                self.move(nat, self.layout.n_causes, 0)
        return keep(nat) if nat.merit > -INFINITY else None

    cdef Nat* whole(self, FittedNat fitted, int dropped) except NULL:
        if fitted.nat.layout.n_causes != self.layout.n_causes + (dropped >= 0):
            raise ValueError("the NAT and the data differ in their causes")
        cdef Nat* nat = adopt(fitted, self.layout, dropped, self.scratch)
        cdef int cause
        for cause in range(0 if self.fitter.aim.grading else self.layout.n_causes):
            nat.graded[cause] = False
        return nat

    def refitted(self, FittedNat fitted not None, int dropped=-1):
        """The same tree, less the cause `dropped` if the data lack it, fitted from its present single-causals."""
        cdef Nat* nat = self.whole(fitted, dropped)
        with nogil:
            fit(self.fitter, nat, -INFINITY)
        return keep(nat)

    def regraded(self, FittedNat fitted not None):
        """Refitted, after grading or freeing one cause at a time until none gains. Tree and states stay."""
        cdef Nat* nat = self.whole(fitted, -1)
        cdef int n = self.layout.n_causes, cause = 0, calm = 0
        with nogil:
            fit(self.fitter, nat, -INFINITY)
            while calm < n and self.fitter.aim.grading:
                calm, cause = calm + 1, (cause + 1) % n
                if can_grade(n_states(self.layout, cause), nat.inactive[cause]):
                    copy_nat(self.trial, nat)
                    self.trial.graded[cause] = not nat.graded[cause]
                    calm = 1 if self.challenge(nat) else calm
        return keep(nat)

    def likelihood(self, FittedNat fitted not None):
        """The log-likelihood of a NAT as it stands."""
        cdef Nat* nat = self.whole(fitted, -1)
        with nogil:
            evaluate(self.fitter.passes, nat, False)
        return self.fitter.passes.likelihood

    def polished(self, FittedNat fitted not None, int reach):
        """Refitted, after moving leaves anywhere, and subtrees up to `reach` gates away, until none gains."""
        cdef Nat* nat = self.whole(fitted, -1)
        if self.fitter.aim.leak_on_top or nat.above[self.layout.n_causes] == ABSENT:
            lift_leak(nat)
        with nogil:
            fit(self.fitter, nat, -INFINITY)
            self.polish(nat, reach)
        return keep(nat)


cdef void calm_leak(Nat* nat) noexcept nogil:
    """Start the leak near the level at which its gate ignores it."""
    cdef int leak = nat.layout.n_causes, levels = nat.layout.n_levels, level
    for level in range(levels):
        row_of(nat, leak, 0)[level] = 0.1 / levels
    row_of(nat, leak, 0)[(levels - 1) * (nat.kinds[nat.above[leak]] == DIRECT)] += 0.9


cdef void lift_leak(Nat* nat) noexcept nogil:
    """Put the leak, or a new one, under a dual root."""
    cdef int leak = nat.layout.n_causes
    if nat.above[leak] != ABSENT:
        if leak_is_on_top(nat):
            return
        prune(nat, leak)
    graft(nat, leak, nat.root, DUAL)
    calm_leak(nat)


cdef inline bint starts_gate(const Nat* nat, int node) noexcept nogil:
    return is_leaf(nat, node) or node == nat.root or nat.kinds[node] != nat.kinds[nat.above[node]]


cdef int distance(const Nat* nat, int one, int other) noexcept nogil:
    """How many arcs of the many-input tree lie between two nodes."""
    cdef int up = 0, down, node
    while one != ROOT:
        node, down = other, 0
        while node != ROOT and node != one:
            down += starts_gate(nat, node)
            node = nat.above[node]
        if node == one:
            return up + down
        up += starts_gate(nat, one)
        one = nat.above[one]
    return up
