cimport cython

cdef extern from * nogil:
    void* load_pointer "__atomic_load_n"(void**, int)
    void* swap_pointer "__atomic_exchange_n"(void**, void*, int)
    const int __ATOMIC_ACQUIRE, __ATOMIC_ACQ_REL


cdef inline void* published(void** place) noexcept nogil:
    """What another thread may have published there, whole, or NULL."""
    return load_pointer(place, __ATOMIC_ACQUIRE)


cdef inline bint publish(void** place, void* value) noexcept nogil:
    """Threads may do so at once, if their values are alike and all stay alive. Returns whether this was the first."""
    return swap_pointer(place, value, __ATOMIC_ACQ_REL) == NULL


@cython.final
cdef class LazyRows:
    cdef size_t[::1] addresses
    cdef list owners

    cdef const float* row(self, int index) noexcept nogil
    cdef int keep(self, int index, values) except -1
