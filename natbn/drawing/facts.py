"""What an explanation says, as plain values for other programs."""

from collections.abc import Iterable
from typing import Any

from natbn.drawing.causes import Causes
from natbn.model.families import Table
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Tree


def facts(model: Model, variables: Iterable[str] | None = None) -> dict[str, Any]:
    """How the network was learned, and the family of each variable, or of those in `variables`."""
    families = {}
    for child in map(model.position, model.names if variables is None else variables):
        family = model.families[child]
        entry: dict[str, Any] = {"states": model.variables[child].states, "parents": family.parents}
        if isinstance(family, Table):
            entry["table"] = family.probabilities.tolist()
        else:
            causes = Causes(model, child)
            entry |= {"levels": causes.levels, "tree": _branch(causes, causes.tree)}
        families[model.names[child]] = entry
    return {"learning": model.info.get("learning", {}), "variables": families}


def _branch(causes: Causes, tree: Tree) -> dict[str, Any]:
    entry: dict[str, Any] = {"strength": causes.strength(tree)}
    if isinstance(tree, Gate):
        return entry | {"gate": tree.kind, "inputs": [_branch(causes, branch) for branch in causes.inputs(tree)]}
    if tree is LEAK:
        return entry | {"leak": causes.pushes[tree][0].levels}
    active = [push._asdict() for push in causes.pushes[tree]]
    return entry | {"cause": tree, "inactive": causes.inactive[tree], "active": active}
