"""`natbn query`."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import natbn
from natbn.cli import options
from natbn.cli.console import check_output, emit, wants_json
from natbn.drawing.text import posterior_bars
from natbn.ensembles import Ensemble, typical_of
from natbn.errors import NatbnError
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.limits import TOLERANCE, Limits
from natbn.inference.posterior import Posterior
from natbn.inference.results import errors_of
from natbn.network import Network
from natbn.words import whole
from natbn_core.arrays import Floats


def run(
    model: options.ModelFile,
    evidence: options.Observed = None,
    targets: Annotated[
        list[str] | None,
        Option("--target", "-t", metavar="NAME", help="A variable to report. Repeatable.", show_default="all others"),
    ] = None,
    joint: Annotated[bool, Option("--joint", help="Give the targets' joint posterior.")] = False,
    do: options.Do = None,
    output: Annotated[Path | None, options.output("the answer to a file")] = None,
    as_json: options.Json = False,
    method: options.Method = "auto",
    tolerance: options.Tolerance = TOLERANCE,
    samples: Annotated[int | None, Option(help="Stop an estimate after about so many draws.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    memory_limit: options.MemoryLimit = MEMORY_LIMIT,
) -> None:
    """Give posteriors under evidence."""
    check_output(output, model)
    net = natbn.load(model)
    observed, forced = (
        options.assignments(typical_of(net).model, evidence),
        options.assignments(typical_of(net).model, do),
    )
    limits = Limits(0 if joint and method == "exact" else tolerance, memory_limit, seed, threads)._asdict()
    if not joint:
        posterior = net.query(observed, targets=targets, do=forced, method=method, samples=samples, **limits)
        answer, text = _marginals(posterior, list(observed), list(forced), everyone=bool(targets))
    elif targets and method in ("auto", "exact") and samples is None:
        answer, text = _joint(net, targets, net.joint(targets, observed, do=forced, **limits))
    else:
        raise NatbnError("--joint needs --target for each of its variables, and takes no --samples or --method sample")
    emit(answer if wants_json(as_json, output) else text, output)


def _marginals(
    posterior: Posterior, observed: list[str], forced: list[str], everyone: bool
) -> tuple[dict[str, Any], str]:
    """The answer as JSON and as text. Unless it is for `everyone`, variables of a known state are left out."""
    given = posterior.evidence
    marginals = {name: posterior[name] for name in posterior if everyone or isinstance(given.get(name, []), list)}
    errors = None if posterior.exact else {name: posterior.standard_error(name) for name in marginals}
    answer = {
        "evidence": {name: given[name] for name in observed},
        "do": {name: given[name] for name in forced},
        "log_evidence": posterior.log_evidence,
        "exact": posterior.exact,
        "posteriors": marginals,
    }
    lines = []
    if given:
        states = {name: own if isinstance(own, list) else [own] for name, own in given.items()}
        facts = ", ".join(
            f"{'do ' * (name in forced)}{whole(name)} = {' or '.join(map(whole, own))}" for name, own in states.items()
        )
        error = "" if posterior.exact else f" ± {posterior.log_evidence_error:.4f}"
        lines.append(f"Given {facts}" + f" (log evidence {posterior.log_evidence:.4f}{error})" * bool(observed))
    if not posterior.exact:
        answer |= {
            "standard_errors": errors,
            "log_evidence_error": posterior.log_evidence_error,
            "effective_samples": posterior.effective_samples,
            "method": posterior.method,
        }
        worth = f" from {posterior.effective_samples:,.0f} effective samples" if posterior.effective_samples else ""
        lines.append(f"Estimated{worth} by {posterior.method}, with standard errors")
    return answer, "\n".join([*lines, posterior_bars(marginals, errors)])


def _joint(net: Network | Ensemble, targets: list[str], chances: Floats) -> tuple[dict[str, Any], str]:
    states, errors = [net.states(name) for name in targets], errors_of(chances)
    answer = {"variables": dict(zip(targets, states, strict=True)), "exact": errors is None, "joint": chances.tolist()}
    title, cells = ", ".join(targets), list(product(*states))
    lines = [] if errors is None else ["Estimated, with standard errors"]
    spread = None if errors is None else {title: dict(zip(cells, errors.flat, strict=True))}
    lines.append(posterior_bars({title: dict(zip(cells, np.asarray(chances).flat, strict=True))}, spread))
    return answer | ({} if errors is None else {"standard_errors": errors.tolist()}), "\n".join(lines)
