from libc.stdint cimport uint64_t

from natbn_core.common.arena cimport Arena
from natbn_core.inference.sites cimport WIDTH, Layout


cdef struct Chains:
    const Layout* layout
    double heat  # The power of the evidence's likelihood.
    double chill  # The power of the whole probability. Above 1, chains settle into modes.
    int* states  # (variables, WIDTH)
    const unsigned char* free  # (sites, WIDTH): whether a cell may move. NULL if all may.
    int* cells  # For each table, each lane's cell. For each NAT, the length and the nodes of its trail.
    double* values  # For each NAT, each node's distribution, then the slopes of each node on its trail.
    double* logs  # (most states, WIDTH): a site's conditional, as it is worked out.
    double* mantissas  # (2, most states, WIDTH): its products over NATs, untempered and tempered.
    uint64_t* exponents  # The same shape.
    double[WIDTH] weights
    double[WIDTH] energies  # The log-likelihood of the evidence.
    bint[WIDTH] possible
    double* marginals  # As the network's states lie. A sweep adds its weighted conditionals. May be NULL.
    uint64_t key


cdef int make_chains(Chains* chains, const Layout* layout, Arena* arena) except -1 nogil
cdef void refresh(Chains* chains) noexcept nogil
cdef void sweep(Chains* chains, uint64_t key) noexcept nogil
cdef void measure(Chains* chains) noexcept nogil
cdef void jump(Chains* chains, const int* move, uint64_t key) noexcept nogil
