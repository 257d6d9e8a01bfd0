"""`natbn diagnose`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import natbn
from natbn.cli import options
from natbn.cli.console import check_output, emit, say, wants_json
from natbn.drawing.text import posterior_bars
from natbn.ensembles import typical_of
from natbn.errors import NatbnError, TooLarge, check_whole
from natbn.inference.analysis.rankings import Ranking
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.limits import TOLERANCE, Limits
from natbn.network import Network


def run(
    model: options.ModelFile,
    targets: Annotated[
        list[str],
        Option(
            "--target", "-t", metavar="NAME[=STATE]", help="What to diagnose, and its state of interest. Repeatable."
        ),
    ],
    evidence: options.Observed = None,
    candidates: Annotated[
        list[str] | None, Option("--candidate", metavar="NAME", help="A possible test. Repeatable.", show_default="all")
    ] = None,
    costs: Annotated[list[str] | None, Option("--cost", metavar="NAME=COST", help="A test's cost. Repeatable.")] = None,
    top: Annotated[int, Option(help="The length of each list.")] = 10,
    output: Annotated[Path | None, options.output("the diagnosis to a file")] = None,
    as_json: options.Json = False,
    tolerance: options.Tolerance = TOLERANCE,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    memory_limit: options.MemoryLimit = MEMORY_LIMIT,
) -> None:
    """Say which findings moved a target, what to observe next, and which parameters the answer hangs on."""
    check_output(output, model)
    net, top = natbn.load(model), check_whole("--top", top, 1)
    plain, limits = typical_of(net).model, Limits(tolerance, memory_limit, seed, threads)._asdict()
    observed, prices = options.assignments(plain, evidence), options.by_name(costs, "--cost NAME=COST", float)
    states: dict[str, Any] = {}
    for text in targets:
        states |= {text: None} if text in plain.positions or "=" not in text else options.assignments(plain, [text])
    posterior = net.query(observed, targets=list(states), **limits)
    answer: dict[str, Any] = {"evidence": posterior.evidence, "targets": {}}
    blocks = []

    def add(entry: dict[str, Any], key: str, ranking: Ranking) -> None:
        entry[key] = {"exact": ranking.exact, "ranking": ranking.records(top)}
        blocks.append(ranking.table(top))

    if len(states) > 1:
        add(answer, "explanations", net.explanations(observed, top, variables=list(states), **limits))
    for name, state in states.items():
        if isinstance(state, list):
            raise NatbnError(f"the target {name!r} is given the states {state}; give it one")
        errors = None if posterior.exact else {name: posterior.standard_error(name)}
        entry: dict[str, Any] = {"posterior": posterior[name], "standard_errors": errors and errors[name]}
        answer["targets"][name] = entry
        blocks.append(
            "Estimated, with standard errors\n" * bool(errors) + posterior_bars({name: posterior[name]}, errors)
        )
        if observed:
            add(entry, "evidence_impact", net.evidence_impact(name, observed, **limits))
        add(
            entry,
            "information_gain",
            net.information_gain(name, observed, candidates=candidates, costs=prices, **limits),
        )
        if isinstance(net, Network):
            state = max(posterior[name], key=posterior[name].__getitem__) if state is None else state
            try:
                add(entry, "sensitivity", found := net.sensitivity(name, state, observed, memory_limit=memory_limit))
                entry["sensitivity"]["state"] = found.state
            except TooLarge:
                say(f"note: the sensitivity of {name!r} is left out, as exact derivatives do not fit --memory-limit")
    emit(answer if wants_json(as_json, output) else "\n\n".join(blocks), output)
