"""The arithmetic of a NAT, or of a piece of one.

Each active cause draws a level, a dual gate takes the highest and a direct gate the lowest. Nothing is
subtracted, so a tiny probability keeps all its digits.
"""

from libc.math cimport exp, log
from libc.string cimport memcpy, memset

from natbn_core.common.arena cimport Arena, take, take_doubles, take_ints
from natbn_core.inference.gates cimport MOST_LANES, Shape, gate_output, gate_slopes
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
        nodes[at] = Node(-1, -1, False, -1, 1, first_row[at], -1, NULL)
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
        nodes[leaves + at] = Node(inputs[at, 0], inputs[at, 1], direct[at], -1, 1, -1, -1, NULL)
    for at in range(levels):
        level_of[order[at]] = at
    cdef double* copy = take_doubles(arena, len(rows) * levels)
    memcpy(copy, &rows[0, 0], len(rows) * levels * sizeof(double))
    for at in range(n_causes):
        if not 0 <= inactive[at] < sizes[causes[at]]:
            raise ValueError("an inactive state is out of range")
        memset(copy + <size_t>(first_row[at] + inactive[at]) * levels, 0, levels * sizeof(double))
    nat[0] = Piece(nodes, 2 * leaves - 1, levels, copy, level_of, NULL, effect, levels, 1, 1)
    return 0


cdef int make_lanes(Lanes* lanes, size_t nodes, size_t levels, Arena* arena) except -1 nogil:
    """Room for pieces of up to so many nodes and levels."""
    cdef size_t width = max(1, min(<Py_ssize_t>MOST_LANES, <Py_ssize_t>((1 << 17) // (nodes * (levels + 1) + 1))))
    lanes.width = width
    lanes.states = <int*>take(arena, nodes * width, sizeof(int))
    lanes.values = take_doubles(arena, nodes * (levels + 1) * width)
    lanes.slopes = take_doubles(arena, nodes * (levels + 1) * width)
    lanes.mass = take_doubles(arena, (levels + 1) * width)
    lanes.merged = take_doubles(arena, (levels + 1) * width)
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


cdef inline Shape shape_of(const Lanes* lanes, bint logs) noexcept nogil:
    return Shape(lanes.piece.levels, lanes.width, lanes.used, logs)


cdef inline void combine(Lanes* lanes, int at, bint logs) noexcept nogil:
    cdef const Node* node = &lanes.piece.nodes[at]
    gate_output(shape_of(lanes, logs), node.direct, lanes.values + row_of(lanes, node.left, 0),
                lanes.values + row_of(lanes, node.right, 0), lanes.values + row_of(lanes, at, 0))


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


cdef const double* merge_levels(Lanes* lanes, const double* root, bint logs) noexcept nogil:
    cdef int level, lane, at, state
    for at in range(lanes.piece.size * lanes.width):
        lanes.merged[at] = certain(False, logs)
    for level in range(lanes.piece.levels + 1):
        state = lanes.piece.state_of[level]
        for lane in range(lanes.used if state >= 0 else 0):
            at = state * lanes.width + lane
            lanes.merged[at] = plus(lanes.merged[at], root[level * lanes.width + lane], logs)
    return lanes.merged


cdef const double* evaluate(Lanes* lanes, bint logs) noexcept nogil:
    """The output's distribution, as (size, width), given the states in the lanes."""
    cdef double* root = lanes.values + row_of(lanes, lanes.piece.n_nodes - 1, 0)
    cdef int lane, levels = lanes.piece.levels
    lanes.logs = logs
    sweep_up(lanes)
    if lanes.piece.state_of != NULL:
        return merge_levels(lanes, root, logs)
    if lanes.piece.size == levels:
        for lane in range(lanes.used):
            root[lane] = plus(root[lane], root[levels * lanes.width + lane], logs)
    return root


cdef void mix_causes(const Piece* nat, const double* marginals, const Py_ssize_t* first_state, Lanes* lanes,
                     double* effect) noexcept nogil:
    """The distribution of a whole NAT's effect, by state, if its causes are independent and have these marginals."""
    cdef const Node* node
    cdef int at, level, state, levels = nat.levels
    cdef double weight
    lanes.piece, lanes.used = nat, 1
    for at in range(nat.n_nodes):
        node = &nat.nodes[at]
        if node.left >= 0:
            combine(lanes, at, False)
            continue
        for level in range(levels + 1):
            lanes.values[row_of(lanes, at, level)] = 0
        for state in range(first_state[node.variable + 1] - first_state[node.variable] if node.variable >= 0 else 1):
            weight = marginals[first_state[node.variable] + state] if node.variable >= 0 else 1
            lanes.values[row_of(lanes, at, levels)] += weight * (state == node.inactive)
            for level in range(levels):
                lanes.values[row_of(lanes, at, level)] += weight * nat.rows[(node.first_row + state) * levels + level]
    for state in range(levels):
        level = nat.level_of[state]
        effect[state] = lanes.values[row_of(lanes, nat.n_nodes - 1, level)]
        effect[state] += lanes.values[row_of(lanes, nat.n_nodes - 1, levels)] if level == 0 else 0


cdef inline void pass_slopes(Lanes* lanes, int gate, int own, int other, bint logs) noexcept nogil:
    gate_slopes(shape_of(lanes, logs), lanes.piece.nodes[gate].direct, lanes.slopes + row_of(lanes, gate, 0),
                lanes.values + row_of(lanes, other, 0), lanes.slopes + row_of(lanes, own, 0))


cdef void sweep_down(Lanes* lanes, bint logs) noexcept nogil:
    cdef const Piece* piece = lanes.piece
    cdef const double* root = evaluate(lanes, logs)
    cdef double* slopes = lanes.slopes + row_of(lanes, piece.n_nodes - 1, 0)
    cdef int level, lane, at, state
    cdef double slope
    for level in range(piece.levels + 1):
        state = piece.state_of[level] if piece.state_of != NULL else level if level < piece.size else 0
        for lane in range(lanes.used):
            at = state * lanes.width + lane
            if state < 0 or lanes.mass[at] == 0 or root[at] == certain(False, logs):
                slope = certain(False, logs)
            else:
                slope = log(lanes.mass[at]) - root[at] if logs else lanes.mass[at] / root[at]
            slopes[level * lanes.width + lane] = slope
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
                lanes.states[at * lanes.width + lane] = state if node.stands_for == NULL else node.stands_for[state]
                phase += 1
                if phase == period:
                    state, phase = state + 1 if state + 1 < node.span else 0, 0
            period *= node.span
        elif node.left < 0:
            state = states[node.variable] if node.variable >= 0 else node.stands_for[0] if node.first_row < 0 else 0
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
