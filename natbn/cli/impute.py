"""`natbn impute`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_table_output, emit_table, say
from natbn.cli.groups import with_groups
from natbn.data.dataset import as_dataset
from natbn.data.files.reading import TextFormat
from natbn.data.intake import read_raw, with_columns
from natbn.ensembles import typical_of
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.limits import TOLERANCE


@with_groups(layout=tables.layout)
def run(
    files: options.ModelAndTable,
    output: Annotated[Path | None, options.output("the table to a .csv, .tsv or .parquet file")] = None,
    as_json: options.Json = False,
    method: Annotated[str, Option(help="marginal gives each cell's best guess. Or joint, or sample.")] = "marginal",
    numbers: Annotated[bool, Option("--numbers/--bins", help="What a binned column gets.")] = True,
    absent: options.Absent = "error",
    tolerance: options.Tolerance = TOLERANCE,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    memory_limit: options.MemoryLimit = MEMORY_LIMIT,
    *,
    layout: dict[str, Any],
) -> None:
    """Fill the gaps of a table, by a model or by an ensemble that is learned from the table itself."""
    model, data = options.model_and_table(files)
    check_table_output(output, as_json, *files)
    net = natbn.load(model) if model else natbn.ensemble(tables.for_learning(data, layout), seed=seed, threads=threads)
    variables, names, missing = typical_of(net).model.variables, layout.pop("names", None), layout.pop("missing", None)
    raw = read_raw(data, TextFormat(**layout), names, expected=net.variables)
    dataset = as_dataset(replace(raw), variables, absent=absent, missing=missing, decimal=layout.get("decimal"))
    limits: dict[str, Any] = {"tolerance": tolerance, "seed": seed, "threads": threads, "memory_limit": memory_limit}
    filled = net.impute(tables.noted(dataset) if model else dataset, method=method, numbers=numbers, **limits)
    say(f"note: filled {(dataset.codes < 0).sum():,} of {dataset.codes.size:,} cells")
    filled = tables.noted(filled if numbers else filled._with(numbers={}))
    emit_table(with_columns(raw, filled.to_raw().columns[: len(variables)]), output, as_json)
