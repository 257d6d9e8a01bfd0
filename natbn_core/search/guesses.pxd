from libc.stdint cimport uint64_t

from natbn_core.common.ranking cimport Entry
from natbn_core.search.family cimport Family, Guesses
from natbn_core.search.scorer cimport Scoring

cdef const Guesses* table_guesses(Scoring s, Family* family) except NULL nogil
cdef const Guesses* nat_guesses(Scoring s, Family* family) except NULL nogil
cdef int promising(Scoring s, Family* family, const uint64_t* barred, double bar, int most, Entry* out) except -1 nogil
cdef double guessed_gain(Scoring s, Family* family, int column) except? -1 nogil
cdef double guessed_loss(Scoring s, Family* family, int place) except? -1 nogil


cdef inline double table_rows(Scoring s, const Family* family) noexcept nogil:
    cdef double rows = 1
    cdef int parent
    for parent in family.members[:family.n_parents]:
        rows *= s.records.sizes[parent]
    return rows


cdef inline int nat_rows(Scoring s, const Family* family) noexcept nogil:
    """One for each active state."""
    cdef int rows = 0, parent
    for parent in family.members[:family.n_parents]:
        rows += s.records.sizes[parent] - 1
    return rows


cdef inline bint follows_nat(Scoring s, const Family* family) noexcept nogil:
    """Whether a family's neighbours get NATs."""
    return s.scorer.fits_nats and (family.n_parents < 2 or family.nat_score > family.table - s.config.far_behind)


cdef inline bint is_small(Scoring s, const Family* family) noexcept nogil:
    return family.nat_size < s.config.small_nat


cdef inline bint follows_table(Scoring s, const Family* family) noexcept nogil:
    return family.table > family.nat_score - s.config.far_behind
