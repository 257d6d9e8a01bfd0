"""Which build of the dispatched loops this process runs."""

cdef extern from "dispatch.h":
    const int natbn_cpu


def cpu_path():
    """The instruction set in use: "portable", "avx2" or "avx512"."""
    return ("portable", "avx2", "avx512")[natbn_cpu]
