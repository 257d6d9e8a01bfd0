"""Bitsets, scattering, sorting and merging, each against plain NumPy."""

import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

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
from natbn_core.nml.regret import log_regret
from oracles import dirichlet_term, naive_counts

WEIGHTS = {
    "none": lambda rng, n: None,
    "small": lambda rng, n: np.append(rng.integers(0, 4, n - 1), 1),
    "powers past 2^32": lambda rng, n: 2.0 ** rng.integers(30, 36, n),
    "odd past 2^32": lambda rng, n: rng.integers(2**33, 2**34, n),
    "real": lambda rng, n: rng.exponential(1, n),
}


SCORES = {
    "k2": (0.5, False, False),
    "bdeu": (3.0, True, False),
    "fnml": (0.0, False, True),
    "factors": (0.7, False, False),
}


def table(n, sizes, weights="none", seed=0):
    rng = np.random.default_rng(seed)
    codes = np.column_stack([np.minimum(rng.geometric(min(2 / size, 0.7), n) - 1, size - 1) for size in sizes])
    variables = [Variable(f"v{at}", range(size)) for at, size in enumerate(sizes)]
    kind = None if weights == "none" else "frequency"
    return natbn.Dataset.from_codes(variables, codes).with_weights(WEIGHTS[weights](rng, n), kind)


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("n", [1, 63, 64, 65, 511, 512, 513, 2047, 2049, 3584, 3585, 7680, 7681, 8191, 8193])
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


def plain_term(dataset, parents, child, exponent, shared, regrets, factors):
    """From the distinct configurations, one count at a time."""
    size = len(dataset.variables[child])
    rows = np.unique(dataset.codes[:, parents], axis=0, return_inverse=True)[1].ravel() if parents else 0
    counts = np.zeros((np.max(rows) + 1, size))
    np.add.at(counts, (rows, dataset.codes[:, child]), 1 if dataset.weights is None else dataset.weights)
    if shared:
        exponent /= math.prod(len(dataset.variables[member]) for member in (*parents, child))
    exponents = exponent * (np.ones(size) if factors is None else factors)

    def summed(values, start):
        pairs = zip(*np.unique(values[values > 0], return_counts=True), strict=True)
        return sum(k * (math.lgamma(start + n) - math.lgamma(start) if start else n * math.log(n)) for n, k in pairs)

    totals = counts.sum(axis=1)
    term = sum(map(summed, counts.T, exponents, strict=True)) - summed(totals, exponents.sum())
    return term - (sum(log_regret(size, total) for total in totals) if regrets else 0)


def check_sweep(dataset, parents, columns, score):
    exponent, shared, regrets = SCORES[score]
    factors = np.linspace(0.2, 3, len(dataset.variables[0])) if score == "factors" else None
    terms = TableTerms(records_of(dataset, Workers(1)), shared, regrets)
    swept, noise = terms.neighbours(parents, 0, exponent, factors), 1e-7 + 1e-12 * naive_counts(dataset, [], 0).sum()
    for column in columns:
        others = parents if column == 0 else sorted(set(parents) ^ {column})
        expected = plain_term(dataset, others, 0, exponent, shared, regrets, factors)
        assert swept[column] == pytest.approx(expected, abs=noise)
        if factors is None:
            assert terms.term(others, 0, exponent) == pytest.approx(expected, abs=noise)


@pytest.mark.parametrize("weights", ["none", "small", "powers past 2^32"])
@pytest.mark.parametrize("n", [3584, 3585, 4100, 7680, 7681, 30_000])
def test_sweeps_by_bitsets_on_each_side_of_a_piece_and_a_span(n, weights):
    dataset = table(n, [2, 3, 1, 2, *[4, 3, 2] * 5], weights)
    for parents in [], [1], [2], [3, 1]:
        check_sweep(dataset, parents, [0, 1, 2, 3, 4, 18], "fnml")


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("weights", ["none", "small", "real"])
def test_cells_on_each_side_of_every_counter(weights, score):
    """Tiny tallies end at 12, nibbles at 15, tables grow by 32, and bytes end at 255."""
    counts = [1, 2, 12, 13, 15, 16, 30, 31, 32, 33, 127, 128, 254, 255, 256, 257, 510, 511]
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(2 * len(counts)), counts * 2))
    base = table(len(rows), [3, 200, 1, 2, 5, 12], weights)
    codes = base.codes.copy()
    codes[:, 0], codes[:, 1] = np.where(rows < len(counts), 1, codes[:, 0]), rows
    check_sweep(natbn.Dataset.from_codes(base.variables, codes, base.weights), [1], range(6), score)


@pytest.mark.parametrize("weights", ["none", "small"])
@pytest.mark.parametrize("n_slots", [63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 513, 1025])
def test_sweeps_on_each_side_of_a_line_and_a_panel(n_slots, weights):
    sizes = [3, 7, 7, 7, *[8] * ((n_slots - 25) // 8), (n_slots - 25) % 8 + 1]
    dataset = table(1100, sizes, weights)
    for parents in [], [1, 2, 3]:
        check_sweep(dataset, parents, {*range(0, len(sizes), 4), len(sizes) - 2, len(sizes) - 1}, "bdeu")


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("weights", ["none", "small", "real"])
@pytest.mark.parametrize("n_parents", [6, 11, 14, 15, 16, 20, 29, 30, 51, 52, 66])
def test_wide_families_with_each_parent_taken_away(n_parents, weights, score):
    """Their tables are dense, sparse, past 16 bits, sorted, past 31 bits, and past the whole numbers of a double."""
    dataset = table(1500, [3] + [2] * (n_parents + 1), weights)
    check_sweep(dataset, list(range(1, n_parents + 1)), [0, 1, 3, n_parents, n_parents + 1], score)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("size", [1, 32, 33, 300])
def test_children_of_one_state_and_of_many(size, score):
    check_sweep(table(3000, [size, 4, 3, 9, 2]), [1, 2, 3], range(5), score)
    check_sweep(table(3000, [size, 2, 2]), [1], range(3), score)


def test_a_table_without_any_bitset():
    check_sweep(table(300, [40, 50, 33]), [1], range(3), "bdeu")


def test_sweeps_do_not_depend_on_what_was_counted_before_or_meanwhile():
    families = [(list(range(child + 1, child + 1 + n)), child) for child in range(20) for n in (0, 1, 2, 7)]

    def sweeps(step, threads):
        terms = TableTerms(records_of(table(20_000, [2, 3, 4] * 10), Workers(1)), shared=True)
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(lambda family: terms.neighbours(*family, 1.0), families[::step]))[::step]

    np.testing.assert_array_equal(sweeps(1, 1), sweeps(-1, 4))


def test_merged_binary_records_keep_their_bits_and_no_codes():
    dataset = table(8192, [2] * 1000, "small")
    tracemalloc.start()
    records = records_of(dataset, Workers(1))
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 0.3 * records.n * 1000
    np.testing.assert_array_equal(frequencies(records, [0, 500], 999), naive_counts(dataset, [0, 500], 999))


def test_a_sweep_over_more_than_512_slots():
    dataset = table(600, [3] * 200)
    parents = list(range(1, 7))
    swept = TableTerms(records_of(dataset, Workers(1))).neighbours(parents, 0, 1.0)
    for column in (7, 170, 171, 199):
        assert swept[column] == pytest.approx(dirichlet_term(dataset, [*parents, column], 0, 1.0), abs=1e-8)


@pytest.mark.parametrize("n_parents", [2, 9, 14, 20, 70])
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
    with pytest.raises(ValueError, match="a record for each weight"):
        Records(codes, [2, 3], np.ones(3), pick=lambda columns: columns).prepare(0, 2)
    with pytest.raises(IndexError):
        frequencies(Records(codes, [2, 3]), [2], 0)
    with pytest.raises(ValueError, match="suit"):
        gather(codes, np.array([0, 2], np.intc), codes.copy("F"))
    with pytest.raises(TypeError):
        frequencies(None, [], 0)
