# The one hash table: open addressing, from 64-bit keys to values that are not 0. Where a key is only a hash, the
# caller goes on through the slots of that key until it meets its own item or a free one.

from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free


cdef struct Slot:
    uint64_t key
    uint64_t value  # 0 if the slot is free.


cdef struct HashTable:  # All zeros may be closed, or opened.
    Slot* slots
    int bits
    size_t count


cdef inline uint64_t mixed(uint64_t word) noexcept nogil:
    return (word ^ (word >> 32)) * 0x9E3779B97F4A7C15ULL


cdef inline size_t n_slots(const HashTable* table) noexcept nogil:
    return <size_t>1 << table.bits if table.slots != NULL else 0


cdef inline Slot* slot_from(const HashTable* table, size_t at, uint64_t key) noexcept nogil:
    cdef size_t last = (<size_t>1 << table.bits) - 1
    while table.slots[at & last].key != key and table.slots[at & last].value:
        at += 1
    return &table.slots[at & last]


cdef inline Slot* find(const HashTable* table, uint64_t key) noexcept nogil:
    """The first slot of a key, or the free one where it belongs."""
    return slot_from(table, mixed(key) >> (64 - table.bits), key)


cdef inline Slot* find_next(const HashTable* table, const Slot* slot) noexcept nogil:
    return slot_from(table, slot - table.slots + 1, slot.key)


cdef inline int open_table(HashTable* table, size_t count) except -1 nogil:
    """Make room for `count` items, in at most half of the slots. Those that it has stay."""
    cdef HashTable old = table[0]
    cdef int bits = 4
    cdef Slot* slot
    cdef Slot* place
    while <size_t>1 << bits < 2 * count:
        bits += 1
    cdef Slot* slots = <Slot*>calloc(<size_t>1 << bits, sizeof(Slot))
    if slots == NULL:
        with gil:
            raise MemoryError(f"cannot allocate a hash table of {count:,} items")
    table.slots, table.bits = slots, bits
    for slot in old.slots[:n_slots(&old)]:
        if slot.value:
            place = find(table, slot.key)
            while place.value:
                place = find_next(table, place)
            place[0] = slot[0]
    free(old.slots)
    return 0


cdef inline int fill(HashTable* table, Slot* slot, uint64_t key, uint64_t value) except -1 nogil:
    """Set the slot that was found for a key. The table may grow, which moves every slot."""
    table.count += not slot.value
    slot[0] = Slot(key, value)
    if table.count >> (table.bits - 1):
        open_table(table, 2 * table.count)
    return 0


cdef inline void close_table(HashTable* table) noexcept nogil:
    free(table.slots)
    table[0] = HashTable(NULL, 0, 0)
