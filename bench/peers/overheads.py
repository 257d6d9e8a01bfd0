"""What importing costs, and what each build of the kernels reaches."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Row

_IMPORT = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
_JOB = """
import sys
from pathlib import Path
import natbn
from bench.harness import best_time, public_network
from bench.rivals import fresh
from bench.sources import recovery_task

andes = public_network(Path(sys.argv[1]), "andes")
records, train, evidence = andes.sample(5000, seed=1), recovery_task(1)[1], {{andes.variables[-1]: "true"}}
print(best_time(lambda: {}))
"""
JOBS = {
    ("Hill climbing, BDeu", "andes"): 'natbn.learn(fresh(records), score="bdeu", search="hill-climb", threads=1)',
    ("Default learner", "80 variables"): "natbn.learn(fresh(train), threads=1)",
    ("All marginals", "andes"): "andes.query(evidence)",
    ("Sample 100,000 rows", "andes"): "andes.sample(100_000, seed=1, threads=1)",
}


def _printed(script: str, *arguments: object, **environment: str) -> float:
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True, env=os.environ | environment).stdout)


def run(data: Path) -> Iterator[Row]:
    pairs = [[_printed(_IMPORT.format(name)) for name in ("natbn", "numpy")] for _ in range(10)]
    ours, numpy = map(min, zip(*pairs, strict=True))
    yield Row("Import", "natbn", ours, "NumPy alone", numpy, f"{ours / numpy:.2f}× NumPy's time")
    for (job, workload), call in JOBS.items():
        best, *slower = (_printed(_JOB.format(call), data, NATBN_CPU=path) for path in ("avx512", "avx2", "portable"))
        yield Row(
            job, workload, best, note="AVX2 takes {:.1f}× as long, portable {:.1f}×".format(*(t / best for t in slower))
        )
