"""Arcs that completed records hide, found in the rows that observe both of their ends.

Draws from a network that lacks an arc dilute its dependence by the share of rows that miss either end, and its evidence
by the square of that. The rows that observe both hold it undiluted, and the child's other parents can still be drawn.
"""

from math import log, prod
from typing import NamedTuple

import numpy as np

from natbn.clock import Clock
from natbn.data.dataset import Dataset
from natbn.data.records import observed_shares, records_of
from natbn.learning.missing.completing import THIN_SHARE, drawn_units
from natbn.learning.search.constraints import Constraints
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.graph import ancestral_set, topological_order
from natbn.model.model import Model
from natbn.model.variable import MAX_STATES, Variable
from natbn.parallel import Workers
from natbn_core.arrays import Floats
from natbn_core.counting.cells import frequencies
from natbn_core.counting.table_terms import TableTerms
from natbn_core.prior.hierarchy import table_evidence
from natbn_core.prior.priors import LearnedPrior

_TRIES = 5
"""The likeliest parents of each child that get a test."""
_MOST_CELLS = 2**14
_OLD_WORTH = 4.0
"""The records that the old family is worth in each row of the new one."""


class _Proposal(NamedTuple):
    gain: float
    parent: int
    child: int
    counts: Floats


def with_hidden_arcs(
    model: Model, dataset: Dataset, constraints: Constraints, seed: int, workers: Workers, clock: Clock
) -> Model:
    """With up to one more parent for each variable, whose family then becomes a table."""
    units, drawn = drawn_units(model, dataset, seed, workers, clock)
    n, sizes, shares = len(model.names), [len(variable) for variable in model.variables], observed_shares(dataset)
    # Column n + i is column i as it was observed, with a gap as its first state.
    masked = [Variable(str(at), range(min(size + 1, MAX_STATES))) for at, size in enumerate(sizes)]
    codes = np.hstack([drawn, np.minimum(units.codes.astype(np.int16), MAX_STATES - 2) + 1])
    both = Dataset.from_codes([*model.variables, *masked], codes, units.weights)
    records = records_of(both, workers, merge=False)
    screen = LearnedPrior(TableTerms(records))
    ancestors = [ancestral_set(model.parents, model.order, [node]) for node in range(n)]

    def proposals(child: int) -> list[_Proposal]:
        clock.check()
        parents, room = model.parents[child], _MOST_CELLS // prod(model.shape(child))
        others = [
            other
            for other in np.flatnonzero(shares * shares[child] < THIN_SHARE).tolist()
            if constraints.allowed[child] >> other & 1
            and sizes[other] <= room
            and other not in parents
            and child not in ancestors[other]
        ]
        if not others or len(parents) >= constraints.max_parents:
            return []
        guesses, found = screen.neighbours(parents, n + child)[n:], []
        for other in sorted(others, key=lambda other: -guesses[other])[:_TRIES]:
            counts = frequencies(records, (*parents, n + other), n + child)[..., 1:, 1:]
            gain = table_evidence(counts) - table_evidence(counts.sum(axis=-2)) - log(n) - 1
            found += [_Proposal(gain, other, child, counts)] * (gain > 0)
        return found

    ranked = sorted((one for own in workers.map(proposals, range(n)) for one in own), key=lambda one: -one.gain)
    graph, families = [list(own) for own in model.parents], list(model.families)
    for _, parent, child, counts in ranked:
        order = topological_order(graph, ())
        if families[child] is model.families[child] and child not in ancestral_set(graph, order, [parent]):
            graph[child].append(parent)
            weights = counts + _OLD_WORTH * table_of(model, child)[..., None, :] + 1e-9
            families[child] = Table([model.names[at] for at in graph[child]], weights / weights.sum(-1, keepdims=True))
    return Model(model.variables, families, trusted=True) if ranked else model
