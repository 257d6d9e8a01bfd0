"""Held-out likelihood on ratings and bins, whose states have an order."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import natbn
from bench.harness import Row, timed
from bench.rivals import bnlearn, tables_on
from bench.sources import binned_gaussians


def held_out(name: str, records: natbn.Dataset, is_test: np.ndarray) -> Row:
    train, test = records.take(~is_test), records.take(is_test)
    seconds, net = timed(partial(natbn.learn, train, threads=1))
    even = natbn.learn(train, prior=1)
    note = f"{net.log_likelihood(test).mean():.2f}; with `prior=1` {even.log_likelihood(test).mean():.2f}"
    if peer := bnlearn(train, "hc", "bic"):
        note += f", bnlearn {tables_on(peer.arcs, train, 'bic').log_likelihood(test).mean():.2f}"
    return Row.beside("Test log-likelihood", name, seconds, "bnlearn, BIC", peer, note)


def run(data: Path) -> Iterator[Row]:
    items = pd.read_csv(data / "surveys" / "bfi.csv.gz").loc[:, "A1":"O5"].dropna()
    yield held_out("bfi", natbn.Dataset(items), np.arange(len(items)) % 4 == 0)
    answers = pd.read_csv(data / "surveys" / "nonvoters.csv.gz").loc[:, "Q1":].dropna(axis=1)
    yield held_out("nonvoters", natbn.Dataset(answers, bins={"ppage": [35, 50, 65]}), np.arange(len(answers)) % 4 == 0)
    for seed in (1, 2):
        levels = binned_gaussians(seed, 12_000)
        yield held_out(f"binned Gaussians {seed}", natbn.Dataset(levels), np.arange(len(levels)) >= 2_000)
