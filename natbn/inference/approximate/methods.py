"""The samplers that a race is offered, cheapest first."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from natbn.clock import Clock
from natbn.inference.approximate.chains import Annealing, find_jumps, sites_of
from natbn.inference.approximate.conditioning import Conditioned, CutsetSearch
from natbn.inference.approximate.importance import MESSAGE_ROUNDS, TreeSampler, Weighting
from natbn.inference.approximate.race import Goal, Offer, Race
from natbn.inference.approximate.tallies import Estimate, Wanted
from natbn.inference.approximate.task import LEAST_CELLS, Sampler, Task
from natbn.inference.compiled import Compiled
from natbn.inference.limits import Limits
from natbn.inference.questions import Question
from natbn.parallel import Workers
from natbn_core.arrays import Codes
from natbn_core.inference.junction import JunctionTree

_ROUGH = 1e-6  # A parent that can make a state this unlikely can also hide a mode from any sampler.
_TRUSTS = {False: (0.9, 0.7), True: (1.0, 0.85)}  # By whether a tree goes forward.
_PILOT_ROWS, _CELLS_A_LINK = 2e4, 150
_SPREADS = 0.7, 0.5
_CACHED_CELLS = 2**18
_GAP = 0.02  # Of the tolerance: what conditioning may leave unsummed.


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


def is_rough(task: Task) -> bool:
    """Whether the evidence passes through a family that is nearly deterministic."""
    compiled, states = task.compiled, task.question.states
    seen = [compiled.first_state[child] + states[child] for child in task.observed]
    return bool(compiled.ranges[0][[*compiled.places(task.inner), *seen]].min(initial=1) < _ROUGH)


class _Methods:
    def __init__(self, race: Race) -> None:
        self.race, self.task = race, race.task
        self.tree: JunctionTree | None = None
        """The last one planned."""
        self.search: CutsetSearch | None = None
        self.hopeless = self.stuck = False
        self.jumps = np.zeros(0, np.int32)

    def offers(self) -> Iterator[Offer]:
        task = self.task
        yield Offer(0, lambda: [Weighting(task)])
        if not len(task.inner):
            return
        rough, per_row = is_rough(task), task.row_cost([*task.inner, *task.observed])
        small, cells = _PILOT_ROWS * per_row + 1e6, max(LEAST_CELLS, _CELLS_A_LINK * per_row)
        if rough:
            yield Offer(small, partial(self._trees, LEAST_CELLS), True)
            yield Offer(10 * small, partial(self._conditioning, 1e9), True)
        yield Offer(small, partial(self._trees, cells, forward=True))
        # Trees may all be sure of one mode. Sampling from the prior would show another, unless its weights degenerate.
        prior = self.race.runners[0].tally
        yield Offer(15 * small, partial(self._chains, 16, 1), rough or 2 * prior.effective_islands < prior.islands)
        yield Offer(small + 60 * cells, partial(self._trees, 8 * cells, forward=True))
        yield Offer(small + 60 * cells, partial(self._trees, 8 * cells), rough)
        if self.tree is not None and self.tree.cells < task.most_cells:
            yield Offer(8 * self.tree.cells, partial(self._trees, task.most_cells), rough)
        if not rough:
            yield Offer(3e8, partial(self._conditioning, 1e9))
        yield Offer(150 * small, partial(self._chains, 64, 0.5))
        for cells in 2**23, 2**27:
            if cells < 16 * task.most_cells:
                yield Offer(small + 5 * MESSAGE_ROUNDS * min(cells, task.most_cells), partial(self._trees, cells))
        if not self.hopeless:
            yield Offer(1e10, partial(self._conditioning, 1e10))

    def _trees(self, cells: float, *, forward: bool = False) -> list[Sampler]:
        """Two trees that split other buckets, and trust their messages differently."""
        samplers: list[Sampler] = []
        for share, trust in zip((1, 0.5), _TRUSTS[forward], strict=True):
            self.race.clock.check()
            size = min(cells, self.task.most_cells)
            tree = self.task.tree(share * size, 1 if cells <= LEAST_CELLS else 8, forward=forward)
            tree = tree if tree.built or not samplers else self.task.tree(size, 1, forward=forward)
            if not tree.built:
                break
            self.tree = self.tree if forward or samplers else tree
            samplers.append(TreeSampler(self.task, tree, trust))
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

    def _conditioning(self, budget: float) -> list[Sampler]:
        race, task = self.race, self.task
        if self.search is None:
            cells = max(_CACHED_CELLS, 0 if self.tree is None else min(self.tree.cells / 2**12, 2**24))
            self.search = CutsetSearch(task, partial(task.tree, cells, 3))
            self.hopeless = not self.search.find_cutset(race.clock)
        gap = _GAP * race.goal.tolerance
        if self.hopeless or not self.search.search(gap, budget, race.workers, race.clock):
            return []
        found = Conditioned(self.search, gap / 10, race.goal.summed and race.wanted.size > 0, race.workers, race.clock)
        if race.goal.summed and race.wanted.all_inner:
            error, places = found.bias / 3 + 1e-12, race.wanted.places
            marginals = np.zeros(0) if found.marginals is None else np.minimum(found.marginals[places], 1)
            marginals[race.wanted.known] = marginals[race.wanted.known].round()
            errors = np.where(race.wanted.known, 0, error)
            raise _Summed(Estimate(marginals, errors, found.log_evidence, error, np.inf, found.name))
        return [found]
