"""Moving one variable through a topological order, with parents chosen afresh as it goes.

After Andrews, Ramsey, Sanchez-Romero, Camchong and Kummerfeld, "Fast Scalable and Accurate Discovery of DAGs
Using the Best Order Score Search and Grow-Shrink Trees". Here the order is implicit in the graph, so a
variable passes its neighbours in whichever sequence suits it best.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from natbn_core.common.bits cimport holds, next_item, put_in, take_out, unite
from natbn_core.common.meter cimport pulse
from natbn_core.common.splitmix cimport Random, random_below
from natbn_core.search.family cimport EXPLORED, Family, is_nat, place_of
from natbn_core.search.guesses cimport guessed_gain, guessed_loss
from natbn_core.search.neighbours cimport deepened, removed
from natbn_core.search.parents cimport improved, joined
from natbn_core.search.rules cimport is_required
from natbn_core.search.scorer cimport Scoring, latest, worth
from natbn_core.search.state cimport Change, Graph, below, is_last

# A variable on its way, later past its children or earlier past its parents.
cdef struct Walk:
    const Graph* graph
    int node
    Change change  # Its own family, and then those of the neighbours that it has passed.
    uint64_t* later  # The nodes that stand after it, and itself.
    uint64_t* barred  # Room.
    int* children  # Those that it has yet to pass.
    int n_children


cdef Walk* new_walk(Scoring s, const Graph* graph, int node) except NULL nogil:
    cdef Walk* walk = <Walk*> s.scratch.take(1, sizeof(Walk))
    walk.graph, walk.node, walk.n_children = graph, node, 0
    walk.change = Change(1, <Family**> s.scratch.take(graph.n, sizeof(Family*)), 0, 0)
    walk.later = <uint64_t*> s.scratch.take(2 * graph.words, sizeof(uint64_t))
    walk.barred, walk.children = walk.later + graph.words, <int*> s.scratch.take(graph.n, sizeof(int))
    return walk


cdef int restart(Scoring s, Walk* walk) except -1 nogil:
    walk.change.n, walk.change.gain, walk.change.families[0] = 1, 0, walk.graph.families[walk.node]
    memcpy(walk.later, below(walk.graph, walk.node), walk.graph.words * sizeof(uint64_t))
    return take_step(s, walk, latest(s, walk.change.families[0]), NULL)


cdef int take_step(Scoring s, Walk* walk, Family* own, Family* passed) except -1 nogil:
    cdef Change* change = &walk.change
    cdef const Family* family
    change.families[0], change.gain = own, 0
    if passed != NULL:
        change.families[change.n], change.n = passed, change.n + 1
    for family in change.families[:change.n]:
        change.gain += worth(s, family) - walk.graph.families[family.child].score
    return 0


cdef Family* inheriting(Scoring s, Family* base, const Family* old, const uint64_t* barred) except NULL nogil:
    """The best that can be made of a reversed arc, whose `old` child may matter only together with its parents."""
    base = improved(s, base, barred)
    if base.n_parents + old.n_parents > s.config.most_inherited:
        return base
    return joined(s, base, old.members, old.n_parents + 1, barred)


cdef int regrow(Scoring s, Walk* walk, int at, int lost, const uint64_t* barred) except -1 nogil:
    """Let one of the walk's families make up for a lost parent, if that may pay.

    No column can stand in for more of that parent than it shares with it.
    """
    cdef Family* family = walk.change.families[at]
    cdef const float* shared = s.scorer.dependence(lost)
    cdef double most = 0
    cdef int column
    for column in range(walk.graph.n):
        if shared[column] > most and not holds(barred, column) and place_of(family, column) < 0:
            most = shared[column]
    if walk.change.gain + most > -s.config.regrown_deficit or family.n_parents < s.config.small_family - 1:
        walk.change.families[at] = improved(s, family, barred)
    return take_step(s, walk, walk.change.families[0], NULL)


cdef double reversal_guess(Scoring s, Family* of_parent, Family* of_child) except? -1 nogil:
    """About what reversing an arc would gain, with nothing else changed."""
    cdef double loss = guessed_loss(s, of_child, place_of(of_child, of_parent.child))
    if loss == -INFINITY:
        loss = of_child.score - removed(s, of_child, of_parent.child).score
    return max(guessed_gain(s, of_parent, of_child.child), 0) - loss


cdef inline bint is_hopeless(Scoring s, double guess, const Family* own, const Family* child) noexcept nogil:
    """In a small family the guess says little, since a reversed arc brings its spouses."""
    cdef int width = max(own.n_parents, child.n_parents * is_nat(child))
    return guess < -s.config.hopeless_reversal and width > s.config.wide_family


cdef int start_sinking(Scoring s, Walk* walk) except -1 nogil:
    """Move up to the first of its children."""
    cdef int other = next_item(below(walk.graph, walk.node), walk.graph.words, 0)
    restart(s, walk)
    while other >= 0:
        if place_of(walk.graph.families[other], walk.node) >= 0:
            walk.children[walk.n_children], walk.n_children = other, walk.n_children + 1
        other = next_item(walk.later, walk.graph.words, other + 1)
    return take_step(s, walk, improved(s, walk.change.families[0], walk.later), NULL)


cdef bint is_first(const Walk* walk, int child) noexcept nogil:
    cdef int other
    for other in walk.children[:walk.n_children]:
        if other != child and holds(below(walk.graph, other), child):
            return False
    return True


cdef int reconsider(Scoring s, Walk* walk, const Family* before) except -1 nogil:
    """A strong new parent may call for quite another tree. Search for one, if that could make the walk gain."""
    cdef Family* own = walk.change.families[0]
    cdef double deficit = -walk.change.gain, reach = own.nat_score + own.misfit - own.score
    if 0 < deficit < min(reach, s.config.explored_deficit * (own.score - before.score)):
        take_step(s, walk, deepened(s, own, EXPLORED, 0), NULL)
    return 0


cdef bint sink(Scoring s, Walk* walk, bint forced) except -1 nogil:
    """Pass the likeliest child that descends from none of the others. Unless `forced`, it must have some hope."""
    cdef const Graph* graph = walk.graph
    cdef Family* own = walk.change.families[0]
    cdef int best = -1, at, child
    cdef double bar = -INFINITY, guess
    for at in range(walk.n_children):
        child = walk.children[at]
        if is_first(walk, child) and not is_required(s.rules, walk.node, child):
            guess = reversal_guess(s, own, graph.families[child])
            if guess >= bar and (forced or not is_hopeless(s, guess, own, graph.families[child])):
                best, bar = at, guess
    if best < 0:
        return False
    child, walk.n_children = walk.children[best], walk.n_children - 1
    walk.children[best] = walk.children[walk.n_children]
    memcpy(walk.barred, walk.later, graph.words * sizeof(uint64_t))
    put_in(<uint64_t*> memset(walk.later, 0, graph.words * sizeof(uint64_t)), walk.node)
    for at in range(walk.n_children):
        unite(walk.later, below(graph, walk.children[at]), graph.words)
    cdef Family* passed = graph.families[child]
    take_step(s, walk, inheriting(s, own, passed, walk.later), removed(s, passed, walk.node))
    regrow(s, walk, walk.change.n - 1, walk.node, walk.barred)
    reconsider(s, walk, own)
    return True


cdef inline bint can_lift(Scoring s, const Walk* walk, int parent) noexcept nogil:
    return is_last(walk.graph, walk.change.families[0], parent) and not is_required(s.rules, parent, walk.node)


cdef int lift_past(Scoring s, Walk* walk, int parent) except -1 nogil:
    unite(walk.later, below(walk.graph, parent), walk.graph.words)
    cdef Family* own = removed(s, walk.change.families[0], parent)
    take_out(<uint64_t*> memcpy(walk.barred, walk.later, walk.graph.words * sizeof(uint64_t)), walk.node)
    take_step(s, walk, own, inheriting(s, walk.graph.families[parent], own, walk.barred))
    return regrow(s, walk, 0, parent, walk.later)


cdef bint lift(Scoring s, Walk* walk, bint forced) except -1 nogil:
    """Pass the likeliest parent that is an ancestor of none of the others. Unless `forced`, it must have some hope."""
    cdef Family* own = walk.change.families[0]
    cdef int best = -1, parent
    cdef double bar = -INFINITY, guess
    for parent in own.members[:own.n_parents]:
        if can_lift(s, walk, parent):
            guess = reversal_guess(s, walk.graph.families[parent], own)
            if guess >= bar and (forced or not is_hopeless(s, guess, own, own)):
                best, bar = parent, guess
    if best >= 0:
        lift_past(s, walk, best)
    return best >= 0


ctypedef bint (*Step)(Scoring, Walk*, bint) except -1 nogil


cdef void copy_change(Change* target, const Change* source) noexcept nogil:
    target.n, target.gain = source.n, source.gain
    memcpy(target.families, source.families, source.n * sizeof(Family*))


cdef int follow(Scoring s, Walk* walk, Step step, int patience, Change* best) except -1 nogil:
    """Walk on until `patience` steps in a row have beaten no earlier stop, or too much is lost."""
    cdef int waited = 0
    while True:
        waited += 1
        if walk.change.gain > best.gain + s.scorer.tolerance:
            copy_change(best, &walk.change)
            waited = 0
        if waited > patience or not walk.change.gain > best.gain - s.config.deepest_loss:
            return 0
        if s.meter.work > s.most_work or not step(s, walk, False):
            return 0


cdef int best_reordering(Scoring s, const Graph* graph, int node, Change* change) except -1 nogil:
    """The best stop on the way later or, if none gains, on a way earlier."""
    cdef Py_ssize_t mark = s.scratch.mark
    cdef Walk* walk = new_walk(s, graph, node)
    cdef Family* own = latest(s, graph.families[node])
    cdef int parent
    change.n, change.gain = 0, 0
    start_sinking(s, walk)
    follow(s, walk, sink, s.config.sink_patience, change)
    for parent in own.members[:0 if change.n else own.n_parents]:
        if s.meter.work > s.most_work:
            break
        restart(s, walk)
        if can_lift(s, walk, parent) and not is_hopeless(s, reversal_guess(s, graph.families[parent], own), own, own):
            lift_past(s, walk, parent)
            follow(s, walk, lift, s.config.lift_patience, change)
    s.scratch.release(mark)
    return pulse(&s.meter, graph.n * (own.n_parents + 1))


cdef int forced_reordering(Scoring s, const Graph* graph, int node, Random* random, Change* change) except -1 nogil:
    """A few steps in a random direction, whatever they lose. There may be none to take."""
    cdef Walk* walk = new_walk(s, graph, node)
    cdef Family* own = latest(s, graph.families[node])
    cdef int steps = 1 + random_below(random, s.config.most_forced), parent
    cdef Step step = sink
    restart(s, walk)
    if own.n_parents and random_below(random, 2):
        parent, step = own.members[random_below(random, own.n_parents)], lift
        if can_lift(s, walk, parent):
            lift_past(s, walk, parent)
            steps -= 1
    else:
        start_sinking(s, walk)
    while steps and step(s, walk, True):
        steps -= 1
    copy_change(change, &walk.change)
    change.n *= change.n > 1 and change.gain > -INFINITY
    return 0
