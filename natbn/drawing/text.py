"""A network, or a posterior, in words and bars."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from textwrap import wrap
from typing import Any

import numpy as np

from natbn.drawing.causes import Causes
from natbn.drawing.effects import Draws, Effects
from natbn.drawing.phrases import Phrases, distribution, gate_rows, gates_heading
from natbn.model.families import Table
from natbn.model.model import Model
from natbn.words import Shortener, aligned, bar, counted, percent, shortener, shown, whole
from natbn_core.arrays import Floats

_WIDTH, _NAME = 100, 60
_BRIEF, _FULL = 4, 64  # The states shown of a cause or a distribution. A table shows up to three times as many rows.
_COLUMNS = 60  # Characters. States whose headings are wider get no column each.
_KEY = (
    "Each family starts from a baseline: no cause active in a NAT, and the usual case in a table. "
    "Every further row changes only what it names."
)
_NAT_KEY = (
    "Single-causals are a NAT's parameters: what a cause would do with no other, not even the leak, "
    "which stands for causes outside the network."
)


def explain(model: Model, variables: Iterable[str] | None = None) -> str:
    """Every family in brief, causes before effects, or those of `variables` in full."""
    draws, short = Draws(model), model.shortener(_NAME)
    if variables is not None:
        names = [variables] if isinstance(variables, str) else variables
        return "\n\n".join("\n".join(_family(draws, model.position(name), _FULL, short)) for name in names)
    roots = [at for at in model.order if not model.parents[at] and at not in model.gates]
    others = [_family(draws, at, _BRIEF, short) for at in model.order if model.parents[at] or at in model.gates]
    key = [_KEY] * bool(others) + [_NAT_KEY] * bool(model.gates)
    margins = aligned([short(model.names[at]), *_row(model, at, (), _BRIEF, short)] for at in roots)
    blocks = [[summary(model), *wrap(" ".join(key), _WIDTH)], *[["Without parents", *margins]] * bool(roots), *others]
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
    parts = {state: state if isinstance(state, tuple) else [state] for own in marginals.values() for state in own}
    short = shortener([*marginals, *(part for own in parts.values() for part in own)])
    rows = [
        [
            "" if at else short(name),
            ", ".join(map(short, state)) if isinstance(state, tuple) else short(state),
            bar(chance, 30),
            percent(chance, 1),
            f"± {errors[name][state]:.2%}" if errors else "",
        ]
        for name, marginal in marginals.items()
        for at, (state, chance) in enumerate(marginal.items())
    ]
    return "\n".join(aligned(rows, right=[3], indent=""))


def _family(draws: Draws, child: int, most: int, short: Shortener) -> list[str]:
    model = draws.model
    name, family = whole(model.names[child]), model.families[child]
    if isinstance(family, Table) and not family.parents:
        return [*_wrapped(f"{name}: a table without parents"), *aligned([_row(model, child, (), most, short)])]
    effects = _effects(Phrases(Effects(draws, child, most), short), most)
    if isinstance(family, Table):
        heading = f"{name}: a table given {', '.join(map(short, family.parents))}"
        is_told = len(family.parents) == 1 and (most == _BRIEF or len(model.variables[child]) <= _BRIEF)
        return [*_wrapped(heading), *effects, *([] if is_told else _table(draws, child, most, short))]
    causes = Causes(model, child)
    return [
        *_wrapped(f"{name}: a NAT of {counted(len(family.parents), 'cause')}"),
        *effects,
        *_wrapped(f"  {gates_heading(causes, short)}:"),
        *aligned(gate_rows(causes, most, short), indent="    "),
    ]


def _wrapped(text: str, indent: str = "    ") -> list[str]:
    return wrap(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


def _effects(phrases: Phrases, most: int) -> list[str]:
    """The baseline and the effects: as bars for two states, as columns for a few, and else in words."""
    effects, short = phrases
    states, focus = list(map(short, effects.variable.states)), effects.focus
    has_columns = focus is None and sum(max(len(state), 4) + 2 for state in states) <= _COLUMNS

    def cells(chances: Floats) -> list[str]:
        if focus is not None:
            return [bar(chances[focus]), percent(chances[focus])]
        return list(map(percent, chances)) if has_columns else []

    first = cells(effects.start) or [distribution(effects.variable.states, effects.start.tolist(), most, short)]
    rows = [["", *states]] * has_columns + [[phrases.baseline, *first]]
    if focus is not None:
        rows.insert(0, [f"the chance of “{states[focus]}”:"])
    for effect in effects.listed:
        shift = effect.shift
        own = cells(shift.after)
        rows.append([phrases.given(shift.end), *own, phrases.direction(shift, numbers=not own)])
        rows += [[line] for line in _wrapped(f"  {phrases.exception(effect)}")]
    rows += [[line] for note in (phrases.omitted, phrases.setting) if note for line in _wrapped(f"({note})", "  ")]
    return aligned(rows, right=range(1, 1 + len(cells(effects.start))))


def _table(draws: Draws, child: int, most: int, short: Shortener) -> list[str]:
    """All rows, if they are few. Most rows of a large table never occur, so draws say which ones matter."""
    model, shape = draws.model, draws.model.shape(child)[:-1]
    if prod(shape) <= 3 * most:
        rows = (_row(model, child, row, most, short) for row in np.ndindex(shape))
        return ["  all rows:", *aligned(rows, indent="    ")]
    if most == _BRIEF:
        return []
    drawn, counts = draws.rows(child)
    listed = [
        [percent(count / counts.sum()), *_row(model, child, row, most, short, named=False)]
        for row, count in zip(drawn[:most].tolist(), counts[:most], strict=True)
    ]
    names = ["share", *map(short, model.families[child].parents)]
    heading = f"  the commonest of {prod(shape):,} rows, with their estimated shares:"
    return [heading, *aligned([names, *listed], right=[0], indent="    ")]


def _row(model: Model, child: int, row: Sequence[int], most: int, short: Shortener, named: bool = True) -> list[str]:
    table = model.families[child]
    assert isinstance(table, Table)
    pairs, chances = zip(model.parent_variables(child), row, strict=True), table.probabilities[tuple(row)].tolist()
    return [
        *(f"{short(parent.name)} = " * named + short(parent.states[at]) for parent, at in pairs),
        "→ " * bool(row) + distribution(model.variables[child].states, chances, most, short),
    ]
