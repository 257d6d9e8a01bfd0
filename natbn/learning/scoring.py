"""`score`: a network's own arcs and trees under any of the scores."""

from collections.abc import Mapping
from math import fsum
from typing import NamedTuple

from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.data.records import is_complete, records_of
from natbn.errors import DataError, NatbnError, check_choice, check_positive
from natbn.families.nats import NatSearch, check_nat_size
from natbn.model.model import Model
from natbn.network import Network
from natbn.parallel import Workers
from natbn.scores import SCORES, Score
from natbn.scores.base import NatScore, Parts, Settings, converged
from natbn_core.nat.values import FittedNat


class NetworkScore(NamedTuple):
    """A score in natural logarithms. `families` has the same four figures for each variable."""

    total: float
    likelihood: float
    local_prior: float
    global_prior: float
    families: Mapping[str, Parts]


def model_of(net: Network, name: str = "net") -> Model:
    """The model of an argument that must be a network."""
    if not isinstance(net, Network):
        raise NatbnError(f"{name} is a {type(net).__name__}; give a Network, such as natbn.load or natbn.learn returns")
    return net.model


def checked_settings(score: str, ess: float, prior: float | None, arc_prior: float | None) -> Settings:
    """A score's options, refused before any data is read if they make no sense."""
    check_choice("score", score, SCORES)
    settings = Settings(
        check_positive("ess", ess),
        None if prior is None else check_positive("prior", prior),
        None if arc_prior is None else check_positive("arc_prior", arc_prior),
    )
    for name, value in settings._asdict().items():
        if value is not None and not (1e-100 if name == "arc_prior" else 1e-9) <= value <= 1e9:
            raise NatbnError(f"{name} is {value!r}; it must lie between 1e-9 and 1e9")
    if settings.ess != 1 and score != "bdeu":
        raise NatbnError(f"ess is {ess!r}, but only the score 'bdeu' has one; choose that, or give prior in its place")
    return settings


def scorer(name: str, dataset: Dataset, settings: Settings, workers: Workers, *, merge: bool = True) -> Score:
    """A score on complete data."""
    sizes = [len(variable) for variable in dataset.variables]
    return SCORES[name](records_of(dataset, workers, merge=merge), sizes, settings)


def given_nat(score: NatScore, model: Model, child: int) -> tuple[NatSearch, FittedNat]:
    """A network's own NAT, refitted to a score's records."""
    *sizes, n_levels = model.shape(child)
    check_nat_size(model.names[child], sizes, n_levels)
    search = score.tree_search(model.parents[child], child)
    return search, converged(search, search.refitted(FittedNat.of_gates(*model.gates[child]), regraded=True))


def score_model(score: Score, model: Model, workers: Workers) -> NetworkScore:
    """A score for tables takes a NAT as the table of the same parents."""

    def of_family(child: int) -> Parts:
        if not isinstance(score, NatScore) or child not in model.gates or len(model.variables[child]) == 1:
            return score.table(model.parents[child], child)
        return score.nat(*given_nat(score, model, child), model.gates[child].has_leak)

    children = range(len(model.names))
    families = workers.map(of_family, children) if model.gates else list(map(of_family, children))
    whole = Parts(*map(fsum, zip(*families, strict=True)))
    return NetworkScore(whole.total, *whole, dict(zip(model.names, families, strict=True)))


def score(
    net: Network,
    data: Data,
    *,
    score: str = "bayes",
    ess: float = 1.0,
    prior: float | None = None,
    arc_prior: float | None = None,
    threads: int | None = None,
) -> NetworkScore:
    """The score of a network's own arcs and trees on complete data, whole and by family."""
    settings, model = checked_settings(score, ess, prior, arc_prior), model_of(net)
    if prior is not None and not SCORES[score].has_prior:
        raise NatbnError(f"prior is {prior!r}, but the score {score!r} does not use one; leave it out")
    dataset = as_dataset(data, model.variables, merge_large=True)
    if not is_complete(dataset):
        name = dataset.names[int(dataset.codes.min(axis=0).argmin())]
        raise DataError(
            f"column {name!r} has missing cells, and a score needs complete records; "
            "fill them with net.impute, or use net.log_likelihood"
        )
    with Workers(threads) as workers:
        return score_model(scorer(score, dataset, settings, workers, merge=False), model, workers)
