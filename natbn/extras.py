"""Libraries that only some jobs need."""

from importlib import import_module
from typing import Any

from natbn.errors import NatbnError


def optional_module(name: str) -> Any:
    """A module or, if it does not load, an error with the command that installs its package."""
    try:
        return import_module(name)
    except ImportError as error:
        package = name.partition(".")[0]
        raise NatbnError(f"this needs {package}, which failed to load ({error}); run: pip install {package}") from None
