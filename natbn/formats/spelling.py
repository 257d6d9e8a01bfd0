"""Names and labels as another format can hold them, and the notes in comments that bring the true ones back."""

import json
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from natbn.errors import FormatError, listing
from natbn.formats.draft import located
from natbn.formats.native import cuts_from, field, parse_json
from natbn.model.families import Family, Nat, Table
from natbn.model.histogram import ValueHistogram
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Leaf, Tree
from natbn.model.variable import Variable

_TAG = "natbn: "
_WORDS = {"<=": "le_", ">=": "ge_", "≤": "le_", "≥": "ge_", "<": "lt_", ">": "gt_", "+": "_plus"}


class Spelling(NamedTuple):
    """The patterns of the names and the states that a format takes. Both must take "x" and an identifier."""

    format: str
    name: str
    state: str


def respelled(
    model: Model, spelling: Spelling, orders: Mapping[int, Sequence[int]] | None = None, listed: Iterable[int] = ()
) -> tuple[Model, list[str]]:
    """The model with strings that the format takes, and a note for each variable that lost something.

    `orders` gives some variables' states a new order, and `listed` is the variables' order in the file, if new.
    """
    orders, moved = orders or {}, {node for at, node in enumerate(listed) if at != node}
    variables, notes, changes = [], [], []
    for at, (old, name) in enumerate(zip(model.variables, _spelled(model.names, spelling.name), strict=True)):
        texts = [str(state) for state in old.states]
        states = _spelled(texts, spelling.state)
        new = Variable(name, [states[source] for source in orders.get(at, range(len(old)))])
        variables.append(new)
        changes += [f"{old.name!r} as {name!r}"] * (name != old.name)
        changes += [f"{was!r} of {old.name!r} as {now!r}" for was, now in zip(texts, states, strict=True) if was != now]
        if list(new.states) != states:
            changes.append(f"the states of {old.name!r} in the order {listing(new.states)}")
        if (name, new.states, None) != (old.name, old.states, old.cuts) or at in moved:
            note: dict[str, object] = {"id": name, "ids": states, "name": old.name, "states": old.states}
            if old.cuts is not None:
                note["cuts"] = old.cuts
            if old.histogram is not None:
                note["histogram"] = old.histogram.plain()
            if at in moved:
                note["position"] = at
            notes.append(_TAG + json.dumps(note).replace("--", "-\\u002d"))  # XML's comments cannot hold "--".
    if changes:
        more = f"; and {len(changes) - 10:,} more" if len(changes) > 10 else ""
        warn(f"to suit {spelling.format}, other tools will see {'; '.join(changes[:10])}{more}")
    return _relabelled(model, variables, orders), notes


def warn(message: str) -> None:
    """Report what a format forced, at the line of the nearest caller outside natbn."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("natbn."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


def _spelled(texts: Sequence[str], pattern: str) -> list[str]:
    """Texts that match stay, and the others become identifiers that differ from all the rest, even in case."""
    fits: Callable[[str], object] = re.compile(pattern).fullmatch
    if all(map(fits, texts)):
        return list(texts)
    taken = {text.lower() for text in texts if fits(text)}
    counts: dict[str, int] = {}

    def identifier(text: str) -> str:
        words = re.sub("[<>]=?|[≤≥+]", lambda sign: _WORDS[sign[0]], text)
        letters = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
        stem = re.sub("[^A-Za-z0-9]+", "_", re.sub(r"(?<!\w)-(?=[\d.])", "minus_", letters)).strip("_")
        new = stem = stem if stem[:1].isalpha() and fits(stem) else "x" + stem
        while new.lower() in taken:
            counts[stem.lower()] = counts.get(stem.lower(), 1) + 1
            new = f"{stem}_{counts[stem.lower()]}"
        taken.add(new.lower())
        return new

    return [text if fits(text) else identifier(text) for text in texts]


def line_comments(text: bytes) -> list[tuple[int, str]]:
    """The comments of BIF and NET that may be notes, with their lines."""
    lines = enumerate(text.splitlines() if _TAG.encode() in text else [], 1)
    return [(at, line.lstrip(b" \t/%").decode(errors="replace")) for at, line in lines if _TAG.encode() in line]


def restored(model: Model, comments: Iterable[tuple[int, str]]) -> Model:
    """The model with what the notes among a file's comments say. A note that an edit has outdated is passed over."""
    notes = [(line, text.strip().removeprefix(_TAG)) for line, text in comments if text.lstrip().startswith(_TAG + "{")]
    if not notes:
        return model
    variables, orders, positions = list(model.variables), {}, list(range(len(model.variables)))
    for line, text in notes:
        with located(f"the note on line {line}".format):
            note = parse_json(text.encode())
            at, ids = model.positions.get(field(note, "id", str)), field(note, "ids", list)
            if at is None or len(ids) != len(model.variables[at]):
                continue
            order: list[Any] = [model.variables[at].find(state) for state in ids]
            if None in order or len(set(order)) < len(ids):
                continue
            variables[at] = Variable(field(note, "name", str), field(note, "states", list), cuts_from(note.get("cuts")))
            variables[at] = variables[at].with_histogram(ValueHistogram.of_plain(note.get("histogram")))
            if len(variables[at]) != len(ids):
                raise FormatError("'states' and 'ids' differ in length; mend the note or remove it")
            orders[at] = order
            positions[at] = field(note, "position", int) if "position" in note else at
    model = _relabelled(model, variables, orders)
    listed = sorted(range(len(positions)), key=positions.__getitem__)
    return Model([variables[at] for at in listed], [model.families[at] for at in listed], trusted=True)


def _relabelled(model: Model, variables: list[Variable], orders: Mapping[int, Sequence[int]]) -> Model:
    """The same distribution over new variables. New state i of variable v is its old state `orders[v][i]`."""
    sources = [list(orders.get(at, range(len(variable)))) for at, variable in enumerate(variables)]
    families: list[Family] = []
    for child, family in enumerate(model.families):
        if isinstance(family, Nat):
            families.append(_relabelled_nat(model, child, family, variables, sources))
            continue
        table = family.probabilities
        for axis, member in enumerate((*model.parents[child], child)):
            if sources[member] != sorted(sources[member]):
                table = table.take(sources[member], axis)
        families.append(Table([variables[parent].name for parent in model.parents[child]], table))
    return Model(variables, families, trusted=True)


def _relabelled_nat(model: Model, child: int, nat: Nat, variables: list[Variable], sources: list[list[int]]) -> Nat:
    def renamed(tree: Tree) -> Any:
        if isinstance(tree, Gate):
            return Gate(tree.kind, map(renamed, tree.inputs))
        return tree if tree is LEAK else variables[model.positions[tree]].name

    single_causals: dict[Leaf, Any] = {}
    inactive, named = {}, nat.inactive
    for leaf, rows in nat.single_causals.items():
        if leaf is not LEAK:
            cause = model.positions[leaf]
            idle = model.variables[cause].index(named[leaf]) if leaf in named else 0
            rows = rows[[source - (source > idle) for source in sources[cause] if source != idle]]
            if position := sources[cause].index(idle):
                inactive[renamed(leaf)] = variables[cause].states[position]
        single_causals[renamed(leaf)] = rows[:, sources[child]]
    effect = model.variables[child]
    levels = np.argsort(sources[child])[[effect.index(state) for state in nat.order or effect.states]].tolist()
    order = None if levels == sorted(levels) else [variables[child].states[level] for level in levels]
    return Nat(renamed(nat.tree), single_causals, inactive=inactive, order=order)
