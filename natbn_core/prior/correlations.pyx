"""What each column would add to a table's trend, guessed from the partial correlations of the contrasts."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, M_PI, log1p
from libc.stdint cimport int16_t

from natbn_core.common.lazy cimport LazyRows
from natbn_core.common.loops cimport inline_log
from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells, crossed_counts, list_crossed_cells, member_states
from natbn_core.counting.records cimport Records
from natbn_core.prior.seen cimport MOST_ORDERED, Seen, can_have_trend, see_records
from natbn_core.prior.trend cimport Contrasts, find_contrasts, slope_scale

cdef double RIDGE = 1e-4  # Keeps the correlations of copied columns invertible.


@cython.final
cdef class TrendScreen:
    """A feature is a contrast of a column. Their correlations are counted once, a column at a time, on first need."""

    def __cinit__(self, Records records not None):
        self.records, self.scratch, self.known = records, Scratch(), LazyRows(records.n_columns)
        self.contrasts = <Contrasts*> self.scratch.zeros(records.n_columns, sizeof(Contrasts))
        self.first = <int*> self.scratch.zeros(records.n_columns + 1, sizeof(int))
        cdef Py_ssize_t mark = self.scratch.mark
        cdef Seen seen
        cdef int column, at
        for column in range(records.n_columns):
            if records.sizes[column] <= MOST_ORDERED:
                see_records(&seen, records, &column, 1, self.scratch)
                find_contrasts(self.contrasts + column, seen.margin, seen.n_levels)
                self.scratch.release(mark)
            self.first[column + 1] = self.first[column] + self.contrasts[column].n
        for at in range(4):
            self.costs[at // 2][at % 2] = 0.5 * log1p(M_PI * records.total * slope_scale(at // 2, at % 2) ** 2)

    cdef const float* correlations(self, int column) except NULL nogil:
        if self.known.row(column) == NULL:
            with gil:
                self.known.keep(column, self.counted(column))
        return self.known.row(column)

    cdef object counted(self, int column):
        cdef Records records = self.records
        cdef Scratch scratch = Scratch()
        cdef double* room = <double*> scratch.take(64 * records.n_groups, sizeof(double))
        cdef int16_t states[MOST_ORDERED + 1]
        sums = np.zeros((self.contrasts[column].n, self.first[records.n_columns]))
        cdef double[:, ::1] out = sums
        cdef const double* crossed
        cdef const double* values
        cdef double total
        cdef Cells cells
        cdef int cell, other, degree, state, own
        with nogil:
            list_crossed_cells(&cells, records, &column, 1, scratch)
            member_states(&cells, records, 0, True, states)
            for cell in range(cells.n):
                crossed = crossed_counts(&cells, records, cell, room)
                for other in range(records.n_columns):
                    for degree in range(self.contrasts[other].n):
                        total, values = 0, self.contrasts[other].values[degree]
                        for state in range(records.sizes[other]):
                            total += crossed[records.first_slot[other] + state] * values[state]
                        for own in range(out.shape[0]):
                            values = self.contrasts[column].values[own]
                            out[own, self.first[other] + degree] += total * values[states[cell]]
        return sums / records.total

    cdef int regress(self, Regression* r, const int* members, int n_members, Scratch scratch) except -1 nogil:
        cdef int n_features = self.first[self.records.n_columns], n = 0, member, degree, at
        cdef int width = n_features + 2 * n_members
        cdef double* rows = <double*> scratch.zeros((2 * n_members + 1) * <Py_ssize_t> width, sizeof(double))
        cdef int* features = <int*> scratch.take(2 * n_members, sizeof(int))
        cdef const float* own
        for member in range(n_members):
            own = self.correlations(members[member])
            for degree in range(self.contrasts[members[member]].n):
                for at in range(n_features):
                    rows[n * width + at] = own[degree * n_features + at]
                features[n] = self.first[members[member]] + degree
                rows[n * width + features[n]] += RIDGE
                rows[n * width + n_features + n] = 1
                n += 1
        for at in range(n_features):
            rows[n * width + at] = 1 + RIDGE
        r[0] = Regression(rows, features, n, n - self.contrasts[members[n_members - 1]].n, width, rows + n * width)
        return 0

    cdef double worth(self, int degree, int other, double square) noexcept nogil:
        """Of one slope, from the square of its partial correlation."""
        return -0.5 * self.records.total * inline_log(min(max(1 - square, RIDGE), 1)) - self.costs[degree][other]

    cdef double of_addition(self, const Regression* r, int column) noexcept nogil:
        cdef double gain = 0
        cdef int row, at
        for row in range(r.n_given, r.n):
            for at in range(self.first[column], self.first[column + 1]):
                gain += self.worth(
                    row - r.n_given, at - self.first[column],
                    r.rows[row * r.width + at] ** 2 / max(r.left[r.features[row]] * r.left[at], RIDGE * RIDGE),
                )
        return gain

    cdef double of_parent(self, const Regression* r, int column, int first_row) noexcept nogil:
        cdef int n_features = self.first[self.records.n_columns], row, degree
        cdef double gain = 0, explained
        cdef const double* own
        for row in range(r.n_given, r.n):
            for degree in range(self.contrasts[column].n):
                own = r.rows + (first_row + degree) * r.width
                explained = own[r.features[row]] ** 2 / own[n_features + first_row + degree]
                explained /= explained + max(r.left[r.features[row]], RIDGE)
                gain += self.worth(row - r.n_given, degree, explained)
        return gain

    cdef int screen(self, const int* members, int n_members, double* gains, Scratch scratch) except -1 nogil:
        """By column, about what adding it or taking it away adds to a trend's evidence; −inf if there is none."""
        cdef const int* sizes = self.records.sizes
        cdef Py_ssize_t mark = scratch.mark
        cdef int n_columns = self.records.n_columns, at, row = 0
        cdef int* shape = <int*> scratch.take(n_members + 1, sizeof(int))
        cdef bint suits[MOST_ORDERED + 1]
        cdef bint any_suits = False
        cdef Regression r
        for at in range(n_members):
            shape[at + 1] = sizes[members[at]]
        for at in range(MOST_ORDERED + 1):
            shape[0] = at
            suits[at] = at > 1 and can_have_trend(shape, n_members + 1)
            any_suits |= suits[at]
        for at in range(n_columns):
            gains[at] = -INFINITY
        if any_suits or can_have_trend(shape + 1, n_members):
            self.regress(&r, members, n_members, scratch)
            sweep(&r, self.first[n_columns])
            for at in range(n_columns):
                if sizes[at] <= MOST_ORDERED and suits[sizes[at]]:
                    gains[at] = self.of_addition(&r, at)
            for at in range(n_members - 1):
                gains[members[at]] = -self.of_parent(&r, members[at], row)
                row += self.contrasts[members[at]].n
            gains[members[n_members - 1]] = -INFINITY
        scratch.release(mark)
        return 0

    def gains(self, parents not None, int child):
        """`screen` for a family."""
        cdef Scratch scratch = Scratch()
        cdef double[::1] gains = np.empty(self.records.n_columns)
        self.screen(self.records.members(parents, child, scratch), len(parents) + 1, &gains[0], scratch)
        return gains.base


cdef void sweep(Regression* r, int n_features) noexcept nogil:
    """Gauss–Jordan on the parents' features: their rows become slopes, and the child's partial covariances."""
    cdef int pivot, row, at
    cdef double* top
    cdef double factor
    for pivot in range(r.n_given):
        top = r.rows + pivot * r.width
        factor = 1 / max(top[r.features[pivot]], RIDGE / 2)
        for at in range(n_features):
            r.left[at] -= factor * top[at] * top[at]
        for at in range(r.width):
            top[at] *= factor
        for row in range(r.n):
            factor = r.rows[row * r.width + r.features[pivot]]
            for at in range(r.width if row != pivot else 0):
                r.rows[row * r.width + at] -= factor * top[at]
