"""The options that say how to learn."""

import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options
from natbn.ensembles import typical_of

Searching = Callable[[Collection[str]], dict[str, Any]]
"""The options of `learn`, for a table of these columns."""


def _constraint(text: str, metavar: str, *flags: str) -> object:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel="Constraints")


def searching(
    score: options.Score = "bayes",
    local: options.Local = "auto",
    search: Annotated[
        str | None, Option(help="order, quick or hill-climb.", show_default="order, and quick in an ensemble")
    ] = None,
    ess: Annotated[float, Option(help="The equivalent sample size of bdeu.")] = 1.0,
    prior: options.Prior = None,
    arc_prior: Annotated[
        float | None, Option(help="The prior's factor for an arc.", show_default="the score's")
    ] = None,
    effort: Annotated[float, Option(help="Scales the work of the order search.")] = 1.0,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Then give the best network so far.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    max_parents: Annotated[int | None, _constraint("The most parents of a variable.", "N")] = None,
    max_query_cells: Annotated[
        int | None, _constraint("The most cells of a junction tree, so that queries are exact and quick.", "N")
    ] = None,
    required: Annotated[list[str] | None, _constraint("An arc to keep. Repeatable.", "'A->B'")] = None,
    forbidden: Annotated[list[str] | None, _constraint("An arc to rule out. Repeatable.", "'A->B'")] = None,
    tiers: Annotated[
        list[str] | None, _constraint("A tier, whose columns cause none in an earlier one. Repeatable.", "A,B,...")
    ] = None,
    start: Annotated[Path | None, _constraint("A network to start from.", "FILE")] = None,
) -> Searching:
    """The flags of `learn`."""
    first = None if start is None else typical_of(natbn.load(start))
    return lambda names: {
        "score": score,
        "local": local,
        **({} if search is None else {"search": search}),
        "ess": ess,
        "prior": prior,
        "arc_prior": arc_prior,
        "max_parents": max_parents,
        "max_query_cells": max_query_cells,
        "required": arcs(required, names),
        "forbidden": arcs(forbidden, names),
        "tiers": [options.items(tier) for tier in tiers] if tiers else None,
        "start": first,
        "effort": effort,
        "time_limit": time_limit,
        "seed": seed,
        "threads": threads,
        "progress": sys.stderr.isatty(),
    }


def arcs(texts: list[str] | None, names: Collection[str]) -> list[tuple[str, str]]:
    """The arcs that PARENT->CHILD arguments give. The names tell which arrow parts the two."""

    def arc(text: str) -> tuple[str, str]:
        ways = options.splits(text, "->", "'PARENT->CHILD', in quotes")
        return max(
            ((one.strip(), other.strip()) for one, other in ways), key=lambda own: sum(map(names.__contains__, own))
        )

    return list(map(arc, texts or ()))
