"""`natbn learn`."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output
from natbn.cli.groups import with_groups
from natbn.cli.results import present
from natbn.cli.searching import Searching, searching
from natbn.errors import NatbnError, listing
from natbn.formats import format_of, mixture_format_of
from natbn.reports import check_extension


@with_groups(search_for=searching, columns=tables.columns, layout=tables.layout)
def run(
    data: tables.TableFile,
    output: Annotated[Path | None, options.output("the network, in place of explaining it")] = None,
    as_json: options.Json = False,
    ensemble: Annotated[int | None, Option(metavar="N", min=1, help="Learn a mixture of so many networks.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a report, as .html.")] = None,
    target: options.ReportTarget = None,
    *,
    search_for: Searching,
    columns: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Learn a network from a table."""
    check_output(output, data, format_of=format_of if ensemble is None else mixture_format_of)
    if report is not None:
        check_output(report, data, format_of=check_extension)
    elif target is not None:
        raise BadParameter("--target is the subject of a report; give --report FILE too")
    dataset = tables.for_learning(data, columns | layout)
    if target is not None and target not in dataset.names:
        raise NatbnError(f"the table has no column {target!r}; it has {listing(dataset.names)}")
    given = search_for(dataset.names)
    net = natbn.learn(dataset, **given) if ensemble is None else natbn.ensemble(dataset, ensemble, **given)
    present(net, output, as_json, brief=report is not None)
    if report is not None:
        natbn.report(net, report, target=target, data=dataset, threads=given["threads"])
