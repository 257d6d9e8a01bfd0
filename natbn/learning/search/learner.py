"""One search of complete records, from its start to a fitted network."""

from __future__ import annotations

from dataclasses import dataclass
from math import fsum, isfinite

from natbn.clock import Clock
from natbn.data.dataset import Dataset
from natbn.errors import TooLarge
from natbn.learning.families import nat_family, table_family
from natbn.learning.scoring import score_model, scorer
from natbn.learning.search.candidates import MAX_SINGLE_CAUSALS
from natbn.learning.search.constraints import Constraints
from natbn.learning.search.hill_climbing import HillClimbing
from natbn.learning.search.order_search import OrderSearch
from natbn.learning.search.searching import Search, Task
from natbn.model.families import Family
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn.scores.base import Settings

SEARCHES: dict[str, type[Search]] = {"order": OrderSearch, "hill-climb": HillClimbing}


@dataclass(frozen=True)
class Learner:
    """The options of `learn`, for any records of the same variables."""

    score: str
    settings: Settings
    local: str
    search: str
    constraints: Constraints
    effort: float
    seed: int
    workers: Workers
    clock: Clock

    def searched(
        self, records: Dataset, previous: Model | None = None, *, fresh: bool = False, thorough: bool = True
    ) -> Model:
        """The best network found from a `previous` one, or else from the user's start.

        A `fresh` search takes only the arcs of `previous`. One that isn't `thorough` is quick.
        """
        searcher = self._searcher(records)
        if previous is not None:
            searcher.run(previous.parents, None if fresh else previous.gates, thorough)
        else:
            searcher.run(self.constraints.start, self.constraints.trees or None, thorough)
        return self._fitted(searcher, records)

    def started(self, records: Dataset) -> Model | None:
        """The user's start and required arcs, fitted, unless a family of theirs is too large."""
        searcher = self._searcher(records)
        searcher.take_up(self.constraints.start, self.constraints.trees)
        try:
            return self._fitted(searcher, records)
        except TooLarge:
            return None

    def _searcher(self, records: Dataset) -> Search:
        score = scorer(self.score, records, self.settings, self.workers)
        task = Task(score, self.constraints, self.seed, self.effort, self.workers, self.clock)
        return SEARCHES[self.search](task, self.local)

    def _fitted(self, searcher: Search, dataset: Dataset) -> Model:
        best, score, variables = searcher.best(), searcher.score, dataset.variables

        def family(child: int) -> Family:
            candidate = best[child]
            candidates = searcher.searches[child].candidates
            if candidates.nats and candidate.nat and candidate.is_nat and (search := candidates.search(candidate)):
                return nat_family(candidates.nats.learned(search, candidate.nat), candidate.parents, child, variables)
            if candidates.nats and candidates.local != "auto" and len(candidate.parents) > 1:
                raise TooLarge(
                    f"a NAT for {variables[child].name!r} with its {len(candidate.parents)} given parents has more "
                    f"than the {MAX_SINGLE_CAUSALS} single-causals that a search tries; use local='auto', or natbn.fit"
                )
            return table_family(score, sorted(candidate.parents), child, variables)

        run = self.workers.map if searcher.has_nats or score.is_large else map
        with self.clock.paused():
            model = Model(variables, run(family, range(len(best))), trusted=True)
        total = fsum(candidate.score for candidate in best)
        if model.gates or not isfinite(total):  # NATs were fitted loosely, and a huge required table has no score.
            total = score_model(score, model, self.workers).total
        model.info["learning"] = {"records": score.records.total, "total": total}
        return model
