"""`natbn predict`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_table_output, emit_table, say
from natbn.cli.groups import with_groups
from natbn.data.columns import Column, Gatherer, RawTable
from natbn.data.dataset import as_dataset
from natbn.ensembles import typical_of
from natbn.errors import NatbnError, listing
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.limits import TOLERANCE
from natbn.inference.results import Estimates


@with_groups(reading=tables.layout)
def run(
    model: options.ModelFile,
    data: tables.TableFile,
    target: Annotated[
        str | None,
        Option(
            "--target",
            "-t",
            metavar="COLUMN",
            help="The variable to predict.",
            show_default="the one that the table lacks, or else the last",
        ),
    ] = None,
    output: Annotated[Path | None, options.output("the table to a .csv, .tsv or .parquet file")] = None,
    as_json: options.Json = False,
    unknown: Annotated[str, Option(help="For a state that the network lacks: error or missing.")] = "error",
    absent: options.Absent = "error",
    tolerance: options.Tolerance = TOLERANCE,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    memory_limit: options.MemoryLimit = MEMORY_LIMIT,
    *,
    reading: dict[str, Any],
) -> None:
    """Predict one column of a table from the others."""
    check_table_output(output, as_json, model, data)
    net = natbn.load(model)
    if target is None:
        whole = as_dataset(data, typical_of(net).model.variables, unknown=unknown, absent="missing", **reading)
        lacking = [name for name, codes in zip(whole.names, whole.codes.T, strict=True) if codes.max(initial=-1) < 0]
        if len(lacking) > 1:
            raise NatbnError(f"the table has no values of {listing(lacking)}; say which to predict with --target")
        target = (lacking or whole.names)[-1]
        which = "which the table lacks" if lacking else "the last variable"
        say(f"note: predicting {target!r}, {which}; --target names another")
    states = net.states(target)
    dataset = as_dataset(
        data, typical_of(net).model.variables, unknown=unknown, absent=absent, ignore=[target], **reading
    )
    chances = net.predict_proba(
        tables.noted(dataset), target, tolerance=tolerance, seed=seed, threads=threads, memory_limit=memory_limit
    )
    if isinstance(chances, Estimates):
        rows, error = chances.estimated.sum(), chances.standard_errors.max()
        say(f"note: {rows:,} of {len(chances):,} rows are estimates, with standard errors up to {error:.2g}")
        chances = np.asarray(chances)
    columns = [Gatherer.whole(f"P({target}={state})", own) for state, own in zip(states, chances.T, strict=True)]
    emit_table(RawTable([Column(target, states, chances.argmax(axis=1)), *columns]), output, as_json)
