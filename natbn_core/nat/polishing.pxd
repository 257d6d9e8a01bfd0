from natbn_core.common.meter cimport Meter
from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.fit cimport Aim, Fitter
from natbn_core.nat.places cimport Place, Survey
from natbn_core.nat.tree cimport Groups, Layout, Nat

# Work space for searching NATs on one family's data, in one thread.
cdef struct Searcher:
    const Groups* groups
    const Layout* layout
    Aim* aim  # The fitter's.
    Fitter* fitter
    Survey* survey
    Meter* meter
    Place* places
    Nat* base
    Nat* trial
    int* nodes

cdef Searcher* new_searcher(const Groups* groups, const Aim* aim, Meter* meter, Scratch scratch) except NULL nogil
cdef int refit(Searcher* s, Nat* nat, double bar) except -1 nogil
cdef int regrade(Searcher* s, Nat* nat) except -1 nogil
cdef int add_cause(Searcher* s, Nat* nat, int cause, double bar) except -1 nogil
cdef int grow(Searcher* s, Nat* nat, const int* causes, int n) except -1 nogil
cdef int polish(Searcher* s, Nat* nat, int reach) except -1 nogil
cdef void lift_leak(Nat* nat) noexcept nogil


cdef inline bint beats(const Searcher* s, const Nat* nat, const Nat* other) noexcept nogil:
    """By more than two fits of one tree can differ."""
    return nat.merit > other.merit + 2 * s.aim.tolerance
