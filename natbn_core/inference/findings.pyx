"""One cause's step in a pass over the causes of findings. Bit j of a cell's index says that finding j is explained."""

import numpy as np

from natbn_core.common.loops cimport Doubles


cdef enum:
    STRANDS = 16


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(pass_state)"
    void pass_state(Job* job)


cdef inline void fire(const Job* job, const double* source, size_t stride, double miss, double hit) noexcept nogil:
    cdef double* out = job.spare
    cdef size_t pair, at, low
    cdef double off, on
    if source == out:  # Saying so spares the compiler a test for overlap, which would fail.
        for pair in range(job.cells // (2 * stride)):
            for at in range(stride):
                low = 2 * stride * pair + at
                if not job.backward:
                    out[low], out[low + stride] = miss * out[low], out[low + stride] + hit * out[low]
                else:
                    out[low] = miss * out[low] + hit * out[low + stride]
        return
    for pair in range(job.cells // (2 * stride)):
        for at in range(stride):
            low = 2 * stride * pair + at
            off, on = source[low], source[low + stride]
            out[low] = miss * off + hit * on if job.backward else miss * off
            out[low + stride] = on if job.backward else on + hit * off


cdef inline double dot(const double* a, const double* b, size_t count) noexcept nogil:
    cdef double[STRANDS] strands
    cdef double rest = 0
    cdef size_t at, strand
    for strand in range(STRANDS):
        strands[strand] = 0
    for at in range(count // STRANDS):
        for strand in range(STRANDS):
            strands[strand] += a[STRANDS * at + strand] * b[STRANDS * at + strand]
    for at in range(count - count % STRANDS, count):
        rest += a[at] * b[at]
    for strand in range(STRANDS):
        rest += strands[strand]
    return rest


cdef void pass_state_body "pass_state_body"(void* pointer) noexcept nogil:
    cdef Job job = (<Job*>pointer)[0]
    cdef const double* source = job.mass
    cdef Doubles out = job.out
    cdef double miss, hit
    cdef size_t at
    cdef int link
    for link in range(job.n_links):
        miss, hit = job.chances[2 * link], job.chances[2 * link + 1]
        if hit == 0:
            continue
        if job.bits[link] == 0:  # Short strides vectorise only as constants.
            fire(&job, source, 1, miss, hit)
        elif job.bits[link] == 1:
            fire(&job, source, 2, miss, hit)
        elif job.bits[link] == 2:
            fire(&job, source, 4, miss, hit)
        else:
            fire(&job, source, <size_t>1 << job.bits[link], miss, hit)
        source = job.spare
    for at in range(job.cells):
        out[at] = job.weight * source[at] if job.first else out[at] + job.weight * source[at]
    (<Job*>pointer).slope = 0 if job.before == NULL else dot(source, job.before, job.cells)


cdef void pass_states(Job* job, int n_states, const double* weights, const double* chances,
                      double* slopes) noexcept nogil:
    """Sum the step over a cause's states. `slopes` gets each one's."""
    cdef int state
    for state in range(n_states):
        job.chances, job.weight, job.first = chances + 2 * job.n_links * state, weights[state], state == 0
        if job.first or job.weight > 0 or job.before != NULL:
            pass_state(job)
            slopes[state] = job.slope


cdef int check_bits(const int[::1] bits, size_t cells) except -1:
    cdef int link
    for link in range(len(bits)):
        if not 0 <= bits[link] < 62 or cells % (<size_t>2 << bits[link]):
            raise ValueError("a bit is out of range")
    return 0


def pass_cause(const double[::1] mass not None, const int[::1] bits not None, const double[::1] weights not None,
               const double[:, :, ::1] chances not None, double[::1] out not None, double[::1] spare not None,
               const double[::1] before=None):
    """Write the `mass` after a cause whose states have these `weights` has had its chance at the findings `bits`.

    `chances` is (states, links, 2): of a miss and a hit. Given the mass `before` the cause, take the transposed step,
    and return the derivative of the evidence by each weight.
    """
    cdef Job job
    slopes = np.zeros(len(weights))
    cdef double[::1] by_state = slopes
    job.cells, job.n_links, job.backward = len(mass), len(bits), before is not None
    if len(out) != len(mass) or len(spare) < len(mass) or (before is not None and len(before) != len(mass)):
        raise ValueError("the masses differ in length")
    if (chances.shape[0], chances.shape[1], chances.shape[2]) != (len(weights), len(bits), 2) or not weights.size:
        raise ValueError("the chances do not fit the states and links")
    check_bits(bits, job.cells)
    job.bits, job.mass, job.out, job.spare = &bits[0], &mass[0], &out[0], &spare[0]
    job.before = NULL
    if before is not None:
        job.before = &before[0]
    with nogil:
        pass_states(&job, weights.shape[0], &weights[0], &chances[0, 0, 0], &by_state[0])
    return slopes
