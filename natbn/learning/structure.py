"""`learn`: from a table to a fitted network."""

from __future__ import annotations

from collections.abc import Iterable
from math import fsum, isfinite

from natbn.clock import Clock
from natbn.data.dataset import Data, Dataset
from natbn.data.records import is_complete
from natbn.errors import NatbnError, TooLarge, check_choice, check_positive, check_whole, listing
from natbn.learning.binning.cuts import choose_bins, read_for_learning
from natbn.learning.missing.structural_em import structural_em
from natbn.learning.parameters import LOCALS, nat_family, table_family
from natbn.learning.scoring import checked_settings, score_model, scorer
from natbn.learning.search.candidates import MAX_SINGLE_CAUSALS
from natbn.learning.search.constraints import Arcs, Constraints
from natbn.learning.search.hill_climbing import HillClimbing
from natbn.learning.search.order_search import OrderSearch
from natbn.learning.search.searching import Search, Task
from natbn.model.families import Family
from natbn.model.model import Model
from natbn.network import Network
from natbn.parallel import Workers
from natbn.scores import SCORES
from natbn.scores.base import NatScore

MAX_COLUMNS = 5_000
"""A search keeps a gain for each pair of columns."""
_MOST_EFFORT = 10**6
SEARCHES: dict[str, type[Search]] = {"order": OrderSearch, "hill-climb": HillClimbing}


def learn(
    data: Data,
    *,
    score: str = "bayes",
    local: str = "auto",
    search: str = "order",
    ess: float = 1.0,
    prior: float | None = None,
    arc_prior: float | None = None,
    max_parents: int | None = None,
    required: Arcs = (),
    forbidden: Arcs = (),
    tiers: Iterable[Iterable[str]] | None = None,
    start: Arcs | Network | None = None,
    effort: float = 1.0,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool = False,
) -> Network:
    """The best network of tables and NATs that the search finds for a table of records.

    `required`, `forbidden` and `start` hold (parent, child) pairs, and `start` may be a network. No arc leads
    from a later one of `tiers` to an earlier one. `effort` scales the work that the order search may do.
    `time_limit`, in seconds, returns the best network so far; without it, one `seed` gives one result at any
    number of `threads`.
    """
    settings = checked_settings(score, ess, prior, arc_prior)
    check_choice("local", local, LOCALS)
    check_choice("search", search, SEARCHES)
    seed, effort = check_whole("seed", seed), check_positive("effort", effort)
    if effort > _MOST_EFFORT:
        raise NatbnError(f"effort is {effort!r}; it must be at most {_MOST_EFFORT:,}")
    if local in ("nat", "noisy-max") and not issubclass(SCORES[score], NatScore):
        suited = [name for name, kind in SCORES.items() if issubclass(kind, NatScore)]
        raise NatbnError(f"score {score!r} is for tables; local={local!r} needs one of {listing(suited)}")
    with Workers(threads) as workers, Clock(time_limit, progress) as clock:
        dataset = read_for_learning(data)
        if len(dataset.variables) > MAX_COLUMNS:
            raise TooLarge(
                f"the table has {len(dataset.variables):,} columns, and a search takes up to {MAX_COLUMNS:,}; "
                "select some, or give arcs to natbn.fit"
            )
        dataset = choose_bins(dataset, seed=seed, threads=threads)
        constraints = Constraints(dataset.variables, required, forbidden, tiers, max_parents, start)

        def search_once(records: Dataset, previous: Model | None = None, thorough: bool = True) -> Model:
            """Search complete records, from a network found before, and fit the result."""
            task = Task(scorer(score, records, settings, workers), constraints, seed, effort, workers, clock)
            searcher = SEARCHES[search](task, local)
            searcher.run(previous, thorough)
            with clock.paused():
                return _fitted(searcher, records)

        if is_complete(dataset):
            model = search_once(dataset)
        else:
            model = structural_em(dataset, search_once, settings, seed, workers, clock, score=score)
    options = {"score": score, "local": local, "search": search, **settings._asdict(), "effort": effort, "seed": seed}
    model.info["learning"] = options | constraints.record | model.info["learning"]
    return Network.from_model(model)


def _fitted(searcher: Search, dataset: Dataset) -> Model:
    best, score, variables = searcher.best(), searcher.score, dataset.variables

    def family(child: int) -> Family:
        candidate = best[child]
        candidates = searcher.searches[child].candidates
        if candidates.nats and candidate.nat and candidate.is_nat and (search := candidates.search(candidate)):
            return nat_family(candidates.nats.learned(search, candidate.nat), candidate.parents, child, variables)
        if candidates.nats and candidates.local != "auto" and len(candidate.parents) > 1:
            raise TooLarge(
                f"a NAT for {variables[child].name!r} with its {len(candidate.parents)} given parents has more than "
                f"the {MAX_SINGLE_CAUSALS} single-causals that a search tries; use local='auto', or natbn.fit"
            )
        return table_family(score, sorted(candidate.parents), child, variables)

    run = searcher.workers.map if searcher.has_nats or score.is_large else map
    model = Model(variables, run(family, range(len(best))), trusted=True)
    total = fsum(candidate.score for candidate in best)
    if model.gates or not isfinite(total):  # The search fits NATs loosely, and gives a huge required table no score.
        total = score_model(score, model, searcher.workers).total
    model.info["learning"] = {"records": score.records.total, "total": total}
    return model
