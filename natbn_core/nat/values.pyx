"""A family's data and a fitted NAT, as objects that Python can hold."""

import numpy as np

cimport cython
from libc.stdint cimport int16_t
from libc.string cimport memcpy

from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.cells cimport Cells, list_cells, member_states
from natbn_core.nat.tree cimport (
    ABSENT, DIRECT, ROOT, WIDTH, Groups, Layout, Nat,
    can_grade, clone, first_active, is_leaf, mirror, n_nodes, n_rows, n_states, new_nat, prune, row_of, top_down,
)
from natbn_core.counting.records cimport Records


cdef int lay_out(Layout* layout, const int* sizes, int n_causes, int n_levels, Scratch scratch) except -1 nogil:
    cdef int* first_row = <int*> scratch.zeros(n_causes + 2, sizeof(int))
    cdef int leaf
    for leaf in range(n_causes + 1):
        first_row[leaf + 1] = first_row[leaf] + (sizes[leaf] if leaf < n_causes else 1)
    layout[0] = Layout(n_causes, n_levels, first_row)
    return 0


cdef int make_room(Groups* groups, Py_ssize_t n, Scratch scratch) except -1 nogil:
    groups.n = (n + WIDTH - 1) // WIDTH * WIDTH
    groups.states = <int16_t*> scratch.zeros(groups.layout.n_causes * groups.n + 1, sizeof(int16_t))
    groups.counts = <double*> scratch.zeros((groups.layout.n_levels + 1) * groups.n, sizeof(double))
    groups.totals = groups.counts + groups.layout.n_levels * groups.n
    return 0


cdef void add_up(Groups* groups) noexcept nogil:
    cdef Py_ssize_t at
    cdef int level
    groups.total = 0
    for level in range(groups.layout.n_levels):
        for at in range(groups.n):
            groups.totals[at] += groups.counts[level * groups.n + at]
    for at in range(groups.n):
        groups.total += groups.totals[at]


cdef int group_cells(Groups* groups, const Cells* cells, Records records, Scratch scratch) except -1 nogil:
    """One group for each parent configuration that was seen, in the cells' order."""
    cdef int n_causes = cells.n_members - 1, member
    cdef int* sizes = <int*> scratch.take(n_causes + 1, sizeof(int))
    for member in range(n_causes + 1):
        sizes[member] = records.sizes[cells.members[member]]
    lay_out(&groups.layout, sizes, n_causes, sizes[n_causes], scratch)
    make_room(groups, cells.n_configurations, scratch)
    for member in range(n_causes):
        member_states(cells, records, member, False, groups.states + member * groups.n)
    cdef int16_t* effects = <int16_t*> scratch.take(cells.n + 1, sizeof(int16_t))
    cdef Py_ssize_t cell, group = -1
    member_states(cells, records, n_causes, True, effects)
    for cell in range(cells.n):
        group += cells.opens[cell]
        groups.counts[effects[cell] * groups.n + group] = cells.counts[cell]
    add_up(groups)
    return 0


@cython.final
cdef class FamilyData:
    """Parent configurations with a weight for each state of the effect."""

    def __cinit__(self):
        self.scratch = Scratch()

    @staticmethod
    def of_records(Records records not None, parents not None, int child):
        """The frequencies of a family."""
        cdef FamilyData data = FamilyData()
        cdef Scratch scratch = Scratch()
        cdef int* members = records.members(parents, child, scratch)
        cdef int n_members = len(parents) + 1
        cdef Cells cells
        with nogil:
            list_cells(&cells, records, members, n_members, scratch)
            group_cells(&data.groups, &cells, records, data.scratch)
        return data

    @staticmethod
    def of_arrays(states not None, counts not None, sizes not None):
        """From the causes' states (configuration, cause) and weights (configuration, state of the effect)."""
        cdef const int16_t[:, :] given = np.asarray(states, np.int16)
        cdef const double[:, :] weights = np.asarray(counts, np.float64)
        cdef const int[::1] own = np.array([*sizes, 0], np.intc)
        if given.shape[0] != weights.shape[0] or given.shape[1] != len(sizes) or not weights.shape[0]:
            raise ValueError("states and counts need a row for each configuration, and states a column for each cause")
        if np.any(np.less(given, 0) | np.greater_equal(given, sizes)) or not np.min(weights) >= 0 < np.sum(weights):
            raise ValueError("a state is out of range, or the weights are negative or all zero")
        cdef FamilyData data = FamilyData()
        cdef Groups* groups = &data.groups
        cdef Py_ssize_t at, column
        lay_out(&groups.layout, &own[0], len(sizes), weights.shape[1], data.scratch)
        make_room(groups, given.shape[0], data.scratch)
        for at in range(given.shape[0]):
            for column in range(given.shape[1]):
                groups.states[column * groups.n + at] = given[at, column]
            for column in range(weights.shape[1]):
                groups.counts[column * groups.n + at] = weights[at, column]
        add_up(groups)
        return data

    @property
    def sizes(self):
        """The number of states of each cause, and then of the effect."""
        return sizes_of(&self.groups.layout)

    def arrays(self):
        """Copies of the arguments of `of_arrays` but the last, perhaps with more configurations of weight 0."""
        cdef Py_ssize_t n = self.groups.n, n_causes = self.groups.layout.n_causes
        states = np.array(<int16_t[:n_causes * n + 1]> self.groups.states)[:n_causes * n].reshape(n_causes, n)
        return states.T, np.array(<double[:self.groups.layout.n_levels, :n]> self.groups.counts).T

    def by_type(self, inactive not None):
        """The weights of the Type 0 and 1 records of Xiang and Sun, by row of a NAT and state of the effect.

        A cause's row holds the records in which that state alone is active, and the leak's those with none.
        """
        cdef const Groups* groups = &self.groups
        cdef const int[::1] idle = np.array([*inactive, 0], np.intc)
        if idle.shape[0] != groups.layout.n_causes + 1:
            raise ValueError("there must be an inactive state for each cause")
        table = np.zeros((n_rows(&groups.layout), groups.layout.n_levels))
        cdef double[:, ::1] counts = table
        cdef Py_ssize_t at
        cdef int cause, state, n_active, row
        with nogil:
            for at in range(groups.n):
                n_active, row = 0, counts.shape[0] - 1
                for cause in range(groups.layout.n_causes):
                    state = groups.states[cause * groups.n + at]
                    if state != idle[cause]:
                        n_active, row = n_active + 1, groups.layout.first_row[cause] + state
                for state in range(groups.layout.n_levels if n_active < 2 else 0):
                    counts[row, state] += groups.counts[state * groups.n + at]
        return table


cdef FittedNat blank(const int* sizes, int n_causes, int n_levels):
    cdef FittedNat fitted = FittedNat.__new__(FittedNat)
    cdef Layout layout
    fitted.scratch = Scratch()
    lay_out(&layout, sizes, n_causes, n_levels, fitted.scratch)
    fitted.nat = new_nat(&layout, fitted.scratch)
    return fitted


cdef FittedNat keep(const Nat* nat):
    """A copy that outlives the search."""
    cdef FittedNat fitted = FittedNat.__new__(FittedNat)
    fitted.scratch = Scratch()
    fitted.nat = clone(nat, fitted.scratch)
    return fitted


cdef list sizes_of(const Layout* layout):
    return [*[n_states(layout, cause) for cause in range(layout.n_causes)], layout.n_levels]


cdef bint looks_graded(const Nat* nat, int cause) noexcept:
    cdef int levels = nat.layout.n_levels, size = n_states(&nat.layout, cause), at
    cdef const double* rows = row_of(nat, cause, first_active(nat, cause))
    if not can_grade(size, nat.inactive[cause]):
        return False
    for at in range((size - 3) * levels):
        if abs(rows[at] - 2 * rows[at + levels] + rows[at + 2 * levels]) > 1e-7:
            return False
    return True


cdef bint prefers_twin(const Nat* nat) noexcept:
    """Whether the twin's order is nearer the listed one or, on a tie, its root is dual."""
    cdef int low, high, balance = 0
    for high in range(nat.layout.n_levels):
        for low in range(high):
            balance += 1 if nat.order[low] > nat.order[high] else -1
    return balance > 0 or balance == 0 and not is_leaf(nat, nat.root) and nat.kinds[nat.root] == DIRECT


@cython.final
cdef class FittedNat:
    """A tree with its inactive states, order and single-causals. It takes and gives the arrays of `Gates`."""

    def __init__(self):
        raise TypeError("use FittedNat.of_gates")

    @staticmethod
    def of_gates(inputs, direct, inactive, order, first_row, rows):
        """Rows are moved just inside the simplex, where a fit can start. A cause whose rows lie on a line is graded."""
        cdef int n_causes = len(inactive), n_leaves = len(first_row) - 1, at, side, node
        cdef const int[::1] sizes = np.diff(first_row, append=first_row[len(first_row) - 1]).astype(np.intc)
        if (
            n_leaves - n_causes not in (0, 1) or np.shape(inputs) != (n_leaves - 1, 2) or len(direct) != n_leaves - 1
            or sorted(np.ravel(inputs)) != list(range(2 * n_leaves - 2))
            or any(max(pair) >= n_leaves + gate for gate, pair in enumerate(inputs))
            or sorted(order) != list(range(len(order))) or np.shape(rows) != (first_row[n_leaves], len(order))
            or first_row[0] or not all(0 <= inactive[cause] < sizes[cause] for cause in range(n_causes))
            or n_leaves > n_causes and sizes[n_causes] != 1
        ):
            raise ValueError("the arrays do not form a NAT")
        cdef FittedNat fitted = blank(&sizes[0], n_causes, len(order))
        cdef Nat* nat = fitted.nat
        cdef int skip = n_causes + 1 - n_leaves
        inside = np.maximum(rows, 1e-9)
        cdef const double[:, ::1] values = np.ascontiguousarray(inside / inside.sum(axis=1, keepdims=True))
        memcpy(nat.rows, &values[0, 0], values.shape[0] * values.shape[1] * sizeof(double))
        nat.above[n_causes] = ABSENT
        nat.root = 2 * n_leaves - 2 + skip * (n_leaves > 1)
        nat.above[nat.root] = ROOT
        for at in range(n_leaves - 1):
            nat.kinds[n_causes + 1 + at] = bool(direct[at])
            for side in range(2):
                node = inputs[at][side]
                node += skip * (node >= n_leaves)
                nat.inputs[2 * (n_causes + 1 + at) + side], nat.above[node] = node, n_causes + 1 + at
        for at in range(n_causes):
            nat.inactive[at] = inactive[at]
            nat.graded[at] = looks_graded(nat, at)
        for at in range(len(order)):
            nat.order[at] = order[at]
        return fitted

    @property
    def merit(self):
        """`evidence`, less the code length of the inactive states and the order."""
        return self.nat.merit

    @property
    def evidence(self):
        """Laplace's approximation to the log marginal likelihood if the fit aimed at it, and otherwise `likelihood`."""
        return self.nat.evidence

    @property
    def likelihood(self):
        """The log-likelihood at the fitted single-causals."""
        return self.nat.likelihood

    @property
    def sizes(self):
        """The number of states of each cause, and then of the effect."""
        return sizes_of(&self.nat.layout)

    @property
    def inactive(self):
        """Each cause's inactive state."""
        return [self.nat.inactive[cause] for cause in range(self.nat.layout.n_causes)]

    @property
    def graded(self):
        """The causes whose single-causals change in equal steps from their first active state to their last."""
        return [cause for cause in range(self.nat.layout.n_causes) if self.nat.graded[cause]]

    @property
    def order(self):
        """The effect's state at each level."""
        return [self.nat.order[level] for level in range(self.nat.layout.n_levels)]

    def gates(self, bint nearest_twin=True, bint leak=True):
        """The arrays of `Gates`. Without `leak`, the leak is cut out. Twins are one model only if there is a leak."""
        cdef Scratch scratch = Scratch()
        cdef Nat* nat = clone(self.nat, scratch)
        cdef int n_causes = nat.layout.n_causes, levels = nat.layout.n_levels, node, at
        if not leak and nat.above[n_causes] >= 0:
            prune(nat, n_causes)
        cdef int n_leaves = n_causes + (nat.above[n_causes] != ABSENT)
        if nearest_twin and n_leaves > n_causes and prefers_twin(nat):
            mirror(nat)
        cdef int* nodes = <int*> scratch.take(n_nodes(&nat.layout), sizeof(int))
        listed = [nodes[at] for at in reversed(range(top_down(nat, nodes))) if not is_leaf(nat, nodes[at])]
        numbers = {node: n_leaves + at for at, node in enumerate(listed)}
        inputs = [numbers.get(nat.inputs[2 * node + at], nat.inputs[2 * node + at]) for node in listed for at in (0, 1)]
        return (
            np.array(inputs, np.int32).reshape(-1, 2),
            np.array([nat.kinds[node] for node in listed], np.uint8),
            np.array(self.inactive, np.int32),
            np.array([nat.order[at] for at in range(levels)], np.int32),
            np.array([nat.layout.first_row[at] for at in range(n_leaves + 1)], np.int32),
            np.array([nat.rows[at] for at in range(nat.layout.first_row[n_leaves] * levels)]).reshape(-1, levels),
        )
