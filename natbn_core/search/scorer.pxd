cimport cython
from libc.stdint cimport uint64_t

from natbn_core.common.hashing cimport HashTable
from natbn_core.common.lazy cimport LazyRows
from natbn_core.common.meter cimport Meter
from natbn_core.common.scratch cimport Scratch
from natbn_core.counting.records cimport Records
from natbn_core.nat.fit cimport Aim
from natbn_core.prior.priors cimport EvenPrior
from natbn_core.search.config cimport Config
from natbn_core.search.family cimport Family
from natbn_core.search.penalties cimport Penalties
from natbn_core.search.rules cimport Rules


@cython.final
cdef class FamilyScorer:
    cdef readonly object score
    cdef Records records
    cdef EvenPrior tables
    cdef readonly Rules rules
    cdef Config config
    cdef Aim aim
    cdef readonly bint has_nats
    cdef public bint fits_nats  # Whether new families get NATs just now.
    cdef public bint doubts_states  # Whether every new NAT may choose its inactive states and order.
    cdef bint only_nats, rescores_nats
    cdef readonly double tolerance
    cdef double margin  # How far a guess may fall short of the score.
    cdef double row_cost  # What the evidence charges for a single-causal, beyond a NAT's penalty.
    cdef LazyRows dependences
    cdef HashTable known
    cdef list idle, arenas

    cdef Scoring borrow(self)
    cdef int learn(self, Family* family) except -1
    cdef const float* dependence(self, int column) except NULL nogil


@cython.final
cdef class Scoring:
    cdef FamilyScorer scorer
    cdef Records records
    cdef Rules rules
    cdef const Config* config
    cdef Scratch scratch  # For the length of a call.
    cdef Scratch kept  # For the length of the search.
    cdef Meter meter
    cdef double most_work  # After which a proposal's walks end.
    cdef double shared_work  # On guesses, which fall to whichever thread needs them first.
    cdef HashTable made
    cdef Penalties penalties
    cdef Family* last_made

    cdef int start(self) except -1 nogil
    cdef Family* recall(self, uint64_t key, int child, int n_parents) noexcept nogil
    cdef Family* note(self, Family* family) except NULL nogil


cdef inline Family* latest(Scoring s, Family* family) noexcept nogil:
    """The family with the best tree that is known for its parents."""
    cdef Family* found = s.recall(family.key, family.child, family.n_parents)
    return found if found != NULL and supersedes(found, family) else family


cdef inline bint supersedes(const Family* family, const Family* other) noexcept nogil:
    return family.nat_score > other.nat_score or family.nat_score == other.nat_score and family.depth > other.depth


cdef inline double worth(Scoring s, const Family* family) except? 1 nogil:
    """The score, less the price of what it adds to the cost of a query."""
    return family.score - s.rules.price_of(family, -1, s.scratch) if s.rules.is_priced else family.score


cdef inline bint gains(Scoring s, const Family* family, const Family* other) except -1 nogil:
    return worth(s, family) > worth(s, other) + s.scorer.tolerance
