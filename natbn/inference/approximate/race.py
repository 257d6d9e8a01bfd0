"""Which sampler answers a question, and when its answer can be believed.

Samplers enter one by one, each with a small pilot run, for as long as entering costs less than finishing with those at
hand. A sampler whose errors are proven may answer alone. Any other needs a second that agrees with it, and none that
has found more of the evidence's probability, which would mean that it has missed a mode.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import combinations
from math import ceil, hypot, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from natbn.clock import Clock
from natbn.errors import TooLarge
from natbn.inference.approximate.tallies import Estimate, Tally, Wanted
from natbn.inference.approximate.task import Sampler, Task
from natbn.parallel import Workers

BUDGET = 4e10
"""Nanoseconds of counted work for a tolerance of 0.01, and up to ten times as much for a smaller one."""
_PILOT, _LEAST_EFFECTIVE = 16, 10  # Islands.
_GROWTH = 4  # The most that one round multiplies a sampler's islands by, before its errors are looked at again.
_CLASH = 4.5  # Standard errors.
_EVEN = 0.6  # The least share of its islands that a sampler's must be worth, where families are nearly deterministic.
_WORTH = 3  # An offer is taken if finishing without it would cost so many times as much.
_UNSEEN_SHARE = 0.2  # Of the tolerance.
_STRIKING = 10  # Times a probability. An unbiased estimate passes that in at most one run in so many.
_TASK_COST, _TASK_CELLS = 2e6, 2**22


class Goal(NamedTuple):
    """How good an answer must be."""

    tolerance: float
    """For each probability or, if none is wanted, for the log evidence."""
    samples: int | None = None
    """If given, so many draws suffice."""
    summed: bool = True
    """Whether sums may take the place of draws."""


class Offer(NamedTuple):
    """Samplers that can be had for some work. `due` ones must be tried before an unproven answer is believed."""

    cost: float
    enter: Callable[[], list[Sampler]]
    due: bool = False


class Runner:
    """A sampler, and all that it has drawn."""

    def __init__(self, sampler: Sampler, wanted: Wanted) -> None:
        self.sampler, self.wanted, self.tally = sampler, wanted, Tally()
        self.cost = sampler.cost + sampler.rows * wanted.cost + 3 * wanted.size
        self.estimate = self.tally.estimate(wanted, sampler)

    def step(self, islands: int) -> int:
        """The islands of one task, which do not depend on the threads."""
        cells = self.sampler.rows * len(self.wanted.task.compiled.sizes) + 8 * self.wanted.size
        return int(max(1, min(_TASK_COST / self.cost, _TASK_CELLS / cells, -(-islands // 2))))

    def run(self, islands: int, keys: Iterator[int], workers: Workers, clock: Clock) -> None:
        """Draw at least so many more islands."""
        step = self.step(islands)

        def part(key: int) -> Tally:
            clock.check()
            clock.show(line)
            return Tally.of(self.wanted, self.sampler.draw(step, key), step, key ^ 1)

        line = f"estimating by {self.sampler.name}: within {3 * self.error:.2g}"
        parts, held = -(-islands // step), max(2 * workers.count, _TASK_CELLS // (1 + self.wanted.size))
        for start in range(0, parts, held):
            tallies = workers.map(part, [next(keys) for _ in range(min(held, parts - start))])
            self.tally = reduce(Tally.plus, tallies, self.tally)
        self.estimate = self.tally.estimate(self.wanted, self.sampler)

    @property
    def unseen(self) -> float:
        """The share of the posterior that one more draw would take, if it had the greatest weight that there is."""
        ceiling = inf if self.sampler.ceiling is None else self.sampler.ceiling
        return float(np.exp(min(ceiling - self.estimate.log_evidence, 200))) / self.tally.rows

    @property
    def error(self) -> float:
        """The largest standard error that matters."""
        return worst(self.estimate)


def worst(estimate: Estimate) -> float:
    """The largest standard error of a probability or, if there is none, that of the log evidence."""
    return float(estimate.errors.max()) if len(estimate.errors) else estimate.log_error


class Course(NamedTuple):
    """A way to finish: the islands that one or two runners still need, and their work."""

    cost: float
    needs: dict[Runner, float]


class Race:
    """One question's estimate. The same key gives the same answer on any number of threads."""

    def __init__(self, task: Task, wanted: Wanted, goal: Goal, key: int, workers: Workers, clock: Clock) -> None:
        self.task, self.wanted, self.goal, self.workers, self.clock = task, wanted, goal, workers, clock
        self.runners: list[Runner] = []
        self.winners: list[Runner] = []
        self.keys = _keys(key)
        self.left = BUDGET * min(10, max(1, 0.01 / goal.tolerance))
        self.left += 10 * (goal.samples or 0) * (wanted.cost + task.row_cost([*task.inner, *task.observed]) + 10)
        # Three standard errors would leave one of some hundred numbers past the tolerance more often than not.
        self._margin = max(4, sqrt(2 * log(1 + 150 * wanted.size)))

    def run(self, offers: Iterator[Offer]) -> Estimate:
        """The estimate, or `TooLarge` with the error that was reached."""
        offer = next(offers, None)
        while True:
            course = self._best_course(self._margin, proven_only=offer is not None and offer.due)
            if offer is not None and (course.cost > min(self.left, _WORTH * offer.cost)):
                if offer.cost < self.left:
                    self._enter(offer)
                offer = next(offers, None)
                continue
            if course.cost > self.left:
                course = self._best_course(3, proven_only=False)
            if course.cost > self.left:
                raise self._refusal(course.cost)
            if not course.cost:
                self.winners = list(course.needs)
                return _pooled(self.winners)
            for runner, islands in course.needs.items():
                if islands:
                    self._draw(runner, ceil(min(1.15 * islands + 2, (_GROWTH - 1) * runner.tally.islands)))

    def _enter(self, offer: Offer) -> None:
        self.left -= offer.cost
        for sampler in offer.enter():
            self.runners.append(Runner(sampler, self.wanted))
            self._draw(self.runners[-1], _PILOT)

    def _draw(self, runner: Runner, islands: int) -> None:
        runner.run(islands, self.keys, self.workers, self.clock)
        self.left -= islands * runner.cost

    def _need(self, runner: Runner, error: float, share: float) -> float:
        """The further islands that would bring a runner to this standard error, or to its share of the samples."""
        tally, ratio = runner.tally, (runner.error / error) ** 2
        if not tally.z:
            return inf
        if ratio > 1.1:  # The largest of many errors from few islands is too large, and will fall faster than they do.
            ratio = max(1.1, ratio / (1 + sqrt(log(1 + self.wanted.size) / 2 / tally.effective_islands)) ** 2)
        if self.goal.samples is not None:
            ratio = share * self.goal.samples / tally.rows
        ratio = max(
            ratio, _LEAST_EFFECTIVE / tally.effective_islands, 2 * sqrt(tally.islands) / tally.effective_islands
        )
        if tally.effective_islands < 3:  # Its errors say next to nothing yet.
            ratio *= 10
        return tally.islands * max(0, ratio - 1)

    def _need_alone(self, runner: Runner, error: float) -> float:
        """Bounded weights prove the errors, once a mode that no draw reached could hold little of the posterior."""
        if runner.sampler.ceiling is None or not runner.tally.z:
            return inf
        islands, tolerance = runner.tally.islands, self.goal.tolerance
        unproven = islands * (runner.unseen / (_UNSEEN_SHARE * tolerance) - 1)
        error = min(error, tolerance * sqrt(1 / 9 - _UNSEEN_SHARE**2))
        return max(self._need(runner, error, 1), unproven, 2 * _PILOT - islands)

    def _best_course(self, margin: float, *, proven_only: bool) -> Course:
        error, best = self.goal.tolerance / margin, Course(inf, {})
        courses = [{runner: self._need_alone(runner, error)} for runner in self.runners]
        if not proven_only:
            unproven = [runner for runner in self.runners if runner.sampler.ceiling is None]
            if self.task.rough:  # Uneven islands then mean a tail too heavy for the errors to show.
                unproven = [own for own in unproven if own.tally.effective_islands >= _EVEN * own.tally.islands]
            for pair in combinations([runner for runner in unproven if self._credible(runner)], 2):
                if not _clash(*pair):
                    needs = {
                        runner: self._need(runner, error * (1 if self.task.rough else sqrt(2)), 0.5) for runner in pair
                    }
                    courses.append(needs | {other: other.tally.islands for other in self._doubters(pair)})
        for needs in courses:
            cost = sum(runner.cost * islands for runner, islands in needs.items())
            best = Course(cost, needs) if cost < best.cost else best
        return best

    def _credible(self, runner: Runner) -> bool:
        """Whether no other has found clearly more probability: in all, or for some state.

        Missing a mode loses probability, whereas by Markov's inequality chance seldom finds much too much.
        """
        own = runner.estimate
        for other in self.runners:
            found, effective = other.estimate, other.tally.effective_islands
            excess = found.log_evidence - own.log_evidence if other.tally.z and other is not runner else -inf
            if excess > _CLASH * hypot(own.log_error, found.log_error) + (5 / max(1, effective)) ** 2 + 1e-6:
                return False
            if effective >= _LEAST_EFFECTIVE and excess > -10:
                theirs, ratio = found.probabilities, np.exp(excess)
                errors = np.hypot(
                    ratio * np.hypot(found.errors, theirs * found.log_error),
                    np.hypot(own.errors, own.probabilities * own.log_error),
                )
                if (ratio * theirs - own.probabilities > _margin_of_clash(own, effective) * errors + 1e-6).any():
                    return False
        return True

    def _doubters(self, pair: tuple[Runner, Runner]) -> Iterator[Runner]:
        """Those that saw much of a state that the pair hardly did. They go on until that is plain, or has faded."""
        own = _pooled(list(pair))
        ceilings = self.goal.tolerance + _STRIKING * (own.probabilities + 3 * own.errors)
        for other in self.runners:
            ratio = np.exp(min(other.estimate.log_evidence - own.log_evidence, 1))
            seen = other.estimate.probabilities - 1.5 * other.estimate.errors  # Nothing, if one or two islands hold it.
            healthy = other not in pair and 2 * other.tally.effective_islands >= _LEAST_EFFECTIVE
            if healthy and (ratio * seen > ceilings).any():
                yield other

    def _refusal(self, cost: float) -> TooLarge:
        credible = sorted(filter(self._credible, self.runners), key=lambda runner: runner.error)
        credible = [runner for runner in credible if runner.tally.effective_islands >= _LEAST_EFFECTIVE]
        if not any(runner.tally.z for runner in self.runners):
            reached = "no sample agrees with the evidence, so it is either impossible or very rare"
        elif not credible:
            reached = "the weights of every method degenerate, so the error is unknown"
        elif 3 * credible[0].error > self.goal.tolerance:
            reached = f"the best, {credible[0].sampler.name}, came within {3 * credible[0].error:.2g}"
        else:
            reached = f"{credible[0].sampler.name} claims {3 * credible[0].error:.2g}, but no other method bears it out"
        if cost < inf and self.goal.samples is None:
            reached += f", and a tolerance of about {2 * self.goal.tolerance * sqrt(cost / BUDGET):.1g} is within reach"
        return TooLarge(
            f"no estimate can be trusted to within {self.goal.tolerance:g} for a reasonable amount of work: {reached}; "
            "raise tolerance or memory_limit, or give less evidence"
        )


def _keys(key: int) -> Iterator[int]:
    rng = np.random.default_rng(key)
    while True:
        yield from rng.integers(2**63, size=64).tolist()


def _margin_of_clash(estimate: Estimate, islands: float) -> float:
    """Wider for many numbers, and for errors that come from few islands."""
    return (_CLASH + 0.1 * log(1 + len(estimate.errors))) * (1 + 5 / max(1, islands))


def _clash(first: Runner, second: Runner) -> bool:
    one, other = first.estimate, second.estimate
    margin = _margin_of_clash(one, min(first.tally.effective_islands, second.tally.effective_islands))
    return bool((abs(one.probabilities - other.probabilities) > margin * np.hypot(one.errors, other.errors)).any())


def _pooled(runners: list[Runner]) -> Estimate:
    """One estimate, with the error of what it may not have seen, or the mean of two."""
    if len(runners) == 1:
        own, unseen = runners[0].estimate, runners[0].unseen
        errors = np.where(own.errors > 0, np.hypot(own.errors, unseen), 0)
        return own._replace(errors=errors, log_error=hypot(own.log_error, unseen))
    one, other = (runner.estimate for runner in runners)
    return Estimate(
        (one.probabilities + other.probabilities) / 2,
        np.hypot(one.errors, other.errors) / 2,
        (one.log_evidence + other.log_evidence) / 2,
        hypot(one.log_error, other.log_error) / 2,
        4 / (1 / one.samples + 1 / other.samples),
        " and ".join(dict.fromkeys([one.method, other.method])),
    )
