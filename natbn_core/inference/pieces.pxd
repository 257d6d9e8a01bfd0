from natbn_core.common.arena cimport Arena


cdef struct Node:
    int left, right  # A gate's inputs, which come before it. -1 in an input of the piece.
    bint direct
    int variable  # What an input reads: a cause or a gate variable. -1 for the leak, and for a gate of one state.
    int span  # The length of an input's axis in the piece's table: 1 if it is observed.
    int first_row, inactive  # Of a cause or the leak. first_row is -1 for a gate variable.
    const int* stands_for  # By state of a gate variable: one of the levels in it. NULL if its states are the levels.


cdef struct Piece:  # A NAT, or the part of one between gate variables. Its last node is its root.
    Node* nodes
    int n_nodes, levels
    const double* rows
    const int* level_of  # By state of the effect. NULL if the output is a gate variable.
    const int* state_of  # (levels + 1,): the gate variable's state, or -1. NULL if its states are the levels.
    int output, size, span  # The variable that the root sets, its states, and the length of its axis.
    double cells


cdef struct Lanes:  # Room to evaluate a piece for `width` configurations at once.
    const Piece* piece
    int width, used
    bint logs
    int* states  # (nodes, width): the state of each input.
    double* values  # (nodes, levels + 1, width): each node's distribution. The last level is "no active cause".
    double* slopes  # The same shape: derivatives by the values.
    double* mass  # (levels + 1, width): the weight of each output, for counting.
    double* merged  # (levels + 1, width): the output's distribution, if it has a `state_of`.


cdef int read_gates(Piece* nat, object gates, const int* causes, int n_causes, int effect, const int* sizes,
                    Arena* arena) except -1
cdef int make_lanes(Lanes* lanes, size_t nodes, size_t levels, Arena* arena) except -1 nogil
cdef const double* evaluate(Lanes* lanes, bint logs) noexcept nogil
cdef void mix_causes(const Piece* nat, const double* marginals, const Py_ssize_t* first_state, Lanes* lanes,
                     double* effect) noexcept nogil
cdef void count_levels(Lanes* lanes, double* counts) noexcept nogil
cdef void tabulate(const Piece* piece, const int* states, Lanes* lanes, bint logs, double* table) noexcept nogil
cdef void count_table(const Piece* piece, const int* states, Lanes* lanes, const double* table,
                      double* counts) noexcept nogil
