"""What Markov chains need to know of a question: the variables that move, and the families that each one touches."""

import numpy as np

cimport cython
from libc.math cimport log
from libc.string cimport memset

from natbn_core.common.arena cimport release, take, take_doubles, take_ints
from natbn_core.inference.alignment cimport find_above, rejoin
from natbn_core.inference.cutting cimport factorises
from natbn_core.inference.packed cimport Family
from natbn_core.inference.pieces cimport Node


@cython.final
cdef class Sites:
    """The `hidden` variables move, and the families of the `observed` ones weigh them. `logs` are of all values.

    Where all chains share the observed `states`, a NAT that factorises becomes a likelihood of each cause.
    """

    def __cinit__(self, Packed packed not None, const double[::1] logs not None, hidden, observed, dict states=None,
                  dict likelihoods=None):
        cdef const Net* net = &packed.net
        cdef Layout* layout = &self.layout
        cdef int* seen = take_ints(&self.arena, net.n, -1)
        cdef int variable, state
        everyone = [*hidden, *observed]
        if <size_t>len(logs) != net.n_values or len(set(everyone)) < len(everyone):
            raise ValueError("the logarithms have the wrong length, or a variable is listed twice")
        if not all([0 <= at < net.n for at in [*everyone, *(states or ()), *(likelihoods or ())]]):
            raise ValueError("a variable is out of range")
        self.packed, self.logs, layout.net, layout.most_states = packed, logs, net, 1
        layout.sites = <Site*>take(&self.arena, len(hidden), sizeof(Site))
        layout.site_of = take_ints(&self.arena, net.n, -1)
        layout.terms = <Term*>take(&self.arena, len(everyone), sizeof(Term))
        for variable in hidden:
            layout.sites[layout.n_sites] = Site(variable, net.sizes[variable], 0, NULL, NULL)
            layout.site_of[variable], layout.n_sites = layout.n_sites, layout.n_sites + 1
            layout.most_states = max(layout.most_states, net.sizes[variable])
        for variable, state in (states or {}).items():
            if not 0 <= state < net.sizes[variable]:
                raise ValueError("a state is out of range")
            seen[variable] = state
        for variable, weights in (likelihoods or {}).items():
            if layout.site_of[variable] < 0:
                raise ValueError("a likelihood's variable is not hidden")
            for state in range(net.sizes[variable]):
                self.likelihood_of(variable)[state] = max(log(weights[state]), <double>LOG_FLOOR)
        for variable in everyone:
            self.add_term(variable, layout.site_of[variable] < 0, layout.site_of, seen)
        self.list_touches()

    def __dealloc__(self):
        release(&self.arena)

    def work(self, moves):
        """The numbers that a sweep and its jumps work out for each chain, roughly."""
        cdef double[::1] by_variable = np.zeros(self.layout.net.n)
        cdef const Site* site
        cdef Touch touch
        cdef int nodes
        for site in self.layout.sites[:self.layout.n_sites]:
            by_variable[site.variable] = 3 * site.size
            for touch in site.touches[:site.n_touches]:
                nodes = touch.term.nat.n_nodes
                by_variable[site.variable] += site.size + (touch.term.nat.levels * log(nodes) if nodes else 0)
        work, at = 1 + by_variable.base.sum(), 0
        while at < len(moves):
            work += 2 * by_variable.base[moves[at + 1:at + 1 + 3 * moves[at]:3]].sum()
            at += 1 + 3 * moves[at]
        return float(work)

    cdef double* likelihood_of(self, int variable) except NULL:
        cdef Site* site = &self.layout.sites[self.layout.site_of[variable]]
        if site.likelihood == NULL:
            site.likelihood = <double*>memset(take_doubles(&self.arena, site.size), 0, site.size * sizeof(double))
        return site.likelihood

    cdef int add_term(self, int child, bint tempered, const int* ranks, const int* states) except -1:
        cdef Layout* layout = &self.layout
        cdef const Family* family = &layout.net.families[child]
        cdef Term* term = &layout.terms[layout.n_terms]
        cdef int node, deepest
        term.child, term.tempered, term.logs, term.nat = child, tempered, &self.logs[family.start], family.nat
        if family.nat.n_nodes == 0:
            term.place, layout.n_cells = layout.n_cells, layout.n_cells + WIDTH
        elif states[child] >= 0 and factorises(&family.nat, family.nat.level_of[states[child]], &self.arena):
            return self.absorb(&family.nat, states)
        else:
            rejoin(&family.nat, ranks, True, &term.nat, &self.arena)
            term.above, term.place = find_above(&term.nat, &self.arena), layout.n_values
            term.depths, term.trail, deepest = take_ints(&self.arena, term.nat.n_nodes, 0), layout.n_cells, 0
            for node in reversed(range(term.nat.n_nodes - 1)):
                term.depths[node] = term.depths[term.above[node]] + 1
                deepest = max(deepest, term.depths[node])
            layout.n_values += <size_t>(term.nat.n_nodes + deepest + 1) * (term.nat.levels + 1) * WIDTH
            layout.n_cells += deepest + 2
        layout.n_terms += 1
        return 0

    cdef int absorb(self, const Piece* nat, const int* states) except -1:
        cdef const double* column = nat.rows + nat.level_of[states[nat.output]]
        cdef const Node* node
        cdef double* likelihood
        cdef int state
        for node in nat.nodes[:nat.n_nodes]:
            if node.left < 0 and (node.variable < 0 or self.layout.site_of[node.variable] < 0):
                state = 0 if node.variable < 0 else max(states[node.variable], 0)
                if state != node.inactive:
                    self.layout.constant += log(column[(node.first_row + state) * nat.levels])
            elif node.left < 0:
                likelihood = self.likelihood_of(node.variable)
                for state in range(self.layout.net.sizes[node.variable]):
                    if state != node.inactive:
                        likelihood[state] += max(log(column[(node.first_row + state) * nat.levels]), <double>LOG_FLOOR)
        return 0

    cdef int list_touches(self) except -1:
        cdef Layout* layout = &self.layout
        cdef const Family* family
        cdef const Term* term
        cdef Site* site
        cdef int at, stride
        for site in layout.sites[:layout.n_sites]:
            site.touches = <Touch*>take(&self.arena, layout.net.families[site.variable].n_children + 1, sizeof(Touch))
        for term in layout.terms[:layout.n_terms]:
            family, stride = &layout.net.families[term.child], 1
            for at in reversed(range(0 if term.nat.n_nodes else family.n_parents + 1)):
                add_touch(layout, family.members[at], Touch(term, stride))
                stride *= layout.net.sizes[family.members[at]]
            for at in range(term.nat.n_nodes):
                add_touch(layout, term.nat.nodes[at].variable, Touch(term, at))
            add_touch(layout, term.child if term.nat.n_nodes else -1, Touch(term, -1))
        return 0


cdef inline void add_touch(Layout* layout, int variable, Touch touch) noexcept:
    cdef Site* site
    if variable >= 0 and layout.site_of[variable] >= 0:
        site = &layout.sites[layout.site_of[variable]]
        site.touches[site.n_touches] = touch
        site.n_touches += 1
