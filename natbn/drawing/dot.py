"""A network, and a NAT's gate tree, in Graphviz's DOT. Names appear in labels alone, and only through `_text`."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from html import escape
from itertools import count

from natbn.drawing.causes import VERBS, Causes
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn.model.tree import LEAK, Gate, Leaf, Tree
from natbn.words import largest, percent, shown

BLUE, ORANGE, INK, GREY = "#2f6db3", "#c8580b", "#1f2933", "#66727f"
_COLOURS = {"dual": BLUE, "direct": ORANGE}
_HEADS = {"dual": "normal", "direct": "empty"}  # So that colour is never the only sign.
_NAT_FILL, _GIVEN_FILL, _TRACK = "#e3eefb", "#fff3c4", "#dde2e7"
_BAR, _STATES = 48, 6
_DOWN, _ACROSS = "nodesep=0.25, ranksep=0.5", "rankdir=LR, nodesep=0.12, ranksep=0.6"
_SPREAD = 'layout=neato, overlap=false, sep="+10", pack=12, outputorder=edgesfirst'
_FONT = f'fontname="Helvetica", fontcolor="{INK}"'


def network_dot(
    model: Model,
    strengths: Mapping[tuple[int, int], float] | None = None,
    marginals: Mapping[str, Mapping[Label, float]] | None = None,
    given: Collection[str] = (),
    error: float | None = None,
) -> str:
    """The graph. An arc into a NAT has the look of the gate that it enters. `error` is that of estimated marginals."""
    lines = []
    for at, name in enumerate(model.names):
        tag = f' <font point-size="8" color="{BLUE}">NAT</font>' * (at in model.gates)
        rows = [_across(f"<b>{_text(name)}</b>{tag}")]
        if marginals is not None:
            rows += _bars({state: p for state, p in marginals[name].items() if p or name not in given})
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
    return _graph(lines, _layout(model), " &#160; &#160; ".join(key))


def _layout(model: Model) -> str:
    """Causes above their effects, unless a rank would make the picture a long strip."""
    depths = [0] * len(model.names)
    for child in model.order:
        depths[child] = 1 + max((depths[parent] for parent in model.parents[child]), default=0)
    widest = max(Counter(depths).values())
    if widest <= 24 and len(depths) <= 200:
        return _DOWN if widest <= 8 else _ACROSS
    return _SPREAD + ", splines=true" * (len(depths) <= 100)  # Routing arcs around more boxes can take minutes.


def nat_dot(model: Model, child: int) -> str:
    """A NAT's causes, with their single-causals, flowing through its gates to the effect."""
    causes, numbers = Causes(model, child), count(1)
    rising = " &lt; ".join(map(_text, causes.levels[: 2 * _STATES])) + " &lt; …" * (len(causes.levels) > 2 * _STATES)
    effect = [_across(f"<b>{_text(model.names[child])}</b>"), _across(_small(rising))]
    lines = [f'n0 [label={_table(effect)}, fillcolor="{_NAT_FILL}"]']

    def place(tree: Tree, below: int, look: str) -> None:
        node = next(numbers)
        lines.append(f"n{node} -> n{below} [{look}]")
        if not isinstance(tree, Gate):
            lines.append(f"n{node} [label={_table(_leaf(causes, tree))}]")
            return
        colour = _COLOURS[tree.kind]
        label = f"<b>{VERBS[tree.kind]}</b><br/>{tree.kind} gate<br/>{escape(percent(causes.strength(tree)))} together"
        lines.append(f'n{node} [label=<{label}>, shape=ellipse, color="{colour}", fontcolor="{colour}", fontsize=10]')
        for branch in causes.inputs(tree):
            place(branch, node, f'color="{colour}", arrowhead={_HEADS[tree.kind]}')

    place(causes.tree, 0, "")
    return _graph(
        lines, _ACROSS, f"Bars: the chance that a cause, by itself, lifts the effect above {_text(causes.levels[0])}"
    )


def _leaf(causes: Causes, leaf: Leaf) -> list[str]:
    pushes = causes.pushes[leaf]
    note = "always active" if leaf is LEAK else f"inactive at {_text(causes.inactive[leaf])}"
    rows = [_across("<i>leak</i>" if leaf is LEAK else f"<b>{_text(leaf)}</b>"), _across(_small(note))]
    kept = largest([push.strength for push in pushes], _STATES)
    for push in map(pushes.__getitem__, kept):
        rows.append(_bar("&#160;" if push.state is None else _text(push.state), push.strength))
        if len(causes.levels) > 2:
            levels = [at + 1 for at in largest(push.levels[1:], 3)]
            spread = (f"{_text(causes.levels[at])} {escape(percent(push.levels[at]))}" for at in levels)
            rows.append(_across(_small(", ".join(spread) + ", …" * (len(causes.levels) > 4))))
    return rows + [_across(_small(f"and {len(pushes) - len(kept):,} weaker"))] * (len(pushes) > len(kept))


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


def _text(label: object) -> str:
    """Text for an HTML-like label, in which Graphviz still expands escapes such as \\N."""
    return escape(shown(label, 40)).replace("\\", "\\\\").replace("]", "&#93;")


def _small(markup: str) -> str:
    return f'<font point-size="9" color="{GREY}">{markup}</font>'


def _across(markup: str) -> str:
    return f'<td colspan="3">{markup}</td>'


def _table(rows: Iterable[str], attributes: str = 'cellpadding="1"') -> str:
    return f'<<table border="0" cellspacing="0" {attributes}>{"".join(f"<tr>{row}</tr>" for row in rows)}</table>>'


def _bars(marginal: Mapping[Label, float]) -> list[str]:
    states, chances = list(marginal), list(marginal.values())
    kept = largest(chances, _STATES)
    rows = [_bar(_text(states[at]), chances[at]) for at in kept]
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
