"""A network, and a NAT's gate tree, in Graphviz's DOT. Names appear in labels alone, and only through `_escaped`."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from html import escape
from itertools import count
from textwrap import wrap

from natbn.drawing.causes import VERBS, Causes
from natbn.drawing.effects import Draws, Effect, Effects
from natbn.drawing.phrases import Phrases, single_causal
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Leaf, Tree
from natbn.words import Shortener, largest, percent
from natbn_core.arrays import Floats

BLUE, ORANGE, INK, GREY = "#2f6db3", "#c8580b", "#1f2933", "#66727f"
_COLOURS = {"dual": BLUE, "direct": ORANGE}
_HEADS = {"dual": "normal", "direct": "empty"}  # So that colour is never the only sign.
_NAT_FILL, _GIVEN_FILL, _TRACK = "#e3eefb", "#fff3c4", "#dde2e7"
_BAR, _STATES = 48, 6
_NAME, _NAME_LINE, _NOTE_LINE = 60, 24, 44  # Characters.
_DOWN, _ACROSS = "nodesep=0.25, ranksep=0.5", "rankdir=LR, nodesep=0.12, ranksep=0.6"
_SPREAD = 'layout=neato, overlap=false, sep="+10", pack=12, outputorder=edgesfirst'
_FONT = f'fontname="Helvetica", fontcolor="{INK}"'


def network_dot(
    model: Model,
    strengths: Mapping[tuple[int, int], float] | None = None,
    marginals: Mapping[str, Mapping[Label, float]] | None = None,
    given: Collection[str] = (),
    error: float | None = None,
    without: Collection[int] = (),
) -> str:
    """The graph, `without` some variables that have no arcs. `error` is that of estimated marginals.

    An arc into a NAT has the look of the gate that it enters.
    """
    lines, short, drawn = [], model.shortener(_NAME), [at for at in range(len(model.names)) if at not in without]
    for at in drawn:
        name = model.names[at]
        tag = f' <font point-size="8" color="{BLUE}">NAT</font>' * (at in model.gates)
        rows = [_across(f"<b>{_wrapped(short(name), _NAME_LINE)}</b>{tag}")]
        if marginals is not None:
            rows += _bars({state: p for state, p in marginals[name].items() if p or name not in given}, short)
        fill = _GIVEN_FILL if name in given else _NAT_FILL if at in model.gates else "white"
        lines.append(f'n{at} [label={_table(rows)}, fillcolor="{fill}"]')
    seen = set()
    for child, parents in enumerate(model.parents):
        kinds = _entered(getattr(model.families[child], "tree", LEAK))
        seen |= set(kinds.values())
        for parent in parents:
            kind = kinds.get(model.names[parent])
            look = [f'color="{_COLOURS[kind]}", arrowhead={_HEADS[kind]}'] if kind else []
            if strengths is not None:
                share = strengths.get((parent, child), 0.0)
                label = _table([f'<td width="5"></td><td bgcolor="white">{share:.0%}</td>'], 'cellpadding="0"')
                look.append(f"penwidth={0.5 + 1.5 * share:.2f}, label={label}")
                look += ["style=dashed"] * (share < 0.5)
            lines.append(f"n{parent} -> n{child} [{', '.join(look)}]")
    key = [
        f'<font color="{_COLOURS[kind]}">{mark} causes that {VERBS[kind]}</font>'
        for kind, mark in (("dual", "►"), ("direct", "▷"))
        if kind in seen
    ]
    key += ["yellow: given"] * bool(given)
    key += [] if error is None else [f"estimated, with standard errors up to {error:.2%}"]
    return _graph(lines, _layout(model, drawn), " &#160; &#160; ".join(key))


def _layout(model: Model, drawn: list[int]) -> str:
    """Causes above their effects, unless a rank would make the picture a long strip."""
    depths = [0] * len(model.names)
    for child in model.order:
        depths[child] = 1 + max((depths[parent] for parent in model.parents[child]), default=0)
    depths = [depths[at] for at in drawn]
    widest = max(Counter(depths).values())
    if widest <= 24 and len(depths) <= 200:
        return _DOWN if widest <= 8 else _ACROSS
    return _SPREAD + ", splines=true" * (len(depths) <= 100)  # Routing arcs around more boxes can take minutes.


def nat_dot(model: Model, child: int) -> str:
    """What each cause of a NAT does, and the gates through which the causes reach the effect."""
    causes, numbers, short = Causes(model, child), count(1), model.shortener(_NAME)
    phrases = Phrases(effects := Effects(Draws(model), child, _STATES), short)
    by_cause: dict[Leaf, list[Effect]] = {leaf: [] for leaf in causes.pushes}
    for effect in effects.listed:
        by_cause[effects.parents[effect.shift.end[0][0]].name].append(effect)
    rows = [_across(f"<b>{_escaped(short(model.names[child]))}</b>"), _note(phrases.baseline)]
    lines = [f'n0 [label={_table(rows + _chances(phrases, effects.start))}, fillcolor="{_NAT_FILL}"]']

    def place(tree: Tree, below: int, look: str) -> None:
        node = next(numbers)
        lines.append(f"n{node} -> n{below} [{look}]")
        if not isinstance(tree, Gate):
            lines.append(f"n{node} [label={_table(_leaf(phrases, causes, tree, by_cause[tree]))}]")
            return
        colour, label = _COLOURS[tree.kind], f"<b>{VERBS[tree.kind]}</b><br/>{tree.kind} gate"
        lines.append(f'n{node} [label=<{label}>, shape=ellipse, color="{colour}", fontcolor="{colour}", fontsize=10]')
        for branch in causes.inputs(tree):
            place(branch, node, f'color="{colour}", arrowhead={_HEADS[tree.kind]}')

    place(causes.tree, 0, "")
    key = f"Bars: the chances of {short(model.names[child])} with that cause active, and no other"
    return _graph(lines, _ACROSS, _escaped(key))


def _leaf(phrases: Phrases, causes: Causes, leaf: Leaf, listed: list[Effect]) -> list[str]:
    short, pushes = phrases.short, {push.state: push for push in causes.pushes[leaf]}

    def parameter(state: Label | None) -> str:
        return _note(f"single-causal: {single_causal(causes, pushes[state], 3, short)}")

    if leaf is LEAK:
        return [_across("<i>leak</i>"), _note("other causes, always active"), parameter(None)]
    rows = []
    for effect in listed:
        shift = effect.shift
        [(axis, state)] = shift.end
        rows += [_across(f"<b>{_escaped(phrases.given(shift.end))}</b>"), *_chances(phrases, shift.after)]
        rows += [_note(phrases.direction(shift, numbers=phrases.effects.focus is not None), INK)]
        rows += [_note(phrases.exception(effect), INK)] if effect.exception else []
        rows += [parameter(phrases.effects.parents[axis].states[state])]
    rows += [_note(f"and {len(pushes) - len(listed):,} weaker")] * (len(pushes) > len(listed))
    return rows + [_note(f"{short(leaf)} is inactive at {short(causes.inactive[leaf])}")] * (len(pushes) != 1)


def _chances(phrases: Phrases, chances: Floats) -> list[str]:
    """A bar for the effect's state in focus, or for each of several."""
    states, focus = phrases.effects.variable.states, phrases.effects.focus
    kept = range(len(states)) if focus is None else [focus]
    return _bars({states[at]: chances[at] for at in kept}, phrases.short)


def _entered(tree: Tree) -> dict[Leaf, str]:
    """The kind of gate that each leaf enters."""
    kinds: dict[Leaf, str] = {}
    if isinstance(tree, Gate):
        for branch in tree.inputs:
            kinds |= _entered(branch) if isinstance(branch, Gate) else {branch: tree.kind}
    return kinds


def _graph(lines: Iterable[str], layout: str, key: str) -> str:
    settings = [
        f"graph [{layout}, pad=0.15, {_FONT}]",
        *([f"graph [label=<<br/>{key}>, fontsize=10]"] if key else []),
        f'node [shape=box, style="rounded,filled", fillcolor=white, color="{GREY}", fontsize=12, {_FONT}]',
        'node [margin="0.07,0.03", width=0, height=0]',
        f'edge [color="{GREY}", arrowsize=0.8, fontsize=9, {_FONT}]',
    ]
    return "digraph natbn {\n" + "".join(f"  {line}\n" for line in (*settings, *lines)) + "}\n"


def _escaped(text: str) -> str:
    """Text for an HTML-like label, in which Graphviz still expands escapes such as \\N."""
    return escape(text).replace("\\", "\\\\").replace("]", "&#93;")


def _wrapped(text: str, width: int) -> str:
    return "<br/>".join(map(_escaped, wrap(text, width, break_long_words=False, break_on_hyphens=False)))


def _note(text: str, colour: str = GREY) -> str:
    return _across(f'<font point-size="9" color="{colour}">{_wrapped(text, _NOTE_LINE)}</font>')


def _across(markup: str) -> str:
    return f'<td colspan="3">{markup}</td>'


def _table(rows: Iterable[str], attributes: str = 'cellpadding="1"') -> str:
    return f'<<table border="0" cellspacing="0" {attributes}>{"".join(f"<tr>{row}</tr>" for row in rows)}</table>>'


def _bars(marginal: Mapping[Label, float], short: Shortener) -> list[str]:
    states, chances = list(marginal), list(marginal.values())
    kept = largest(chances, _STATES)
    rows = [_bar(_escaped(short(states[at])), chances[at]) for at in kept]
    if left := len(states) - len(kept):
        rows.append(_bar(f"<i>{left:,} more</i>", sum(chances) - sum(chances[at] for at in kept)))
    return rows


def _bar(markup: str, chance: float) -> str:
    filled = round(_BAR * chance)
    parts = "".join(
        f'<td width="{width}" height="8" fixedsize="true" bgcolor="{colour}"></td>'
        for width, colour in ((filled, BLUE), (_BAR - filled, _TRACK))
        if width
    )
    track = _table([parts], f'cellpadding="0" width="{_BAR}" height="8" fixedsize="true"')[1:-1]
    label, value = (f'<font point-size="10">{text}</font>' for text in (markup, escape(percent(chance))))
    return f'<td align="right">{label}</td><td>{track}</td><td align="right">{value}</td>'
