"""`NatImputer` beside scikit-learn's imputers, and how like its column a sampled number is."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.impute import IterativeImputer, KNNImputer

import natbn
from bench.harness import Row, best_time, timed
from natbn.estimators import NatImputer


def _tables(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "titanic", pd.read_csv(data / "tables" / "titanic.csv")
    adult = pd.read_csv(
        data / "tables" / "adult-test.csv.gz", header=None, na_values="?", skipinitialspace=True, comment="|"
    )
    yield "adult", adult.add_prefix("c")
    bfi = pd.read_csv(data / "surveys" / "bfi.csv.gz", index_col=0)
    yield "bfi, as numbers", bfi
    yield "bfi, as labels", bfi.astype(dict.fromkeys(bfi.columns.drop("age"), "category"))


def _by_peer(imputer: Any, gappy: pd.DataFrame, numbers: pd.Index) -> pd.DataFrame:
    mean, spread = gappy[numbers].mean(), gappy[numbers].std()
    parts = {
        name: pd.get_dummies(gappy[name], dtype=float).mask(gappy[name].isna()) for name in gappy.columns.drop(numbers)
    }
    coded = np.column_stack([(gappy[numbers] - mean) / spread, *parts.values()])
    first, *others = np.split(
        imputer.fit_transform(coded), np.cumsum([len(numbers), *(own.shape[1] for own in parts.values())]), 1
    )
    labels = {
        name: own.columns[found.argmax(axis=1)] for (name, own), found in zip(parts.items(), others, strict=False)
    }
    return (pd.DataFrame(first, gappy.index, numbers) * spread + mean).assign(**labels)


def _errors(filled: pd.DataFrame, whole: pd.DataFrame, hidden: pd.DataFrame, numbers: pd.Index) -> tuple[float, float]:
    misses = ((filled[numbers] - whole[numbers]) / whole[numbers].std()).where(hidden)
    wrong = [
        (filled[name].astype(object) != whole[name].astype(object))[hidden[name]].mean()
        for name in whole.columns.drop(numbers)
    ]
    return np.sqrt((misses**2).mean()).mean(), np.mean(wrong) if wrong else np.nan


def run(data: Path) -> Iterator[Row]:
    for name, whole in _tables(data):
        gappy = whole.mask(np.random.default_rng(0).random(whole.shape) < 0.2)
        truth = whole, gappy.isna() & whole.notna(), (numbers := whole.select_dtypes("number").columns)
        seconds, filled = timed(partial(NatImputer().fit_transform, gappy))
        ours = _errors(filled, *truth)
        for imputer in IterativeImputer(), KNNImputer():
            with warnings.catch_warnings(action="ignore"):
                peer_seconds, filled = timed(partial(_by_peer, imputer, gappy, numbers))
            pairs = zip(("numbers", "labels"), ours, _errors(filled, *truth), strict=True)
            note = "; ".join(f"{kind} {own:.3f} to {other:.3f}" for kind, own, other in pairs if not np.isnan(own))
            yield Row("Impute", name, seconds, type(imputer).__name__, peer_seconds, note)
    pima = pd.read_csv(data / "classes" / "pima-indians-diabetes.csv.gz", header=None).add_prefix("c")
    draw = partial(natbn.learn(pima).sample, 100_000, numbers=True, seed=0, threads=1)
    drawn = draw().to_pandas()
    worst = max(ks_2samp(pima[name], drawn[name]).statistic for name in pima)
    yield Row(
        "Sample numbers", "pima, 100,000 rows", best_time(draw), note=f"Kolmogorov-Smirnov distance up to {worst:.3f}"
    )
