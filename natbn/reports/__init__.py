"""One HTML page about a model, for readers who have no Python."""

import os

from natbn.errors import NatbnError
from natbn.files import PathLike


def check_extension(path: PathLike) -> None:
    """Refuse a name that a browser would not open, and that may be a model's or a table's."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path).lower().endswith((".html", ".htm")):
        raise NatbnError(f"a report is a web page, but its name is {str(path)!r}; end it in .html")
