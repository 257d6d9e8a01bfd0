from collections.abc import Mapping
from typing import Self, final

from natbn_core.search.rules import Rules

@final
class FamilyScorer[Score]:
    fits_nats: bool
    doubts_states: bool
    def __new__(
        cls, score: Score, aim: tuple[float, ...] | None, tables: bool, rules: Rules, config: Mapping[str, float]
    ) -> Self: ...
    @property
    def score(self) -> Score: ...
    @property
    def rules(self) -> Rules: ...
    @property
    def has_nats(self) -> bool: ...
    @property
    def tolerance(self) -> float: ...
    def doubting(self) -> Self: ...

@final
class Scoring:
    def __new__(cls, scorer: FamilyScorer[object]) -> Self: ...
