"""Editing a NAT. A gate of many inputs is a cluster of two-input gates of one kind."""

from libc.string cimport memcpy

from natbn_core.common.scratch cimport Scratch


cdef Nat* new_nat(const Layout* layout, Scratch scratch) except NULL nogil:
    """The leak alone, with even rows, first states inactive and the listed order."""
    cdef int n_values = n_rows(layout) * layout.n_levels, nodes = n_nodes(layout), at
    cdef int n_ints = 4 * nodes + 2 * (layout.n_causes + 1) + layout.n_levels
    cdef size_t size = n_values * sizeof(double) + n_ints * sizeof(int)
    cdef Nat* nat = <Nat*> scratch.zeros(1, sizeof(Nat) + size)
    nat.layout, nat.size, nat.root = layout[0], size, layout.n_causes
    nat.rows = <double*> (nat + 1)
    nat.above = <int*> (nat.rows + n_values)
    nat.inputs = nat.above + nodes
    nat.kinds = nat.inputs + 2 * nodes
    nat.inactive = nat.kinds + nodes
    nat.graded = nat.inactive + layout.n_causes + 1
    nat.order = nat.graded + layout.n_causes + 1
    for at in range(n_values):
        nat.rows[at] = 1.0 / layout.n_levels
    for at in range(nodes):
        nat.above[at] = ABSENT
    for at in range(layout.n_levels):
        nat.order[at] = at
    nat.above[nat.root], nat.inactive[nat.root] = ROOT, -1
    return nat


cdef void copy_nat(Nat* target, const Nat* source) noexcept nogil:
    """Between NATs of one layout."""
    target.merit, target.likelihood, target.evidence = source.merit, source.likelihood, source.evidence
    target.root = source.root
    memcpy(target.rows, source.rows, source.size)


cdef Nat* clone(const Nat* nat, Scratch scratch) except NULL nogil:
    """A copy that outlives the original and its layout."""
    cdef size_t n_bytes = (nat.layout.n_causes + 2) * sizeof(int)
    cdef Layout layout = nat.layout
    layout.first_row = <const int*> memcpy(scratch.take(1, n_bytes), layout.first_row, n_bytes)
    cdef Nat* copy = new_nat(&layout, scratch)
    copy_nat(copy, nat)
    return copy


cdef Nat* carry(const Nat* nat, const Layout* layout, int dropped, Scratch scratch) except NULL nogil:
    """A copy in a layout that has the same causes, less `dropped` unless that is -1, and perhaps more after them."""
    cdef Nat* source = clone(nat, scratch)
    cdef Nat* target = new_nat(layout, scratch)
    cdef int* numbers = <int*> scratch.take(n_nodes(&nat.layout), sizeof(int))
    cdef int cause
    for cause in range(nat.layout.n_causes):
        numbers[cause] = cause - (0 <= dropped < cause)
    numbers[nat.layout.n_causes] = layout.n_causes
    if dropped >= 0:
        prune(source, dropped)
    transplant(target, source, numbers)
    return target


cdef void transplant(Nat* target, const Nat* source, int* numbers) noexcept nogil:
    """Copy into a new NAT of another layout, where each leaf in the source's tree has the number `numbers[leaf]`.

    `numbers` has room for every node of the source.
    """
    cdef int node, gate = target.layout.n_causes, side
    target.above[target.root] = ABSENT
    for node in range(source.layout.n_causes + 1, n_nodes(&source.layout)):
        gate += source.above[node] != ABSENT
        numbers[node] = gate
    for node in range(n_nodes(&source.layout)):
        if source.above[node] == ABSENT:
            continue
        target.above[numbers[node]] = ROOT if node == source.root else numbers[source.above[node]]
        if is_leaf(source, node):
            target.inactive[numbers[node]], target.graded[numbers[node]] = source.inactive[node], source.graded[node]
            memcpy(
                row_of(target, numbers[node], 0), row_of(source, node, 0),
                n_states(&source.layout, node) * source.layout.n_levels * sizeof(double),
            )
        else:
            target.kinds[numbers[node]] = source.kinds[node]
            for side in range(2):
                target.inputs[2 * numbers[node] + side] = numbers[source.inputs[2 * node + side]]
    target.root = numbers[source.root]
    memcpy(target.order, source.order, source.layout.n_levels * sizeof(int))


cdef inline void replace(Nat* nat, int old, int node) noexcept nogil:
    cdef int gate = nat.above[old]
    nat.above[node] = gate
    if gate == ROOT:
        nat.root = node
    else:
        nat.inputs[2 * gate + (nat.inputs[2 * gate] != old)] = node


cdef void graft(Nat* nat, int branch, int sibling, int kind) noexcept nogil:
    """Join a loose leaf or subtree to a node of the tree, under a new gate."""
    cdef int gate = nat.layout.n_causes + 1
    while nat.above[gate] != ABSENT or gate == branch:
        gate += 1
    replace(nat, sibling, gate)
    nat.kinds[gate], nat.inputs[2 * gate], nat.inputs[2 * gate + 1] = kind, sibling, branch
    nat.above[sibling] = nat.above[branch] = gate


cdef int prune(Nat* nat, int branch) noexcept nogil:
    """Cut loose any node but the root. Returns its sibling, which takes their gate's place."""
    cdef int gate = nat.above[branch], sibling = sibling_of(nat, branch)
    replace(nat, gate, sibling)
    nat.above[gate] = nat.above[branch] = ABSENT
    return sibling


cdef int top_down(const Nat* nat, int* nodes) noexcept nogil:
    """List the tree's nodes, each gate before its inputs. Returns their number."""
    cdef int at = 0, n = 1
    nodes[0] = nat.root
    while at < n:
        if not is_leaf(nat, nodes[at]):
            nodes[n], nodes[n + 1] = nat.inputs[2 * nodes[at]], nat.inputs[2 * nodes[at] + 1]
            n += 2
        at += 1
    return n


cdef int gate_top(const Nat* nat, int node, int kind) noexcept nogil:
    """The highest node at which a graft of this kind gives the same NAT as at `node`."""
    while node != nat.root and nat.kinds[nat.above[node]] == kind:
        node = nat.above[node]
    return node


cdef bint keeps_order(const Nat* nat) noexcept nogil:
    """Whether the effect's levels are as listed, or the reverse."""
    cdef int levels = nat.layout.n_levels, level
    cdef bint rising = True, falling = True
    for level in range(levels):
        rising &= nat.order[level] == level
        falling &= nat.order[level] == levels - 1 - level
    return rising or falling


cdef bint is_listed(const Nat* nat) noexcept nogil:
    """Whether it keeps the order, and each cause that is not graded is inactive in its first state."""
    cdef int cause
    for cause in range(nat.layout.n_causes):
        if nat.inactive[cause] and not nat.graded[cause]:
            return False
    return keeps_order(nat)


cdef void mirror(Nat* nat) noexcept nogil:
    """Become the twin, which with a leak is the same model: the order reversed, and every gate of the other kind."""
    cdef int last = nat.layout.n_levels - 1, node, level, row
    cdef double* values
    for node in range(n_nodes(&nat.layout)):
        nat.kinds[node] = DUAL + DIRECT - nat.kinds[node]
    for level in range((last + 1) // 2):
        nat.order[level], nat.order[last - level] = nat.order[last - level], nat.order[level]
        for row in range(n_rows(&nat.layout)):
            values = nat.rows + row * (last + 1)
            values[level], values[last - level] = values[last - level], values[level]


cdef void interpolate(Nat* nat) noexcept nogil:
    """Set the inner rows of each graded cause from its two outer ones."""
    cdef int levels = nat.layout.n_levels, leaf, steps, step, level
    cdef double* first
    cdef double last
    for leaf in range(nat.layout.n_causes):
        steps, first = n_states(&nat.layout, leaf) - 2, row_of(nat, leaf, first_active(nat, leaf))
        for step in range(1, steps if nat.graded[leaf] else 0):
            for level in range(levels):
                last = first[steps * levels + level]
                first[step * levels + level] = ((steps - step) * first[level] + step * last) / steps
