"""Weighted counts of each state, for islands of particles."""

from natbn_core.common.codes cimport code_t
from natbn_core.inference.packed cimport Columns, Packed, code_at, columns_of


cdef enum:
    STRANDS = 32
    FEW_STATES = 8  # Up to here, a pass for each state beats scattering.


cdef struct Job:
    Columns columns
    Py_ssize_t start, rows
    int variable, size
    const double* weights
    double* sums


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(add_up)"
    void add_up(Job* job)


cdef void add_up_body "add_up_body"(void* pointer) noexcept nogil:
    cdef Job job = (<Job*>pointer)[0]
    cdef double[STRANDS] strands
    cdef Py_ssize_t at, row
    cdef int state, strand
    cdef double weight
    for state in range(job.size):
        job.sums[state] = 0
    for row in range(job.start, job.start + job.rows if job.size > FEW_STATES else 0):
        job.sums[max(0, code_at(job.columns, row, job.variable))] += job.weights[row]
    for state in range(job.size if job.size <= FEW_STATES else 0):
        for strand in range(STRANDS):
            strands[strand] = 0
        for at in range(job.rows // STRANDS):
            for strand in range(STRANDS):
                row = job.start + at * STRANDS + strand
                weight = job.weights[row]
                strands[strand] += weight if code_at(job.columns, row, job.variable) == state else 0
        for strand in range(STRANDS):
            job.sums[state] += strands[strand]


def tally(Packed packed not None, const code_t[::1, :] codes not None, const double[::1] weights not None,
          const int[::1] targets not None, double[:, ::1] sums not None):
    """Each row of `sums` gets the weights of the targets' states, end to end, in an equal run of the codes' rows."""
    cdef Job job
    cdef Py_ssize_t at, island, cells = 0
    job.columns = columns_of[code_t](&packed.net, codes, 0, len(codes), packed.net.most_states > FEW_STATES)
    for at in range(len(targets)):
        if not 0 <= targets[at] < packed.net.n:
            raise ValueError("a target is out of range")
        cells += packed.net.sizes[targets[at]]
    if not len(sums) or len(weights) != len(codes) or len(codes) % (STRANDS * len(sums)) or sums.shape[1] != cells:
        raise ValueError("the weights or sums do not fit the codes")
    job.rows, job.weights, cells = len(codes) // len(sums), &weights[0], 0
    with nogil:
        for at in range(targets.shape[0]):
            job.variable, job.size = targets[at], packed.net.sizes[targets[at]]
            for island in range(sums.shape[0]):
                job.start, job.sums = island * job.rows, &sums[island, cells]
                add_up(&job)
            cells += job.size
