"""Fitting the members of a mixture together, so that each serves the records that it suits.

This is cross-validated EM (Shinozaki and Ostendorf, "Cross-validation and aggregated EM training for robust parameter
estimation"): a record's responsibilities come from the counts of the other half of the records. Under plain EM,
members that have learned a record by heart claim it, which costs up to 0.25 nats a row.
"""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from natbn.data.columns import merged_rows
from natbn.data.dataset import Dataset
from natbn.data.records import is_complete, never_observed, weights_of
from natbn.inference.compiled import Compiled
from natbn.learning.families import nat_family, table_family
from natbn.learning.missing.completing import completed
from natbn.learning.sampling import Units
from natbn.learning.scoring import given_nat, scorer
from natbn.model.families import Family, Table
from natbn.model.model import Model
from natbn.parallel import Workers
from natbn.scores.base import NatScore, Settings
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.observed import add_observed

_ANCHOR = 10.0
"""The records that a row of a table starts with, shared as in its fit to all records. 50 gains half as much."""
_TURNS = 12
"""Of one half each. On dna they gain a nat a row, and on jester the first three gain all there is."""


def fitted_apart(members: Sequence[Model], records: Dataset, workers: Workers) -> list[Model]:
    """Learned networks, each refitted to complete records by its own score.

    They share the counting form and equal tables, and a NAT starts from its own fit.
    """
    record, variables = members[0].info["learning"], records.variables
    settings = Settings(*(record[name] for name in Settings._fields))
    score = scorer(record["score"], records, settings, workers, merge=False)
    table = cache(partial(table_family, score, variables=variables))

    def family(model: Model, child: int) -> Family:
        if child not in model.gates:
            return table(model.parents[child], child)
        assert isinstance(score, NatScore)
        gates = score.single_causals(*given_nat(score, model, child), leak=model.gates[child].has_leak)
        return nat_family(gates, model.parents[child], child, variables)

    def refitted(model: Model) -> Model:
        return Model(variables, [family(model, child) for child in range(len(variables))], model.info, trusted=True)

    return workers.map(refitted, members)


def fitted_together(members: Sequence[Model], dataset: Dataset, seed: int, workers: Workers) -> list[Model]:
    """Members that are each fitted to all of the records, with their tables refitted as a mixture's."""
    if len(members) < 2 or (not is_complete(dataset) and never_observed(dataset)):
        return list(members)
    records = dataset if is_complete(dataset) else _completed_in_turn(members, dataset, seed, workers)
    units = Units.of(records)
    first = units.drawn(0.5, np.random.default_rng(seed))
    shares = [units.weighed(first), units.weighed(units.repeats - first)]
    if not all(own.any() for own in shares):
        return list(members)
    merged = [merged_rows(list(records.take(own > 0).codes.T), own[own > 0]) for own in shares]
    halves = [np.array(columns, records.codes.dtype).T for columns, _ in merged]
    fits = workers.map(lambda member: _Member(member, halves), members)

    def turn(half: int) -> None:
        logs = np.array(workers.map(lambda fit: fit.likelihoods(half), fits))
        weights = np.exp(logs - logs.max(axis=0))
        weights *= merged[half][1] / weights.sum(axis=0)
        workers.map(lambda at: fits[at].count(half, weights[at]), range(len(fits)))

    for at in range(_TURNS):
        turn(at % 2)
    return [fit.model() for fit in fits]


def _completed_in_turn(members: Sequence[Model], dataset: Dataset, seed: int, workers: Workers) -> Dataset:
    """Each member draws the gaps of its share of the rows, so that the records favour none."""
    dataset = dataset.with_weights(weights := weights_of(dataset), "frequency").take(weights > 0)
    parts = [
        completed(member, dataset.take(slice(at, None, len(members))), seed + at, workers, closely=False).records
        for at, member in enumerate(members[: len(dataset)])
    ]
    codes, weights = np.concatenate([part.codes for part in parts]), np.concatenate(list(map(weights_of, parts)))
    return Dataset.from_codes(dataset.variables, codes, weights)


class _Member:
    """A member's tables, and its counts in each half. Its NATs stay as they are."""

    def __init__(self, model: Model, halves: Sequence[Codes]) -> None:
        self._compiled, self._halves = Compiled(model), halves
        values, is_nat = self._compiled.packed.values, np.isin(range(len(model.names)), list(model.gates))
        self._tables, nats = (np.flatnonzero(kind).astype(np.int32) for kind in (~is_nat, is_nat))
        self._widths = np.repeat(self._compiled.sizes, [own.size // own.shape[-1] for own in values])
        self._starts = self._widths.cumsum() - self._widths
        self._prior = _ANCHOR * np.concatenate(values, axis=None) + 1e-300
        self._counts = np.zeros((2, len(self._prior)))
        self._of_nats = [self._swept(self._compiled.logs, nats, codes) for codes in halves]

    def _swept(self, logs: Floats, children: Ints, codes: Codes, *counting: Floats) -> Floats:
        totals = np.zeros(len(codes))
        add_observed(self._compiled.packed, logs, children, codes, 0, len(codes), totals, *counting)
        return totals

    def _values(self, counts: Floats) -> Floats:
        weights = counts + self._prior
        return weights / np.add.reduceat(weights, self._starts).repeat(self._widths)

    def likelihoods(self, half: int) -> Floats:
        """Of the rows of one half, under the counts of the other."""
        logs = np.log(self._values(self._counts[1 - half]))
        return self._of_nats[half] + self._swept(logs, self._tables, self._halves[half])

    def count(self, half: int, weights: Floats) -> None:
        """Count one half afresh."""
        self._counts[half] = 0
        self._swept(self._prior, self._tables, self._halves[half], weights, self._counts[half])

    def model(self) -> Model:
        """Fitted to both halves."""
        model, sizes = self._compiled.model, [own.size for own in self._compiled.packed.values]
        pieces = np.split(self._values(self._counts.sum(axis=0)), np.cumsum(sizes[:-1], dtype=int))
        families = [
            Table(family.parents, piece.reshape(family.probabilities.shape)) if isinstance(family, Table) else family
            for family, piece in zip(model.families, pieces, strict=True)
        ]
        return Model(model.variables, families, model.info, trusted=True)
