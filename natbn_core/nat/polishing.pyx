"""Local search among a family's NATs: add each cause at its best place, then move leaves, subtrees and levels."""

from libc.math cimport INFINITY

from natbn_core.common.meter cimport Meter, spend
from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.fit cimport Aim, fit, new_fitter
from natbn_core.nat.places cimport Place, new_places, new_survey, put, rank_places
from natbn_core.nat.tree cimport (
    ABSENT, DIRECT, DUAL, ROOT, Groups, Nat,
    can_grade, copy_nat, gate_top, graft, is_leaf, leak_is_on_top, n_nodes, n_rows, n_states, new_nat, prune, row_of,
    top_down,
)

cdef double GUESS_ERROR = 0.4  # The share of its own size by which the guess at a place may be off.
cdef int MOST_ROUNDS = 20


cdef Searcher* new_searcher(const Groups* groups, const Aim* aim, Meter* meter, Scratch scratch) except NULL nogil:
    cdef Searcher* s = <Searcher*> scratch.take(1, sizeof(Searcher))
    cdef int widest = 1, cause
    for cause in range(groups.layout.n_causes):
        widest = max(widest, n_states(&groups.layout, cause))
    s.groups, s.layout, s.meter, s.fitter = groups, &groups.layout, meter, new_fitter(groups, aim, scratch)
    s.aim, s.survey = &s.fitter.aim, new_survey(s.fitter.passes, widest, scratch)
    s.base, s.trial = new_nat(s.layout, scratch), new_nat(s.layout, scratch)
    s.places, s.nodes = new_places(s.survey, scratch), <int*> scratch.take(n_nodes(s.layout), sizeof(int))
    return s


cdef int refit(Searcher* s, Nat* nat, double bar) except -1 nogil:
    """As `fit`, and counted."""
    fit(s.fitter, nat, bar)
    cdef double work = s.fitter.passes.work
    s.fitter.passes.work = 0
    return spend(s.meter, work)


cdef bint challenge(Searcher* s, Nat* best) except -1 nogil:
    """Fit `trial`, which replaces `best` if it is clearly better."""
    refit(s, s.trial, best.merit + 2 * s.aim.tolerance)
    if beats(s, s.trial, best):
        copy_nat(best, s.trial)
        return True
    return False


cdef int regrade(Searcher* s, Nat* nat) except -1 nogil:
    """Refit, and then grade or free one cause at a time, until none gains."""
    cdef int n = s.layout.n_causes, cause = 0, calm = 0
    for cause in range(0 if s.aim.grading else n):
        nat.graded[cause] = False
    refit(s, nat, -INFINITY)
    while calm < n and s.aim.grading:
        calm, cause = calm + 1, (cause + 1) % n
        if can_grade(n_states(s.layout, cause), nat.inactive[cause]):
            copy_nat(s.trial, nat)
            s.trial.graded[cause] = not nat.graded[cause]
            calm = 1 if challenge(s, nat) else calm
    return 0


cdef bint place(Searcher* s, int leaf, Nat* best, Place known) except -1 nogil:
    """Try a cause that `base` lacks at its likeliest places, other than one that is `known`."""
    cdef int n = rank_places(s.survey, s.aim, s.base, leaf, s.places), _
    cdef Place* top
    cdef Place* other
    cdef double first = -INFINITY
    cdef bint improved = False
    for top in s.places[:n]:
        first = max(first, top.guess)
        if top.sibling == known.sibling and top.kind == known.kind and top.inactive == known.inactive:
            top.guess = -INFINITY if top.graded == known.graded else top.guess
    for _ in range(s.aim.tries):
        top = s.places
        for other in s.places[:n]:
            top = other if other.guess > top.guess else top
        if top.guess < first - GUESS_ERROR * abs(first) - 2 * s.aim.slack:
            break
        copy_nat(s.trial, s.base)
        put(s.survey, s.trial, leaf, top)
        improved |= challenge(s, best)
        top.guess = -INFINITY
    return improved


cdef bint move_cause(Searcher* s, Nat* nat, int leaf) except -1 nogil:
    """Take a cause out, let the others make up for it, and place it again."""
    cdef int kind = nat.kinds[nat.above[leaf]]
    cdef double tolerance = s.aim.tolerance
    copy_nat(s.base, nat)
    cdef int sibling = prune(s.base, leaf)
    s.aim.tolerance = max(tolerance, s.aim.slack)
    refit(s, s.base, -INFINITY)
    s.aim.tolerance = tolerance
    return place(s, leaf, nat, Place(gate_top(s.base, sibling, kind), kind, nat.inactive[leaf], nat.graded[leaf], 0, 0))


cdef bint move_branch(Searcher* s, Nat* nat, int branch, int reach) except -1 nogil:
    """Try the leak or a subtree at the root, and at every place within `reach` gates of where it is."""
    cdef int kind = nat.kinds[nat.above[branch]], new_kind, rank, node
    copy_nat(s.base, nat)
    cdef int home = gate_top(s.base, prune(s.base, branch), kind)
    cdef bint improved = False
    for rank in range(top_down(s.base, s.nodes)):
        node = s.nodes[rank]
        if rank and distance(s.base, node, home) > reach:
            continue
        for new_kind in range(2):
            if gate_top(s.base, node, new_kind) != node or node == home and new_kind == kind:
                continue
            copy_nat(s.trial, s.base)
            graft(s.trial, branch, node, new_kind)
            if branch == s.layout.n_causes:
                calm_leak(s.trial)
            if not s.aim.leak_on_top or leak_is_on_top(s.trial):
                improved |= challenge(s, nat)
    return improved


cdef bint move_levels(Searcher* s, Nat* nat) except -1 nogil:
    """Swap neighbours in the effect's order, keeping the tree."""
    cdef int levels = s.layout.n_levels, level, row
    cdef double* values
    cdef bint improved = False
    for level in range(levels - 1 if levels > 2 or s.aim.only_dual else 0):
        copy_nat(s.trial, nat)
        s.trial.order[level], s.trial.order[level + 1] = nat.order[level + 1], nat.order[level]
        for row in range(n_rows(s.layout)):
            values = s.trial.rows + row * levels + level
            values[0], values[1] = values[1], values[0]
        improved |= challenge(s, nat)
    return improved


cdef bint move(Searcher* s, Nat* nat, int node, int reach) except -1 nogil:
    if nat.above[node] < 0:
        return False
    if node < s.layout.n_causes:
        return move_cause(s, nat, node)
    if s.aim.only_dual:
        return False
    if node == s.layout.n_causes:
        return not s.aim.leak_on_top and move_branch(s, nat, node, reach)
    return reach > 0 and move_branch(s, nat, node, reach)


cdef int add_cause(Searcher* s, Nat* nat, int cause, double bar) except -1 nogil:
    """The merit is −inf unless it passes `bar`. The leak stands in for causes yet to come, so it moves too."""
    copy_nat(s.base, nat)
    nat.merit = bar
    if place(s, cause, nat, Place(ABSENT, 0, 0, False, 0, 0)):
        move(s, nat, s.layout.n_causes, 0)
    else:
        nat.merit = -INFINITY
    return 0


cdef int grow(Searcher* s, Nat* nat, const int* causes, int n) except -1 nogil:
    """Add in turn some causes that the NAT lacks."""
    cdef int cause
    refit(s, nat, -INFINITY)
    for cause in causes[:n]:
        add_cause(s, nat, cause, -INFINITY)
        if nat.above[cause] == ABSENT:  # Every fit overflowed. Later moves rely on a whole tree.
            graft(nat, cause, nat.root, DUAL)
    return 0


cdef int polish(Searcher* s, Nat* nat, int reach) except -1 nogil:
    """Move each node of a fitted NAT in turn, and then the levels, until a whole round gains nothing.

    A leaf may go anywhere, and a subtree up to `reach` gates away.
    """
    cdef int n = n_nodes(s.layout) + 1, turn = s.layout.n_causes, calm = 0, _
    for _ in range(MOST_ROUNDS * n):
        if move(s, nat, turn, reach) if turn < n - 1 else s.aim.learn_states and move_levels(s, nat):
            calm = 0
        calm += 1
        if calm == n:
            break
        turn = (turn + 1) % n
    return 0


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
