from natbn_core.nat.tree cimport Nat
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.passes cimport Passes
from natbn_core.common.scratch cimport Scratch

cdef struct Place:
    int sibling, kind, inactive
    int spot  # Its number in the survey.
    double guess  # At the log-likelihood that the cause adds there, less the cost of its inactive state.

# Least-squares sums for every spot at which a cause could be grafted. With the tail θ, it would change the
# root's tail by low + θ·(high − low). A slot is a state of a cause that might be added.
cdef struct Survey:
    Passes* passes
    int n_spots, n_slots
    Place* spots
    double* squares  # (spot, cut, 3): the weighted sums of low², low·high and high².
    double* scores  # (spot, cut, 2, slot): the weighted sums of residual·low and residual·high.
    double* shares  # (slot): its share of the records.
    double* tails  # (slot): room for a solution.
    int leaf  # The one cause whose states are the slots, if it is among the family's.
    Py_ssize_t start, n  # The configurations in the panel.

cdef Survey* new_survey(Passes* passes, int n_slots, Scratch scratch) except NULL nogil
cdef void begin(Survey* survey, const Aim* aim, const Nat* nat) noexcept nogil
cdef void fill_panel(Survey* survey, Py_ssize_t start) noexcept nogil
cdef double guess_at(Survey* survey, int spot, int size, int inactive) noexcept nogil
cdef int rank_places(Survey* survey, const Aim* aim, const Nat* nat, int leaf, Place* places) noexcept nogil
cdef void put(Survey* survey, Nat* nat, int leaf, const Place* place) noexcept nogil

# The panel's rows are (spot, cut, low or high), and then for each cut these:
cdef enum:
    TAIL = 0  # The root's.
    PRECISION = 1  # Of one record's outcome at the cut.
    WEIGHT = 2  # That times the configuration's weight.
    RESIDUAL = 3  # Times the precision.


cdef inline int cut_row(const Survey* survey, int cut, int which) noexcept nogil:
    return 2 * survey.n_spots * survey.passes.n_cuts + 4 * cut + which
