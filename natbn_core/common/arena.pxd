# Memory that is handed out piece by piece and freed all at once.

from libc.stdlib cimport free, malloc


cdef struct Arena:  # All zeros is an empty arena.
    void** block  # Each block starts with the address of the one before.
    char* spare
    size_t left, total


cdef inline char* push_block(void*** top, size_t size) except NULL nogil:
    """Add a block to a chain. Returns its `size` bytes of room, at the start of a cache line."""
    cdef void** block = <void**>malloc(size + 64)
    if block == NULL:
        with gil:
            raise MemoryError(f"cannot allocate {size:,} bytes")
    block[0] = top[0]
    top[0] = block
    return <char*>block + (64 - <size_t>block % 64)


cdef inline void pop_block(void*** top) noexcept nogil:
    cdef void** block = top[0]
    top[0] = <void**>block[0]
    free(block)


cdef inline void* take(Arena* arena, size_t count, size_t size) except NULL nogil:
    """Room for `count` items, not cleared."""
    cdef size_t need = (count * size + 8) & ~(<size_t>7), room
    if need > arena.left:
        room = max(need, <size_t>32768)
        arena.spare = push_block(&arena.block, room)
        arena.left = room
        arena.total += room
    arena.spare += need
    arena.left -= need
    return arena.spare - need


cdef inline int* take_ints(Arena* arena, size_t count, int value) except NULL nogil:
    cdef int* items = <int*>take(arena, count, sizeof(int))
    cdef size_t at
    for at in range(count):
        items[at] = value
    return items


cdef inline double* take_doubles(Arena* arena, size_t count) except NULL nogil:
    return <double*>take(arena, count, sizeof(double))


cdef inline void release(Arena* arena) noexcept nogil:
    while arena.block != NULL:
        pop_block(&arena.block)
    arena.left = arena.total = 0
