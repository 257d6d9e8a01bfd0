"""What a feature says of a class, in an augmented naive Bayes network: tables of it, and their sums over records."""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int16_t

from natbn_core.common.scratch cimport Scratch

cdef enum:
    BLOCK = 256


cdef inline void shrink(double* row, const double* centre, int n, double strength) noexcept nogil:
    """Counts become the posterior mean under a Dirichlet prior of this strength, whose centre need not sum to 1."""
    cdef double total = strength, scale = 0
    cdef int at
    for at in range(n):
        total, scale = total + row[at], scale + centre[at]
    for at in range(n):
        row[at] = (row[at] + strength * centre[at] / scale) / total


cdef double* cropped(counts, shape, Scratch scratch) except NULL:
    """As (class, row, state), without the last state of any axis that is longer than `shape` says."""
    cdef const double[::1] flat = counts[(slice(None), *map(slice, shape))].reshape(-1).copy()
    cdef double* cells = <double*> scratch.take(flat.shape[0], sizeof(double))
    cdef Py_ssize_t at
    for at in range(flat.shape[0]):
        cells[at] = flat[at]
    return cells


def log_ratios(counts not None, shape not None, double of_naive, double of_parents, double of_joint):
    """For counts (class, parents..., x): log P(x | class) / P(x) by (x, class), and by (parents and x, class) what
    log P(x | parents, class) / P(x | parents) adds to it.

    P(x | class) and P(x | parents) shrink toward P(x), and P(x | parents, class) toward what those two give if they are
    independent evidence, each with so many records for each state.
    """
    if len(shape) != counts.ndim - 1 or not all([0 < size <= most for size, most in zip(shape, counts.shape[1:])]):
        raise ValueError("the shape does not lie within the counts")
    cdef Scratch scratch = Scratch()
    cdef int classes = counts.shape[0], n = shape[len(shape) - 1], kind, at
    cdef Py_ssize_t rows = 1, row
    for size in shape[:len(shape) - 1]:
        rows *= size
    cdef double* joint = cropped(counts, shape, scratch)
    cdef double* margin = <double*> scratch.zeros((2 + classes + rows) * n, sizeof(double))
    cdef double* centre = margin + n
    cdef double* naive = centre + n
    cdef double* given = naive + classes * n
    cdef double* own
    cdef double[:, ::1] alone = np.empty((n, classes)), added = np.empty((rows * n, classes))
    with nogil:
        for kind in range(classes):
            for row in range(rows):
                own = joint + (kind * rows + row) * n
                for at in range(n):
                    margin[at] += own[at]
                    naive[kind * n + at] += own[at]
                    given[row * n + at] += own[at]
        for at in range(n):
            centre[at] = 1
        shrink(margin, centre, n, of_naive * n)
        for row in range(rows):
            shrink(given + row * n, margin, n, of_parents * n)
        for kind in range(classes):
            shrink(naive + kind * n, margin, n, of_naive * n)
            for at in range(n):
                alone[at, kind] = log(naive[kind * n + at] / margin[at])
            for row in range(rows if rows > 1 else 0):
                own = joint + (kind * rows + row) * n
                for at in range(n):
                    centre[at] = given[row * n + at] * naive[kind * n + at] / margin[at]
                shrink(own, centre, n, of_joint * n)
                for at in range(n):
                    added[row * n + at, kind] = log(own[at] / centre[at])
        if rows == 1:
            added[:, :] = 0
    return alone.base, added.base


cdef struct Term:
    int child, n_members
    const int* columns
    const int* sizes
    const int16_t* states  # By cell.
    const double* logs


cdef Term* read_terms(
    const int16_t[:, ::1] states, const int[::1] layout, const double[:, ::1] logs, int n_columns, Scratch scratch
) except NULL:
    """They end with one of no members."""
    cdef Term* terms = <Term*> scratch.zeros(layout.shape[0] + 1, sizeof(Term))
    cdef Term* term = terms
    cdef Py_ssize_t at = 0, taken = 0, member, cells
    cdef int _, k, each
    cdef bint valid = True
    for member in range(states.shape[0]):
        at += 1
        for _ in range(layout[at - 1] if at <= layout.shape[0] else 0):
            k = layout[at + 1] if at + 1 < layout.shape[0] else 0
            if k < 1 or at + 2 + 2 * <Py_ssize_t> k > layout.shape[0] or taken >= logs.shape[0]:
                raise ValueError("the layout is longer than its terms")
            term[0] = Term(layout[at], k, &layout[at + 2], &layout[at + 2 + k], &states[member, 0], &logs[taken, 0])
            cells = 1
            for each in range(k):
                valid &= 0 <= term.columns[each] < n_columns and 0 < term.sizes[each] and cells <= logs.shape[0]
                cells *= term.sizes[each] if valid else 0
            valid &= 0 <= term.child < n_columns
            at, taken, term = at + 2 + 2 * k, taken + cells, term + 1
    if not valid or at != layout.shape[0] or taken != logs.shape[0]:
        raise ValueError("the layout does not fit its terms")
    return terms


cdef inline void find_cells(
    const Term* term, const int* places, Py_ssize_t n_rows, int count, int* cells
) noexcept nogil:
    """A cell is negative if a member of the term has no state."""
    cdef int at, member, state, size
    cdef const int* column
    for at in range(count):
        cells[at] = 0
    for member in range(term.n_members):
        column, size = places + term.columns[member] * n_rows, term.sizes[member]
        for at in range(count):
            state = term.states[column[at]]
            cells[at] = cells[at] * size + state if (state | cells[at]) >= 0 and state < size else -1


def add_terms(
    const int[::1, :] places not None, Py_ssize_t start, Py_ssize_t stop, const int16_t[:, ::1] states not None,
    const int[::1] layout not None, const double[:, ::1] logs not None, double[:, :, ::1] out not None,
    const double[::1] shares=None,
):
    """Add each term's `logs` to `out` (feature, row, class) for some rows, or to its only feature, times any `shares`.

    `places` (row, feature) index the `states` of each member. For each member, `layout` has its number of terms, and
    then for each its feature, its number of columns, those columns and their sizes. Their `logs` lie end to end.
    """
    cdef Py_ssize_t n_rows = places.shape[0], row, first = start
    cdef int classes = out.shape[2], count, at, kind
    cdef bint apart = out.shape[0] > 1, weighted = shares is not None
    if not 0 <= start <= stop <= n_rows == out.shape[1] or out.shape[0] not in (1, places.shape[1]):
        raise ValueError("the rows or the features do not fit the output")
    if logs.shape[1] != classes or weighted and shares.shape[0] != n_rows:
        raise ValueError("the logarithms or the shares do not fit the output")
    for at in range(places.shape[1]):
        for row in range(start, stop):
            if not 0 <= places[row, at] < states.shape[1]:
                raise ValueError("a place is out of range")
    cdef Scratch scratch = Scratch()
    cdef const Term* terms = read_terms(states, layout, logs, places.shape[1], scratch)
    cdef const Term* term
    cdef int[BLOCK] cells
    cdef double* sums
    cdef double share
    with nogil:
        while first < stop:
            count, term = min(BLOCK, stop - first), terms
            while term.n_members:
                find_cells(term, &places[first, 0], n_rows, count, cells)
                sums = &out[term.child * apart, first, 0]
                for at in range(count):
                    if cells[at] >= 0:
                        share = shares[first + at] if weighted else 1
                        for kind in range(classes):
                            sums[at * classes + kind] += share * term.logs[<Py_ssize_t> cells[at] * classes + kind]
                term += 1
            first += count
