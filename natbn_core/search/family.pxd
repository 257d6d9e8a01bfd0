from libc.stdint cimport uint64_t

from natbn_core.common.ranking cimport Entry
from natbn_core.nat.tree cimport Nat
from natbn_core.prior.hierarchy cimport Evidence

# How hard a family's tree has been searched.
cdef enum Depth:
    UNFITTED, FITTED, POLISHED, EXPLORED

# What one sweep over all columns says of a family's neighbours.
cdef struct Guesses:
    int n
    Entry* additions  # Promising columns, the best first, each with about the score that it would give.
    double* removals  # (parent): about the score without it. NULL for a NAT.

# A child with a parent set, scored as a table and perhaps as a NAT. Once made, it changes only in that its guesses are
# filled in, so threads share it. A better tree makes a new one, of the same key.
cdef struct Family:
    int child, n_parents
    int* members  # The parents, in the sequence of the NAT's causes, and then the child.
    uint64_t key
    double score, table, nat_score  # The first is the better of the other two.
    Evidence evidence
    const Nat* nat  # May be NULL.
    Depth depth
    double nat_size  # The work of one evaluation.
    double misfit  # About the most that a better tree could gain.
    float* losses  # (parent): a low guess at what the score would lose without it, or −inf.
    Guesses* table_guesses
    Guesses* nat_guesses
    Family* same_table  # An earlier one that holds those guesses instead, or NULL.
    Family* same_nat
    Family* made_before  # By the same proposal.


cdef inline bint is_nat(const Family* family) noexcept nogil:
    return family.nat_score > family.table


cdef inline int place_of(const Family* family, int parent) noexcept nogil:
    """Among the parents, or -1."""
    cdef int place
    for place in range(family.n_parents):
        if family.members[place] == parent:
            return place
    return -1
