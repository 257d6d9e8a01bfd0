"""The one loop of sampled EM: complete the records, fit a network to them, and repeat."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from natbn.clock import Clock, OutOfTime
from natbn.data.dataset import Dataset
from natbn.data.records import experience, never_observed, observed_weights, weights_of
from natbn.learning.missing.completing import completed, first_completion
from natbn.model.model import Model
from natbn.parallel import Workers

_FIRST_SHARE = 0.4
"""Of the time that is left, for the first completion."""


class SampledEm:
    """`model` is the network so far. Without one, the first round takes a `first_completion`."""

    def __init__(
        self, dataset: Dataset, model: Model | None, seed: int, workers: Workers, clock: Clock | None = None
    ) -> None:
        self.dataset, self.model, self.seed, self.workers, self.clock = dataset, model, seed, workers, clock or Clock()
        self.maximised: Model | None = None
        """The network of the last whole round."""
        self.record = gaps_of(dataset) | {"rounds": 0, "exact_rows": 0}
        self.record["sampled_rows"] = int(np.count_nonzero(dataset.codes.min(axis=1) < 0))

    def rounds(
        self, maximise: Callable[[Dataset, Model | None], Model], most: int, *, closely: bool = False
    ) -> Iterator[bool]:
        """Up to `most` rounds, while time lasts. Each tells whether the arcs stayed.

        After each, the caller may stop, or replace `model` by a better one.
        """
        with suppress(OutOfTime):
            for _ in range(most):
                seed = self.seed + self.record["rounds"]
                if self.model is None:
                    with self.clock.part(_FIRST_SHARE):
                        records = first_completion(self.dataset, seed, self.workers, self.clock)
                else:
                    self.clock.check()
                    records, exact, sampled = completed(
                        self.model, self.dataset, seed, self.workers, closely=closely, clock=self.clock
                    )
                    self.record |= {"exact_rows": exact, "sampled_rows": sampled}
                previous, self.model = self.model, maximise(records, self.model)
                self.maximised = self.model
                self.record["rounds"] += 1
                yield previous is not None and list(map(set, previous.parents)) == list(map(set, self.model.parents))

    def run(self, maximise: Callable[[Dataset, Model | None], Model], most: int, *, closely: bool = False) -> Model:
        """The network after all of these `rounds`."""
        for _ in self.rounds(maximise, most, closely=closely):
            pass
        assert self.model is not None
        return self.model


def gaps_of(dataset: Dataset) -> dict[str, Any]:
    """What a network records of the missing cells that it was learned from, until exact EM adds its own record."""
    return {
        **experience(dataset.names, weights_of(dataset).sum(), observed_weights(dataset)),
        "missing_cells": int(np.count_nonzero(dataset.codes < 0)),
        "never_observed": [dataset.names[at] for at in never_observed(dataset)],
        "parameters": "sampled EM",
    }
