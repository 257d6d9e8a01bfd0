"""Sums over tables of counts, from which the NML normalisers of networks are built."""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    MAX_DEPTH = 4096  # A sum recurses once for each cell that holds records.


def log_convolve(const double[::1] a not None, const double[::1] b not None, Py_ssize_t first):
    """log Σ_h exp(a[h] + b[m − h]) for each m from `first` on. By FFT, the small entries would drown in rounding."""
    if a.shape[0] != b.shape[0] or not 0 <= first <= a.shape[0]:
        raise ValueError("a and b must have one length, of at least first")
    result = np.empty(a.shape[0] - first)
    cdef double[::1] out = result
    cdef Py_ssize_t m, h
    cdef double top, total, term
    with nogil:
        for m in range(first, a.shape[0]):
            top, total = -INFINITY, 0
            for h in range(m + 1):
                top = max(top, a[h] + b[m - h])
            for h in range(m + 1):
                term = a[h] + b[m - h] - top
                if term > -50:
                    total += exp(term)
            out[m - first] = top + log(total)
    return result


cdef struct Edge:
    Py_ssize_t n, rows, columns
    Py_ssize_t* row_sums
    Py_ssize_t* column_sums
    const int64_t* ranks  # ranks[d, s]: how many vectors of d counts sum to less than s.
    const double* cell_weights
    const double* below
    double* message


cdef inline Py_ssize_t rank(const Edge* edge, const Py_ssize_t* counts, Py_ssize_t length) noexcept nogil:
    """The place of a vector among those with its sum, when the first count falls, then the second, and so on."""
    cdef Py_ssize_t d, tail = 0, place = 0
    for d in range(1, length):
        tail += counts[length - d]
        place += edge.ranks[d * (edge.n + 1) + tail]
    return place


cdef void fill_edge(Edge* edge, Py_ssize_t first, Py_ssize_t left, double weight) noexcept nogil:
    """Deal `left` records, in every way, to the cells from `first` on."""
    cdef Py_ssize_t cell, row, column, count, last = edge.rows * edge.columns - 1
    for cell in range(first, last + 1):
        row, column = cell // edge.columns, cell % edge.columns
        for count in range(left if cell == last else 1, left + 1):
            edge.row_sums[row] += count
            edge.column_sums[column] += count
            if count < left:
                fill_edge(edge, cell + 1, left - count, weight * edge.cell_weights[count])
            else:
                edge.message[rank(edge, edge.row_sums, edge.rows)] += (
                    weight * edge.cell_weights[count] * edge.below[rank(edge, edge.column_sums, edge.columns)]
                )
            edge.row_sums[row] -= count
            edge.column_sums[column] -= count


def edge_sum(Py_ssize_t rows, Py_ssize_t columns, const double[::1] cell_weights not None,
             const double[::1] below not None):
    """For each vector of row sums: Σ over the tables with those sums of Π cell_weights[cell] · below[column sums].

    Tables hold len(cell_weights) − 1 records, and an empty cell weighs 1. Vectors are in the order of `rank`.
    """
    cdef Py_ssize_t n = cell_weights.shape[0] - 1, d
    if min(rows, columns, n) < 1 or min(n, rows * columns) > MAX_DEPTH:
        raise ValueError("the table is empty or too large")
    fewer = np.zeros((max(rows, columns), n + 2), np.int64)
    fewer[0, 1:] = 1
    for d in range(1, len(fewer)):
        np.cumsum(fewer[d - 1], out=fewer[d])
    if fewer.min() < 0 or below.shape[0] != fewer[columns - 1, n + 1]:
        raise ValueError("below needs an entry for each vector of column sums")
    result = np.zeros(fewer[rows - 1, n + 1])
    cdef double[::1] message = result
    cdef const int64_t[:, ::1] ranks = fewer[:, :n + 1].copy()
    cdef Py_ssize_t[::1] sums = np.zeros(rows + columns, np.intp)
    cdef Edge edge = Edge(n, rows, columns, &sums[0], &sums[rows], &ranks[0, 0], &cell_weights[0], &below[0],
                          &message[0])
    with nogil:
        fill_edge(&edge, 0, n, 1)
    return result


cdef struct Joint:
    Py_ssize_t cells, margins
    const Py_ssize_t* slots  # slots[cell, m]: the count of margin m to which the cell adds.
    Py_ssize_t* counts
    const double* x_log_x
    const double* log_factorial


cdef double fill_joint(Joint* joint, Py_ssize_t first, Py_ssize_t left, double log_weight) noexcept nogil:
    cdef Py_ssize_t cell, count, m
    cdef const Py_ssize_t* slots
    cdef double total = 0, gain, change
    for cell in range(first, joint.cells):
        slots = joint.slots + cell * joint.margins
        for count in range(left if cell == joint.cells - 1 else 1, left + 1):
            gain = log_weight - joint.log_factorial[count]
            for m in range(joint.margins):
                change = joint.x_log_x[joint.counts[slots[m]] + count] - joint.x_log_x[joint.counts[slots[m]]]
                gain += -change if m & 1 else change
                joint.counts[slots[m]] += count
            total += fill_joint(joint, cell + 1, left - count, gain) if count < left else exp(gain)
            for m in range(joint.margins):
                joint.counts[slots[m]] -= count
    return total


def joint_sum(const Py_ssize_t[:, ::1] places not None, Py_ssize_t n):
    """The sum of the maximised likelihoods of all data sets of `n` records, taken by their joint counts.

    Joint state i falls in cell places[i, 2v] of variable v's family, and in places[i, 2v + 1] of its parents.
    """
    cdef Py_ssize_t cells = places.shape[0], margins = places.shape[1]
    if min(cells, margins, n) < 1 or min(n, cells) > MAX_DEPTH or not 0 <= np.min(places) <= np.max(places) < cells:
        raise ValueError("the table is empty or too large, or a place lies outside it")
    cdef const Py_ssize_t[:, ::1] slots = np.asarray(places) + cells * np.arange(margins)
    cdef Py_ssize_t[::1] counts = np.zeros(cells * margins, np.intp)
    logs = np.log(np.arange(n + 1).clip(1))
    cdef const double[::1] x_log_x = np.arange(n + 1) * logs, log_factorial = np.cumsum(logs)
    cdef Joint joint = Joint(cells, margins, &slots[0, 0], &counts[0], &x_log_x[0], &log_factorial[0])
    cdef double total
    with nogil:
        total = fill_joint(&joint, 0, n, log_factorial[n])
    return total
