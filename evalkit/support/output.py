"""Writing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file that takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_file = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial_file
        partial_file.replace(path)
    finally:
        partial_file.unlink(missing_ok=True)
