"""The hierarchical prior against its formulas, a general optimiser and plain integration."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import gammaln, log_softmax, logsumexp

import natbn
from natbn.data.records import records_of
from natbn.parallel import Workers
from natbn_core.counting.table_terms import TableTerms
from natbn_core.prior import hierarchy
from natbn_core.prior.correlations import TrendScreen
from natbn_core.prior.priors import LearnedPrior
from oracles import naive_counts


def integral(counts, exponents):
    exponents = np.broadcast_to(exponents, counts.shape)
    of_rows = gammaln(exponents.sum(axis=-1)) - gammaln((exponents + counts).sum(axis=-1))
    return of_rows.sum() + (gammaln(exponents + counts) - gammaln(exponents)).sum()


def hyperprior(exponent):
    return math.log(exponent / (1 + exponent) ** 2)


def peak(evidence):
    """The highest of evidence(ψ) with the hyperprior, and that ψ."""
    best = minimize_scalar(lambda z: -evidence(math.exp(z)) - hyperprior(math.exp(z)), bounds=(-16, 11))
    return -best.fun, math.exp(best.x)


def centre_of(shares, total, top):
    """The centre, and the logarithm of its share of the evidence."""
    exponent = top + 2 * (1 - shares.sum() / total)
    centre = (shares + exponent) / (shares + exponent).sum()
    return centre, integral(shares, exponent) - shares @ np.log(centre) + hyperprior(top)


def flat_evidence(counts, exponent, top):
    rows = counts.reshape(-1, counts.shape[-1])
    strength = exponent * rows.shape[1]
    shares = (strength + 1) / (strength + rows.sum(axis=1).clip(1)) @ rows
    centre, occam = centre_of(shares, rows.sum(), top)
    return integral(rows, strength * centre) + occam, strength * centre


def contrasts(margin):
    """By Gram-Schmidt on 1, x and x²."""
    roots = np.sqrt(margin / margin.sum())
    powers = np.vander(np.arange(len(margin)), min(3, len(margin)), increasing=True)
    return (powers @ np.linalg.inv(np.linalg.qr(roots[:, None] * powers)[1]))[:, 1:]


def trend_of(counts, top):
    """The centres by row, and the logarithm of their share of the evidence."""
    *sizes, levels = counts.shape
    margins = [counts.sum(axis=tuple(set(range(counts.ndim)) - {axis})) for axis in range(counts.ndim)]
    *of_parents, y = map(contrasts, margins)
    x = np.hstack(
        [own[states] for own, states in zip(of_parents, np.indices(sizes).reshape(len(sizes), -1), strict=True)]
    )
    linear = np.concatenate([np.arange(own.shape[1]) == 0 for own in of_parents])
    scales = np.where(np.outer(linear, np.arange(y.shape[1]) == 0), 0.3, 0.05).ravel()
    rows = counts.reshape(-1, levels)
    mean, occam = centre_of(margins[-1], counts.sum(), top)
    design = np.concatenate(
        [
            np.broadcast_to(np.eye(levels), (len(x), levels, levels)),
            np.einsum("jf,kd->jkfd", x, y).reshape(*rows.shape, -1),
        ],
        axis=2,
    )

    def log_prior(slopes):
        return np.log(scales / (np.pi * (scales**2 + slopes**2))).sum()

    def loss(values):
        likelihood = (rows * log_softmax(design @ values, axis=1)).sum()
        return -likelihood - (counts.sum() * mean - margins[-1]) @ values[:levels] - log_prior(values[levels:])

    values = minimize(loss, np.zeros(design.shape[2]), tol=1e-9).x
    probabilities, slopes = np.exp(log_softmax(design @ values, axis=1)), values[levels:]
    centred = design - np.einsum("jk,jkp->jp", probabilities, design)[:, None]
    hessian = np.einsum("j,jk,jkp,jkq->pq", rows.sum(axis=1), probabilities, centred, centred)
    hessian[levels:, levels:] += np.diag(2 / (scales**2 + slopes**2))
    covariance = np.linalg.inv(hessian[1:, 1:])[levels - 1 :, levels - 1 :]
    occam += log_prior(slopes) + 0.5 * np.linalg.slogdet(2 * np.pi * covariance)[1]
    return 0.98 * probabilities + 0.02 * mean, occam


def related(sizes, n, seed, noise=1.0):
    """Records in which the last column follows the sum of the others."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, len(sizes)))
    values[:, -1] = values[:, :-1].sum(axis=1) / len(sizes) ** 0.5 + noise * values[:, -1]
    codes = values.argsort(axis=0).argsort(axis=0) * sizes // n
    return natbn.Dataset(codes, states={f"V{at + 1}": range(size) for at, size in enumerate(sizes)})


def unordered(counts):
    """The same rows, under a parent of too many states for a trend."""
    return np.vstack([counts.reshape(-1, counts.shape[-1]), np.zeros((40, counts.shape[-1]))])


def of_last(dataset):
    last = len(dataset.variables) - 1
    found = LearnedPrior(TableTerms(records_of(dataset, Workers(1)))).evidence(range(last), last)
    counts = naive_counts(dataset, range(last), last)
    margin = counts.reshape(-1, counts.shape[-1]).sum(axis=0)
    return found, counts, hierarchy.exponents(margin)[0]


@pytest.mark.parametrize("margin", [[30, 0], [14, 16], [500, 3, 1, 0, 0], [7.5, 0.25, 2], [40] * 20])
def test_a_margin_learns_its_exponent(margin):
    counts = np.array(margin, float)
    evidence, exponent = peak(lambda own: integral(counts, own))
    assert hierarchy.table_evidence(counts) == pytest.approx(evidence, abs=0.05)
    assert hierarchy.exponents(counts) == pytest.approx([exponent] * len(counts), rel=0.25)


# Cells are summed 8 and 64 at a time. A wide family is counted by sorting.
@pytest.mark.parametrize("sizes", [[2, 2], [3, 3], [8, 8], [13, 5], [3, 4, 2], [2] * 12, [40, 35]])
@pytest.mark.parametrize(("n", "noise"), [(60, 1.0), (900, 0.1), (900, 5.0)])
def test_the_evidence_about_one_centre_is_its_formula_at_the_best_strength(sizes, n, noise):
    (flat, _), counts, top = of_last(related(sizes, n, 0, noise))
    exponents = hierarchy.exponents(unordered(counts))
    exponent = exponents.mean()
    evidence, expected = flat_evidence(counts, exponent, top)
    assert flat == pytest.approx(evidence + hyperprior(exponent), abs=1e-6)
    assert exponents == pytest.approx(expected)
    assert flat == pytest.approx(peak(lambda own: flat_evidence(counts, own, top)[0])[0], abs=0.5)


@pytest.mark.parametrize("exponent", [0.2, 2.0, 30.0])
def test_that_formula_is_near_the_integral_over_the_centre(exponent):
    counts = naive_counts(related([6, 2], 200, 1), [0], 1)
    shares = (2 * exponent + 1) / (2 * exponent + counts.sum(axis=1)) @ counts
    top, grid = 1 + 2 * (1 - shares.sum() / 200), (np.arange(2000) + 0.5) / 2000
    logs = [integral(counts, 2 * exponent * np.array([p, 1 - p])) + (top - 1) * math.log(p * (1 - p)) for p in grid]
    exact = logsumexp(logs) - math.log(len(grid)) + gammaln(2 * top) - 2 * gammaln(top)
    assert flat_evidence(counts, exponent, 1)[0] - hyperprior(1) == pytest.approx(exact, abs=0.5)


# A block has 128 rows.
@pytest.mark.parametrize("sizes", [[5, 4], [20, 20], [2] * 6, [8, 16, 3], [3, 6, 8, 2], [2, 7, 5]])
def test_the_trend_is_the_mode_and_its_evidence_is_laplaces(sizes):
    (flat, sloped), counts, top = of_last(related(sizes, 1500, 2))
    centres, occam = trend_of(counts, top)
    rows = counts.reshape(centres.shape)
    evidence, _ = peak(lambda own: integral(rows, own * sizes[-1] * centres))
    assert sloped == pytest.approx(evidence + occam, abs=0.7)
    assert sloped > flat
    exponents = hierarchy.exponents(counts).reshape(centres.shape)
    assert exponents / exponents.sum(axis=1, keepdims=True) == pytest.approx(centres, abs=0.02)
    assert hierarchy.table_evidence(counts) == pytest.approx(sloped, abs=1e-6)


@pytest.mark.parametrize("sizes", [[2, 2], [3, 3], [2, 2, 2], [33, 5], [5, 33], [20, 20, 20, 20]])
def test_no_trend_where_it_would_save_little_or_be_too_large(sizes):
    assert of_last(related(sizes, 300, 0))[0][1] == -math.inf


def test_shuffled_states_have_no_use_for_a_trend():
    counts = naive_counts(related([10, 10], 3000, 0, 0.3), [0], 1)
    assert hierarchy.exponents(counts).shape == (10, 10)
    assert hierarchy.exponents(
        counts[np.random.default_rng(0).permutation(10)][:, [3, 9, 0, 6, 2, 8, 5, 1, 7, 4]]
    ).shape == (10,)


@pytest.mark.parametrize("scale", [0, 1e-300, 1e-6, 1e15])
def test_counts_of_any_size(scale):
    counts = scale * naive_counts(related([6, 1, 5], 200, 0, 0.01), [0, 1], 2)
    exponents = hierarchy.exponents(counts)
    assert math.isfinite(hierarchy.table_evidence(counts))
    assert np.isfinite(exponents).all()
    assert exponents.min() > 0


@pytest.mark.parametrize("parents", [(), (0,), (0, 2)])
def test_the_screen_guesses_what_a_column_adds_to_a_trend(parents):
    records = records_of(related([6, 5, 7, 4, 40, 6], 3000, 3), Workers(1))

    def evidence(members):
        flat, sloped = LearnedPrior(TableTerms(records)).evidence(sorted(members), 5)
        return sloped if members else flat

    gains = TrendScreen(records).gains(parents, 5)
    assert gains[4] == gains[5] == -math.inf
    for column in range(4):
        assert gains[column] == pytest.approx(evidence(set(parents) ^ {column}) - evidence(parents), rel=0.15, abs=8)


@pytest.mark.parametrize(("parents", "n"), list(product([(), (1,), (0, 1, 2)], [50, 4000])))
def test_a_sweep_with_an_exponent_for_each_level(parents, n):
    dataset, factors = related([3, 12, 5, 40, 4], n, 0), np.array([0.1, 2, 0.7, 5])
    swept = TableTerms(records_of(dataset, Workers(1))).neighbours(parents, 4, 0.5, factors)
    for column in range(5):
        others = sorted(set(parents) ^ {column} - {4})
        assert swept[column] == pytest.approx(integral(naive_counts(dataset, others, 4), 0.5 * factors), abs=1e-7)
