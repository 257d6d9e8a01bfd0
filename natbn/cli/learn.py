"""`natbn learn`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output
from natbn.cli.groups import with_groups
from natbn.cli.results import present
from natbn.cli.searching import Searching, searching
from natbn.formats import format_of, mixture_format_of


@with_groups(search_for=searching, columns=tables.columns, layout=tables.layout)
def run(
    data: tables.TableFile,
    output: Annotated[Path | None, options.output("the network, in place of explaining it")] = None,
    as_json: options.Json = False,
    ensemble: Annotated[int | None, Option(metavar="N", min=1, help="Learn a mixture of so many networks.")] = None,
    *,
    search_for: Searching,
    columns: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Learn a network from a table."""
    check_output(output, data, format_of=format_of if ensemble is None else mixture_format_of)
    dataset = tables.for_learning(data, columns | layout)
    given = search_for(dataset.names)
    present(
        natbn.learn(dataset, **given) if ensemble is None else natbn.ensemble(dataset, ensemble, **given),
        output,
        as_json,
    )
