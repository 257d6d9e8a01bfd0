"""What both searches work on: a parent set for each variable, always acyclic."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from natbn.clock import Clock, OutOfTime
from natbn.learning.search.candidates import Candidate, Candidates, StateGuess
from natbn.learning.search.constraints import Constraints
from natbn.learning.search.parents import ParentSearch
from natbn.model.gates import Gates
from natbn.model.graph import Parents
from natbn.parallel import Workers
from natbn.scores import Score


class Task(NamedTuple):
    """What a search is given."""

    score: Score
    constraints: Constraints
    seed: int
    effort: float
    workers: Workers
    clock: Clock


class Search:
    """`best` is a whole network at any moment, so a search can be cut short."""

    def __init__(self, task: Task, local: str) -> None:
        self.task, self.local = task, local
        self.score, self.constraints, self.seed, self.effort, self.workers, self.clock = task
        self.guess = StateGuess(len(self.score.sizes))
        self.searches = [
            ParentSearch(
                Candidates(self.score, child, local, allowed, self.guess, self.clock), self.constraints, self.seed
            )
            for child, allowed in enumerate(self.constraints.allowed)
        ]
        self.has_nats = any(search.candidates.nats for search in self.searches)
        self.current: list[Candidate] = []

    def run(self, graph: Parents, trees: Mapping[int, Gates] | None, thorough: bool) -> None:
        """Search afresh from a graph, or go on from a graph and its `trees`, until done or out of time.

        A search that isn't `thorough` is quick.
        """
        self.take_up(self.first_graph(graph, thorough) if trees is None else graph, trees)
        with suppress(OutOfTime):
            self.climb(trees is None, thorough)

    def take_up(self, graph: Parents, trees: Mapping[int, Gates] | None = None) -> None:
        """Make a graph the current one. Once the time is up, a family that can be a table gets no NAT."""

        def family(child: int) -> Candidate:
            return self.searches[child].candidates.of(graph[child], trees.get(child) if trees else None)

        children, heavy = range(len(graph)), self.has_nats or self.score.is_large
        with self.clock.paused():
            self.current = self.workers.map(family, children) if heavy else list(map(family, children))

    def first_graph(self, start: Parents, thorough: bool) -> Parents:
        """The graph from which a fresh search climbs."""
        raise NotImplementedError

    def climb(self, fresh: bool, thorough: bool) -> None:
        """The search itself."""
        raise NotImplementedError

    def best(self) -> list[Candidate]:
        """The best network so far."""
        return self.current

    def graph(self) -> Parents:
        """The parents in the best network so far."""
        return [own.parents for own in self.best()]

    def total(self) -> float:
        """The score of `current`."""
        return sum([candidate.score for candidate in self.current])

    def work(self) -> float:
        """Processor cycles so far, by an estimate that is the same in every run."""
        return sum([search.candidates.work for search in self.searches])
