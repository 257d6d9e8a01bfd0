"""Forward sampling, a column at a time over blocks of rows."""

cimport cython
from libc.math cimport rint
from libc.stdint cimport uint32_t, uint64_t

from natbn_core.common.arena cimport Arena, release, take
from natbn_core.common.codes cimport code_t
from natbn_core.inference.packed cimport Columns, Family, Net, Packed, code_at, columns_of, set_code
from natbn_core.inference.pieces cimport Node
from natbn_core.common.splitmix cimport random_bits


cdef enum:
    BLOCK = 512
    FEW_STATES = 12  # Up to here, comparing with every bound beats a binary search.


cdef struct Job:
    const Net* net
    const uint32_t* bounds  # For each of the network's values, its row's running sum, out of 2^31.
    Columns columns
    Py_ssize_t start, stop  # Of the block in hand.
    uint64_t key
    bint keep
    const int* variables  # Those to draw, parents first.
    int n_variables
    short* levels  # (nodes, BLOCK): what each node of a NAT gives, -1 for no active cause.
    int* state_of  # By level.


cdef extern from "dispatch.h" nogil:
    "NATBN_DISPATCH(sample_block)"
    void sample_block(Job* job)


cdef inline void draw(const Job* job, uint64_t stream, const uint32_t* bounds, int size, const int* rows,
                      short* drawn) noexcept nogil:
    """For each record, draw from the distribution whose bounds start at `rows`."""
    cdef uint32_t[BLOCK] uniform
    cdef int at, state, low, high, count = job.stop - job.start
    cdef uint64_t bits, key = random_bits(job.key, stream)
    for at in range((count + 1) // 2):
        bits = random_bits(key, job.start // 2 + at)
        uniform[2 * at], uniform[2 * at + 1] = bits >> 33, <uint32_t>bits >> 1
    if size <= FEW_STATES:
        for at in range(count):
            drawn[at] = 0
        for state in range(size - 1):
            for at in range(count):
                drawn[at] += uniform[at] >= (bounds + state)[rows[at]]
        return
    for at in range(count):
        low, high = 0, size
        while high > 1:
            low += high // 2 if uniform[at] >= bounds[rows[at] + low + high // 2 - 1] else 0
            high -= high // 2
        drawn[at] = low


cdef inline int state_at(const Job* job, int at, int variable) noexcept nogil:
    return max(0, code_at(job.columns, job.start + at, variable))


cdef inline void draw_table(const Job* job, int child, short* drawn) noexcept nogil:
    cdef const Family* family = &job.net.families[child]
    cdef int[BLOCK] rows
    cdef int at, member, size, count = job.stop - job.start
    for at in range(count):
        rows[at] = 0
    for member in range(family.n_parents):
        size = job.net.sizes[family.members[member + 1]]
        for at in range(count):
            rows[at] = (rows[at] + state_at(job, at, family.members[member])) * size
    draw(job, child, job.bounds + family.start, job.net.sizes[child], rows, drawn)


cdef inline void draw_leaf(const Job* job, const Family* family, int leaf, short* drawn) noexcept nogil:
    cdef Node node = family.nat.nodes[leaf]
    cdef int[BLOCK] rows
    cdef int at, active = 0, levels = family.nat.levels, count = job.stop - job.start
    for at in range(count):
        rows[at] = state_at(job, at, node.variable) * levels if node.variable >= 0 else 0
    for at in range(count):
        active |= rows[at] != node.inactive * levels
    if active:  # A rare cause is often in no row of a block.
        draw(job, <uint64_t>(leaf + 1) << 32 | family.nat.output,
             job.bounds + family.start + <size_t>node.first_row * levels, levels, rows, drawn)
    for at in range(count):
        drawn[at] = -1 if rows[at] == node.inactive * levels else drawn[at]


cdef inline void draw_nat(const Job* job, const Family* family, short* drawn) noexcept nogil:
    cdef int index, at, count = job.stop - job.start
    cdef Node node
    cdef short* out = job.levels
    cdef const short* a
    cdef const short* b
    for index in range(family.nat.n_nodes):
        node, out = family.nat.nodes[index], job.levels + index * BLOCK
        if node.left < 0:
            draw_leaf(job, family, index, out)
            continue
        a, b = job.levels + node.left * BLOCK, job.levels + node.right * BLOCK
        for at in range(count):  # -1 is the lowest level as a signed number and the highest as an unsigned one.
            out[at] = <short>min(<unsigned short>a[at], <unsigned short>b[at]) if node.direct else max(a[at], b[at])
    for at in range(family.nat.levels):
        job.state_of[family.nat.level_of[at]] = at
    for at in range(count):
        drawn[at] = job.state_of[max(out[at], 0)]


cdef void sample_block_body "sample_block_body"(void* pointer) noexcept nogil:
    cdef Job job = (<Job*>pointer)[0]
    cdef short[BLOCK] drawn
    cdef int child, at, code
    for child in job.variables[:job.n_variables]:
        if job.net.families[child].nat.n_nodes:
            draw_nat(&job, &job.net.families[child], drawn)
        else:
            draw_table(&job, child, drawn)
        if job.keep:
            for at in range(job.stop - job.start):
                code = code_at(job.columns, job.start + at, child)
                drawn[at] = drawn[at] if code < 0 else code
        for at in range(job.stop - job.start):
            set_code(job.columns, job.start + at, child, drawn[at])


@cython.final
cdef class Sampler:
    """Draws records from a network. A row's draws depend only on the key and the row's number."""

    cdef Packed packed
    cdef Arena arena
    cdef uint32_t* bounds

    def __cinit__(self, Packed packed not None):
        cdef const Family* family
        cdef size_t row, at, size
        cdef double total = 0
        cdef int child
        self.packed = packed
        self.bounds = <uint32_t*>take(&self.arena, packed.net.n_values, sizeof(uint32_t))
        for child in range(packed.net.n):
            family, size = &packed.net.families[child], packed.net.sizes[child]
            for row in range(family.n_values // size):
                total = 0
                for at in range(row * size, (row + 1) * size):
                    total += family.values[at]
                    self.bounds[family.start + at] = <uint32_t>rint((total if 0 <= total < 1 else 1) * 2147483648.0)

    def __dealloc__(self):
        release(&self.arena)

    def fill(self, code_t[::1, :] codes not None, Py_ssize_t start, Py_ssize_t stop, uint64_t key, bint keep,
             const int[::1] variables=None):
        """Draw the rows from `start`, which is even, to `stop`. With `keep`, only their missing cells.

        Given `variables`, which come after their parents, draw those alone. Their other parents must have states.
        """
        cdef const Net* net = &self.packed.net
        cdef Arena arena = Arena(NULL, NULL, 0, 0)
        cdef Job job
        job.net, job.bounds, job.stop, job.key, job.keep = net, self.bounds, start, key, keep
        job.columns = columns_of[code_t](net, codes, start, stop, keep or variables is not None)
        job.variables, job.n_variables = net.order, net.n
        if variables is not None:
            job.variables, job.n_variables = &variables[0], len(variables)
            if not all([0 <= variable < net.n for variable in job.variables[:job.n_variables]]):
                raise ValueError("a variable is out of range")
        if start % 2:
            raise ValueError("the first row must be even")
        try:
            job.levels = <short*>take(&arena, net.most_nodes * BLOCK, sizeof(short))
            job.state_of = <int*>take(&arena, net.most_levels, sizeof(int))
            with nogil:
                while job.stop < stop:
                    job.start, job.stop = job.stop, min(job.stop + BLOCK, stop)
                    sample_block(&job)
        finally:
            release(&arena)
