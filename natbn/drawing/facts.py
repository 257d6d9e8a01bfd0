"""What an explanation says, as plain values for other programs."""

from collections.abc import Iterable
from typing import Any

from natbn.drawing.causes import Causes
from natbn.drawing.effects import Change, Draws, Effects, Shift
from natbn.model.families import Table
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Tree
from natbn.model.variable import MAX_STATES


def facts(model: Model, variables: Iterable[str] | None = None) -> dict[str, Any]:
    """How the network was learned, and the family of each variable, or of those in `variables`."""
    families, draws = {}, Draws(model)
    for child in map(model.position, model.names if variables is None else variables):
        family = model.families[child]
        entry: dict[str, Any] = {"states": model.variables[child].states, "parents": family.parents}
        entry |= _effects(Effects(draws, child, MAX_STATES))
        if isinstance(family, Table):
            entry["table"] = family.probabilities.tolist()
        else:
            causes = Causes(model, child)
            entry |= {"levels": causes.levels, "tree": _branch(causes, causes.tree)}
        families[model.names[child]] = entry
    return {"learning": model.info.get("learning", {}), "variables": families}


def _effects(effects: Effects) -> dict[str, Any]:
    def given(change: Change) -> dict[str, Label]:
        return {effects.parents[axis].name: effects.parents[axis].states[state] for axis, state in change}

    def told(shift: Shift) -> dict[str, Any]:
        gains, loses = map(effects.variable.states.__getitem__, shift.extremes) if shift.extremes else (None, None)
        return {"given": given(shift.end), "probabilities": shift.after.tolist(), "raises": gains, "lowers": loses}

    listed = [
        told(shift) | ({"exception": told(other) | {"before": other.before.tolist()}} if other else {})
        for shift, other in effects.listed
    ]
    baseline = {"given": given(effects.whole_baseline), "probabilities": effects.start.tolist()}
    return {"baseline": baseline, "effects": listed}


def _branch(causes: Causes, tree: Tree) -> dict[str, Any]:
    entry: dict[str, Any] = {"strength": causes.strength(tree)}
    if isinstance(tree, Gate):
        return entry | {"gate": tree.kind, "inputs": [_branch(causes, branch) for branch in causes.inputs(tree)]}
    if tree is LEAK:
        return entry | {"leak": causes.pushes[tree][0].levels}
    active = [push._asdict() for push in causes.pushes[tree]]
    return entry | {"cause": tree, "inactive": causes.inactive[tree], "active": active}
