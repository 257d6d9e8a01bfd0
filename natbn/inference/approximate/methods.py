"""The samplers that a race is offered, cheapest first."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from natbn.clock import Clock
from natbn.inference.approximate.chains import Annealing, find_jumps, sites_of
from natbn.inference.approximate.conditioning import Conditioned, CutsetSearch
from natbn.inference.approximate.importance import TreeSampler, Weighting
from natbn.inference.approximate.race import Goal, Offer, Race
from natbn.inference.approximate.tallies import Estimate, Wanted
from natbn.inference.approximate.task import LEAST_CELLS, Sampler, Task
from natbn.inference.compiled import Compiled
from natbn.inference.limits import Limits
from natbn.inference.questions import Question
from natbn.parallel import Workers
from natbn_core.arrays import Codes
from natbn_core.inference.junction import JunctionTree

_TRUSTS = 1.0, 0.85  # Of two trees' messages.
_FORWARD_ROUNDS, _ROUNDS = 6, 20  # Of messages. Those of a forward tree settle sooner.
_VARIANTS = 6  # Orders that are tried where the first have failed. The best is some times as efficient as the median.
_SPREADS = 0.7, 0.5  # Of two samplers' steps of heat.
_PILOT_ROWS = 2e4  # Building two small trees and trying them takes as long as sampling so many rows.
_CELLS_A_ROW = 150  # A small tree's cells, for each nanosecond of a row.
_CACHED_CELLS = 2**18
_GAP, _GAP_IF_SAMPLED = 0.15, 0.04  # Of the tolerance: what conditioning may leave unsummed.


class _Summed(Exception):
    """Conditioning has left nothing to sample."""


def estimate(
    compiled: Compiled,
    question: Question,
    limits: Limits,
    key: int,
    workers: Workers,
    clock: Clock,
    *,
    joint: bool = False,
    samples: int | None = None,
    summed: bool = True,
) -> Estimate:
    """The targets' marginals or `joint` posterior. With no target, the tolerance is that of the log evidence."""
    task = Task(compiled, question, limits.memory_limit)
    wanted = Wanted(task, range(len(compiled.sizes)) if question.targets is None else question.targets, joint=joint)
    return run(Race(task, wanted, Goal(limits.tolerance, samples, summed), key, workers, clock))


def run(race: Race) -> Estimate:
    """Run a race among all methods."""
    try:
        return race.run(_Methods(race).offers())
    except _Summed as summed:
        return summed.args[0]


class _Methods:
    def __init__(self, race: Race) -> None:
        self.race, self.task = race, race.task
        self.tree: JunctionTree | None = None
        """The last one planned."""
        self.stuck = False
        self.jumps = np.zeros(0, np.int32)

    def offers(self) -> Iterator[Offer]:
        task = self.task
        yield Offer(0, lambda: [Weighting(task)])
        if not len(task.inner):
            return
        rough, per_row = task.rough, task.row_cost([*task.inner, *task.observed])
        values = task.compiled.packed.values
        tables = sum(values[child].size for child in [*task.inner.tolist(), *task.observed])
        small, cells = _PILOT_ROWS * per_row + 1e6, max(LEAST_CELLS, _CELLS_A_ROW * per_row + 4 * tables)
        if rough:
            yield Offer(5 * small, partial(self._conditioning, _CACHED_CELLS, 1e9), True)
        yield Offer(small, partial(self._trees, cells, forward=True))
        # Trees may all be sure of one mode. Sampling from the prior would show another, unless its weights degenerate.
        prior = self.race.runners[0].tally
        yield Offer(15 * small, partial(self._chains, 16, 1), rough or 2 * prior.effective_islands < prior.islands)
        yield Offer(small + 60 * cells, partial(self._trees, 8 * cells, forward=True))
        yield Offer(small + 60 * cells, partial(self._trees, 8 * cells), rough)
        if self.tree is not None and self.tree.cells < task.most_cells:
            yield Offer(8 * self.tree.cells, partial(self._trees, task.most_cells), rough)
        if not rough:
            yield Offer(3e8, partial(self._conditioning, _CACHED_CELLS, 1e9))
        yield Offer(150 * small, partial(self._chains, 64, 0.5))
        for cells in 2**23, 2**27:
            if cells < 16 * task.most_cells:
                yield Offer(small + 3 * _ROUNDS * min(cells, task.most_cells), partial(self._trees, cells))
        for variant in range(1, 1 + _VARIANTS * rough):
            size = min(2**21, task.most_cells)
            yield Offer(10 * small + 100 * size, partial(self._trees, size, variant=variant))
        yield Offer(1e10, partial(self._conditioning, 64 * _CACHED_CELLS, 1e10))

    def _trees(self, cells: float, *, forward: bool = False, variant: int = 0) -> list[Sampler]:
        """Two trees that split other buckets, and trust their messages differently."""
        samplers: list[Sampler] = []
        plant = partial(self.task.tree, effort=8 + 24 * bool(variant), forward=forward, variant=variant)
        cells = min(cells, self.task.most_cells)
        for trust in _TRUSTS:
            self.race.clock.check()
            tree = plant(cells / 2 if samplers else cells)
            tree = plant(cells) if samplers and not tree.built else tree
            if not tree.built:
                break
            self.tree = self.tree if forward or samplers else tree
            samplers.append(TreeSampler(self.task, tree, trust, _FORWARD_ROUNDS if forward else _ROUNDS))
            if not tree.split:
                break
        return samplers

    def _chains(self, scouts: int, fineness: float) -> list[Sampler]:
        """Scouts look for the modes that chains stay in. Then come two samplers that jump between those."""
        if self.stuck:
            return []
        race, sites = self.race, sites_of(self.task)
        scout = Annealing(self.task, sites, _SPREADS[0], self.jumps, next(race.keys))

        def ends(key: int) -> tuple[Codes, Codes, bool]:
            race.clock.check()
            race.clock.show("looking for modes")
            return scout.ends(key)

        if 8 * scouts * scout.cost > race.left:
            return []
        race.left -= scouts * scout.cost
        found = race.workers.map(ends, [next(race.keys) for _ in range(scouts)])
        self.stuck = 2 * sum(possible for *_, possible in found) < scouts
        if self.stuck:
            return []
        firsts, lasts = (np.concatenate([own[end] for own in found if own[2]]) for end in (0, 1))
        self.jumps = np.concatenate([self.jumps, find_jumps(firsts, lasts)])
        return [Annealing(self.task, sites, fineness * spread, self.jumps, next(race.keys)) for spread in _SPREADS]

    def _conditioning(self, cells: float, budget: float) -> list[Sampler]:
        race, all_summed = self.race, self.race.goal.summed and self.race.wanted.all_inner
        gap = (_GAP if all_summed else _GAP_IF_SAMPLED) * min(race.goal.tolerance, 1)
        search = CutsetSearch(
            self.task, lambda cutset, order: self.task.tree(cells, 0.7 if cutset else 3, cutset, order)
        )
        if not (search.find_cutset(race.clock) and search.search(gap, budget, race.workers, race.clock)):
            return []
        found = Conditioned(search, gap / 4, race.goal.summed and race.wanted.size > 0, race.workers, race.clock)
        if all_summed:
            error, places = found.bias / 3 + 1e-12, race.wanted.places
            marginals = np.zeros(0) if found.marginals is None else np.minimum(found.marginals[places], 1)
            marginals[race.wanted.known] = marginals[race.wanted.known].round()
            errors = np.where(race.wanted.known, 0, error)
            raise _Summed(Estimate(marginals, errors, found.log_evidence, error, np.inf, found.name))
        return [found]
