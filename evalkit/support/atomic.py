"""Writes a file so that it is either whole or as it was."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalkit.support.errors import as_in_use


def partial_prefix(path: Path) -> str:
    """How the names of the temporary files for `path` start. A killed process leaves one behind."""
    return f".partial-{zlib.crc32(os.fsencode(path.name)):08x}"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file, which takes the place and the permissions of `path` once it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{partial_prefix(path)}-{os.urandom(8).hex()}{path.suffix}")
    try:
        yield partial
        if path.exists():
            shutil.copymode(path, partial)
        with as_in_use(path):
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
