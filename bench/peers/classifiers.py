"""Cross-validated log loss on public tables, in the notes. Times are of all folds together."""

import re
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench.harness import Row
from natbn.estimators import NatClassifier


def tables(data: Path) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Each table's name, features and classes."""
    for path in sorted((data / "classes").glob("*.csv.gz")):
        frame = pd.read_csv(path, header=None)
        classes = pd.factorize(frame.pop(frame.columns[-1]), sort=True)[0]
        yield re.split("[_.]", path.name)[0], frame.add_prefix("c"), classes
    for name, file, target in [
        ("house votes", "house-votes-84.data", 0),
        ("mushroom", "agaricus-lepiota.data", 0),
        ("titanic", "titanic.csv", 0),
        ("adult", "adult-test.csv.gz", 14),
    ]:
        header = None if name == "adult" else 0
        frame = pd.read_csv(data / "tables" / file, header=header, na_values="?", skipinitialspace=True, comment="|")
        classes = pd.factorize(frame.pop(frame.columns[target]), sort=True)[0]
        frame = frame.drop(columns="alive", errors="ignore")
        yield name, frame.set_axis([f"c{at}" for at in range(frame.shape[1])], axis=1), classes


def held_out_loss(model: Any, frame: pd.DataFrame, classes: np.ndarray) -> tuple[float, float]:
    """The log loss over three folds, and the seconds that they took."""
    start, posteriors = time.perf_counter(), np.empty((len(classes), classes.max() + 1))
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(frame, classes):
        fold = clone(model)
        fold.fit(frame.iloc[train], classes[train])
        posteriors[test] = fold.predict_proba(frame.iloc[test])
    return log_loss(classes, posteriors), time.perf_counter() - start


def _peers(frame: pd.DataFrame) -> Iterator[tuple[str, Any, pd.DataFrame]]:
    typed = frame.apply(lambda column: column if column.dtype.kind in "if" else column.astype("category"))
    yield "boosting", HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05, random_state=0), typed
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    yield "logistic regression", make_pipeline(columns, LogisticRegression(max_iter=1000)), frame
    yield "`n_networks=1`", NatClassifier(n_networks=1), frame


def run(data: Path) -> Iterator[Row]:
    for name, frame, classes in tables(data):
        loss, seconds = held_out_loss(NatClassifier(), frame, classes)
        for peer, model, features in _peers(frame):
            with warnings.catch_warnings(action="ignore"):
                peer_loss, peer_seconds = held_out_loss(model, features, classes)
            yield Row("Classify", name, seconds, peer, peer_seconds, f"log loss {loss:.3f} to {peer_loss:.3f}")
