"""`natbn query`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import natbn
from natbn.cli import options
from natbn.cli.console import check_output, emit, wants_json
from natbn.drawing.text import posterior_bars
from natbn.drawing.words import shown
from natbn.inference.exact.plans import MEMORY_LIMIT


def run(
    model: options.ModelFile,
    evidence: Annotated[
        list[str] | None, Argument(metavar="NAME=STATE", help="What is observed: a state, or a raw number.")
    ] = None,
    targets: Annotated[
        list[str] | None,
        Option("--target", "-t", metavar="NAME", help="A variable to report. Repeatable.", show_default="all others"),
    ] = None,
    do: options.Do = None,
    output: Annotated[Path | None, options.output("the answer to a file")] = None,
    as_json: options.Json = False,
    method: options.Method = "exact",
    samples: Annotated[int, Option(help="The draws of --method sample.")] = 100_000,
    seed: options.Seed = 0,
    memory_limit: options.MemoryLimit = MEMORY_LIMIT,
) -> None:
    """Give posteriors under evidence."""
    check_output(output, model)
    net = natbn.load(model)
    observed, forced = options.assignments(net.model, evidence), options.assignments(net.model, do)
    posterior = net.query(
        observed, targets=targets, do=forced, method=method, samples=samples, seed=seed, memory_limit=memory_limit
    )
    given, effective = posterior.evidence, posterior.effective_samples
    marginals = {name: posterior[name] for name in posterior if targets or name not in given}
    errors = None if effective is None else {name: posterior.standard_error(name) for name in marginals}
    if wants_json(as_json, output):
        answer = {
            "evidence": {name: given[name] for name in observed},
            "do": {name: given[name] for name in forced},
            "log_evidence": posterior.log_evidence,
            "posteriors": marginals,
        }
        emit(answer | ({"standard_errors": errors, "effective_samples": effective} if errors else {}), output)
        return
    lines = []
    if given:
        facts = ", ".join(f"{'do ' * (name in forced)}{shown(name)} = {shown(state)}" for name, state in given.items())
        lines.append(f"Given {facts}" + f" (log evidence {posterior.log_evidence:.4f})" * bool(observed))
    if effective is not None:
        lines.append(f"Estimated from {effective:,.0f} effective samples, with standard errors")
    emit("\n".join([*lines, posterior_bars(marginals, errors)]), output)
