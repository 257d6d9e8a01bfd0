"""Bitsets, scattering, sorting and merging, each against plain NumPy."""

import math

import numpy as np
import pytest

import natbn
from natbn.data.records import records_of
from natbn.model.variable import Variable
from natbn.parallel import Workers
from natbn_core.counting.cells import frequencies
from natbn_core.counting.merging import gather
from natbn_core.counting.records import Records
from natbn_core.counting.table_terms import TableTerms
from natbn_core.nat.values import FamilyData
from oracles import dirichlet_term, naive_counts

WEIGHTS = {
    "none": lambda rng, n: None,
    "small": lambda rng, n: np.append(rng.integers(0, 4, n - 1), 1),
    "powers past 2^32": lambda rng, n: 2.0 ** rng.integers(30, 36, n),
    "odd past 2^32": lambda rng, n: rng.integers(2**33, 2**34, n),
    "real": lambda rng, n: rng.exponential(1, n),
}


def table(n, sizes, weights="none", seed=0):
    rng = np.random.default_rng(seed)
    codes = np.column_stack([np.minimum(rng.geometric(min(2 / size, 0.7), n) - 1, size - 1) for size in sizes])
    variables = [Variable(f"v{at}", range(size)) for at, size in enumerate(sizes)]
    kind = None if weights == "none" else "frequency"
    return natbn.Dataset.from_codes(variables, codes).with_weights(WEIGHTS[weights](rng, n), kind)


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("n", [1, 63, 64, 65, 511, 512, 513, 8191, 8193])
def test_frequencies_on_each_side_of_every_boundary(n, weights, merge):
    dataset = table(n, [2, 3, 1, 32, 33, 200], weights)
    records = records_of(dataset, Workers(1), merge=merge)
    for *parents, child in ([0], [1, 0], [2, 0, 1], [3, 0], [1, 4], [5, 3, 0]):
        np.testing.assert_allclose(frequencies(records, parents, child), naive_counts(dataset, parents, child), 1e-12)


def test_merging_in_parts_and_threads_keeps_every_record():
    dataset = table(70_000, [2, 3, 2, 4] * 20 + [2], "small")
    repeated = natbn.Dataset.from_codes(dataset.variables, dataset.codes[np.arange(70_000) % 900], dataset.weights)
    with Workers(3) as workers:
        records = records_of(repeated, workers)
    assert records.n < 70_000 / 10
    np.testing.assert_array_equal(frequencies(records, [0, 40], 80), naive_counts(repeated, [0, 40], 80))


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("parents", [[], [1], [4, 2, 1], [1, 2, 3, 4, 5, 6, 7], [9], [9, 8, 10]])
@pytest.mark.parametrize(("exponent", "shared"), [(0.5, False), (3.0, True), (0.0, False)])
def test_a_sweep_equals_scoring_each_neighbour_alone(parents, weights, exponent, shared):
    dataset = table(700, [3, 2, 3, 2, 4, 2, 2, 5, 32, 40, 1000], weights)
    terms = TableTerms(records_of(dataset, Workers(1)), shared)
    swept, noise = terms.neighbours(parents, 0, exponent), 1e-8 + 1e-12 * naive_counts(dataset, [], 0).sum()
    for column in range(11):
        others = parents if column == 0 else sorted(set(parents) ^ {column})
        cells = math.prod(len(dataset.variables[member]) for member in (*others, 0))
        expected = dirichlet_term(dataset, others, 0, exponent / cells if shared else exponent)
        assert swept[column] == pytest.approx(expected, abs=noise)
        assert terms.term(others, 0, exponent) == pytest.approx(expected, abs=noise)


def test_a_sweep_over_more_than_512_slots():
    dataset = table(600, [3] * 200)
    parents = list(range(1, 7))
    swept = TableTerms(records_of(dataset, Workers(1))).neighbours(parents, 0, 1.0)
    for column in (7, 170, 171, 199):
        assert swept[column] == pytest.approx(dirichlet_term(dataset, [*parents, column], 0, 1.0), abs=1e-8)


@pytest.mark.parametrize("n_parents", [2, 9, 70])
def test_a_familys_records_are_grouped_and_typed(n_parents):
    dataset = table(3000, [3] + [2] * n_parents, "small")
    data = FamilyData.of_records(records_of(dataset, Workers(1)), range(1, n_parents + 1), 0)
    states, counts = data.arrays()
    seen = counts.sum(axis=1) > 0
    assert len(np.unique(states[seen], axis=0)) == seen.sum()
    np.testing.assert_array_equal(counts.T @ states[:, -1], naive_counts(dataset, [n_parents], 0)[1])
    active, typed = dataset.codes[:, 1:].sum(axis=1), data.by_type([0] * n_parents)
    for row, rows in (-1, active == 0), (1, (active == 1) & (dataset.codes[:, 1] == 1)):
        np.testing.assert_array_equal(typed[row], np.bincount(dataset.codes[rows, 0], dataset.weights[rows], 3))


def test_kernels_check_what_they_are_given():
    codes = np.asfortranarray([[0, 1], [1, 2]], np.int8)
    with pytest.raises(ValueError, match="past its column's size"):
        Records(codes, [2, 2]).prepare(0, 2)
    with pytest.raises(ValueError, match="int8 or int16"):
        Records(codes.astype(int), [2, 3])
    with pytest.raises(IndexError):
        frequencies(Records(codes, [2, 3]), [2], 0)
    with pytest.raises(ValueError, match="suit"):
        gather(codes, np.array([0, 2], np.intc), codes.copy("F"))
    with pytest.raises(TypeError):
        frequencies(None, [], 0)
