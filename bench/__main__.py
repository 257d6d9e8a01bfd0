"""Time natbn beside the installed peers: `python -m bench DATA [AREA ...] [--write docs/benchmarks.md]`."""

import argparse
import os
from importlib import import_module
from pathlib import Path

AREAS = {
    "tables": "Learning tables",
    "quality": "The default learner",
    "search": "Threads, and a limit on queries",
    "ablation": "What each stage is for",
    "noise": "Noise",
    "ordered": "Ordered states",
    "scaling": "Growth of time and memory",
    "inference": "Inference and sampling",
    "estimates": "Estimates",
    "diagnosis": "Diagnosis",
    "analysis": "Analysis and updating",
    "experiment": "The experiment of Xiang and Sun",
    "compression": "Compression",
    "em": "Missing cells",
    "resampling": "Resampling",
    "ensembles": "Ensembles",
    "imputers": "Imputation and synthetic numbers",
    "classifiers": "Classification",
    "nml": "NML",
    "data": "Reading tables",
    "formats": "Reading models",
    "overheads": "Start-up and CPU paths",
}
HEADER = "| Job | Workload | natbn | Peer | Peer's time | Peer ÷ natbn | Notes |\n|---|---|--:|---|--:|--:|---|"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def table(area: str, data: Path) -> str:
    """An area's rows as Markdown, printed as they come."""
    lines = [HEADER]
    print(f"\n## {AREAS[area]}\n\n{HEADER}", flush=True)
    for row in import_module(f"bench.peers.{area}").run(data):
        ratio = f"{float(f'{row.peer_seconds / row.seconds:.3g}'):,g}" if row.peer_seconds else ""
        cells = [row.job, row.workload, duration(row.seconds), row.peer, duration(row.peer_seconds), ratio, row.note]
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds networks/, density/ and tables/")
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"by default all of: {', '.join(AREAS)}")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="replace these areas' tables in a Markdown page")
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(AREAS):
        parser.error(f"no area is called {', '.join(sorted(unknown))}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    from natbn_core.common.cpu import cpu_path

    print(f"Kernels: {cpu_path()}")
    for area in arguments.areas or AREAS:
        rows = table(area, arguments.data)
        if arguments.write:
            before, start, rest = arguments.write.read_text().partition(f"<!-- {area} -->")
            _, end, after = rest.partition(f"<!-- end of {area} -->")
            if not end:
                parser.error(f"{arguments.write} has no place marked for {area}")
            arguments.write.write_text(f"{before}{start}\n{rows}\n{end}{after}")


if __name__ == "__main__":
    main()
