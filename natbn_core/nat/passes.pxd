from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.tree cimport Groups, Nat

cdef enum:
    PANEL = 512  # Configurations whose derivatives are stored before they are multiplied out.

# Work space for evaluating NATs on one family's data. A "cut" k lies between levels k and k + 1, and the
# parameters are tails: for each active row and cut, the probability of a level above the cut.
cdef struct Passes:
    const Groups* groups
    const Nat* nat
    int n_cuts, n_nodes, n_active
    Py_ssize_t panel_width
    double work  # In values swept, since a meter last took it.
    int* nodes  # Top down.
    int* active_rows  # (active row): its row in the NAT. A graded cause has only its outer two.
    int* first_active  # (leaf): its first active row.
    double* tails  # (active row, cut)

    # For WIDTH configurations:
    double* chosen  # (active row): 1 where the cause is in that state, or a graded cause's share of it.
    double* idle  # (node): 1 where no leaf below is active.
    double* values  # (node, cut): its tail, or 0 if idle.
    double* slopes  # (node, cut): were the node active, the root's tail would be offset + slope · its value.
    double* offsets
    double* scratch
    double* lanes  # Partial sums.
    float* panel

    # What `evaluate` leaves, over (active row, cut):
    double likelihood
    double* gradient
    double* fisher  # The lower triangle.

cdef Passes* new_passes(const Groups* groups, Scratch scratch) except NULL nogil
cdef void evaluate(Passes* passes, const Nat* nat, bint derivatives) noexcept nogil
cdef void load(Passes* passes, const Nat* nat) noexcept nogil
