"""Pictures as values, which are rendered only when they are saved or shown."""

import os
from abc import ABC, abstractmethod
from io import BytesIO
from pathlib import Path
from typing import Any, ClassVar

from natbn.errors import NatbnError, TooLarge, check_choice, listing
from natbn.extras import optional_module
from natbn.files import PathLike, replacing

MAX_LAID_OUT = 2_500
"""The nodes and arcs that Graphviz is asked to lay out. Its time grows much faster than their number."""


class Picture(ABC):
    """Something to save, or to show inline in a notebook."""

    formats: ClassVar[tuple[str, ...]] = ("svg", "png")

    @classmethod
    def format_of(cls, path: PathLike) -> str:
        """The format that a path's extension names."""
        extension = Path(path).suffix.lower()[1:]
        if extension not in cls.formats:
            endings = listing(f".{name}" for name in cls.formats)
            raise NatbnError(f"{os.fspath(path)!r} names no format for this picture; end it in one of {endings}")
        return extension

    def render(self, format: str = "svg") -> bytes:
        """The contents of a file in one of `formats`."""
        check_choice("format", format, self.formats)
        return self._render(format)

    def save(self, path: PathLike) -> None:
        """Write the picture, whole or not at all, in the format that the extension names."""
        contents = self._render(self.format_of(path))
        with replacing(path) as scratch:
            scratch.write_bytes(contents)

    @abstractmethod
    def _render(self, format: str) -> bytes: ...

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        try:
            return {"image/svg+xml": self._render("svg").decode()}
        except NatbnError as error:
            return {"text/plain": str(error)}


class Diagram(Picture):
    """A graph. `dot` is its source, which needs nothing installed."""

    formats = ("svg", "png", "dot", "gv")

    def __init__(self, dot: str) -> None:
        self.dot = dot

    def _render(self, format: str) -> bytes:
        if format in ("dot", "gv"):
            return self.dot.encode()
        if (size := self.dot.count("\n  n") - 2) > MAX_LAID_OUT:  # Two lines hold the nodes' defaults.
            raise TooLarge(
                f"the picture has {size:,} nodes and arcs, and the limit is {MAX_LAID_OUT:,}; "
                "save it as .dot, and lay that out with Graphviz's sfdp"
            )
        graphviz = optional_module("graphviz")
        source = self.dot.replace("{", '{ dpi=144 size="40,40"', 1) if format == "png" else self.dot
        try:
            return graphviz.pipe("dot", format, source.encode(), quiet=True)
        except graphviz.ExecutableNotFound as error:
            raise NatbnError(
                "this picture needs Graphviz's program dot on the PATH: install it, as with "
                "`apt install graphviz` or `brew install graphviz`, or save as .dot"
            ) from error
        except graphviz.CalledProcessError as error:
            raise NatbnError(f"Graphviz failed: {error.stderr.decode(errors='replace').strip()}") from error


class Chart(Picture):
    """A plot. `figure` is a Matplotlib figure of its own, which pyplot does not track."""

    def __init__(self, figure: Any) -> None:
        self.figure = figure

    def _render(self, format: str) -> bytes:
        self.figure.savefig(contents := BytesIO(), format=format, dpi=144)
        return contents.getvalue()
