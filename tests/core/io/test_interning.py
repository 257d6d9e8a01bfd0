import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natbn_core.io.interning import Interner, number_objects, recode


def naive(cells):
    seen = {}
    return [seen.setdefault(cell, len(seen)) for cell in cells], list(seen)


def numbered(cells, offset_type=np.int32):
    interner, out = Interner(), np.empty(len(cells), np.int32)
    offsets = np.cumsum([0, *map(len, cells)]).astype(offset_type)
    interner.add_spans(np.frombuffer(b"".join(cells), np.uint8).copy(), offsets, out)
    return out.tolist(), interner


@given(st.lists(st.text("a\0é", max_size=20)), st.sampled_from([np.int32, np.int64]))
def test_spans_are_numbered_as_by_a_dict(texts, offset_type):
    positions, interner = numbered([text.encode() for text in texts * 2], offset_type)
    assert (positions, interner.texts()) == naive(texts * 2)


def test_cells_that_differ_in_one_byte_stay_apart_as_the_table_grows():
    cells = [b"a" * at + b"b" + b"a" * (size - at - 1) for size in range(70) for at in range(size)] * 2
    assert numbered(cells)[0] == naive(cells)[0]


@pytest.mark.parametrize("size", [1, 2, 4, 7, 8, 9, 16, 17, 40])
@pytest.mark.parametrize("step", [1, 3, -1])
def test_rows_are_numbered_as_by_a_dict(size, step):
    rows = np.random.default_rng(size).integers(0, 2, (900, size), np.uint8)[::step]
    interner, out = Interner(), np.empty(len(rows), np.int32)
    interner.add_rows(rows, out)
    positions, distinct = naive([row.tobytes() for row in rows])
    assert (out.tolist(), interner.joined()) == (positions, b"".join(distinct))


def test_objects_keep_true_apart_from_one():
    out = np.empty(7, np.int32)
    number_objects([1, True, 1.0, None, float("nan"), "a", True], {}, out)
    assert out.tolist() == [0, 1, 0, -1, -1, 2, 1]


def test_kernels_check_their_arguments():
    out, data = np.empty(1, np.int32), np.zeros(4, np.uint8)
    for offsets in ([0, 5], [-1, 2], [3, 2], [0]):
        with pytest.raises(ValueError, match="offset"):
            Interner().add_spans(data, np.array(offsets, np.int32), out)
    with pytest.raises(ValueError, match="adjacent"):
        Interner().add_rows(data[None, ::2], out)
    for position in (-2, 1):
        with pytest.raises(ValueError, match="no code"):
            recode(np.zeros(2, np.int8), np.array([position], np.int16), np.empty(1, np.int8))
