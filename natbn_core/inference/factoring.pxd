from natbn_core.common.arena cimport Arena
from natbn_core.inference.packed cimport Net
from natbn_core.inference.pieces cimport Piece
from natbn_core.inference.triangulation cimport Axes, Scopes


cdef struct Problem:  # Some variables to sum out of the product of some families. Other members are observed.
    const Net* net
    int* hidden  # Each has several states.
    int* children  # Whose families take part.
    int* joint  # Hidden variables whose joint posterior is wanted.
    int* queue  # An order to try first, for some hidden variables, as vertices.
    int n_queued, n_hidden, n_children, n_joint
    int n_late  # So many of the first hidden variables are maximised over, once all others are summed out.
    const int* states  # By variable. Unless NULL, NATs are cut for their effects' states, and may be aligned.
    bint every_grain  # Whether each way to cut the NATs is tried, whatever the effort.
    int variant  # Unless it is 0, the search runs other trials than its usual ones.
    bint forward  # Whether to eliminate children before their parents, and search no further.
    bint gate_variables  # Whether NATs may be cut.
    double limit  # The most cells that can be afforded.
    double bound  # Unless it is 0, a larger bucket is split into mini-buckets, and the plan is not exact.
    double effort  # The time that the search may take, over that of one run.
    int* spans  # Scratch by variable, all 1 between uses.
    int* vertex_of  # Scratch by variable.


cdef struct Factor:
    int child  # -1 for the table of ones that receives a joint posterior.
    Piece piece  # Has no nodes if the factor is a family's own table.
    Axes observed  # Of such a table: variables, not vertices.
    size_t cells, place  # Of any other factor: its room in the workspace.
    const double* ready  # A piece's table, if evidence does not change it.


cdef struct Factoring:  # Vertices are the hidden variables, in their given order, and then gate variables.
    Scopes scopes
    Factor* factors  # One for each table of the scopes.
    int* order
    double cells  # Of the pieces and of all tables that elimination forms. Far past the limit, a lower bound.


cdef int search(const Problem* problem, Factoring* best, Arena* arena) except -1 nogil
