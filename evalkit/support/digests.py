"""Hashes of values and of files, as the keys of the store are made of."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path


def digest(description: object, content: bytes = b"") -> str:
    """A hash of a JSON value and some bytes, the same on every machine."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode() + content).hexdigest()[:32]


def content_digest(path: Path) -> str:
    """A hash of a file, or of the files in a folder."""
    files = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
    files.sort(key=lambda file: file.parts)  # Windows would sort the paths without regard to case
    return hashlib.sha256("".join(map(sha256_of, files)).encode()).hexdigest()[:32]


def sha256_of(file: Path) -> str:
    """As `sha256sum` gives it. A file is read again only if it has changed."""
    status = file.stat()
    return _file_digest(file.absolute(), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=100_000)
def _file_digest(file: Path, _size: int, _changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
