"""The search for a family's NAT, beyond one local optimum: several starts, and then iterated local search.

Given the right inactive states and order, adding causes one by one nearly always finds the right tree. Choosing them
along the way is a trap, since a NAT that lacks causes often fits better with wrong ones. So most starts hold them at a
guess, and only whole NATs may change them.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from natbn_core.common.loops cimport inline_log
from natbn_core.common.scratch cimport Scratch
from natbn_core.common.splitmix cimport Random, random_below, shuffle
from natbn_core.nat.polishing cimport Searcher, beats, grow, lift_leak, polish, refit
from natbn_core.nat.starts cimport Start, list_starts, strongest_first
from natbn_core.nat.tree cimport Groups, Nat, clone, copy_nat, leak_is_on_top, n_parameters, n_states, new_nat, prune

cdef enum:
    MOST_FLIPPED = 3  # Causes that one perturbation gives another inactive state.
    MOST_REPLACED = 8  # Causes that one perturbation takes out and adds again.
    MOST_RESTARTED = 5  # With more causes, random inactive states are too seldom right.
    TRAILING = 8  # How far a trial may trail the best NAT, in units of the aim's slack, and still be polished.

cdef enum Perturbation:
    REPLACE, FLIP, RESTART, REORDER


cdef int grow_with(Searcher* s, Nat* nat, const int* causes, int n, bint learn_states) except -1 nogil:
    cdef bint allowed = s.aim.learn_states
    s.aim.learn_states = allowed and learn_states
    grow(s, nat, causes, n)
    s.aim.learn_states = allowed
    return 0


cdef Nat* built_from(Searcher* s, const Start* start, const int* causes, Scratch scratch) except NULL nogil:
    cdef Nat* nat = new_nat(s.layout, scratch)
    memcpy(nat.inactive, start.inactive, s.layout.n_causes * sizeof(int))
    memcpy(nat.order, start.order, s.layout.n_levels * sizeof(int))
    grow_with(s, nat, causes, s.layout.n_causes, start.learns_states)
    return nat


cdef Nat* build(Searcher* s, bint leak_on_top, Scratch scratch) except NULL nogil:
    """A NAT from scratch, with the listed inactive states and order."""
    cdef Nat* nat = new_nat(s.layout, scratch)
    s.aim.leak_on_top = leak_on_top
    grow_with(s, nat, strongest_first(s.groups, scratch), s.layout.n_causes, False)
    s.aim.leak_on_top = False
    return nat


cdef inline bint is_close(const Searcher* s, const Nat* nat, const Nat* best) noexcept nogil:
    return nat.merit > best.merit - TRAILING * s.aim.slack


cdef int settle(Searcher* s, Nat* nat, int reach, Scratch scratch) except -1 nogil:
    """Polish. A leak deep in the tree may be standing in for a misplaced cause, so it is tried on top too."""
    polish(s, nat, reach)
    if leak_is_on_top(nat):
        return 0
    cdef Nat* lifted = clone(nat, scratch)
    lift_leak(lifted)
    s.aim.leak_on_top = True
    refit(s, lifted, -INFINITY)
    polish(s, lifted, 0)
    s.aim.leak_on_top = False
    if is_close(s, lifted, nat):
        polish(s, lifted, reach)
    if lifted.merit > nat.merit:
        copy_nat(nat, lifted)
    return 0


cdef Nat* best_start(Searcher* s, double work, double enough, Scratch scratch) except NULL nogil:
    """The best NAT to grow from any start, with the leak on top, until the work or the likelihood is enough."""
    cdef const int* causes = strongest_first(s.groups, scratch)
    cdef double limit = s.meter.work + work
    cdef Start* starts
    cdef Start* start
    cdef Nat* best = NULL
    cdef Nat* grown
    cdef int n = list_starts(s.groups, s.aim, &starts, scratch)
    s.aim.leak_on_top = True
    for start in starts[:n]:
        grown = built_from(s, start, causes, scratch)
        best = grown if best == NULL or grown.merit > best.merit else best
        if s.meter.work > limit or best.likelihood > enough:
            break
    s.aim.leak_on_top = False
    return best


cdef void move_level(int* order, int n, Random* random) noexcept nogil:
    cdef int at = random_below(random, n), target = (at + 1 + random_below(random, n - 1)) % n
    cdef int step = 1 if target > at else -1
    while at != target:
        order[at], order[at + step] = order[at + step], order[at]
        at += step


cdef Nat* perturbed(Searcher* s, const Nat* nat, Random* random, Scratch scratch) except NULL nogil:
    """With some causes or all added again in a random sequence, perhaps under other inactive states or levels."""
    cdef int n = s.layout.n_causes, kind = REPLACE, count = min(max(2, n // 2), MOST_REPLACED, n), cause, size
    cdef int* causes = <int*> scratch.take(n, sizeof(int))
    cdef Nat* trial = clone(nat, scratch)
    for cause in range(n):
        causes[cause] = cause
    shuffle(random, causes, n)
    if s.aim.learn_states:
        kind = random_below(random, REORDER + (s.layout.n_levels > 2 or s.aim.only_dual))
    if kind == FLIP or kind == RESTART and n > MOST_RESTARTED:
        kind, count = FLIP, 1 + random_below(random, min(MOST_FLIPPED, n))
    if kind == RESTART:
        for cause in range(n):
            trial.inactive[cause] = random_below(random, n_states(s.layout, cause))
        shuffle(random, trial.order, s.layout.n_levels)
    if kind == REORDER:
        move_level(trial.order, s.layout.n_levels, random)
    cdef Start start = Start(trial.inactive, trial.order, False)
    if kind >= RESTART:
        return built_from(s, &start, causes, scratch)
    lift_leak(trial)
    for cause in causes[:count]:
        size, trial.graded[cause] = n_states(s.layout, cause), False
        if kind == FLIP:
            trial.inactive[cause] = (trial.inactive[cause] + 1 + random_below(random, max(size - 1, 1))) % size
        prune(trial, cause)
    grow_with(s, trial, causes, count, kind == REPLACE)
    return trial


cdef int explore(Searcher* s, Nat* best, Stop stop, uint64_t seed, Scratch scratch) except -1 nogil:
    """Improve a polished NAT. Half of the work may go to the starts."""
    cdef double limit = s.meter.work + stop.work
    cdef Py_ssize_t mark = scratch.mark
    cdef Random random = Random(seed, 0)
    cdef bint changed = False
    cdef int failures = 0
    cdef Nat* trial
    if s.aim.learn_states and best.likelihood < stop.likelihood:
        trial = best_start(s, stop.work / 2, stop.likelihood, scratch)
        polish(s, trial, 0)
        if beats(s, trial, best):
            copy_nat(best, trial)
            changed = True
    while failures < stop.patience and s.meter.work < limit and best.likelihood < stop.likelihood:
        scratch.release(mark)
        trial, failures = perturbed(s, best, &random, scratch), failures + 1
        if is_close(s, trial, best):
            polish(s, trial, 0)
        if beats(s, trial, best):
            copy_nat(best, trial)
            changed, failures = True, 0
    if changed:
        settle(s, best, 1, scratch)
    scratch.release(mark)
    return 0


cdef double attainable(const Groups* groups) noexcept nogil:
    """About the log-likelihood of the right NAT, if there is one: the table's, less what its freedom gains by chance.

    Empty cells are not counted as free, so it errs upwards where records are few.
    """
    cdef double table = 0, free_cells = -n_parameters(&groups.layout), count
    cdef Py_ssize_t at
    for at in range(groups.n * groups.layout.n_levels):
        count = groups.counts[at]
        table, free_cells = table + count * inline_log(count + 1e-300), free_cells + (count > 0)
    for at in range(groups.n):
        count = groups.totals[at]
        table, free_cells = table - count * inline_log(count + 1e-300), free_cells - (count > 0)
    return table - max(free_cells, 0) / 2
