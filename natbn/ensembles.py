"""The `Ensemble` that users hold, and `load`, which opens either that or a network."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from numbers import Real
from typing import Any, Self

from numpy.typing import NDArray

from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.errors import NatbnError, check_choice
from natbn.files import PathLike
from natbn.inference import imputation, mixtures
from natbn.inference.analysis.diagnosing import Diagnosing
from natbn.inference.analysis.explanations import Explanations, by_queries, checked_count, with_posteriors
from natbn.inference.analysis.rankings import Ask
from natbn.inference.compiled import Compiled
from natbn.inference.exact.plans import MEMORY_LIMIT, Planner
from natbn.inference.limits import LOG_TOLERANCE, TOLERANCE, Limits
from natbn.inference.mixed_rows import MixedRows
from natbn.inference.numbers import check_numbers, with_numbers
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Evidence, Likelihoods, read_question
from natbn.inference.results import likeliest_states
from natbn.model.labels import Label
from natbn.model.mixture import Mixture
from natbn.model.model import Model
from natbn.network import Network
from natbn_core.arrays import Floats


class Ensemble(Diagnosing):
    """An even mixture of networks that share their variables, states and bins.

    Its methods are those of a `Network`, and weigh each member by its likelihood of the evidence. It is immutable,
    picklable and safe to query from many threads.
    """

    def __init__(self, members: Iterable[Network]) -> None:
        networks = list(members) if isinstance(members, Iterable) else [members]
        if not isinstance(members, Iterable) or not all(isinstance(member, Network) for member in networks):
            raise NatbnError("an Ensemble takes a list of networks; natbn.ensemble(data) learns one from a table")
        self._mixture, self._members = Mixture(member.model for member in networks), tuple(networks)

    @classmethod
    def from_mixture(cls, mixture: Mixture) -> Self:
        """The ensemble of a mixture value."""
        ensemble = cls.__new__(cls)
        ensemble._mixture, ensemble._members = mixture, tuple(map(Network.from_model, mixture.members))
        return ensemble

    @property
    def mixture(self) -> Mixture:
        """The ensemble as a plain value."""
        return self._mixture

    @property
    def members(self) -> list[Network]:
        """The networks."""
        return list(self._members)

    @property
    def typical(self) -> Network:
        """The member whose arcs differ least from those of the others."""
        return self._members[self._mixture.typical]

    @property
    def strength(self) -> dict[tuple[str, str], float]:
        """The share of the members that join two variables, under both orders of each pair, strongest first."""
        names = self._first.names
        return {(names[one], names[other]): share for (one, other), share in self._mixture.shares.items()}

    @property
    def variables(self) -> list[str]:
        """The variables' names."""
        return self._members[0].variables

    @property
    def n_parameters(self) -> int:
        """The free parameters of all members."""
        return sum(member.n_parameters for member in self._members)

    @property
    def learning(self) -> dict[str, Any]:
        """The settings that learned or fitted this ensemble."""
        return deepcopy(self._mixture.info.get("learning", {}))

    def states(self, variable: str) -> list[Label]:
        """A variable's states, in their listed order."""
        return self._members[0].states(variable)

    def cuts(self, variable: str) -> list[float] | None:
        """Where a numeric variable's bins meet, or None if it is a category."""
        return self._members[0].cuts(variable)

    @property
    def _first(self) -> Model:
        return self._mixture.members[0]

    @property
    def _planners(self) -> list[Planner]:
        return [member._planner for member in self._members]

    @property
    def _compiled(self) -> Compiled:
        return self._members[0]._compiled

    def _ask(self, limits: Limits) -> Ask:
        return lambda question: mixtures.marginals(self._planners, question, "auto", None, limits)

    def _rows(self, dataset: Dataset, limits: Limits) -> MixedRows:
        return MixedRows([member._compiled for member in self._members], dataset.codes, limits)

    def query(
        self,
        evidence: Evidence | None = None,
        *,
        targets: Iterable[str] | None = None,
        likelihoods: Likelihoods | None = None,
        do: Evidence | None = None,
        method: str = "auto",
        tolerance: float = TOLERANCE,
        samples: int | None = None,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Posterior:
        """As `Network.query`. `samples` and `memory_limit` hold for each member."""
        question = read_question(self._first, evidence, targets, likelihoods, do)
        limits = Limits.checked(tolerance, memory_limit, seed, threads)
        return mixtures.marginals(self._planners, question, method, samples, limits)

    def joint(
        self,
        variables: Iterable[str],
        evidence: Evidence | None = None,
        *,
        do: Evidence | None = None,
        tolerance: float = TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Floats:
        """As `Network.joint`."""
        question = read_question(self._first, evidence, variables, do=do)
        return mixtures.joint(self._planners, question, Limits.checked(tolerance, memory_limit, seed, threads))

    def explanations(
        self,
        evidence: Evidence | None = None,
        k: int = 5,
        *,
        variables: Iterable[str] | None = None,
        tolerance: float = LOG_TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Explanations:
        """As `Network.explanations`. They are found by a search of queries, which proves them for a few `variables`."""
        question, ask = (
            read_question(self._first, evidence, variables),
            self._ask(Limits.checked(tolerance, memory_limit, seed, threads)),
        )
        found = by_queries(self._compiled, ask, question, checked_count(question, k))
        return with_posteriors(self._first, ask, question, found)

    def sample(
        self,
        n: int,
        *,
        evidence: Evidence | None = None,
        do: Evidence | None = None,
        numbers: bool = False,
        seed: int | None = None,
        threads: int | None = None,
        tolerance: float = TOLERANCE,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Dataset:
        """As `Network.sample`."""
        question = read_question(self._first, evidence, do=do)
        check_numbers(self._first.variables if numbers else ())
        records = mixtures.draws(self._planners, question, n, Limits.checked(tolerance, memory_limit, seed, threads))
        return with_numbers(records, question.numbers, drawn=True, seed=seed) if numbers else records

    def log_likelihood(
        self,
        data: Data,
        *,
        unknown: str = "error",
        absent: str = "error",
        tolerance: float = LOG_TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Floats:
        """As `Network.log_likelihood`."""
        limits = Limits.checked(tolerance, memory_limit, seed, threads)
        dataset = as_dataset(data, self._first.variables, unknown=unknown, absent=absent)
        return self._rows(dataset, limits).log_likelihood()

    def predict_proba(
        self,
        data: Data,
        target: str,
        *,
        unknown: str = "error",
        absent: str = "error",
        tolerance: float = TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Floats:
        """As `Network.predict_proba`."""
        position, limits = self._first.position(target), Limits.checked(tolerance, memory_limit, seed, threads)
        dataset = as_dataset(data, self._first.variables, unknown=unknown, absent=absent, ignore=[target])
        return self._rows(dataset, limits).posteriors(position)

    def predict(
        self,
        data: Data,
        target: str,
        *,
        unknown: str = "error",
        absent: str = "error",
        tolerance: float = TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> NDArray[Any]:
        """As `Network.predict`."""
        limits = Limits(tolerance, memory_limit, seed, threads)._asdict()
        posteriors = self.predict_proba(data, target, unknown=unknown, absent=absent, **limits)
        return likeliest_states(self.states(target), posteriors)

    def impute(
        self,
        data: Data,
        *,
        method: str = "marginal",
        numbers: bool = False,
        seed: int | None = 0,
        unknown: str = "error",
        absent: str = "error",
        tolerance: float = TOLERANCE,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Dataset:
        """As `Network.impute`, but by default one cell at a time, which is exact.

        "joint" gives the likeliest of the members' own answers, so a row with several gaps counts as `estimated`.
        """
        check_choice("method", method, imputation.METHODS)
        limits = Limits.checked(tolerance, memory_limit, seed, threads)
        dataset = as_dataset(data, self._first.variables, unknown=unknown, absent=absent)
        dataset = dataset._with(variables=self._first.variables)
        return imputation.imputed(self._rows(dataset, limits), dataset, method, numbers, seed)

    def save(self, path: PathLike) -> None:
        """Write the ensemble, whole or not at all, to a .json or .json.gz file."""
        from natbn.formats import write_model

        write_model(self._mixture, path)

    def explain(self, variables: Iterable[str] | None = None) -> str:
        """The strengths of the arcs, and the `typical` member in words."""
        from natbn.drawing.mixtures import explain

        return explain(self._mixture, variables)

    def __repr__(self) -> str:
        from natbn.drawing.mixtures import summary

        return f"<Ensemble: {summary(self._mixture)}>"

    def __eq__(self, other: object) -> bool:
        return self._mixture == other._mixture if isinstance(other, Ensemble) else NotImplemented

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).from_mixture, (self._mixture,)


def load(path: PathLike) -> Network | Ensemble:
    """Read a network or an ensemble, in the format that the extension names."""
    from natbn.formats import read_model

    found = read_model(path)
    return Ensemble.from_mixture(found) if isinstance(found, Mixture) else Network.from_model(found)


def typical_of(model: Network | Ensemble) -> Network:
    """A network itself, or an ensemble's `typical` member."""
    if not isinstance(model, Network | Ensemble):
        raise NatbnError(f"the network is a {type(model).__name__}; give a Network, as from natbn.learn or natbn.load")
    return model.typical if isinstance(model, Ensemble) else model


def arc_shares(net: Network | Ensemble, strengths: Any) -> dict[tuple[int, int], float] | None:
    """By position, the strengths of a dict by arc or of a bootstrap, or else an ensemble's own."""
    if strengths is None:
        return net.mixture.shares if isinstance(net, Ensemble) else None
    by_arc, position, shares = getattr(strengths, "strength", strengths), typical_of(net).model.position, {}
    if not isinstance(by_arc, Mapping):
        raise NatbnError(f"strengths is a {type(by_arc).__name__}; give a dict by arc, or what bootstrap returns")
    for arc, share in by_arc.items():
        if not (isinstance(arc, tuple) and len(arc) == 2 and isinstance(share, Real) and 0 <= float(share) <= 1):
            raise NatbnError(f"strengths holds {arc!r}: {share!r}; give each (parent, child) a share from 0 to 1")
        shares[position(arc[0]), position(arc[1])] = float(share)
    return shares
