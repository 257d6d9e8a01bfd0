"""Choosing one child's parents among those that the rest of the graph allows."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from natbn_core.common.bits cimport holds
from natbn_core.common.ranking cimport Entry
from natbn_core.search.family cimport POLISHED, Family, Guesses, place_of
from natbn_core.search.guesses cimport guessed_loss, is_small, nat_guesses, promising
from natbn_core.search.neighbours cimport added, deepened, removed
from natbn_core.search.rules cimport is_allowed, is_required
from natbn_core.search.scorer cimport Scoring, gains, worth

cdef enum:
    MOST_TRIES = 8


cdef Family* grown(Scoring s, Family* base, const uint64_t* barred, const Family* rival) except NULL nogil:
    """With the first promising parent that makes it beat its rival, or else unchanged."""
    cdef Entry guesses[MOST_TRIES]
    cdef Family* larger
    cdef int at
    for at in range(promising(s, base, barred, worth(s, rival), min(s.config.tries, MOST_TRIES), guesses)):
        larger = added(s, base, guesses[at].item, False)
        if gains(s, larger, rival):
            return larger
    return base


cdef Family* shrunk(Scoring s, Family* base) except NULL nogil:
    """Without the parent whose loss gains most, or else unchanged. A family too large to score always loses one."""
    cdef Family* best = base
    cdef Family* smaller
    cdef double bar = min(s.scorer.margin, s.config.least_loss)
    if s.rules.is_priced:
        bar += s.rules.price_of(base, -1, s.scratch)
    cdef int place
    for place in range(base.n_parents):
        if not (is_required(s.rules, base.members[place], base.child) or guessed_loss(s, base, place) >= bar):
            smaller = removed(s, base, base.members[place])
            best = smaller if gains(s, smaller, best) or best.score == -INFINITY else best
    return best


cdef Family* improved(Scoring s, Family* family, const uint64_t* barred) except NULL nogil:
    """Grow and shrink until neither gains."""
    cdef Family* before = NULL
    while family != before:
        before, family = family, grown(s, family, barred, family)
        if family == before:
            family = shrunk(s, family)
    return family


cdef inline bint can_add(Scoring s, const Family* family, int column, const uint64_t* barred) noexcept nogil:
    return is_allowed(s.rules, column, family.child) and not holds(barred, column) and place_of(family, column) < 0


cdef Family* joined(Scoring s, Family* base, const int* group, int n, const uint64_t* barred) except NULL nogil:
    """With a few more parents at once, if that gains. They may matter only together."""
    cdef Family* whole = base
    cdef int n_missing = 0, other
    for other in group[:n]:
        n_missing += can_add(s, base, other, barred)
    if not 0 < n_missing <= min(s.config.most_joined, s.rules.max_parents - base.n_parents):
        return base
    for other in group[:n]:
        whole = added(s, whole, other, False) if can_add(s, whole, other, barred) else whole
    if worth(s, whole) > worth(s, base) - s.config.joined_loss * n_missing:
        whole = improved(s, whole, barred)
    return whole if gains(s, whole, base) else base


cdef Family* next_cause(Scoring s, Family* base, const uint64_t* barred, const Family* rival) except NULL nogil:
    """With a parent that the NAT gains by, if a few such gains would make it beat its rival, or else unchanged."""
    cdef const Guesses* guesses = nat_guesses(s, base)
    cdef const Entry* guess
    cdef Family* larger
    cdef double gain
    cdef int tries = 0
    for guess in guesses.additions[:guesses.n * (base.n_parents < s.rules.max_parents)]:
        gain = guess.value - base.nat_score + s.scorer.margin
        if tries == s.config.tries or gain * s.config.overtaking_steps <= rival.score - base.nat_score:
            break
        if holds(barred, guess.item) or s.rules.is_priced and s.rules.price_of(base, guess.item, s.scratch) > gain:
            continue
        larger, tries = added(s, base, guess.item, True), tries + 1
        if larger.nat_score > base.nat_score:
            return larger
    return base


cdef Family* overtaken(Scoring s, Family* table, const uint64_t* barred) except NULL nogil:
    """Follow a family's NAT for as long as it gains: with many more causes, it may overtake the table."""
    cdef Family* best = table
    cdef Family* family = table
    cdef Family* before = NULL
    while family != before:
        before, family = family, next_cause(s, family, barred, best)
        best = family if gains(s, family, best) else best
    return best


cdef Family* past_a_loss(Scoring s, Family* base, const uint64_t* barred) except NULL nogil:
    """With a parent that gains only in a better tree, or beside one more; or else unchanged."""
    cdef Entry guesses[MOST_TRIES]
    cdef double bar = worth(s, base) - s.config.lookahead_loss
    cdef Family* larger
    cdef int at
    for at in range(promising(s, base, barred, bar, min(s.config.tries, MOST_TRIES), guesses)):
        larger = added(s, base, guesses[at].item, False)
        if worth(s, larger) > bar:
            if is_small(s, larger):
                larger = deepened(s, larger, POLISHED, 0)
            larger = larger if gains(s, larger, base) else grown(s, larger, barred, base)
            if gains(s, larger, base):
                return larger
    return base
