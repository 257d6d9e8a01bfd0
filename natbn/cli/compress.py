"""`natbn compress`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import natbn
from natbn.cli import options
from natbn.cli.console import check_output, emit
from natbn.ensembles import Ensemble
from natbn.formats import format_of, mixture_format_of
from natbn.words import aligned, shortener


def run(
    model: options.ModelFile,
    output: Annotated[Path | None, options.output("the compressed network")] = None,
    as_json: options.Json = False,
    tolerance: Annotated[float, Option(help="How far any cell of a table may move.")] = 0.01,
    every: Annotated[bool, Option("--all", help="Convert every table of several parents, however far.")] = False,
    local: Annotated[str, Option(help="nat or noisy-max.")] = "nat",
    seed: options.Seed = 0,
    threads: options.Threads = None,
) -> None:
    """Turn tables into their nearest NATs, and report how near those are."""
    before = natbn.load(model)
    check_output(output, model, format_of=mixture_format_of if isinstance(before, Ensemble) else format_of)
    after = natbn.compress(before, tolerance=None if every else tolerance, local=local, seed=seed, threads=threads)
    if output is not None:
        after.save(output)
    members = after.members if isinstance(after, Ensemble) else [after]
    fits = {
        f"{name} (member {at})" if isinstance(after, Ensemble) else name: {
            "nat": isinstance(net.family(name), natbn.Nat),
            **fit._asdict(),
        }
        for at, net in enumerate(members)
        for name, fit in net.compression.items()
    }
    if as_json:
        emit({"parameters_before": before.n_parameters, "parameters": after.n_parameters, "families": fits})
        return
    short = shortener(fits)
    rows = [
        [short(name), "NAT" if fit["nat"] else "table", *(f"{fit[key]:.4f}" for key in ("kl", "ed", "worst"))]
        for name, fit in fits.items()
    ]
    lines = (
        aligned([["variable", "now a", "KL", "ED", "worst cell"], *rows], right=[2, 3, 4], indent="") if rows else []
    )
    total = f"{sum(fit['nat'] for fit in fits.values()):,} of {len(fits):,} tables of several parents became NATs"
    emit("\n".join([*lines, f"{total}; {before.n_parameters:,} parameters became {after.n_parameters:,}"]))
