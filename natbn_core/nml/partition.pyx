"""Cutting a line into the bins of a histogram."""

from libc.math cimport INFINITY, floor, nextafter

from natbn_core.common.loops cimport Doubles, inline_log

import numpy as np


def candidate_edges(const double[::1] ordered not None, double step, double offset):
    """Both edges of each occupied cell between the lines offset + i · step, and the number of values below each."""
    cdef Py_ssize_t n = ordered.shape[0], i, found = 0
    if n == 0:
        raise ValueError("there are no values")
    table = np.empty((2, 2 * n))
    cdef double[:, ::1] out = table
    cdef double high = -INFINITY, cell, low, value
    with nogil:
        for i in range(n):
            value = ordered[i]
            if value < high:
                continue
            if found:
                out[0, found], out[1, found] = high, i
                found += 1
            cell = floor((value - offset) / step)
            cell += (offset + (cell + 1) * step <= value) - (offset + cell * step > value)
            low, high = offset + cell * step, offset + (cell + 1) * step
            if not low <= value < high:  # Floats are coarser here than the grid.
                low, high = value, nextafter(value, INFINITY)
            if not found or low > out[0, found - 1]:
                out[0, found], out[1, found] = low, i
                found += 1
        out[0, found], out[1, found] = high, n
    return table[0, :found + 1], table[1, :found + 1]


cdef struct Starts:
    # The edges at which the last bin may still begin.
    Py_ssize_t count
    Py_ssize_t* index
    double* edge
    double* below
    double* before  # The least cost of all that lies below the edge.
    double* through  # The same, with one more bin up to the edge at hand.

cdef struct Closing:
    Starts starts
    double edge, below  # Where the last bin ends.

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(close_bins)"
    void close_bins(Closing* job)


cdef inline void add_last_bin(Doubles through, Closing job) noexcept nogil:
    cdef Py_ssize_t s
    cdef double count
    for s in range(job.starts.count):
        count = job.below - job.starts.below[s]
        through[s] = job.starts.before[s] - count * inline_log(max(count, 1.0) / (job.edge - job.starts.edge[s]))


cdef void close_bins_body "close_bins_body"(void* raw) noexcept nogil:
    cdef Closing* job = <Closing*> raw
    add_last_bin(job.starts.through, job[0])


cdef inline Py_ssize_t best_start(Starts* starts, double edge, double below) noexcept nogil:
    cdef Py_ssize_t s, best = 0
    cdef Closing job = Closing(starts[0], edge, below)
    close_bins(&job)
    for s in range(starts.count):
        if starts.through[s] < starts.through[best]:
            best = s
    return best


cdef inline void prune(Starts* starts, double limit) noexcept nogil:
    """A cut never worsens the fit, so a start that trails by more than the price of one never recovers
    (Killick, Fearnhead and Eckley, "Optimal detection of changepoints with a linear computational cost")."""
    cdef Py_ssize_t s, kept = 0
    for s in range(starts.count):
        starts.index[kept], starts.edge[kept] = starts.index[s], starts.edge[s]
        starts.below[kept], starts.before[kept] = starts.below[s], starts.before[s]
        kept += starts.through[s] < limit
    starts.count = kept


def penalised_bins(const double[::1] edges not None, const double[::1] below not None, double price):
    """The edges, by index, that minimise fit + price · bins, after their fit, −Σ count · log(count / width)."""
    cdef Py_ssize_t size = edges.shape[0], end, best
    if size < 2 or below.shape[0] != size:
        raise ValueError("edges and below must have one length, of at least 2")
    cdef double[:, ::1] numbers = np.empty((4, size))
    cdef Py_ssize_t[:, ::1] indices = np.empty((2, size), np.intp)
    cdef Py_ssize_t[::1] previous = indices[1]
    cdef Starts starts = Starts(0, &indices[0, 0], &numbers[0, 0], &numbers[1, 0], &numbers[2, 0], &numbers[3, 0])
    cdef double cost = 0
    with nogil:
        for end in range(1, size):
            starts.index[starts.count], starts.edge[starts.count] = end - 1, edges[end - 1]
            starts.below[starts.count], starts.before[starts.count] = below[end - 1], cost
            starts.count += 1
            best = best_start(&starts, edges[end], below[end])
            previous[end], cost = starts.index[best], starts.through[best] + price
            if end % 8 == 0:
                prune(&starts, cost)
    end = size - 1
    chosen = [end]
    while end:
        end = previous[end]
        chosen.append(end)
    return cost - price * (len(chosen) - 1), np.array(chosen[::-1])
