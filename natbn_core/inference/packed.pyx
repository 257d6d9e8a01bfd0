"""A network as the kernels of inference read it."""

cimport cython

from natbn_core.common.arena cimport release, take, take_ints
from natbn_core.inference.pieces cimport read_gates


@cython.final
cdef class Packed:
    """Each family is a table or a `Gates`. `values` lists the tables and the NATs' rows."""

    def __cinit__(self, sizes, parents, families, order):
        cdef Net* net = &self.net
        cdef int n = len(sizes), child, parent, at
        cdef Family* family
        if not len(parents) == len(families) == n > 0 or min(sizes) < 1 or sorted(order) != list(range(n)):
            raise ValueError("every variable needs states, a family and a place in the order")
        net.n, net.sizes, net.order = n, take_ints(&self.arena, n, 0), take_ints(&self.arena, n, 0)
        net.families = <Family*>take(&self.arena, n, sizeof(Family))
        net.first_state = <Py_ssize_t*>take(&self.arena, n + 1, sizeof(Py_ssize_t))
        net.first_state[0], net.most_states = 0, max(sizes)
        cdef int* rank = take_ints(&self.arena, n, 0)
        for at in range(n):
            net.sizes[at], net.order[at] = sizes[at], order[at]
            net.first_state[at + 1] = net.first_state[at] + net.sizes[at]
            rank[net.order[at]] = at
            net.families[at].n_children = 0
        self.values = []
        for child in range(n):
            for parent in parents[child]:
                if not 0 <= parent < n or rank[parent] >= rank[child]:
                    raise ValueError("a parent must come before its child")
                net.families[parent].n_children += 1
            self.read_family(child, parents[child], families[child])
        for family in net.families[:n]:
            family.children = take_ints(&self.arena, family.n_children, 0)
            family.n_children = 0
        for child in range(n):
            for parent in net.families[child].members[:net.families[child].n_parents]:
                family = &net.families[parent]
                family.children[family.n_children] = child
                family.n_children += 1

    cdef int read_family(self, int child, object parents, object family) except -1:
        cdef Net* net = &self.net
        cdef Family* own = &net.families[child]
        cdef const double[::1] cells
        cdef double size = net.sizes[child]
        cdef int at
        own.n_parents = len(parents)
        own.members = take_ints(&self.arena, own.n_parents + 1, child)
        if len(set(parents)) < own.n_parents:
            raise ValueError("a parent is listed twice")
        for at in range(own.n_parents):
            own.members[at] = parents[at]
            size *= net.sizes[own.members[at]]
        if isinstance(family, tuple):
            read_gates(&own.nat, family, own.members, own.n_parents, child, net.sizes, &self.arena)
            family = family.rows
            own.values = own.nat.rows
            net.all_nodes += own.nat.n_nodes
            net.most_nodes, net.most_levels = max(net.most_nodes, own.nat.n_nodes), max(net.most_levels, own.nat.levels)
        else:
            family = family if family.flags.c_contiguous else family.copy()
            cells = family.ravel()
            if len(cells) != size or size >= 1 << 30:
                raise ValueError("a table does not fit its family")
            own.values, own.nat.n_nodes = &cells[0], 0
        self.values.append(family)
        own.start, own.n_values = net.n_values, family.size
        net.n_values += own.n_values
        return 0

    def __dealloc__(self):
        release(&self.arena)
