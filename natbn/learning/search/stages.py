"""The stages of a search. Each improves a state by one kind of move, until that stops gaining or paying.

A stage minds `budget.balance` itself. To add one, list it in `courses.py`.
"""

from bisect import bisect
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate
from math import ceil, inf, prod

import numpy as np

from natbn.clock import OutOfTime
from natbn.families.nats import n_single_causals
from natbn.learning.search.budget import Budget, Scorer
from natbn.learning.search.parities import parities
from natbn_core.arrays import Flags
from natbn_core.search import operators
from natbn_core.search.climbing import TableClimb
from natbn_core.search.operators import Operator
from natbn_core.search.state import SearchState

type Stage = Callable[[SearchState, Scorer, Budget], None]


def adopt(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Score the families as they stand. There would be no network without this, so no time limit stops it."""
    with budget.clock.paused():
        budget.step(operators.ADOPT, range(len(state)), state, scorer)


def polish_trees(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Let each family be a NAT of its present parents, if that is better."""
    budget.step(operators.POLISH, range(len(state)), state, scorer)


def climb_tables(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Hill climbing among tables under an even prior, which needs nothing but sweeps."""
    _climb(state, scorer, budget, scorer.rules.barred())
    adopt(state, scorer, budget)


def climb_in_random_order(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """The same, with no new arc against a random order. `climb_tables` must follow, to score the families."""
    ranks = np.array(budget.random.sample(range(len(state)), len(state)))
    _climb(state, scorer, budget, scorer.rules.barred() | (ranks > ranks[:, None]))


def _climb(state: SearchState, scorer: Scorer, budget: Budget, barred: Flags) -> None:
    score, clock = scorer.score, budget.clock

    def checkpoint() -> None:
        clock.check()
        clock.report("hill climbing", lambda: climb.gain, "gain")

    climb = TableClimb(score, state.parents, barred, scorer.rules.max_parents)
    threads = budget.workers.count if score.records.n * len(state) > budget.config.threaded_climb_cells else 1
    with suppress(OutOfTime):
        budget.workers.map(climb.run, [checkpoint] * threads)
    state.restore(SearchState(climb.parents, {}))


def climb_arcs(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Make the best addition, deletion or reversal of an arc until none gains: Algorithms 1 to 3 of Xiang and Sun."""
    changed = nodes = list(reversed(range(len(state))))  # A tied arc points to the later column.
    while changed:
        budget.step(operators.POLISH, changed, state, scorer)
        moves, changed = budget.propose(operators.CHANGE_ARC, nodes, state, scorer), []
        while moves and not changed:
            bar = max(move.gain for move in moves) - scorer.tolerance
            moves.remove(best := next(move for move in moves if move.gain >= bar))
            _, changed = state.apply([best])


def join_parities(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Give one member of a triple that no arc leads to both of the others as parents."""
    budget.step(operators.JOIN, parities(scorer.score, budget)[: len(state)], state, scorer)


def reorder(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Move each variable to its best place in the order, and return to those whose surroundings change."""
    widths = list(map(len, state.parents))
    waiting = sorted(range(len(state)), key=lambda node: -widths[node] * scorer.fits_nats)
    size = min(budget.config.first_round, budget.round_size(state))
    while waiting and budget.balance > 0:
        nodes, work = waiting[:size], budget.work
        waiting = list(dict.fromkeys(waiting[size:] + budget.step(operators.REORDER, nodes, state, scorer)))
        size = min(ceil(len(nodes) * budget.balance / (budget.work - work + 1)), budget.round_size(state))


def grow_nats(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Give each family a NAT, and more causes for as long as that may overtake its table."""
    _by_family(operators.GROW_NAT, range(len(state)), state, scorer, budget)


def question_states(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Ask some small families whether they prefer other inactive states or orders. If most do, every NAT may choose.

    Otherwise the listed ones are held, since a NAT that lacks causes often fits better with wrong ones.
    """
    small = [child for child, cost in enumerate(_nat_sizes(state, scorer)) if 0 < cost < budget.config.small_nat]
    voters = small[:: 1 + len(small) // (budget.config.most_voters + 1)]
    trial = SearchState.copy(state)
    _by_family(operators.EXPLORE_NAT, voters, trial, scorer.doubting(), budget)
    scorer.doubts_states = trial.unlisted_share(voters) > budget.config.unlisted_share
    if scorer.doubts_states:
        state.restore(trial)
        _by_family(operators.EXPLORE_NAT, small, state, scorer, budget)


def refine_families(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """In turns: look past a parent that loses, search the trees that misfit, and reorder."""
    before = -inf
    while state.total > before + budget.config.least_gain and budget.balance > 0:
        before = state.total
        _by_family(operators.REFINE, range(len(state)), state, scorer, budget)
        _by_family(operators.EXPLORE_NAT, range(len(state)), state, scorer, budget)
        reorder(state, scorer, budget)


def free_states(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Where the listed states were trusted, let each NAT choose others, now that it has its causes."""
    if scorer.fits_nats and not scorer.doubts_states:
        _by_family(operators.FREE_NAT, range(len(state)), state, scorer.doubting(), budget)
        reorder(state, scorer, budget)


def follow_nats(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Go on only where NATs lead."""
    if scorer.fits_nats and _nats_lead(state):
        reorder(state, scorer, budget)
        refine_families(state, scorer, budget)


def perturb(state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Iterated local search: force a move, reorder around it, and keep the result if it is no worse.

    Among NATs that is dear and seldom gains, so it takes only the `effort` beyond 1. Where they are few, they rest.
    """
    config = budget.config
    scorer.fits_nats &= _nats_lead(state)
    share = (budget.effort - scorer.fits_nats) * config.perturbation_share
    budget.balance = max(share * budget.work, budget.effort * config.least_work * scorer.has_nats - budget.work)
    budget.work_a_nat = budget.work / (config.perturbation_gain * sum(map(len, state.parents)) + 1)
    limit = budget.work * (1 + config.most_perturbation * budget.effort) + budget.balance
    best, failures, size = state.copy(), 0, min(config.first_round, budget.round_size(state))
    while budget.balance > 0 and budget.work < limit and failures < config.patience * len(state) * budget.effort:
        budget.step(operators.PERTURB, budget.random.sample(range(len(state)), size), state, scorer)
        failures += size
        if state.total > best.total + scorer.tolerance:
            best, failures = state.copy(), 0
    state.restore(best)  # A tie goes to the earlier network, in which tied arcs follow the columns.


def _nats_lead(state: SearchState) -> bool:
    """Whether they are at least half of the families of several parents."""
    return 2 * sum(map(bool, state.trees)) >= sum(len(own) > 1 for own in state.parents)


def _nat_sizes(state: SearchState, scorer: Scorer) -> list[int]:
    """For each family, about the work of one evaluation of its NAT, or 0 if it can have none."""
    sizes, records = scorer.score.sizes, scorer.score.records.n
    shapes = zip(([sizes[parent] for parent in own] for own in state.parents), sizes, strict=True)
    return [n_single_causals(shape, size) * min(prod(shape), records) * (len(shape) > 1) for shape, size in shapes]


def _by_family(operator: Operator, children: Iterable[int], state: SearchState, scorer: Scorer, budget: Budget) -> None:
    """Each family once, from the smallest NAT up, and as many at a time as the budget is likely to pay for."""
    sizes = _nat_sizes(state, scorer)
    waiting = sorted(children, key=sizes.__getitem__)
    while waiting and budget.balance > 0:
        costs = accumulate(sizes[child] * budget.config.evaluations_a_tree for child in waiting)
        count = max(1, bisect(list(costs), budget.balance))
        budget.step(operator, waiting[:count], state, scorer)
        del waiting[:count]
