"""`natbn histogram`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output, emit, wants_json
from natbn.cli.groups import with_groups
from natbn.data.dataset import Dataset
from natbn.errors import DataError, listing


@with_groups(reading=tables.layout)
def run(
    data: tables.TableFile,
    column: Annotated[str | None, Argument(help="The column, unless just one holds measurements.")] = None,
    output: Annotated[
        Path | None, options.output("a picture (.svg or .png), the histogram (.json) or text (.txt)")
    ] = None,
    as_json: options.Json = False,
    precision: Annotated[float | None, Option(help="The step of the values.", show_default="inferred")] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Find the MDL histogram of a numeric column."""
    as_json = wants_json(as_json, output)
    picture = None if as_json or output is None or output.suffix.lower() == ".txt" else output
    check_output(output, data, format_of=natbn.plot.Chart.format_of if picture else None)
    try:  # A binned column keeps its numbers. The user gave no bins, so no message may speak of them.
        dataset = tables.noted(Dataset(data, bins=None if column is None else {column: 1}, **reading))
    except DataError as error:
        raise DataError(str(error).replace("bins names", "the column is").replace(" in bins must", " must")) from None
    if column is None:
        if len(dataset.numbers) != 1:
            raise DataError(f"name the column after the file: one of {listing(dataset.numbers or dataset.names)}")
        (column,) = dataset.numbers
    if dataset.weights is not None:
        raise DataError(f"the rows of {data} have weights, which a histogram does not take; give a row for each value")
    found = natbn.nml.histogram(dataset.numbers[column], precision=precision)
    if picture:
        natbn.plot.histogram(found, dataset.numbers[column], label=column).save(picture)
    else:
        emit(found.to_dict() if as_json else str(found), output)
