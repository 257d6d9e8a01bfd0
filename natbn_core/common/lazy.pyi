from typing import Self, final

@final
class LazyRows:
    def __new__(cls, n: int) -> Self: ...
