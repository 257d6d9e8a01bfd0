"""Choosing one child's parents among those that an order allows."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from random import Random

from natbn.families.nats import merit
from natbn.learning.search.candidates import CHEAP, Candidate, Candidates, Hopes
from natbn.learning.search.constraints import Constraints

_TRIES = 3  # Hopes that may disappoint before a walk ends.
_AHEAD = 12  # The loss that a walk may pass through.
_POLISH = {1: 8, 2: 25, 3: 60}  # Evaluations a cause that each effort takes.


class ParentSearch:
    """Walks among one child's parent sets. `allowed` is always a set of columns, as bits."""

    def __init__(self, candidates: Candidates, constraints: Constraints, seed: int) -> None:
        self.candidates, self.tolerance, self.seed = candidates, candidates.score.tolerance, seed
        self.required, self.max_parents = constraints.required[candidates.child], constraints.max_parents
        self.doubt = 0.0 if candidates.is_exact else candidates.score.doubt

    def additions(self, base: Candidate, allowed: int, loss: float = 0.0, most: int = _TRIES) -> list[int]:
        """The most promising new parents, of those that may lose no more than `loss`."""
        if len(base.parents) >= self.max_parents:
            return []
        return _first(self.candidates.hopes(base), allowed, base.score - loss - self.doubt, most)

    def improved(self, current: Candidate, allowed: int, limit: float = inf) -> Candidate:
        """Grow and shrink until neither gains, or the child's work passes `limit`."""
        while self.candidates.work < limit and (step := self._grown(current, allowed) or self._shrunk(current)):
            current = step
        return current

    def _grown(self, base: Candidate, allowed: int) -> Candidate | None:
        for parent in self.additions(base, allowed):
            if (larger := self.candidates.added(base, parent)).score > base.score + self.tolerance:
                return larger
        return None

    def _shrunk(self, base: Candidate) -> Candidate | None:
        best, bar = None, base.score + self.tolerance
        for parent in base.parents:
            if base.worth.get(parent, -inf) < min(self.doubt, 1) and not self.required >> parent & 1:
                smaller = self.candidates.removed(base, parent)
                if smaller.score > bar:
                    best, bar = smaller, smaller.score
        return best

    def without(self, current: Candidate, parent: int, allowed: int) -> Candidate:
        """The best that can be made of losing a parent."""
        return self.improved(self.candidates.removed(current, parent), allowed & ~(1 << parent))

    def inheriting(self, base: Candidate, parent: int, spouses: Sequence[int], allowed: int) -> Candidate:
        """The best that can be made of a reversed arc. The new parent and its own parents may matter only together."""
        best = self.improved(base, allowed)
        return self.joined(best, (parent, *spouses), allowed) if len({*best.parents, *spouses}) < 8 else best

    def joined(self, base: Candidate, group: Sequence[int], allowed: int) -> Candidate:
        """With up to three more parents at once, if that gains."""
        whole, lacking = base, allowed & self.candidates.allowed & ~base.mask
        missing = [other for other in group if lacking >> other & 1]
        if not 0 < len(missing) <= min(3, self.max_parents - len(base.parents)):
            return base
        for other in missing:
            whole = self.candidates.added(whole, other)
        if whole.score > base.score - 5 * len(missing):
            whole = self.improved(whole, allowed)
        return whole if whole.score > base.score + self.tolerance else base

    def outgrown(self, table: Candidate, allowed: int) -> Candidate:
        """Follow a family's NAT for as long as it gains: with many more causes, it may overtake the table."""
        best = current = table
        while len(current.parents) < self.max_parents:
            hopes = self.candidates.nat_hopes(current)
            for parent in _first(hopes, allowed, current.nat_score - self.doubt, 2):
                if best.score - current.nat_score > 8 * (hopes[parent] - current.nat_score + self.doubt):
                    return best
                larger = self.candidates.added(current, parent, follow_nat=True)
                if larger.nat_score > current.nat_score:
                    break
            else:
                return best
            current = larger
            best = current if current.score > best.score + self.tolerance else best
        return best

    def refined(self, current: Candidate, allowed: int, effort: int, work: float) -> Candidate:
        """Search the tree harder, look past a loss, and try doing without each parent, for about `work` cycles."""
        limit = self.candidates.work + work
        while self.candidates.work < limit:
            if current.step_work * len(current.parents) * _POLISH[effort] < 2 * (limit - self.candidates.work):
                self.polish(current, effort)
            better = self.improved(current, allowed, limit)
            if better is current and self.candidates.work < limit:
                better = self._past_a_loss(current, allowed)
            if better is current and effort > 1:
                better = self._swapped(current, allowed, limit)
            if better is current:
                break
            current = better
        return current

    def _past_a_loss(self, base: Candidate, allowed: int) -> Candidate:
        """Some causes matter only together."""
        for parent in self.additions(base, allowed, _AHEAD, 2):
            larger = self.candidates.added(base, parent)
            if larger.score < base.score - _AHEAD:
                continue
            if larger.step_work < 10 * CHEAP:
                self.polish(larger, 1)
            further = (self.candidates.added(larger, other) for other in self.additions(larger, allowed))
            for candidate in further if larger.score <= base.score + self.tolerance else [larger]:
                if candidate.score > base.score + self.tolerance:
                    return candidate
        return base

    def _swapped(self, base: Candidate, allowed: int, limit: float) -> Candidate:
        for parent in base.parents:
            if not self.required >> parent & 1 and self.candidates.work < limit:
                other = self.without(base, parent, allowed)
                if other.score > base.score + self.tolerance:
                    return other
        return base

    def polish(self, candidate: Candidate, effort: int) -> None:
        """Effort 1 moves leaves. 2 moves subtrees too, and questions inactive states. 3 starts afresh, at any size."""
        if candidate.effort >= effort:
            return
        candidate.effort = effort
        candidates, fitted, doubted = self.candidates, candidate.nat, self.candidates.guess.doubted
        dear = candidate.step_work > CHEAP or len(candidate.parents) > (4 if effort == 1 else 8)
        if dear and candidate.nat_score < candidate.table - 60 * effort:
            return
        if (fitted is None and effort == 1) or (search := candidates.search(candidate)) is None:
            return
        starts, cheap = search.starts(candidates.guessed_states(candidate)), candidate.step_work < CHEAP
        fitted = fitted or next(starts)
        if cheap or effort > 1:
            fitted = search.settled(fitted, hold=effort == 1 and not doubted)
        else:
            fitted = search.holding_states(not doubted).polished(fitted, 0)
        if effort > (1 if cheap else 2):
            rival = max(starts, key=merit, default=fitted) if cheap else next(starts, fitted)
            fitted = max(fitted, search.polished(rival, 0), key=merit)
            random = Random(f"{self.seed} {candidates.child} {candidate.parents} {effort}")
            if cheap and doubted and effort > 2:
                fitted = search.restarted(fitted, random, 2e7)
            rounds = int(len(candidate.parents) * (3 if doubted else 0.5))
            fitted = search.shaken(fitted, random, rounds, 2e8)
        candidates.offer(candidate, search, fitted)


def _first(hopes: Hopes, allowed: int, bar: float, most: int) -> list[int]:
    found: list[int] = []
    for column, estimate in hopes.items():
        if estimate <= bar or len(found) == most:
            break
        if allowed >> column & 1:
            found.append(column)
    return found
