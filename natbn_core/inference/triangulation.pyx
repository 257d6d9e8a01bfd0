"""Greedy elimination orders, by least fill (Kjaerulff, "Triangulation of Graphs").

Every vertex's fill is kept up to date as edges come and go, at the cost of the smaller end's degree,
so a vertex with thousands of neighbours costs no more than they do.
"""

from libc.math cimport INFINITY, log2
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from natbn_core.common.arena cimport Arena, release, take, take_ints
from natbn_core.common.hashing cimport HashTable, close_table, fill, find, open_table
from natbn_core.common.splitmix cimport random_fraction


cdef struct Vertex:
    int* neighbours  # May still list eliminated ones.
    int listed, room
    int slot  # In the heap. -1 once eliminated.
    bint stale, waiting
    double weight, around  # Its own weight, and its neighbours' in all.
    double fill  # The weight of the edges that its neighbours lack.
    double own_bits, bits  # log2 of its states, and of the cells of the table that would eliminate it.
    double score


cdef struct Graph:
    Arena arena
    Vertex* vertices
    HashTable edges
    size_t work
    int* heap
    int* stale
    int n_heap, n_stale, number
    int n_held  # So many of the first vertices may not go yet.


cdef inline uint64_t edge_key(int a, int b) noexcept nogil:
    return <uint64_t>min(a, b) << 32 | max(a, b)


cdef inline bint joined(Graph* graph, int a, int b) noexcept nogil:
    graph.work += 1
    return find(&graph.edges, edge_key(a, b)).value != 0


cdef inline void touch(Graph* graph, int vertex) noexcept nogil:
    if not graph.vertices[vertex].stale:
        graph.vertices[vertex].stale = True
        graph.stale[graph.n_stale] = vertex
        graph.n_stale += 1


cdef inline void drop_eliminated(const Graph* graph, Vertex* vertex) noexcept nogil:
    cdef int neighbour, kept = 0
    for neighbour in vertex.neighbours[:vertex.listed]:
        vertex.neighbours[kept] = neighbour
        kept += graph.vertices[neighbour].slot >= 0
    vertex.listed = kept


cdef inline int attach(Graph* graph, int own, int other, double shared) except -1 nogil:
    cdef Vertex* vertex = &graph.vertices[own]
    if vertex.listed == vertex.room:
        vertex.room = 2 * vertex.room + 8
        vertex.neighbours = <int*>memcpy(
            take(&graph.arena, vertex.room, sizeof(int)), vertex.neighbours, vertex.listed * sizeof(int)
        )
    vertex.neighbours[vertex.listed] = other
    vertex.listed += 1
    vertex.fill += graph.vertices[other].weight * (vertex.around - shared)
    vertex.around += graph.vertices[other].weight
    vertex.bits += graph.vertices[other].own_bits
    return 0


cdef int join(Graph* graph, int a, int b) except -1 nogil:
    cdef double shared = 0
    cdef int common
    if graph.vertices[a].listed > graph.vertices[b].listed:
        a, b = b, a
    drop_eliminated(graph, &graph.vertices[a])
    for common in graph.vertices[a].neighbours[:graph.vertices[a].listed]:
        if joined(graph, common, b):
            shared += graph.vertices[common].weight
            graph.vertices[common].fill -= graph.vertices[a].weight * graph.vertices[b].weight
            touch(graph, common)
    attach(graph, a, b, shared)
    attach(graph, b, a, shared)
    return fill(&graph.edges, find(&graph.edges, edge_key(a, b)), edge_key(a, b), True)


cdef int join_all(Graph* graph, const int* vertices, int count) except -1 nogil:
    cdef int first, second
    for first in range(count):
        for second in range(first):
            if not joined(graph, vertices[first], vertices[second]):
                join(graph, vertices[first], vertices[second])
    return 0


cdef void settle(Graph* graph, int vertex, int slot) noexcept nogil:
    """Put a vertex in the heap, moving up or down from a vacant slot."""
    cdef double score = graph.vertices[vertex].score
    cdef int* heap = graph.heap
    cdef int other
    while True:
        other = (slot - 1) // 2
        if slot == 0 or graph.vertices[heap[other]].score <= score:
            other = 2 * slot + 1
            if other + 1 < graph.n_heap and graph.vertices[heap[other + 1]].score < graph.vertices[heap[other]].score:
                other += 1
            if other >= graph.n_heap or graph.vertices[heap[other]].score >= score:
                break
        heap[slot] = heap[other]
        graph.vertices[heap[slot]].slot, slot = slot, other
    heap[slot], graph.vertices[vertex].slot = vertex, slot


cdef inline void rescore(Graph* graph, int index) noexcept nogil:
    """Least fill first, then the smallest table. Trials after the first two add noise."""
    cdef Vertex* vertex = &graph.vertices[index]
    graph.work += 8
    vertex.stale, vertex.score = False, vertex.fill + vertex.bits / 1024
    if graph.number > 1 and vertex.fill > 0:
        vertex.score *= 1 + random_fraction(graph.number, graph.work) * (0.1 if graph.number & 2 else 0.6)
    if vertex.waiting or index < graph.n_held:
        vertex.score = INFINITY
    settle(graph, index, vertex.slot)


cdef int eliminate(Graph* graph, int index) except -1 nogil:
    cdef Vertex* vertex = &graph.vertices[index]
    cdef Vertex* neighbour
    cdef int other
    if vertex.fill > 0:
        join_all(graph, vertex.neighbours, vertex.listed)
    vertex.slot = -1
    for other in vertex.neighbours[:vertex.listed]:
        neighbour = &graph.vertices[other]
        neighbour.around -= vertex.weight
        neighbour.fill -= vertex.weight * (neighbour.around - (vertex.around - neighbour.weight))
        neighbour.bits -= vertex.own_bits
        touch(graph, other)
    for other in graph.stale[:graph.n_stale]:
        if other != index:
            rescore(graph, other)
    graph.n_stale = 0
    return 0


cdef inline int next_turn(const Scopes* scopes, int turn) noexcept nogil:
    turn += 1
    while turn < scopes.n_queued and scopes.queue[turn] < scopes.n_late:
        turn += 1
    return turn


cdef int fill_graph(Graph* graph, const Scopes* scopes) except -1 nogil:
    cdef int n = scopes.n_vertices, at, size
    cdef double bits
    graph.vertices = <Vertex*>take(&graph.arena, n, sizeof(Vertex))
    graph.heap, graph.stale = take_ints(&graph.arena, n, 0), take_ints(&graph.arena, n, 0)
    open_table(&graph.edges, 4 * n)
    for at in range(n):
        size, bits = scopes.sizes[at], log2(scopes.sizes[at])
        graph.vertices[at] = Vertex(
            graph.heap, 0, 0, at, True, False, 1 if graph.number & 1 else size, 0, 0, bits, bits, 0
        )
    for at in range(next_turn(scopes, -1) + 1, scopes.n_queued):
        graph.vertices[scopes.queue[at]].waiting = scopes.queue[at] >= scopes.n_late
    for at in range(scopes.n_tables):
        join_all(graph, scopes.tables[at].vertices, scopes.tables[at].n)
    for at in range(n):
        graph.n_heap += 1
        rescore(graph, at)
    return 0


cdef int find_order(const Scopes* scopes, int number, double bound, int* order, Trial* trial) except -1 nogil:
    """Run trial `number`, but once its cells pass `bound`, list the other vertices as they lie.

    Even trials weigh fill by numbers of states.
    """
    cdef Graph graph
    cdef Vertex* vertex
    cdef int rank, neighbour, late, turn = next_turn(scopes, -1)
    cdef double cells
    memset(&graph, 0, sizeof(Graph))
    graph.number, graph.n_held, trial.cells = number, scopes.n_late, 0
    try:
        fill_graph(&graph, scopes)
        for rank in range(scopes.n_vertices):
            if graph.n_held == graph.n_heap:
                graph.n_held = 0
                for late in range(scopes.n_late):
                    rescore(&graph, late)
            order[rank], graph.n_heap = graph.heap[0], graph.n_heap - 1
            settle(&graph, graph.heap[graph.n_heap], 0)
            vertex, cells = &graph.vertices[order[rank]], scopes.sizes[order[rank]]
            drop_eliminated(&graph, vertex)
            for neighbour in vertex.neighbours[:vertex.listed]:
                cells *= scopes.sizes[neighbour]
            trial.cells += cells
            if scopes.loads != NULL:
                scopes.loads[order[rank]] += cells
                for neighbour in vertex.neighbours[:vertex.listed]:
                    scopes.loads[neighbour] += cells
            if trial.cells > bound:
                memcpy(order + rank + 1, graph.heap, graph.n_heap * sizeof(int))
                break
            eliminate(&graph, order[rank])
            if turn < scopes.n_queued and order[rank] == scopes.queue[turn]:
                turn = next_turn(scopes, turn)
                if turn < scopes.n_queued:
                    graph.vertices[scopes.queue[turn]].waiting = False
                    rescore(&graph, scopes.queue[turn])
    finally:
        release(&graph.arena)
        close_table(&graph.edges)
    trial.work = graph.work
    return 0
