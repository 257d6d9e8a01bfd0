"""Sums of lgamma, n·log n and regrets over many counts: computed in vectors, or looked up where counts are small."""

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memset

from natbn_core.common.loops cimport Doubles, inline_lgamma, inline_log, padded
from natbn_core.common.scratch cimport Scratch
from natbn_core.nml.regret cimport binary_series, log_regret

cdef enum:
    STRETCH = 64  # Counts at a time.
    SMALL = 32  # `summed` looks up the counts below this, given four times as many: wide sweeps gain 1.5 times.
    TINY = 12  # Up to this tally, a pass over bytes for each value beats a look-up for each slot: 1.6 times.

cdef struct Adding:
    Summand summand
    Py_ssize_t n  # A multiple of 8.
    const double* counts
    const double* exponents  # NULL if all are the summand's. Their lgammas follow them.
    double sign
    double* sums

cdef struct Repeating:
    const uint8_t* tallies
    Py_ssize_t n  # A multiple of 64.
    int most
    uint8_t* repeats

cdef extern from "dispatch.h" nogil:
    """
    NATBN_DISPATCH(add_terms)
    NATBN_DISPATCH(add_repeats)
    """
    void add_terms(Adding* job)
    void add_repeats(Repeating* job)


cdef inline void add_rising(Adding job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t at
    cdef double term
    for at in range(job.n & ~7):
        term = inline_lgamma(job.exponents[at] + job.counts[at]) - job.exponents[job.n + at]
        sums[at] += job.sign * term if job.counts[at] > 0 else 0


cdef inline void add_even_rising(Adding job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t at
    cdef double term, base = inline_lgamma(job.summand.exponent)
    for at in range(job.n & ~7):
        term = inline_lgamma(job.summand.exponent + job.counts[at]) - base
        sums[at] += job.sign * term if job.counts[at] > 0 else 0


cdef inline void add_entropies(Adding job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(job.n & ~7):
        sums[at] += job.sign * job.counts[at] * inline_log(job.counts[at] + 1e-300)


cdef inline void add_large_regrets(Adding job, const double* counts, Py_ssize_t n, Doubles sums) noexcept nogil:
    """Of up to STRETCH counts, by C(k + 2, n) = C(k + 1, n) + n / k · C(k, n)."""
    cdef double before[STRETCH]
    cdef double current[STRETCH]
    cdef double share
    cdef Py_ssize_t at
    cdef int step
    for at in range(n & ~7):
        before[at], current[at] = 1, binary_series(max(counts[at], <double> TABULATED))
    for step in range(1, job.summand.n_states - 1):
        share = 1.0 / step
        for at in range(n & ~7):
            before[at], current[at] = current[at], current[at] + counts[at] * share * before[at]
    for at in range(n & ~7):
        sums[at] += job.sign * inline_log(current[at]) if counts[at] >= TABULATED else 0


cdef inline void add_regrets(Adding job, Doubles sums) noexcept nogil:
    cdef Py_ssize_t stretch, at
    cdef int count, seen = 0
    if job.summand.regrets == NULL:
        for at in range(job.n):
            sums[at] += job.sign * log_regret(job.summand.n_states, job.counts[at])
        return
    for at in range(job.n):
        count = <int> min(job.counts[at], <double> TABULATED)
        sums[at] += job.sign * job.summand.regrets[count]
        seen |= count
    for stretch in range((job.n + STRETCH - 1) // STRETCH if seen >= TABULATED else 0):
        at = STRETCH * stretch
        add_large_regrets(job, job.counts + at, min(STRETCH, job.n - at), sums + at)


cdef void add_terms_body "add_terms_body"(void* raw) noexcept nogil:
    cdef Adding* job = <Adding*> raw
    if job.exponents != NULL:
        add_rising(job[0], job.sums)
    elif job.summand.exponent:
        add_even_rising(job[0], job.sums)
    else:
        add_entropies(job[0], job.sums)
    if job.summand.n_states > 1:
        add_regrets(job[0], job.sums)


cdef void tabulate(Summand summand, int start, int stop, double sign, double* table) noexcept nogil:
    """Fill in a span of whole counts, between multiples of 8."""
    cdef double counts[TABULATED]
    cdef Adding job = Adding(summand, stop - start, &counts[start], NULL, sign, table + start)
    cdef int count
    for count in range(start, stop):
        counts[count], table[count] = count, 0
    add_terms(&job)


cdef double summed(Summand summand, const double* counts, Py_ssize_t n) noexcept nogil:
    """The summand's sum over n counts."""
    cdef double table[SMALL + 1]
    cdef double computed[STRETCH]
    cdef double sums[STRETCH]
    cdef Adding job = Adding(summand, 0, &computed[0], NULL, 1, &sums[0])
    cdef Py_ssize_t at = 0, width = min(STRETCH, padded(n)), filled, place
    cdef int known = SMALL if summand.whole and n >= 4 * SMALL else 0, count
    cdef double total = 0
    if known:
        tabulate(summand, 0, known, 1, table)
    table[known] = 0
    memset(sums, 0, width * sizeof(double))
    while at < n:
        filled = 0
        while at < n and filled < STRETCH:
            computed[filled], count = counts[at], <int> min(counts[at], <double> known)
            total, filled, at = total + table[count], filled + (count == known), at + 1
        job.n = padded(filled)
        for place in range(filled, job.n):
            computed[place] = 0
        add_terms(&job)
    for at in range(width):
        total += sums[at]
    return total


cdef SlotSums slot_sums(Summand summand, Kinds kinds, double sign, double* sums) noexcept nogil:
    """Ready for `add_counts` and `add_tallies`. It must be settled before `sums` is read."""
    return SlotSums(summand, kinds, sign, sums, NULL, NULL, 0, NULL, 0)


cdef inline Summand of_kind(const SlotSums* sums, int kind) noexcept nogil:
    cdef Summand summand = sums.summand
    summand.exponent /= sums.kinds.divisors[kind]
    return summand


cdef int set_exponents(SlotSums* sums, Scratch scratch) except -1 nogil:
    cdef Py_ssize_t n = sums.kinds.n_slots, slot
    sums.exponents = <double*> scratch.take(2 * (n + sums.kinds.n), sizeof(double))
    cdef double* by_kind = sums.exponents + 2 * n
    cdef int kind
    for kind in range(sums.kinds.n):
        by_kind[2 * kind] = of_kind(sums, kind).exponent
        by_kind[2 * kind + 1] = inline_lgamma(by_kind[2 * kind])
    for slot in range(n):
        kind = sums.kinds.offsets[slot] // TABULATED
        sums.exponents[slot], sums.exponents[n + slot] = by_kind[2 * kind], by_kind[2 * kind + 1]
    return 0


cdef int add_counts(SlotSums* sums, const double* counts, Scratch scratch) except -1 nogil:
    """Add the summand of each slot's count."""
    if sums.kinds.n > 1 and sums.exponents == NULL:
        set_exponents(sums, scratch)
    cdef Adding job = Adding(of_kind(sums, 0), sums.kinds.n_slots, counts, sums.exponents, sums.sign, sums.sums)
    add_terms(&job)
    return 0


cdef inline void count_equal(const uint8_t* tallies, uint8_t value, uint8_t* repeats, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(n & ~63):
        repeats[slot] += tallies[slot] == value


cdef void add_repeats_body "add_repeats_body"(void* raw) noexcept nogil:
    cdef Repeating job = (<Repeating*> raw)[0]
    cdef int value
    for value in range(job.most):
        count_equal(job.tallies, value + 1, job.repeats + value * job.n, job.n)


cdef inline Py_ssize_t repeats_width(const SlotSums* sums) noexcept nogil:
    return (sums.kinds.n_slots + 63) & ~63


cdef inline void look_up(
    const double* table, const uint16_t* offsets, const uint8_t* tallies, Doubles sums, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(n & ~7):
        sums[slot] += table[tallies[slot] + (0 if offsets == NULL else offsets[slot])]


cdef int add_tallies(SlotSums* sums, const uint8_t* tallies, int most, Scratch scratch) except -1 nogil:
    """As `add_counts`, for counts of at most `most`, in bytes that are padded to a multiple of 64."""
    cdef int kind
    if sums.table == NULL:
        sums.table = <double*> scratch.take(sums.kinds.n * TABULATED, sizeof(double))
        sums.repeats = <uint8_t*> scratch.zeros(TINY, repeats_width(sums))
    if most >= sums.n_known:
        for kind in range(sums.kinds.n):
            tabulate(of_kind(sums, kind), sums.n_known, (most | 31) + 1, sums.sign, sums.table + TABULATED * kind)
        sums.n_known = (most | 31) + 1
    if most > TINY:
        look_up(sums.table, sums.kinds.offsets, tallies, sums.sums, sums.kinds.n_slots)
        return 0
    cdef Repeating job = Repeating(tallies, repeats_width(sums), most, sums.repeats)
    add_repeats(&job)
    sums.n_pending += 1
    if sums.n_pending == 255:
        settle(sums)
    return 0


cdef inline void add_multiples(
    const double* terms, const uint16_t* offsets, const uint8_t* repeats, Doubles sums, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t slot
    for slot in range(n & ~7):
        sums[slot] += repeats[slot] * terms[0 if offsets == NULL else offsets[slot]]


cdef void settle(SlotSums* sums) noexcept nogil:
    """Bring `sums` up to date."""
    cdef Py_ssize_t width = repeats_width(sums), value
    if sums.n_pending:
        for value in range(TINY):
            add_multiples(
                sums.table + value + 1, sums.kinds.offsets, sums.repeats + value * width, sums.sums, sums.kinds.n_slots
            )
        memset(sums.repeats, 0, TINY * width)
        sums.n_pending = 0
