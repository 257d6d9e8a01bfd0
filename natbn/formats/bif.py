"""BIF, the Bayesian Interchange Format, as JavaBayes, bnlearn, aGrUM and pgmpy write it."""

from itertools import product
from typing import Any

import numpy as np

from natbn.errors import FormatError, listing
from natbn.formats.draft import Draft, line_at, located
from natbn.formats.export import exported, row_texts
from natbn.formats.spelling import Spelling, line_comments, respelled, restored, warn
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn_core.arrays import Floats
from natbn_core.io.scanner import Scanner

_NAME = "(?!(?:network|variable|probability|property|type|discrete|default|table)$)[A-Za-z_][A-Za-z0-9_]*"
_SPELLING = Spelling("BIF", _NAME, f"{_NAME}|0|[1-9][0-9]{{0,8}}")


def read(text: bytes) -> Model:
    """The model in a BIF file."""
    scanner, draft = Scanner(text, b"{}()[];|", b"/"), Draft(text)
    with located(lambda: line_at(text, scanner.offset)):
        early = []  # Probability blocks that come before their variables.
        while True:
            if scanner.accept("variable"):
                _read_variable(scanner, draft)
            elif scanner.accept("probability"):
                child, parents = scanner.family()
                if child in draft.variables and all(map(draft.variables.__contains__, parents)):
                    _read_family(scanner, draft, child, parents)
                else:
                    early.append((scanner.offset, child, parents))
                    _skip_block(scanner)
            elif scanner.accept("network"):
                while not scanner.accept("{"):
                    scanner.word()
                while not scanner.accept("}"):
                    scanner.skip_statement()
            elif scanner.finished():
                break
            elif not scanner.accept(";"):
                raise scanner.unexpected("'network', 'variable' or 'probability'")
        for scanner.offset, child, parents in early:
            _read_family(scanner, draft, child, parents)
    if len(draft.families) + 1 == len(draft.variables) and b"property function max" in text:
        _define_spare(draft)
    return restored(draft.model(), line_comments(text))


def _define_spare(draft: Draft) -> None:
    """In the dialect of 'function max', a variable that nothing refers to may have no block."""
    (spare,) = (variable for name, variable in draft.variables.items() if name not in draft.families)
    if not any(spare.name in family.parents for family in draft.families.values()):
        warn(f"the file gives neither arcs nor probabilities for {spare.name!r}, so it is taken as uniform")
        draft.define([spare], Table([], np.full(len(spare), 1 / len(spare))), 0)


def _skip_block(scanner: Scanner) -> None:
    scanner.expect("{")
    while not scanner.accept("}"):
        scanner.skip_statement()


def _read_variable(scanner: Scanner, draft: Draft) -> None:
    name = scanner.word()
    scanner.expect("{")
    while scanner.accept("property"):
        scanner.skip_statement()
    scanner.expect("type", "discrete", "[")
    size = scanner.whole()
    scanner.expect("]", "{")
    start = scanner.offset
    states = scanner.words("}")
    if len(states) != size:
        # bnlearn and pgmpy leave the spaces of a label unquoted, and then only commas part the labels.
        phrases = [phrase.strip() for phrase in scanner.text[start : scanner.offset - 1].decode().split(",")]
        if len(phrases) != size or " ".join(phrases).split() != states or not all(phrases):
            raise FormatError(f"{name!r} declares {size:,} states and lists {len(states):,}: {listing(states)}")
        states = phrases
    draft.declare(name, states)
    scanner.accept(";")
    while not scanner.accept("}"):
        scanner.expect("property")
        scanner.skip_statement()


def _read_family(scanner: Scanner, draft: Draft, child: str, parents: list[str]) -> None:
    members, start = draft.members(child, parents), scanner.offset
    scanner.expect("{")
    is_max = False
    while scanner.accept("property"):
        is_max |= scanner.accept("function") and scanner.accept("max")
        scanner.skip_statement()
    table = _read_table(scanner, draft.blank(members), members, is_max)
    end, scanner.offset = scanner.offset, start
    draft.define(members, Table(parents, table), start)
    scanner.offset = end


def _read_table(scanner: Scanner, table: Floats, members: list[Variable], is_max: bool) -> Floats:
    *parents, child = members
    size = table.shape[-1]
    filled, default = bytearray(table.size // size), None
    while True:
        scanner.rows(table, filled, child.name, parents)
        if scanner.accept("}"):
            break
        if scanner.accept("property"):
            scanner.skip_statement()
            continue
        if scanner.accept("table"):
            if 1 in filled:
                raise FormatError(f"'table' gives rows of {child.name!r} that were given before; keep one set")
            columns = np.empty((size, len(filled)))  # The child varies slowest.
            scanner.numbers(columns, child.name)
            table, filled = columns.T.copy().reshape(table.shape), bytearray(b"\1") * len(filled)
        elif default is None and scanner.accept("default"):
            default = np.empty(size)
            scanner.numbers(default, child.name)
        else:
            raise scanner.unexpected(f"a row of {child.name!r}, 'table', a single 'default' or '}}'")
        scanner.expect(";")
    if 0 in filled:
        if default is None and is_max and parents:
            default = _noisy_max(table, filled, child.name)
        if default is None:
            states = np.unravel_index(filled.index(0), table.shape[:-1]) if parents else ()
            labels = ", ".join(str(parent.states[at]) for parent, at in zip(parents, states, strict=True))
            raise FormatError(f"the row ({labels}) of {child.name!r} is absent; add it, or a 'default' row")
        np.copyto(table.reshape(-1, size), default, where=~np.frombuffer(filled, bool)[:, None])
    return table


def _noisy_max(table: Floats, filled: bytearray, name: str) -> Floats:
    """Every row of a leaky noisy-MAX, from the rows with at most one parent out of its first state.

    Those rows include the leak, so it is divided out of each (Henrion, "Some Practical Issues in Constructing
    Belief Networks"). A cause that makes a level less likely than the leak does adds nothing to that level.
    """
    given, first = np.frombuffer(filled, bool).reshape(table.shape[:-1]), (0,) * (table.ndim - 1)
    with np.errstate(all="ignore"):  # Rows that are no distributions are refused later, by name.
        at_most = table[first].cumsum() / table[first].sum()
        for axis in range(len(first)):
            alone: tuple[Any, ...] = (*first[:axis], slice(None), *first[axis + 1 :])
            if not given[alone].all():
                raise FormatError(
                    f"a row of {name!r} is absent; 'function max' needs each with one active cause or none"
                )
            sums = table[alone].cumsum(axis=1)
            sums /= sums[:, -1:]
            own = np.maximum.accumulate(np.where(sums[0] > 0, np.minimum(sums / sums[0], 1), 0), axis=1)
            at_most = at_most[..., None, :] * own
    return np.diff(at_most, prepend=0).reshape(len(filled), -1)


def write(model: Model, gates: bool) -> str:
    """The text of a model, with each row under its labels."""
    model, notes = respelled(exported(model, gates), _SPELLING)
    lines = [*(f"// {note}" for note in notes), "network natbn {", "}"]
    for variable in model.variables:
        states = ", ".join(map(str, variable.states))
        lines += [f"variable {variable.name} {{", f"  type discrete [ {len(variable)} ] {{ {states} }};", "}"]
    for child, family in enumerate(model.families):
        rows = row_texts(table_of(model, child), ", ")
        if family.parents:
            labels = map(", ".join, product(*(map(str, parent.states) for parent in model.parent_variables(child))))
            lines.append(f"probability ( {model.names[child]} | {', '.join(family.parents)} ) {{")
            lines += [f"  ({given}) {row};" for given, row in zip(labels, rows, strict=True)]
        else:
            lines += [f"probability ( {model.names[child]} ) {{", f"  table {next(rows)};"]
        lines.append("}")
    return "\n".join([*lines, ""])
