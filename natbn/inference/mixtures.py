"""Answers of an even mixture of networks: the members' own, each weighed by its likelihood of the evidence.

An estimate's standard error is a first-order bound, which holds however the members' errors go together.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import reduce
from math import inf, log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from natbn.data.dataset import Dataset, code_type
from natbn.errors import ImpossibleEvidence
from natbn.inference import answers
from natbn.inference.exact.plans import Planner
from natbn.inference.limits import LOG_TOLERANCE, Limits
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question, impossible
from natbn.inference.results import Weighed, errors_of, with_errors
from natbn.inference.sampling import check_sample_size, random_key, records_of
from natbn_core.arrays import Floats

_OWN_SHARE = 0.7
"""Of the tolerance, what the members' answers may take. The rest is for their weights."""
_FIRST_LOG_TOLERANCE, _TIGHTENING = 10, 4
"""A weight is first found to so many times the tolerance, in nats, and then so many times more closely at each try."""


def blended(parts: Iterable[Weighed], count: int, owners: Any) -> Weighed:
    """The answer of a mixture of `count` members. Indexed by `owners`, the rows' weights are laid out as the values."""

    def blend(one: Weighed, other: Weighed) -> Weighed:
        logs = np.logaddexp(one.logs, other.logs)
        share = np.exp(other.logs - np.where(logs > -inf, logs, 0))
        spread, step = share[owners], other.values - one.values
        if one.errors is None and other.errors is None:
            return Weighed(logs, one.values + spread * step)
        (logs_before, before), (logs_added, added) = (own.errors or (0.0, 0.0) for own in (one, other))
        of_weights = (share * (1 - share) * (logs_before + logs_added))[owners] * np.abs(step)
        errors = (1 - share) * logs_before + share * logs_added, (1 - spread) * before + spread * added + of_weights
        return Weighed(logs, one.values + spread * step, errors)

    found = reduce(blend, parts)
    return found._replace(logs=found.logs - log(count))


def within(limits: Limits, attempt: Callable[[Limits, Limits], Weighed]) -> Weighed:
    """The first `attempt` that meets the tolerance. It takes the limits of the members' answers and weights."""
    own, of_logs = limits._replace(tolerance=_OWN_SHARE * limits.tolerance), _FIRST_LOG_TOLERANCE * limits.tolerance
    while True:
        found = attempt(own, limits._replace(tolerance=of_logs))
        if found.errors is None or 3 * found.errors[1].max(initial=0) <= limits.tolerance:
            return found
        of_logs /= _TIGHTENING
        if of_logs < limits.tolerance / _TIGHTENING:
            own = own._replace(tolerance=own.tolerance / 2)


def _evidence(planner: Planner, question: Question, method: str, limits: Limits) -> Weighed:
    """A member's weight alone."""
    with suppress(ImpossibleEvidence):
        return _weighed(answers.marginals(planner, question._replace(targets=()), method, None, limits))
    return Weighed(np.full(1, -inf), np.zeros(0))


def _weighed(posterior: Posterior) -> Weighed:
    logs, log_errors = np.array([[posterior.log_evidence], [posterior.log_evidence_error]])
    return Weighed.of(logs, posterior.probabilities, log_errors, posterior.standard_errors)


def marginals(
    planners: Sequence[Planner], question: Question, method: str, samples: int | None, limits: Limits
) -> Posterior:
    """As `Ensemble.query`."""
    posteriors: dict[Limits, list[tuple[Planner, Posterior]]] = {}

    def attempt(own: Limits, of_logs: Limits) -> Weighed:
        if own not in posteriors:
            posteriors[own] = []
            for planner in planners:
                with suppress(ImpossibleEvidence):
                    posteriors[own].append((planner, answers.marginals(planner, question, method, samples, own)))
        if not posteriors[own]:
            raise impossible(planners[0].compiled.model, question)
        if all(posterior.exact for _, posterior in posteriors[own]):
            return _blended_exactly([posterior for _, posterior in posteriors[own]], len(planners))
        parts = [
            _weighed(posterior)
            if samples or 3 * posterior.log_evidence_error <= of_logs.tolerance
            else _evidence(planner, question, method, of_logs).of_values(
                posterior.probabilities, posterior.standard_errors
            )
            for planner, posterior in posteriors[own]
        ]
        return blended(parts, len(planners), 0)

    found = attempt(limits, limits) if samples else within(limits, attempt)
    start = planners[0].compiled, question, found.values, float(found.logs[0]) - question.log_scale
    if found.errors is None:
        return Posterior(*start)
    estimates = [posterior for _, posterior in [*posteriors.values()][-1] if not posterior.exact]
    worth = min((own.effective_samples for own in estimates if own.effective_samples), default=None)
    how = " and ".join(dict.fromkeys(own.method for own in estimates))
    return Posterior(*start, found.errors[1], float(found.errors[0][0]), worth, how)


def _blended_exactly(posteriors: Sequence[Posterior], count: int) -> Weighed:
    """As `blended`, in a tenth of the time. That matters where a member's answer takes microseconds."""
    logs = np.array([own.log_evidence for own in posteriors])
    weights = np.exp(logs - logs.max())
    mixed = (weights[:, None] * [own.probabilities for own in posteriors]).sum(axis=0) / weights.cumsum()[-1]
    return Weighed(logs.max(keepdims=True) + log(weights.sum() / count), np.minimum(mixed, 1))


def joint(planners: Sequence[Planner], question: Question, limits: Limits) -> Floats:
    """As `Ensemble.joint`."""

    def attempt(own: Limits, of_logs: Limits) -> Weighed:
        def part(planner: Planner, weight: Weighed) -> Weighed:
            chances = answers.joint(planner.compiled, question, own)
            return weight.of_values(np.asarray(chances), errors_of(chances))

        return blended((part(*member) for member in _possible(planners, question, of_logs)), len(planners), 0)

    found = within(limits, attempt)
    return with_errors(found.values, found.errors and found.errors[1])


def _possible(planners: Sequence[Planner], question: Question, limits: Limits) -> list[tuple[Planner, Weighed]]:
    """The members that allow the evidence, with their weights."""
    members = [(planner, _evidence(planner, question, "auto", limits)) for planner in planners]
    if possible := [(planner, weight) for planner, weight in members if weight.logs[0] > -inf]:
        return possible
    raise impossible(planners[0].compiled.model, question)


def draws(planners: Sequence[Planner], question: Question, n: int, limits: Limits) -> Dataset:
    """As `Ensemble.sample`: each record comes from a member that is drawn by its weight."""
    n, variables = check_sample_size(planners[0].compiled, n), planners[0].compiled.model.variables
    members = _possible(planners, question, limits._replace(tolerance=min(limits.tolerance, LOG_TOLERANCE)))
    rng = np.random.default_rng(random_key(limits.seed))
    seeds = rng.integers(2**62, size=len(members)).tolist()
    chosen = chosen_members(np.array([weight.logs for _, weight in members]), rng.random(n))
    codes = np.empty((n, len(variables)), code_type(variables), order="F")
    estimated = np.full(n, any(weight.errors is not None for _, weight in members))
    for at, ((planner, _), seed) in enumerate(zip(members, seeds, strict=True)):
        if len(rows := np.flatnonzero(chosen == at)):
            own = answers.draws(planner.compiled, question, len(rows), limits._replace(seed=seed))
            codes.T[:, rows] = own.codes.T
            estimated[rows] |= own.estimated is not None
    return records_of(variables, codes, estimated)


def chosen_members(logs: Floats, chances: Floats) -> NDArray[np.intp]:
    """For each chance from [0, 1), a member by the weights in its column of `logs`, or in the only one."""
    sums = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
    return sum(((own <= chances * sums[-1]) for own in sums[:-1]), np.zeros(len(chances), np.intp))
