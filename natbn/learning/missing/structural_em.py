"""Structural EM (Friedman, "The Bayesian Structural EM Algorithm"): complete the records, search them, repeat."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np

from natbn.clock import Clock
from natbn.data.dataset import Dataset
from natbn.data.records import weights_of
from natbn.errors import TooLarge
from natbn.learning.missing.completing import completed, first_completion
from natbn.learning.missing.em import Em, never_observed
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn.scores.base import Settings

_ROUNDS_PER_SHARE = 50  # A round of draws for each 2% of cells that are missing.
_MOST_DRAWN_ROUNDS, _MOST_CLOSE_ROUNDS = 8, 3
_TOLERANCE, _MOST_CYCLES = 0.1, 25


def structural_em(
    dataset: Dataset,
    search_once: Callable[[Dataset, Model | None, bool], Model],
    settings: Settings,
    seed: int,
    workers: Workers,
    clock: Clock,
    score: str = "bayes",
) -> Model:
    """A fitted network for records with missing cells. `search_once(records, previous, thorough)` is the search."""
    record = gaps_of(dataset) | {"rounds": 1, "exact_rows": 0}
    record["sampled_rows"] = int(np.count_nonzero(dataset.codes.min(axis=1) < 0))
    model = search_once(first_completion(dataset, seed, workers), None, False)
    # Fresh single draws shake the search out of optima that the last completions made, and count fastest.
    drawn_rounds = min(_MOST_DRAWN_ROUNDS, ceil(_ROUNDS_PER_SHARE * record["missing_cells"] / dataset.codes.size))
    for closely, rounds in (False, drawn_rounds), (True, _MOST_CLOSE_ROUNDS):
        for _ in range(rounds):
            if clock.expired:
                break
            records, exact, sampled = completed(model, dataset, seed + record["rounds"], workers, closely=closely)
            previous, model = model, search_once(records, model, not closely)
            record |= {"rounds": record["rounds"] + 1, "exact_rows": exact, "sampled_rows": sampled}
            if list(map(set, model.parents)) == list(map(set, previous.parents)) or (closely and sampled):
                break
    record = model.info["learning"] | record
    with suppress(TooLarge):
        model = Em(model, dataset, score, settings, workers).refined(_TOLERANCE, _MOST_CYCLES, clock)
        record |= model.info["learning"]
    model.info["learning"] = record
    return model


def gaps_of(dataset: Dataset) -> dict[str, Any]:
    """What a network records of the missing cells that it was learned from, until exact EM adds its own record."""
    return {
        "records": float(weights_of(dataset).sum()),
        "missing_cells": int(np.count_nonzero(dataset.codes < 0)),
        "never_observed": [dataset.names[at] for at in never_observed(dataset)],
        "parameters": "sampled EM",
    }
