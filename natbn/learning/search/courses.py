"""The whole course of each search."""

from collections.abc import Sequence
from typing import NamedTuple

from natbn.learning.search.budget import Budget, Scorer
from natbn.learning.search.stages import (
    Stage,
    climb_arcs,
    climb_in_random_order,
    climb_tables,
    follow_nats,
    free_states,
    grow_nats,
    join_parities,
    perturb,
    question_states,
    refine_families,
    reorder,
)
from natbn_core.search.state import SearchState


class Phase(NamedTuple):
    """Stages that share one account of work, which starts with `passes` over the table."""

    passes: float
    stages: Sequence[Stage]
    with_nats: bool = True


def order_search(scorer: Scorer, budget: Budget) -> list[Phase]:
    """Tables come first, since they are cheap. NATs then grow from them."""
    config = budget.config
    return [
        Phase(config.table_passes, [climb_tables, join_parities, reorder], with_nats=False),
        Phase(config.nat_passes, [grow_nats, question_states, reorder, refine_families]),
        Phase(config.nat_passes, [free_states]),
        Phase(0, [perturb]),
    ]


def quick_search(scorer: Scorer, budget: Budget) -> list[Phase]:
    """A light order search from a random order, so that each seed has faults of its own, which averaging cancels."""
    config = budget.config
    budget.effort *= config.quick_effort
    return [
        Phase(config.table_passes, [climb_in_random_order, climb_tables, join_parities, reorder], with_nats=False),
        Phase(config.nat_passes, [grow_nats, question_states, reorder, refine_families]),
        Phase(config.leading_passes, [follow_nats]),
    ]


def hill_climbing(scorer: Scorer, budget: Budget) -> list[Phase]:
    """To a local optimum, whatever the work. Where sweeps give the scores themselves, they are all that it takes."""
    return [Phase(0, [climb_tables if scorer.score.tables.is_exact and not scorer.has_nats else climb_arcs])]


SEARCHES = {"order": order_search, "quick": quick_search, "hill-climb": hill_climbing}


def run(phases: Sequence[Phase], state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Take a state through some phases. It is a whole network at any moment, so a time limit may end this."""
    for passes, stages, with_nats in phases:
        budget.grant(passes, scorer)
        scorer.fits_nats = with_nats and scorer.has_nats
        for stage in stages:
            budget.stage = stage.__name__.replace("_", " ")
            stage(state, scorer, budget)
