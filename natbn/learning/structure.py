"""`learn`: from a table to a fitted network."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from natbn.clock import Clock
from natbn.data.dataset import Data, Dataset
from natbn.data.records import is_complete, never_observed, weights_of
from natbn.errors import NatbnError, TooLarge, check_choice, check_positive, check_whole, listing
from natbn.learning.binning.cuts import choose_bins, read_for_learning
from natbn.learning.binning.histograms import with_histograms
from natbn.learning.missing.structural_em import structural_em
from natbn.learning.parameters import LOCALS
from natbn.learning.sampling import sampled_rows
from natbn.learning.scoring import checked_settings
from natbn.learning.search.constraints import Arcs, Constraints
from natbn.learning.search.courses import SEARCHES
from natbn.learning.search.learner import Learner
from natbn.model.model import Model
from natbn.network import Network
from natbn.parallel import Workers
from natbn.scores import SCORES
from natbn.scores.base import NatScore

MAX_COLUMNS = 5_000
"""A search keeps a gain for each pair of columns."""
_MOST_EFFORT = 10**6
_BINNING_SHARE, _SKETCH_SHARE = 0.3, 0.6
"""Of the time that is left under a limit."""
_SKETCH_ROWS, _SKETCH_EFFORT = 4_000, 0.01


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
    max_query_cells: int | None = None,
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
    from a later one of `tiers` to an earlier one. With `max_query_cells`, the network's `plan().cells` is at most that,
    so that every query is exact. `effort` scales the work that the order search may do.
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
        with clock.part(_BINNING_SHARE):
            known = start.model.variables if isinstance(start, Network) else ()
            dataset = choose_bins(dataset, seed=seed, threads=threads, clock=clock, known=known)
        dataset = with_histograms(dataset, seed)
        empty = () if is_complete(dataset) else never_observed(dataset)
        constraints = Constraints(
            dataset.variables, required, forbidden, tiers, max_parents, start, empty, max_query_cells
        )
        learner = Learner(score, settings, local, search, constraints, effort, seed, workers, clock)
        sketch = None if time_limit is None else _sketch(dataset, learner)
        model = learner.certified(_learned(dataset, learner, sketch))
    options = {"score": score, "local": local, "search": search, **settings._asdict(), "effort": effort, "seed": seed}
    model.info["learning"] = options | constraints.record | model.info["learning"]
    return Network.from_model(model)


def _sketch(dataset: Dataset, learner: Learner) -> Model | None:
    """A quick network of tables from a sample of a large table, so that a short time limit still buys one."""
    if len(dataset) < 2 * _SKETCH_ROWS or learner.constraints.has_start:
        return None
    rows, weights = sampled_rows(weights_of(dataset), _SKETCH_ROWS, learner.seed)
    sample = Dataset.from_codes(dataset.variables, dataset.codes.T.take(rows, axis=1).T, weights)
    local = "table" if learner.local == "auto" else learner.local
    with learner.clock.part(_SKETCH_SHARE), suppress(TooLarge):  # Required arcs may be too many for a table.
        return _learned(sample, replace(learner, local=local, search="order", effort=_SKETCH_EFFORT), None)
    return None


def _learned(dataset: Dataset, learner: Learner, sketch: Model | None) -> Model:
    if not is_complete(dataset):
        return structural_em(dataset, learner, sketch)
    # A search compares loosely fitted NATs, and may pass through tables first, so it could end below its start.
    floor = learner.started(dataset) if learner.constraints.has_start else None
    found = learner.searched(dataset, sketch, fresh=True)
    return max(found, floor or found, key=lambda model: model.info["learning"]["total"])
