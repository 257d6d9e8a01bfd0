"""Files that natbn 0.1.0 wrote. Never rewrite them: they stand for all that users have saved."""

from pathlib import Path

import numpy as np
import pytest

import natbn

FOLDER = Path(__file__).with_name("release")
POSTERIOR = 0.8965114508371242
LOGS = [-3.125896019123146, -2.5504527449749723, -2.951772836025459, -2.7206755227791417, -2.9232074642687684]
"""What that release answered."""


@pytest.mark.parametrize("extension", ["json", "bif", "xml", "net", "xdsl"])
def test_a_network_gives_the_answers_that_it_gave(extension):
    net = natbn.load(FOLDER / f"dose.{extension}")
    assert net.cuts("dose") == [4.5, 9]
    assert net.query({"dose": 10, "a": False})["ill"][1] == pytest.approx(POSTERIOR)
    assert net.log_likelihood(FOLDER / "rows.parquet") == pytest.approx(LOGS)


def test_the_other_files_open():
    assert natbn.load(FOLDER / "dose.uai").query({"x2": 2, "x0": 0})["x3"][1] == pytest.approx(POSTERIOR)
    assert natbn.read_table(FOLDER / "rows.parquet").numbers["dose"].tolist() == [4.1, 2.3, 5.2, 4, 6.3]
    assert natbn.nml.load_histogram(FOLDER / "histogram.json").counts.tolist() == [106, 752, 360, 160, 64, 41, 17]


def test_fit_gives_an_old_network_its_numbers():
    net, rng = natbn.load(FOLDER / "dose.json"), np.random.default_rng(0)
    with pytest.raises(natbn.NatbnError, match=r"'dose' has bins, but no histogram.*natbn\.fit"):
        net.sample(1, numbers=True)
    rows = net.sample(2000, seed=0).to_pandas().assign(dose=rng.gamma(2, 3, 2000))
    assert natbn.fit(net, rows).query().mean("dose") == pytest.approx(rows.dose.mean(), abs=0.1)
