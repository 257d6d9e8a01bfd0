"""The answers behind a page's buttons: a query for each state, of which the largest movers are kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from natbn.ensembles import Ensemble, typical_of
from natbn.errors import ImpossibleEvidence, TooLarge
from natbn.inference.posterior import Posterior
from natbn.model.graph import children_of
from natbn.network import Network
from natbn.parallel import Workers
from natbn.words import largest, percent, points

SHOWN_STATES = 40
_NUMBERS = 200_000  # In all answers. Each takes about 8 bytes.
_LEAST_NUMBERS = 24  # In one answer.
_CELLS = 2**33  # In all queries: about half a minute.
_ESTIMATE = 2**25  # The cells that take as long as an estimate.
_STILL = 1e-10


class WhatIf:
    """`answers["variable-state"]` has the movers, each as its position and the percentages of its `shown` states."""

    def __init__(self, net: Network | Ensemble, first: Sequence[str], threads: int | None) -> None:
        """The variables in `first` are the last to go without answers, and the first of all is in every answer."""
        self._net, self._model = net, (model := typical_of(net).model)
        self.marginals = net.query(threads=threads)
        self._starts = np.cumsum([0, *map(len, model.variables)])
        chances = np.split(self.marginals.probabilities, self._starts[1:-1])
        self.shown = [largest(own.tolist(), SHOWN_STATES) for own in chances]
        self._widths, self._target = np.array(list(map(len, self.shown))), list(map(model.position, first[:1]))
        arcs = [len(up) + len(down) for up, down in zip(model.parents, children_of(model.parents), strict=True)]
        order = [*map(model.position, first), *sorted(range(len(arcs)), key=lambda at: -arcs[at])]
        asked, left = list[tuple[int, int]](), _CELLS // _cost(net)
        for at in dict.fromkeys(order):
            if left > 0 or not asked:
                asked += [(at, state) for state in self.shown[at]]
                left -= len(self.shown[at])
        self.unasked = len(model.names) - len({at for at, _ in asked})
        self._room = max(_NUMBERS // len(asked), _LEAST_NUMBERS)
        with Workers(threads) as workers:
            found = workers.map(self._answer, asked)
        self.answers = {f"{at}-{state}": own for (at, state), own in zip(asked, found, strict=True) if own}

    def _answer(self, finding: tuple[int, int]) -> dict[str, Any] | None:
        at, state = finding
        try:
            found = self._net.query({self._model.names[at]: self._model.variables[at].states[state]}, threads=1)
        except ImpossibleEvidence, TooLarge:
            return None
        moves, noise = np.abs(found.probabilities - self.marginals.probabilities), found.errors + self.marginals.errors
        shifts, clear = (np.maximum.reduceat(own, self._starts[:-1]) for own in (moves, moves - 3 * noise))
        shifts[at] = clear[at] = 0
        moved = np.argsort(-shifts, kind="stable")
        moved = moved[clear[moved] > _STILL]
        count = max(1, int(np.searchsorted(self._widths[moved].cumsum(), self._room, "right")))
        kept = list(dict.fromkeys(moved[:count].tolist() + [own for own in self._target if clear[own] > _STILL]))
        answer: dict[str, Any] = {"moved": [self._worded(found, own) for own in kept]}
        if (rest := np.delete(shifts, kept).max()) > _STILL:
            answer["rest"] = points(rest)[1:]
        return answer | ({} if found.exact else {"error": points(found.errors.max())[1:]})

    def _worded(self, posterior: Posterior, at: int) -> str:
        chances = posterior.probabilities[self._starts[at] : self._starts[at + 1]].tolist()
        return " ".join([str(at), *(percent(chances[state], 1) for state in self.shown[at])])


def _cost(net: Network | Ensemble) -> int:
    """Of one query, in cells."""
    if isinstance(net, Ensemble):
        return sum(map(_cost, net.members))
    try:
        return net.plan().cells + 1
    except TooLarge:
        return _ESTIMATE
