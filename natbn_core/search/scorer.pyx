"""What a search knows of its families, and how threads add to that without a lock.

While moves are being proposed, the cache is only read. Each proposal keeps the families that it makes to itself, and
they enter the cache afterwards, in the order of the proposals. So no result depends on which thread was first.
"""

cimport cython
from libc.stdint cimport uint64_t

from natbn_core.common.hashing cimport HashTable, Slot, close_table, fill, find, open_table
from natbn_core.common.lazy cimport LazyRows
from natbn_core.common.scratch cimport Scratch
from natbn_core.search.config cimport Config
from natbn_core.search.family cimport Family
from natbn_core.search.penalties cimport Penalties
from natbn_core.search.rules cimport Rules

cdef enum:
    RESERVED_BYTES = 1 << 22
    LOOKUP_WORK = 32  # A step between known families counts as so many values swept.
    USUAL_FAMILIES = 32  # That one proposal makes.


@cython.final
cdef class FamilyScorer:
    """The families of one search, under a `Score`, with a NAT's `aim` or, if that is None, as tables alone.

    Unless `tables` is true, a family of two or more parents must be a NAT. `config` has the fields of `Config`.
    """

    def __cinit__(self, score not None, aim, bint tables, Rules rules not None, Config config):
        self.score, self.records, self.tables = score, score.records, score.tables
        if self.tables is None or self.records is not self.tables.records or rules.n != self.records.n_columns:
            raise ValueError("the score, its prior and the rules must be for the same columns")
        self.rules, self.config, self.tolerance = rules, config, score.tolerance
        self.has_nats = self.fits_nats = aim is not None
        if self.has_nats:
            self.aim, self.only_nats, self.rescores_nats = aim._asdict(), not tables, score.rescores_nats
            self.row_cost = score.single_causal_cost
        if self.has_nats or not self.tables.is_exact:
            self.margin = config.guess_margin + score.guess_bias
        self.dependences, self.idle, self.arenas = LazyRows(rules.n), [], []
        open_table(&self.known, 16 * rules.n)

    def __dealloc__(self):
        close_table(&self.known)

    def doubting(self):
        """A twin that knows no family, and doubts the listed states."""
        aim = self.score.aim(self.aim.only_dual) if self.has_nats else None
        twin = FamilyScorer(self.score, aim, not self.only_nats, self.rules, self.config)
        twin.doubts_states = True
        return twin

    cdef Scoring borrow(self):
        """Work space for a thread, which gives it back to `idle`."""
        cdef Scoring scoring = self.idle.pop() if self.idle else Scoring(self)
        scoring.scorer = self
        return scoring

    cdef int learn(self, Family* family) except -1:
        """Keep a family, unless a better one of the same parents is known. No thread may be proposing."""
        cdef Slot* slot = find(&self.known, family.key)
        if not slot.value or supersedes(family, <Family*> slot.value):
            fill(&self.known, slot, family.key, <uint64_t> family)
        return 0

    cdef const float* dependence(self, int column) except NULL nogil:
        """N times the mutual information of a column with each other."""
        if self.dependences.row(column) == NULL:
            with gil:
                terms = self.score.likelihoods.neighbours((), column, 0.0)
                self.dependences.keep(column, terms - terms[column])
        return self.dependences.row(column)


cdef inline Family* family_in(const HashTable* table, uint64_t key, int child, int n_parents) noexcept nogil:
    """Keys are random, so two parent sets of one child and size share one in about 2^-64 of cases."""
    cdef Family* family = <Family*> find(table, key).value
    return family if family != NULL and family.child == child and family.n_parents == n_parents else NULL


@cython.final
cdef class Scoring:
    """One thread's use of a scorer, for one proposal after another."""

    def __cinit__(self, FamilyScorer scorer not None):
        self.records, self.rules, self.config = scorer.records, scorer.rules, &scorer.config
        self.scratch, self.kept = Scratch(RESERVED_BYTES), Scratch()
        scorer.arenas.append(self.kept)
        self.penalties = Penalties(scorer.score)

    def __dealloc__(self):
        close_table(&self.made)

    cdef int start(self) except -1 nogil:
        """Begin a proposal."""
        if self.made.count or self.made.slots == NULL:
            close_table(&self.made)
            open_table(&self.made, USUAL_FAMILIES)
        self.scratch.release(0)
        self.last_made, self.meter.work, self.shared_work = NULL, 0, 0
        return 0

    cdef Family* recall(self, uint64_t key, int child, int n_parents) noexcept nogil:
        """The family of a key, or NULL."""
        self.meter.work += LOOKUP_WORK
        cdef Family* family = family_in(&self.made, key, child, n_parents)
        return family if family != NULL else family_in(&self.scorer.known, key, child, n_parents)

    cdef Family* note(self, Family* family) except NULL nogil:
        """Remember a finished family. Returns the better of it and any that it was meant to improve on."""
        family.made_before, self.last_made = self.last_made, family
        family = latest(self, family)
        fill(&self.made, find(&self.made, family.key), family.key, <uint64_t> family)
        return family
