from libc.stdint cimport int16_t

from natbn_core.common.scratch cimport Scratch

cdef enum:
    WIDTH = 32  # Configurations that the evaluator takes at a time.
    ROOT = -1
    ABSENT = -2
    DUAL = 0
    DIRECT = 1
    LEAST_GRADED = 4  # With fewer states, a cause has no row between its first active one and its last.

# Which rows a family has: one for each state of each cause, then the leak's.
cdef struct Layout:
    int n_causes  # Also the leak's number as a leaf.
    int n_levels
    const int* first_row  # (leaf + 1)

# A family's data, as distinct parent configurations with weights. A table is one such record a row.
cdef struct Groups:
    Layout layout
    Py_ssize_t n  # A multiple of WIDTH; padding has weight 0.
    int16_t* states  # (cause, configuration)
    double* counts  # (state of the effect, configuration)
    double* totals  # (configuration)
    double total

# A NAT as a binary tree, in one block of memory. Nodes are the causes, the leak, and then as many gates as causes.
cdef struct Nat:
    Layout layout
    double merit  # What the tree search compares.
    double likelihood
    double evidence  # The logarithm of what the fit's criterion gives the data.
    int root
    size_t size  # Of the block, which starts at `rows`.
    double* rows  # (row, level): single-causal distributions.
    int* above  # (node): its gate, ROOT or ABSENT.
    int* inputs  # (node, 2), for gates.
    int* kinds  # (node): DUAL or DIRECT, for gates.
    int* inactive  # (leaf): a state, or -1 for the leak.
    int* graded  # (leaf): whether its rows lie on a line from its first active state's to its last's.
    int* order  # (level): the effect's state.

cdef Nat* new_nat(const Layout* layout, Scratch scratch) except NULL nogil
cdef void copy_nat(Nat* target, const Nat* source) noexcept nogil
cdef Nat* clone(const Nat* nat, Scratch scratch) except NULL nogil
cdef Nat* carry(const Nat* nat, const Layout* layout, int dropped, Scratch scratch) except NULL nogil
cdef void graft(Nat* nat, int branch, int sibling, int kind) noexcept nogil
cdef int prune(Nat* nat, int branch) noexcept nogil
cdef int top_down(const Nat* nat, int* nodes) noexcept nogil
cdef int gate_top(const Nat* nat, int node, int kind) noexcept nogil
cdef bint keeps_order(const Nat* nat) noexcept nogil
cdef bint is_listed(const Nat* nat) noexcept nogil
cdef void mirror(Nat* nat) noexcept nogil
cdef void interpolate(Nat* nat) noexcept nogil


cdef inline int n_nodes(const Layout* layout) noexcept nogil:
    return 2 * layout.n_causes + 1


cdef inline int n_rows(const Layout* layout) noexcept nogil:
    return layout.first_row[layout.n_causes + 1]


cdef inline int n_parameters(const Layout* layout) noexcept nogil:
    """With a leak, and with no cause graded."""
    return (n_rows(layout) - layout.n_causes) * (layout.n_levels - 1)


cdef inline int n_states(const Layout* layout, int leaf) noexcept nogil:
    return layout.first_row[leaf + 1] - layout.first_row[leaf]


cdef inline bint is_leaf(const Nat* nat, int node) noexcept nogil:
    return node <= nat.layout.n_causes


cdef inline double* row_of(const Nat* nat, int leaf, int state) noexcept nogil:
    return nat.rows + (nat.layout.first_row[leaf] + state) * nat.layout.n_levels


cdef inline bint can_grade(int size, int inactive) noexcept nogil:
    return size >= LEAST_GRADED and (inactive == 0 or inactive == size - 1)


cdef inline int first_active(const Nat* nat, int leaf) noexcept nogil:
    """Of a graded cause, whose last active state is `n_states` − 2 further on."""
    return nat.inactive[leaf] == 0


cdef inline int sibling_of(const Nat* nat, int node) noexcept nogil:
    return nat.inputs[2 * nat.above[node]] + nat.inputs[2 * nat.above[node] + 1] - node


cdef inline bint leak_is_on_top(const Nat* nat) noexcept nogil:
    """Whether only dual gates lie between the leak and the root."""
    return nat.above[nat.layout.n_causes] != ABSENT and gate_top(nat, nat.layout.n_causes, DUAL) == nat.root
