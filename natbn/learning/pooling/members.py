"""One member of a pool: naive Bayes, augmented by hill climbing, on its own records and its own bins."""

from math import ceil, inf
from typing import NamedTuple

import numpy as np

from natbn.clock import Clock
from natbn.learning.pooling.cells import Joiner
from natbn.scores.base import Settings
from natbn.scores.dirichlet import K2
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.counting.cells import frequencies
from natbn_core.counting.records import Records
from natbn_core.inference.log_ratios import log_ratios
from natbn_core.search.climbing import TableClimb

_BLOCK = 32
"""The features that may depend on each other in one member, which keeps the time linear in their number."""
_EXPONENT = 0.25
"""Of the score. At 0.5, the log loss is 1.5% higher."""
_CELLS_A_RECORD, _MOST_CELLS = 4, 2**16
_NAIVE_STRENGTH, _PARENT_STRENGTH, _JOINT_STRENGTH = 1.0, 0.5, 0.1
"""Of the priors of `log_ratios`, in records for each state."""


class Terms(NamedTuple):
    """A member's evidence for each class, as `add_terms` reads it."""

    states: Codes
    """Of each cell, or −1 for a gap that is passed over."""
    naive: Floats
    """(cell, class): what the cell says by itself."""
    children: list[int]
    """The features that have parents."""
    layout: list[int]
    logs: list[Floats]
    """What the parents of each of those add to its naive term."""


class _SmallTables(K2):
    def table_prior(self, n_rows: int, n_states: int, n_parents: int) -> float:
        most = min(_MOST_CELLS, _CELLS_A_RECORD * self.records.total)
        return -inf if n_parents > 1 and n_rows * n_states > most else 0.0


def member(
    joiner: Joiner,
    places: Ints,
    classes: Codes,
    n_classes: int,
    weights: Floats | None,
    max_parents: int,
    rng: np.random.Generator,
    clock: Clock,
) -> Terms:
    """The terms of the network of these records."""
    states, sizes = joiner.states(rng)
    counted, kept = (sizes + joiner.has_gaps).tolist(), (sizes + joiner.gaps_tell).tolist()
    shown, features = states.copy(), rng.permutation(len(sizes))
    shown[joiner.firsts[:-1][~joiner.gaps_tell]] = -1
    alone, children, layout, logs = [np.zeros((0, n_classes))] * len(sizes), [], [], []
    for block in np.array_split(features, ceil(len(features) / _BLOCK)):
        columns, codes = block.tolist(), np.empty((len(classes), len(block) + 1), np.int16, order="F")
        codes[:, 0], codes.T[1:] = classes, states.take(places.T[block])
        own_sizes = [n_classes, *(counted[at] for at in columns)]
        codes = codes.astype(np.int8) if max(own_sizes) < 128 else codes
        records = Records(codes, own_sizes, weights)
        records.prepare(0, len(own_sizes))
        for child, parents in enumerate(_climbed(records, own_sizes, max_parents, clock)[1:]):
            members = [*(columns[parent - 1] for parent in parents[1:]), columns[child]]
            shape = [kept[at] for at in members]
            counts = frequencies(records, parents, child + 1)
            naive, added = log_ratios(counts, shape, _NAIVE_STRENGTH, _PARENT_STRENGTH, _JOINT_STRENGTH)
            alone[columns[child]] = naive
            if len(members) > 1:
                layout += [columns[child], len(members), *members, *shape]
                children.append(columns[child])
                logs.append(added)
    rows = np.where(shown < 0, -1, shown + np.repeat(np.cumsum([0, *kept[:-1]]), np.diff(joiner.firsts)))
    return Terms(shown, np.concatenate([*alone, np.zeros((1, n_classes))])[rows], children, layout, logs)


def _climbed(records: Records, sizes: list[int], max_parents: int, clock: Clock) -> list[tuple[int, ...]]:
    """The class is column 0, and stays a parent of each other."""
    barred = np.eye(len(sizes), dtype=np.uint8)
    barred[0] = barred[:, 0] = 1
    start = [(), *[(0,)] * (len(sizes) - 1)]
    climb = TableClimb(_SmallTables(records, sizes, Settings(prior=_EXPONENT)), start, barred, max_parents)
    climb.run(clock.check)
    return climb.parents
