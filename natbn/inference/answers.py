"""The choice between an exact answer and an estimate, for one question."""

from math import prod

import numpy as np

from natbn.data.dataset import Dataset
from natbn.errors import NatbnError, TooLarge, amount, check_choice, check_whole
from natbn.inference.compiled import Compiled
from natbn.inference.exact import queries
from natbn.inference.exact.plans import Planner, too_large
from natbn.inference.limits import Limits
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question
from natbn.inference.results import Estimates
from natbn.inference.sampling import check_sample_size, records_of, sample
from natbn.parallel import Workers
from natbn_core.arrays import Floats

_MOST_SAMPLES = 10**12


def marginals(planner: Planner, question: Question, method: str, samples: int | None, limits: Limits) -> Posterior:
    """As `Network.query`."""
    if method != "auto":
        check_choice("method", method, ("auto", "exact", "sample"))
    samples = None if samples is None else check_whole("samples", samples, 1)
    if samples is not None and samples > _MOST_SAMPLES:
        raise NatbnError(f"samples is {amount(samples)}; it must be at most {_MOST_SAMPLES:,}")
    if method != "sample":
        only_exact = method == "exact" or not limits.tolerance
        try:
            return queries.marginals(planner, question, limits.memory_limit, patient=only_exact)
        except TooLarge:
            if only_exact:
                raise
    elif not limits.tolerance:
        raise NatbnError('tolerance is 0, which method="sample" cannot reach; give one above 0')
    from natbn.inference.approximate.methods import estimate

    with limits.working() as means:
        found = estimate(planner.compiled, question, limits, *means, samples=samples, summed=method == "auto")
    return found.posterior(planner.compiled, question)


def joint(compiled: Compiled, question: Question, limits: Limits) -> Floats:
    """As `Network.joint`."""
    targets, what = question.targets, "the joint posterior"
    if not targets:
        raise NatbnError("joint was given no variables; give a list of names")
    if len(targets) > 64:
        raise TooLarge(f"{what} of {len(targets):,} variables has more than an array's 64 axes; ask for fewer")
    shape = [compiled.sizes[target] for target in targets]
    way_out = "ask for fewer variables, raise memory_limit, or count the records of net.sample"
    if 8 * prod(shape) > limits.memory_limit:
        raise too_large(what, 8 * prod(shape), limits.memory_limit, way_out)
    try:
        return queries.joint(compiled, question, limits.memory_limit)
    except TooLarge:
        if not limits.tolerance:
            raise
    from natbn.inference.approximate.methods import estimate
    from natbn.inference.approximate.tallies import MOST_JOINT_CELLS

    if prod(shape) > MOST_JOINT_CELLS:
        raise TooLarge(f"{what} has {prod(shape):,} cells, and an estimate may have {MOST_JOINT_CELLS:,}; {way_out}")
    with limits.working() as means:
        found = estimate(compiled, question, limits, *means, joint=True)
    return Estimates(found.probabilities.reshape(shape), found.errors.reshape(shape))


def draws(compiled: Compiled, question: Question, n: int, limits: Limits) -> Dataset:
    """As `Network.sample`."""
    if not (question.states or question.likelihoods):
        with Workers(limits.threads) as workers:
            return sample(compiled, n, limits.seed, workers)
    from natbn.inference.approximate.draws import draws

    n = check_sample_size(compiled, n)
    with limits.working() as means:
        codes, exact = draws(compiled, question, n, limits, *means)
    return records_of(compiled.model.variables, codes, np.full(n, not exact))
