"""Local search within a limit of work: move variables, refine families, and force moves to leave an optimum."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from random import Random

from natbn.learning.search.candidates import CHEAP, Candidate
from natbn.learning.search.reordering import Changes, Reordering

_DEEP = 25  # A variable is moved no further once it has lost this much.
_NARROW = 6  # Every arc into a family of up to this many parents is tried reversed.


class Descent(Reordering):
    """The steps of the order search. Each returns early once the work passes `_limit`."""

    _limit: float
    _random: Random
    _saved: list[Candidate] | None = None
    """The best network before a step that may lose."""

    def best(self) -> list[Candidate]:
        """A tie goes to the earlier network, in which tied arcs follow the columns."""
        saved, bar = self._saved, self.total() - self.score.tolerance
        return saved if saved and sum([candidate.score for candidate in saved]) >= bar else self.current

    def _keep_the_better(self) -> None:
        if (best := self.best()) is not self.current:
            self.current = best
            self.trace()
        self._saved = None

    def work(self) -> float:
        return self.own_work + super().work()

    @property
    def _spent(self) -> bool:
        return self.work() > self._limit

    def _descend(self, nodes: Iterable[int]) -> None:
        """Move variables until none gains, returning to those whose surroundings change."""
        queue = deque(dict.fromkeys(nodes))
        waiting = set(queue)
        while queue and not self._spent:
            node = queue.popleft()
            waiting.remove(node)
            if changes := self._best_move(node):
                fresh = [other for other in dict.fromkeys(self.apply(changes)) if other not in waiting]
                queue += fresh
                waiting.update(fresh)
                if self.has_nats:
                    self.workers.map(lambda child: self.searches[child].polish(self.current[child], 1), changes)
                self.clock.report("reordering", self.total)

    def _best_move(self, node: int) -> Changes:
        self.clock.check()
        best, own = self._best_stop(self.sinkings(node), 3), self.current[node]
        for parent in () if best[1] else own.parents:
            if len(own.parents) <= _NARROW or self.reversal_guess(parent, node, own) > -20:
                best = max(best, self._best_stop(self.liftings(node, parent), 1), key=lambda stop: stop[0])
        return best[1]

    def _best_stop(self, moves: Iterator[Changes], patience: int) -> tuple[float, Changes]:
        best: tuple[float, Changes] = (self.score.tolerance, {})
        waited = 0
        for changes in moves:
            gain, waited = self.gain(changes), waited + 1
            if gain > best[0]:
                best, waited = (gain, changes), 0
            elif waited > patience or gain < best[0] - _DEEP:
                break
        return best

    def _deepen(self, efforts: Iterable[int], restless: Iterable[int]) -> None:
        """At each effort, refine the families and move variables: the `restless` ones, and those near a gain."""
        for effort in efforts:
            unsettled = set(restless)
            for _ in range(3):
                unsettled.update(self.around(self._refine(effort)))
                if not unsettled:
                    break
                self._descend(sorted(unsettled))
                unsettled.clear()

    def _refine(self, effort: int) -> list[int]:
        """Each family on its own, in threads, with a share of the work left. Returns those that gained."""
        if self._spent:
            return []
        self._share_states()
        below, before = self.below, [own.score for own in self.current]
        shares = [(own.step_work + 3e4) * (len(own.parents) + 1) for own in self.current]
        rate = (self._limit - self.work()) / sum(shares)

        def refine(child: int) -> Candidate:
            self.clock.report("refining families", self.total)
            return self.searches[child].refined(self.current[child], ~below[child], effort, rate * shares[child])

        children = sorted(range(len(shares)), key=lambda child: -shares[child])
        for child, candidate in zip(children, self.workers.map(refine, children), strict=True):
            if candidate is not self.current[child] and not candidate.mask & self.below[child]:
                self.apply({child: candidate})
        return [child for child in children if self.current[child].score > before[child] + 0.5]

    def _share_states(self) -> None:
        """The narrowest NAT of which a variable is a cause knows its inactive state best."""
        for own in sorted(self.current, key=lambda own: -len(own.parents)) if self.guess.doubted else ():
            if own.nat and own.is_nat:
                self.guess.inactive[list(own.parents)] = own.nat.inactive

    def _kick(self, rounds: int, heat: float = 0.0) -> None:
        """Force a move and descend again. A loss is taken back, unless it is within a random share of `heat`.

        The heat falls to 0 as the rounds or the work run out. Ties walk along plateaus.
        """
        random, start, longest = self._random, self.work(), 2 if heat else len(self.current)
        for turn in range(rounds):
            if self._spent:
                break
            node, previous, before = random.randrange(len(self.current)), list(self.current), self.total()
            if (parents := self.current[node].parents) and random.random() < 0.5:
                moves = list(islice(self.liftings(node, random.choice(parents)), longest))
            else:
                moves = list(islice(self.sinkings(node), 1, longest + 1))
            if not moves:
                continue
            self._saved = list(self.best())
            changes = random.choice(moves)
            for child, family in changes.items() if self.has_nats else ():
                # The move may have looked bad only for want of a good tree.
                self.searches[child].polish(family, min(family.effort + 1, 3) if family.step_work < CHEAP else 1)
            touched = self.apply(changes)
            self._descend([*(other for other in touched if other != node), node])
            left = 1 - max(turn / rounds, (self.work() - start) / (self._limit - start + 1))
            if self.total() < before - heat * max(left, 0) * random.expovariate(1):
                self.current = previous
                self.trace()
        self._keep_the_better()
