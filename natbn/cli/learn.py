"""`natbn learn`."""

import os
import sys
from collections.abc import Callable, Collection
from itertools import count
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options, tables
from natbn.cli.console import check_output, emit
from natbn.data.dataset import Dataset, as_dataset
from natbn.drawing.text import summary
from natbn.errors import NatbnError
from natbn.formats import format_of


def _constraint(text: str, metavar: str, *flags: str) -> object:
    return Option(*flags, help=text, metavar=metavar, rich_help_panel="Constraints")


def _column(text: str, metavar: str) -> object:
    return Option(help=text, metavar=metavar, rich_help_panel=tables.PANEL)


def run(
    data: tables.TableFile,
    output: Annotated[Path | None, options.output("the network, in place of explaining it")] = None,
    as_json: options.Json = False,
    score: options.Score = "bayes",
    local: Annotated[str, Option(help="The kind of family: auto, table, nat or noisy-max.")] = "auto",
    search: options.Search = "order",
    ess: Annotated[float, Option(help="The equivalent sample size of bdeu.")] = 1.0,
    prior: Annotated[float | None, Option(help="The Dirichlet exponent.", show_default="the score's")] = None,
    arc_prior: Annotated[
        float | None, Option(help="The prior's factor for an arc.", show_default="the score's")
    ] = None,
    effort: Annotated[float, Option(help="Scales the work of the order search.")] = 1.0,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Then give the best network so far.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    max_parents: Annotated[int | None, _constraint("The most parents of a variable.", "N")] = None,
    max_query_cells: Annotated[
        int | None, _constraint("The most cells of a junction tree, so that queries are exact and quick.", "N")
    ] = None,
    required: Annotated[list[str] | None, _constraint("An arc to keep. Repeatable.", "'A->B'")] = None,
    forbidden: Annotated[list[str] | None, _constraint("An arc to rule out. Repeatable.", "'A->B'")] = None,
    tiers: Annotated[
        list[str] | None, _constraint("A tier, whose columns cause none in an earlier one. Repeatable.", "A,B,...")
    ] = None,
    start: Annotated[Path | None, _constraint("A network to start from.", "FILE")] = None,
    states: Annotated[list[str] | None, _column("A column's states, in order. Repeatable.", "COLUMN=A,B,...")] = None,
    bins: Annotated[list[str] | None, _column("A numeric column's number of bins. Repeatable.", "COLUMN=N")] = None,
    cuts: Annotated[list[str] | None, _column("Where to cut a numeric column. Repeatable.", "COLUMN=X,Y,...")] = None,
    weights: Annotated[str | None, _column("The column that holds the rows' weights.", "COLUMN")] = None,
    weight_kind: Annotated[
        str | None, _column("frequency or sampling. By default whole numbers are the first.", "KIND")
    ] = None,
    missing: tables.Missing = None,
    names: tables.Names = None,
    header: tables.Header = None,
    separator: tables.Separator = None,
    skip: tables.Skip = None,
    decimal: tables.Decimal = None,
    encoding: tables.Encoding = None,
) -> None:
    """Learn a network from a table."""
    check_output(output, data, format_of=format_of)
    first = None if start is None else natbn.load(start)
    counts = _by_column(bins, "--bins COLUMN=N", int)
    points = _by_column(cuts, "--cuts COLUMN=X,Y", lambda text: list(map(float, options.items(text))))
    if both := sorted(counts.keys() & points.keys()):
        raise NatbnError(f"{both[0]!r} is in both --bins and --cuts; give one or the other")
    reading = tables.reading_options(
        names,
        separator,
        states=_by_column(states, "--states COLUMN=A,B", options.items, last=False),
        bins=counts | points,
        weights=weights,
        weight_kind=weight_kind,
        missing=missing,
        header=header,
        skip=skip,
        decimal=decimal,
        encoding=encoding,
    )
    dataset = Dataset(data, merge=tables.is_large(data), **reading) if reading else as_dataset(data, merge_large=True)
    net = natbn.learn(
        tables.noted(dataset),
        score=score,
        local=local,
        search=search,
        ess=ess,
        prior=prior,
        arc_prior=arc_prior,
        max_parents=max_parents,
        max_query_cells=max_query_cells,
        required=[_arc(text, dataset.names) for text in required or ()],
        forbidden=[_arc(text, dataset.names) for text in forbidden or ()],
        tiers=[options.items(tier) for tier in tiers] if tiers else None,
        start=first,
        effort=effort,
        time_limit=time_limit,
        seed=seed,
        threads=threads,
        progress=sys.stderr.isatty(),
    )
    if output is not None:
        _save(net, output)
    if as_json:
        nats = [net.variables[child] for child in net.model.gates]
        emit({"variables": net.variables, "arcs": net.arcs, "nats": nats, "learning": net.learning})
    else:
        emit(net.explain() if output is None else summary(net.model))


def _save(net: natbn.Network, output: Path) -> None:
    """A network that the format cannot hold is kept beside the output in natbn's own, so that no search is lost."""
    try:
        net.save(output)
    except NatbnError as error:
        names = (Path(f"{output}{f'.{number}' * (number > 1)}.json").expanduser() for number in count(1))
        spare = next(name for name in names if not os.path.lexists(name))
        try:
            net.save(spare)
        except NatbnError:
            raise error from None
        raise NatbnError(f"{error}. The network is saved as {str(spare)!r} instead, for natbn convert") from None


def _by_column(texts: list[str] | None, form: str, parse: Callable[[str], Any], last: bool = True) -> dict[str, Any]:
    """Numbers hold no "=", so the last one ends the name. States may hold it, so there the first one does."""
    values = {}
    for text in texts or ():
        name, value = options.splits(text, "=", form)[-last]
        try:
            values[name] = parse(value)
        except ValueError:
            raise NatbnError(f"cannot read {value!r} in {text!r}; write it as {form}") from None
    return values


def _arc(text: str, names: Collection[str]) -> tuple[str, str]:
    ways = [
        (parent.strip(), child.strip()) for parent, child in options.splits(text, "->", "'PARENT->CHILD', in quotes")
    ]
    return max(ways, key=lambda arc: sum(name in names for name in arc))
