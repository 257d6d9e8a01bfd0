"""How learning's time and memory grow with each dimension. Each run has a process of its own."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Row

# Writing 5 to clear_refs resets the peak, so that it counts neither the imports nor the input.
_LEARN = """
import json, re, sys, time
from pathlib import Path
import numpy as np
import natbn

def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6

def learn(records):
    Path("/proc/self/clear_refs").write_text("5")
    before, start = megabytes("VmRSS"), time.perf_counter()
    net = natbn.learn(records, threads=1, **options)
    return net, [time.perf_counter() - start, before, megabytes("VmHWM")]

source, rows, options = json.loads(sys.argv[1])
"""
_SAMPLED = """
shape = {"max_parents": 12, "extra_arcs": 0.05, "seed": 1}
source = natbn.load(source) if isinstance(source, str) else natbn.random_network(source, **shape)
net, costs = learn(source.sample(rows, seed=1))
test = source.sample(20_000, seed=2)
print(json.dumps([*costs, source.log_likelihood(test).mean() - net.log_likelihood(test).mean()]))
"""
_SPARSE = """
rng, codes = np.random.default_rng(1), np.empty((rows, source), np.int8, order="F")
for column in codes.T:
    column[:] = rng.random(rows) < 0.01
variables = natbn.Dataset(codes[:1], states={f"V{at + 1}": range(2) for at in range(source)}).variables
net, costs = learn(natbn.Dataset.from_codes(variables, codes))
print(json.dumps([*costs, sum(16 * 2 ** len(net.parents(name)) for name in net.variables) / 1e6]))
"""
SIZES = [(100, 10_000), (300, 10_000), (1_000, 10_000), (100, 100_000), (100, 1_000_000)]


def _measure(script: str, source: int | str, rows: int, **options: str) -> list[float]:
    command = [sys.executable, "-c", _LEARN + script, json.dumps([source, rows, options])]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def run(data: Path) -> Iterator[Row]:
    if sys.platform != "linux":
        return
    alarm = str(data / "networks" / "alarm.bif")
    seconds, before, peak, _ = _measure(_SAMPLED, alarm, 10**6, score="bdeu", search="hill-climb")
    note = f"{(peak - before) / 37:.1f} bytes a cell at the peak, above the imports and the input"
    yield Row("Hill climbing, BDeu", "alarm, 1,000,000 rows", seconds, note=note)
    for score, name, rows in ("bdeu", "BDeu", 20_000), ("bdeu", "BDeu", 100_000), ("k2", "K2", 100_000):
        seconds, before, peak, tables = _measure(_SPARSE, 2_000, rows, score=score, search="hill-climb")
        note = f"peak {peak - before:,.0f} MB above the input, of which the fitted tables take {tables:,.0f} MB"
        yield Row(f"Hill climbing, {name}", f"2,000 binary columns, 1% ones, {rows:,} rows", seconds, note=note)
    for variables, rows in SIZES:
        seconds, _, peak, error = _measure(_SAMPLED, variables, rows)
        note = f"peak {peak:,.0f} MB in all; KL {error:.4f}"
        yield Row("Default learner", f"NAT network, {variables:,} variables, {rows:,} rows", seconds, note=note)
