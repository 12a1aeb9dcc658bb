"""Where evalkit keeps its own files, and whether two paths are one file."""

import os
from collections.abc import Hashable
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """`EVALKIT_HOME`, or else the platform's cache folder."""
    return Path(os.environ.get("EVALKIT_HOME") or platformdirs.user_cache_dir("evalkit")).resolve()


def identity(file: Path) -> Hashable:
    """A value that is the same for every path and link to an existing file."""
    status = file.stat()
    if status.st_ino == 0:  # WebDAV and sshfs give every file this number
        return os.path.normcase(file.resolve())
    return status.st_dev, status.st_ino


def is_same_file(one: Path, other: Path) -> bool:
    """The files need not exist yet."""
    if one.exists() and other.exists():
        return identity(one) == identity(other)
    return os.path.normcase(one.resolve()) == os.path.normcase(other.resolve())
