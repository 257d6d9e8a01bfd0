"""Records drawn from a network, and posteriors estimated from them."""

from __future__ import annotations

import os

import numpy as np

from natbn.data.dataset import Dataset, code_type
from natbn.errors import ImpossibleEvidence, TooLarge, check_whole
from natbn.inference.compiled import Compiled
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question, describe
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats
from natbn_core.inference.observed import add_observed

MAX_SAMPLE_CELLS = 2**34
_CELLS_A_TASK = 2**20


def random_key(seed: int | None) -> int:
    """The 64 bits from which kernels derive their draws. Without a seed they come from the system."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    from hashlib import blake2b

    return int.from_bytes(blake2b(hex(check_whole("seed", seed)).encode(), digest_size=8).digest())


def sample(compiled: Compiled, n: int, seed: int | None, workers: Workers) -> Dataset:
    """`n` independent records. With one seed, a smaller sample is the start of a larger one."""
    variables, n, key = compiled.model.variables, check_whole("n", n), random_key(seed)
    if n * len(variables) > MAX_SAMPLE_CELLS:
        raise TooLarge(
            f"{n:,} records of {len(variables):,} variables pass the limit of {MAX_SAMPLE_CELLS:,} cells; "
            "draw them in parts, each with its own seed"
        )
    codes = np.empty((n, len(variables)), code_type(variables), order="F")
    sampler, step = compiled.sampler, 512 * max(1, _CELLS_A_TASK // (512 * len(variables)))
    workers.map(lambda start: sampler.fill(codes, start, min(start + step, n), key, False), range(0, n, step))
    return Dataset.from_codes(variables, codes)


def _weighted_draws(compiled: Compiled, question: Question, n: int, key: int) -> tuple[Codes, Floats]:
    """Records that agree with the evidence, and the logarithm of each one's weight."""
    codes = np.full((n, len(compiled.sizes)), -1, code_type(compiled.model.variables), order="F")
    codes[:, list(question.states)] = list(question.states.values())
    compiled.sampler.fill(codes, 0, n, key, True)
    logs, observed = np.zeros(n), np.array(sorted(question.observed), np.int32)
    add_observed(compiled.packed, compiled.logs, observed, codes, 0, n, logs)
    with np.errstate(divide="ignore"):
        for variable, weights in question.likelihoods.items():
            logs += np.log(weights)[codes[:, variable]]
    return codes, logs


def estimate(compiled: Compiled, question: Question, samples: int, seed: int | None) -> Posterior:
    """Importance sampling by likelihood weighting (Fung and Chang, "Weighing and Integrating Evidence")."""
    samples, key, sizes = check_whole("samples", samples, 1), random_key(seed), compiled.sizes
    targets = range(len(sizes)) if question.targets is None else question.targets
    sums = np.zeros((2, compiled.first_state[-1]))  # By state: of the weights, and of their squares.
    totals, highest, step = np.zeros(2), -np.inf, max(1024, 4 * _CELLS_A_TASK // len(sizes))
    for start in range(0, samples, step):
        codes, logs = _weighted_draws(compiled, question, min(step, samples - start), key ^ start)
        if (top := logs.max()) == -np.inf:
            continue
        shrink, highest = np.exp(min(0, highest - top) * np.array([1, 2])), max(highest, top)
        weights = np.exp(np.outer([1, 2], logs - highest))
        sums *= shrink[:, None]
        totals = totals * shrink + weights.sum(axis=1)
        for target in targets:
            own, column = slice(*compiled.first_state[target : target + 2]), codes[:, target].astype(np.intp)
            sums[:, own] += [np.bincount(column, power, sizes[target]) for power in weights]
    if not totals[0]:
        raise ImpossibleEvidence(
            f"none of {samples:,} samples agrees with the evidence {describe(compiled.model, question)}, "
            "so it is impossible or too rare; check it, or raise samples"
        )
    means, effective = np.minimum(sums[0] / totals[0], 1), float(totals[0] ** 2 / totals[1])
    variances = (sums[1] * (1 - means) ** 2 + np.maximum(totals[1] - sums[1], 0) * means**2) / totals[0] ** 2
    # A state that few or no effective samples reached is uncertain by about one of them, not by nothing.
    errors = np.sqrt(np.clip(variances, (0.5 / effective) ** 2, 0.25))
    for variable, state in question.states.items():
        own = slice(*compiled.first_state[variable : variable + 2])
        means[own], errors[own] = np.arange(sizes[variable]) == state, 0
    log_evidence = float(highest + np.log(totals[0] / samples)) + question.log_scale
    return Posterior(compiled, question, means, log_evidence, errors, effective)
