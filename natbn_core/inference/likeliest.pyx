"""The likeliest configurations of a junction tree.

After Nilsson, "An Efficient Algorithm for Finding the M Most Probable Configurations in Probabilistic Expert Systems":
each is an earlier one with one more step that does not take its best state, and the best states from there on.
"""

from libc.math cimport INFINITY, log

from natbn_core.common.arena cimport Arena, release, take_ints
from natbn_core.inference.junction cimport JunctionTree
from natbn_core.inference.planning cimport Step
from natbn_core.inference.propagation cimport Run, best_state, cells_given, collect


cdef list complete(const Run* run, int n_chosen, int stop, int* chosen, double log_start, int source, bint wanted):
    """Give the steps before `stop` their best states. Returns each other choice, led by its negated logarithm."""
    cdef const Step* step
    cdef const double* cells
    cdef int at, state, best
    others = []
    for at in reversed(range(stop)):
        step = &run.plan.steps[at]
        if not 0 <= step.vertex < n_chosen:
            continue
        cells = cells_given(run, step, chosen)
        chosen[step.vertex] = best = best_state(step, cells)
        for state in range(step.states if wanted else 0):
            if state != best and cells[state * step.slab] > 0:
                loss = log(cells[best * step.slab]) - log(cells[state * step.slab])
                others.append((loss - log_start, source, at, state))
    return others


def likeliest(JunctionTree tree not None, dict states not None, dict likelihoods, int count):
    """Up to `count` pairs, the likeliest first: a log-probability with the evidence, and the states by variable.

    They are of the tree's late variables or, if it has none, of all hidden ones. Impossible evidence has no pair.
    """
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Run run
    cdef int n = tree.problem.n_late or tree.problem.n_hidden, at, stop, state
    cdef int* chosen
    try:
        _holder = tree.start(&run, states, likelihoods, &arena)
        chosen, run.maximise = take_ints(&arena, n, 0), True
        with nogil:
            collect(&run)
        found, waiting = [], [(-run.log_total, -1, run.plan.n_steps, -1)] if run.log_total > -INFINITY else []
        while waiting and len(found) < count:
            cost, source, stop, state = waiting.pop(0)
            if source >= 0:
                for at in range(n):
                    chosen[at] = found[source][1][tree.problem.hidden[at]]
                chosen[run.plan.steps[stop].vertex] = state
            waiting += complete(&run, n, stop, chosen, -cost, len(found), len(found) + 1 < count)
            found.append((-cost, {tree.problem.hidden[at]: chosen[at] for at in range(n)}))
            waiting = sorted(waiting)[:count - len(found)]
        return found
    finally:
        release(&arena)
