"""The `Network` that users hold: a thin front over the model, inference and formats."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from natbn.data.bins import declared_variables
from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.errors import NatbnError, check_choice, check_positive, listing
from natbn.files import PathLike
from natbn.inference import answers, imputation
from natbn.inference.analysis import explanations
from natbn.inference.analysis.diagnosing import Diagnosing
from natbn.inference.analysis.explanations import Explanations
from natbn.inference.analysis.rankings import Ask
from natbn.inference.analysis.sensitivity import Differentiator, Sensitivity, sensitivity
from natbn.inference.compiled import Compiled
from natbn.inference.exact.plans import MEMORY_LIMIT, Plan, Planner
from natbn.inference.limits import LOG_TOLERANCE, TOLERANCE, Limits
from natbn.inference.numbers import check_numbers, with_numbers
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Evidence, Likelihoods, read_question
from natbn.inference.results import Explanation, likeliest_states
from natbn.inference.rows import Rows
from natbn.model.edits import with_families
from natbn.model.expansion import table_of, tabular
from natbn.model.families import Family
from natbn.model.graph import d_connected, markov_blanket
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn_core.arrays import Floats


class Compression(NamedTuple):
    """How far a table was from its nearest NAT, and whether that NAT took its place."""

    kl: float
    ed: float
    worst: float
    converted: bool


class Network(Diagnosing):
    """A Bayesian network of tables and NATs. It is immutable, picklable and safe to query from many threads."""

    def __init__(
        self,
        states: Mapping[str, Iterable[Label]],
        families: Mapping[str, Family],
        *,
        cuts: Mapping[str, Iterable[float]] | None = None,
    ) -> None:
        variables = declared_variables(states, cuts)
        if not isinstance(families, Mapping):
            raise NatbnError("states and families must be dicts by variable")
        if odd := [name for name in {**variables, **families} if name not in variables or name not in families]:
            raise NatbnError(f"{listing(odd)} must stand in both states and families")
        self._model = Model(variables.values(), [families[name] for name in variables])

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The network of a model value."""
        network = cls.__new__(cls)
        network._model = model
        return network

    @property
    def model(self) -> Model:
        """The network as a plain value."""
        return self._model

    @property
    def variables(self) -> list[str]:
        """The variables' names."""
        return list(self._model.names)

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """Every arc, as (parent, child)."""
        pairs = zip(self._model.names, self._model.families, strict=True)
        return [(parent, child) for child, family in pairs for parent in family.parents]

    @property
    def n_parameters(self) -> int:
        """The free parameters of all families."""
        return sum(family.n_parameters for family in self._model.families)

    @property
    def learning(self) -> dict[str, Any]:
        """The settings that learned or fitted this network, and the score that it reached."""
        return deepcopy(self._model.info.get("learning", {}))

    @property
    def compression(self) -> dict[str, Compression]:
        """For each table that `compress` tried: the mean KL of its rows, and its cells' RMS and largest errors."""
        return {name: Compression(**entry) for name, entry in self._model.info.get("compression", {}).items()}

    def states(self, variable: str) -> list[Label]:
        """A variable's states, in their listed order."""
        return list(self._model.variables[self._model.position(variable)].states)

    def cuts(self, variable: str) -> list[float] | None:
        """Where a numeric variable's bins meet, or None if it is a category."""
        cuts = self._model.variables[self._model.position(variable)].cuts
        return None if cuts is None else list(cuts)

    def parents(self, variable: str) -> list[str]:
        """A variable's parents, in the order of its table's axes."""
        return list(self.family(variable).parents)

    def family(self, variable: str) -> Family:
        """A variable's `Table` or `Nat`."""
        return self._model.families[self._model.position(variable)]

    def table(self, variable: str) -> Floats:
        """A variable's family as a read-only array: one axis a parent, in the order of `parents`, then the child."""
        return table_of(self._model, self._model.position(variable))

    def markov_blanket(self, variable: str) -> list[str]:
        """The variables that, once known, leave no other a say about this one: parents, children and their parents."""
        return [self._model.names[at] for at in markov_blanket(self._model.parents, self._model.position(variable))]

    def independent(self, a: str | Iterable[str], b: str | Iterable[str], given: str | Iterable[str] = ()) -> bool:
        """Whether the arcs alone make two variables, or two lists of them, independent: d-separation."""
        sources, others, known = map(self._model.positions_of, (a, b, given))
        return d_connected(self._model.parents, sources, known).isdisjoint(others)

    def with_family(self, variable: str, family: Family) -> Self:
        """A copy in which a variable has another `Table` or `Nat`, whose parents may differ."""
        return self.from_model(with_families(self._model, {self._model.position(variable): family}))

    def to_tabular(self) -> Self:
        """The same distribution with tables alone."""
        return self.from_model(tabular(self._model))

    @cached_property
    def _compiled(self) -> Compiled:
        return Compiled(self._model)

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._compiled)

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
        """The posterior of each target, by default of every variable.

        `evidence` observes a state or one of several, `likelihoods` weighs states, and `do` sets them by intervention.
        The answer is exact if that fits in `memory_limit` bytes. Otherwise it is an estimate, with three standard
        errors within `tolerance`. `method="exact"` and `"sample"` force one or the other. Given `samples`, an estimate
        stops after about so many draws, once its errors can be trusted.
        """
        question = read_question(self._model, evidence, targets, likelihoods, do)
        limits = Limits.checked(tolerance, memory_limit, seed, threads)
        return answers.marginals(self._planner, question, method, samples, limits)

    def plan(
        self,
        evidence: Evidence | None = None,
        targets: Iterable[str] | None = None,
        *,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Plan:
        """How `query` would answer exactly. Printing it gives the cost."""
        memory_limit = check_positive("memory_limit", memory_limit)
        return self._planner.plan(read_question(self._model, evidence, targets), memory_limit)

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
        """The joint posterior of some variables, with an axis for each. Where it is not exact, it is `Estimates`."""
        question = read_question(self._model, evidence, variables, do=do)
        return answers.joint(self._compiled, question, Limits.checked(tolerance, memory_limit, seed, threads))

    def most_probable(
        self,
        evidence: Evidence | None = None,
        *,
        variables: Iterable[str] | None = None,
        method: str = "auto",
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Explanation:
        """The likeliest states of the whole network or, with all others summed out, of some `variables`.

        Where no search can prove that, it is the best found, and its `exact` is false. `method="exact"` refuses those.
        """
        question, limits = (
            read_question(self._model, evidence, variables),
            Limits.checked(LOG_TOLERANCE, memory_limit, seed, threads),
        )
        found, proven = explanations.likeliest(self._planner, question, 1, method, limits)
        return explanations.labelled(self._model, question, found[0].states, proven)

    def explanations(
        self,
        evidence: Evidence | None = None,
        k: int = 5,
        *,
        variables: Iterable[str] | None = None,
        method: str = "auto",
        tolerance: float = LOG_TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Explanations:
        """The `k` likeliest answers of `most_probable`, each with its posterior probability.

        A probability that must be estimated is within a share `tolerance` of itself.
        """
        question, limits = (
            read_question(self._model, evidence, variables),
            Limits.checked(tolerance, memory_limit, seed, threads),
        )
        found = explanations.likeliest(self._planner, question, k, method, limits)
        return explanations.with_posteriors(self._model, self._ask(limits, method), question, found)

    def _ask(self, limits: Limits, method: str = "auto") -> Ask:
        return lambda question: answers.marginals(self._planner, question, method, None, limits)

    @cached_property
    def _differentiator(self) -> Differentiator:
        return Differentiator(self._planner)

    def sensitivity(
        self, target: str, state: Label, evidence: Evidence | None = None, *, memory_limit: float = MEMORY_LIMIT
    ) -> Sensitivity:
        """By variable: the derivative of a state's posterior by each parameter, the rest of its row in proportion.

        It is exact, or refused.
        """
        memory_limit = Limits.checked(TOLERANCE, memory_limit).memory_limit
        return sensitivity(self._differentiator, read_question(self._model, evidence), target, state, memory_limit)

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
        """`n` independent records: from the posterior, if there is `evidence`, and under the intervention `do`.

        With `numbers`, a binned variable gives numbers in its column's range and precision.
        """
        question = read_question(self._model, evidence, do=do)
        check_numbers(self._model.variables if numbers else ())
        records = answers.draws(self._compiled, question, n, Limits.checked(tolerance, memory_limit, seed, threads))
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
        """The log-probability of each row, with its missing cells summed out.

        `unknown="missing"` takes states that the network lacks as missing, and `absent="missing"` so takes columns
        that the data lack. A row that needs more than `memory_limit`, which holds for each thread, is estimated to
        within `tolerance` nats, and the result is then `Estimates`. `tolerance=0` refuses such a row.
        """
        limits = Limits.checked(tolerance, memory_limit, seed, threads)
        codes = as_dataset(data, self._model.variables, unknown=unknown, absent=absent).codes
        with Rows(self._compiled, codes, limits) as rows:
            return rows.log_likelihood()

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
        """The target's posterior in each row, ignoring its own column. Options are as in `log_likelihood`."""
        position, limits = self._model.position(target), Limits.checked(tolerance, memory_limit, seed, threads)
        codes = as_dataset(data, self._model.variables, unknown=unknown, absent=absent, ignore=[target]).codes
        with Rows(self._compiled, codes, limits) as rows:
            return rows.posteriors(position)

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
        """The target's likeliest state in each row, as `predict_proba` has it."""
        limits = Limits(tolerance, memory_limit, seed, threads)._asdict()
        posteriors = self.predict_proba(data, target, unknown=unknown, absent=absent, **limits)
        return likeliest_states(self.states(target), posteriors)

    def impute(
        self,
        data: Data,
        *,
        method: str = "joint",
        numbers: bool = False,
        seed: int | None = 0,
        unknown: str = "error",
        absent: str = "error",
        tolerance: float = TOLERANCE,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> Dataset:
        """The records with each row's missing cells filled. The last five options are as in `log_likelihood`.

        The cells get their likeliest states together ("joint") or one by one ("marginal"), or a draw ("sample").
        The result's `estimated` marks the rows that were not filled exactly. With `numbers`, a binned variable keeps
        its numbers, and a gap gets the mean of its likeliest bin, its posterior mean, or a draw.
        """
        check_choice("method", method, imputation.METHODS)
        limits = Limits.checked(tolerance, memory_limit, seed, threads)
        dataset = as_dataset(data, self._model.variables, unknown=unknown, absent=absent)
        with Rows(self._compiled, dataset.codes, limits) as rows:
            return imputation.imputed(rows, dataset._with(variables=self._model.variables), method, numbers, seed)

    def save(self, path: PathLike, *, gates: bool = False) -> None:
        """Write the network, whole or not at all, in the format that the extension names.

        Where the format has no NATs they become tables or, with `gates`, chains of gate variables.
        """
        from natbn.formats import write_model

        write_model(self._model, path, gates=gates)

    def to_pgmpy(self, *, gates: bool = False) -> Any:
        """The network as a pgmpy model. `gates` is as in `save`."""
        from natbn.formats.bridges import to_pgmpy

        return to_pgmpy(self._model, gates=gates)

    def to_pyagrum(self, *, gates: bool = False) -> Any:
        """The network as a pyAgrum model. `gates` is as in `save`."""
        from natbn.formats.bridges import to_pyagrum

        return to_pyagrum(self._model, gates=gates)

    def to_networkx(self) -> Any:
        """The graph as a `networkx.DiGraph`."""
        from natbn.formats.bridges import to_networkx

        return to_networkx(self._model)

    def explain(self, variables: Iterable[str] | None = None) -> str:
        """The families in words: what each cause does to its effect, and then the gates or the table behind that."""
        from natbn.drawing.text import explain

        return explain(self._model, variables)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from natbn.drawing.notebook import mime_bundle

        return mime_bundle(self._model)

    def __repr__(self) -> str:
        from natbn.drawing.text import summary

        return f"<Network: {summary(self._model)}>"

    def __eq__(self, other: object) -> bool:
        return self._model == other._model if isinstance(other, Network) else NotImplemented

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).from_model, (self._model,)


def from_pgmpy(model: Any) -> Network:
    """The network of a discrete pgmpy model."""
    from natbn.formats import bridges

    return Network.from_model(bridges.from_pgmpy(model))


def from_pyagrum(model: Any) -> Network:
    """The network of a pyAgrum model."""
    from natbn.formats import bridges

    return Network.from_model(bridges.from_pyagrum(model))
