from typing import Self, final

@final
class Scratch:
    def __new__(cls, reserve: int = 0) -> Self: ...
