"""Fitting and searching a family's NATs, from Python."""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from natbn_core.common.meter cimport Meter
from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.exploring cimport Stop, build, explore, settle
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.passes cimport evaluate
from natbn_core.nat.polishing cimport Searcher, lift_leak, new_searcher, polish, refit, regrade
from natbn_core.nat.tree cimport ABSENT, Nat, clone
from natbn_core.nat.values cimport FamilyData, FittedNat, keep


@cython.final
cdef class TreeSearch:
    """The NATs of one family's data, for one thread. `aim` is a named tuple of the fields of `Aim`."""

    cdef readonly FamilyData data
    cdef readonly object aim
    cdef Scratch scratch
    cdef Meter meter
    cdef Searcher* searcher

    def __cinit__(self, FamilyData data not None, aim not None):
        if data.groups.layout.n_levels < 2:
            raise ValueError("a NAT is fitted to an effect of two or more states")
        cdef Aim fields = aim._asdict()
        self.data, self.aim, self.scratch, self.meter = data, aim, Scratch(), Meter(0, 0, <PyObject*> None)
        self.searcher = new_searcher(&data.groups, &fields, &self.meter, self.scratch)

    @property
    def work(self):
        """The values swept so far."""
        return self.meter.work

    def aiming(self, **changes):
        """The same search, which goes on with these changes to the aim that it was given."""
        self.searcher.aim[0] = self.aim._asdict() | changes
        return self

    cdef Nat* copy_of(self, FittedNat fitted) except NULL:
        if fitted.sizes != self.data.sizes:
            raise ValueError("the NAT does not suit the data")
        cdef Nat* nat = clone(fitted.nat, self.scratch)
        cdef int cause
        for cause in range(0 if self.searcher.aim.grading else nat.layout.n_causes):
            nat.graded[cause] = False
        return nat

    def likelihood(self, FittedNat fitted not None):
        """The log-likelihood of a NAT as it stands."""
        cdef Nat* nat = self.copy_of(fitted)
        with nogil:
            evaluate(self.searcher.fitter.passes, nat, False)
        return self.searcher.fitter.passes.likelihood

    def refitted(self, FittedNat fitted not None, bint regraded=False):
        """The same tree and states, fitted from its present single-causals, and if asked with other causes graded."""
        cdef Nat* nat = self.copy_of(fitted)
        with nogil:
            if regraded:
                regrade(self.searcher, nat)
            else:
                refit(self.searcher, nat, -INFINITY)
        return keep(nat)

    def polished(self, FittedNat fitted not None, int reach):
        """Refitted, after moving leaves anywhere, and subtrees up to `reach` gates away, until none gains."""
        cdef Nat* nat = self.copy_of(fitted)
        if self.searcher.aim.leak_on_top or nat.above[nat.layout.n_causes] == ABSENT:
            lift_leak(nat)
        with nogil:
            refit(self.searcher, nat, -INFINITY)
            polish(self.searcher, nat, reach)
        return keep(nat)

    def best(self, double work, int patience, uint64_t seed, FittedNat start=None):
        """The best NAT to be found from a `start` with a leak, or else from the listed states.

        Past the first local optimum, it ends after about `work`, or after `patience` perturbations in a row that fail.
        """
        cdef Nat* nat = NULL if start is None else self.copy_of(start)
        with nogil:
            if nat == NULL:
                nat = build(self.searcher, False, self.scratch)
            refit(self.searcher, nat, -INFINITY)
            settle(self.searcher, nat, 1, self.scratch)
            explore(self.searcher, nat, Stop(work, patience, INFINITY), seed, self.scratch)
        return keep(nat)
