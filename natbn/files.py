"""Writing a file whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from natbn.errors import NatbnError

if TYPE_CHECKING:
    from pathlib import Path

type PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the block succeeds.

    A link is followed, and an existing file keeps its permissions.
    """
    from pathlib import Path  # With what it imports, a tenth of NumPy's own start-up.

    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists() and not target.is_file():
        raise NatbnError(f"cannot write {os.fspath(path)}: it is not a regular file; give a file's name")
    scratch = target.with_name(f".natbn-{os.urandom(6).hex()}.part")
    try:
        mode = target.stat().st_mode & 0o777 if target.exists() else None
        scratch.touch(0o666 if mode is None else 0o600, exist_ok=False)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if mode is not None:
            scratch.chmod(mode)
        scratch.replace(target)
    except OSError as error:
        raise NatbnError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            scratch.unlink()
