"""What every column would add to a fitted NAT, at its best place: one survey, crossed with all columns at once.

A test of the residuals alone misses a cause that acts deep in the tree, or both raises and lowers the effect.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int16_t
from libc.string cimport memset

from natbn_core.counting.cells cimport Cells, crossed_counts, list_crossed_cells, member_states
from natbn_core.common.loops cimport Singles
from natbn_core.nat.tree cimport Groups, Nat
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.passes cimport PANEL, Passes, new_passes
from natbn_core.nat.places cimport (
    PRECISION, TAIL, Place, Survey, begin, cut_row, fill_panel, list_places, new_places, new_survey,
)
from natbn_core.nat.steps cimport panel_row
from natbn_core.nat.values cimport FittedNat, group_cells
from natbn_core.counting.records cimport Records
from natbn_core.common.scratch cimport Scratch

cdef enum:
    LANES = 32  # Slots in a tile of the product.
    TALL = 4  # Its rows: two spots' low and high.
    BATCH = 64  # Configurations that are crossed at a time.

# The crossed slots are the states but the first of each column, and then all records, for subtraction.
cdef struct Crossing:
    Survey* survey
    int n_crossed, width
    int* slots  # (crossed slot but the last): its number in the records.
    float* counts  # (crossed slot): of one cell.
    float* residuals  # (cut, configuration in the batch, crossed slot)
    float* sums  # (cut, spot, low or high, crossed slot)
    int sums_rows
    double* totals  # (crossed slot)
    Py_ssize_t first, n  # The batch's configurations within the panel.
    const double* crossed  # The cell to add: its counts with all slots, and its own count, level and configuration.
    double count
    int level, row

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(add_cell)
    NATBN_DISPATCH(multiply_batch)
    """
    void add_cell(Crossing* job)
    void multiply_batch(Crossing* job)


cdef inline void add_scaled(Singles out, const float* values, float factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n & ~(LANES - 1)):
        out[i] += factor * values[i]


cdef void add_cell_body "add_cell_body"(void* raw) noexcept nogil:
    cdef Crossing job = (<Crossing*> raw)[0]
    cdef Passes* p = job.survey.passes
    cdef int slot, cut
    cdef float residual
    for slot in range(job.n_crossed - 1):
        job.counts[slot] = job.crossed[job.slots[slot]]
    job.counts[job.n_crossed - 1] = job.count
    for slot in range(job.width & ~(LANES - 1)):
        job.totals[slot] += job.counts[slot]
    for cut in range(p.n_cuts):
        residual = (job.level > cut) - panel_row(p, cut_row(job.survey, cut, TAIL))[job.first + job.row]
        residual *= panel_row(p, cut_row(job.survey, cut, PRECISION))[job.first + job.row]
        add_scaled(job.residuals + (cut * BATCH + job.row) * job.width, job.counts, residual, job.width)


cdef inline void multiply_tile(
    Singles sums, const float** changes, const float* residuals, Py_ssize_t width, Py_ssize_t n
) noexcept nogil:
    cdef float tile[TALL][LANES]
    cdef Py_ssize_t row, lane, i
    for row in range(TALL):
        for lane in range(LANES):
            tile[row][lane] = sums[row * width + lane]
    for i in range(n):
        for lane in range(LANES):
            for row in range(TALL):
                tile[row][lane] += changes[row][i] * residuals[i * width + lane]
    for row in range(TALL):
        for lane in range(LANES):
            sums[row * width + lane] = tile[row][lane]


cdef void multiply_batch_body "multiply_batch_body"(void* raw) noexcept nogil:
    cdef Crossing job = (<Crossing*> raw)[0]
    cdef Passes* p = job.survey.passes
    cdef const float* changes[TALL]
    cdef int cut, tile, top, row, spot
    for cut in range(p.n_cuts):
        for tile in range(job.width // LANES):
            for top in range(job.sums_rows // TALL):
                for row in range(TALL):
                    spot = min((top * TALL + row) // 2, job.survey.n_spots - 1)
                    changes[row] = panel_row(p, 2 * (spot * p.n_cuts + cut) + row % 2) + job.first
                multiply_tile(
                    job.sums + (cut * job.sums_rows + top * TALL) * job.width + tile * LANES, changes,
                    job.residuals + cut * BATCH * job.width + tile * LANES, job.width, job.n,
                )


cdef int start_crossing(Crossing* job, Survey* survey, Records records, Scratch scratch) except -1 nogil:
    cdef int cuts = survey.passes.n_cuts, column, slot
    job.survey, job.n_crossed = survey, 1
    job.slots = <int*> scratch.take(records.n_slots, sizeof(int))
    for column in range(records.n_columns):
        for slot in range(records.first_slot[column] + 1, records.first_slot[column + 1]):
            job.slots[job.n_crossed - 1] = slot
            job.n_crossed += 1
    job.width = (job.n_crossed + LANES - 1) // LANES * LANES
    job.sums_rows = (2 * survey.n_spots + TALL - 1) // TALL * TALL
    job.counts = <float*> scratch.zeros(<Py_ssize_t> (1 + cuts * (BATCH + job.sums_rows)) * job.width, sizeof(float))
    job.residuals = job.counts + job.width
    job.sums = job.residuals + <Py_ssize_t> cuts * BATCH * job.width
    job.totals = <double*> scratch.zeros(job.width, sizeof(double))
    survey.passes.work += <double> survey.passes.groups.n * cuts * survey.n_spots * (job.width // LANES)
    return 0


cdef int cross(Crossing* job, const Cells* cells, Records records, Scratch scratch) except -1 nogil:
    cdef const Nat* nat = job.survey.passes.nat
    cdef int n_levels = nat.layout.n_levels, level
    cdef int16_t* states = <int16_t*> scratch.take(cells.n + 1 + n_levels, sizeof(int16_t))
    cdef int16_t* level_of = states + cells.n + 1
    cdef double* room = <double*> scratch.take(64 * records.n_groups, sizeof(double))
    cdef Py_ssize_t cell = 0, batch
    member_states(cells, records, cells.n_members - 1, True, states)
    for level in range(n_levels):
        level_of[nat.order[level]] = level
    for batch in range((cells.n_configurations + BATCH - 1) // BATCH):
        job.first, job.n, job.row = batch * BATCH % PANEL, min(BATCH, cells.n_configurations - batch * BATCH), 0
        if job.first == 0:
            fill_panel(job.survey, batch * BATCH)
        for level in range(n_levels - 1):
            memset(job.residuals + level * BATCH * job.width, 0, job.n * job.width * sizeof(float))
        while job.row < job.n:
            job.crossed = crossed_counts(cells, records, cell, room)
            job.count, job.level = cells.counts[cell], level_of[states[cell]]
            add_cell(job)
            cell += 1
            job.row += cells.opens[cell]
        multiply_batch(job)
    return 0


cdef void unpack(const Crossing* job, int first_crossed, int size) noexcept nogil:
    """Make one column's states the survey's slots."""
    cdef Survey* survey = job.survey
    cdef int cuts = survey.passes.n_cuts, everything = job.n_crossed - 1, cut, row, state
    cdef const float* sums
    cdef double* scores
    survey.shares[0] = 1
    for state in range(1, size):
        survey.shares[state] = job.totals[first_crossed + state - 1] / job.totals[everything]
        survey.shares[0] -= survey.shares[state]
    for cut in range(cuts):
        for row in range(2 * survey.n_spots):
            sums = job.sums + (cut * job.sums_rows + row) * job.width
            scores = survey.scores + (2 * (row // 2 * cuts + cut) + row % 2) * survey.n_slots
            scores[0] = sums[everything]
            for state in range(1, size):
                scores[state] = sums[first_crossed + state - 1]
                scores[0] -= scores[state]


cdef double screen_causes(
    Records records, const int* members, const Nat* nat, const Aim* aim, double* gains, Scratch scratch
) except -1 nogil:
    """By column, about the log-likelihood that it would add as one more cause. Returns the work beyond counting.

    Its first state is inactive, unless the aim is to learn that. A column without bitsets gets −inf.
    """
    cdef Py_ssize_t mark = scratch.mark
    cdef int widest = 1, first_crossed = 0, column, size, at
    cdef Cells cells
    cdef Groups groups
    cdef Crossing job
    list_crossed_cells(&cells, records, members, nat.layout.n_causes + 1, scratch)
    group_cells(&groups, &cells, records, scratch)
    for column in range(records.n_columns):
        widest = max(widest, records.first_slot[column + 1] - records.first_slot[column])
    cdef Survey* survey = new_survey(new_passes(&groups, scratch), widest, scratch)
    cdef Place* places = new_places(survey, scratch)
    begin(survey, aim, nat)
    start_crossing(&job, survey, records, scratch)
    cross(&job, &cells, records, scratch)
    for column in range(records.n_columns):
        size, gains[column] = records.first_slot[column + 1] - records.first_slot[column], -INFINITY
        if size > 1:
            unpack(&job, first_crossed, size)
            for at in range(list_places(survey, aim, size, 0, places)):
                gains[column] = max(gains[column], places[at].guess)
            first_crossed += size - 1
    cdef double work = survey.passes.work
    scratch.release(mark)
    return work


def cause_gains(Records records not None, parents not None, int child, FittedNat fitted not None, Aim aim):
    """`screen_causes` for a NAT of these parents."""
    cdef Scratch scratch = Scratch()
    cdef int* members = records.members(parents, child, scratch)
    if fitted.sizes != [records.sizes[column] for column in (*parents, child)] or records.sizes[child] < 2:
        raise ValueError("the NAT does not suit the records")
    cdef double[::1] gains = np.empty(records.n_columns)
    screen_causes(records, members, fitted.nat, &aim, &gains[0], scratch)
    return gains.base
