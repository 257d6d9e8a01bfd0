from libc.stdint cimport uint8_t, uint16_t

from natbn_core.common.scratch cimport Scratch

cdef enum:
    TABULATED = 256  # Whole counts below this are looked up.

# A function of a count n, and 0 at 0: lgamma(exponent + n) − lgamma(exponent), plus any regret of n.
cdef struct Summand:
    double exponent  # 0 stands for n·log n.
    bint whole  # Whether all counts are whole numbers.
    int n_states  # Of the multinomial whose regret is added, or 0.
    const double* regrets  # (count): those below TABULATED, then a 0. NULL unless they serve.

# The slots, in kinds: a slot divides a summand's exponent by the divisor of its kind.
cdef struct Kinds:
    Py_ssize_t n_slots  # A multiple of 8.
    int n
    const uint8_t* divisors  # (kind)
    const uint16_t* offsets  # (slot): TABULATED times its kind. NULL if there is one kind.

# A summand's sum for each slot, over many cells or configurations.
cdef struct SlotSums:
    Summand summand
    Kinds kinds
    double sign
    double* sums  # (slot), which others may add to as well.
    double* exponents  # (slot), and then their lgammas. NULL until needed, as are the rest.
    double* table  # (kind, count): the summand.
    int n_known  # The counts that it holds so far.
    uint8_t* repeats  # (tally − 1, slot): how often each tiny tally was met, and is not yet in `sums`.
    int n_pending


cdef double summed(Summand summand, const double* counts, Py_ssize_t n) noexcept nogil
cdef SlotSums slot_sums(Summand summand, Kinds kinds, double sign, double* sums) noexcept nogil
cdef int add_counts(SlotSums* sums, const double* counts, Scratch scratch) except -1 nogil
cdef int add_tallies(SlotSums* sums, const uint8_t* tallies, int most, Scratch scratch) except -1 nogil
cdef void settle(SlotSums* sums) noexcept nogil
