"""From a CSV file to encoded records, and on to a network of tables."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import natbn
from bench.harness import Row, best_time
from bench.outside import run_pybnesian

PYBNESIAN = """
import json, sys, time
import pandas as pd
import pybnesian as pbn

start = time.perf_counter()
frame = pd.read_csv(sys.argv[1], dtype="category")
for name in frame:
    frame[name] = frame[name].cat.rename_categories(pd.Index(map(str, frame[name].cat.categories), object))
empty = pbn.DiscreteBN(list(frame.columns))
pbn.GreedyHillClimbing().estimate(pbn.ArcOperatorSet(), pbn.BDe(frame, 1), empty).fit(frame)
print(json.dumps(time.perf_counter() - start))
"""


def run(data: Path, rows: int = 1_000_000) -> Iterator[Row]:
    """Both sides read the same file of labels, from the page cache."""
    workload = f"alarm, {rows:,} rows"
    with TemporaryDirectory() as folder:
        path = Path(folder, "alarm.csv")
        natbn.load(data / "networks" / "alarm.bif").sample(rows, seed=1).save(path)
        if find_spec("pandas"):
            import pandas as pd

            peer = best_time(lambda: pd.read_csv(path, dtype="category"), budget=4)
            yield Row("Read a CSV file", workload, best_time(lambda: natbn.read_table(path), budget=4), "pandas", peer)
        peer = run_pybnesian(PYBNESIAN, path)
        if peer is not None:
            seconds = best_time(lambda: natbn.learn(path, score="bdeu", search="hill-climb", threads=1), budget=4)
            yield Row("CSV file to a network of tables", workload, seconds, "pandas and PyBNesian", peer)
