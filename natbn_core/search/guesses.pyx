"""Which neighbours of a family are worth scoring: one sweep over all columns for its table, and one for its NAT."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from natbn_core.common.bits cimport holds
from natbn_core.common.lazy cimport publish, published
from natbn_core.common.meter cimport pulse
from natbn_core.common.ranking cimport Entry, sort_falling
from natbn_core.nat.fit cimport Aim
from natbn_core.nat.screening cimport screen_causes
from natbn_core.nat.tree cimport is_listed
from natbn_core.search.family cimport Family, Guesses, is_nat, place_of
from natbn_core.search.rules cimport is_allowed
from natbn_core.search.scorer cimport Scoring

cdef Guesses NO_GUESSES = Guesses(0, NULL, NULL)


cdef Guesses* ranked(Scoring s, const Family* family, double* scores, double own) except NULL nogil:
    """All columns that promise a gain, and the best of those that may yet."""
    cdef Entry* entries = <Entry*> s.scratch.take(s.rules.n, sizeof(Entry))
    cdef Guesses* guesses = <Guesses*> s.kept.zeros(1, sizeof(Guesses))
    cdef double bar = own - s.scorer.margin - s.config.lookahead_loss
    cdef int n = 0, n_gaining = 0, most = s.config.most_losing_guesses, column
    for column in range(s.rules.n):
        if scores[column] > bar and is_allowed(s.rules, column, family.child) and place_of(family, column) < 0:
            entries[n], n, n_gaining = Entry(scores[column], column), n + 1, n_gaining + (scores[column] > own)
            if n - n_gaining > 2 * most:  # Most columns of a sparse table are near the bar, so it is raised.
                sort_falling(entries, n)
                n, bar = n_gaining + most, entries[n_gaining + most].value
    sort_falling(entries, n)
    guesses.n = min(n, n_gaining + most)
    guesses.additions = <Entry*> memcpy(s.kept.take(guesses.n, sizeof(Entry)), entries, guesses.n * sizeof(Entry))
    return guesses


cdef int share(Scoring s, const Family* family, Guesses** place, Guesses* guesses, double work) except -1 nogil:
    work += <double> s.records.n * (family.n_parents + 1 + s.records.n_groups)
    s.shared_work += work * publish(<void**> place, guesses)
    return pulse(&s.meter, work)


cdef const Guesses* table_guesses(Scoring s, Family* family) except NULL nogil:
    family = family.same_table if family.same_table != NULL else family
    cdef Guesses* guesses = <Guesses*> published(<void**> &family.table_guesses)
    if guesses != NULL or family.table == -INFINITY:
        return guesses if guesses != NULL else &NO_GUESSES
    cdef Py_ssize_t mark = s.scratch.mark
    cdef const int* sizes = s.records.sizes
    cdef int k = family.n_parents, levels = sizes[family.child], at
    cdef double rows = table_rows(s, family), saving = 0
    cdef double* scores = <double*> s.scratch.take(s.rules.n, sizeof(double))
    cdef double* removals = <double*> s.kept.take(k, sizeof(double))
    s.scorer.tables.sweep(family.members, k + 1, &family.evidence, scores, s.scratch)
    for at in range(k):
        removals[at] = s.penalties.of(False, rows / sizes[family.members[at]], levels, k - 1)
        removals[at] += scores[family.members[at]]
    if k == 1:  # Of the table's new rows, a NAT would save those in which both causes are active.
        saving = (rows - 1) * (levels - 1) * s.scorer.row_cost
    for at in range(s.rules.n):
        scores[at] += s.penalties.of(False, rows * sizes[at], levels, k + 1) + saving * (sizes[at] - 1)
    guesses = ranked(s, family, scores, family.table)
    guesses.removals = removals
    s.scratch.release(mark)
    share(s, family, &family.table_guesses, guesses, min(rows * levels, <double> s.records.n) * s.rules.n)
    return guesses


cdef const Guesses* nat_guesses(Scoring s, Family* family) except NULL nogil:
    family = family.same_nat if family.same_nat != NULL else family
    cdef Guesses* guesses = <Guesses*> published(<void**> &family.nat_guesses)
    if guesses != NULL or family.nat == NULL:
        return guesses if guesses != NULL else &NO_GUESSES
    cdef Py_ssize_t mark = s.scratch.mark
    cdef int k = family.n_parents, levels = s.records.sizes[family.child], rows = nat_rows(s, family), at, more
    cdef double* scores = <double*> s.scratch.take(s.rules.n, sizeof(double))
    cdef double unpenalised = family.nat_score - s.penalties.of(True, rows, levels, k)
    cdef Aim aim = s.scorer.aim
    aim.learn_states &= s.scorer.doubts_states or not is_listed(family.nat)
    cdef double work = screen_causes(s.records, family.members, family.nat, &aim, scores, s.scratch)
    for at in range(s.rules.n):
        more = s.records.sizes[at] - 1
        scores[at] += unpenalised + s.penalties.of(True, rows + more, levels, k + 1)
        scores[at] -= more * (levels - 1) * s.scorer.row_cost * aim.laplace
    guesses = ranked(s, family, scores, family.nat_score)
    s.scratch.release(mark)
    share(s, family, &family.nat_guesses, guesses, work)
    return guesses


cdef inline int both_guesses(Scoring s, Family* family, const Guesses** both) except -1 nogil:
    both[0] = table_guesses(s, family) if follows_table(s, family) else &NO_GUESSES
    both[1] = nat_guesses(s, family) if follows_nat(s, family) else &NO_GUESSES
    return 0


cdef inline bint lists(const Entry* entries, int n, int column) noexcept nogil:
    cdef const Entry* entry
    for entry in entries[:n]:
        if entry.item == column:
            return True
    return False


cdef int promising(Scoring s, Family* family, const uint64_t* barred, double bar, int most, Entry* out) except -1 nogil:
    """The best few new parents with which the family's worth may pass `bar`. Returns their number."""
    if family.n_parents >= s.rules.max_parents:
        return 0
    cdef const Guesses* both[2]
    cdef int taken[2]
    cdef int n = 0, side
    cdef Entry guess
    both_guesses(s, family, both)
    taken[0] = taken[1] = 0
    bar -= s.scorer.margin
    while n < most and taken[0] + taken[1] < both[0].n + both[1].n:
        side = taken[0] == both[0].n or (
            taken[1] < both[1].n and both[1].additions[taken[1]].value > both[0].additions[taken[0]].value
        )
        guess, taken[side] = both[side].additions[taken[side]], taken[side] + 1
        if guess.value <= bar:
            break
        if holds(barred, guess.item) or lists(out, n, guess.item):
            continue
        if not s.rules.is_priced or guess.value - s.rules.price_of(family, guess.item, s.scratch) > bar:
            out[n], n = guess, n + 1
    return n


cdef double guessed_gain(Scoring s, Family* family, int column) except? -1 nogil:
    """Of one more parent. It is −inf for a column that does not promise."""
    cdef const Guesses* both[2]
    cdef const Entry* guess
    cdef double best = -INFINITY
    cdef int side
    both_guesses(s, family, both)
    for side in range(2):
        for guess in both[side].additions[:both[side].n]:
            best = max(best, guess.value - family.score) if guess.item == column else best
    return best


cdef double guessed_loss(Scoring s, Family* family, int place) except? -1 nogil:
    """Of one parent fewer. It is −inf if nothing is known."""
    if is_nat(family) or family.table == -INFINITY:
        return family.losses[place]
    return family.table - table_guesses(s, family).removals[place]
