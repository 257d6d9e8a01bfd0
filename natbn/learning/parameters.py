"""`fit`: parameters for given arcs."""

import warnings
from math import inf, prod
from random import Random
from typing import overload

import numpy as np

from natbn.data.dataset import Data, Dataset, as_dataset
from natbn.data.records import is_complete, never_observed, weights_of
from natbn.ensembles import Ensemble
from natbn.errors import TooLarge, check_choice, check_whole, listing
from natbn.families.nats import MAX_PARAMETERS, check_nat_size, n_single_causals
from natbn.learning.binning.cuts import training_data
from natbn.learning.binning.histograms import with_histograms
from natbn.learning.families import nat_family, table_family
from natbn.learning.missing.em import Em
from natbn.learning.missing.sampled_em import SampledEm, gaps_of
from natbn.learning.mixtures import fitted_together
from natbn.learning.scoring import checked_settings, given_nat, scorer
from natbn.learning.search.constraints import Arcs, parents_of
from natbn.model.edits import part_of
from natbn.model.families import Family, Table, check_table_size
from natbn.model.graph import Parents, ancestral_set, topological_order
from natbn.model.mixture import Mixture
from natbn.model.model import Model
from natbn.network import Network
from natbn.parallel import Workers
from natbn.scores.base import MAX_SEARCHED_CELLS, NatScore, Settings

LOCALS = ("auto", "table", "nat", "noisy-max")
_TREE_WORK, _TREE_PATIENCE = 6e7, 4
"""The values that the search for a tree may sweep, and the perturbations for each cause that may fail in a row."""
_TOLERANCE = 1e-3  # Nats that a cycle of EM must gain.
_SAMPLED_ROUNDS = 10


@overload
def fit(
    structure: Arcs | Network,
    data: Data,
    *,
    local: str = ...,
    prior: float | None = ...,
    seed: int = ...,
    threads: int | None = ...,
) -> Network: ...
@overload
def fit(
    structure: Ensemble,
    data: Data,
    *,
    local: str = ...,
    prior: float | None = ...,
    seed: int = ...,
    threads: int | None = ...,
) -> Ensemble: ...
def fit(
    structure: Arcs | Network | Ensemble,
    data: Data,
    *,
    local: str = "auto",
    prior: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Network | Ensemble:
    """Parameters for a list of (parent, child) arcs, or for a network, whose states and trees are kept.

    With `local="auto"`, a network's families keep their kind, and the "bayes" score chooses for a list of arcs.
    Missing cells get EM, and so do a network's variables that the data lack. Such a variable with nothing observed
    below it keeps its family. An ensemble's members are fitted one by one, and then together.
    """
    settings, seed = checked_settings("bayes", 1.0, prior, None), check_whole("seed", seed)
    check_choice("local", local, LOCALS)
    with Workers(threads) as workers:
        if isinstance(structure, Network | Ensemble):
            given = [net.model for net in (structure.members if isinstance(structure, Ensemble) else [structure])]
            dataset = as_dataset(data, given[0].variables, absent="missing", merge_large=True)
            if dataset is not data:
                warn_of_unseen(given[0], dataset)
            variables = with_histograms(dataset._with(variables=given[0].variables), seed).variables
            models = [_refit(model, dataset, local, settings, seed, workers) for model in given]
            models = [Model(variables, model.families, model.info, trusted=True) for model in models]
            models = fitted_together(models, dataset, seed, workers)
        else:
            dataset = training_data(data, seed, threads)
            parents = parents_of(structure, dataset.names, "the structure")
            topological_order(parents, dataset.names)
            method = fit_complete if is_complete(dataset) else _fit_incomplete
            models = [method(dataset, parents, None, local, settings, seed, workers)]
    record = {"local": local, "prior": settings.prior, "seed": seed, "records": float(weights_of(dataset).sum())}
    for model in models:
        model.info["learning"] = record | model.info.get("learning", {})
    if isinstance(structure, Ensemble):
        return Ensemble.from_mixture(Mixture(models, {"learning": record | {"members": len(models)}}))
    return Network.from_model(models[0])


def reach(given: Model, dataset: Dataset) -> tuple[list[int], set[int]]:
    """The variables that no record observes, and those that are observed or have an observed descendant."""
    unseen = [] if is_complete(dataset) else never_observed(dataset)
    return unseen, ancestral_set(given.parents, given.order, set(range(len(given.names))).difference(unseen))


def warn_of_unseen(given: Model, dataset: Dataset) -> None:
    """Say what becomes of the variables that no record observes, at the line that called the caller."""
    unseen, reached = reach(given, dataset)
    hidden, kept = ([given.names[at] for at in unseen if (at in reached) == side] for side in (True, False))
    notes = [f"{listing(hidden)}, which EM therefore treats as hidden"] * bool(hidden)
    notes += [f"{listing(kept)}, whose families therefore stay as they are"] * bool(kept)
    if notes:
        warnings.warn(f"the data have no values of {', nor of '.join(notes)}", stacklevel=3)


def _refit(given: Model, dataset: Dataset, local: str, settings: Settings, seed: int, workers: Workers) -> Model:
    """Fit the observed variables and their ancestors. Of any other family the records say nothing."""
    reached = reach(given, dataset)[1]
    if len(reached) == len(given.names):
        method = fit_complete if is_complete(dataset) else _fit_incomplete
        return method(dataset, given.parents, given, local, settings, seed, workers)
    families, record, inside = list(given.families), {}, sorted(reached)
    if inside:
        part = part_of(given, inside)
        weights = None if dataset.weights is None else weights_of(dataset)
        records = Dataset.from_codes(part.variables, dataset.codes[:, inside], weights)
        fitted = _refit(part, records, local, settings, seed, workers)
        record = fitted.info.get("learning", {})
        for at, family in zip(inside, fitted.families, strict=True):
            families[at] = family
    gaps = {key: value for key, value in gaps_of(dataset).items() if key != "parameters"}
    return Model(given.variables, families, {"learning": record | gaps}, trusted=True)


def fit_complete(
    dataset: Dataset, parents: Parents, given: Model | None, local: str, settings: Settings, seed: int, workers: Workers
) -> Model:
    """`fit` on complete records."""
    score, variables = scorer("bayes", dataset, settings, workers, merge=False), dataset.variables
    assert isinstance(score, NatScore)

    def family(child: int) -> Family:
        own, n_levels = parents[child], len(variables[child])
        if local == "table" or n_levels == 1:
            return table_family(score, own, child, variables)
        if given is not None and child in given.gates:
            kept = given.gates[child]
            if local != "noisy-max" or not kept.direct.any():
                gates = score.single_causals(*given_nat(score, given, child), leak=kept.has_leak)
                return nat_family(gates, own, child, variables)
        sizes = [len(variables[parent]) for parent in own]
        if len(own) < 2 or (local == "auto" and given is not None):
            return table_family(score, own, child, variables)
        as_table = (
            score.table(own, child).total if local == "auto" and prod(sizes) * n_levels <= MAX_SEARCHED_CELLS else -inf
        )
        if as_table > -inf and n_single_causals(sizes, n_levels) > MAX_PARAMETERS / 10:
            return table_family(score, own, child, variables)
        check_nat_size(variables[child].name, sizes, n_levels)
        search = score.tree_search(own, child, local == "noisy-max")
        fitted = search.best(_TREE_WORK, _TREE_PATIENCE * len(own), Random(f"{seed} {child}").getrandbits(64))
        if as_table >= score.nat_total(search, fitted):
            return table_family(score, own, child, variables)
        return nat_family(score.learned(search, fitted), own, child, variables)

    return Model(variables, workers.map(family, range(len(variables))), trusted=True)


def _fit_incomplete(
    dataset: Dataset, parents: Parents, given: Model | None, local: str, settings: Settings, seed: int, workers: Workers
) -> Model:
    """EM. Trees are chosen on completed records, whose fit also spares EM its slow approach to a NAT's optimum."""
    loop = SampledEm(dataset, None, seed, workers)

    def em(model: Model) -> Em:
        return Em(model, dataset, "bayes", settings, workers)

    def fit_to(records: Dataset, _: Model | None) -> Model:
        return fit_complete(records, parents, given, local, settings, seed, workers)

    only_tables = local == "table" or max(map(len, parents)) < 2
    if given is not None:
        model, only_tables = given, not given.gates and (only_tables or local == "auto")
    else:
        model = _uniform(dataset, parents) if only_tables else loop.run(fit_to, 1)
    try:
        if only_tables:
            model = em(model).fitted(_TOLERANCE, seed)
        else:
            loop.model = em(model).refined(1, 2) if given is None else em(model).fitted(1, seed, 5)
            model = em(loop.run(fit_to, 1, closely=True)).refined(_TOLERANCE)
        model.info["learning"] = gaps_of(dataset) | model.info["learning"]
    except TooLarge:
        loop = SampledEm(dataset, given if loop.record["never_observed"] else None, seed, workers)
        loop.run(fit_to, _SAMPLED_ROUNDS)
        model = loop.run(fit_to, 1, closely=True)
        model.info["learning"] = loop.record
    return model


def _uniform(dataset: Dataset, parents: Parents) -> Model:
    variables, tables = dataset.variables, []
    for child, own in enumerate(parents):
        shape = [len(variables[member]) for member in (*own, child)]
        check_table_size(variables[child].name, shape)
        tables.append(Table([variables[parent].name for parent in own], np.full(shape, 1 / shape[-1])))
    return Model(variables, tables, trusted=True)
