"""Model files, by extension. Each format's module has `read(text)` and `write(model, gates)`."""

import os
import zlib
from codecs import BOM_UTF8
from importlib import import_module
from types import ModuleType

from natbn.errors import FormatError, TooLarge, listing
from natbn.files import PathLike, replacing
from natbn.model.families import Table
from natbn.model.mixture import Mixture
from natbn.model.model import Model

MAX_FILE_BYTES = 2**28
MAX_WRITTEN_CELLS = 2**24  # More seldom fit those bytes, and would take long to find out.
_WAY_OUT = "keep wide families as NATs, in a .json file or with gates=True"
FORMATS = {
    ".json": "native",
    ".bif": "bif",
    ".xml": "xmlbif",
    ".bifxml": "xmlbif",
    ".xmlbif": "xmlbif",
    ".net": "hugin",
    ".xdsl": "xdsl",
    ".uai": "uai",
}


def format_of(path: PathLike) -> tuple[ModuleType, bool]:
    """The module of the format that a path's extension names, and whether the file is gzipped."""
    if not isinstance(path, str | os.PathLike):
        raise FormatError(f"the path is a {type(path).__name__}; give a file's name")
    name = os.fspath(path).lower()
    extension = os.path.splitext(name.removesuffix(".gz"))[1]
    if extension not in FORMATS or "\0" in name:
        raise FormatError(
            f"{os.fspath(path)!r} names no model format; end it in one of {listing(FORMATS)}, with or without '.gz'"
        )
    return import_module(f"{__name__}.{FORMATS[extension]}"), name.endswith(".gz")


def read_model(path: PathLike) -> Model | Mixture:
    """The model in a file. Whatever is wrong with the file is a `FormatError` that gives the place."""
    module, zipped = format_of(path)
    try:
        return module.read(_contents(os.path.expanduser(path), zipped))
    except (OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
        raise FormatError(f"cannot read {os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from None


def _contents(path: str, zipped: bool) -> bytes:
    chunks, size = [], 0
    with import_module("gzip").open(path) if zipped else open(path, "rb", buffering=0) as file:
        while chunk := file.read(2**20):
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_FILE_BYTES:
                raise FormatError(f"it {'inflates' if zipped else 'runs'} past the limit of {MAX_FILE_BYTES:,} bytes")
    return b"".join(chunks).removeprefix(BOM_UTF8)


def mixture_format_of(path: PathLike) -> tuple[ModuleType, bool]:
    """As `format_of`, for a format that must hold an ensemble."""
    module, zipped = format_of(path)
    if not module.__name__.endswith(FORMATS[".json"]):
        raise FormatError(f"{os.fspath(path)!r} can hold only one network; end it in '.json', or save one member")
    return module, zipped


def write_model(model: Model | Mixture, path: PathLike, *, gates: bool = False) -> None:
    """Write a model whole or not at all. With `gates`, a NAT that the format lacks becomes gate variables."""
    module, zipped = mixture_format_of(path) if isinstance(model, Mixture) else format_of(path)
    families = [family for own in (model.members if isinstance(model, Mixture) else [model]) for family in own.families]
    cells = sum(family.probabilities.size for family in families if isinstance(family, Table))
    if cells > MAX_WRITTEN_CELLS:
        raise TooLarge(f"the tables have {cells:,} cells, and a file may hold {MAX_WRITTEN_CELLS:,}; {_WAY_OUT}")
    # A lone surrogate can only be in a JSON string, where its backslash form is the right escape.
    text = module.write(model, gates).encode(errors="backslashreplace")
    if len(text) > MAX_FILE_BYTES:
        raise TooLarge(f"the file would have {len(text):,} bytes, and the limit is {MAX_FILE_BYTES:,}; {_WAY_OUT}")
    with replacing(path) as scratch:
        # zlib's gzip header holds no name and no time, so the bytes repeat.
        scratch.write_bytes(zlib.compress(text, wbits=31) if zipped else text)
