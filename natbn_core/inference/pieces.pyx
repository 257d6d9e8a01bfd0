"""NATs cut into pieces at gate variables, and the arithmetic of a piece.

Each active cause draws a level, a dual gate takes the highest and a direct gate the lowest. Nothing is
subtracted, so a tiny probability keeps all its digits.
"""

import numpy as np

from libc.math cimport exp, log
from libc.string cimport memcpy, memset

from natbn_core.common.arena cimport Arena, release, take, take_doubles, take_ints
from natbn_core.inference.semiring cimport certain, encoded, out_of_range, plus, times


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(sweep_up)"
    void sweep_up(Lanes* lanes)


cdef int read_gates(Piece* nat, object gates, const int* causes, int n_causes, int effect, const int* sizes,
                    Arena* arena) except -1:
    """Check and copy a `Gates`, as one piece."""
    cdef const int[:, ::1] inputs = gates.inputs
    cdef const unsigned char[::1] direct = gates.direct
    cdef const int[::1] inactive = gates.inactive, order = gates.order, first_row = gates.first_row
    cdef const double[:, ::1] rows = gates.rows
    cdef int leaves = len(first_row) - 1, levels = sizes[effect], at, side, node
    if not (
        max(1, n_causes) <= leaves <= n_causes + 1 and len(inactive) == n_causes and first_row[0] == 0
        and len(inputs) == len(direct) == leaves - 1 and inputs.shape[1] == 2
        and len(rows) == first_row[leaves] and rows.shape[1] == levels and sorted(order) == list(range(levels))
    ):
        raise ValueError("the gates' arrays do not fit their family")
    cdef Node* nodes = <Node*>take(arena, 2 * leaves - 1, sizeof(Node))
    cdef int* level_of = take_ints(arena, levels, 0)
    cdef int* taken = take_ints(arena, 2 * leaves, False)
    for at in range(leaves):
        nodes[at] = Node(-1, -1, False, -1, 1, first_row[at], -1)
        if at < n_causes:
            nodes[at].variable, nodes[at].inactive = causes[at], inactive[at]
        if first_row[at + 1] - first_row[at] != (sizes[causes[at]] if at < n_causes else 1):
            raise ValueError("a leaf needs a row for each state")
    for at in range(leaves - 1):
        for side in range(2):
            node = inputs[at, side]
            if not 0 <= node < leaves + at or taken[node]:
                raise ValueError("the gates are no tree")
            taken[node] = True
        nodes[leaves + at] = Node(inputs[at, 0], inputs[at, 1], direct[at], -1, 1, -1, -1)
    for at in range(levels):
        level_of[order[at]] = at
    cdef double* copy = take_doubles(arena, len(rows) * levels)
    memcpy(copy, &rows[0, 0], len(rows) * levels * sizeof(double))
    for at in range(n_causes):
        if not 0 <= inactive[at] < sizes[causes[at]]:
            raise ValueError("an inactive state is out of range")
        memset(copy + <size_t>(first_row[at] + inactive[at]) * levels, 0, levels * sizeof(double))
    nat[0] = Piece(nodes, 2 * leaves - 1, levels, copy, level_of, effect, levels, 1, 1)
    return 0


cdef struct Place:  # What cutting knows of a node.
    bint leaky, under_direct
    int size  # The states that its gate variable would have.
    double cells  # The configurations of the hidden inputs between it and the cuts below.
    int own  # The piece whose root it is, or -1.
    int owner, slot  # The piece that reads it, and its index there.


cdef void size_gate_variables(const Piece* nat, Place* places) noexcept nogil:
    """Having no active cause needs a state of its own only below a direct gate, and never above the leak."""
    cdef int at
    cdef const Node* node
    for at in range(nat.n_nodes):
        node = &nat.nodes[at]
        places[at] = Place(node.variable < 0, False, 0, 1, -1, 0, 0)
        if node.left >= 0:
            places[at].leaky = places[node.left].leaky or places[node.right].leaky
    for at in reversed(range(nat.n_nodes)):
        node = &nat.nodes[at]
        places[at].size = max(2, nat.levels + (places[at].under_direct and not places[at].leaky))
        if node.left >= 0:
            places[node.left].under_direct = places[node.right].under_direct = node.direct or places[at].under_direct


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
            if larger.cells * smaller.cells * places[at].size > grain and larger.cells > larger.size:
                larger.own, larger.cells = count, larger.size
                count += 1
            larger, smaller = smaller, larger
        places[at].cells = larger.cells * smaller.cells
    places[nat.n_nodes - 1].own = count
    return count + 1


cdef int cut(const Piece* nat, const int* spans, double grain, int first_variable, Piece* pieces,
             Arena* arena) except -1 nogil:
    """Cut a NAT wherever that shrinks a table of more than `grain` cells, and return the number of pieces.

    `spans` has each variable's states, or 1 if it is observed. Piece p sets gate variable `first_variable + p`,
    but the last sets the effect. There are no more pieces than nodes.
    """
    cdef Place* places = <Place*>take(arena, nat.n_nodes, sizeof(Place))
    size_gate_variables(nat, places)
    cdef int count = choose_cuts(nat, spans, grain, places), at, home
    cdef Place* place
    cdef Node node
    for at in reversed(range(nat.n_nodes)):
        place, node = &places[at], nat.nodes[at]
        home = place.owner if place.own < 0 else place.own
        if place.own >= 0:
            pieces[home] = Piece(NULL, 0, nat.levels, nat.rows, NULL, first_variable + home, place.size, place.size, 1)
            if home < count - 1:
                pieces[place.owner].n_nodes += 1
        pieces[home].n_nodes += 1
        if node.left >= 0:
            places[node.left].owner = places[node.right].owner = home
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
            node = Node(-1, -1, False, first_variable + place.own, place.size, -1, -1)
            place.slot = append(&pieces[place.owner], node)
    return count


cdef inline int append(Piece* piece, Node node) noexcept nogil:
    piece.nodes[piece.n_nodes] = node
    piece.n_nodes += 1
    piece.cells *= node.span
    return piece.n_nodes - 1


cdef int make_lanes(Lanes* lanes, size_t nodes, size_t levels, Arena* arena) except -1 nogil:
    """Room for pieces of up to so many nodes and levels."""
    cdef size_t width = max(1, min(64, <Py_ssize_t>((1 << 17) // (nodes * (levels + 1) + 1))))
    lanes.width = width
    lanes.states = <int*>take(arena, nodes * width, sizeof(int))
    lanes.values = take_doubles(arena, nodes * (levels + 1) * width)
    lanes.slopes = take_doubles(arena, nodes * (levels + 1) * width)
    lanes.mass = take_doubles(arena, (levels + 1) * width)
    lanes.sums = take_doubles(arena, 2 * width)
    return 0


cdef inline size_t row_of(const Lanes* lanes, size_t node, int level) noexcept nogil:
    return (node * (lanes.piece.levels + 1) + level) * lanes.width


cdef inline void read_input(Lanes* lanes, int at, bint logs) noexcept nogil:
    cdef Node node = lanes.piece.nodes[at]
    cdef int levels = lanes.piece.levels, level, lane
    cdef const int* states = lanes.states + at * lanes.width
    cdef const double* column
    cdef double* values
    for level in range(levels + 1):
        values = lanes.values + row_of(lanes, at, level)
        if node.first_row < 0 or level == levels:
            for lane in range(lanes.used):
                values[lane] = certain(states[lane] == (level if node.first_row < 0 else node.inactive), logs)
        else:
            column = lanes.piece.rows + <size_t>node.first_row * levels + level
            for lane in range(lanes.used):
                values[lane] = encoded(column[states[lane] * levels], logs)


cdef inline void combine(Lanes* lanes, int at, bint logs) noexcept nogil:
    """A gate gives a level if one input does, and the other gives a level that yields to it, or none."""
    cdef Node node = lanes.piece.nodes[at]
    cdef int levels = lanes.piece.levels, step, level, lane
    cdef double* yields_a = lanes.sums
    cdef double* yields_b = lanes.sums + lanes.width
    cdef const double* a = lanes.values + row_of(lanes, node.left, levels)
    cdef const double* b = lanes.values + row_of(lanes, node.right, levels)
    cdef double* out = lanes.values + row_of(lanes, at, levels)
    for lane in range(lanes.used):
        yields_a[lane], yields_b[lane], out[lane] = a[lane], b[lane], times(a[lane], b[lane], logs)
    for step in range(levels):
        level = levels - 1 - step if node.direct else step
        a, b = lanes.values + row_of(lanes, node.left, level), lanes.values + row_of(lanes, node.right, level)
        out = lanes.values + row_of(lanes, at, level)
        for lane in range(lanes.used):
            yields_b[lane] = plus(yields_b[lane], b[lane], logs)
            out[lane] = plus(times(a[lane], yields_b[lane], logs), times(b[lane], yields_a[lane], logs), logs)
            yields_a[lane] = plus(yields_a[lane], a[lane], logs)


cdef inline void sweep_nodes(Lanes* lanes, bint logs) noexcept nogil:
    cdef int at
    for at in range(lanes.piece.n_nodes):
        if lanes.piece.nodes[at].left < 0:
            read_input(lanes, at, logs)
        else:
            combine(lanes, at, logs)


cdef void sweep_up_body "sweep_up_body"(void* job) noexcept nogil:
    if (<Lanes*>job).logs:
        sweep_nodes(<Lanes*>job, True)
    else:
        sweep_nodes(<Lanes*>job, False)


cdef const double* evaluate(Lanes* lanes, bint logs) noexcept nogil:
    """The output's distribution, as (levels, width), given the states in the lanes."""
    cdef double* root = lanes.values + row_of(lanes, lanes.piece.n_nodes - 1, 0)
    cdef int lane, levels = lanes.piece.levels
    lanes.logs = logs
    sweep_up(lanes)
    if lanes.piece.size == levels:
        for lane in range(lanes.used):
            root[lane] = plus(root[lane], root[levels * lanes.width + lane], logs)
    return root


cdef void pass_slopes(Lanes* lanes, int gate, int own, int other, bint logs) noexcept nogil:
    """The chain rule through `combine`, for one input."""
    cdef int levels = lanes.piece.levels, width = lanes.width, lane, step, at
    cdef int first = (levels - 1) * width if lanes.piece.nodes[gate].direct else 0
    cdef int stride = -width if lanes.piece.nodes[gate].direct else width
    cdef const double* above = lanes.slopes + row_of(lanes, gate, 0)
    cdef const double* beside = lanes.values + row_of(lanes, other, 0)
    cdef double* slopes = lanes.slopes + row_of(lanes, own, 0)
    cdef double yields, overruled
    for lane in range(lanes.used):
        yields, overruled = beside[levels * width + lane], certain(False, logs)
        for step in range(levels):
            at = first + step * stride + lane
            yields = plus(yields, beside[at], logs)
            slopes[at] = times(above[at], yields, logs)
        for step in reversed(range(levels)):
            at = first + step * stride + lane
            slopes[at] = plus(slopes[at], overruled, logs)
            overruled = plus(overruled, times(above[at], beside[at], logs), logs)
        at = levels * width + lane
        slopes[at] = plus(overruled, times(above[at], beside[at], logs), logs)


cdef void sweep_down(Lanes* lanes, bint logs) noexcept nogil:
    cdef const Piece* piece = lanes.piece
    cdef const double* root = evaluate(lanes, logs)
    cdef double* slopes = lanes.slopes + row_of(lanes, piece.n_nodes - 1, 0)
    cdef int level, lane, at
    for level in range(piece.levels + 1):
        for lane in range(lanes.used):
            at = level * lanes.width + lane
            if level == piece.size:
                slopes[at] = slopes[lane]
            elif lanes.mass[at] == 0 or root[at] == certain(False, logs):
                slopes[at] = certain(False, logs)
            else:
                slopes[at] = log(lanes.mass[at]) - root[at] if logs else lanes.mass[at] / root[at]
    for at in reversed(range(piece.n_nodes)):
        if piece.nodes[at].left >= 0:
            pass_slopes(lanes, at, piece.nodes[at].left, piece.nodes[at].right, logs)
            pass_slopes(lanes, at, piece.nodes[at].right, piece.nodes[at].left, logs)


cdef void count_levels(Lanes* lanes, double* counts) noexcept nogil:
    """Share the lanes' mass among the levels that each leaf may have drawn. `counts` is shaped as the rows."""
    cdef const Node* node
    cdef int at, level, lane, state, levels = lanes.piece.levels
    cdef size_t row
    cdef double share
    out_of_range()
    sweep_down(lanes, False)
    if out_of_range():
        sweep_down(lanes, True)
    for at in range(lanes.piece.n_nodes):
        node = &lanes.piece.nodes[at]
        for level in range(levels if node.first_row >= 0 else 0):
            row = row_of(lanes, at, level)
            for lane in range(lanes.used):
                state = lanes.states[at * lanes.width + lane]
                if state != node.inactive:
                    share = times(lanes.values[row + lane], lanes.slopes[row + lane], lanes.logs)
                    counts[<size_t>(node.first_row + state) * levels + level] += exp(share) if lanes.logs else share


cdef void load_configurations(const Piece* piece, const int* states, Lanes* lanes, size_t first) noexcept nogil:
    """Fill the lanes with the rows of the piece's table from `first` on. The last input varies fastest."""
    cdef size_t period = 1, phase
    cdef int at, lane, state
    cdef const Node* node
    lanes.piece, lanes.used = piece, min(<size_t>lanes.width, <size_t>piece.cells // piece.span - first)
    for at in reversed(range(piece.n_nodes)):
        node = &piece.nodes[at]
        if node.span > 1:
            state, phase = first // period % node.span, first % period
            for lane in range(lanes.used):
                lanes.states[at * lanes.width + lane] = state
                phase += 1
                if phase == period:
                    state, phase = state + 1 if state + 1 < node.span else 0, 0
            period *= node.span
        elif node.left < 0:
            state = states[node.variable] if node.variable >= 0 else 0
            for lane in range(lanes.used):
                lanes.states[at * lanes.width + lane] = state


cdef inline int output_level(const Piece* piece, const int* states, int column) noexcept nogil:
    if piece.level_of == NULL:
        return column
    return piece.level_of[column if piece.span > 1 else states[piece.output]]


cdef void tabulate(const Piece* piece, const int* states, Lanes* lanes, bint logs, double* table) noexcept nogil:
    """Write the piece as a table over its hidden inputs and output. `states` holds the observed ones."""
    cdef size_t first = 0
    cdef int column, lane, start
    cdef const double* root
    while first * piece.span < piece.cells:
        load_configurations(piece, states, lanes, first)
        root = evaluate(lanes, logs)
        for column in range(piece.span):
            start = output_level(piece, states, column) * lanes.width
            for lane in range(lanes.used):
                table[(first + lane) * piece.span + column] = root[start + lane]
        first += lanes.used


cdef void count_table(const Piece* piece, const int* states, Lanes* lanes, const double* table,
                      double* counts) noexcept nogil:
    """`count_levels` for the mass in a table of the shape that `tabulate` writes."""
    cdef size_t first = 0
    cdef int column, lane, start
    while first * piece.span < piece.cells:
        load_configurations(piece, states, lanes, first)
        memset(lanes.mass, 0, piece.size * lanes.width * sizeof(double))
        for column in range(piece.span):
            start = output_level(piece, states, column) * lanes.width
            for lane in range(lanes.used):
                lanes.mass[start + lane] = table[(first + lane) * piece.span + column]
        count_levels(lanes, counts)
        first += lanes.used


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
        for at in range(cut(&nat, &sizes[0], grain, count, pieces, &arena)):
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
