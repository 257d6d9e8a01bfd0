"""Cutset conditioning: one small junction tree, run for each case of some variables that it takes as observed."""

import numpy as np

from libc.math cimport INFINITY, exp

from natbn_core.common.arena cimport Arena, release, take_doubles, take_ints
from natbn_core.inference.junction cimport JunctionTree
from natbn_core.inference.propagation cimport Run, collect, distribute
from natbn_core.inference.triangulation cimport Scopes, Trial, find_order


def survey_tree(JunctionTree tree not None):
    """A tree's hidden variables in their order of elimination, and the cells of the tables that hold each one."""
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Scopes scopes = tree.plan.factoring.scopes
    cdef Trial trial
    cdef double[::1] loads = np.zeros(scopes.n_vertices + 1)
    if tree.plan.factoring.order == NULL:
        return [], np.zeros(0)
    scopes.queue, scopes.n_queued, scopes.loads = tree.plan.factoring.order, scopes.n_vertices, &loads[0]
    try:
        find_order(&scopes, 0, INFINITY, take_ints(&arena, scopes.n_vertices, 0), &trial)
    finally:
        release(&arena)
    vertices = [vertex for vertex in scopes.queue[:scopes.n_vertices] if vertex < tree.problem.n_hidden]
    return [tree.problem.hidden[vertex] for vertex in vertices], loads.base[vertices]


def sum_cases(JunctionTree tree not None, dict states not None, dict likelihoods, const int[::1] cutset not None,
              const int[:, ::1] cases not None, double[::1] logs not None, double[::1] marginals,
              bint maximise=False):
    """Write the log-probability of the evidence with each case: a row of states for the observed `cutset`.

    `marginals` gets the sum of the cases' posteriors, each weighted by its probability over the highest. Returns that
    highest logarithm. A split tree gives upper bounds, and no marginals.
    """
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Run run
    cdef Py_ssize_t case, at, cells
    cdef double highest = -INFINITY, shrink, weight
    cdef int variable
    try:
        _holder = tree.start(&run, states, likelihoods, &arena, marginals is None)
        run.maximise = maximise
        cells = run.net.first_state[run.net.n]
        if cases.shape[1] != len(cutset) or len(logs) != len(cases):
            raise ValueError("the cases or logarithms have the wrong length")
        if marginals is not None and len(marginals) != cells:
            raise ValueError("the marginals have the wrong length")
        for at in range(len(cutset)):
            if cutset[at] not in states or tree.effects[cutset[at]] >= 0:
                raise ValueError("a variable of the cutset has no state, or a planned one")
            if not 0 <= np.min(cases[:, at]) <= np.max(cases[:, at]) < run.net.sizes[cutset[at]]:
                raise ValueError("a case's state is out of range")
        run.marginals = take_doubles(&arena, cells)
        with nogil:
            for at in range(cells if marginals is not None else 0):
                marginals[at] = 0
            for case in range(cases.shape[0]):
                for at in range(cutset.shape[0]):
                    (<int*>run.states)[cutset[at]] = cases[case, at]
                logs[case] = collect(&run)
                if marginals is None or logs[case] == -INFINITY:
                    continue
                for variable in range(run.net.n):
                    for at in range(run.net.sizes[variable]):
                        run.marginals[run.net.first_state[variable] + at] = at == run.states[variable]
                distribute(&run)
                shrink, weight = exp(min(0.0, highest - logs[case])), exp(min(0.0, logs[case] - highest))
                highest = max(highest, logs[case])
                for at in range(cells):
                    marginals[at] = shrink * marginals[at] + weight * run.marginals[at]
    finally:
        release(&arena)
    return highest
