from collections.abc import Callable, Sequence
from typing import Any, Self, final

from natbn_core.search.operators import Operator
from natbn_core.search.scorer import FamilyScorer
from natbn_core.search.state import Move, SearchState

@final
class Round:
    def __new__(
        cls,
        operator: Operator,
        nodes: Sequence[int] | Sequence[Sequence[int]],
        state: SearchState,
        scorer: FamilyScorer[Any],
        seed: int,
        most_work: float,
    ) -> Self: ...
    @property
    def work(self) -> float: ...
    def run(self, checkpoint: Callable[[], object] | None) -> None: ...
    def moves(self) -> list[Move]: ...
