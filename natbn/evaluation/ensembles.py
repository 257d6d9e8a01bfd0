"""`ensemble`: the networks of many subsamples, as one mixture."""

from functools import partial
from math import ceil
from typing import Any

import numpy as np

from natbn.data.dataset import Data, Dataset
from natbn.data.records import is_complete, observed_shares
from natbn.ensembles import Ensemble
from natbn.errors import check_whole
from natbn.evaluation.runs import binned_once, checked_options, run_all, subsample_run
from natbn.learning.missing.completing import completed
from natbn.learning.missing.sampled_em import gaps_of
from natbn.learning.mixtures import fitted_apart, fitted_together
from natbn.learning.structure import learn
from natbn.model.mixture import Mixture, check_members
from natbn.model.model import Model
from natbn.parallel import Workers

_SUBSAMPLE = 0.8
"""At the 63.2% of `bootstrap`, jester loses 0.15 nats a row."""
_ROUNDS_PER_SHARE, _MOST_ROUNDS = 15, 4
"""Of a member's own sampled EM, by the share of missing cells. At 20%, three rounds impute 1 to 3% better than one."""
_OF_ONE_RUN = "total", "records"


def ensemble(
    data: Data,
    n: int = 16,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Ensemble:
    """An even mixture of `n` networks, which predicts better than one, and tells how sure each arc is.

    Each member's arcs are learned from 80% of the records, with the `options` of `learn`, whose `search` is here
    "quick" by default. All members are then fitted to all records together. The other arguments are as in `bootstrap`.
    """
    n, seed = check_whole("n", n, 1), check_whole("seed", seed)
    check_members(n)
    dataset = binned_once(data, seed, threads)
    options = checked_options({"search": "quick", "seed": seed} | options, dataset)[0]
    if whole := is_complete(dataset):
        job = partial(_member, dataset, options)
    else:  # Structural EM from nothing runs once, and each member goes on from its result.
        shared: dict[str, Any] = options | {"threads": threads}
        job = partial(_member_with_gaps, dataset, learn(dataset, **shared).model, options)
    members = run_all(job, n, n_jobs, threads, progress)
    with Workers(threads) as workers:
        members = fitted_together(fitted_apart(members, dataset, workers) if whole else members, dataset, seed, workers)
    record = {key: value for key, value in members[0].info["learning"].items() if key != "elimination_order"}
    gaps = gaps_of(dataset)
    record |= {"seed": seed, "members": n, "records": gaps["records"]} | ({} if whole else gaps)
    return Ensemble.from_mixture(Mixture(members, {"learning": record}))


def _member(records: Dataset, options: dict[str, Any], run: int) -> Model:
    model = subsample_run(records, _SUBSAMPLE, options, run)
    model.info["learning"] = {key: value for key, value in model.info["learning"].items() if key not in _OF_ONE_RUN}
    return model


def _member_with_gaps(dataset: Dataset, model: Model, options: dict[str, Any], run: int) -> Model:
    """In turns, the member completes the records, and is learned from them afresh."""
    rounds = min(max(1, ceil(_ROUNDS_PER_SHARE * (1 - observed_shares(dataset).mean()))), _MOST_ROUNDS)
    if options.get("time_limit") is not None:
        options = options | {"time_limit": options["time_limit"] / rounds}
    for seed in np.random.default_rng([options["seed"], run]).integers(2**31, size=rounds).tolist():
        records = completed(model, dataset, seed, Workers(1), closely=False).records
        (model,) = fitted_apart([_member(records, options | {"seed": seed}, run)], records, Workers(1))
    return model
