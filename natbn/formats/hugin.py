"""Hugin's NET language."""

from itertools import pairwise

from natbn.errors import FormatError
from natbn.formats.draft import Draft, line_at, located
from natbn.formats.export import exported, layered, row_texts
from natbn.formats.spelling import Spelling, line_comments, respelled, restored
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn_core.arrays import Floats
from natbn_core.io.scanner import Scanner

_OTHER_KINDS = ("decision", "utility", "continuous", "function", "instance", "temporal")
_KEYWORDS = "|".join(["net", "class", "node", "discrete", "potential", "data", "states", *_OTHER_KINDS])
# Quotation marks protect a state in Hugin, but other readers split at spaces and brackets all the same.
_SPELLING = Spelling("Hugin NET", f"(?!(?:{_KEYWORDS})$)[A-Za-z_][A-Za-z0-9_]*", r"[A-Za-z0-9_.+<>=/-]+")


def read(text: bytes) -> Model:
    """The model in a NET file."""
    scanner, draft = Scanner(text, b"{}();|=", b"%"), Draft(text)
    with located(lambda: line_at(text, scanner.offset)):
        if is_class := scanner.accept("class"):
            scanner.word()
            scanner.expect("{")
        while not (scanner.accept("}") if is_class else scanner.finished()):
            if scanner.accept("potential"):
                _read_potential(scanner, draft)
            elif scanner.accept("net"):
                scanner.expect("{")
                while not scanner.accept("}"):
                    scanner.skip_statement()
            else:
                _read_node(scanner, draft, is_class)
        if not scanner.finished():
            raise scanner.unexpected("the end, after one class,")
    return restored(draft.model(), line_comments(text))


def _read_node(scanner: Scanner, draft: Draft, is_class: bool) -> None:
    scanner.accept("discrete")
    if not scanner.accept("node"):
        if kind := next(filter(scanner.accept, _OTHER_KINDS), None):
            scanner.accept("node")
            raise FormatError(f"{scanner.word()!r} is a {kind} node; natbn reads discrete chance nodes only")
        if not is_class:
            raise scanner.unexpected("'net', 'node' or 'potential'")
        scanner.word()  # An attribute of the class.
        scanner.expect("=")
        return scanner.skip_statement()
    name, lists = scanner.word(), {}
    scanner.expect("{")
    while not scanner.accept("}"):
        key = scanner.word()
        scanner.expect("=")
        if key in ("states", "state_values"):
            scanner.expect("(")
            lists[key] = scanner.words(")")
            scanner.expect(";")
        else:
            scanner.skip_statement()
    states, values = lists.get("states", []), lists.get("state_values", [])
    if not any(states):  # Numbered and interval nodes may leave their labels empty.
        if len(values) == len(states) + 1 and states:
            bins = [f"[{low}, {high})" for low, high in pairwise(values)]
            return draft.add(Variable(name, bins, map(float, values[1:-1])))
        states = values or [str(at) for at in range(len(states))]
    draft.declare(name, states)


def _read_potential(scanner: Scanner, draft: Draft) -> None:
    child, parents = scanner.family()
    members = draft.members(child, parents)
    scanner.expect("{")
    while not scanner.accept("}"):
        key, start = scanner.word(), scanner.offset
        scanner.expect("=")
        if key != "data":
            scanner.skip_statement()
            continue
        table = draft.blank(draft.members(child, parents))
        scanner.numbers(table, child, nested=True)
        scanner.expect(";")
        end, scanner.offset = scanner.offset, start
        draft.define(members, Table(parents, table), start)
        scanner.offset = end
    if child not in draft.families:
        raise FormatError(f"the potential of {child!r} has no data; natbn reads tables, and not expressions")


def write(model: Model, gates: bool) -> str:
    """The text of a model."""
    model, notes = respelled(exported(model, gates), _SPELLING)
    lines = [*(f"% {note}" for note in notes), "net", "{", "  node_size = (100 40);", "}"]
    places = layered(model)
    top = max(y for _, y in places)  # Hugin's y rises up the page.
    for variable, (x, y) in zip(model.variables, places, strict=True):
        states = " ".join(f'"{state}"' for state in variable.states)
        lines += [f"node {variable.name}", "{", f"  states = ({states});", f"  position = ({x} {top - y});", "}"]
    for child, family in enumerate(model.families):
        given = " | " + " ".join(family.parents) if family.parents else ""
        lines += [f"potential ({model.names[child]}{given})", "{", f"  data = {_nested(table_of(model, child))};", "}"]
    return "\n".join([*lines, ""])


def _nested(table: Floats) -> str:
    groups = [f"({row})" for row in row_texts(table)]
    for size in reversed(table.shape[:-1]):
        groups = ["(" + "\n    ".join(groups[at : at + size]) + ")" for at in range(0, len(groups), size)]
    return groups[0]
