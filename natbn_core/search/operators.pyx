"""The kinds of move that a search can propose for a node.

An operator gets families from `neighbours.pyx` and `parents.pyx`, and changes nothing that threads share. It must keep
to the rules, as `promising` and `improved` do: when a move is made, only its gain, cycles and cells are checked again.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memset

from natbn_core.common.bits cimport next_item, put_in, take_out
from natbn_core.common.ranking cimport Entry
from natbn_core.common.splitmix cimport Random
from natbn_core.nat.tree cimport Layout, n_states
from natbn_core.search.family cimport EXPLORED, FITTED, POLISHED, Depth, Family
from natbn_core.search.guesses cimport guessed_gain, is_small, promising
from natbn_core.search.neighbours cimport added, adopted, deepened, removed
from natbn_core.search.parents cimport improved, joined, overtaken, past_a_loss
from natbn_core.search.reordering cimport best_reordering, forced_reordering
from natbn_core.search.rules cimport is_required
from natbn_core.search.scorer cimport Scoring, latest, worth
from natbn_core.search.state cimport Change, Graph, below, copy_graph, is_last, make, mark_around


cdef int offer(Scoring s, const Graph* graph, Change* change, Family* family, Family* other) except -1 nogil:
    """Take one new family or two, if they gain more than the change so far."""
    cdef double gain = worth(s, family) - graph.families[family.child].score
    if other != NULL:
        gain += worth(s, other) - graph.families[other.child].score
    if gain > change.gain + s.scorer.tolerance:
        change.n, change.gain, change.families[0], change.families[1] = 1 + (other != NULL), gain, family, other
    return 0


cdef inline Family* own_family(Scoring s, const Request* request) noexcept nogil:
    return latest(s, request.graph.families[request.nodes[0]])


cdef bint suits(Scoring s, const Family* family) noexcept nogil:
    cdef const Layout* layout = &family.nat.layout
    cdef bint alike = layout.n_causes == family.n_parents and layout.n_levels == s.records.sizes[family.child]
    cdef int at
    for at in range(family.n_parents * alike):
        alike &= n_states(layout, at) == s.records.sizes[family.members[at]]
    return alike


cdef int adopt(Scoring s, const Request* request, Change* change) except -1 nogil:
    cdef const Family* given = request.graph.families[request.nodes[0]]
    if given.nat != NULL and not suits(s, given):
        with gil:
            raise ValueError("a NAT does not suit the records")
    cdef Family* family = adopted(s, given)
    cdef size_t n_bytes = s.rules.words * sizeof(uint64_t)
    if family.score == -INFINITY and s.scorer.only_nats:  # It is too large for a NAT, and must lose parents.
        family = improved(s, family, <uint64_t*> memset(s.scratch.take(1, n_bytes), 0xff, n_bytes))
    change.n, change.bar, change.families[0] = 1, -INFINITY, family
    return 0


cdef int polish_tree(Scoring s, const Request* request, Change* change) except -1 nogil:
    return offer(s, request.graph, change, deepened(s, own_family(s, request), POLISHED, 0), NULL)


cdef int change_arc(Scoring s, const Request* request, Change* change) except -1 nogil:
    cdef const Graph* graph = request.graph
    cdef Family* own = own_family(s, request)
    cdef Family* smaller
    cdef Family* other
    cdef Entry* guesses = <Entry*> s.scratch.take(s.config.most_arc_tries, sizeof(Entry))
    cdef int at, parent
    for at in range(promising(s, own, below(graph, own.child), worth(s, own), s.config.most_arc_tries, guesses)):
        offer(s, graph, change, added(s, own, guesses[at].item, False), NULL)
    for parent in own.members[:own.n_parents]:
        if not is_required(s.rules, parent, own.child):
            smaller, other = removed(s, own, parent), graph.families[parent]
            offer(s, graph, change, smaller, NULL)
            if other.n_parents < s.rules.max_parents and is_last(graph, own, parent):
                if guessed_gain(s, other, own.child) + s.scorer.margin > own.score - smaller.score:
                    offer(s, graph, change, smaller, added(s, other, own.child, False))
    return 0


cdef int join_group(Scoring s, const Request* request, Change* change) except -1 nogil:
    cdef const Graph* graph = request.graph
    cdef Family* family
    cdef int node
    for node in request.nodes[:request.n_nodes]:
        family = joined(s, graph.families[node], request.nodes, request.n_nodes, below(graph, node))
        offer(s, graph, change, family, NULL)
    return 0


cdef int reorder(Scoring s, const Request* request, Change* change) except -1 nogil:
    return best_reordering(s, request.graph, request.nodes[0], change)


cdef const uint64_t* deeper_than(Scoring s, const Graph* graph, int node) except NULL nogil:
    """A node and those after it, in the order of the longest paths that lead to them. Its parents come before it."""
    cdef uint64_t* later = <uint64_t*> s.scratch.zeros(graph.words, sizeof(uint64_t))
    cdef int* depths = <int*> s.scratch.zeros(graph.n, sizeof(int))
    cdef int rank, other, parent
    for rank in reversed(range(graph.n)):
        other = graph.order[rank]
        for parent in graph.families[other].members[:graph.families[other].n_parents]:
            depths[other] = max(depths[other], depths[parent] + 1)
    for other in range(graph.n):
        if depths[other] > depths[node] or depths[other] == depths[node] and other >= node:
            put_in(later, other)
    return later


cdef int grow_to(Scoring s, const Request* request, Change* change, Depth depth) except -1 nogil:
    """All families may do this at once, since each takes its new parents from before it in one order."""
    cdef const uint64_t* later = deeper_than(s, request.graph, request.nodes[0])
    cdef Family* family = deepened(s, own_family(s, request), depth, request.seed)
    return offer(s, request.graph, change, overtaken(s, family, later), NULL)


cdef int grow_nat(Scoring s, const Request* request, Change* change) except -1 nogil:
    return grow_to(s, request, change, FITTED)


cdef int explore_nat(Scoring s, const Request* request, Change* change) except -1 nogil:
    return grow_to(s, request, change, EXPLORED)


cdef int free_nat(Scoring s, const Request* request, Change* change) except -1 nogil:
    cdef Family* family = deepened(s, adopted(s, request.graph.families[request.nodes[0]]), EXPLORED, request.seed)
    family = overtaken(s, family, below(request.graph, family.child))
    return offer(s, request.graph, change, family, NULL)


cdef int refine(Scoring s, const Request* request, Change* change) except -1 nogil:
    cdef const uint64_t* barred = below(request.graph, request.nodes[0])
    cdef Family* family = improved(s, deepened(s, own_family(s, request), POLISHED, 0), barred)
    return offer(s, request.graph, change, improved(s, past_a_loss(s, family, barred), barred), NULL)


cdef int recover(Scoring s, Graph* graph, int forced, Change* change) except -1 nogil:
    """Make a change, and then reorder around it until nothing gains. The node that was `forced` has its turn last."""
    cdef uint64_t* waiting = <uint64_t*> s.scratch.zeros(graph.words, sizeof(uint64_t))
    cdef int node = forced, _
    for _ in range(s.config.most_recovering):
        if change.n and make(graph, change):
            mark_around(graph, change, waiting)
        node = next_item(waiting, graph.words, node + 1)
        node = node if node >= 0 else next_item(waiting, graph.words, 0)
        if node < 0:
            return 0
        take_out(waiting, node)
        best_reordering(s, graph, node, change)
    return change.n and make(graph, change)


cdef int perturb(Scoring s, const Request* request, Change* change) except -1 nogil:
    cdef Graph* graph = copy_graph(request.graph, s.scratch)
    cdef Random random = Random(request.seed, 0)
    cdef int at
    forced_reordering(s, graph, request.nodes[0], &random, change)
    for at in range(change.n):  # The move may have looked bad only for want of a good tree.
        if change.families[at].nat != NULL and is_small(s, change.families[at]):
            change.families[at] = deepened(s, change.families[at], POLISHED, 0)
    recover(s, graph, request.nodes[0], change)
    change.n, change.gain, change.bar = 0, 0, -s.scorer.tolerance  # Ties walk along plateaus.
    for at in range(graph.n):
        if graph.families[at] != request.graph.families[at]:
            change.families[change.n], change.n = graph.families[at], change.n + 1
            change.gain += worth(s, graph.families[at]) - request.graph.families[at].score
    change.n *= change.gain > change.bar
    return 0


@cython.final
cdef class Operator:
    """A kind of move."""

    def __init__(self):
        raise TypeError("the operators are the constants of this module")


cdef Operator operator_of(Propose propose):
    cdef Operator kind = Operator.__new__(Operator)
    kind.propose = propose
    return kind


ADOPT = operator_of(adopt)  # Score a family as it stands.
POLISH = operator_of(polish_tree)  # Move its tree to a local optimum.
CHANGE_ARC = operator_of(change_arc)  # Add, delete or reverse one of its arcs.
JOIN = operator_of(join_group)  # Give one of some nodes all of the others as parents.
REORDER = operator_of(reorder)  # Move a node through the order.
GROW_NAT = operator_of(grow_nat)  # Fit a NAT, and add causes for as long as it may overtake the table.
EXPLORE_NAT = operator_of(explore_nat)  # The same, after a search for its tree, inactive states and order.
FREE_NAT = operator_of(free_nat)  # The same, however far another scorer has searched it.
REFINE = operator_of(refine)  # Polish its tree, and look past a parent that loses.
PERTURB = operator_of(perturb)  # Force a node through the order, and reorder around it.
