"""GeNIe's XDSL, in which noisy-MAX stays compact."""

import numpy as np

from natbn.errors import FormatError, listing
from natbn.formats.draft import Draft, located
from natbn.formats.export import exported, layered, row_texts
from natbn.formats.markup import DECLARATION, Element, parse_xml
from natbn.formats.spelling import Spelling, respelled, restored
from natbn.model.families import Family, Nat, Table
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Leaf, dual
from natbn.model.variable import Variable
from natbn_core.arrays import Floats

_SPELLING = Spelling("XDSL", "[A-Za-z][A-Za-z0-9_]*", "[A-Za-z][A-Za-z0-9_]*")
_KINDS = ("cpt", "noisymax", "deterministic")


def read(text: bytes) -> Model:
    """The model in an XDSL file."""
    root, comments = parse_xml(text, "smile")
    node, draft = root, Draft(text, "line {}".format)
    with located(lambda: f"line {node.line}"):
        nodes = root.one("nodes").children
        for node in nodes:
            name = node.attributes.get("id", "")
            if node.tag not in _KINDS or "dynamic" in node.attributes:
                kind = "temporal" if node.tag in _KINDS else node.tag
                raise FormatError(f"{name!r} is a {kind} node; natbn reads static nodes of the kinds {listing(_KINDS)}")
            states = [state.attributes.get("id", "") for state in node.all("state")]
            if not all(states):
                raise FormatError(f"a <state> of {name!r} has no id; give each one")
            draft.declare(name, states)
        for node in nodes:
            parents = node.one("parents").text.split() if node.all("parents") else []
            members = draft.members(node.attributes["id"], parents)
            draft.define(members, _read_family(node, draft, parents, members), node.line)
    return restored(draft.model(), comments)


def _read_family(node: Element, draft: Draft, parents: list[str], members: list[Variable]) -> Family:
    child = members[-1]
    if node.tag == "noisymax":
        return _read_noisy_max(node, draft, members)
    table = draft.blank(members)
    if node.tag == "cpt":
        return Table(parents, node.one("probabilities").fill(table, child.name))
    results = [child.index(state) for state in node.one("resultingstates").text.split()]
    if len(results) != (needed := table.size // len(child)):
        raise FormatError(f"{child.name!r} has {len(results):,} resulting states, where {needed:,} are needed")
    return Table(parents, np.equal.outer(results, np.arange(len(child))).reshape(table.shape))


def _read_noisy_max(node: Element, draft: Draft, members: list[Variable]) -> Nat:
    """The effect's states fall. Each cause's rows follow its strengths, the inactive state last; then the leak's."""
    *causes, effect = members
    strengths = node.one("strengths").text.split() if causes else []
    if len(strengths) != (n_rows := sum(map(len, causes))):
        raise FormatError(f"{effect.name!r} has {len(strengths):,} strengths; give one for each state of each parent")
    rows = node.one("parameters").fill(draft.reserve(effect.name, [n_rows + 1, len(effect)]), effect.name)
    idle = (np.arange(len(effect)) == len(effect) - 1).tolist()
    single_causals: dict[Leaf, Floats] = {}
    inactive, end = {}, 0
    for cause in causes:
        start, end = end, end + len(cause)
        if set(strengths[start:end]) != set(map(str, range(len(cause)))):
            raise FormatError(
                f"the strengths of {cause.name!r} for {effect.name!r} are {listing(strengths[start:end])}; "
                f"give each of 0 to {len(cause) - 1} once"
            )
        *active, last = map(int, strengths[start:end])
        if not np.abs(rows[end - 1] - idle).max() < 1e-6:
            raise FormatError(
                f"the last row of {cause.name!r} for {effect.name!r} is [{listing(rows[end - 1].tolist())}]; "
                "that of an inactive state must be zeros and then 1"
            )
        single_causals[cause.name] = rows[start:end][np.argsort(active)]
        inactive[cause.name] = cause.states[last]
    if rows[-1].tolist() != idle or not causes:
        single_causals[LEAK] = rows[-1:]
    tree = dual(*single_causals) if len(single_causals) > 1 else next(iter(single_causals))
    return Nat(tree, single_causals, inactive=inactive, order=effect.states[::-1])


def _is_noisy_max(family: Family) -> bool:
    if not isinstance(family, Nat) or not family.parents:
        return False
    return not isinstance(family.tree, Gate) or (family.tree.kind == "dual" and family.tree.depth == 1)


def write(model: Model, gates: bool) -> str:
    """The text of a model. Parents come before their children, and a noisy-MAX lists its highest state first."""
    compact = {child for child, family in enumerate(model.families) if _is_noisy_max(family)}
    model = exported(model, gates, compact)
    falling = {
        child: [variable.index(state) for state in reversed(family.order or variable.states)]
        for child, (variable, family) in enumerate(zip(model.variables, model.families, strict=True))
        if isinstance(family, Nat)
    }
    in_order = all(parent < child for child, parents in enumerate(model.parents) for parent in parents)
    listed = range(len(model.names)) if in_order else model.order
    model, notes = respelled(model, _SPELLING, falling, listed)
    lines = [DECLARATION, *(f"<!-- {note} -->" for note in notes), '<smile version="1.0" id="natbn">', "  <nodes>"]
    for child in listed:
        lines += _node(model, child)
    lines += ["  </nodes>", "  <extensions>", '    <genie version="1.0" app="natbn" name="natbn">']
    for name, (x, y) in zip(model.names, layered(model), strict=True):
        lines.append(
            f'      <node id="{name}"><name>{name}</name><interior color="e5f6f7" /><outline color="000080" />'
            f'<font color="000000" name="Arial" size="8" /><position>{x} {y} {x + 100} {y + 40}</position></node>'
        )
    return "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>", ""])


def _node(model: Model, child: int) -> list[str]:
    variable, family = model.variables[child], model.families[child]
    fields = {"parents": " ".join(family.parents)} if family.parents else {}
    if isinstance(family, Table):
        tag, fields["probabilities"] = "cpt", " ".join(row_texts(family.probabilities))
    else:
        idle = np.eye(1, len(variable), len(variable) - 1)
        single_causals, inactive = family.single_causals, family.inactive
        strengths, rows = [], []
        for cause in model.parent_variables(child):
            last = cause.index(inactive.get(cause.name, cause.states[0]))
            strengths += [*range(last), *range(last + 1, len(cause)), last]
            rows += [single_causals[cause.name], idle]
        tag, fields["strengths"] = "noisymax", " ".join(map(str, strengths))
        fields["parameters"] = " ".join(row_texts(np.vstack([*rows, single_causals.get(LEAK, idle)])))
    return [
        f'    <{tag} id="{variable.name}">',
        *(f'      <state id="{state}" />' for state in variable.states),
        *(f"      <{field}>{text}</{field}>" for field, text in fields.items()),
        f"    </{tag}>",
    ]
