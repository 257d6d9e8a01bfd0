"""A network, or a posterior, in words and bars."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import prod
from textwrap import wrap
from typing import Any

import numpy as np

from natbn.drawing.causes import VERBS, Causes
from natbn.inference.compiled import Compiled
from natbn.inference.sampling import sample
from natbn.model.families import Table
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Tree
from natbn.parallel import Workers
from natbn.words import aligned, bar, counted, largest, percent, shown
from natbn_core.arrays import Codes, Floats

_WIDTH = 100
_BRIEF, _FULL = 4, 64  # The states shown of a cause or a distribution. A table shows up to three times as many rows.
_DRAWS, _DRAWN_CELLS = 20_000, 2**27
_NAT_KEY = (
    "In a NAT, a cause's bar is the chance that it lifts the effect above its lowest state, acting by itself. "
    "A group's bar is that chance with all its causes in their strongest states. "
    "The leak stands for causes outside the network, and is always active."
)
_TABLE_KEY = (
    "In a large table, a parent's bar is how much probability moves, on average, when it is known as well as the "
    "other parents. Those bars and the rows' shares are estimates."
)


def explain(model: Model, variables: Iterable[str] | None = None) -> str:
    """Every family in brief, causes before effects, or those of `variables` in full."""

    @cache
    def draws() -> Codes:
        with Workers(1) as workers:
            return sample(Compiled(model), min(_DRAWS, 1 + _DRAWN_CELLS // len(model.names)), 0, workers).codes

    if variables is not None:
        names = [variables] if isinstance(variables, str) else variables
        return "\n\n".join("\n".join(_family(model, model.position(name), _FULL, draws)) for name in names)
    roots = [at for at in model.order if not model.parents[at] and at not in model.gates]
    others = [_family(model, at, _BRIEF, draws) for at in model.order if model.parents[at] or at in model.gates]
    keys = [_NAT_KEY] * bool(model.gates) + [_TABLE_KEY] * draws.cache_info().currsize
    blocks = [
        [summary(model), *(line for key in keys for line in wrap(key, _WIDTH))],
        ["Without parents", *aligned([shown(model.names[at]), *_row(model, at, (), _BRIEF)] for at in roots)],
        *others,
    ]
    return "\n\n".join(map("\n".join, blocks))


def summary(model: Model) -> str:
    """The size of a network and, if it was learned, its score."""
    counts = {
        "variable": len(model.names),
        "arc": sum(map(len, model.parents)),
        "NAT": len(model.gates),
        "parameter": sum(family.n_parameters for family in model.families),
    }
    size = ", ".join(counted(count, noun) for noun, count in counts.items())
    match model.info.get("learning"):
        case {"score": str(score), "total": float(total), "records": int(records) | float(records)}:
            return f"{size}; {shown(score)} score {total:,.1f} on {records:,.10g} record{'s' * (records != 1)}"
    return size


def posterior_bars(
    marginals: Mapping[str, Mapping[Any, float]], errors: Mapping[str, Mapping[Any, float]] | None = None
) -> str:
    """A bar for each state of each variable, or each tuple of states of several, with any standard errors."""
    rows = [
        [
            "" if at else shown(name),
            ", ".join(map(shown, state)) if isinstance(state, tuple) else shown(state),
            bar(chance, 30),
            percent(chance, 1),
            f"± {errors[name][state]:.2%}" if errors else "",
        ]
        for name, marginal in marginals.items()
        for at, (state, chance) in enumerate(marginal.items())
    ]
    return "\n".join(aligned(rows, right=[3], indent=""))


def _family(model: Model, child: int, most: int, draws: Callable[[], Codes]) -> list[str]:
    name, family = shown(model.names[child]), model.families[child]
    if isinstance(family, Table):
        given = f"given {', '.join(map(shown, family.parents))}" if family.parents else "without parents"
        return [*_wrapped(f"{name}: a table {given}"), *_table(model, child, family, most, draws)]
    causes = Causes(model, child)
    rising = " < ".join(map(shown, causes.levels))
    heading = f"{name}: a NAT of {counted(len(family.parents), 'cause')}, over {rising}"
    tree, tops = causes.tree, [causes.tree]
    # A gate that only adds the leak says nothing of how the causes interact.
    if isinstance(tree, Gate) and tree.kind == "dual" and len(tree.inputs) == 2 and LEAK in tree.inputs:
        tops = causes.inputs(tree)
    return [
        *_wrapped(heading),
        *aligned((row for top in tops for row in _branch(causes, top, "", "", most)), right=[2]),
    ]


def _wrapped(heading: str) -> list[str]:
    return wrap(heading, _WIDTH, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False)


def _distribution(states: Sequence[Label], chances: Sequence[float], most: int) -> str:
    kept = largest(chances, most)
    if len(states) > most:
        kept = sorted((at for at in kept if chances[at] >= min(0.01, max(chances))), key=lambda at: -chances[at])
    parts = [f"{shown(states[at])} {percent(chances[at])}" for at in kept]
    if left := len(states) - len(kept):
        parts.append(f"{left:,} more {percent(sum(chances) - sum(chances[at] for at in kept))}")
    return ", ".join(parts)


def _branch(causes: Causes, tree: Tree, first: str, rest: str, most: int) -> Iterator[list[str]]:
    """The rows of a branch. `first` leads its first row, and `rest` the others."""
    if isinstance(tree, Gate):
        strength, inputs = causes.strength(tree), causes.inputs(tree)
        yield [f"{first}{VERBS[tree.kind]} each other", bar(strength), percent(strength), "together"]
        for branch in inputs:
            fork, stem = ("└─ ", "   ") if branch is inputs[-1] else ("├─ ", "│  ")
            yield from _branch(causes, branch, rest + fork, rest + stem, most)
        return
    pushes = sorted(causes.pushes[tree], key=lambda push: -push.strength)
    for push in pushes[:most]:
        label = "(leak)" if tree is LEAK else f"{shown(tree)} = {shown(push.state)}"
        spread = _distribution(causes.levels[1:], push.levels[1:], most) if len(causes.levels) > 2 else ""
        yield [(first if push is pushes[0] else rest) + label, bar(push.strength), percent(push.strength), spread]
    if len(pushes) != 1:
        weaker = pushes[most:]
        more = f"; {counted(len(weaker), 'more state')}, at most {percent(weaker[0].strength)}" if weaker else ""
        yield [f"{rest if pushes else first}({shown(tree)} is inactive at {shown(causes.inactive[tree])}{more})"]


def _table(model: Model, child: int, table: Table, most: int, draws: Callable[[], Codes]) -> list[str]:
    """All rows, if they are few. Most rows of a large table never occur, so draws say which ones matter."""
    cells, shape = table.probabilities, table.probabilities.shape[:-1]
    if prod(shape) <= 3 * most:
        return aligned(_row(model, child, row, most) for row in np.ndindex(shape))
    rows, counts = np.unique(draws()[:, model.parents[child]], axis=0, return_counts=True)
    shares, chances = counts / counts.sum(), cells[tuple(rows.T)]
    shifts = [_shift(np.delete(rows, axis, axis=1), shares, chances) for axis in range(len(shape))]
    ranked = sorted(zip(shifts, table.parents, strict=True), key=lambda pair: -pair[0])
    common = np.argsort(-counts, kind="stable")[:most]
    listed = [[percent(shares[at]), *_row(model, child, rows[at], most, named=False)] for at in common]
    return [
        *aligned(([shown(parent), bar(shift), percent(shift)] for shift, parent in ranked), right=[2]),
        f"  the commonest of {prod(shape):,} rows:",
        *aligned([["share", *map(shown, table.parents)], *listed], right=[0], indent="    "),
    ]


def _shift(others: Codes, shares: Floats, chances: Floats) -> float:
    """The mean total variation between a row and the mean of those that agree with it in the other parents."""
    groups = np.unique(others, axis=0, return_inverse=True)[1].ravel()
    pooled = np.zeros_like(chances)
    np.add.at(pooled, groups, shares[:, None] * chances)
    means = pooled[groups] / np.bincount(groups, shares)[groups, None]
    return round(float(shares @ np.abs(chances - means).sum(axis=1)) / 2, 9)


def _row(model: Model, child: int, row: Iterable[int], most: int, named: bool = True) -> list[str]:
    table, row = model.families[child], tuple(row)
    assert isinstance(table, Table)
    pairs = zip(model.parent_variables(child), row, strict=True)
    return [
        *(f"{shown(parent.name)} = " * named + shown(parent.states[at]) for parent, at in pairs),
        "→ " * bool(row) + _distribution(model.variables[child].states, table.probabilities[row].tolist(), most),
    ]
