import numpy as np
import pytest

from natbn_core.inference.log_ratios import add_terms, log_ratios


def shrunk(counts, centre, strength):
    weights = counts + strength * counts.shape[-1] * centre / centre.sum(axis=-1, keepdims=True)
    return weights / weights.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("shape", [(4,), (2, 3), (3, 2, 5)])
def test_the_tables_follow_their_formulas(shape):
    padded = np.random.default_rng(0).poisson(1.5, (3, *np.add(shape, 1))).astype(float)
    counts = padded[(slice(None), *map(slice, shape))].reshape(3, -1, shape[-1])
    margin = shrunk(counts.sum(axis=(0, 1)), np.ones(shape[-1]), 1)
    naive, given = shrunk(counts.sum(axis=1), margin, 1), shrunk(counts.sum(axis=0), margin, 0.5)
    centre = given * naive[:, None] / margin
    alone, added = log_ratios(padded, shape, 1, 0.5, 0.1)
    assert alone == pytest.approx(np.log(naive / margin).T)
    assert added == pytest.approx(np.log(shrunk(counts, centre, 0.1) / centre).reshape(3, -1).T * (len(shape) > 1))


@pytest.fixture(params=[1, 255, 256, 257, 600])
def job(request):
    rng = np.random.default_rng(request.param)
    places = np.asfortranarray(rng.integers(9, size=(request.param, 3), dtype=np.int32))
    states = rng.integers(-1, 3, (2, 9), dtype=np.int16)
    layout = np.array([1, 2, 2, 0, 2, 3, 3, 1, 1, 3, 2, 0, 1, 3, 3, 3], np.int32)
    return places, states, layout, rng.normal(size=(9 + 27, 4))


def test_terms_add_up_as_in_a_plain_loop(job):
    places, states, layout, logs = job
    shares = np.linspace(0, 1, len(places))
    expected, apart, together = (
        np.zeros((3, len(places), 4)),
        np.zeros((3, len(places), 4)),
        np.zeros((1, len(places), 4)),
    )
    for member, child, columns, table in (
        (0, 2, [0, 2], logs[:9].reshape(3, 3, 4)),
        (1, 1, [2, 0, 1], logs[9:].reshape(3, 3, 3, 4)),
    ):
        for row, own in enumerate(states[member][places[:, columns]]):
            expected[child, row] += table[tuple(own)] * (own.min() >= 0)
    add_terms(places, 0, len(places), states, layout, logs, apart, shares)
    add_terms(places, 0, len(places), states, layout, logs, together)
    assert apart == pytest.approx(expected * shares[:, None])
    assert together[0] == pytest.approx(expected.sum(axis=0))


def test_a_layout_that_does_not_fit_is_refused(job):
    places, states, layout, logs = job
    out = np.zeros((1, len(places), 4))
    for bad in (
        layout[:-1],
        np.append(layout, np.int32(0)),
        *(np.where(np.arange(16) == at, 99, layout) for at in range(16)),
    ):
        with pytest.raises(ValueError, match="layout"):
            add_terms(places, 0, len(places), states, bad, logs, out)
    with pytest.raises(ValueError, match="place"):
        add_terms(places + 9, 0, len(places), states, layout, logs, out)
