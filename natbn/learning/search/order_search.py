"""The order search: cheap stages first, and dearer ones for as long as a budget of work lasts."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from natbn.learning.search.descent import Descent
from natbn.learning.search.hill_climbing import climb_tables
from natbn.learning.search.parities import parities, parity_work
from natbn.model.graph import Parents
from natbn.scores.base import NatScore

_LEAST_WORK, _WORK = 3e8, 1e4  # In cycles; about 1.5 s for 80 variables and 5,000 distinct records.
_WORTH_MORE, _LEAST_WORTH = 0.002, 30.0  # Nats a record, and in all. Less does not show in new data.


class OrderSearch(Descent):
    """Tables come first, by hill climbing and reordering. NATs then grow from them, and the reordering goes on."""

    triples: Sequence[tuple[int, int, int]] = ()

    def first_graph(self, start: Parents, thorough: bool) -> Parents:
        if not self.has_nats:
            return climb_tables(self.task, start)
        # NATs grow best from small families: this keeps half as many again on jester, at a better likelihood.
        self._tables = OrderSearch(self.task._replace(score=self.score.without_trends()), "table")
        self._tables.run(start, None, thorough)
        self.own_work += self._tables.work()
        return self._tables.graph()

    def climb(self, fresh: bool, thorough: bool) -> None:
        n = len(self.current)
        self._budget = (_LEAST_WORK + _WORK * n**1.5 * self.score.records.n**0.75) * self.effort
        self._limit, self._random = self._budget * (1 if thorough else 0.3), Random(self.seed)
        self.trace()
        if fresh and thorough and isinstance(self.score, NatScore):
            self._join_parities()
        if self.has_nats:
            self._climb_with_nats(fresh and thorough, thorough)
        else:
            self._descend(range(n))
            self._deepen((2,) if thorough else (1,), ())
        # Where no NAT can follow, users come for speed.
        self._kick(round(self.effort * thorough * (max(n, 30) if isinstance(self.score, NatScore) else 0.15 * n)))

    def _join_parities(self) -> None:
        """Give one member of each such triple both of the others as parents, where that gains."""
        if self.has_nats:
            self.triples = self._tables.triples
        elif (work := parity_work(self.task)) < self._budget / 5:
            self.triples, self.own_work = parities(self.task)[: len(self.current)], self.own_work + work
        for triple in self.triples:
            moves = [{at: self.searches[at].joined(self.current[at], triple, ~self.below[at])} for at in triple]
            if self.gain(best := max(moves, key=self.gain)) > self.score.tolerance:
                self.apply(best)

    def _climb_with_nats(self, from_tables: bool, thorough: bool) -> None:
        graph, sure = self.graph(), self._question_states()
        self._outgrow_tables()
        # Densely connected data cost more at every step, and what they have cost so far shows by how much.
        dense = self.work() * (1 + 2 * self.effort * thorough)
        self._limit = max(self._limit * (1.7 if self.guess.doubted else 1), dense)
        wide = [own.is_nat for own in self.current if len(own.parents) > 2]
        if from_tables and 3 * sum(wide) < len(wide):
            tables = OrderSearch(self.task, "table")
            tables.run(graph, {}, thorough)
            tables.persist()
            self._start_again(graph := tables.graph())
            self._keep_the_better()
        everyone, efforts = range(len(graph)), (1, 2, 3) if thorough else (1,)
        self._deepen(efforts, everyone)
        if thorough and not sure and self.work() < self._limit / 2:
            self._change_view()
            self._start_again(graph)
            self._deepen(efforts, everyone)
            if self.best() is not self.current:
                self._change_view()
            self._keep_the_better()

    def _change_view(self) -> None:
        """Trust the listed inactive states if they were doubted, and the other way round."""
        self.guess.doubted, self.guess.inactive[:] = not self.guess.doubted, 0
        for search in self.searches:
            search.candidates.forget()

    def persist(self) -> None:
        """Kick on for one more budget and, if that gains enough to show in new data, anneal for four."""
        before, rounds = self.total(), round(2 * len(self.current) * self.effort)
        self._limit = self.work() + self._budget
        self._kick(rounds)
        if (gain := self.total() - before) > max(_WORTH_MORE * self.score.records.total, _LEAST_WORTH):
            self._limit = self.work() + 4 * self._budget
            self._kick(20 * rounds, heat=gain / 2)

    def _start_again(self, graph: Parents) -> None:
        """Set the present network aside, and grow NATs from another graph."""
        self._saved = self.current
        self.take_up(graph)
        self.trace()
        self._outgrow_tables()

    def _question_states(self) -> bool:
        """Doubt the listed inactive states unless most small families prefer them. Returns whether that was clear."""

        def gains_by_others(child: int) -> bool:
            candidate = self.current[child]
            self.searches[child].polish(candidate, 1)
            listed = candidate.nat_score
            self.searches[child].polish(candidate, 2)
            return candidate.nat_score > listed + 4

        small = [child for child, own in enumerate(self.current) if own.nat and len(own.parents) <= 4]
        votes = self.workers.map(gains_by_others, small[:40])
        # Where the listed states are right, about one family in six still gains, since it lacks some causes.
        lead = sum(votes) - 0.4 * len(votes)
        self.guess.doubted = lead > -0.5 * len(votes) ** 0.5 or len(votes) < 8
        return abs(lead) > 0.75 * len(votes) ** 0.5

    def _outgrow_tables(self) -> None:
        self._share_states()
        earlier, seen = {}, 0
        for node in self.order:
            earlier[node] = seen
            seen |= 1 << node

        def outgrow(child: int) -> None:
            self.current[child] = self.searches[child].outgrown(self.current[child], earlier[child])
            self.clock.report("growing NATs", self.total)

        self.workers.map(outgrow, self.order[::-1])
        self.trace()
