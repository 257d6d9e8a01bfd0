from typing import Self, final

@final
class Penalties:
    def __new__(cls, score: object) -> Self: ...
