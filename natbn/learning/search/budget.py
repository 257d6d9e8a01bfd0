"""What a search may spend, and the rounds of proposals that it spends it on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from random import Random

from natbn.clock import Clock, OutOfTime
from natbn.learning.search.config import SearchConfig
from natbn.parallel import Workers
from natbn.scores import Score
from natbn_core.search.operators import Operator
from natbn_core.search.rounds import Round
from natbn_core.search.scorer import FamilyScorer
from natbn_core.search.state import Move, SearchState

type Scorer = FamilyScorer[Score]
type Nodes = Sequence[int] | Sequence[Sequence[int]]


@dataclass
class Budget:
    """An account of work, which each gain in the score pays into. So a stage ends when its gains stop paying.

    Work is counted in values swept, as the kernels report it, so a result depends on no clock but a time limit.
    """

    config: SearchConfig
    effort: float
    random: Random
    workers: Workers
    clock: Clock
    is_fresh: bool = True
    """False where the search only mends a network, or its records are only a first guess."""
    stage: str = ""
    balance: float = 0.0
    work_a_nat: float = 0.0
    work: float = 0.0

    def grant(self, passes: float, scorer: Scorer) -> None:
        """Start the account afresh, with the work of so many passes over the table."""
        rows, columns = scorer.score.records.n + self.config.overhead_rows, len(scorer.score.sizes)
        one = max(rows * columns, self.config.least_pass * self.is_fresh)
        self.balance, self.work_a_nat = self.effort * passes * one, self.config.passes_a_nat * one

    def round_size(self, state: SearchState) -> int:
        """How many nodes a round takes."""
        return max(1, min(self.config.round_size, len(state) // self.config.least_rounds))

    def propose(self, operator: Operator, nodes: Nodes, state: SearchState, scorer: Scorer) -> list[Move]:
        """The operator's move for each node that has one, in the order of the nodes."""
        self.clock.check()
        if not nodes:
            return []
        share = max(self.balance / len(nodes), self.config.least_share * self.effort)
        proposals = Round(operator, nodes, state, scorer, self.random.getrandbits(64), share)
        threaded = scorer.score.records.n * len(state) > self.config.threaded_cells
        threads = min(self.workers.count, len(nodes)) if threaded else 1
        with suppress(OutOfTime):  # The moves that were found still count. The next round ends the search.
            self.workers.map(proposals.run, [self.clock.check] * threads)
        moves = proposals.moves()
        self.work, self.balance = self.work + proposals.work, self.balance - proposals.work
        self.clock.report(self.stage, lambda: state.total)
        return moves

    def step(self, operator: Operator, nodes: Nodes, state: SearchState, scorer: Scorer) -> list[int]:
        """Propose, and make the moves, the best first. Returns the nodes whose moves may now be others."""
        moves = sorted(self.propose(operator, nodes, state, scorer), key=lambda move: -move.gain)
        before, (made, touched) = state.total, state.apply(moves)
        if state.total > before > -inf:
            self.balance += (state.total - before) * self.work_a_nat * self.effort
        return sorted({*touched, *(move.origin for move in moves)}) if made else []
