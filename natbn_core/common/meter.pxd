# Work, in values swept. A pass over some records or parent configurations counts one for each of them and each column
# or parameter that it reads. Budgets count this, and not time, so that results repeat.

from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject

cdef enum:
    BETWEEN_CHECKS = 1 << 21  # A few milliseconds.


cdef struct Meter:
    double work
    double unchecked
    PyObject* checkpoint  # Borrowed: None, or what to call now and then. It may raise to end a long job.


cdef inline int pulse(Meter* meter, double work) except -1 nogil:
    """Let Ctrl-C and a time limit in, once enough work has gone by."""
    meter.unchecked += work
    if meter.unchecked > BETWEEN_CHECKS:
        meter.unchecked = 0
        with gil:
            PyErr_CheckSignals()
            if <object>meter.checkpoint is not None:
                (<object>meter.checkpoint)()
    return 0


cdef inline int spend(Meter* meter, double work) except -1 nogil:
    meter.work += work
    return pulse(meter, work)
