"""NATs cut into pieces at gate variables.

Once the effect is seen, a gate variable need only tell apart what the rest of the tree can: at most whether its level
lies below, at or above the effect's, or no cause is active. Where one state is left, the NAT factorises, as a noisy-OR
that is off does (Heckerman, "A Tractable Inference Algorithm for Diagnosing Multiple Diseases").
"""

import numpy as np

from natbn_core.common.arena cimport release, take, take_ints
from natbn_core.inference.pieces cimport Lanes, Node, make_lanes, read_gates, tabulate


cdef inline int gate_side(int a, int b, bint direct) noexcept nogil:
    return min(a, b) if direct or a == NONE or b == NONE else max(a, b)


cdef inline bint can_be(const Piece* nat, int seen, const Place* place, int side) noexcept nogil:
    return seen > 0 if side == BELOW else seen < nat.levels - 1 if side == ABOVE else side == AT or not place.leaky


cdef void merge_sides(const Piece* nat, int seen, const Place* gate, bint direct, const Place* other,
                      Place* own) noexcept nogil:
    """An input's sides share a state if they give the gate the same state, whatever the other input gives."""
    cdef int[SIDES] outcomes  # By state: a digit for each side of the other input.
    cdef int side, beside, outcome, state
    own.size = 0
    for side in range(SIDES):
        outcome = state = 0
        for beside in range(SIDES if can_be(nat, seen, own, side) else 0):
            if can_be(nat, seen, other, beside):
                outcome = 8 * outcome + gate.state_of[gate_side(side, beside, direct)] + 1
        while state < own.size and outcomes[state] != outcome:
            state += 1
        own.state_of[side] = state if outcome else -1
        if outcome and state == own.size:
            outcomes[state], own.size = outcome, state + 1


cdef Place* survey(const Piece* nat, int seen, Arena* arena) except NULL nogil:
    """The size of each node's gate variable, if the effect has the level `seen`, which is -1 if that is not known.

    Then having no active cause needs a state of its own only below a direct gate, and never above the leak.
    """
    cdef Place* places = <Place*>take(arena, nat.n_nodes, sizeof(Place))
    cdef Place* place
    cdef const Node* node
    cdef int at, side
    for at in range(nat.n_nodes):
        node, place = &nat.nodes[at], &places[at]
        place.leaky = node.variable < 0 if node.left < 0 else places[node.left].leaky or places[node.right].leaky
        place.under_direct, place.size, place.cells, place.own, place.owner, place.slot = False, 1, 1, -1, 0, 0
    for side in range(SIDES):
        places[nat.n_nodes - 1].state_of[side] = 0 if side == AT or (side == NONE and seen == 0) else -1
    for at in reversed(range(nat.n_nodes)):
        node, place = &nat.nodes[at], &places[at]
        if seen < 0:
            place.size = max(2, nat.levels + (place.under_direct and not place.leaky))
        if node.left >= 0:
            places[node.left].under_direct = places[node.right].under_direct = node.direct or place.under_direct
            if seen >= 0:
                merge_sides(nat, seen, place, node.direct, &places[node.right], &places[node.left])
                merge_sides(nat, seen, place, node.direct, &places[node.left], &places[node.right])
    return places


cdef int factorises(const Piece* nat, int seen, Arena* arena) except -1 nogil:
    """Whether the effect has the level `seen` just if each active leaf gives it."""
    cdef const Place* places = survey(nat, seen, arena)
    cdef const Place* place
    for place in places[:nat.n_nodes]:
        if place.size > 1 or place.state_of[BELOW] >= 0 or place.state_of[ABOVE] >= 0:
            return False
        if place.state_of[NONE] < 0 and not place.leaky:
            return False
    return True


cdef int choose_cuts(const Piece* nat, const int* spans, double grain, Place* places) noexcept nogil:
    cdef int at, _turn, count = 0
    cdef const Node* node
    cdef Place* larger
    cdef Place* smaller
    for at in range(nat.n_nodes):
        node = &nat.nodes[at]
        if node.left < 0:
            places[at].cells = spans[node.variable] if node.variable >= 0 else 1
            continue
        larger, smaller = &places[node.left], &places[node.right]
        if larger.cells < smaller.cells:
            larger, smaller = smaller, larger
        for _turn in range(2):
            if larger.cells > larger.size and (
                larger.size == 1 or larger.cells * smaller.cells * places[at].size > grain
            ):
                larger.own, larger.cells = count, larger.size
                count += 1
            larger, smaller = smaller, larger
        places[at].cells = larger.cells * smaller.cells
    places[nat.n_nodes - 1].own = count
    return count + 1


cdef int map_levels(const Place* place, int seen, Piece* piece, Node* reader, Arena* arena) except -1 nogil:
    """Tell a piece which levels its gate variable merges, and that variable's reader a level for each state."""
    cdef int* state_of = take_ints(arena, piece.levels + 1 + place.size, 0)
    cdef int* stands_for = state_of + piece.levels + 1
    cdef int level, side
    for level in range(piece.levels + 1):
        side = NONE if level == piece.levels else BELOW if level < seen else AT if level == seen else ABOVE
        state_of[level] = place.state_of[side]
        if state_of[level] >= 0:
            stands_for[state_of[level]] = level
    piece.state_of, reader.stands_for = state_of, stands_for
    return 0


cdef int cut(const Piece* nat, int seen, const int* spans, double grain, int first_variable, Piece* pieces,
             Arena* arena) except -1 nogil:
    """Cut a NAT wherever it factorises, or that shrinks a table of more than `grain` cells. Returns the pieces' count.

    `seen` is as in `survey`. `spans` has each variable's states, or 1 if it is observed. The last piece sets the
    effect. Those others that have several states set the gate variables from `first_variable` on, in order.
    There are no more pieces than nodes.
    """
    cdef Place* places = survey(nat, seen, arena)
    cdef int count = choose_cuts(nat, spans, grain, places), at, home
    cdef Place* place
    cdef Node node
    for at in reversed(range(nat.n_nodes)):
        place, node = &places[at], nat.nodes[at]
        home = place.owner if place.own < 0 else place.own
        if place.own >= 0:
            pieces[home] = Piece(NULL, 0, nat.levels, nat.rows, NULL, NULL, -1, place.size, place.size, 1)
            if home < count - 1:
                pieces[place.owner].n_nodes += 1
        pieces[home].n_nodes += 1
        if node.left >= 0:
            places[node.left].owner = places[node.right].owner = home
    for home in range(count - 1):
        if pieces[home].size > 1:
            pieces[home].output, first_variable = first_variable, first_variable + 1
    pieces[count - 1].output, pieces[count - 1].span = nat.output, spans[nat.output]
    pieces[count - 1].level_of, pieces[count - 1].size = nat.level_of, nat.levels
    for home in range(count):
        pieces[home].nodes = <Node*>take(arena, pieces[home].n_nodes, sizeof(Node))
        pieces[home].n_nodes, pieces[home].cells = 0, pieces[home].span
    for at in range(nat.n_nodes):
        place, node = &places[at], nat.nodes[at]
        if node.left >= 0:
            node.left, node.right = places[node.left].slot, places[node.right].slot
        elif node.variable >= 0:
            node.span = spans[node.variable]
        place.slot = append(&pieces[place.owner if place.own < 0 else place.own], node)
        if 0 <= place.own < count - 1:
            node = Node(-1, -1, False, pieces[place.own].output, place.size, -1, -1, NULL)
            if seen >= 0:
                map_levels(place, seen, &pieces[place.own], &node, arena)
            place.slot = append(&pieces[place.owner], node)
    return count


cdef inline int append(Piece* piece, Node node) noexcept nogil:
    piece.nodes[piece.n_nodes] = node
    piece.n_nodes += 1
    piece.cells *= node.span
    return piece.n_nodes - 1


def piece_tables(gates, shape, double grain, check):
    """A NAT as (inputs, table) for each piece. `check` sees each table's shape before it is allocated.

    `shape` has the states of each cause and the effect, which are variables 0, 1, ... Piece p sets
    variable `len(shape) + p`, but the last sets the effect. Axes of one state are left out.
    """
    cdef const int[::1] sizes = np.array(shape, np.int32), causes = np.arange(len(shape), dtype=np.int32)
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Piece nat
    cdef Piece* pieces
    cdef Lanes lanes
    cdef double[::1] cells
    cdef const int* states
    cdef int at, count = len(sizes)
    if min(shape) < 1:
        raise ValueError("every variable needs a state")
    try:
        read_gates(&nat, gates, &causes[0], count - 1, count - 1, &sizes[0], &arena)
        make_lanes(&lanes, nat.n_nodes, nat.levels, &arena)
        states, pieces = take_ints(&arena, count, 0), <Piece*>take(&arena, nat.n_nodes, sizeof(Piece))
        tables = []
        for at in range(cut(&nat, -1, &sizes[0], grain, count, pieces, &arena)):
            axes = {node.variable: node.span for node in pieces[at].nodes[:pieces[at].n_nodes] if node.span > 1}
            check((*axes.values(), pieces[at].span))
            table = np.empty((*axes.values(), pieces[at].span))
            cells = table.reshape(-1)
            with nogil:
                tabulate(&pieces[at], states, &lanes, False, &cells[0])
            tables.append((list(axes), table))
        return tables
    finally:
        release(&arena)
