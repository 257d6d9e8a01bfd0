"""Options that several commands share, declared once."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any

type Command = Callable[..., None]


def with_groups(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the options of each function, whose result it gets as the parameter of that name."""

    def decorate(command: Command) -> Command:
        own = [each for name, each in signature(command).parameters.items() if name not in groups]
        shared = {name: signature(group).parameters for name, group in groups.items()}

        @wraps(command)
        def run(**given: Any) -> None:
            results = {name: groups[name](**{key: given.pop(key) for key in keys}) for name, keys in shared.items()}
            command(**given, **results)

        listed = [*own, *(each for parameters in shared.values() for each in parameters.values())]
        keywords = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in listed]
        run.__dict__["__signature__"] = signature(command).replace(parameters=keywords)
        run.__annotations__ = {each.name: each.annotation for each in listed}
        return run

    return decorate
