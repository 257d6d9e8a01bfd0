"""`update`: a network as a prior, moved by new records.

The network stands for so many records drawn from itself. For a table that is the BDe prior of Heckerman, Geiger and
Chickering, "Learning Bayesian Networks: The Combination of Knowledge and Statistical Data". A NAT has no conjugate
prior, so it is fitted to those imagined records and the new ones together.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.data.records import MAX_WEIGHT, experience, is_complete, observed_weights, records_of, weights_of
from natbn.ensembles import Ensemble
from natbn.errors import NatbnError, TooLarge, check_positive, check_whole, listing
from natbn.families.nats import Aim, check_nat_size
from natbn.inference.compiled import Compiled
from natbn.inference.expectation import expected_counts
from natbn.inference.sampling import sample
from natbn.learning.binning.histograms import with_histograms
from natbn.learning.families import nat_family
from natbn.learning.missing.completing import completed
from natbn.learning.parameters import reach, warn_of_unseen
from natbn.model.edits import floored, widened
from natbn.model.expansion import rows_of
from natbn.model.families import Family, Nat, Table
from natbn.model.gates import Gates
from natbn.model.mixture import Mixture
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn.network import Network
from natbn.parallel import Workers
from natbn_core.arrays import Floats
from natbn_core.counting.cells import frequencies
from natbn_core.counting.records import Records
from natbn_core.nat.search import TreeSearch
from natbn_core.nat.values import FamilyData, FittedNat

_LEAST_ROW, _LEAST_SHARE = 10.0, 0.01
"""A row of rare parents' states is still worth so many records, or this share of all if that is less.

Otherwise its first record would overrule it, which costs 0.01 nats a row over ten updates of hepar2.
"""
_DRAWS, _DRAWN_CELLS = 20_000, 2**27
_EXACT_MEMORY = 2**25  # Past this, a row is sooner drawn than summed over.
_BARRIER = 1e-8  # Of all records, the exponent that keeps a NAT's fit off the boundary.
_SURPRISE = 1e-9  # Of its family's least probability, what a zero counts for when gaps are filled.
_OUTDATED = (
    "total",
    "experience",
    "missing_cells",
    "never_observed",
    "parameters",
    "converged",
    "log_likelihood",
    "trace",
)
_EXACT_ROUNDS, _DRAWN_ROUNDS, _SETTLED = 200, 8, 1e-7


@overload
def update(
    net: Network,
    data: Data,
    *,
    strength: float | None = ...,
    frozen: Iterable[str] = ...,
    unknown: str = ...,
    seed: int = ...,
    threads: int | None = ...,
) -> Network: ...
@overload
def update(
    net: Ensemble,
    data: Data,
    *,
    strength: float | None = ...,
    frozen: Iterable[str] = ...,
    unknown: str = ...,
    seed: int = ...,
    threads: int | None = ...,
) -> Ensemble: ...
def update(
    net: Network | Ensemble,
    data: Data,
    *,
    strength: float | None = None,
    frozen: Iterable[str] = (),
    unknown: str = "error",
    seed: int = 0,
    threads: int | None = None,
) -> Network | Ensemble:
    """The network as a prior worth `strength` records, moved by new ones. Arcs, trees and `frozen` families stay.

    A network that was learned, fitted or updated knows its own strength. Missing cells get EM. A label that the network
    lacks is an error, unless `unknown` is "add", which makes it a state, or "missing".
    """
    if not isinstance(net, Network | Ensemble):
        raise NatbnError(f"net is a {type(net).__name__}; give a Network, such as natbn.load returns")
    models = net.mixture.members if isinstance(net, Ensemble) else (net.model,)
    first, record, seed = models[0], net.learning, check_whole("seed", seed)
    kept = first.positions_of(frozen)
    total, strengths = _strengths(first, record, strength)
    dataset = new_records(first, data, unknown)
    if grown := [first.names[at] for at in kept if len(dataset.variables[at]) > len(first.variables[at])]:
        raise NatbnError(f"the records have new states of {listing(grown)}, which frozen names; leave it out there")
    if not len(dataset):
        return net
    if dataset is not data:
        warn_of_unseen(first, dataset)
    variables = _with_numbers(first, dataset, strengths, kept, seed)
    if dataset.variables != first.variables:
        models = tuple(widened(model, variables, (1 / (strengths + 1)).tolist()) for model in models)
    with Workers(threads) as workers:
        families = [_updated(model, dataset, strengths, kept, seed, workers) for model in models]
    seen = np.where(np.isin(range(len(variables)), list(kept)), 0, observed_weights(dataset))
    worth = experience(first.names, total + weights_of(dataset).sum(), strengths + seen)

    def recorded(old: dict[str, Any]) -> dict[str, Any]:
        return {"learning": {key: value for key, value in old.items() if key not in _OUTDATED} | worth}

    infos = [recorded(model.info.get("learning", {})) for model in models]
    updated = [Model(variables, own, info, trusted=True) for own, info in zip(families, infos, strict=True)]
    if isinstance(net, Ensemble):
        return Ensemble.from_mixture(Mixture(updated, recorded(record)))
    return Network.from_model(updated[0])


def new_records(model: Model, data: Data, unknown: str, **reading: Any) -> Dataset:
    """A table as records of the model's variables, with any states that `unknown` adds."""
    return as_dataset(
        data, model.variables, unknown=unknown, absent="missing", merge_large=True, may_add=True, **reading
    )


def _strengths(model: Model, record: dict[str, Any], strength: float | None) -> tuple[float, Floats]:
    """The records that the network is worth, and those that each family is."""
    if strength is None and "records" not in record:
        raise NatbnError("strength is needed, as this network does not know how many records it is worth; try 100")
    total = check_positive("strength", record["records"] if strength is None else strength)
    if total > MAX_WEIGHT:
        raise TooLarge(f"strength is {total:.3g}; it must be at most {MAX_WEIGHT:.0e}")
    own = record.get("experience") if strength is None else None
    own = own if isinstance(own, dict) else {}
    return total, np.array([check_positive("strength", own.get(name, total) or 1) for name in model.names])


def _with_numbers(model: Model, dataset: Dataset, strengths: Floats, kept: set[int], seed: int) -> list[Variable]:
    """The records' variables, with the new numbers counted into the model's histograms."""
    variables, weights = list(with_histograms(dataset, seed).variables), weights_of(dataset)
    for at, old in enumerate(model.variables):
        if old.cuts is not None and (at in kept or old.name not in dataset.numbers):
            variables[at] = old
        elif old.histogram is not None:
            variables[at] = old.with_histogram(
                old.histogram.counting(dataset.numbers[old.name], weights, strengths[at])
            )
    return variables


def _updated(
    model: Model, dataset: Dataset, strengths: Floats, kept: set[int], seed: int, workers: Workers
) -> Sequence[Family]:
    """The families at the posterior's mode. With gaps, each round of EM starts again from the prior."""
    children = [at for at in sorted(reach(model, dataset)[1] - kept) if len(model.variables[at]) > 1]
    priors = dict(zip(children, map(_Prior(model, strengths, seed, workers).of, children), strict=True))

    def moved(counts: Sequence[Floats], records: Any) -> list[Family]:
        def family(child: int) -> Family:
            prior, parents = priors.get(child), model.parents[child]
            if prior is None:
                return model.families[child]
            if isinstance(prior, _Imagined):
                gates = prior.fitted(FamilyData.of_records(records, parents, child))
                return prior.nat.with_single_causals(nat_family(gates, parents, child, model.variables).single_causals)
            cells = prior + (counts[child] if counts else frequencies(records, parents, child))
            return Table(model.families[child].parents, cells / cells.sum(axis=-1, keepdims=True))

        return workers.map(family, range(len(model.names)))

    if is_complete(dataset):
        return moved((), records_of(dataset, workers, merge=False))
    families: Sequence[Family] = model.families
    last, drawn_rounds = np.inf, 0
    for _ in range(_EXACT_ROUNDS):
        present, records = floored(Model(model.variables, families, trusted=True), _SURPRISE), None
        try:
            total, counts = expected_counts(present, dataset, workers, _EXACT_MEMORY)
        except TooLarge:
            total, counts = np.nan, []
        if not counts or not model.gates.keys().isdisjoint(priors):
            records = records_of(completed(present, dataset, seed, workers, closely=True).records, workers)
            drawn_rounds += 1
        families, gain, last = moved(counts, records), abs(total - last), total
        if gain <= _SETTLED * abs(total) or drawn_rounds == _DRAWN_ROUNDS:
            break
    return families


class _Imagined(NamedTuple):
    """The records that a NAT stands for, as `FamilyData.of_arrays` takes them."""

    nat: Nat
    gates: Gates
    states: Any
    counts: Floats

    def fitted(self, new: FamilyData) -> Gates:
        """The NAT, fitted to these records and the new ones."""
        states, counts = new.arrays()
        states, counts = np.concatenate([self.states, states]), np.concatenate([self.counts, counts])
        barrier = _BARRIER * counts.sum()
        aim = Aim(prior=barrier, leak_prior=barrier, laplace=False, tolerance=1e-4 * barrier)
        search = TreeSearch(FamilyData.of_arrays(states, counts, new.sizes[:-1]), aim)
        return Gates(*search.refitted(FittedNat.of_gates(*self.gates)).gates(False, self.gates.has_leak))


class _Prior:
    """The records that a network stands for, family by family."""

    def __init__(self, model: Model, strengths: Floats, seed: int, workers: Workers) -> None:
        self._model, self._strengths, self._seed, self._workers = model, strengths, seed, workers

    @cached_property
    def _draws(self) -> Records:
        n = min(_DRAWS, 1 + _DRAWN_CELLS // len(self._model.names))
        return records_of(sample(Compiled(self._model), n, self._seed, self._workers), self._workers, merge=False)

    @cached_property
    def _joints(self) -> list[Floats] | None:
        """Of each table's members: the expected counts of one empty record."""
        nothing = Dataset.from_codes(self._model.variables, np.full((1, len(self._model.names)), -1, np.int16))
        with suppress(TooLarge):
            return expected_counts(self._model, nothing, self._workers, _EXACT_MEMORY).counts
        return None

    def of(self, child: int) -> Floats | _Imagined:
        """A table's counts, or a NAT's records."""
        model, strength = self._model, self._strengths[child]
        family, parents, least = model.families[child], model.parents[child], min(_LEAST_ROW, _LEAST_SHARE * strength)
        if isinstance(family, Table):
            joint = (
                self._joints[child] if self._joints else frequencies(self._draws, parents, child) / self._draws.total
            )
            return family.probabilities * np.maximum(strength * joint.sum(axis=-1, keepdims=True), least)
        check_nat_size(model.names[child], model.shape(child)[:-1], len(model.variables[child]))
        gates, (states, counts) = model.gates[child], FamilyData.of_records(self._draws, parents, child).arrays()
        weights = counts.sum(axis=1) * (strength / self._draws.total)
        # No cause, and each state of a cause alone, are rows too. They hold what the draws seldom reach.
        alone = [gates.inactive]
        for cause, size in enumerate(model.shape(child)[:-1]):
            for state in set(range(size)) - {gates.inactive[cause]}:
                alone.append(np.where(np.arange(len(parents)) == cause, state, gates.inactive))
        drawn = [weights[(states == row)[:, row != gates.inactive].all(axis=1)].sum() for row in alone]
        states, weights = (
            np.concatenate([states, alone]),
            np.concatenate([weights, np.maximum(least - np.array(drawn), 0)]),
        )
        return _Imagined(family, gates, states, weights[:, None] * rows_of(model, child, states))
