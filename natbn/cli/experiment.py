"""`natbn experiment`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from natbn.cli import options
from natbn.cli.console import check_output, emit, wants_json


def run(
    output: Annotated[Path | None, options.output("the report to a file")] = None,
    as_json: options.Json = False,
    networks: Annotated[int, Option(help="Source networks.")] = 30,
    variables: Annotated[int, Option(min=3, help="Variables in each.")] = 80,
    max_parents: Annotated[int, Option(help="Parents of a source's widest families.")] = 12,
    extra_arcs: Annotated[float, Option(help="The fraction of arcs beyond a polytree's.")] = 0.05,
    records: Annotated[int, Option(help="Records to learn from.")] = 5000,
    queries: Annotated[int, Option(help="Queries of each network.")] = 10,
    score: options.Score = "bayes",
    search: options.Search = "order",
    seed: options.Seed = 0,
    threads: Annotated[int, Option(help="Threads to learn with.")] = 1,
) -> None:
    """Repeat the experiment of Xiang and Sun on random NAT networks."""
    from natbn.evaluation.experiment import experiment

    check_output(output)
    report = experiment(
        networks,
        variables=variables,
        max_parents=max_parents,
        extra_arcs=extra_arcs,
        records=records,
        queries=queries,
        score=score,
        search=search,
        seed=seed,
        threads=threads,
        progress=sys.stderr.isatty(),
    )
    emit(report.to_dict() if wants_json(as_json, output) else str(report), output)
