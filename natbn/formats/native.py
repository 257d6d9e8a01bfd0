"""natbn's own format: JSON that holds all of a model, one variable a line."""

from __future__ import annotations

import json
from typing import Any

from natbn.errors import FormatError, listing
from natbn.formats.draft import Draft, line_at, located
from natbn.model.families import Family, Nat, Table
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Leaf, Tree
from natbn.model.variable import Variable
from natbn_core.io.scanner import too_deep

VERSION = 1
MAX_NESTING = 256  # The deepest tree takes two levels a gate.
_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number"}


def write(model: Model, gates: bool) -> str:
    """The text of a model. The format holds every NAT, so `gates` changes nothing."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    entries = ",\n    ".join(map(encode, map(_entry, model.variables, model.families)))
    info = json.dumps(model.info, ensure_ascii=False, sort_keys=True)
    return (
        f'{{\n  "format": "natbn",\n  "version": {VERSION},\n  "info": {info},\n'
        f'  "variables": [\n    {entries}\n  ]\n}}\n'
    )


def _entry(variable: Variable, family: Family) -> dict[str, object]:
    entry: dict[str, object] = {"name": variable.name, "states": variable.states}
    if variable.cuts is not None:
        entry["cuts"] = variable.cuts
    if isinstance(family, Table):
        return entry | {"parents": family.parents, "table": family.probabilities.ravel().tolist()}
    entry["tree"] = _plain(family.tree)
    entry["single_causals"] = [
        {"cause": _plain(leaf), "rows": rows.tolist()} for leaf, rows in family.single_causals.items()
    ]
    if family.inactive:
        entry["inactive"] = dict(sorted(family.inactive.items()))
    if family.order is not None:
        entry["order"] = family.order
    return entry


def _plain(tree: Tree) -> object:
    if isinstance(tree, Gate):
        return {tree.kind: [_plain(branch) for branch in tree.inputs]}
    return None if tree is LEAK else tree


def read(text: bytes) -> Model:
    """The model in a file of this or any earlier version."""
    document = parse_json(text)
    if not isinstance(document, dict) or document.get("format") != "natbn":
        raise FormatError('it is JSON, but no natbn model, which has "format": "natbn"')
    version = field(document, "version", int)
    if not 1 <= version <= VERSION:
        advice = "upgrade natbn" if version > VERSION else "there is no such version"
        raise FormatError(f"its format is version {version}, and this natbn reads up to version {VERSION}; {advice}")
    _check_keys(document, "format", "version", "info", "variables")
    entries, info = field(document, "variables", list), field(document, "info", dict, needed=False)
    draft, at = Draft(text, "variables[{}]".format), 0
    with located(lambda: f"variables[{at}]"):
        for at in range(len(entries)):
            entry = entries[at]
            cuts = field(entry, "cuts", list, needed=False)
            draft.add(Variable(field(entry, "name", str), field(entry, "states", list), cuts_from(cuts)))
        for at in range(len(entries)):
            draft.define(*(_read_nat if "tree" in entries[at] else _read_table)(entries[at], draft), at)
    return draft.model(info)


def parse_json(text: bytes) -> Any:
    """The value of JSON text that is nested within the limit."""
    if (offset := too_deep(text, MAX_NESTING)) >= 0:
        raise FormatError(
            f"{line_at(text, offset)}: brackets are nested more than {MAX_NESTING} deep, which is the limit"
        )
    try:
        return json.loads(text)
    except UnicodeDecodeError as error:
        raise FormatError(f"{line_at(text, error.start)}: this is not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        raise FormatError(f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}") from None


def cuts_from(cuts: Any) -> list[float] | None:
    """The cuts that a JSON value gives, if any."""
    try:
        return None if cuts is None else [float(cut) for cut in cuts]
    except (TypeError, ValueError, OverflowError):
        raise FormatError(f"the cuts are {cuts!r:.60}; give a list of numbers") from None


def field(entry: object, key: str, kind: type, needed: bool = True) -> Any:
    """The value under a key of a JSON object, which must be of the given kind."""
    if not isinstance(entry, dict):
        raise FormatError(f"found {entry!r:.60} where an object with {key!r} should be")
    value = entry.get(key)
    if type(value) is not kind and (needed or value is not None):
        raise FormatError(f"{key!r} is {f'{value!r:.60}' if key in entry else 'absent'}; it must be {_KINDS[kind]}")
    return value


def _check_keys(entry: dict[str, object], *known: str) -> None:
    """A misspelt key would otherwise change the model in silence."""
    if strangers := [key for key in entry if key not in known]:
        raise FormatError(f"{listing(strangers)} cannot stand here; the keys are {listing(known)}")


def _read_table(entry: dict[str, Any], draft: Draft) -> tuple[list[Variable], Family]:
    _check_keys(entry, "name", "states", "cuts", "parents", "table")
    parents, cells = field(entry, "parents", list), field(entry, "table", list)
    if not all(isinstance(parent, str) for parent in parents):
        raise FormatError(f"the parents of {entry['name']!r} are {parents!r:.60}; give a list of names")
    members = draft.members(entry["name"], parents)
    table = draft.blank(members)
    if len(cells) != table.size:
        raise FormatError(f"found {len(cells):,} probabilities for {entry['name']!r}, where {table.size:,} are needed")
    try:
        table.reshape(-1)[:] = cells
    except (TypeError, ValueError, OverflowError):
        raise FormatError(f"the table of {entry['name']!r} is {cells!r:.60}; give a flat list of numbers") from None
    return members, Table(parents, table)


def _read_nat(entry: dict[str, Any], draft: Draft) -> tuple[list[Variable], Family]:
    _check_keys(entry, "name", "states", "cuts", "tree", "single_causals", "inactive", "order")
    rows: dict[Leaf, Any] = {}
    for item in field(entry, "single_causals", list):
        cause = field(item, "cause", str, needed=False)
        _check_keys(item, "cause", "rows")
        if (leaf := LEAK if cause is None else cause) in rows:
            raise FormatError(f"the single-causals of {leaf!r} stand twice; keep one set")
        rows[leaf] = field(item, "rows", list)
    inactive, order = field(entry, "inactive", dict, needed=False), field(entry, "order", list, needed=False)
    nat = Nat(_tree(entry["tree"], set(rows)), rows, inactive=inactive, order=order)
    return draft.members(entry["name"], nat.parents), nat


def _tree(plain: object, unused: set[Leaf]) -> Tree:
    if plain is None or isinstance(plain, str):
        if (leaf := LEAK if plain is None else plain) not in unused:
            raise FormatError(f"the leaf {leaf!r} stands twice, or has no single-causals; give each leaf one set")
        unused.remove(leaf)
        return leaf
    if not isinstance(plain, dict) or len(plain) != 1:
        raise FormatError(f'found {plain!r:.60} in a tree; give a name, null, {{"dual": [...]}} or {{"direct": [...]}}')
    (kind,) = plain
    return Gate(kind, [_tree(branch, unused) for branch in field(plain, kind, list)])
