"""The format of the UAI competitions: numbers alone, with the child last in each scope and varying fastest."""

from __future__ import annotations

from decimal import Decimal

from natbn.errors import FormatError
from natbn.formats.draft import Draft, line_at, located
from natbn.formats.export import exported, row_texts
from natbn.formats.spelling import warn
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.model import Model
from natbn.model.variable import MAX_STATES, Variable
from natbn_core.io.scanner import Scanner

_MARKOV = "; a MARKOV file is read only if each function is the conditional table of its last variable"


def read(text: bytes) -> Model:
    """The model in a UAI file. Variables are named x0, x1, ..., and their states are 0, 1, ..."""
    scanner, draft = Scanner(text, b"", b"#"), Draft(text)
    with located(lambda: line_at(text, scanner.offset)):
        is_markov = scanner.accept("MARKOV")
        if not is_markov and not scanner.accept("BAYES"):
            raise scanner.unexpected("'BAYES' or 'MARKOV'")
        sizes = [scanner.whole() for _ in range(scanner.whole())]
        if max(sizes, default=0) > MAX_STATES or sum(sizes) > len(text):
            raise FormatError(
                f"the variables have {sum(sizes):,} states in a file of {len(text):,} bytes; "
                f"each needs a probability, and a variable may have {MAX_STATES:,}"
            )
        for at, size in enumerate(sizes):
            draft.declare(f"x{at}", range(size))
        scopes = [[f"x{scanner.whole()}" for _ in range(scanner.whole())] for _ in range(scanner.whole())]
        for scope in scopes:
            try:
                _read_function(scanner, draft, scope)
            except ValueError as error:
                raise FormatError(f"{error}{_MARKOV * is_markov}") from None
        if not scanner.finished():
            raise scanner.unexpected("the end, after the last table,")
    return draft.model()


def _read_function(scanner: Scanner, draft: Draft, scope: list[str]) -> None:
    if not scope:
        raise FormatError("a function has no variables; give it at least its child")
    *parents, child = scope
    members, count = draft.members(child, parents), scanner.whole()
    table = draft.blank(members)
    if count != table.size:
        raise FormatError(f"the table of {child!r} declares {count:,} cells, where {table.size:,} are needed")
    start = scanner.offset
    scanner.take(table)
    draft.define(members, Table(parents, table), start)


def write(model: Model, gates: bool) -> str:
    """The text of a model. The format has neither names nor comments, so only the orders remain."""
    model = exported(model, gates)
    if any(variable != Variable(f"x{at}", range(len(variable))) for at, variable in enumerate(model.variables)):
        warn(
            "UAI holds no names, labels or cuts: in their listed order, the variables are renamed x0, x1, ... "
            "and their states 0, 1, ..."
        )
    count = str(len(model.names))
    lines = ["BAYES", count, " ".join(str(len(variable)) for variable in model.variables), count]
    lines += [" ".join(map(str, [len(parents) + 1, *parents, child])) for child, parents in enumerate(model.parents)]
    for child in range(len(model.names)):
        table = table_of(model, child)
        lines += ["", str(table.size), *map(_without_exponents, row_texts(table))]
    return "\n".join([*lines, ""])


def _without_exponents(row: str) -> str:
    """pgmpy reads only digits and a point."""
    return " ".join(f"{Decimal(number):f}" for number in row.split()) if "e" in row else row
