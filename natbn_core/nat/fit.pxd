from natbn_core.common.scratch cimport Scratch
from natbn_core.nat.tree cimport Groups, Nat
from natbn_core.nat.passes cimport Passes

# What a fit maximises, and what the tree search may vary.
cdef struct Aim:
    double prior, leak_prior  # The Dirichlet exponent of a cause's single-causal rows, and of the leak's.
    bint laplace  # Compare NATs by Laplace's approximation to the evidence, rather than by likelihood.
    double tolerance  # A fit ends when a step would gain less.
    double slack  # How many nats a first guess at a NAT's merit may be off.
    int tries  # How many of the likeliest places get a full fit, each time that a cause is placed.
    bint learn_states  # Search for inactive states and the effect's order.
    double listed_share  # The prior probability that such a choice is the listed one; 0 charges nothing for any.
    double grading  # About the evidence that grading a cause saves for each single-causal. 0 forbids it.
    bint only_dual  # Noisy-MAX.
    bint leak_on_top  # Keep the leak under a dual root, so that it can be taken away.

cdef struct Fitter:
    Aim aim
    Passes* passes
    double* matrix
    double* step
    double* previous  # The rows before the last step.

cdef Fitter* new_fitter(const Groups* groups, const Aim* aim, Scratch scratch) except NULL nogil
cdef void fit(Fitter* fitter, Nat* nat, double bar) noexcept nogil
cdef double inactive_cost(const Aim* aim, int size, int state, bint graded) noexcept nogil
cdef double choice_cost(const Aim* aim, const Nat* nat) noexcept nogil
