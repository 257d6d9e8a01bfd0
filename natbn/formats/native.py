"""natbn's own format: JSON that holds all of a model, one variable a line."""

import json
from collections.abc import Iterable
from typing import Any

from natbn.errors import FormatError, listing
from natbn.formats.draft import Draft, line_at, located
from natbn.model.families import Family, Nat, Table
from natbn.model.histogram import ValueHistogram
from natbn.model.mixture import Mixture, check_members
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Leaf, Tree
from natbn.model.variable import Variable
from natbn_core.io.scanner import too_deep

VERSION = 2
MAX_NESTING = 256  # The deepest tree takes two levels a gate.
_KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number"}
_OF_VARIABLE = "name", "states", "cuts", "histogram"
_encode = json.JSONEncoder(ensure_ascii=False).encode


def write(model: Model | Mixture, gates: bool) -> str:
    """The text of a model. The format holds every NAT, so `gates` changes nothing."""
    variables, members = list(map(_variable_entry, model.variables)), ""
    if isinstance(model, Mixture):
        members = ',\n  "members": [\n' + ",\n".join(map(_member_text, model.members)) + "\n  ]"
    else:
        variables = [entry | _family_entry(family) for entry, family in zip(variables, model.families, strict=True)]
    return (
        f'{{\n  "format": "natbn",\n  "version": {VERSION},\n  "info": {_info_text(model)},\n'
        f'  "variables": {_lines(variables, 2)}{members}\n}}\n'
    )


def _member_text(model: Model) -> str:
    return f'    {{"info": {_info_text(model)}, "families": {_lines(map(_family_entry, model.families), 4)}}}'


def _info_text(model: Model | Mixture) -> str:
    return json.dumps(model.info, ensure_ascii=False, sort_keys=True)


def _lines(entries: Iterable[object], indent: int) -> str:
    margin = "\n" + " " * indent
    return f"[{margin}  " + f",{margin}  ".join(map(_encode, entries)) + f"{margin}]"


def _variable_entry(variable: Variable) -> dict[str, object]:
    entry: dict[str, object] = {"name": variable.name, "states": variable.states}
    if variable.cuts is not None:
        entry["cuts"] = variable.cuts
    if variable.histogram is not None:
        entry["histogram"] = variable.histogram.plain()
    return entry


def _family_entry(family: Family) -> dict[str, object]:
    if isinstance(family, Table):
        return {"parents": family.parents, "table": family.probabilities.ravel().tolist()}
    entry: dict[str, object] = {"tree": _plain(family.tree)}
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


def read(text: bytes) -> Model | Mixture:
    """The model in a file of this or any earlier version."""
    document = parse_json(text)
    if not isinstance(document, dict) or document.get("format") != "natbn":
        raise FormatError('it is JSON, but no natbn model, which has "format": "natbn"')
    version = field(document, "version", int)
    if not 1 <= version <= VERSION:
        advice = "upgrade natbn" if version > VERSION else "there is no such version"
        raise FormatError(f"its format is version {version}, and this natbn reads up to version {VERSION}; {advice}")
    _check_keys(document, "format", "version", "info", "variables", "members")
    entries, info = field(document, "variables", list), field(document, "info", dict, needed=False)
    variables: list[Variable] = []
    with located(lambda: f"variables[{len(variables)}]"):
        for entry in entries:
            cuts = cuts_from(field(entry, "cuts", list, needed=False))
            variable = Variable(field(entry, "name", str), field(entry, "states", list), cuts)
            if "members" in document:
                _check_keys(entry, *_OF_VARIABLE)
            variables.append(variable.with_histogram(ValueHistogram.of_plain(entry.get("histogram"))))
    if "members" not in document:
        return _read_model(text, variables, entries, info, "variables")
    members: list[Model] = []
    check_members(len(field(document, "members", list)))
    with located(lambda: f"members[{len(members)}]"):
        for member in document["members"]:
            families = field(member, "families", list)
            _check_keys(member, "info", "families")
            if len(families) != len(variables) or not all(isinstance(family, dict) for family in families):
                raise FormatError(f"'families' must hold an object for each of the {len(variables):,} variables")
            named = [family | {"name": variable.name} for family, variable in zip(families, variables, strict=True)]
            members.append(_read_model(text, variables, named, field(member, "info", dict, needed=False), "families"))
    return Mixture(members, info)


def _read_model(text: bytes, variables: list[Variable], entries: list[Any], info: Any, key: str) -> Model:
    draft, at = Draft(text, f"{key}[{{}}]".format), 0
    with located(lambda: f"{key}[{at}]"):
        for at in range(len(variables)):
            draft.add(variables[at])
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
    except TypeError, ValueError, OverflowError:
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
    _check_keys(entry, *_OF_VARIABLE, "parents", "table")
    parents, cells = field(entry, "parents", list), field(entry, "table", list)
    if not all(isinstance(parent, str) for parent in parents):
        raise FormatError(f"the parents of {entry['name']!r} are {parents!r:.60}; give a list of names")
    members = draft.members(entry["name"], parents)
    table = draft.blank(members)
    if len(cells) != table.size:
        raise FormatError(f"found {len(cells):,} probabilities for {entry['name']!r}, where {table.size:,} are needed")
    try:
        table.reshape(-1)[:] = cells
    except TypeError, ValueError, OverflowError:
        raise FormatError(f"the table of {entry['name']!r} is {cells!r:.60}; give a flat list of numbers") from None
    return members, Table(parents, table)


def _read_nat(entry: dict[str, Any], draft: Draft) -> tuple[list[Variable], Family]:
    _check_keys(entry, *_OF_VARIABLE, "tree", "single_causals", "inactive", "order")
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
