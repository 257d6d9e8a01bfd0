from natbn_core.nat.tree cimport Nat, n_nodes
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.passes cimport Passes
from natbn_core.common.scratch cimport Scratch

cdef struct Place:
    int sibling, kind, inactive, graded
    int spot  # Its number in the survey.
    double guess  # At the log-likelihood that the cause adds there, less what its states cost.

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
cdef int list_places(Survey* survey, const Aim* aim, int size, int inactive, Place* places) noexcept nogil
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


cdef inline Place* new_places(const Survey* survey, Scratch scratch) except NULL nogil:
    """Room for all the places of one cause."""
    return <Place*> scratch.take((n_nodes(&survey.passes.groups.layout) + 1) * (survey.n_slots + 2), sizeof(Place))
