"""One round of proposals for the same state, which any number of threads work out at once."""

import numpy as np

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from natbn_core.common.meter cimport pulse
from natbn_core.common.ranking cimport rank_falling
from natbn_core.common.scratch cimport Scratch
from natbn_core.common.splitmix cimport random_bits
from natbn_core.search.family cimport Family
from natbn_core.search.operators cimport Operator, Request
from natbn_core.search.scorer cimport FamilyScorer, Scoring
from natbn_core.search.state cimport Change, Move, SearchState, copy_graph

cdef extern from * nogil:
    int __atomic_fetch_add(int*, int, int)
    void __atomic_store_n(int*, int, int)
    const int __ATOMIC_RELAXED

cdef struct Proposal:
    Change change
    Family* last_made
    double work


@cython.final
cdef class Round:
    """A proposal for each of some nodes, or of some rows of nodes. Let threads `run` it, and then take `moves`.

    A variable goes no further through the order once its proposal has taken `most_work`.
    """

    cdef FamilyScorer scorer
    cdef SearchState state
    cdef Operator operator
    cdef Request request
    cdef const int[:, ::1] nodes
    cdef Scratch scratch
    cdef Proposal* proposals
    cdef int* queue  # The proposals, those for large families first, so that no thread is left with one at the end.
    cdef int n, started
    cdef double most_work
    cdef readonly double work

    def __cinit__(
        self, Operator operator not None, nodes, SearchState state not None, FamilyScorer scorer not None,
        uint64_t seed, double most_work,
    ):
        table = np.array(nodes, np.intc).reshape(len(nodes), -1)
        if len(state) != scorer.rules.n or not 0 <= table.min() <= table.max() < len(state):
            raise ValueError("the nodes, the state and the scorer must be for the same columns")
        self.scorer, self.state, self.operator, self.nodes, self.n = scorer, state, operator, table, len(table)
        self.scratch, self.most_work = Scratch(), most_work
        self.request = Request(copy_graph(state.graph, self.scratch), table.shape[1], NULL, seed)
        self.proposals = <Proposal*> self.scratch.zeros(self.n, sizeof(Proposal))
        cdef double[::1] sizes = np.empty(self.n)
        cdef int at
        for at in range(self.n):
            sizes[at] = state.graph.families[self.nodes[at, 0]].n_parents
        self.queue = rank_falling(&sizes[0], self.n, self.scratch)

    cdef int work_out(self, Scoring s, int index) except -1 nogil:
        cdef Request request = self.request
        request.nodes, request.seed = &self.nodes[index, 0], random_bits(request.seed, index)
        s.start()
        cdef Family** room = <Family**> s.scratch.take(request.graph.n + 1, sizeof(Family*))
        cdef Change change = Change(0, room, 0, self.scorer.tolerance)
        self.operator.propose(s, &request, &change)
        if change.n:
            change.families = <Family**> s.kept.take(change.n, sizeof(Family*))
            memcpy(change.families, room, change.n * sizeof(Family*))
        self.proposals[index] = Proposal(change, s.last_made, s.meter.work + s.shared_work + request.graph.n)
        return pulse(&s.meter, request.graph.n)

    def run(self, checkpoint):
        """Work out proposals until none is left. `checkpoint` is called now and then, and may raise to stop all."""
        cdef Scoring s = self.scorer.borrow()
        cdef int turn
        s.meter.checkpoint, s.most_work = <PyObject*> checkpoint, self.most_work
        try:
            with nogil:
                turn = __atomic_fetch_add(&self.started, 1, __ATOMIC_RELAXED)
                while turn < self.n:
                    self.work_out(s, self.queue[turn])
                    turn = __atomic_fetch_add(&self.started, 1, __ATOMIC_RELAXED)
        finally:
            __atomic_store_n(&self.started, self.n, __ATOMIC_RELAXED)
            s.scorer = None
            self.scorer.idle.append(s)

    def moves(self):
        """Those that were found, once no thread runs. The families that they met enter the scorer's cache."""
        cdef const Proposal* proposal
        cdef Family* family
        cdef Move move
        cdef int index
        found, self.work = [], 0
        for index in range(self.n):
            proposal = &self.proposals[index]
            family, self.work = proposal.last_made, self.work + proposal.work
            while family != NULL:
                self.scorer.learn(family)
                family = family.made_before
            if proposal.change.n:
                move = Move.__new__(Move)
                move.change, move.scorer, move.origin = proposal.change, self.scorer, self.nodes[index, 0]
                found.append(move)
        return found
