from libc.stdlib cimport qsort

from natbn_core.common.scratch cimport Scratch


cdef struct Entry:
    double value
    int item


cdef inline int _falling(const void* one, const void* other) noexcept nogil:
    cdef const Entry* a = <const Entry*>one
    cdef const Entry* b = <const Entry*>other
    return -1 if a.value > b.value else 1 if a.value < b.value else a.item - b.item


cdef inline void sort_falling(Entry* entries, size_t n) noexcept nogil:
    """Ties go by their items."""
    qsort(entries, n, sizeof(Entry), _falling)


cdef inline int* rank_falling(const double* values, int n, Scratch scratch) except NULL nogil:
    """The places of some values, from the largest down."""
    cdef int* places = <int*>scratch.take(n, sizeof(int))
    cdef Entry* entries = <Entry*>scratch.take(n, sizeof(Entry))
    cdef int at
    for at in range(n):
        entries[at] = Entry(values[at], at)
    sort_falling(entries, n)
    for at in range(n):
        places[at] = entries[at].item
    return places
