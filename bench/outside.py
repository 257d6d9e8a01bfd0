"""Peers that live in environments of their own: PyBNesian, and R with bnlearn."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any


def run_pybnesian(script: str, *arguments: object, patience: float | None = None) -> Any:
    """The JSON that a script prints last under the Python that NATBN_PYBNESIAN names, or None without one.

    After `patience` seconds it is stopped, with `subprocess.TimeoutExpired`.
    """
    return _run(os.environ.get("NATBN_PYBNESIAN"), script, arguments, patience)


def run_r(script: str, *arguments: object) -> Any:
    """The JSON that a script prints last under NATBN_RSCRIPT or Rscript, or None without either."""
    return _run(os.environ.get("NATBN_RSCRIPT") or shutil.which("Rscript"), script, arguments)


def _run(program: str | None, script: str, arguments: tuple[object, ...], patience: float | None = None) -> Any:
    if program is None:
        return None
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "script")
        path.write_text(script)
        command = [program, str(path), *map(str, arguments)]
        output = subprocess.run(
            command, stdout=subprocess.PIPE, text=True, check=True, env=one_thread, timeout=patience
        ).stdout
    return json.loads(output.splitlines()[-1])
