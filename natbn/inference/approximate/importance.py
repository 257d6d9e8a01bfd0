"""Importance samplers: from the prior, and from a junction tree that may be split."""

from math import inf

import numpy as np

from natbn.inference.approximate.task import Draws, Task
from natbn.inference.questions import impossible
from natbn_core.inference.junction import JunctionTree
from natbn_core.inference.proposals import ISLAND, Proposal

_STEP_COST = 1.5


class Weighting:
    """Likelihood weighting (Fung and Chang, "Weighing and Integrating Evidence")."""

    name, rows, bias = "likelihood weighting", 128, 0.0

    def __init__(self, task: Task) -> None:
        compiled, states = task.compiled, task.question.states
        self._task, self._observed = task, np.array(task.observed, np.int32)
        self.cost = self.rows * (10 + task.row_cost(task.inner) + 4 * task.row_cost(task.observed))
        parents, hidden = compiled.model.parents, set(task.inner.tolist())
        varies = np.array([not hidden.isdisjoint(parents[child]) for child in task.observed], bool)
        most = compiled.ranges[1][[compiled.first_state[child] + states[child] for child in task.observed]]
        with np.errstate(divide="ignore"):
            ceiling = np.log(most[varies]).sum()
        ceiling += task.log_weights(task.blank(1), self._observed[~varies], weighed=False)[0]
        if ceiling == -inf:
            raise impossible(compiled.model, task.question)
        self.ceiling: float | None = ceiling if varies.any() or task.question.likelihoods else -inf

    def draw(self, islands: int, key: int) -> Draws:
        """As a `Sampler`."""
        codes = self._task.forward(self._task.blank(islands * self.rows), self._task.inner, key)
        return Draws(codes, self._task.log_weights(codes, self._observed))


class TreeSampler:
    """Draws from a built tree: independent ones from the posterior, unless its buckets are split."""

    rows, bias = ISLAND, 0.0

    def __init__(self, task: Task, tree: JunctionTree, trust: float = 1, rounds: int = 0) -> None:
        question = task.question
        self._task, self._proposal = task, Proposal(tree, question.states, question.likelihoods, rounds, trust)
        if not self._proposal.possible:
            raise impossible(task.compiled.model, question)
        self.name = "mini-bucket sampling" if tree.split else "junction tree sampling"
        self.cost, self.ceiling = self.rows * (10 + _STEP_COST * self._proposal.n_steps), None if tree.split else -inf

    def draw(self, islands: int, key: int) -> Draws:
        """As a `Sampler`."""
        codes, logs = self._task.blank(islands * self.rows), np.empty(islands * self.rows)
        self._proposal.draw(codes, logs, key)
        return Draws(codes, logs)
