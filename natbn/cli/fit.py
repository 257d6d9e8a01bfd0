"""`natbn fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output
from natbn.cli.groups import with_groups
from natbn.cli.results import present
from natbn.cli.searching import arcs
from natbn.data.dataset import as_dataset
from natbn.ensembles import Ensemble, typical_of
from natbn.formats import format_of, mixture_format_of
from natbn.learning.parameters import warn_of_unseen


@with_groups(columns=tables.columns, layout=tables.layout)
def run(
    files: options.ModelAndTable,
    arc: Annotated[list[str] | None, Option(metavar="'A->B'", help="An arc, in place of a model. Repeatable.")] = None,
    output: Annotated[Path | None, options.output("the network, in place of explaining it")] = None,
    as_json: options.Json = False,
    local: options.Local = "auto",
    prior: options.Prior = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    *,
    columns: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Fit the parameters of a model, or of some arcs, to a table."""
    model, data = options.model_and_table(files)
    if (model is None) == (not arc):
        raise BadParameter("give either a model before the table, or its arcs, as in: --arc 'flu->fever'")
    net = None if model is None else natbn.load(model)
    check_output(output, data, format_of=mixture_format_of if isinstance(net, Ensemble) else format_of)
    given: dict[str, Any] = {"local": local, "prior": prior, "seed": seed, "threads": threads}
    if net is None:
        dataset = tables.for_learning(data, columns | layout)
        present(natbn.fit(arcs(arc, dataset.names), dataset, **given), output, as_json)
        return
    if columns.keys() & {"states", "bins"}:
        raise BadParameter("a model keeps its own states and bins; leave out --states, --bins and --cuts")
    variables = typical_of(net).model.variables
    dataset = as_dataset(data, variables, absent="missing", merge_large=True, **columns, **layout)
    warn_of_unseen(typical_of(net).model, dataset)
    present(natbn.fit(net, tables.noted(dataset), **given), output, as_json)
