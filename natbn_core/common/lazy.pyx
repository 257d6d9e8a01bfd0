"""Values that threads work out on first need, and then share."""

import numpy as np

cimport cython


@cython.final
cdef class LazyRows:
    """Arrays in single precision, by index. Reading one takes no GIL."""

    def __cinit__(self, int n):
        self.addresses, self.owners = np.zeros(n, np.uintp), []

    cdef const float* row(self, int index) noexcept nogil:
        """NULL until it has been kept."""
        return <const float*> published(<void**> &self.addresses[index])

    cdef int keep(self, int index, values) except -1:
        cdef float[::1] copy = np.empty(values.size + 1, np.float32)
        copy.base[:values.size] = values.ravel()
        self.owners.append(copy)
        publish(<void**> &self.addresses[index], &copy[0])
        return 0
