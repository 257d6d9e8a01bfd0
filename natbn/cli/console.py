"""What every command does with its files and streams."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from math import inf
from pathlib import Path
from types import SimpleNamespace

from natbn.data.columns import Column, RawTable
from natbn.data.files.writing import separator_of, write_table, write_text
from natbn.errors import NatbnError
from natbn.files import replacing
from natbn.words import printable

_OPTION = (
    "(?:absent|arc_prior|bins|decimal|effort|encoding|ess|extra_arcs|forbidden|frozen|gates|header|local|max_parents"
    "|max_query_cells|memory_limit"
    "|method|missing|names|networks|precision|prior|queries|records|required|samples|score|search|seed|separator|skip"
    "|start|states|strength|threads|tiers|time_limit|tolerance|unknown|weight_kind|weights)"
)
_IN_PYTHON = re.compile(
    rf"""
    (?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")              # A quoted name or cell, which stays as it is.
    | (?<![\w/.-])(?:query\()?(?P<set>{_OPTION})=(?P<value>True|False|'[^']*'|"[^"]*"|[\d.]+|(?=[ ]))
      (?:\)|[ ]\(--[a-z]+\))?
    | (?P<named>^{_OPTION}(?=[ ](?:is|names|holds)[ ])
        | (?<![\w/.-])(?=[a-z]+_){_OPTION}(?![\w/.-])
        | (?<=list[ ]it[ ]in[ ])missing)
    """,
    re.VERBOSE,
)


def in_flags(message: str) -> str:
    """A message with Python's options spelled as flags: `header=False` becomes `--no-header`."""

    def flag(found: re.Match[str]) -> str:
        if not (name := found["set"] or found["named"]):
            return found[0]
        value = found["value"] or ""
        word = value.strip("'\"")
        value = "" if value in ("True", "False") else word if re.fullmatch(r"[\w-]+", word) else value
        return f"--{'no-' * (found['value'] == 'False')}{name.replace('_', '-')} {value}".rstrip()

    return _IN_PYTHON.sub(flag, message)


def say(line: str) -> None:
    """One line on stderr."""
    print(printable(line), file=sys.stderr)


def check_output(output: Path | None, *inputs: Path, format_of: Callable[[Path], object] | None = None) -> None:
    """Refuse, before any long work, an output that could not be written or that is one of the inputs."""
    if output is None:
        return
    if format_of is not None:
        format_of(output)
    target = Path(os.path.realpath(os.path.expanduser(output)))
    if not target.parent.is_dir():
        raise NatbnError(f"cannot write {output}: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise NatbnError(f"cannot write {output}: the folder {target.parent} is not writable")
    if target.exists():
        if not target.is_file():
            raise NatbnError(f"cannot write {output}: it is not a regular file; give a file's name")
        if any(os.path.exists(source) and target.samefile(source) for source in map(os.path.expanduser, inputs)):
            raise NatbnError(f"cannot write {output}: it is this command's input; give -o another name")


def wants_json(as_json: bool, output: Path | None) -> bool:
    """Whether the flag or the output's extension asks for JSON."""
    return as_json or (output is not None and output.suffix.lower() == ".json")


def emit(result: str | Mapping[str, object], output: Path | None = None) -> None:
    """Text, or a mapping as JSON, to a file or to stdout."""
    if not isinstance(result, str):
        import json

        result = json.dumps(result, allow_nan=False)
    if output is None:
        print(result)
        return
    with replacing(output) as scratch:
        scratch.write_text(result + "\n", encoding="utf-8")


def check_table_output(output: Path | None, as_json: bool, *inputs: Path) -> None:
    """`check_output`, for what `emit_table` will write."""
    check_output(output, *inputs, format_of=None if wants_json(as_json, output) else separator_of)


def emit_table(table: RawTable, output: Path | None, as_json: bool) -> None:
    """A table to a file, or as CSV to stdout. As JSON it is a list for each column."""
    if wants_json(as_json, output):
        lists = {column.name: _json_cells(column) for column in table.columns}
        emit(lists, output)
    elif output is not None:
        write_table(output, table)
    else:
        write_text(
            SimpleNamespace(write=_to_terminal) if sys.stdout.isatty() else sys.stdout.buffer, table.columns, ","
        )


def _json_cells(column: Column) -> list[object]:
    """JSON has no infinities, so they go as text."""
    cells = [str(cell) if cell in (inf, -inf) else None if cell != cell else cell for cell in column.cell_list()]
    return list(map([*cells, None].__getitem__, column.positions.tolist()))


def _to_terminal(rows: bytes) -> None:
    sys.stdout.write("\n".join(map(printable, rows.decode().split("\n"))))
