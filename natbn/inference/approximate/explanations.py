"""The most probable explanations where no tree fits: local search for a good one, and searches that may prove them."""

from bisect import insort
from math import inf
from typing import NamedTuple

import numpy as np

from natbn.clock import Clock
from natbn.errors import TooLarge
from natbn.inference.approximate.chains import SITE_COST, sites_of
from natbn.inference.approximate.conditioning import CutsetSearch
from natbn.inference.approximate.importance import TreeSampler
from natbn.inference.approximate.task import LEAST_CELLS, Task
from natbn.inference.exact.queries import tree_of
from natbn.inference.questions import impossible
from natbn.parallel import Workers
from natbn_core.arrays import Codes, Floats
from natbn_core.inference.annealing import ISLAND, redraw
from natbn_core.inference.branching import Branching
from natbn_core.inference.junction import JunctionTree
from natbn_core.inference.likeliest import likeliest
from natbn_core.inference.sites import Sites

_SWEEPS = 12  # Of warming to the evidence, and half as many of cooling, in the first round.
_MOST_ROUNDS = 5
_CHILL = 8  # The highest power of the probability, before each variable simply takes its best state.
_SLICE = 2e7  # Work between looks at the clock.
_TREE_CELLS = 2**18
_NEIGHBOURS = 1024  # Rows that are weighed at once.


class Found(NamedTuple):
    """A state for each variable, and its log-probability."""

    states: list[int]
    log_probability: float


class Leaders:
    """The `count` likeliest explanations so far."""

    def __init__(self, count: int) -> None:
        self.count, self.exact = count, False
        self.found: list[Found] = []

    @property
    def bar(self) -> float:
        """The logarithm that a newcomer must pass."""
        return self.found[-1].log_probability if len(self.found) == self.count else -inf

    def keep(self, states: list[int], log_probability: float) -> float:
        """Take an explanation in, if it is new and passes the bar. Returns the bar."""
        if log_probability > self.bar and all(states != own.states for own in self.found):
            insort(self.found, Found(states, log_probability), key=lambda own: -own.log_probability)
            del self.found[self.count :]
        return self.bar


def explain(task: Task, budget: float, key: int, workers: Workers, clock: Clock, count: int = 1) -> Leaders:
    """The best explanations that about `budget` nanoseconds of each search find. The task must want every variable."""
    leaders = Leaders(count)
    leaders.keep(*_local_search(task, budget, key, workers, clock))
    if count > 1 and leaders.found:
        _keep_neighbours(task, leaders)
    _branch(task, leaders, budget / 40, clock)
    if not leaders.exact and count == 1:
        _condition(task, leaders, budget, workers, clock)
    if not leaders.exact:
        _branch(task, leaders, budget / (4 if count == 1 else 1), clock)
    if leaders.found:
        return leaders
    if leaders.exact:
        raise impossible(task.compiled.model, task.question)
    raise TooLarge(
        "no explanation was found for the evidence, so it is either impossible or very rare; "
        "raise memory_limit, or give less evidence"
    )


def _keep_neighbours(task: Task, leaders: Leaders) -> None:
    """Those that differ from the best in one variable set a bar for the search."""
    sizes, best = task.compiled.sizes, leaders.found[0].states
    changes = [(at, state) for at in (*task.inner, *task.outer) for state in range(sizes[at]) if state != best[at]]
    for start in range(0, len(changes), _NEIGHBOURS):
        variables, states = np.transpose(changes[start : start + _NEIGHBOURS])
        codes = task.blank(len(states))
        codes[:] = best
        codes[np.arange(len(states)), variables] = states
        logs = _logs_of(task, codes)
        for row in np.argsort(-logs, kind="stable")[: leaders.count]:
            leaders.keep(codes[row].tolist(), float(logs[row]))


def _logs_of(task: Task, codes: Codes) -> Floats:
    children = [at for at in range(len(task.compiled.sizes)) if at not in task.question.intervened]
    return task.log_weights(codes, np.array(children, np.int32))


def _best_of(task: Task, codes: Codes) -> Found:
    logs = _logs_of(task, codes)
    return Found(codes[logs.argmax()].tolist(), float(logs.max()))


def _local_search(task: Task, budget: float, key: int, workers: Workers, clock: Clock) -> Found:
    """Simulated annealing, twice as slow in each round. Half of the chains start from a tree's draws."""
    compiled, question, hidden = task.compiled, task.question, [*task.inner.tolist(), *task.outer.tolist()]
    sites = Sites(compiled.packed, compiled.logs, hidden, task.observed, question.states, question.likelihoods)
    inner, tree, rng = sites_of(task), task.tree(LEAST_CELLS, 1), np.random.default_rng(key)
    sampler, given = TreeSampler(task, tree, 0.9, 8) if tree.built else None, task.blank(ISLAND)
    given[:, hidden] = -1

    def sweep(which: Sites, codes: Codes, powers: list[tuple[float, float]], key: int) -> None:
        for start in range(0, len(powers), _SWEEPS):
            clock.check()
            redraw(which, codes, given, 0, ISLAND, np.array(powers[start : start + _SWEEPS]), key ^ (start + 1))

    def cooled(job: tuple[int, bool, int]) -> Found:
        sweeps, from_tree, key = job
        codes, rising = task.blank(ISLAND), np.linspace(0, 1, sweeps + 1)[1:].tolist()
        if sampler and from_tree:
            drawn = sampler.draw(1, key)
            codes[:] = drawn.codes[np.argsort(-drawn.logs, kind="stable")[:ISLAND]]
        else:
            sweep(inner, task.forward(codes, task.inner, key), [(share**2, 1) for share in rising], key)
        chills = [_CHILL**share for share in rising[1::2]] + [1e9] * 2
        sweep(sites, task.forward(codes, task.outer, key), [(1, chill) for chill in chills], key >> 1)
        return _best_of(task, codes)

    best, cost = Found([], -inf), SITE_COST * ISLAND * sites.work(np.zeros(0, np.int32))
    for sweeps in (_SWEEPS << turn for turn in range(_MOST_ROUNDS)):
        clock.show(f"looking for an explanation: log-probability {best.log_probability:.6g}")
        found = workers.map(cooled, [(sweeps, from_tree, int(rng.integers(2**63))) for from_tree in (False, True)])
        last, best = best, max([best, *found], key=lambda own: own.log_probability)
        settled = min(own.log_probability for own in [last, *found]) > best.log_probability - 1e-9
        if settled or 8 * sweeps * cost > budget:
            break
    return best


def _branch(task: Task, leaders: Leaders, budget: float, clock: Clock) -> None:
    question, states = task.question, np.full(len(task.compiled.sizes), -1, np.int32)
    states[list(question.states)] = list(question.states.values())
    given = states, question.intervened, question.likelihoods
    search = Branching(task.compiled.packed, *given, leaders.bar, leaders.keep)
    while not (complete := search.search(min(budget, _SLICE))) and (budget := budget - _SLICE) > 0:
        clock.check()
        clock.show(f"searching for a likelier explanation: log-probability {leaders.bar:.6g}")
    leaders.exact = complete


def _condition(task: Task, leaders: Leaders, budget: float, workers: Workers, clock: Clock) -> None:
    """For a network of narrow families whose tree is too large."""
    compiled, question, everyone = task.compiled, task.question, range(len(task.compiled.sizes))

    def plant(cutset: list[int], order: list[int]) -> JunctionTree:
        given = question._replace(states=question.states | dict.fromkeys(cutset, 0))
        options = {"gate_variables": False, "split": True, "order": order, "effects": task.effects, "effort": 3}
        return tree_of(compiled, given, everyone, 8 * min(_TREE_CELLS, task.most_cells), **options)

    if budget < 1e3 * _TREE_CELLS or not (search := CutsetSearch(task, plant, maximise=True)).find_cutset(clock):
        return
    leaders.exact = search.search(1 + 1e-9, budget, workers, clock)
    if search.log_total > leaders.bar and len(search.logs):
        states = search.states_in(search.cases[search.logs.argmax()])
        for _, chosen in likeliest(search.trees[-1], states, question.likelihoods, 1):
            leaders.keep([(states | chosen).get(at, 0) for at in everyone], search.log_total)
