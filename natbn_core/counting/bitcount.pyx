"""Frequency tables by AND and popcount, 512 records an instruction where the CPU allows."""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

from natbn_core.common.scratch cimport Scratch
from natbn_core.common.loops cimport Words
from natbn_core.counting.records cimport MOST_SLICED, Records

cdef enum:
    PIECE = 60  # Words that `add_piece` takes at once: 15 vectors of AVX2.
    SPAN = 120  # Words at a time: the masks stay in the first-level cache, and the bitsets in the second.
    TILE = 4
    BATCH = 8  # Slots between storing a piece's planes and reading them back, which would otherwise stall.

cdef enum:
    UNPAIRED, PAIRING, PAIRED

# Bit by bit, a sum of up to seven words.
cdef struct Planes:
    uint64_t ones, twos, fours

cdef struct Counting:
    const uint64_t* bits
    const uint64_t* live
    const uint64_t* shifts
    Py_ssize_t words, unit_words, n_cells
    int n_members, n_slots, n_counted
    const int* sizes  # (member)
    const int* first_slot  # (member)
    const int* counted  # The slots to cross with each cell, padded to a whole tile.
    int* states
    uint64_t* masks  # (member, SPAN): the records that match the states up to each member.
    double* counts
    double* joint
    bint derives  # Whether the cells that have at most one member out of its first state are left to `derive`.

cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(count_spans)"
    void count_spans(Counting* job)
    const int natbn_cpu
    int __builtin_popcountll(uint64_t)
    int __atomic_load_n(int*, int)
    const int __ATOMIC_ACQUIRE
    int __sync_val_compare_and_swap(int*, int, int)


cdef inline uint64_t popcount(uint64_t word, bint native) noexcept nogil:
    """Without the instruction, gcc would call a function; these shifts and masks vectorise instead."""
    if native:
        return __builtin_popcountll(word)
    word -= word >> 1 & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + (word >> 2 & 0x3333333333333333ULL)
    word = (word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fULL
    word += word >> 8
    word += word >> 16
    return (word + (word >> 32)) & 0x7f


cdef inline void intersect(const uint64_t* one, const uint64_t* other, Words out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(n):
        out[at] = one[at] & other[at]


cdef inline Planes add_three(uint64_t first, uint64_t second, uint64_t third) noexcept nogil:
    cdef uint64_t odd = first ^ second
    return Planes(odd ^ third, first & second | odd & third, 0)


cdef inline Planes add_planes(Planes one, Planes other, uint64_t carry) noexcept nogil:
    """Their ones and twos, and one more word."""
    cdef Planes low = add_three(one.ones, other.ones, carry), high = add_three(one.twos, other.twos, low.twos)
    return Planes(low.ones, high.ones, high.twos)


cdef inline Planes three_words(const uint64_t* mask, const uint64_t* bits) noexcept nogil:
    return add_three(mask[0] & bits[0], mask[4] & bits[4], mask[8] & bits[8])


cdef inline Planes seven_words(const uint64_t* mask, const uint64_t* bits) noexcept nogil:
    return add_planes(three_words(mask, bits), three_words(mask + 12, bits + 12), mask[24] & bits[24])


cdef inline void add_piece(const uint64_t* mask, const uint64_t* bits, Words planes) noexcept nogil:
    """Carry-save adders (Harley and Seal) turn 15 vectors into 4, twice as fast on AVX2 as a popcount a word."""
    cdef Planes one, other, low, high
    cdef int lane
    for lane in range(4):
        one, other = seven_words(mask + lane, bits + lane), seven_words(mask + 28 + lane, bits + 28 + lane)
        low = add_planes(one, other, mask[56 + lane] & bits[56 + lane])
        high = add_three(one.fours, other.fours, low.fours)
        planes[lane], planes[4 + lane], planes[8 + lane], planes[12 + lane] = low.ones, low.twos, high.ones, high.twos


cdef inline uint64_t count_planes(const uint64_t* planes, bint native) noexcept nogil:
    cdef uint64_t count = 0
    cdef int at
    for at in range(16):
        count += popcount(planes[at], native) << (at >> 2)
    return count


cdef inline void cross_piece(
    Counting* job, const uint64_t* mask, Py_ssize_t start, double* joint, bint native
) noexcept nogil:
    """As `cross`, for a piece whose words have one weight."""
    cdef uint64_t planes[BATCH][16]
    cdef const int* counted
    cdef int batch, slot, n
    for batch in range((job.n_counted + BATCH - 1) // BATCH):
        counted, n = job.counted + BATCH * batch, min(BATCH, job.n_counted - BATCH * batch)
        for slot in range(n):
            add_piece(mask, job.bits + counted[slot] * job.words + start, planes[slot])
        for slot in range(n):
            joint[counted[slot]] += <long long> (count_planes(planes[slot], native) << job.shifts[start])


cdef inline void cross(
    Counting* job, const uint64_t* mask, Py_ssize_t start, Py_ssize_t n, double* joint, bint weighted, bint native
) noexcept nogil:
    """Add one cell's records within a span to its count with every slot."""
    cdef const uint64_t* shifts = job.shifts + start
    cdef const uint64_t* bits[TILE]
    cdef uint64_t sums[TILE]
    cdef Py_ssize_t tile, at, lane
    for tile in range((job.n_counted + TILE - 1) // TILE):
        for lane in range(TILE):
            bits[lane] = job.bits + job.counted[TILE * tile + lane] * job.words + start
            sums[lane] = 0
        for at in range(n):
            for lane in range(TILE):
                sums[lane] += popcount(mask[at] & bits[lane][at], native) << (shifts[at] if weighted else 0)
        for lane in range(TILE):
            joint[job.counted[TILE * tile + lane]] += <long long> sums[lane]


cdef inline Py_ssize_t even_words(const Counting* job, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """How many of n words, from `start` on, have one weight."""
    cdef Py_ssize_t length = max(1, min(n, job.unit_words - start))
    while length < n and job.shifts[start + length] == job.shifts[start]:
        length += 1
    return length


cdef inline uint64_t count_mask(
    const uint64_t* mask, const uint64_t* shifts, Py_ssize_t n, bint by_pieces, bint native
) noexcept nogil:
    cdef uint64_t planes[16]
    cdef uint64_t count = 0
    cdef Py_ssize_t at
    if by_pieces:
        for at in range(n // PIECE):
            add_piece(mask + PIECE * at, mask + PIECE * at, planes)
            count += count_planes(planes, native) << shifts[0]
    else:
        for at in range(n):
            count += popcount(mask[at], native) << shifts[at]
    return count


cdef inline void count_span(Counting* job, Py_ssize_t start, Py_ssize_t n, bint by_pieces, bint native) noexcept nogil:
    """Step through the cells like an odometer, redoing the masks from the first member that turned."""
    cdef const uint64_t* mask = job.masks + (job.n_members - 1) * SPAN
    cdef const uint64_t* before
    cdef int member, turned = 0, n_raised = 0
    cdef Py_ssize_t cell, at
    cdef uint64_t count
    for cell in range(job.n_cells):
        for member in range(turned, job.n_members):
            before = job.live + start
            if member:
                before = job.masks + (member - 1) * SPAN
            intersect(
                before,
                job.bits + (job.first_slot[member] + job.states[member]) * job.words + start,
                job.masks + member * SPAN, n,
            )
        count = count_mask(mask, job.shifts + start, n, by_pieces, native)
        job.counts[cell] += <long long> count
        if count and job.joint != NULL and (n_raised > 1 or not job.derives):
            if by_pieces:
                for at in range(n // PIECE):
                    cross_piece(job, mask + PIECE * at, start + PIECE * at, job.joint + cell * job.n_slots, native)
            elif start + n <= job.unit_words:
                cross(job, mask, start, n, job.joint + cell * job.n_slots, False, native)
            else:
                cross(job, mask, start, n, job.joint + cell * job.n_slots, True, native)
        for turned in reversed(range(job.n_members)):
            n_raised += job.states[turned] == 0
            job.states[turned] += 1
            if job.states[turned] < job.sizes[turned]:
                break
            job.states[turned], n_raised = 0, n_raised - 1


cdef void count_spans_body "count_spans_body"(void* raw) noexcept nogil:
    cdef Counting* job = <Counting*> raw
    cdef Py_ssize_t start = 0, n, even
    cdef bint by_pieces
    while start < job.words:
        n, by_pieces = min(SPAN, job.words - start), False
        if natbn_cpu < 2:
            even = even_words(job, start, n)
            by_pieces = even >= PIECE
            if by_pieces:
                n = even - even % PIECE
            elif even + PIECE <= n and even_words(job, start + even, PIECE) == PIECE:
                n = even
        if natbn_cpu:
            count_span(job, start, n, by_pieces, True)
        else:
            count_span(job, start, n, by_pieces, False)
        start += n


cdef double bitset_cost(Records records, const int* members, int n_members) noexcept nogil:
    """About how many cycles a record it takes to meet each cell of a family with one bitset."""
    cdef double cells = 1
    cdef int member
    for member in range(n_members):
        if records.shifts == NULL or records.total >= 2.0 ** 53 or records.sizes[members[member]] > MOST_SLICED:
            return INFINITY
        cells *= records.sizes[members[member]]
    return cells * ((2 if natbn_cpu == 2 else 4 if natbn_cpu else 10) / 512.0 + 8.0 / records.n)


cdef double bit_cost(Records records, const int* members, int n_members) noexcept nogil:
    """The same for `count_bits` without `joint`, whose masks cost as much as three bitsets."""
    return 3 * bitset_cost(records, members, n_members)


cdef double crossed_bit_cost(Records records, const int* members, int n_members) noexcept nogil:
    """The same with `joint`."""
    cdef double cells = 1, derived = 1, n_bitsets = max(records.n_slots - records.n_columns, records.n_slots / 2.0)
    cdef int member
    for member in range(n_members):
        cells, derived = cells * records.sizes[members[member]], derived + records.sizes[members[member]] - 1
    if records.pairs != NULL:
        n_bitsets *= 1 - derived / cells if n_members > 1 else 0.5
    return bitset_cost(records, members, n_members) * (n_bitsets + 8)


cdef int has_pairs(Records records, int column, Scratch scratch) except -1 nogil:
    """Whether a column's rows of `pairs` can be read. The first thread to ask fills them, and the others don't wait."""
    cdef int stage = __sync_val_compare_and_swap(records.paired + column, UNPAIRED, PAIRING)
    if stage == UNPAIRED:
        fill_pairs(records, column, scratch)
        __sync_val_compare_and_swap(records.paired + column, PAIRING, PAIRED)
    return stage != PAIRING


cdef int fill_pairs(Records records, int column, Scratch scratch) except -1 nogil:
    """Its counts with the columns that went before are copied from theirs, which halves the work."""
    cdef Py_ssize_t mark = scratch.mark, n_slots = records.n_slots, first = records.first_slot[column], state, slot
    cdef double* pairs = records.pairs + first * n_slots
    cdef double* counts = <double*> scratch.zeros(MOST_SLICED, sizeof(double))
    cdef uint8_t* known = <uint8_t*> scratch.take(records.n_columns, 1)
    cdef int other
    memset(pairs, 0, records.sizes[column] * n_slots * sizeof(double))
    for other in range(records.n_columns):
        known[other] = __atomic_load_n(records.paired + other, __ATOMIC_ACQUIRE) == PAIRED
        for slot in range(records.first_slot[other], records.first_slot[other + known[other]]):
            for state in range(records.sizes[column]):
                pairs[state * n_slots + slot] = records.pairs[slot * n_slots + first + state]
    count_family(records, &column, 1, counts, pairs, known, False, scratch)
    scratch.release(mark)
    return 0


cdef void derive_cell(
    const Counting* job, const double* pairs, int member, int state, Py_ssize_t stride
) noexcept nogil:
    """The first cell with a member in some state: that state's pairs, less all its other cells."""
    cdef double* own = job.joint + state * stride * job.n_slots
    cdef const double* other
    cdef Py_ssize_t turn, at, slot, period = stride * job.sizes[member]
    memcpy(own, pairs + (job.first_slot[member] + state) * job.n_slots, job.n_slots * sizeof(double))
    for turn in range(job.n_cells // period):
        for at in range(turn == 0, stride):
            other = own + (turn * period + at) * job.n_slots
            for slot in range(job.n_slots):
                own[slot] -= other[slot]


cdef void derive(const Counting* job, const double* pairs) noexcept nogil:
    """That is 3 of the 4 cells of two binary members, and 5 of the 9 of two ternary ones."""
    cdef Py_ssize_t stride = 1
    cdef int member, state
    for member in reversed(range(job.n_members)):
        for state in reversed(range(member > 0, job.sizes[member])):
            derive_cell(job, pairs, member, state, stride)
        stride *= job.sizes[member]


cdef inline bint is_among(int column, const int* members, int n_members) noexcept nogil:
    cdef int member
    for member in range(n_members):
        if members[member] == column:
            return True
    return False


cdef void cross_members(const Counting* job) noexcept nogil:
    """A cell lies wholly in one slot of each member, so those need no counting."""
    cdef Py_ssize_t cell, rest
    cdef int member
    for cell in range(job.n_cells):
        rest = cell
        for member in reversed(range(job.n_members)):
            job.joint[cell * job.n_slots + job.first_slot[member] + rest % job.sizes[member]] = job.counts[cell]
            rest //= job.sizes[member]


cdef int count_family(
    Records records, const int* members, int n_members, double* counts, double* joint, const uint8_t* known,
    bint derives, Scratch scratch,
) except -1 nogil:
    """Unless NULL, `known` marks the columns whose part of `joint` is filled already."""
    cdef Py_ssize_t mark = scratch.mark, cell
    cdef int* sizes = <int*> scratch.zeros(3 * n_members + records.n_slots + TILE, sizeof(int))
    cdef int* first_slot = sizes + n_members
    cdef int* counted = sizes + 3 * n_members
    cdef Counting job = Counting(
        records.bits, records.live, records.shifts, records.words, records.unit_words, 1, n_members, records.n_slots, 0,
        sizes, first_slot, counted, sizes + 2 * n_members, <uint64_t*> scratch.take(n_members * SPAN, 8), counts, joint,
        derives,
    )
    cdef int member, column, slot
    cdef double rest
    for member in range(n_members):
        sizes[member], first_slot[member] = records.sizes[members[member]], records.first_slot[members[member]]
        job.n_cells *= sizes[member]
    if joint != NULL:
        # A column's first state is left to subtraction, which also overwrites what padding adds to slot 0.
        for column in range(records.n_columns):
            if known != NULL and known[column] or is_among(column, members, n_members):
                continue
            for slot in range(records.first_slot[column] + 1, records.first_slot[column + 1]):
                counted[job.n_counted] = slot
                job.n_counted += 1
    count_spans(&job)
    if joint != NULL:
        cross_members(&job)
    if derives:
        derive(&job, records.pairs)
    for cell in range(job.n_cells if joint != NULL else 0):
        for column in range(records.n_columns if counts[cell] else 0):
            rest = counts[cell]
            for slot in range(records.first_slot[column] + 1, records.first_slot[column + 1]):
                rest -= joint[cell * job.n_slots + slot]
            if records.sizes[column] <= MOST_SLICED:
                joint[cell * job.n_slots + records.first_slot[column]] = rest
    scratch.release(mark)
    return 0


cdef int count_bits(
    Records records, const int* members, int n_members, double* counts, double* joint, Scratch scratch
) except -1 nogil:
    """Add a family's frequencies to `counts` (cell), and unless NULL to `joint` (cell, slot). Both start at zero."""
    cdef bint derives = joint != NULL and records.pairs != NULL
    cdef int member
    for member in range(n_members):
        derives = derives and has_pairs(records, members[member], scratch)
    return count_family(records, members, n_members, counts, joint, NULL, derives, scratch)
