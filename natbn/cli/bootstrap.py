"""`natbn bootstrap`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output, emit
from natbn.cli.groups import with_groups
from natbn.cli.results import save, strengths
from natbn.cli.searching import Searching, searching
from natbn.formats import format_of


@with_groups(search_for=searching, columns=tables.columns, layout=tables.layout)
def run(
    data: tables.TableFile,
    runs: Annotated[int, Option("--runs", "-n", min=1, help="How many networks to learn.")] = 100,
    output: Annotated[Path | None, options.output("the network of the strong arcs")] = None,
    threshold: Annotated[float, Option(min=0, max=1, help="The strength from which an arc counts as strong.")] = 0.5,
    as_json: options.Json = False,
    *,
    search_for: Searching,
    columns: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Learn networks from subsamples of a table, and tell how sure each arc is."""
    check_output(output, data, format_of=format_of)
    dataset = tables.for_learning(data, columns | layout)
    given = search_for(dataset.names)
    found = natbn.bootstrap(dataset, runs, **given)
    if as_json:
        arcs = [own | {"direction": found.direction[own["pair"]]} for own in strengths(found.strength)]
        emit({"runs": found.n, "strengths": arcs})
    else:
        emit(found.listing(threshold))
    if output is not None:
        save(found.consensus(threshold, threads=given["threads"]), output)
