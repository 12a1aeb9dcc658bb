"""Checksums of the files in a folder, which tell a damaged entry from a whole one."""

import json
from pathlib import Path

from evalkit.support.digests import content_digest

CHECKSUMS = "checksums.json"


def seal(folder: Path) -> None:
    """Record the checksums. Text for people is left out, since git may change its line ends."""
    files = [file for file in sorted(folder.rglob("*")) if file.is_file() and file.suffix != ".txt"]
    hashes = {file.relative_to(folder).as_posix(): content_digest(file) for file in files if file.name != CHECKSUMS}
    (folder / CHECKSUMS).write_text(json.dumps(hashes), encoding="utf-8")


def is_intact(folder: Path) -> bool:
    """Whether the folder was sealed, and still has those files unchanged."""
    try:
        hashes = json.loads((folder / CHECKSUMS).read_bytes())
        return all(content_digest(folder / name) == wanted for name, wanted in hashes.items())
    except (OSError, ValueError, AttributeError):
        return False


def verify(folder: Path) -> None:
    """Raise ValueError if a file has changed. What the first release saved has no checksums, and passes."""
    if (folder / CHECKSUMS).exists() and not is_intact(folder):
        raise ValueError("a file is missing or has changed")
