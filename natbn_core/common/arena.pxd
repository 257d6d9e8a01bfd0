# Memory that is handed out piece by piece and freed all at once.

from libc.stdlib cimport free, malloc


cdef enum:
    LINE = 64  # Bytes of a cache line.
    FIRST_BLOCK = 1024  # Small, since a fitted NAT has an arena to itself.
    USUAL_BLOCK = 1 << 18


cdef struct Block:
    Block* previous
    char* room
    size_t size


cdef struct Arena:  # All zeros is an empty arena.
    Block* block
    char* spare
    size_t left, total


cdef inline int add_block(Arena* arena, size_t size) except -1 nogil:
    """Go on in a block of `size` bytes, which starts on a cache line."""
    cdef Block* block = <Block*>malloc(size + sizeof(Block) + LINE)
    if block == NULL:
        with gil:
            raise MemoryError(f"cannot allocate {size:,} bytes")
    block[0] = Block(arena.block, <char*>(block + 1) + (LINE - <size_t>(block + 1) % LINE), size)
    arena[0] = Arena(block, block.room, size, arena.total + size)
    return 0


cdef inline void drop_block(Arena* arena) noexcept nogil:
    cdef Block* block = arena.block
    arena[0] = Arena(block.previous, NULL, 0, arena.total - block.size)
    free(block)


cdef inline void* take(Arena* arena, size_t count, size_t size) except NULL nogil:
    """Room for `count` items, not cleared."""
    cdef size_t need = (count * size + 8) & ~(<size_t>7)
    if need > arena.left:
        add_block(arena, max(need, min(3 * arena.total + FIRST_BLOCK, <size_t>USUAL_BLOCK)))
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


cdef inline size_t used(const Arena* arena) noexcept nogil:
    return arena.total - arena.left


cdef inline void rewind(Arena* arena, size_t mark) noexcept nogil:
    """Give back all that was taken since `used` was `mark`."""
    while arena.block != NULL and arena.total - arena.block.size > mark:
        drop_block(arena)
    if arena.block != NULL:
        arena.left = arena.total - mark
        arena.spare = arena.block.room + arena.block.size - arena.left


cdef inline void release(Arena* arena) noexcept nogil:
    while arena.block != NULL:
        drop_block(arena)
