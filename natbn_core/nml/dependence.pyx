"""How well runs of a numeric column's cells predict another column.

A run's cost is the NML code length of the other column's states within it. Cells and states are bytes,
and one past the stated number is a missing value.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport uint8_t
from libc.string cimport memset

from natbn_core.common.loops cimport Doubles, inline_log
from natbn_core.nml.regret cimport log_regret

import numpy as np


cdef struct Tally:
    Py_ssize_t cells, states
    double* below  # below[c, s]: the weight of state s in the cells before c.

cdef struct Runs:
    Py_ssize_t size, states  # The cells and one more.
    const double* below  # (state or all of them, cell): its weight in the cells before.
    double* costs

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(cost_runs)"
    void cost_runs(Runs* job)


cdef inline void count(Tally tally, const uint8_t* cells, const uint8_t* states, const double* weights,
                       Py_ssize_t rows) noexcept nogil:
    cdef Py_ssize_t i
    memset(tally.below, 0, (tally.cells + 1) * tally.states * sizeof(double))
    for i in range(rows):
        if cells[i] < tally.cells and states[i] < tally.states:
            tally.below[(cells[i] + 1) * tally.states + states[i]] += weights[i]


cdef inline void accumulate(Tally tally) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(tally.cells * tally.states):
        tally.below[i + tally.states] += tally.below[i]


cdef inline double run_cost(Tally tally, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t s
    cdef double weight, total = 0, cost = 0
    for s in range(tally.states):
        weight = tally.below[stop * tally.states + s] - tally.below[start * tally.states + s]
        if weight > 0:
            total += weight
            cost -= weight * log(weight)
    return cost + total * log(total) + log_regret(tally.states, total) if total > 0 else 0


cdef inline double best_even_split(Tally tally) noexcept nogil:
    """What the best split into 2, 4, 8 or more equal runs saves."""
    cdef Py_ssize_t runs = 2, run
    cdef double cost, least = INFINITY
    while runs < 2 * tally.cells:
        cost = 0
        for run in range(runs):
            cost += run_cost(tally, run * tally.cells // runs, (run + 1) * tally.cells // runs)
        least = min(least, cost)
        runs *= 2
    return run_cost(tally, 0, tally.cells) - least


def screen(const uint8_t[::1] cells not None, uint8_t n_cells, const uint8_t[:, ::1] columns not None,
           const uint8_t[::1] n_states not None, const double[::1] weights not None):
    """For each of `columns`, a quick measure in nats of how much `cells` tell of it."""
    if not cells.shape[0] == weights.shape[0] == columns.shape[1] > 0 or n_states.shape[0] != columns.shape[0]:
        raise ValueError("the arrays differ in length, or are empty")
    result = np.empty(columns.shape[0])
    cdef double[::1] gains = result, below = np.empty((n_cells + 1) * 256)
    cdef Tally tally
    cdef Py_ssize_t c
    with nogil:
        for c in range(columns.shape[0]):
            tally = Tally(n_cells, n_states[c], &below[0])
            count(tally, &cells[0], &columns[c, 0], &weights[0], cells.shape[0])
            accumulate(tally)
            gains[c] = best_even_split(tally)
    return result


def crosstab(const uint8_t[::1] cells not None, uint8_t n_cells, const uint8_t[::1] column not None,
             uint8_t n_states, const double[::1] weights not None):
    """The weight of each cell with each state."""
    if not cells.shape[0] == weights.shape[0] == column.shape[0] > 0 or not n_states:
        raise ValueError("the arrays differ in length, or are empty")
    result = np.empty((n_cells + 1, n_states))
    cdef double[:, ::1] counts = result
    with nogil:
        count(Tally(n_cells, n_states, &counts[0, 0]), &cells[0], &column[0], &weights[0], cells.shape[0])
    return result[1:]


cdef inline void add_entropies(Doubles costs, const double* below, Py_ssize_t stop, double sign) noexcept nogil:
    """Add w·log w for the weight w of each run that ends at `stop`."""
    cdef Py_ssize_t start
    cdef double weight
    for start in range(stop):
        weight = below[stop] - below[start]
        costs[start] += sign * weight * inline_log(weight + 1e-300)


cdef void cost_runs_body "cost_runs_body"(void* raw) noexcept nogil:
    cdef Runs job = (<Runs*> raw)[0]
    cdef const double* totals = job.below + job.states * job.size
    cdef Py_ssize_t start, stop, state
    for stop in range(job.size):
        for state in range(job.states):
            add_entropies(job.costs + stop * job.size, job.below + state * job.size, stop, -1)
        add_entropies(job.costs + stop * job.size, totals, stop, 1)
        for start in range(stop):
            job.costs[stop * job.size + start] += log_regret(job.states, totals[stop] - totals[start])


def run_costs(table not None):
    """costs[stop, start] for each run of a crosstab's cells, with start < stop; the rest is 0."""
    sums = np.zeros((table.shape[1] + 1, len(table) + 1))
    sums[:, 1:] = np.vstack([table.T, table.sum(axis=1)]).cumsum(axis=1)
    result = np.zeros((len(table) + 1, len(table) + 1))
    cdef double[:, ::1] below = sums, costs = result
    cdef Runs job = Runs(below.shape[1], below.shape[0] - 1, &below[0, 0], &costs[0, 0])
    with nogil:
        cost_runs(&job)
    return result


def cheapest_runs(const double[:, ::1] costs not None, const double[::1] prices not None, Py_ssize_t most):
    """The least Σ costs[stop, start] + prices[start] over at most `most` runs, and each start but the first."""
    cdef Py_ssize_t size = prices.shape[0] + 1, runs, start, stop
    if not costs.shape[0] == costs.shape[1] == size or min(most, size - 1) < 1:
        raise ValueError("costs must be a square one larger than prices, and there must be a run")
    cdef double[:, ::1] least = np.full((most + 1, size), INFINITY)
    cdef Py_ssize_t[:, ::1] starts = np.zeros((most + 1, size), np.intp)
    cdef double cost
    with nogil:
        for runs in range(1, most + 1):
            least[runs - 1, 0] = 0
            for stop in range(1, size):
                for start in range(stop):
                    cost = least[runs - 1, start] + prices[start] + costs[stop, start]
                    if cost < least[runs, stop]:
                        least[runs, stop], starts[runs, stop] = cost, start
    cuts, runs, start = [], most, starts[most, size - 1]
    while start:
        cuts.append(start)
        runs -= 1
        start = starts[runs, start]
    return least[most, size - 1], cuts[::-1]
