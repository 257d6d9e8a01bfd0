"""The options that say how to read a table."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from natbn.cli.console import say
from natbn.cli.options import by_name, items
from natbn.data.dataset import Dataset, as_dataset
from natbn.errors import NatbnError

PANEL = "Reading the table"
_LARGE = 2**26


def _option(text: str, *flags: str, metavar: str | None = None) -> object:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel=PANEL, show_default=False)


_Weights = Annotated[str | None, _option("The column that holds the rows' weights.", metavar="COLUMN")]
_WeightKind = Annotated[
    str | None, _option("frequency or sampling. By default whole numbers are the first.", metavar="KIND")
]
TableFile = Annotated[Path, Argument(help="A table: CSV, TSV, gzip or Parquet.")]


def layout(
    missing: Annotated[
        list[str] | None, _option("A cell that marks a gap, in place of the usual ones. Repeatable.", metavar="CELL")
    ] = None,
    names: Annotated[str | None, _option("Names for the columns.", metavar="A,B,...")] = None,
    header: Annotated[bool | None, _option("Whether the first row names the columns.", "--header/--no-header")] = None,
    separator: Annotated[str | None, _option("The mark between cells; \\t is a tab.", metavar="MARK")] = None,
    skip: Annotated[int | None, _option("The lines above the table.", metavar="LINES")] = None,
    decimal: Annotated[str | None, _option("The decimal mark: . or ,", metavar="MARK")] = None,
    encoding: Annotated[str | None, _option("The encoding, if it is not UTF-8.", metavar="NAME")] = None,
) -> dict[str, Any]:
    """The options of `Dataset` that describe a file, as far as they were given."""
    separator = "\t" if separator == "\\t" else separator
    form = {"header": header, "separator": separator, "skip": skip, "decimal": decimal, "encoding": encoding}
    return _given(missing=missing, names=names and items(names), **form)


def columns(
    states: Annotated[
        list[str] | None, _option("A column's states, in order. Repeatable.", metavar="COLUMN=A,B,...")
    ] = None,
    bins: Annotated[
        list[str] | None, _option("A numeric column's number of bins. Repeatable.", metavar="COLUMN=N")
    ] = None,
    cuts: Annotated[
        list[str] | None, _option("Where to cut a numeric column. Repeatable.", metavar="COLUMN=X,Y,...")
    ] = None,
    weights: _Weights = None,
    weight_kind: _WeightKind = None,
) -> dict[str, Any]:
    """Those that describe its columns."""
    counts = by_name(bins, "--bins COLUMN=N", int)
    points = by_name(cuts, "--cuts COLUMN=X,Y", lambda text: list(map(float, items(text))))
    if both := sorted(counts.keys() & points.keys()):
        raise NatbnError(f"{both[0]!r} is in both --bins and --cuts; give one or the other")
    listed = by_name(states, "--states COLUMN=A,B", items, last=False)
    return _given(states=listed, bins=counts | points, weights=weights, weight_kind=weight_kind)


def weighing(weights: _Weights = None, weight_kind: _WeightKind = None) -> dict[str, Any]:
    """Those of `columns` that hold where a model gives the states."""
    return _given(weights=weights, weight_kind=weight_kind)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != {}}


def for_learning(path: Path, reading: dict[str, Any]) -> Dataset:
    """A table, with the equal rows of a large file merged as they are read."""
    is_large = os.path.isfile(path) and os.path.getsize(path) > _LARGE
    return noted(Dataset(path, merge=is_large, **reading) if reading else as_dataset(path, merge_large=True))


def noted(dataset: Dataset) -> Dataset:
    """The dataset, once the user has been told how it was read."""
    for note in dataset.notes:
        say(f"note: {note}")
    return dataset
