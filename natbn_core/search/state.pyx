"""Where a search stands: a family for each variable, always acyclic, and a whole network at any moment."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from natbn_core.common.bits cimport next_item, put_in, unite, words_for
from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.tree cimport is_listed
from natbn_core.nat.values cimport FittedNat, keep
from natbn_core.search.cliques cimport Cliques
from natbn_core.search.family cimport Family, is_nat
from natbn_core.search.rules cimport Rules


cdef Graph* new_graph(int n, Scratch scratch) except NULL nogil:
    cdef Graph* graph = <Graph*> scratch.take(1, sizeof(Graph))
    graph.n, graph.words, graph.families = n, words_for(n), <Family**> scratch.take(n, sizeof(Family*))
    graph.order, graph.waiting = <int*> scratch.take(n, sizeof(int)), <int*> scratch.take(n, sizeof(int))
    graph.below = <uint64_t*> scratch.take(n * <Py_ssize_t> graph.words, sizeof(uint64_t))
    return graph


cdef Graph* copy_graph(const Graph* graph, Scratch scratch) except NULL nogil:
    cdef Graph* copy = new_graph(graph.n, scratch)
    memcpy(copy.families, graph.families, graph.n * sizeof(Family*))
    memcpy(copy.order, graph.order, graph.n * sizeof(int))
    memcpy(copy.below, graph.below, graph.n * <size_t> graph.words * sizeof(uint64_t))
    return copy


cdef bint trace(Graph* graph) noexcept nogil:
    """Find the order and the descendants, from the sinks up. Returns whether the graph is acyclic."""
    cdef int found = 0, done = 0, node, parent
    memset(graph.waiting, 0, graph.n * sizeof(int))
    memset(graph.below, 0, graph.n * <size_t> graph.words * sizeof(uint64_t))
    for node in range(graph.n):
        put_in(<uint64_t*> below(graph, node), node)
        for parent in graph.families[node].members[:graph.families[node].n_parents]:
            graph.waiting[parent] += 1
    for node in range(graph.n):
        if not graph.waiting[node]:
            graph.order[found], found = node, found + 1
    while done < found:
        node, done = graph.order[done], done + 1
        for parent in graph.families[node].members[:graph.families[node].n_parents]:
            unite(<uint64_t*> below(graph, parent), below(graph, node), graph.words)
            graph.waiting[parent] -= 1
            if not graph.waiting[parent]:
                graph.order[found], found = parent, found + 1
    return found == graph.n


cdef void exchange(Graph* graph, Change* change) noexcept nogil:
    cdef Family* family
    cdef int at
    for at in range(change.n):
        family = change.families[at]
        change.families[at], graph.families[family.child] = graph.families[family.child], family


cdef bint make(Graph* graph, Change* change) noexcept nogil:
    """Make a change, unless it closes a cycle. It then holds the families that it replaced, and so undoes itself."""
    exchange(graph, change)
    if trace(graph):
        return True
    exchange(graph, change)
    trace(graph)
    return False


cdef void mark_around(const Graph* graph, const Change* change, uint64_t* nodes) noexcept nogil:
    """Add the nodes whose moves a change bears on: its children, with their old parents and their new."""
    cdef const Family* family
    cdef const Family* other
    cdef int member
    for family in change.families[:change.n]:
        other = graph.families[family.child]
        for member in family.members[:family.n_parents + 1]:
            put_in(nodes, member)
        for member in other.members[:other.n_parents]:
            put_in(nodes, member)


@cython.final
cdef class Move:
    """A proposal for the node or the seed `origin`."""

    def __init__(self):
        raise TypeError("moves come from a Round")

    @property
    def gain(self):
        """In the graph that it was proposed for."""
        return self.change.gain


cdef class SearchState:
    """It starts from each child's parents, and a `FittedNat` for some, all unscored until they are adopted."""

    def __cinit__(self, parents not None, dict nats not None, *_):
        cdef int n = len(parents), at
        cdef FittedNat nat
        cdef Family* family
        cdef Scratch kept = Scratch()
        self.scratch, self.owners = Scratch(), {kept, *nats.values()}
        self.graph = new_graph(n, self.scratch)
        for child, own in enumerate(parents):
            family = self.graph.families[child] = <Family*> kept.zeros(1, sizeof(Family))
            family.members = <int*> kept.take(len(own) + 1, sizeof(int))
            family.child, family.n_parents = child, len(own)
            family.score = family.table = family.nat_score = -INFINITY
            if len({*own, child}) <= len(own) or not all([0 <= parent < n for parent in own]):
                raise ValueError("a parent is out of range, or stands twice in its family")
            for at, member in enumerate([*own, child]):
                family.members[at] = member
            if (nat := nats.get(child)) is not None:
                family.nat = nat.nat
        if not trace(self.graph):
            raise ValueError("the graph has a cycle")

    def __len__(self):
        return self.graph.n

    @property
    def total(self):
        """The score of the whole network."""
        return sum([family.score for family in self.graph.families[:self.graph.n]])

    @property
    def parents(self):
        """Of each child, in the sequence of its NAT's causes."""
        cdef const Family* family
        return [
            tuple([parent for parent in family.members[:family.n_parents]])
            for family in self.graph.families[:self.graph.n]
        ]

    @property
    def trees(self):
        """For each child, a number that stands for its NAT, or 0 if its table scores no lower."""
        cdef const Family* family
        return [<size_t> family.nat if is_nat(family) else 0 for family in self.graph.families[:self.graph.n]]

    def nat(self, int child):
        """A child's NAT, or None if its table scores no lower."""
        if not 0 <= child < self.graph.n:
            raise IndexError(f"there is no column {child}")
        return keep(self.graph.families[child].nat) if is_nat(self.graph.families[child]) else None

    def unlisted_share(self, children not None):
        """The share of some children's NATs whose inactive states or order are not the listed ones, or else 0."""
        unlisted = [not is_listed((<FittedNat> nat).nat) for nat in map(self.nat, children) if nat is not None]
        return sum(unlisted) / max(len(unlisted), 1)

    def copy(self):
        """For `restore`."""
        cdef SearchState copy = SearchState((), {})
        copy.graph, copy.owners = copy_graph(self.graph, copy.scratch), set(self.owners)
        return copy

    def restore(self, SearchState other not None):
        """Undo every move since `other` was copied."""
        if other.graph.n != self.graph.n:
            raise ValueError("the states differ in their variables")
        memcpy(self.graph.families, other.graph.families, self.graph.n * sizeof(Family*))
        self.owners |= other.owners
        trace(self.graph)

    def fill(self, Cliques cliques not None):
        """Tell the cliques of this state's junction tree which of its families are NATs."""
        cdef Scratch scratch = Scratch()
        cdef const Family* family
        if cliques.n_variables != self.graph.n:
            raise ValueError("the cliques are for other variables")
        for family in self.graph.families[:self.graph.n]:
            cliques.note(family, scratch)

    cdef bint affords(self, Move move) except -1:
        cdef Rules rules = move.scorer.rules
        cdef Scratch scratch = Scratch() if rules.is_priced else None
        cdef const Family* family
        cdef double gain = 0
        for family in move.change.families[:move.change.n]:
            gain += family.score - self.graph.families[family.child].score
            gain -= rules.price_of(family, -1, scratch) if rules.is_priced else 0
        return gain > move.change.bar or move.change.bar == -INFINITY

    def apply(self, moves not None):
        """Make each move in turn, if it still gains and closes no cycle.

        Returns the moves that were made, and the nodes whose own moves those bear on.
        """
        cdef Scratch scratch = Scratch()
        cdef uint64_t* nodes = <uint64_t*> scratch.zeros(self.graph.words, sizeof(uint64_t))
        cdef Change change = Change(0, <Family**> scratch.take(self.graph.n, sizeof(Family*)), 0, 0)
        cdef const Family* family
        cdef Move move
        made, touched = [], []
        for move in moves:
            if move is None or move.scorer.rules.n != self.graph.n:
                raise ValueError("a move is for other variables")
            change.n = move.change.n
            memcpy(change.families, move.change.families, change.n * sizeof(Family*))
            if self.affords(move) and make(self.graph, &change):
                mark_around(self.graph, &change, nodes)
                made.append(move)
                self.owners.add(move.scorer)
                for family in move.change.families[:change.n * move.scorer.rules.is_priced]:
                    move.scorer.rules.cliques.admit(family, scratch)
        cdef int node = next_item(nodes, self.graph.words, 0)
        while node >= 0:
            touched.append(node)
            node = next_item(nodes, self.graph.words, node + 1)
        return made, touched
