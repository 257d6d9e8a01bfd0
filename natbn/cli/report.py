"""`natbn report`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output
from natbn.cli.groups import with_groups
from natbn.errors import NatbnError
from natbn.reports import check_extension


@with_groups(columns=tables.columns, layout=tables.layout)
def run(
    model: options.ModelFile,
    output: Annotated[Path, options.output("the page, as .html")],
    target: options.ReportTarget = None,
    data: Annotated[Path | None, Option(metavar="TABLE", help="The records that the model is checked on.")] = None,
    strengths: Annotated[Path | None, Option(metavar="FILE", help="What natbn bootstrap --json printed.")] = None,
    threads: options.Threads = None,
    *,
    columns: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Write one page about a network, for readers who have no Python."""
    check_output(output, model, *filter(None, [data, strengths]), format_of=check_extension)
    net, reading = natbn.load(model), columns | layout
    table = tables.for_learning(data, reading) if data and reading else data
    natbn.report(net, output, target=target, data=table, strengths=strengths and _by_arc(strengths), threads=threads)


def _by_arc(path: Path) -> dict[tuple[str, ...], float]:
    try:
        listed = json.loads(path.expanduser().read_bytes())["strengths"]
        return {tuple(own["pair"][::step]): own["strength"] for own in listed for step in (1, -1)}
    except ValueError, LookupError, TypeError, RecursionError:
        raise NatbnError(f"{path} holds no strengths; give the output of natbn bootstrap --json") from None
