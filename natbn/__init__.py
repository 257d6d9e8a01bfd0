"""Learn and query discrete Bayesian networks of tables and NATs (non-impeding noisy-AND trees)."""

from importlib import import_module
from typing import TYPE_CHECKING

from natbn.errors import DataError, FormatError, ImpossibleEvidence, NatbnError, TooLarge
from natbn.model.families import Nat, Table
from natbn.model.tree import LEAK, Gate, count_nats, direct, dual, enumerate_nats

if TYPE_CHECKING:
    from natbn import estimators as estimators
    from natbn import nml as nml
    from natbn import plot as plot
    from natbn.data.dataset import Dataset, read_table
    from natbn.ensembles import Ensemble, load
    from natbn.evaluation.comparison import compare
    from natbn.evaluation.ensembles import ensemble
    from natbn.evaluation.resampling import bootstrap, cross_validate
    from natbn.evaluation.sources import random_network
    from natbn.inference.posterior import Posterior
    from natbn.inference.results import Estimates, Explanation
    from natbn.learning.compression import compress
    from natbn.learning.parameters import fit
    from natbn.learning.scoring import score
    from natbn.learning.structure import learn
    from natbn.learning.updating import update
    from natbn.network import Network, from_pgmpy, from_pyagrum
    from natbn.reports.page import report

__version__ = "0.1.0"

__all__ = [
    "LEAK",
    "DataError",
    "Dataset",
    "Ensemble",
    "Estimates",
    "Explanation",
    "FormatError",
    "Gate",
    "ImpossibleEvidence",
    "Nat",
    "NatbnError",
    "Network",
    "Posterior",
    "Table",
    "TooLarge",
    "bootstrap",
    "compare",
    "compress",
    "count_nats",
    "cross_validate",
    "direct",
    "dual",
    "ensemble",
    "enumerate_nats",
    "fit",
    "from_pgmpy",
    "from_pyagrum",
    "learn",
    "load",
    "random_network",
    "read_table",
    "report",
    "score",
    "update",
]

# These load on first use, which keeps `import natbn` close to the cost of NumPy alone.
_MODULES = ("nml", "plot", "estimators")
_HOMES = {
    **dict.fromkeys(["Dataset", "read_table"], "data.dataset"),
    **dict.fromkeys(["Network", "from_pgmpy", "from_pyagrum"], "network"),
    **dict.fromkeys(["Ensemble", "load"], "ensembles"),
    **dict.fromkeys(["bootstrap", "cross_validate"], "evaluation.resampling"),
    **dict.fromkeys(["Estimates", "Explanation"], "inference.results"),
    "Posterior": "inference.posterior",
    "compare": "evaluation.comparison",
    "compress": "learning.compression",
    "ensemble": "evaluation.ensembles",
    "fit": "learning.parameters",
    "learn": "learning.structure",
    "random_network": "evaluation.sources",
    "report": "reports.page",
    "score": "learning.scoring",
    "update": "learning.updating",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"natbn.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'natbn' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"natbn.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
