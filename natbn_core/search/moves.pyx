"""The best single arc operation that keeps a graph acyclic, given what each would gain."""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memset


@cython.final
cdef class Moves:
    """A graph, and for each child and each other node the gain of toggling that arc: −inf where that is barred."""

    def __cinit__(self, parents not None, double tolerance):
        self.n, self.words, self.tolerance = len(parents), (len(parents) + 63) // 64, tolerance
        self.gains = np.zeros((self.n, self.n))
        self.parents = np.empty((self.n, self.n), np.intc)
        self.n_parents = np.zeros(self.n, np.intc)
        self.arcs = np.zeros((self.n, self.n), np.uint8)
        self.ancestors = np.empty((self.n, self.words), np.uint64)
        self.addition = np.full(self.n, STALE, np.intc)
        self.passed_over = np.zeros(self.n, np.uint8)
        self.room = np.empty(2 * self.n, np.intc)
        self.trace_ancestors()
        for child, own in enumerate(parents):
            for parent in own:
                self.toggle(parent, child)

    cdef bint reaches(self, int ancestor, int node) noexcept:
        return self.ancestors[node, ancestor >> 6] >> (ancestor & 63) & 1

    cdef void inherit(self, int node, int source) noexcept:
        cdef int word
        for word in range(self.words):
            self.ancestors[node, word] |= self.ancestors[source, word]

    cdef void trace_ancestors(self) noexcept:
        """Depth first, with a stack of its own, since a chain may be long."""
        cdef int* stack = &self.room[0]
        cdef int* visited = stack + self.n
        cdef int start, depth, node, parent
        memset(&self.ancestors[0, 0], 0, self.n * self.words * sizeof(uint64_t))
        for node in range(self.n):
            visited[node] = 0
            if self.passed_over[node]:
                self.addition[node] = STALE
        for start in range(self.n):
            depth, stack[0] = 0, start
            while depth >= 0:
                node = stack[depth]
                if visited[node] == self.n_parents[node]:
                    self.ancestors[node, node >> 6] |= <uint64_t> 1 << (node & 63)
                    depth -= 1
                    continue
                parent = self.parents[visited[node], node]
                if self.reaches(parent, parent):
                    self.inherit(node, parent)
                    visited[node] += 1
                else:
                    depth += 1
                    stack[depth] = parent

    cpdef toggle(self, int parent, int child):
        """Add an arc, or delete it if it is there."""
        if not (0 <= parent < self.n and 0 <= child < self.n) or self.reaches(child, parent):
            raise ValueError("the arc is out of range, or would close a cycle")
        cdef int node, place = 0
        self.arcs[child, parent] ^= 1
        self.addition[child] = STALE
        if self.arcs[child, parent]:
            self.parents[self.n_parents[child], child] = parent
            self.n_parents[child] += 1
            for node in range(self.n):
                if self.reaches(child, node):
                    self.inherit(node, parent)
        else:
            while self.parents[place, child] != parent:
                place += 1
            self.n_parents[child] -= 1
            self.parents[place, child] = self.parents[self.n_parents[child], child]
            self.trace_ancestors()

    def set_gains(self, int child, const double[::1] gains not None):
        """Replace what toggling each arc into `child` would gain."""
        if not 0 <= child < self.n or gains.shape[0] != self.n:
            raise ValueError("there must be a gain for each node")
        self.gains[child, :] = gains
        self.addition[child] = STALE

    cdef int best_addition(self, int child) noexcept:
        cdef int best = self.addition[child], parent
        if best != STALE and (best == NOTHING or not self.reaches(child, best)):
            return best
        cdef const double* gains = &self.gains[child, 0]
        cdef double bar = self.tolerance
        best, self.passed_over[child] = NOTHING, False
        for parent in range(self.n):
            if gains[parent] > bar and not self.arcs[child, parent]:
                if self.reaches(child, parent):
                    self.passed_over[child] = True
                else:
                    best, bar = parent, gains[parent] + self.tolerance
        self.addition[child] = best
        return best

    cdef double reversal_gain(self, int parent, int child, double bar) noexcept:
        cdef double gain = self.gains[child, parent] + self.gains[parent, child]
        cdef int place, other
        for place in range(self.n_parents[child] if gain > bar else 0):
            other = self.parents[place, child]
            if other != parent and self.reaches(parent, other):
                return -INFINITY
        return gain

    cpdef list best(self):
        """The arcs to toggle, in order, for the best addition, deletion or reversal. None gains: no arcs."""
        cdef double bar = self.tolerance, gain
        cdef int child, parent, place, best_parent = NOTHING, best_child = 0
        cdef bint reverse = False
        for child in reversed(range(self.n)):  # So a tied arc points to the later column: tables list causes first.
            parent = self.best_addition(child)
            if parent != NOTHING and self.gains[child, parent] > bar:
                bar, best_parent, best_child, reverse = self.gains[child, parent] + self.tolerance, parent, child, False
            for place in range(self.n_parents[child]):
                parent = self.parents[place, child]
                gain = self.gains[child, parent]
                if gain > bar:
                    bar, best_parent, best_child, reverse = gain + self.tolerance, parent, child, False
                gain = self.reversal_gain(parent, child, bar)
                if gain > bar:
                    bar, best_parent, best_child, reverse = gain + self.tolerance, parent, child, True
        if best_parent == NOTHING:
            return []
        return [(best_parent, best_child), (best_child, best_parent)] if reverse else [(best_parent, best_child)]
