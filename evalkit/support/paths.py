"""Paths."""

import os
from pathlib import Path

import platformdirs


def identity(file: Path) -> tuple[int, int]:
    """The same for every path and link to a file."""
    status = file.stat()
    return status.st_dev, status.st_ino


def cache_folder() -> Path:
    return Path(os.environ.get("EVALKIT_HOME") or platformdirs.user_cache_dir("evalkit")).resolve()
