"""The format of the UAI competitions: numbers alone, with the last variable of each scope varying fastest."""

from decimal import Decimal

import numpy as np

from natbn.errors import FormatError, listing
from natbn.formats.draft import Draft, line_at, located
from natbn.formats.export import exported, row_texts
from natbn.formats.spelling import warn
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.model import Model
from natbn.model.variable import MAX_STATES, Variable
from natbn_core.arrays import Floats
from natbn_core.io.scanner import Scanner

_MARKOV = "; a MARKOV file is read only if each function is the conditional table of one of its variables"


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
        functions = [_read_function(scanner, draft, scope) for scope in scopes]
        if not scanner.finished():
            raise scanner.unexpected("the end, after the last table,")
    children = _children(scopes) if is_markov else [scope[-1] for scope in scopes]
    for scope, child, (table, start) in zip(scopes, children, functions, strict=True):
        parents = [name for name in scope if name != child]
        try:
            family = Table(parents, np.moveaxis(table, scope.index(child), -1))
            draft.define(draft.members(child, parents), family, start)
        except ValueError as error:
            raise FormatError(f"{line_at(text, start)}: {error}{_MARKOV * is_markov}") from None
    return draft.model()


def _read_function(scanner: Scanner, draft: Draft, scope: list[str]) -> tuple[Floats, int]:
    """A function's cells, and where they start in the text."""
    if not scope:
        raise FormatError("a function has no variables; give it at least its child")
    table, count = draft.blank(draft.members(scope[-1], scope[:-1])), scanner.whole()
    if count != table.size:
        raise FormatError(f"the table over {listing(scope)} declares {count:,} cells, where {table.size:,} are needed")
    start = scanner.offset
    scanner.take(table)
    return table, start


def _children(scopes: list[list[str]]) -> list[str]:
    """The child of each function, if they form a Bayesian network. Otherwise some keep their last variable.

    A variable with no children stands in its own function alone. Taking that away leaves a smaller network, so the
    scopes settle every child, even of a table that sums to 1 along several axes.
    """
    children = [scope[-1] for scope in scopes]
    homes: dict[str, set[int]] = {}
    for function, scope in enumerate(scopes):
        for name in scope:
            homes.setdefault(name, set()).add(function)
    sinks = [name for name, functions in homes.items() if len(functions) == 1]
    for sink in sinks:
        for function in list(homes[sink]):
            children[function] = sink
            for name in scopes[function]:
                homes[name].remove(function)
                sinks += [name] * (len(homes[name]) == 1)
    return children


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
