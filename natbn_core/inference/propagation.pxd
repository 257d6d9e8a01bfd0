from libc.stdint cimport uint64_t

from natbn_core.inference.packed cimport Net
from natbn_core.inference.pieces cimport Lanes
from natbn_core.inference.planning cimport Plan, Step


cdef struct Run:  # All that changes while a plan is run.
    const Net* net
    const Plan* plan
    const int* states  # By variable, -1 if unobserved. A state given for a hidden variable is evidence too.
    const double** likelihoods  # By variable. It, and each of them, may be NULL.
    double* workspace
    Lanes lanes
    bint maximise, logs
    double log_total
    double* marginals  # Written for the hidden variables, at the network's `first_state`. May be NULL.
    double* counts  # Added to, laid out as the network's values. May be NULL.
    const double* shifts  # The weights that mini-buckets give their vertex's states. May be NULL.
    double* beliefs  # Written as `shifts` lie: each mini-bucket's marginal of its vertex.
    double weight  # What the counts of a family add up to.


cdef double collect(Run* run) noexcept nogil
cdef void distribute(Run* run) noexcept nogil
cdef void trace(const Run* run, const uint64_t* key, int* chosen) noexcept nogil


cdef inline const double* cells_given(const Run* run, const Step* step, const int* chosen) noexcept nogil:
    """Where a step's table starts, given the states of the later steps' vertices. Its own lie a slab apart."""
    cdef const double* cells = run.workspace + step.table
    cdef int axis
    for axis in range(step.axes.n):
        cells += chosen[step.axes.vertices[axis]] * step.axes.strides[axis]
    return cells


cdef inline int best_state(const Step* step, const double* cells) noexcept nogil:
    cdef int state, best = 0
    for state in range(1, step.states):
        best = state if cells[state * step.slab] > cells[best * step.slab] else best
    return best
