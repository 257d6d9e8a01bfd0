"""`bootstrap` and `cross_validate`. A resample is the same encoded records under other weights."""

from collections import Counter
from functools import partial
from math import sqrt
from numbers import Real
from statistics import stdev
from typing import Any, NamedTuple

import numpy as np

from natbn.data.dataset import Data, Dataset
from natbn.errors import NatbnError, check_whole
from natbn.evaluation.comparison import Arc, compelled
from natbn.evaluation.runs import binned_once, checked_options, run_all, subsample_run
from natbn.inference.limits import LOG_TOLERANCE, Limits
from natbn.inference.results import Estimates
from natbn.learning.binning.cuts import read_for_learning
from natbn.learning.parameters import fit
from natbn.learning.sampling import Units
from natbn.learning.search.constraints import Constraints
from natbn.learning.structure import learn
from natbn.network import Network
from natbn.scores import SCORES
from natbn.scores.base import NatScore
from natbn.words import printable
from natbn_core.arrays import Floats

_SUBSAMPLE = 0.632  # The share of distinct records that drawing with replacement would give.
_DECIDED = 0.75
_Vote = tuple[int, int, bool]
"""A parent, a child, and whether all equivalent graphs agree."""


class Bootstrap:
    """The arcs of networks learned from resamples. Its dicts hold both directions of each pair that any run joined."""

    n: int
    strength: dict[Arc, float]
    """The share of runs that have the arc in either direction, strongest first."""
    direction: dict[Arc, float]
    """The share of those runs in which it points this way. A run that could have it either way counts half."""
    undecided: list[Arc]
    """The pairs, each once, of which neither direction has a share of three quarters."""

    def __init__(self, runs: list[list[_Vote]], dataset: Dataset, options: dict[str, Any], rules: Constraints) -> None:
        self.n, self._dataset, self._options, self._rules = len(runs), dataset, options, rules
        found: Counter[tuple[int, int]] = Counter()
        votes: Counter[tuple[int, int]] = Counter()  # In halves.
        for (parent, child, fixed), count in Counter(vote for run in runs for vote in run).items():
            fixed = fixed or not self._may_reverse(parent, child)
            found[parent, child] += count
            votes[parent, child] += count * (1 + fixed)
            votes[child, parent] += count * (not fixed)
        self.strength, self.direction, self.undecided, self._arcs = {}, {}, [], []
        names = dataset.names
        for pair in sorted(found, key=lambda pair: -found[pair] - found[pair[::-1]]):
            if (names[pair[0]], names[pair[1]]) in self.strength:
                continue
            count = found[pair] + found[pair[::-1]]
            decided = max(votes[pair], votes[pair[::-1]]) >= 2 * _DECIDED * count
            # Majorities of the runs' own directions make no collider that the runs lack.
            parent, child = max(pair, pair[::-1], key=(votes if decided else found).__getitem__)
            self._arcs.append((parent, child, count / self.n))
            self.undecided += [] if decided else [(names[parent], names[child])]
            for tail, head in (parent, child), (child, parent):
                self.strength[names[tail], names[head]] = count / self.n
                self.direction[names[tail], names[head]] = votes[tail, head] / (2 * count)

    def _may_reverse(self, parent: int, child: int) -> bool:
        return bool(self._rules.allowed[parent] >> child & 1 and not self._rules.required[child] >> parent & 1)

    def consensus(self, threshold: float = 0.5, *, threads: int | None = None) -> Network:
        """The arcs of at least this strength, fitted to all of the data.

        The strongest are placed first. One that would close a cycle or pass `max_parents` is reversed or left out.
        """
        if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
            raise NatbnError(f"threshold is {threshold!r}; it must be a share between 0 and 1")
        names, rules, options = self._dataset.names, self._rules, self._options
        above, n_parents, arcs = [1 << node for node in range(len(names))], [0] * len(names), []
        strong = [(parent, child) for parent, child, strength in self._arcs if strength >= threshold]
        for arc in sorted(strong, key=lambda arc: not rules.required[arc[1]] >> arc[0] & 1):
            for parent, child in [arc, arc[::-1]][: 1 + self._may_reverse(*arc)]:
                if not above[parent] >> child & 1 and n_parents[child] < rules.max_parents:
                    above = [own | above[parent] if own >> child & 1 else own for own in above]
                    n_parents[child] += 1
                    arcs.append((names[parent], names[child]))
                    break
        local = options.get("local", "auto") if issubclass(SCORES[options.get("score", "bayes")], NatScore) else "table"
        return fit(arcs, self._dataset, local=local, prior=options.get("prior"), seed=options["seed"], threads=threads)

    def __repr__(self) -> str:
        return self.listing(0.5)

    def listing(self, threshold: float) -> str:
        """The arcs of at least this strength, as a table."""
        names, undecided = self._dataset.names, set(self.undecided)
        arcs = [(names[parent], names[child]) for parent, child, strength in self._arcs if strength >= threshold]
        share = "half" if threshold == 0.5 else f"{threshold:.0%}"
        lines = [f"Bootstrap of {self.n:,} runs: {len(arcs):,} arcs stand in at least {share}", "  strength  direction"]
        for arc in arcs:
            shown = (" -- " if arc in undecided else " -> ").join(map(printable, arc))
            lines.append(f"  {self.strength[arc]:8.2f}  {self.direction[arc]:9.2f}  {shown}")
        return "\n".join(lines)


def bootstrap(
    data: Data,
    n: int = 100,
    *,
    seed: int = 0,
    n_jobs: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Bootstrap:
    """Learn `n` networks, with the `options` of `learn`, from subsamples of the records, and tally their arcs.

    After Friedman, Goldszmidt and Wyner, "Data Analysis with Bayesian Networks: A Bootstrap Approach", but drawn
    without replacement, since a score takes duplicates for dependence. The runs share `threads`, unless `n_jobs` or
    `joblib.parallel_config` gives them to joblib. The result is the same.
    """
    n, seed = check_whole("n", n, 1), check_whole("seed", seed)
    dataset = binned_once(data, seed, threads)
    options, rules = checked_options(options | {"seed": seed}, dataset)
    job = partial(_resampled_arcs, dataset, options)
    return Bootstrap(run_all(job, n, n_jobs, threads, progress), dataset, options, rules)


def _resampled_arcs(dataset: Dataset, options: dict[str, Any], run: int) -> list[_Vote]:
    model = subsample_run(dataset, _SUBSAMPLE, options, run)
    fixed = compelled(model.parents, model.order)
    return [(parent, child, parent in fixed[child]) for child, own in enumerate(model.parents) for parent in own]


class _Folds(NamedTuple):
    mean: float
    standard_error: float
    """Of the mean, from the spread of the folds."""
    scores: list[float]
    """The mean of each fold."""
    networks: list[Network]
    """What was learned without each fold."""


class CrossValidation(_Folds):
    """Held-out log-likelihoods, in nats a record. `float()` of it is their mean."""

    estimated_rows = 0
    """How many of the held-out rows had too many gaps to be scored exactly."""

    def __float__(self) -> float:
        return self.mean

    def __repr__(self) -> str:
        score = f"log-likelihood {self.mean:.6g} ± {self.standard_error:.2g} a record"
        estimated = f", {self.estimated_rows:,} rows estimated" if self.estimated_rows else ""
        return f"<{len(self.scores)} folds: {score}{estimated}>"


def cross_validate(
    data: Data,
    folds: int = 5,
    *,
    tolerance: float = LOG_TOLERANCE,
    seed: int = 0,
    n_jobs: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    **options: Any,
) -> CrossValidation:
    """Deal the records into folds, and score each under a network, bins included, learned from the others.

    The folds depend on the data and `seed` alone, so results for different `options` of `learn` can be compared.
    `tolerance` is as in `Network.log_likelihood`, and the other arguments are as in `bootstrap`.
    """
    folds, seed = check_whole("folds", folds, 2), check_whole("seed", seed)
    Limits.checked(tolerance)
    dataset = read_for_learning(data)
    repeats = Units.of(dataset).repeats
    if folds > repeats.sum():
        raise NatbnError(f"folds is {folds:,}, but there are only {repeats.sum():,.0f} records; give no more than that")
    options = checked_options(options | {"seed": seed}, dataset)[0]
    job = partial(_held_out, dataset, folds, options, tolerance)
    scores, weights, networks, estimated = map(list, zip(*run_all(job, folds, n_jobs, threads, progress), strict=True))
    error = stdev(scores) / sqrt(folds) if np.isfinite(scores).all() else np.inf
    result = CrossValidation(float(np.average(scores, weights=weights)), error, scores, networks)
    result.estimated_rows = sum(estimated)
    return result


def split(dataset: Dataset, fold: int, folds: int, seed: int) -> tuple[Dataset, Dataset, Floats]:
    """The records outside a fold, the rows that have records in it, and what those weigh."""
    units = Units.of(dataset)
    held = units.fold(fold, folds, np.random.default_rng(seed))
    rest = dataset.with_weights(units.weighed(units.repeats - held), dataset.weight_kind).take(held < units.repeats)
    return rest, dataset.take(held > 0), units.weighed(held)[held > 0]


def _held_out(
    dataset: Dataset, folds: int, options: dict[str, Any], tolerance: float, fold: int
) -> tuple[float, float, Network, int]:
    rest, held, weights = split(dataset, fold, folds, options["seed"])
    net = learn(rest, **options)
    logs = net.log_likelihood(held, tolerance=tolerance, seed=options["seed"], threads=1)
    estimated = int(logs.estimated.sum()) if isinstance(logs, Estimates) else 0
    return float(np.average(logs, weights=weights)), float(weights.sum()), net, estimated
