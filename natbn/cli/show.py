"""`natbn show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import natbn
from natbn.cli import options
from natbn.cli.console import check_output, emit, wants_json
from natbn.cli.results import strengths
from natbn.ensembles import Ensemble, typical_of
from natbn.errors import NatbnError
from natbn.inference.limits import TOLERANCE


def run(
    model: options.ModelFile,
    variables: Annotated[list[str] | None, Argument(help="Explain these in full, or draw one's gate tree.")] = None,
    output: Annotated[Path | None, options.output("a picture (.svg, .png or .dot), or the text (.txt)")] = None,
    as_json: options.Json = False,
    evidence: options.Evidence = None,
    bars: Annotated[bool, Option("--bars", help="Draw each variable's distribution, even without evidence.")] = False,
    do: options.Do = None,
    method: options.Method = "auto",
    tolerance: options.Tolerance = TOLERANCE,
) -> None:
    """Explain a network in words, or draw it."""
    as_json = wants_json(as_json, output)
    picture = None if as_json or output is None or output.suffix.lower() == ".txt" else output
    check_output(output, model, format_of=natbn.plot.Diagram.format_of if picture else None)
    posteriors = bool(evidence or do or bars)
    if posteriors and (variables or not picture):
        raise NatbnError("posteriors are drawn on the whole network: give -o a picture's name, or use natbn query")
    net = natbn.load(model)
    if as_json:
        from natbn.drawing.facts import facts

        found = facts(typical_of(net).model, variables)
        if isinstance(net, Ensemble):
            found |= {"learning": net.learning, "member": net.mixture.typical, "strengths": strengths(net.strength)}
        emit(found, output)
    elif not picture:
        emit(net.explain(variables), output)
    elif variables:
        if len(variables) > 1:
            raise NatbnError(f"a picture holds one gate tree, but {len(variables)} variables are named; name one")
        natbn.plot.nat(net, variables[0]).save(picture)
    elif posteriors:
        observed, forced = (
            options.assignments(typical_of(net).model, evidence),
            options.assignments(typical_of(net).model, do),
        )
        natbn.plot.network(net, evidence=observed, do=forced, method=method, tolerance=tolerance).save(picture)
    else:
        natbn.plot.network(net).save(picture)
