"""What a new family would add to the cells of a junction tree, if the order of elimination stayed as it is.

For a table, that is exact. A NAT may instead be cut at gate variables, which is guessed.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memset

from natbn_core.common.bits cimport next_item, put_in, take_out, words_for
from natbn_core.common.scratch cimport Scratch
from natbn_core.inference.junction cimport JunctionTree
from natbn_core.inference.triangulation cimport Axes, Scopes
from natbn_core.search.family cimport Family, is_nat


@cython.final
cdef class Cliques:
    """The tables of a tree over a whole network, which may grow to `limit` cells."""

    def __cinit__(self, JunctionTree tree not None, double limit):
        cdef const Scopes* scopes = &tree.plan.factoring.scopes
        cdef const int* order = tree.plan.factoring.order
        cdef const Axes* axes
        cdef int turn, vertex
        if not tree.cells <= min(limit, tree.problem.limit):
            raise ValueError("the tree is past its limit")
        self.n_variables, self.n, self.words = tree.problem.net.n, scopes.n_vertices, words_for(scopes.n_vertices + 1)
        self.scratch, self.spare = Scratch(), limit - tree.cells
        self.turns = <int*> memset(self.scratch.take(self.n_variables, sizeof(int)), -1, self.n_variables * sizeof(int))
        self.sizes = <int*> self.scratch.take(self.n, sizeof(int))
        self.cliques = <uint64_t*> self.scratch.zeros((self.n + 1) * <Py_ssize_t> self.words, sizeof(uint64_t))
        self.cells = <double*> self.scratch.zeros(self.n + 2 * self.n_variables, sizeof(double))
        self.spans, self.pieces = self.cells + self.n, self.cells + self.n + self.n_variables
        cdef int* turn_of = <int*> self.scratch.take(self.n, sizeof(int))
        cdef uint64_t* scope = self.cliques + self.n * <Py_ssize_t> self.words
        for turn in range(self.n):
            turn_of[order[turn]], self.sizes[turn] = turn, scopes.sizes[order[turn]]
            self.cells[turn] = self.sizes[turn]
            put_in(self.cliques + turn * <Py_ssize_t> self.words, turn)
            if order[turn] < tree.problem.n_hidden:
                self.turns[tree.problem.hidden[order[turn]]] = turn
        for axes in scopes.tables[:scopes.n_tables]:
            memset(scope, 0, self.words * sizeof(uint64_t))
            for vertex in axes.vertices[:axes.n]:
                put_in(scope, turn_of[vertex])
            self.join(scope, True)

    @property
    def order(self):
        """The variables of several states, as they are eliminated."""
        turns = [self.turns[variable] for variable in range(self.n_variables)]
        return sorted([variable for variable, turn in enumerate(turns) if turn >= 0], key=turns.__getitem__)

    cdef double join(self, uint64_t* scope, bint keep) noexcept nogil:
        """The cells that a table over `scope` adds. What its first vertex's clique lacks is handed up from there."""
        cdef int vertex = next_item(scope, self.words, 0), word, other
        cdef double extra = 0, cells
        cdef uint64_t* clique
        cdef uint64_t lacking
        while vertex >= 0:
            clique, cells = self.cliques + vertex * <Py_ssize_t> self.words, self.cells[vertex]
            for word in range(self.words):
                lacking, scope[word] = scope[word] & ~clique[word], scope[word] | clique[word]
                while lacking:
                    other, lacking = next_item(&lacking, 1, 0), lacking & (lacking - 1)
                    cells *= self.sizes[64 * word + other]
                if keep:
                    clique[word] = scope[word]
            if cells == self.cells[vertex] or cells > 1e30:
                return extra + cells - self.cells[vertex]
            extra += cells - self.cells[vertex]
            if keep:
                self.cells[vertex] = cells
            take_out(scope, vertex)
            vertex = next_item(scope, self.words, vertex)
        return extra

    cdef double span(self, uint64_t* scope) noexcept nogil:
        """The cells of the tables on the ways that link some vertices in the tree."""
        cdef int vertex = next_item(scope, self.words, 0), above
        cdef double cells = 0
        while vertex >= 0 and next_item(scope, self.words, vertex + 1) >= 0:
            cells += self.cells[vertex]
            above = next_item(self.cliques + vertex * <Py_ssize_t> self.words, self.words, vertex + 1)
            if above >= 0:
                put_in(scope, above)
            vertex = next_item(scope, self.words, vertex + 1)
        return cells

    cdef double scope_of(self, const Family* family, int newcomer, uint64_t* scope) noexcept nogil:
        """Set a family's vertices. Returns the cells of its table."""
        cdef double cells = 1
        cdef int at, member
        memset(scope, 0, self.words * sizeof(uint64_t))
        for at in range(family.n_parents + 1 + (newcomer >= 0)):
            member = family.members[at] if at <= family.n_parents else newcomer
            if self.turns[member] >= 0:
                put_in(scope, self.turns[member])
                cells *= self.sizes[self.turns[member]]
        return cells

    cdef double as_cut(self, const Family* family, int newcomer, uint64_t* scope) noexcept nogil:
        """A gate variable, of about one more state than the effect, lies along the ways that link the family."""
        self.scope_of(family, newcomer, scope)
        cdef double levels = family.nat.layout.n_levels, n_gates = family.n_parents + (newcomer >= 0)
        return levels * self.span(scope) + n_gates * (levels + 1) ** 3

    cdef double as_whole(self, const Family* family, int newcomer, uint64_t* scope, bint keep) noexcept nogil:
        """A NAT's table is worked out for each query, so its cells count too."""
        cdef double own = self.scope_of(family, newcomer, scope) * is_nat(family)
        return self.join(scope, keep) + max(own - self.pieces[family.child], 0)

    cdef double extra_cells(self, const Family* family, int newcomer, Scratch scratch) except -1 nogil:
        """With one more parent, unless that is -1. Such a family may be a NAT if it has one now."""
        cdef Py_ssize_t mark = scratch.mark
        cdef uint64_t* scope = <uint64_t*> scratch.take(self.words, sizeof(uint64_t))
        cdef double extra = self.as_whole(family, newcomer, scope, False)
        if extra and (is_nat(family) or newcomer >= 0 and family.nat != NULL):
            extra = min(extra, max(self.as_cut(family, newcomer, scope) - self.spans[family.child], 0))
        scratch.release(mark)
        return extra

    cdef int admit(self, const Family* family, Scratch scratch) except -1 nogil:
        """Make room for a family. What its predecessor took is not given back."""
        cdef uint64_t* scope = <uint64_t*> scratch.take(self.words, sizeof(uint64_t))
        cdef double extra = self.extra_cells(family, -1, scratch)
        if extra == self.as_whole(family, -1, scope, False):
            self.as_whole(family, -1, scope, True)
        self.spare = max(self.spare - extra, 0)
        return self.note(family, scratch)

    cdef int note(self, const Family* family, Scratch scratch) except -1 nogil:
        """Of a family that the tree holds."""
        cdef uint64_t* scope = <uint64_t*> scratch.take(self.words, sizeof(uint64_t))
        self.spans[family.child] = self.as_cut(family, -1, scope) if is_nat(family) else 0
        self.pieces[family.child] = self.scope_of(family, -1, scope) * is_nat(family)
        return 0
