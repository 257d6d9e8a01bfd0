"""The parent sets that a search has met for one child, each scored once, as a table and as a NAT."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, prod
from typing import TypeAlias

import numpy as np

from natbn.clock import Clock
from natbn.families.nats import NatSearch, merit, n_single_causals
from natbn.families.priors import Evidence
from natbn.model.gates import Gates
from natbn.scores.base import NatScore, Score
from natbn_core.arrays import Floats
from natbn_core.nat.screening import cause_gains
from natbn_core.nat.values import FamilyData, FittedNat

Hopes: TypeAlias = dict[int, float]
"""For each promising column, about the score with it as one more parent. The best come first."""

MAX_SINGLE_CAUSALS = 400
"""A search tries no larger NAT: a fit's cost grows with the square of this."""
CHEAP = 6e4
"""The cycles of one evaluation, below which every promising NAT is searched in full."""
_FAR_BEHIND = 30.0  # A table or NAT this far behind the other is not followed to the neighbours.
_MOST_LOSING = 64  # Hopes that promise no gain. Keeping all takes 1.6 times the memory on 1,000 columns.
_CALL = 3e4  # The cycles that Python spends on one step.


class Candidate:
    """A parent set. Its NAT, and so its score, may improve as the search returns to it."""

    def __init__(self, parents: tuple[int, ...], mask: int, table: float, evidence: Evidence | None = None) -> None:
        self.parents, self.mask = parents, mask
        self.score = self.table = table
        self.evidence = evidence
        self.nat: FittedNat | None = None
        self.nat_score = -inf
        self.effort = 0
        """How hard its tree has been searched."""
        self.step_work = 0.0
        """The cycles of one evaluation of its NAT."""
        self.hopes: Hopes | None = None
        self.nat_hopes: Hopes | None = None
        self.worth: dict[int, float] = {}
        """What some parents add, at a cautious guess. Those that may add nothing get tried without."""

    @property
    def is_nat(self) -> bool:
        """Whether the NAT beats the table."""
        return self.nat_score > self.table


class StateGuess:
    """Each column's inactive state, which all families try first, and whether the listed ones have proved wrong."""

    def __init__(self, n_columns: int) -> None:
        self.inactive = np.zeros(n_columns, np.int32)
        self.doubted = False


class Candidates:
    """One child's parent sets. A set's NAT starts from its neighbour's, so one thread at a time may use this."""

    def __init__(self, score: Score, child: int, local: str, allowed: int, guess: StateGuess, clock: Clock) -> None:
        self.score, self.child, self.allowed, self.guess, self.clock = score, child, allowed, guess, clock
        self.nats = score if isinstance(score, NatScore) and local != "table" and score.sizes[child] > 1 else None
        self.local = local
        self.is_exact = self.nats is None and score.tables.is_exact
        """Whether `table_estimates` are the scores themselves."""
        self.work = 0.0
        """Processor cycles so far, by an estimate that is the same in every run."""
        self._known: dict[int, Candidate] = {}

    def forget(self) -> None:
        """Meet every parent set afresh."""
        self._known.clear()

    # Stepping from set to set.

    def of(self, parents: Sequence[int], start: Gates | None = None) -> Candidate:
        """A parent set. If it is new, its NAT is fitted from `start`, with a leak, or else from scratch."""
        if start is not None and self.local == "noisy-max" and start.direct.any():
            start = None
        mask = sum([1 << parent for parent in parents])
        if mask not in self._known:
            candidate = self._new(tuple(parents), mask)
            late = self.nats is not None and start is None and candidate.table > -inf and self.clock.expired
            if not late and (search := self.search(candidate)):
                if start is None:
                    self._tidy(candidate, search, None)
                else:
                    given, kernel = FittedNat.of_gates(*start), search.kernel
                    self.offer(
                        candidate, search, kernel.regraded(given if start.has_leak else kernel.regrown(given, {}))
                    )
            self._known[mask] = candidate
        return self._known[mask]

    def added(self, base: Candidate, parent: int, follow_nat: bool = False) -> Candidate:
        """With one more parent. A NAT that is far behind its table is followed only on request."""
        mask = base.mask | 1 << parent
        candidate = self._known.get(mask)
        if candidate is None:
            swept = base.hopes.get(parent) if self.is_exact and base.hopes else None
            parents = (*base.parents, parent)
            candidate = self._new(parents, mask) if swept is None else Candidate(parents, mask, swept)
            if not self.is_exact:
                # A parent can lose no more of its worth than it shares with the newcomer.
                shared = self.score.dependence(parent)
                candidate.worth = {old: worth - shared.item(old) for old, worth in base.worth.items()}
            # In a small family, a NAT may be far behind only for want of this parent.
            follow_nat |= len(base.parents) < 5 and candidate.table > base.table
            if (follow_nat or self._follows_nat(base)) and (search := self.search(candidate)):
                self._extend(base, candidate, search)
            self._known[mask] = candidate
        candidate.worth[parent] = candidate.score - base.score
        return candidate

    def removed(self, base: Candidate, parent: int) -> Candidate:
        """With one parent fewer."""
        mask = base.mask ^ 1 << parent
        candidate = self._known.get(mask)
        if candidate is None:
            candidate = self._new(tuple([other for other in base.parents if other != parent]), mask)
            if not self.is_exact:
                # A parent may have mattered only beside the one that left, unless it tells much on its own.
                alone = self.score.dependence(self.child)
                candidate.worth = {old: min(base.worth.get(old, 0), alone.item(old) - 10) for old in candidate.parents}
            if (len(base.parents) <= 3 or self._follows_nat(base)) and (search := self.search(candidate)):
                self._reduce(base, candidate, search, base.parents.index(parent))
            self._known[mask] = candidate
        base.worth[parent] = base.score - candidate.score
        return candidate

    def _new(self, parents: tuple[int, ...], mask: int) -> Candidate:
        self.clock.check()
        self.work += _CALL + self._counting_work(parents)
        if self.nats is not None and self.local != "auto" and len(parents) > 1:
            return Candidate(parents, mask, -inf)
        total, evidence = self.score.table_total(parents, self.child)
        self.work += evidence.work if evidence else 0
        return Candidate(parents, mask, total, evidence)

    def _counting_work(self, parents: Sequence[int]) -> float:
        cells = prod([self.score.sizes[parent] for parent in parents]) * self.score.sizes[self.child]
        return self.score.records.n * min(cells, 3000 + 200 * len(parents)) / 150

    def _follows_nat(self, base: Candidate) -> bool:
        return len(base.parents) < 2 or base.nat_score > base.table - _FAR_BEHIND

    # Their NATs.

    def search(self, candidate: Candidate) -> NatSearch | None:
        """The search for a parent set's NAT, if it can have one."""
        if self.nats is None or len(candidate.parents) < 2:
            return None
        sizes = [self.score.sizes[parent] for parent in candidate.parents]
        if n_single_causals(sizes, self.score.sizes[self.child]) > MAX_SINGLE_CAUSALS:
            return None
        self.work += 3 * _CALL + 2 * self._counting_work(candidate.parents)
        data = FamilyData.of_records(self.score.records, candidate.parents, self.child)
        search = NatSearch(data, self.nats.aim(self.local == "noisy-max"), self.clock.check)
        candidate.step_work = search.kernel.step_work
        return search

    def offer(self, candidate: Candidate, search: NatSearch, fitted: FittedNat | None) -> None:
        """End a search, and keep its NAT if that is the best so far."""
        assert self.nats is not None
        total = -inf if fitted is None else self.nats.learned_total(search, fitted)
        self.work += search.kernel.work
        if total > candidate.nat_score + 1:
            candidate.hopes = candidate.nat_hopes = None
        if total > candidate.nat_score:
            candidate.nat, candidate.nat_score, candidate.score = fitted, total, max(total, candidate.table)

    def guessed_states(self, candidate: Candidate) -> list[int]:
        """The first guess at the parents' inactive states."""
        return [self.guess.inactive.item(parent) for parent in candidate.parents]

    def _tidy(self, candidate: Candidate, search: NatSearch, inherited: FittedNat | None) -> None:
        """Grow a NAT from scratch, and if that is cheap, polish the better of it and an inherited one."""
        cheap, doubted = candidate.step_work < CHEAP, self.guess.doubted
        starts = search.starts(self.guessed_states(candidate), purest=1)
        rivals = list(starts) if doubted and cheap else [next(starts)]
        fitted = max([*rivals, inherited] if inherited else rivals, key=merit)
        if cheap and len(candidate.parents) > 2:
            fitted, candidate.effort = search.settled(fitted, hold=not doubted), 1
        self.offer(candidate, search, fitted)

    def _extend(self, base: Candidate, candidate: Candidate, search: NatSearch) -> None:
        if base.nat is None:
            self._tidy(candidate, search, None)
            return
        inactive = self.guess.inactive.item(candidate.parents[-1])
        fitted = search.holding_states(not self.guess.doubted).extended(base.nat, inactive, base.nat.merit - 10)
        promising = candidate.table > base.table or (fitted is not None and fitted.merit > base.nat.merit)
        if promising and candidate.step_work < CHEAP:
            self._tidy(candidate, search, fitted)
        else:
            self.offer(candidate, search, fitted)

    def _reduce(self, base: Candidate, candidate: Candidate, search: NatSearch, place: int) -> None:
        if base.nat is None:
            self._tidy(candidate, search, None)
            return
        kernel = search.holding_states(not self.guess.doubted)
        fitted = kernel.refitted(base.nat, place)
        self.offer(candidate, search, kernel.polished(fitted, 0) if candidate.step_work < CHEAP else fitted)

    # What to try next.

    def hopes(self, candidate: Candidate) -> Hopes:
        """From one sweep over all columns for the table, and one for the NAT, unless that is far behind."""
        if candidate.hopes is None:
            hopes = self.nat_hopes(candidate) if self._follows_nat(candidate) else {}
            if candidate.table > candidate.nat_score - _FAR_BEHIND:
                of_table = self._ranked(self.table_estimates(candidate), candidate.mask, candidate.score)
                hopes = _merged(hopes, of_table) if hopes else of_table
            candidate.hopes = hopes
        return candidate.hopes

    def table_estimates(self, candidate: Candidate) -> Floats:
        """By column, about the score of the table with that column added or taken away."""
        self.clock.check()
        score, parents, n_levels = self.score, candidate.parents, self.score.sizes[self.child]
        cells = min(prod([score.sizes[parent] for parent in parents]) * n_levels, score.records.n)
        self.work += 2 * _CALL + len(score.sizes) * (score.records.n * min(cells, 60) / 150 + 25 * cells)
        estimates = score.neighbours(parents, self.child, candidate.evidence)
        if not candidate.is_nat:
            candidate.worth = {parent: candidate.table - estimates.item(parent) for parent in parents}
        if self.nats is not None and len(parents) == 1:
            # Of the table's new rows, a NAT saves those in which both causes are active.
            estimates += score.n_active * ((score.sizes[parents[0]] - 1) * self._row_cost())
        return estimates

    def nat_hopes(self, candidate: Candidate) -> Hopes:
        """The hopes of the NAT alone."""
        if self.nats is None or candidate.nat is None:
            return {}
        if candidate.nat_hopes is None:
            self.clock.check()
            score, parents = self.nats, candidate.parents
            aim = score.aim(self.local == "noisy-max")
            fields = aim._asdict() | {"learn_states": aim.learn_states and self.guess.doubted}
            gains, work = cause_gains(score.records, parents, self.child, candidate.nat, fields, self.guess.inactive)
            self.work += 3 * _CALL + work + 3 * self._counting_work(parents)
            sizes, n_levels = [score.sizes[parent] for parent in parents], score.sizes[self.child]
            now, leaf, row = (score.nat_prior(sizes + more, n_levels) for more in ([], [1], [2]))
            cost = now - leaf + score.graph_prior(len(sizes)) - score.graph_prior(len(sizes) + 1)
            each = leaf - row + self._row_cost() * aim.laplace
            estimates = gains + (candidate.nat_score - cost) - each * score.n_active
            candidate.nat_hopes = self._ranked(estimates, candidate.mask, candidate.nat_score)
        return candidate.nat_hopes

    def _row_cost(self) -> float:
        assert self.nats is not None
        return self.nats.single_causal_cost * (self.score.sizes[self.child] - 1)

    def _ranked(self, estimates: Floats, own: int, score: float) -> Hopes:
        columns = (estimates > score - self.score.doubt - 4 * (not self.is_exact)).nonzero()[0]
        if len(columns) > (most := _MOST_LOSING + np.count_nonzero(estimates > score)):
            columns = np.argpartition(-estimates, most)[:most]
        found = sorted(zip((-estimates[columns]).tolist(), columns.tolist(), strict=True))
        allowed = self.allowed & ~own
        return {column: -loss for loss, column in found if allowed >> column & 1}


def _merged(one: Hopes, other: Hopes) -> Hopes:
    merged: Hopes = {}
    for column, estimate in sorted([*one.items(), *other.items()], key=lambda hope: -hope[1]):
        merged.setdefault(column, estimate)
    return merged
