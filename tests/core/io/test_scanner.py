import numpy as np
import pytest

from natbn.model.variable import Variable
from natbn_core.io.scanner import Scanner, sums_to_one, too_deep


def test_numbers_are_rounded_as_python_rounds_them():
    rng = np.random.default_rng(0)
    texts = [f"{value:.{digits}{style}}" for digits in range(25) for style in "fe" for value in rng.random(100) ** 8]
    texts += ["9007199254740993", "18446744073709551617", ".0000000000000000001", "5.", "+1", "-0", "1E-400"]
    numbers = np.empty(len(texts))
    Scanner(" ".join(texts).encode()).numbers(numbers, "x")
    assert numbers.tolist() == list(map(float, texts))


def test_surplus_numbers_are_counted_and_not_stored():
    memory = np.zeros(4)
    with pytest.raises(ValueError, match="found 4 probabilities"):
        Scanner(b"1 2 3 4").numbers(memory[:2], "x")
    assert memory.tolist() == [1, 2, 0, 0]


@pytest.mark.parametrize(
    ("table", "flags"),
    [(None, 2), (np.empty((2, 2), "f4"), 2), (np.empty((1, 2)), 2), (np.empty(2), 2), (np.empty((2, 2)), 1)],
)
def test_rows_checks_its_arrays(table, flags):
    with pytest.raises(TypeError):
        Scanner(b"(y) 1 0;", b"();").rows(table, bytearray(flags), "c", [Variable("a", ["x", "y"])])


def test_sums_and_depths():
    assert sums_to_one(np.array([[0.1, 0.9], [1, 0]]))
    assert not any(sums_to_one(np.array([[1, 0], row])) for row in ([0.5, 0.4999999], [2.0, -1], [np.nan, 1]))
    assert (too_deep(b'[["\\"[[", []]]', 3), too_deep(b'[["\\"[[", []]]', 2)) == (-1, 10)
