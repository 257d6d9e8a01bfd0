"""`natbn sample`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_table_output, emit_table
from natbn.ensembles import typical_of
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.limits import TOLERANCE, Limits


def run(
    model: options.ModelFile,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many records.")] = 1000,
    evidence: options.Evidence = None,
    do: options.Do = None,
    numbers: Annotated[bool, Option("--numbers", help="Give numbers in place of bins.")] = False,
    output: Annotated[Path | None, options.output("the table to a .csv, .tsv or .parquet file")] = None,
    as_json: options.Json = False,
    seed: Annotated[int | None, Option(help="The seed, for draws that repeat.")] = None,
    threads: options.Threads = None,
    tolerance: options.Tolerance = TOLERANCE,
    memory_limit: options.MemoryLimit = MEMORY_LIMIT,
) -> None:
    """Draw records from a network, or from its posterior."""
    check_table_output(output, as_json, model)
    net = natbn.load(model)
    observed, forced = (
        options.assignments(typical_of(net).model, evidence),
        options.assignments(typical_of(net).model, do),
    )
    limits = Limits(tolerance, memory_limit, seed, threads)._asdict()
    records = net.sample(rows, evidence=observed, do=forced, numbers=numbers, **limits)
    emit_table(tables.noted(records).to_raw(), output, as_json)
