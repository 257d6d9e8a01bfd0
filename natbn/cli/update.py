"""`natbn update`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output
from natbn.cli.groups import with_groups
from natbn.cli.results import present
from natbn.ensembles import Ensemble, typical_of
from natbn.formats import format_of, mixture_format_of
from natbn.learning.parameters import warn_of_unseen
from natbn.learning.updating import new_records


@with_groups(weighing=tables.weighing, layout=tables.layout)
def run(
    model: options.ModelFile,
    data: tables.TableFile,
    output: Annotated[Path | None, options.output("the updated model, in place of explaining it")] = None,
    strength: Annotated[
        float | None, Option(help="How many records the model is worth.", show_default="those it was learned from")
    ] = None,
    frozen: Annotated[list[str] | None, Option(metavar="NAME", help="A family to leave as it is. Repeatable.")] = None,
    unknown: Annotated[str, Option(help="For a label that the model lacks: error, add or missing.")] = "error",
    as_json: options.Json = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    *,
    weighing: dict[str, Any],
    layout: dict[str, Any],
) -> None:
    """Move a model's parameters by new records."""
    net = natbn.load(model)
    check_output(output, data, model, format_of=mixture_format_of if isinstance(net, Ensemble) else format_of)
    records = tables.noted(new_records(typical_of(net).model, data, unknown, **weighing, **layout))
    if len(records) and records.variables == typical_of(net).model.variables:
        warn_of_unseen(typical_of(net).model, records)
    given: dict[str, Any] = {"strength": strength, "frozen": frozen or (), "seed": seed, "threads": threads}
    present(natbn.update(net, records, unknown=unknown, **given), output, as_json)
