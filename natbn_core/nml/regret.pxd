# log C(k, n), the multinomial NML normaliser, for a whole k ≥ 1 of any size and n ≥ 0.
# Exact for whole n and linear in between. A few dozen operations for a small k, and a bounded number for any k and n.
cpdef double log_regret(double k, double n) noexcept nogil

# log of the binomial coefficient (a + b choose a), accurate even where one argument dwarfs the other.
cpdef double log_choose(double a, double b) noexcept nogil
