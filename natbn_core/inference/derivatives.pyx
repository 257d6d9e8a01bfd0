"""Derivatives by every parameter (Darwiche, "A Differential Approach to Inference in Bayesian Networks").

The probability of evidence is linear in each row, so a parameter's expected count, over the parameter, is the slope of
its logarithm.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from natbn_core.common.arena cimport Arena, release, take_doubles
from natbn_core.inference.junction cimport JunctionTree
from natbn_core.inference.packed cimport Family, Net
from natbn_core.inference.propagation cimport Run, collect, distribute


cdef inline void to_slopes(const double* row, double* counts, int size, double* later) noexcept nogil:
    """The rest of a row is summed from both ends, since 1 − θ would lose its digits."""
    cdef double count, earlier_counts = 0, earlier_values = 0, later_counts = 0, later_values = 0
    cdef int at
    for at in reversed(range(size)):
        later[2 * at], later[2 * at + 1] = later_counts, later_values
        later_counts, later_values = later_counts + counts[at], later_values + row[at]
    for at in range(size if later_counts > 0 else 0):
        count = counts[at]
        counts[at] = count / row[at] - (earlier_counts + later[2 * at]) / (earlier_values + later[2 * at + 1])
        earlier_counts, earlier_values = earlier_counts + count, earlier_values + row[at]


cdef void all_to_slopes(const Net* net, double* counts, double* scratch) noexcept nogil:
    cdef const Family* family
    cdef size_t row, first
    cdef int child, size
    for child in range(net.n):
        family, size = &net.families[child], net.sizes[child]
        if size == 1:
            memset(counts + family.start, 0, family.n_values * sizeof(double))
        for row in range(family.n_values // size if size > 1 else 0):
            first = row * size
            to_slopes(family.values + first, counts + family.start + first, size, scratch)


def log_slopes(JunctionTree tree not None, dict states not None, dict likelihoods, double[::1] slopes not None):
    """The log-probability of the evidence. Write its derivative by each of the network's values, all of them positive.

    The rest of a value's row moves in proportion. A table whose members are all observed gets zeros.
    """
    cdef Arena arena = Arena(NULL, NULL, 0, 0)
    cdef Run run
    cdef double* scratch
    try:
        _holder = tree.start(&run, states, likelihoods, &arena)
        if <size_t>len(slopes) != run.net.n_values:
            raise ValueError("the slopes have the wrong length")
        scratch = take_doubles(&arena, 2 * run.net.most_states)
        with nogil:
            run.counts = <double*>memset(&slopes[0], 0, run.net.n_values * sizeof(double))
            if collect(&run) > -INFINITY:
                distribute(&run)
                all_to_slopes(run.net, run.counts, scratch)
        return run.log_total
    finally:
        release(&arena)
