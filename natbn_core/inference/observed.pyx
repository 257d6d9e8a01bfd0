"""The families that a record observes in full: their log-likelihood and their counts, a column at a time."""

from libc.math cimport log
from libc.string cimport memset

from natbn_core.common.arena cimport Arena, release
from natbn_core.common.codes cimport code_t
from natbn_core.inference.packed cimport Columns, Family, Net, Packed, code_at, columns_of
from natbn_core.inference.pieces cimport Lanes, count_levels, evaluate, make_lanes
from natbn_core.inference.semiring cimport out_of_range


cdef enum:
    BLOCK = 1024


cdef struct Job:
    const Net* net
    Columns columns
    Py_ssize_t start, stop  # Of the block in hand.
    const Family* family
    const double* logs  # Of the network's values.
    const double* weights
    double* totals  # By row.
    double* counts  # NULL if they are not wanted.
    Lanes lanes


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(add_family)"
    void add_family(Job* job)


cdef inline void add_table(const Job* job) noexcept nogil:
    cdef int[BLOCK] cells, gaps  # A gap is negative if a member is missing.
    cdef int at, member, code, size, count = job.stop - job.start
    cdef const double* logs = job.logs + job.family.start
    cdef double* totals = job.totals + job.start
    cdef double value
    for at in range(count):
        cells[at] = gaps[at] = 0
    for member in job.family.members[:job.family.n_parents + 1]:
        size = job.net.sizes[member]
        for at in range(count):
            code = code_at(job.columns, job.start + at, member)
            cells[at] = cells[at] * size + max(code, 0)
            gaps[at] |= code
    for at in range(count):
        value = logs[cells[at]]
        totals[at] += value if gaps[at] >= 0 else 0
    if job.counts != NULL:
        for at in range(count):
            job.counts[job.family.start + cells[at]] += job.weights[job.start + at] * (gaps[at] >= 0)


cdef inline void add_lanes(Job* job, const int* rows) noexcept nogil:
    """Add a NAT's share for some rows of the block."""
    cdef Lanes* lanes = &job.lanes
    cdef int[64] cells
    cdef int node, lane, cause
    for node in range(lanes.piece.n_nodes // 2 + 1):
        cause = lanes.piece.nodes[node].variable
        for lane in range(lanes.used):
            lanes.states[node * lanes.width + lane] = (
                code_at(job.columns, job.start + rows[lane], cause) if cause >= 0 else 0
            )
    out_of_range()
    cdef const double* root = evaluate(lanes, False)
    if out_of_range():
        evaluate(lanes, True)
    for lane in range(lanes.used):
        cells[lane] = lanes.piece.level_of[code_at(job.columns, job.start + rows[lane], lanes.piece.output)]
        cells[lane] = cells[lane] * lanes.width + lane
        job.totals[job.start + rows[lane]] += root[cells[lane]] if lanes.logs else log(root[cells[lane]])
    if job.counts != NULL:
        memset(lanes.mass, 0, lanes.piece.size * lanes.width * sizeof(double))
        for lane in range(lanes.used):
            lanes.mass[cells[lane]] = job.weights[job.start + rows[lane]]
        count_levels(lanes, job.counts + job.family.start)


cdef inline void add_nat(Job* job) noexcept nogil:
    cdef int[BLOCK] gaps, rows
    cdef int at, member, whole = 0, count = job.stop - job.start
    for at in range(count):
        gaps[at] = 0
    for member in job.family.members[:job.family.n_parents + 1]:
        for at in range(count):
            gaps[at] |= code_at(job.columns, job.start + at, member)
    for at in range(count):
        rows[whole] = at
        whole += gaps[at] >= 0
    job.lanes.piece, at = &job.family.nat, 0
    while at < whole:
        job.lanes.used = min(job.lanes.width, whole - at)
        add_lanes(job, rows + at)
        at += job.lanes.used


cdef void add_family_body "add_family_body"(void* job) noexcept nogil:
    if (<Job*>job).family.nat.n_nodes:
        add_nat(<Job*>job)
    else:
        add_table(<Job*>job)


def add_observed(Packed packed not None, const double[::1] logs not None, const int[::1] children not None,
                 const code_t[::1, :] codes not None, Py_ssize_t start, Py_ssize_t stop, double[::1] totals not None,
                 const double[::1] weights=None, double[::1] counts=None):
    """Add to each row's total the log-probability of those `children` whose family it observes in full.

    `logs` and `counts` lie as the network's values do, end to end.
    """
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Job job
    cdef Py_ssize_t at
    job.net, job.stop, job.counts = &packed.net, start, NULL
    job.columns = columns_of[code_t](job.net, codes, start, stop, True)
    if <size_t>len(logs) != job.net.n_values or len(totals) != len(codes):
        raise ValueError("the logarithms or totals have the wrong length")
    for at in range(len(children)):
        if not 0 <= children[at] < job.net.n:
            raise ValueError("a child is out of range")
    if counts is not None:
        if weights is None or len(weights) != len(codes) or len(counts) != len(logs):
            raise ValueError("the weights or counts have the wrong length")
        job.weights, job.counts = &weights[0], &counts[0]
    job.logs, job.totals = &logs[0], &totals[0]
    try:
        make_lanes(&job.lanes, job.net.most_nodes, job.net.most_levels, &arena)
        with nogil:
            while job.stop < stop:
                job.start, job.stop = job.stop, min(job.stop + BLOCK, stop)
                for at in range(children.shape[0]):
                    job.family = &job.net.families[children[at]]
                    add_family(&job)
    finally:
        release(&arena)
