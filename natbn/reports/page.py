"""`report`: the parts of the page, and the template that joins them."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from natbn.data.dataset import Data
from natbn.drawing.causes import Causes
from natbn.drawing.effects import Draws, Effects, focus_of
from natbn.drawing.phrases import Phrases, distribution, gate_rows, gates_heading
from natbn.ensembles import Ensemble, arc_shares, typical_of
from natbn.errors import ImpossibleEvidence, NatbnError, TooLarge
from natbn.files import PathLike, replacing
from natbn.model.graph import children_of
from natbn.network import Network
from natbn.reports import check_extension
from natbn.reports.graph import inline_svg
from natbn.reports.origin import reading, settings
from natbn.reports.what_if import WhatIf
from natbn.words import Shortener, aligned, counted, largest, percent, points, whole

_DRIVERS, _STATES, _NAME = 10, 8, 100
_LEAST_SHARE = 5e-4  # Of the target's entropy. A variable that tells less is no driver.


def report(
    net: Network | Ensemble,
    path: PathLike,
    *,
    target: str | None = None,
    data: Data | None = None,
    strengths: Any = None,
    threads: int | None = None,
) -> None:
    """Write one HTML file that explains a model, opens offline, and answers what-if questions.

    With a `target`, it ranks that variable's key drivers. With `data`, it tells how the table is read and how well
    held-out records are predicted; it holds none of them. `strengths` is the result of `bootstrap`, or a share for each
    (parent, child). An ensemble shows its own answers and strengths, and the families of its typical member.
    """
    check_extension(path)
    model, shares = typical_of(net).model, arc_shares(net, strengths)
    short, draws = model.shortener(_NAME), Draws(model)
    position = None if target is None else model.position(target)
    with replacing(path) as scratch:
        table = None if data is None else reading(net, data, target, threads)
        drivers = [] if target is None else _drivers(net, target, threads)
        what_if = WhatIf(net, [] if target is None else [target, *(model.names[own.at] for own in drivers)], threads)
        children = children_of(model.parents)
        lone = {at for at, own in enumerate(children) if not own and not model.parents[at]}
        try:
            graph, no_graph = inline_svg(model, shares, lone) if any(children) else "", "There is no arc to draw"
        except NatbnError as error:
            graph, no_graph = "", "It is too large to draw" if isinstance(error, TooLarge) else "Drawing needs Graphviz"
        page = _template().render(
            model=model,
            short=short,
            members=len(net.members) if isinstance(net, Ensemble) else 0,
            target=position,
            focus_of=focus_of,
            drivers=drivers,
            table=table,
            settings=settings(net),
            graph=graph,
            no_graph=no_graph,
            lone=lone,
            shares=shares,
            children=children,
            what_if=what_if,
            phrases=lambda child: Phrases(Effects(draws, child, _STATES), short),
            gates=lambda child: _gates(Causes(model, child), short),
        )
        scratch.write_text(page, encoding="utf-8", newline="\n")


class _Driver(NamedTuple):
    at: int
    share: float
    """Of the target's entropy, what the variable tells."""
    exact: bool
    outcomes: dict[int, list[float]]
    """The target's posterior, given each of the variable's likeliest states."""


def _drivers(net: Network | Ensemble, target: str, threads: int | None) -> list[_Driver]:
    model, gains, drivers = typical_of(net).model, net.information_gain(target, threads=threads), []
    for record in gains.records(_DRIVERS):
        name, outcomes, exact = record["variable"], {}, gains.exact
        if record["share"] < _LEAST_SHARE or record["gain"] < 3 * record.get("standard_error", 0):
            continue
        for state in largest(net.query(targets=[name], threads=threads).probabilities.tolist(), _STATES):
            try:
                found = net.query({name: net.states(name)[state]}, targets=[target], threads=threads)
            except ImpossibleEvidence, TooLarge:
                continue
            outcomes[state], exact = found.probabilities.tolist(), exact and found.exact
        drivers.append(_Driver(model.position(name), record["share"], exact, outcomes))
    return drivers


def _gates(causes: Causes, short: Shortener) -> tuple[str, str]:
    return gates_heading(causes, short), "\n".join(aligned(gate_rows(causes, _STATES, short), indent=""))


@cache
def _template() -> Template:
    page, style, script = (
        files("natbn.reports").joinpath(f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"whole": whole, "percent": percent, "points": points, "counted": counted}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    digest = b64encode(sha256(script.encode()).digest()).decode()
    shared = {"style": style, "script": script, "digest": digest, "distribution": distribution}
    return environment.from_string(page, shared)
