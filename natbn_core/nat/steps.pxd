"""The passes up and down a NAT, inlined into each dispatched loop that uses them.

A NAT is multilinear in its leaves' tails, so one pass up and one down give every derivative.
"""

from libc.stdint cimport int16_t

from natbn_core.common.loops cimport Doubles
from natbn_core.nat.tree cimport DIRECT, DUAL, WIDTH, Nat, first_active, is_leaf, n_states
from natbn_core.nat.passes cimport Passes


cdef inline void fill(Doubles out, double value) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        out[i] = value


cdef inline void match(Doubles out, const int16_t* states, int state) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        out[i] = <int> (states[i] == <int16_t> state)


cdef inline void grade(Doubles out, const int16_t* states, const double* idle, int first, double step) noexcept nogil:
    """The shares of a graded cause's first row, and then of its last."""
    cdef double share
    cdef int i
    for i in range(WIDTH):
        share = (states[i] - first) * step
        out[i], out[WIDTH + i] = (1 - idle[i]) * (1 - share), (1 - idle[i]) * share


cdef inline void scale(Doubles out, const double* x, double factor, bint add) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        out[i] = (out[i] if add else 0) + x[i] * factor


cdef inline void multiply(Doubles out, const double* x, const double* y) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        out[i] = x[i] * y[i]


cdef inline void dual_gate(Doubles out, const double* x, const double* y) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        out[i] = x[i] + y[i] * (1 - x[i])


cdef inline void direct_gate(
    Doubles out, const double* x, const double* x_idle, const double* y, const double* y_idle
) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        out[i] = x[i] * (y[i] + y_idle[i]) + x_idle[i] * y[i]


cdef inline void slope_below(
    Doubles out, const double* slope, const double* other, const double* other_idle, int kind
) noexcept nogil:
    cdef int i
    if kind == DIRECT:
        for i in range(WIDTH):
            out[i] = slope[i] * (other[i] + other_idle[i])
    else:
        for i in range(WIDTH):
            out[i] = slope[i] * (1 - other[i])


cdef inline void offset_below(
    Doubles out, const double* offset, const double* slope, const double* other, double is_dual
) noexcept nogil:
    cdef int i
    for i in range(WIDTH):
        out[i] = offset[i] + is_dual * slope[i] * other[i]


cdef inline double* at(Passes* p, double* array, int node, int cut) noexcept nogil:
    return array + (node * p.n_cuts + cut) * WIDTH


cdef inline void read_leaf(Passes* p, int leaf, Py_ssize_t start) noexcept nogil:
    cdef const Nat* nat = p.nat
    cdef const int16_t* states = p.groups.states + leaf * p.groups.n + start
    cdef int first = p.first_active[leaf], count = n_states(&nat.layout, leaf) - 1, active, cut
    if leaf == nat.layout.n_causes:
        count = 1
        fill(p.idle + leaf * WIDTH, 0)
        fill(p.chosen + first * WIDTH, 1)
    elif nat.graded[leaf]:
        match(p.idle + leaf * WIDTH, states, nat.inactive[leaf])
        grade(p.chosen + first * WIDTH, states, p.idle + leaf * WIDTH, first_active(nat, leaf), 1.0 / (count - 1))
        count = 2
    else:
        match(p.idle + leaf * WIDTH, states, nat.inactive[leaf])
        for active in range(count):
            match(p.chosen + (first + active) * WIDTH, states, active + (active >= nat.inactive[leaf]))
    for cut in range(p.n_cuts):
        if count:
            scale(at(p, p.values, leaf, cut), p.chosen + first * WIDTH, p.tails[first * p.n_cuts + cut], False)
        else:
            fill(at(p, p.values, leaf, cut), 0)
        for active in range(first + 1, first + count):
            scale(at(p, p.values, leaf, cut), p.chosen + active * WIDTH, p.tails[active * p.n_cuts + cut], True)


cdef inline void pass_up(Passes* p, Py_ssize_t start) noexcept nogil:
    cdef const Nat* nat = p.nat
    cdef int rank, node, x, y, cut
    for rank in reversed(range(p.n_nodes)):
        node = p.nodes[rank]
        if is_leaf(nat, node):
            read_leaf(p, node, start)
            continue
        x, y = nat.inputs[2 * node], nat.inputs[2 * node + 1]
        multiply(p.idle + node * WIDTH, p.idle + x * WIDTH, p.idle + y * WIDTH)
        for cut in range(p.n_cuts):
            if nat.kinds[node] == DUAL:
                dual_gate(at(p, p.values, node, cut), at(p, p.values, x, cut), at(p, p.values, y, cut))
            else:
                direct_gate(
                    at(p, p.values, node, cut),
                    at(p, p.values, x, cut), p.idle + x * WIDTH, at(p, p.values, y, cut), p.idle + y * WIDTH,
                )


cdef inline void pass_down(Passes* p, int cut, bint offsets) noexcept nogil:
    cdef const Nat* nat = p.nat
    cdef int rank, gate, side, node, other
    fill(at(p, p.slopes, nat.root, cut), 1)
    fill(at(p, p.offsets, nat.root, cut), 0)
    for rank in range(p.n_nodes):
        gate = p.nodes[rank]
        for side in range(0 if is_leaf(nat, gate) else 2):
            node, other = nat.inputs[2 * gate + side], nat.inputs[2 * gate + 1 - side]
            slope_below(
                at(p, p.slopes, node, cut), at(p, p.slopes, gate, cut),
                at(p, p.values, other, cut), p.idle + other * WIDTH, nat.kinds[gate],
            )
            if offsets:
                offset_below(
                    at(p, p.offsets, node, cut), at(p, p.offsets, gate, cut), at(p, p.slopes, gate, cut),
                    at(p, p.values, other, cut), nat.kinds[gate] == DUAL,
                )


cdef inline const double* level_counts(Passes* p, int level, Py_ssize_t start) noexcept nogil:
    return p.groups.counts + p.nat.order[level] * p.groups.n + start


cdef inline float* panel_row(Passes* p, Py_ssize_t row) noexcept nogil:
    return p.panel + row * p.panel_width
