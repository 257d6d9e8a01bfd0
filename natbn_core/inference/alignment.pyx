"""Wide gates that take their causes in one order.

A gate's inputs commute. If all gates read their causes in the same order, one pass over the causes sums them out, and
carries a gate variable only for each gate that it has begun and not finished. So k findings cost 2^k, however many
causes they share.
"""

import numpy as np

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from natbn_core.common.arena cimport release, take, take_ints
from natbn_core.inference.cutting cimport Place, survey
from natbn_core.inference.pieces cimport Node


cdef extern from * nogil:
    int count_bits "__builtin_popcountll"(uint64_t bits)


cdef int compare(const void* a, const void* b) noexcept nogil:
    return (<Ranked*>a).rank - (<Ranked*>b).rank or (<Ranked*>a).item - (<Ranked*>b).item


cdef void sort_ranked(Ranked* items, size_t count) noexcept nogil:
    """By rank, and then by item. Ranks are at least -1."""
    qsort(items, count, sizeof(Ranked), compare)


cdef int find_causes(const Piece* nat, int seen, const int* spans, Causes* causes, Arena* arena) except -1 nogil:
    """The hidden causes of a NAT, but for those over which it factorises."""
    cdef const Place* places = survey(nat, seen, arena)
    cdef int at, variable
    causes[0] = Causes(0, take_ints(arena, nat.n_nodes, 0))
    for at in range(nat.n_nodes):
        variable = nat.nodes[at].variable
        if variable >= 0 and spans[variable] > 1 and places[at].size > 1:
            causes.variables[causes.n] = variable
            causes.n += 1
    return 0


cdef struct Sweep:  # The causes of some gates, while they are ranked.
    const Causes* gates
    int* ranks
    int count
    int* left  # By gate: its shared causes that have no rank yet.
    int* first  # By variable: where its gates start in `links`.
    int* links
    uint64_t* masks  # By variable: a bit for each of its gates. All 0 if those are too many to tell apart.
    uint64_t begun


cdef int link_gates(Sweep* sweep, int n_gates, int n_variables, Arena* arena) except -1 nogil:
    cdef int* first = take_ints(arena, n_variables + 2, 0)
    cdef int gate, cause
    sweep.masks = <uint64_t*>memset(take(arena, n_variables, 8), 0, 8 * <size_t>n_variables)
    for gate in range(n_gates):
        for cause in sweep.gates[gate].variables[:sweep.gates[gate].n]:
            first[cause + 2] += 1
    for cause in range(n_variables):
        first[cause + 2] += first[cause + 1]
    sweep.first, sweep.links = first, take_ints(arena, first[n_variables + 1], 0)
    for gate in range(n_gates):
        for cause in sweep.gates[gate].variables[:sweep.gates[gate].n]:
            sweep.links[first[cause + 1]] = gate
            first[cause + 1] += 1
            sweep.left[gate] += 1
            sweep.masks[cause] |= <uint64_t>1 << gate if n_gates <= 64 else 0
    return 0


cdef inline void rank_next(Sweep* sweep, int cause) noexcept nogil:
    cdef int at
    sweep.ranks[cause], sweep.count = sweep.count, sweep.count + 1
    for at in range(sweep.first[cause], sweep.first[cause + 1]):
        sweep.left[sweep.links[at]] -= 1


cdef void rank_ready(Sweep* sweep, int gate) noexcept nogil:
    """Rank the causes of a gate that begin no other."""
    cdef int cause
    for cause in sweep.gates[gate].variables[:sweep.gates[gate].n]:
        if sweep.ranks[cause] < 0 and not sweep.masks[cause] & ~sweep.begun:
            rank_next(sweep, cause)


cdef uint64_t reach_of(const Sweep* sweep, int gate) noexcept nogil:
    """The gates that finishing this one would begin."""
    cdef uint64_t reach = 0
    cdef int cause
    for cause in sweep.gates[gate].variables[:sweep.gates[gate].n]:
        reach |= sweep.masks[cause] if sweep.ranks[cause] < 0 else 0
    return reach & ~sweep.begun


cdef int rank_causes(const Causes* gates, int n_gates, int* ranks, int n_variables, Arena* arena) except -1 nogil:
    """Number the causes in `ranks`, which holds -1 for each variable, so that few gates are unfinished at once.

    The causes of one gate alone come first, since they join nothing. Then the gate that begins the fewest others is
    finished. Before another is begun, every cause is taken that needs none.
    """
    cdef Sweep sweep = Sweep(gates, ranks, 0, take_ints(arena, n_gates, 0), NULL, NULL, NULL, 0)
    cdef int gate, cause, chosen
    cdef int64_t cost, least
    link_gates(&sweep, n_gates, n_variables, arena)
    for cause in range(n_variables):
        if sweep.first[cause + 1] - sweep.first[cause] == 1:
            rank_next(&sweep, cause)
    while True:
        chosen, least = -1, 0
        for gate in range(n_gates):
            if sweep.left[gate]:
                cost = (<int64_t>count_bits(reach_of(&sweep, gate)) << 32 if n_gates <= 64 else 0) + sweep.left[gate]
                if chosen < 0 or cost < least:
                    chosen, least = gate, cost
        if chosen < 0:
            return 0
        for cause in gates[chosen].variables[:gates[chosen].n]:
            if ranks[cause] < 0 and sweep.masks[cause] & ~sweep.begun:
                for gate in range(n_gates):
                    rank_ready(&sweep, gate)
                sweep.begun |= sweep.masks[cause]
        rank_ready(&sweep, chosen)


def order_causes(gates, int n_variables):
    """The causes of some gates, each a list of variables, as `rank_causes` orders them."""
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Causes* causes
    cdef int[::1] ranks = np.full(n_variables, -1, np.int32)
    cdef int gate, at
    try:
        causes = <Causes*>take(&arena, len(gates), sizeof(Causes))
        for gate, own in enumerate(gates):
            if not 0 <= min(own) <= max(own) < n_variables or len(set(own)) < len(own):
                raise ValueError("a cause is out of range, or listed twice")
            causes[gate] = Causes(len(own), take_ints(&arena, len(own), 0))
            for at in range(len(own)):
                causes[gate].variables[at] = own[at]
        rank_causes(causes, len(gates), &ranks[0], n_variables, &arena)
    finally:
        release(&arena)
    return np.argsort(ranks)[np.count_nonzero(ranks.base < 0):].tolist()


cdef struct Joint:  # A subtree of the new NAT, on the stack of the gate that it belongs to.
    int below, height


cdef inline int join_top(Piece* joined, Joint* joints, int top, bint direct) noexcept nogil:
    cdef int under = joints[top].below
    joined.nodes[joined.n_nodes] = Node(under, top, direct, -1, 1, -1, -1, NULL)
    joints[joined.n_nodes] = Joint(joints[under].below, joints[under].height + 1)
    joined.n_nodes += 1
    return joined.n_nodes - 1


cdef int rejoin(const Piece* nat, const int* ranks, bint balanced, Piece* joined, Arena* arena) except -1 nogil:
    """The same NAT, with each gate of many inputs joined anew in the order of their last causes' ranks.

    The inputs form a chain or a `balanced` tree. Those with no ranked cause come first, in a subtree of their own.
    """
    cdef int n = nat.n_nodes, at, top, gate, count = 0
    cdef int* last = take_ints(arena, n, -1)
    cdef int* gates = take_ints(arena, n, n - 1)  # By node: the highest node of the gate that it feeds.
    cdef int* stacks = take_ints(arena, n, -1)  # By such a highest node.
    cdef Ranked* inputs = <Ranked*>take(arena, n, sizeof(Ranked))
    cdef Joint* joints = <Joint*>take(arena, n, sizeof(Joint))
    cdef const Node* node
    cdef Ranked item
    for at in range(n):
        node = &nat.nodes[at]
        last[at] = max(last[node.left], last[node.right]) if node.left >= 0 else (
            ranks[node.variable] if node.variable >= 0 else -1
        )
    for at in reversed(range(n)):
        node, gate = &nat.nodes[at], gates[at]
        if node.left < 0 or node.direct != nat.nodes[gate].direct or at == n - 1:
            inputs[count], count, gate = Ranked(last[at], at), count + 1, at
        if node.left >= 0:
            gates[node.left] = gates[node.right] = gate
    sort_ranked(inputs, count)  # A gate now follows all of its inputs.
    joined[0] = nat[0]
    joined.nodes, joined.n_nodes = <Node*>take(arena, n, sizeof(Node)), 0
    for item in inputs[:count]:
        top, gate = stacks[item.item], gates[item.item]
        if top < 0:
            top, joined.nodes[joined.n_nodes] = joined.n_nodes, nat.nodes[item.item]
            joined.n_nodes += 1
        else:
            while joints[top].below >= 0:
                top = join_top(joined, joints, top, nat.nodes[item.item].direct)
        joints[top] = Joint(stacks[gate], 0 if item.rank >= 0 else n)
        while item.item < n - 1 and joints[top].below >= 0 and (
            not balanced or joints[joints[top].below].height <= joints[top].height or item.rank < 0
        ):
            top = join_top(joined, joints, top, nat.nodes[gate].direct)
        stacks[gate] = top
    return 0


cdef int* find_above(const Piece* nat, Arena* arena) except NULL nogil:
    """By node: the gate that it feeds, or -1."""
    cdef int* above = take_ints(arena, nat.n_nodes, -1)
    cdef int at
    for at in range(nat.n_nodes):
        if nat.nodes[at].left >= 0:
            above[nat.nodes[at].left] = above[nat.nodes[at].right] = at
    return above
