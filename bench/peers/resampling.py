"""Bootstrap runs of hill climbing with BDeu(1) on alarm."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import natbn
from bench.harness import Row, best_time
from bench.outside import run_r

_BNLEARN = """
if (!requireNamespace("bnlearn", quietly = TRUE)) { cat("null\\n"); quit() }
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1], colClasses = "factor")
options <- list(score = "bde", iss = 1)
runs <- as.integer(arguments[2])
time <- system.time(bnlearn::boot.strength(rows, R = runs, algorithm = "hc", algorithm.args = options))
cat(time[["elapsed"]], "\\n")
"""


def run(data: Path, runs: int = 100) -> Iterator[Row]:
    records = natbn.load(data / "networks" / "alarm.bif").sample(5000, seed=0)
    seconds = best_time(lambda: natbn.bootstrap(records, runs, search="hill-climb", score="bdeu", threads=1), 2)
    with TemporaryDirectory() as folder:
        records.save(path := Path(folder, "alarm.csv"))
        peer_seconds = run_r(_BNLEARN, path, runs)
    yield Row(f"Bootstrap, {runs} runs", "alarm, 5,000 rows", seconds, "bnlearn" if peer_seconds else "", peer_seconds)
