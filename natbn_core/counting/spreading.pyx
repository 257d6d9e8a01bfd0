"""The count of some records with every slot, by adding up their lines of bits in counters of 4 and 8 bits."""

from libc.stdint cimport uint8_t, uint16_t

from natbn_core.common.loops cimport Doubles
from natbn_core.counting.records cimport Records, run_length, weight_of

cdef enum:
    MOST_IN_NIBBLE = 15

cdef struct Spreading:
    void* records
    const int* order
    Py_ssize_t n
    double* counts
    uint8_t* tallies

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(spread_rows)
    NATBN_DISPATCH(tally_rows)
    """
    void spread_rows(Spreading* job)
    void tally_rows(Spreading* job)

cdef extern from * nogil:
    void __builtin_prefetch(const void*)
    # Two byte counters. x86 shifts and multiplies nothing narrower.
    ctypedef uint16_t* Pairs "uint16_t *__restrict"


cdef inline void add_nibbles(
    const uint16_t* panel, int lanes, const int* order, Py_ssize_t n, uint16_t weight, bint first, Pairs tallies
) noexcept nogil:
    """Up to 15 records. Each addition counts two bits of every byte."""
    cdef uint16_t nibbles[4][32]
    cdef const uint16_t* line
    cdef Py_ssize_t at
    cdef int lane, bit
    __builtin_prefetch(panel + lanes * <Py_ssize_t> order[AHEAD])
    line = panel + lanes * <Py_ssize_t> order[0]
    for lane in range(lanes):
        for bit in range(4):
            nibbles[bit][lane] = line[lane] >> bit & 0x1111
    for at in range(1, n):
        __builtin_prefetch(panel + lanes * <Py_ssize_t> order[at + AHEAD])
        line = panel + lanes * <Py_ssize_t> order[at]
        for lane in range(lanes):
            for bit in range(4):
                nibbles[bit][lane] += line[lane] >> bit & 0x1111
    cdef uint16_t kept = 0 if first else 0xffff
    for lane in range(lanes):
        for bit in range(8):
            tallies[bit * lanes + lane] = (
                (tallies[bit * lanes + lane] & kept) + weight * (nibbles[bit & 3][lane] >> (bit & 4) & 0x0f0f)
            )


cdef inline void add_run(
    Records records, Py_ssize_t panel, const int* order, Py_ssize_t n, int weight, bint first, uint16_t* tallies
) noexcept nogil:
    """Add records of one weight to a panel's tallies, or start them."""
    cdef const uint16_t* lines = <const uint16_t*> (records.rows + panel * 64 * records.words * records.line)
    cdef Py_ssize_t length
    while n:
        length = min(n, MOST_IN_NIBBLE)
        if records.line == 16:
            add_nibbles(lines, 8, order, length, weight, first, tallies)
        elif records.line == 32:
            add_nibbles(lines, 16, order, length, weight, first, tallies)
        else:
            add_nibbles(lines, 32, order, length, weight, first, tallies)
        order, n, first = order + length, n - length, False


cdef inline void widen(const uint8_t* tallies, Py_ssize_t n, double weight, bint first, Doubles counts) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(n & ~63):
        counts[slot] = weight * tallies[slot] + (0 if first else counts[slot])


cdef inline void spread_runs(Records records, Spreading job) noexcept nogil:
    cdef uint16_t tallies[256]
    cdef Py_ssize_t slots = 8 * records.line, start = 0, n, panel
    while start < job.n:
        n = run_length(records, job.order + start, min(job.n - start, MOST_TALLIED))
        for panel in range(tally_size(records) // slots):
            add_run(records, panel, job.order + start, n, 1, True, tallies)
            widen(
                <uint8_t*> tallies, min(slots, 64 * records.n_groups - panel * slots),
                weight_of(records, job.order[start]), start == 0, job.counts + panel * slots,
            )
        start += n


cdef inline void tally_runs(Records records, Spreading job) noexcept nogil:
    cdef Py_ssize_t slots = 8 * records.line, start = 0, n, panel
    while start < job.n:
        n, panel = run_length(records, job.order + start, job.n - start), 0
        while panel * slots < records.n_slots:
            add_run(
                records, panel, job.order + start, n, <int> weight_of(records, job.order[start]), start == 0,
                <uint16_t*> (job.tallies + panel * slots),
            )
            panel += 1
        start += n


cdef void spread_rows_body "spread_rows_body"(void* raw) noexcept nogil:
    spread_runs(<Records> (<Spreading*> raw).records, (<Spreading*> raw)[0])


cdef void tally_rows_body "tally_rows_body"(void* raw) noexcept nogil:
    tally_runs(<Records> (<Spreading*> raw).records, (<Spreading*> raw)[0])


cdef void spread(Records records, const int* order, Py_ssize_t n, double* counts) noexcept nogil:
    """The weight of n rising records in each slot. `counts` holds 64 · n_groups values."""
    cdef Spreading job = Spreading(<void*> records, order, n, counts, NULL)
    spread_rows(&job)


cdef void tally(Records records, const int* order, Py_ssize_t n, uint8_t* tallies) noexcept nogil:
    """As `spread`, for whole weights that sum to MOST_TALLIED at most. `tallies` holds `tally_size` bytes."""
    cdef Spreading job = Spreading(<void*> records, order, n, NULL, tallies)
    tally_rows(&job)
