from libc.stdint cimport int8_t, int16_t

# A cell of a Dataset: the index of a state, or -1 where it is missing.
ctypedef fused code_t:
    int8_t
    int16_t
