"""Findings that share many independent causes, summed in 2^k cells for k findings.

A finding is an observed effect of one gate. Its level came about if no cause passed it and some cause reached it. The
first half factorises. For the second, a pass over the causes keeps the probability of each set of findings explained
so far. Unlike Heckerman's Quickscore, it subtracts nothing. Its masses then give the marginals of unobserved findings.
"""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from functools import reduce
from itertools import accumulate
from math import inf, log
from typing import NamedTuple

import numpy as np

from natbn.inference.compiled import Compiled
from natbn.model.gates import Gates
from natbn_core.arrays import Floats, Ints
from natbn_core.inference.alignment import order_causes
from natbn_core.inference.findings import pass_cause
from natbn_core.inference.foresight import foresee
from natbn_core.inference.junction import JunctionTree

_LEAST_LINKS = 48  # With fewer, a junction tree answers before this pass is planned.
_MOST_FINDINGS = 62
_LEAST_NUMBER, _NEGLIGIBLE = 1e-300, 45  # What underflowed must be so many nats below the evidence.
_SPEED = 4  # How many of the pass's cells take as long as one of a junction tree.
_AGAIN = 0.4  # Of a step's time, what it takes in one direction for a foreseen effect.


class Underflow(Exception):
    """The findings are too unlikely for plain numbers, or impossible."""


class _Step(NamedTuple):
    """One cause, or all of one finding's own causes together."""

    cause: int
    """-1 for a finding's own."""
    findings: list[int]
    bits: Ints
    """Where each of those findings stands in a cell's index. Those that begin here take the highest bits."""
    width: int
    closed: list[int]
    """The bits of the findings that end here, highest first."""


type _Kept = tuple[int, Ints, int, Floats, Floats, Floats, Floats]
"""A step as `foresee` takes it."""


def gathers(gates: Gates, level: int) -> bool:
    """Whether a NAT seen at this level is one gate that needs some cause to reach it, and nothing more."""
    if len(gates.direct) == 0 or gates.direct.min() != gates.direct.max():
        return False
    if gates.direct[0]:
        return level < len(gates.order) - 1 if gates.has_leak else level > 0
    return level > 0


def is_foreseeable(gates: Gates) -> bool:
    """Whether a NAT is one gate, which stays on one side of each level just if each of its causes does."""
    kinds = gates.direct.tobytes()
    return 1 not in kinds or (0 not in kinds and gates.has_leak)


class FindingsPass:
    """Stands in a plan as a junction tree does. `rest` is the tree of all other evidence.

    The `foreseen` effects are unobserved ones that it gives the marginals of.
    """

    built = True

    def __init__(
        self,
        compiled: Compiled,
        causes: Mapping[int, Sequence[int]],
        rest: JunctionTree,
        memory_limit: float,
        foreseen: Sequence[int],
    ) -> None:
        self._compiled, self._rest, self._findings, self.foreseen = compiled, rest, list(causes), foreseen
        links: dict[int, list[int]] = {}
        for finding, own in causes.items():
            for cause in own:
                links.setdefault(cause, []).append(finding)
        linked = {effect: links.keys() & compiled.model.parents[effect] for effect in foreseen}
        tied = {effect: own for effect, own in linked.items() if len(own) > 1}
        self._apart = {cause for cause, own in links.items() if len(own) > 1}.union(*tied.values())
        self._links, self._steps = links, _steps(causes, links, self._apart, len(compiled.sizes))
        self._stored = [0, *accumulate(2.0**step.width for step in self._steps)]
        spent = [0, *accumulate(2.0**step.width * (len(step.findings) + 2) for step in self._steps)]
        work, places = spent[-1], {step.cause: at for at, step in enumerate(self._steps)}
        for effect, shared in tied.items():
            span = [places[cause] for cause in shared]
            work += _AGAIN * (compiled.sizes[effect] - 1) * (spent[max(span) + 1] - spent[min(span)])
        self.largest, self.n_gate_variables = 2 ** max(step.width for step in self._steps), len(causes)
        # Halving the steps, to recompute what is not stored, holds one mass for each level of the recursion.
        reserved = self.largest * (5 + len(self._steps).bit_length()) + rest.memory / 8
        self._room = max(0.0, memory_limit / 8 - reserved)
        self.memory = 8 * min(reserved + self._room, 5 * self.largest + self._stored[-1] + rest.memory / 8)
        if foreseen:  # All masses are kept, in both directions.
            self._room, self.memory = inf, 8 * (reserved + 3 * self._stored[-1])
        self.cells, self.n_hidden = work / _SPEED + 2 * rest.cells, rest.n_hidden

    @classmethod
    def of(
        cls,
        compiled: Compiled,
        effects: Mapping[int, int],
        known: Collection[int],
        make_rest: Callable[[Collection[int], Collection[int]], JunctionTree],
        memory_limit: float,
        foreseen: Sequence[int] = (),
    ) -> FindingsPass | None:
        """The pass for these observed effects, if it applies. `make_rest(causes, findings)` leaves the findings out."""
        model, sizes, causes = compiled.model, compiled.sizes, {}
        least_links, least_findings = (0, 1) if foreseen else (_LEAST_LINKS, 2)
        if sum(len(model.parents[effect]) for effect in effects) < least_links:
            return None
        for effect, state in effects.items():
            hidden = [cause for cause in model.parents[effect] if cause not in known and sizes[cause] > 1]
            if len(hidden) > 1 and gathers(gates := model.gates[effect], gates.order.tolist().index(state)):
                causes[effect] = hidden
        everyone = {cause for own in causes.values() for cause in own}
        around = {cause for effect in foreseen for cause in model.parents[effect]}
        everyone |= {cause for cause in around if cause not in known and sizes[cause] > 1}
        if (
            not least_findings <= len(causes) <= _MOST_FINDINGS
            or sum(map(len, causes.values())) < least_links
            or any(not everyone.isdisjoint(model.parents[cause]) for cause in everyone)
        ):
            return None
        rest = make_rest(everyone, causes)
        if not rest.built or len(set(rest.components()[list(everyone)].tolist())) < len(everyone):
            return None
        found = cls(compiled, causes, rest, memory_limit, foreseen)
        return found if found.memory <= memory_limit else None

    def propagate(
        self, states: dict[int, int], likelihoods: dict[int, Floats] | None, marginals: Floats | None
    ) -> float:
        """As a junction tree's. The other evidence gives the causes' priors, and takes back their likelihoods."""
        first, likelihoods = self._compiled.first_state, dict(likelihoods or {})
        priors = np.empty(first[-1])
        if (log_rest := self._rest.propagate(states, likelihoods, priors)) == -inf:
            return -inf
        run, kept = _Run(self._compiled, self._links, self._apart, states, priors, self._findings), list[_Kept]()
        log_evidence = log_rest + run.log_scale + log(self._sum(run, marginals is not None, kept))
        if marginals is not None:
            for cause, weights in run.likelihoods().items():
                likelihoods[cause] = weights * likelihoods.get(cause, 1)
            self._rest.propagate(states, likelihoods, marginals)
            foresee(self._compiled.packed, self.foreseen, kept[::-1], marginals)
        return log_evidence

    def _sum(self, run: _Run, derivatives: bool, kept: list[_Kept]) -> float:
        """The probability that all findings are explained. Where masses don't fit, they are computed again."""
        steps, spare = self._steps, np.empty(self.largest)

        def widened(mass: Floats, step: _Step) -> Floats:
            extra = (1 << step.width) - len(mass)
            return np.concatenate([mass, np.zeros(extra)]) if extra else mass

        def forward(mass: Floats, step: _Step) -> Floats:
            pass_cause(widened(mass, step), step.bits, *run.numbers(step), out := np.empty(1 << step.width), spare)
            for bit in step.closed:
                out = out.reshape(-1, 2, 1 << bit)[:, 1].flatten()
            return out

        def backward(after: Floats, before: Floats, step: _Step) -> Floats:
            for bit in reversed(step.closed):
                explained, after = after, np.zeros(2 * len(after))
                after.reshape(-1, 2, 1 << bit)[:, 1] = explained.reshape(-1, 1 << bit)
            out, numbers, mass = np.empty(len(after)), run.numbers(step), widened(before, step)
            run.note(step, pass_cause(after, step.bits, *numbers, out, spare, mass))
            if self.foreseen:
                kept.append((step.cause, step.bits, sum(1 << bit for bit in step.closed), *numbers, mass, after))
            return out[: len(before)]

        def both_ways(start: int, stop: int, mass: Floats, after: Floats) -> Floats:
            if stop - start > 1 and self._stored[stop] - self._stored[start] > self._room:
                middle, later = (start + stop) // 2, mass
                for step in steps[start:middle]:
                    later = forward(later, step)
                after = both_ways(middle, stop, later, after)
                del later
                return both_ways(start, middle, mass, after)
            masses = list(accumulate(steps[start : stop - 1], forward, initial=mass))
            for step in reversed(steps[start:stop]):
                after = backward(after, masses.pop(), step)
            return after

        one = np.ones(1)
        [evidence] = both_ways(0, len(steps), one, one) if derivatives else reduce(forward, steps, one)
        if not evidence > run.least_evidence:
            raise Underflow
        return float(evidence)


def _steps(
    causes: Mapping[int, Sequence[int]], links: Mapping[int, list[int]], apart: Set[int], n_variables: int
) -> list[_Step]:
    """A finding begins with its own causes, just before the first that it shares, and ends with the last.

    The causes that stand `apart` have a step each. They include all that are shared.
    """
    left = {finding: len(apart & set(own)) for finding, own in causes.items()}
    steps: list[_Step] = []
    begun: list[int] = []

    def add(cause: int, findings: list[int]) -> None:
        bits, width = [begun.index(finding) for finding in findings], len(begun)
        closed = sorted((bit for bit in bits if not left[begun[bit]]), reverse=True)
        for bit in closed:
            del begun[bit]
        steps.append(_Step(cause, findings, np.array(bits, np.int32), width, closed))

    def begin(finding: int) -> None:
        if finding not in begun:
            begun.append(finding)
            add(-1, [finding])
            for cause in causes[finding]:
                if cause in apart and len(links[cause]) == 1:
                    left[finding] -= 1
                    add(cause, [finding])

    for finding, own in causes.items():
        if all(len(links[cause]) == 1 for cause in own):
            begin(finding)
    for cause in order_causes(list(causes.values()), n_variables):
        if len(links[cause]) > 1:
            for finding in links[cause]:
                begin(finding)
                left[finding] -= 1
            add(cause, links[cause])
    return steps


class _Run:
    """The numbers of one pass. Arrays by cause have a column for each state, and zeros past its last."""

    def __init__(
        self,
        compiled: Compiled,
        links: Mapping[int, list[int]],
        apart: Set[int],
        states: Mapping[int, int],
        priors: Floats,
        findings: Sequence[int],
    ) -> None:
        self._rows = {cause: row for row, cause in enumerate(links)}
        sizes, first = np.take(compiled.sizes, list(links)), np.take(compiled.first_state, list(links))
        self._sizes, columns = sizes.tolist(), np.arange(sizes.max())
        real = columns < sizes[:, None]
        self._allowed = np.zeros(real.shape)  # The log-probability that a state passes no finding's level.
        self._chances: dict[tuple[int, int], Floats] = {}
        self.log_scale, given = 0.0, {}
        with np.errstate(divide="ignore", invalid="ignore"):
            for finding in findings:
                given[finding] = self._read(compiled, finding, states, columns)
            given_priors = priors[np.where(real, first[:, None] + columns, 0)]
            logs = np.where(real, np.log(given_priors) + self._allowed, -inf)
            totals = np.logaddexp.reduce(logs, axis=1, keepdims=True)
            self._weights, self.log_scale = np.exp(logs - totals), self.log_scale + float(totals.sum())
        if not self.log_scale > -inf:
            raise Underflow
        # A prior that underflowed is lost, yet the findings may have ruled out its rivals.
        lost = np.where(real & (given_priors < _LEAST_NUMBER), log(_LEAST_NUMBER) + self._allowed - totals, -inf)
        self.least_evidence = float(np.exp(min(0, max(lost.max(), log(_LEAST_NUMBER)) + _NEGLIGIBLE)))
        self._slopes = np.zeros(real.shape)
        self._own = {finding: self._gathered(apart, *own) for finding, own in given.items()}

    def _read(
        self, compiled: Compiled, finding: int, states: Mapping[int, int], columns: Ints
    ) -> tuple[list[int], Floats, Floats]:
        """A finding's hidden causes, their chances of a miss and a hit by state, and those of its other leaves."""
        gates, parents = compiled.model.gates[finding], compiled.model.parents[finding]
        level = gates.order.tolist().index(states[finding])
        yields = gates.rows[:, level + 1 :] if gates.direct[0] else gates.rows[:, :level]
        chances = np.stack([yields.sum(axis=1), gates.rows[:, level]], axis=1)
        chances[gates.first_row[: len(parents)] + gates.inactive] = 1, 0
        allowed = chances.sum(axis=1)
        chances /= np.where(allowed > 0, allowed, 1)[:, None]
        leaves = [leaf for leaf, cause in enumerate(parents) if cause in self._rows]
        fixed = [gates.first_row[leaf] + states.get(at, 0) for leaf, at in enumerate(parents) if at not in self._rows]
        fixed += [gates.first_row[-2]] * gates.has_leak
        hidden = [parents[leaf] for leaf in leaves]
        rows = np.minimum(gates.first_row[leaves, None] + columns, len(chances) - 1)
        self._allowed[[self._rows[cause] for cause in hidden]] += np.log(allowed[rows])
        self.log_scale += float(np.log(allowed[fixed]).sum())
        self._chances |= zip([(cause, finding) for cause in hidden], chances[rows], strict=True)
        return hidden, chances[rows], chances[fixed]

    def _gathered(
        self, apart: Set[int], hidden: list[int], chances: Floats, fixed: Floats
    ) -> tuple[Floats, list[int], Floats, Floats]:
        """A finding's own causes as one, which misses or hits. Then their rows, their chances, and their fellows'."""
        own = [at for at, cause in enumerate(hidden) if cause not in apart]
        rows = [self._rows[hidden[at]] for at in own]
        miss, hit = np.concatenate([np.einsum("cs,csk->ck", self._weights[rows], chances[own]), fixed]).T
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.concatenate([[0], np.where(hit < 0.5, np.log1p(-hit), np.log(miss)), [0]])
        before, after = logs.cumsum(), logs[::-1].cumsum()[::-1]
        sums = np.append(before[: len(rows)] + after[2 : len(rows) + 2], before[-1])
        outcomes = np.stack([np.exp(sums), -np.expm1(sums)], axis=1)
        return outcomes[-1], rows, chances[own], outcomes[:-1]

    def numbers(self, step: _Step) -> tuple[Floats, Floats]:
        """The weights of a step's states, and their chances."""
        if step.cause < 0:
            return self._own[step.findings[0]][0], _CERTAIN
        chances = np.array([self._chances[step.cause, finding] for finding in step.findings])
        return self._weights[self._rows[step.cause]], chances.swapaxes(0, 1).copy()

    def note(self, step: _Step, slopes: Floats) -> None:
        """Keep the derivatives of the evidence by a step's weights."""
        if step.cause >= 0:
            self._slopes[self._rows[step.cause]] = slopes
            return
        _, rows, chances, fellows = self._own[step.findings[0]]
        self._slopes[rows] = chances[..., 0] * (fellows @ slopes)[:, None] + chances[..., 1] * slopes[1]

    def likelihoods(self) -> dict[int, Floats]:
        """What the findings say of each cause, up to a factor."""
        with np.errstate(divide="ignore"):
            logs = np.where(self._weights > 0, np.log(self._slopes) + self._allowed, -inf)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return {cause: weights[row, : self._sizes[row]] for cause, row in self._rows.items()}


_CERTAIN = np.eye(2).reshape(2, 1, 2)
