"""Loading networks from BIF files that are not compressed, which every peer can read."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import natbn
from bench.harness import Row, best_time


def _loaders() -> dict[str, Callable[[str], object]]:
    loaders = {}
    with suppress(ImportError):
        loaders["pyAgrum"] = import_module("pyagrum").loadBN
    with suppress(ImportError):
        loaders["causal-hub"] = import_module("causal_hub.models").CatBN.from_bif_file
    return loaders


def run(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        for name in ("alarm", "andes", "link", "munin1"):
            source, path = next((data / "networks").glob(f"{name}.bif*")), Path(folder, f"{name}.bif")
            path.write_bytes(gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes())
            seconds = best_time(partial(natbn.load, path))
            for peer, load in _loaders().items():
                yield Row("Load BIF", name, seconds, peer, best_time(partial(load, str(path))))
