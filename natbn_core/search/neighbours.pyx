"""Stepping to a family with a parent more or fewer, or with a better tree. A NAT starts from its neighbour's."""

from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from natbn_core.common.meter cimport spend
from natbn_core.common.ranking cimport Entry
from natbn_core.common.splitmix cimport random_bits
from natbn_core.counting.cells cimport Cells, list_cells
from natbn_core.nat.exploring cimport Stop, attainable, best_start, build, explore, settle
from natbn_core.nat.polishing cimport Searcher, add_cause, lift_leak, new_searcher, polish, refit, regrade
from natbn_core.nat.tree cimport ABSENT, Groups, Nat, carry, clone, is_listed, n_parameters
from natbn_core.nat.values cimport group_cells, keep
from natbn_core.prior.priors cimport best_of
from natbn_core.search.family cimport EXPLORED, FITTED, POLISHED, UNFITTED, Depth, Family, Guesses, place_of
from natbn_core.search.guesses cimport follows_nat, follows_table, is_small, nat_rows, table_guesses, table_rows
from natbn_core.search.scorer cimport Scoring, latest

cdef double WEIGHINGS = 32  # About how many times the search for a prior's strength sweeps a table's cells.


cdef inline uint64_t arc_key(int parent, int child) noexcept nogil:
    """A family's key is the exclusive or of its members' keys (Zobrist)."""
    return random_bits(<uint64_t> child << 32, parent)


cdef Family* new_family(Scoring s, const Family* base, int newcomer, int dropped) except NULL nogil:
    """Unscored, with the parents of `base`, one more at their end and less the one at a place, unless those are -1."""
    cdef size_t room = (base.n_parents + 2) * (sizeof(int) + sizeof(float))
    cdef Family* family = <Family*> s.kept.zeros(1, sizeof(Family) + room)
    cdef int at, n = 0
    family.members, family.child = <int*> (family + 1), base.child
    family.losses = <float*> (family.members + base.n_parents + 2)
    for at in range(base.n_parents + (newcomer >= 0)):
        if at != dropped:
            family.members[n], family.losses[n] = base.members[at] if at < base.n_parents else newcomer, -INFINITY
            n += 1
    family.members[n], family.n_parents = base.child, n
    for at in range(n + 1):
        family.key ^= arc_key(family.members[at], family.child)
    family.score = family.table = family.nat_score = -INFINITY
    return family


cdef int score_table(Scoring s, Family* family, const Family* twin) except -1 nogil:
    """Or take the score of a `twin` of the same parents, unless that is NULL."""
    cdef int k = family.n_parents, levels = s.records.sizes[family.child]
    cdef double rows = table_rows(s, family), penalty
    if twin != NULL:
        family.score, family.table, family.evidence = twin.table, twin.table, twin.evidence
        return 0
    penalty = s.penalties.of(False, rows, levels, k)
    if penalty == -INFINITY or rows * levels > s.rules.max_cells or s.scorer.only_nats and k > 1 and levels > 1:
        return 0
    if not s.scorer.tables.is_exact:
        family.evidence.exponents = <double*> s.kept.take(levels, sizeof(double))
    s.scorer.tables.weigh(family.members, k + 1, &family.evidence, s.scratch)
    family.score = family.table = best_of(&family.evidence) + penalty
    return spend(&s.meter, <double> s.records.n * (k + 1) + WEIGHINGS * min(rows * levels, <double> s.records.n))


cdef inline bint can_be_nat(Scoring s, const Family* family) noexcept nogil:
    cdef int cuts = s.records.sizes[family.child] - 1
    return family.n_parents > 1 and 0 < (nat_rows(s, family) + 1.0) * cuts <= s.config.most_single_causals


cdef Searcher* searcher_for(Scoring s, Family* family, const Nat* origin) except NULL nogil:
    """States are held as they are listed, until a search for the tree that this one starts from has found better."""
    cdef Groups* groups = <Groups*> s.scratch.take(1, sizeof(Groups))
    cdef Cells cells
    list_cells(&cells, s.records, family.members, family.n_parents + 1, s.scratch)
    group_cells(groups, &cells, s.records, s.scratch)
    spend(&s.meter, <double> s.records.n * (family.n_parents + 1))
    cdef Searcher* searcher = new_searcher(groups, &s.scorer.aim, &s.meter, s.scratch)
    searcher.aim.learn_states &= s.scorer.doubts_states or origin != NULL and not is_listed(origin)
    family.nat_size = <double> n_parameters(&groups.layout) * (groups.n + n_parameters(&groups.layout))
    family.depth = FITTED
    return searcher


cdef inline double nat_penalty(Scoring s, const Family* family) except? 1 nogil:
    return s.penalties.of(True, nat_rows(s, family), s.records.sizes[family.child], family.n_parents)


cdef double rescored(Scoring s, const Family* family) except? 1:
    parents, score = [parent for parent in family.members[:family.n_parents]], s.scorer.score
    return score.nat_total(score.tree_search(parents, family.child, s.scorer.aim.only_dual), keep(family.nat))


cdef int score_nat(Scoring s, Family* family, const Nat* nat) except -1 nogil:
    if not nat.merit > -INFINITY:
        return 0
    family.nat = clone(nat, s.kept)
    family.nat_score = nat.merit + nat_penalty(s, family)
    if s.scorer.rescores_nats:
        with gil:
            family.nat_score = rescored(s, family)
    family.score = max(family.table, family.nat_score)
    return 0


cdef Nat* tidied(Scoring s, Family* family, Searcher* searcher, Nat* nat, double bar) except NULL nogil:
    """A small NAT is also grown afresh and polished, if it misfits by so much that its merit could pass `bar`."""
    cdef bint doubts = s.scorer.doubts_states
    cdef double enough = attainable(searcher.groups) - s.config.least_misfit
    cdef Nat* rival
    if enough - nat.likelihood > max(bar - nat.merit, 0) and (doubts or bar - nat.merit < s.config.rebuilt_deficit):
        if doubts:
            rival = best_start(searcher, s.config.tree_work, enough, s.scratch)
        else:
            rival = build(searcher, True, s.scratch)
        nat = rival if rival.merit > nat.merit else nat
        if nat.likelihood < enough and doubts:
            settle(searcher, nat, 0, s.scratch)
        elif nat.likelihood < enough and bar - nat.merit < s.config.polished_deficit:
            polish(searcher, nat, 0)
    family.misfit = enough - nat.likelihood
    return nat


cdef int inherit_nat(Scoring s, Family* family, const Family* base, int dropped) except -1 nogil:
    """From a neighbour's, which lacks the last cause or has one more at the place `dropped`; or else from scratch."""
    cdef Py_ssize_t mark = s.scratch.mark
    cdef Searcher* searcher = searcher_for(s, family, base.nat)
    cdef double bar = max(family.table, base.score if dropped < 0 else -INFINITY) - nat_penalty(s, family)
    cdef Nat* nat
    if base.nat == NULL:
        nat = build(searcher, False, s.scratch)
    elif dropped >= 0:
        nat = carry(base.nat, searcher.layout, dropped, s.scratch)
        refit(searcher, nat, -INFINITY)
    else:
        nat = carry(base.nat, searcher.layout, -1, s.scratch)
        add_cause(searcher, nat, base.n_parents, base.nat.merit - s.config.cause_loss)
    if is_small(s, family) and family.n_parents + s.scorer.doubts_states > 2 and nat.merit > -INFINITY:
        nat = tidied(s, family, searcher, nat, bar)
    score_nat(s, family, nat)
    s.scratch.release(mark)
    return 0


cdef Family* adopted(Scoring s, const Family* given) except NULL nogil:
    """A family from elsewhere. Its NAT is refitted, with a leak. It gets a new one only if it can be no table."""
    cdef Family* family = new_family(s, given, -1, -1)
    cdef Searcher* searcher
    cdef Nat* nat
    score_table(s, family, NULL)
    if s.scorer.has_nats and can_be_nat(s, family) and (given.nat != NULL or family.table == -INFINITY):
        searcher = searcher_for(s, family, given.nat)
        nat = carry(given.nat, searcher.layout, -1, s.scratch) if given.nat else build(searcher, False, s.scratch)
        if nat.above[family.n_parents] == ABSENT:
            lift_leak(nat)
        regrade(searcher, nat)
        score_nat(s, family, nat)
    return s.note(family)


cdef bint read_off(Scoring s, Family* family, Family* base, int parent) except -1 nogil:
    """Where sweeps are exact, take a table's score from its neighbour's. Returns whether."""
    cdef const Entry* guess
    if s.scorer.margin or s.rules.max_cells < INFINITY or base.table == -INFINITY:
        return False
    cdef const Guesses* guesses = table_guesses(s, base)
    if family.n_parents < base.n_parents:
        family.score = family.table = guesses.removals[place_of(base, parent)]
        return True
    for guess in guesses.additions[:guesses.n]:
        if guess.item == parent:
            family.score = family.table = guess.value
            return True
    return False


cdef double known_loss(Scoring s, const Family* family, int place) noexcept nogil:
    cdef uint64_t key = family.key ^ arc_key(family.members[place], family.child)
    cdef const Family* smaller = s.recall(key, family.child, family.n_parents - 1)
    return family.losses[place] if smaller == NULL else family.score - smaller.score


cdef int score_neighbour(
    Scoring s, Family* family, Family* base, int parent, const Family* known, bint with_nat
) except -1 nogil:
    """As a table, unless it is sure to be a NAT by far."""
    if read_off(s, family, base, parent):
        return 0
    if follows_table(s, base) or min(base.n_parents, family.n_parents) < s.config.small_family or not with_nat:
        score_table(s, family, known)
    return 0


cdef Family* added(Scoring s, Family* base, int parent, bint with_nat) except NULL nogil:
    """With one more parent. A NAT that is far behind its table is followed only on request."""
    cdef Family* known = s.recall(base.key ^ arc_key(parent, base.child), base.child, base.n_parents + 1)
    with_nat |= follows_nat(s, base)
    if known != NULL and (known.depth > UNFITTED or not with_nat or not can_be_nat(s, known)):
        return known
    cdef Family* family = new_family(s, base, parent, -1)
    cdef const float* shared
    cdef int at
    score_neighbour(s, family, base, parent, known, with_nat)
    # In a small family, a NAT may be far behind only for want of this parent.
    with_nat |= s.scorer.fits_nats and base.n_parents < s.config.small_family and family.table > base.table
    if with_nat and can_be_nat(s, family):
        inherit_nat(s, family, base, -1)
        shared = s.scorer.dependence(parent)
        for at in range(base.n_parents):  # A parent can lose no more of its worth than it shares with the newcomer.
            family.losses[at] = known_loss(s, base, at) - shared[base.members[at]]
    family.losses[base.n_parents] = family.score - base.score if base.score > -INFINITY else -INFINITY
    return s.note(family)


cdef Family* removed(Scoring s, Family* base, int parent) except NULL nogil:
    """With one parent fewer."""
    cdef Family* known = s.recall(base.key ^ arc_key(parent, base.child), base.child, base.n_parents - 1)
    cdef bint with_nat = follows_nat(s, base) or s.scorer.fits_nats and base.n_parents < s.config.small_family - 1
    if known != NULL and (known.depth > UNFITTED or not with_nat or not can_be_nat(s, known)):
        return known
    cdef int dropped = place_of(base, parent), at
    cdef Family* family = new_family(s, base, -1, dropped)
    cdef const float* alone
    cdef double loss, left
    score_neighbour(s, family, base, parent, known, with_nat)
    if with_nat and can_be_nat(s, family):
        inherit_nat(s, family, base, dropped)
        alone = s.scorer.dependence(base.child)
        # A parent may have mattered only beside the one that left. That explains no more than was lost with it.
        for at in range(family.n_parents):
            loss = known_loss(s, base, at + (at >= dropped))
            left = max(alone[family.members[at]], loss - (base.score - family.score))
            family.losses[at] = min(loss, left - s.config.cause_loss)
    return s.note(family)


cdef Family* deepened(Scoring s, Family* base, Depth depth, uint64_t seed) except NULL nogil:
    """With its tree searched to that depth, as far as it misfits and may overtake the table."""
    base = latest(s, base)
    if depth > FITTED:
        base = deepened(s, base, FITTED, seed)
    if base.depth >= depth or not (s.scorer.fits_nats and can_be_nat(s, base)):
        return base
    if depth > FITTED and not (is_small(s, base) or follows_nat(s, base)):
        return base
    cdef Py_ssize_t mark = s.scratch.mark
    cdef Family* family = new_family(s, base, -1, -1)
    cdef Searcher* searcher = searcher_for(s, family, base.nat)
    cdef Nat* nat = build(searcher, False, s.scratch) if base.nat == NULL else clone(base.nat, s.scratch)
    cdef double enough = attainable(searcher.groups) - s.config.least_misfit
    if depth >= POLISHED > base.depth and nat.likelihood < enough:
        if is_small(s, family):
            settle(searcher, nat, 1, s.scratch)
        else:
            polish(searcher, nat, 0)
    if depth == EXPLORED:
        explore(searcher, nat, Stop(s.config.tree_work, s.config.tree_patience, enough), seed ^ base.key, s.scratch)
    score_table(s, family, base)
    score_nat(s, family, nat)
    if family.nat_score <= base.nat_score:
        family.nat, family.nat_score, family.score = base.nat, base.nat_score, base.score
        family.same_nat = base.same_nat if base.same_nat != NULL else base
    family.depth, family.same_table = depth, base.same_table if base.same_table != NULL else base
    memcpy(family.losses, base.losses, base.n_parents * sizeof(float))
    s.scratch.release(mark)
    return s.note(family)
