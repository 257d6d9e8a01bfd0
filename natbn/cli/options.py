"""The arguments and options that commands share, and the little syntax that they have."""

import csv
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from natbn.errors import NatbnError
from natbn.model.model import Model
from natbn.model.variable import Variable

ModelFile = Annotated[Path, Argument(help="A network or an ensemble: .json, .bif, .xml, .net, .xdsl or .uai.")]
ModelAndTable = Annotated[list[Path], Argument(metavar="[MODEL] TABLE", help="A model file, and a table file.")]
Json = Annotated[bool, Option("--json", help="Give the result as JSON.")]
Threads = Annotated[int | None, Option(help="Threads to use.", show_default="all cores")]
Seed = Annotated[int, Option(help="The seed of random choices.")]
Do = Annotated[list[str] | None, Option(metavar="NAME=STATE", help="Set a variable by intervention. Repeatable.")]
Method = Annotated[str, Option(help="auto is exact where that fits, and else an estimate. Or exact, or sample.")]
Tolerance = Annotated[float, Option(help="How far off an estimated probability may be. 0 demands exact answers.")]
Evidence = Annotated[
    list[str] | None,
    Option(
        "--evidence", "-e", metavar="NAME=STATE", help="What is observed: a state, or some with commas. Repeatable."
    ),
]
Observed = Annotated[
    list[str] | None,
    Argument(metavar="NAME=STATE", help="What is observed: a state, some with commas, or a raw number."),
]
MemoryLimit = Annotated[float, Option(metavar="BYTES", help="The most that an exact answer may take, such as 4e9.")]
Score = Annotated[str, Option(help="bayes, xiang-sun or bic; for tables alone bdeu, k2, fnml or qnml.")]
Search = Annotated[str, Option(help="order, quick or hill-climb.")]
Local = Annotated[str, Option(help="The kind of family: auto, table, nat or noisy-max.")]
Prior = Annotated[float | None, Option(help="The Dirichlet exponent.", show_default="the score's")]
ReportTarget = Annotated[str | None, Option(metavar="NAME", help="The variable whose key drivers the report ranks.")]
Absent = Annotated[str, Option(help="For a column that the table lacks: error or missing.")]


def output(what: str) -> object:
    """The `-o` option, for a file that takes `what`."""
    return Option("--output", "-o", metavar="FILE", help=f"Write {what}.")


def model_and_table(files: list[Path]) -> tuple[Path | None, Path]:
    """The two of `ModelAndTable`."""
    if len(files) > 2:
        raise BadParameter(f"{len(files)} files are named; name a model and a table, and the output after -o")
    return files[0] if len(files) == 2 else None, files[-1]


def items(text: str) -> list[str]:
    """The items of a comma-separated list. One that holds a comma goes in double quotes."""
    try:
        return [item.strip() for item in next(csv.reader([text], skipinitialspace=True, strict=True))]
    except csv.Error as error:
        raise NatbnError(f"{text!r} is no comma-separated list: {error}") from None


def splits(text: str, mark: str, form: str) -> list[tuple[str, str]]:
    """Every way to read `text` as two parts around `mark`, which the parts may hold too. There is at least one."""
    parts = text.split(mark)
    if len(parts) < 2:
        raise NatbnError(f"{text!r} has no {mark!r}; write it as {form}")
    return [(mark.join(parts[:at]), mark.join(parts[at:])) for at in range(1, len(parts))]


def by_name(texts: list[str] | None, form: str, parse: Callable[[str], Any], last: bool = True) -> dict[str, Any]:
    """NAME=VALUE arguments. The last "=" ends the name or, where values may hold one too, the first does."""
    values = {}
    for text in texts or ():
        name, value = splits(text, "=", form)[-last]
        try:
            values[name] = parse(value)
        except ValueError:
            raise NatbnError(f"cannot read {value!r} in {text!r}; write it as {form}") from None
    return values


def assignments(model: Model, texts: Iterable[str] | None) -> dict[str, str | list[str]]:
    """The states that NAME=STATE and NAME=STATE,STATE arguments give. The network tells which "=" parts the two."""
    states: dict[str, str | list[str]] = {}
    for text in texts or ():
        ways = splits(text, "=", "NAME=STATE")
        named = [(name, state) for name, state in ways if name in model.positions]
        valid = [way for way in named if model.variables[model.position(way[0])].find(way[1]) is not None]
        if len(valid) > 1:
            raise NatbnError(f"{text!r} could be about {valid[0][0]!r} or {valid[1][0]!r}; rename one of them")
        name, state = (valid or named or ways)[0]
        given = state if valid or "," not in state else _several(model.variables[model.position(name)], state)
        if states.setdefault(name, given) != given:
            raise NatbnError(
                f"{name!r} is given as both {states[name]!r} and {given!r}; give it once, with commas between states"
            )
    return states


def _several(variable: Variable, text: str) -> list[str]:
    if re.fullmatch(r"[+-]?\d+,\d+", text) and variable.find(text.replace(",", ".")) is not None:
        raise NatbnError(
            f"{text!r} could be one number or two for {variable.name!r}; "
            "write one with a point, or two with a space after the comma"
        )
    return items(text)
