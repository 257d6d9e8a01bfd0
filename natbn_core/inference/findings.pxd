cdef struct Job:  # One cause's step.
    size_t cells
    int n_links
    const int* bits
    const double* chances  # (links, 2), for one state: of missing each finding, and of explaining it.
    double weight  # Of that state.
    bint first  # Whether `out` holds no other state's share yet.
    bint backward  # Whether the step is the transposed one.
    const double* mass
    const double* before  # Unless it is NULL, `slope` gets the product of this and the state's result.
    double* spare
    double* out
    double slope


cdef void pass_states(Job* job, int n_states, const double* weights, const double* chances,
                      double* slopes) noexcept nogil
cdef int check_bits(const int[::1] bits, size_t cells) except -1
