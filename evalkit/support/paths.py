"""Where evalkit keeps its own files, whether two paths are one file, and how to tell files apart."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path, PureWindowsPath

import platformdirs

_FOLDERS = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\]+(?:[^/\\\s]+[/\\]+)+")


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


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path, its shortest ending that no other has, such as `de-lit/test.conllu`. They may be from Windows."""
    endings = {}
    for path in paths:
        parts = re.split(r"[/\\]", path)
        endings[path] = ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
    uses = Counter(ending for of_path in endings.values() for ending in of_path)
    return {path: next((end for end in of_path if uses[end] == 1), path) for path, of_path in endings.items()}


def without_folders(text: str, paths: Iterable[Path] = ()) -> str:
    """A name or a message with each absolute path cut to its last part. It may be from Windows. Within a message, the
    end of a path with spaces cannot be told, unless that is among the `paths`."""
    if PureWindowsPath(text).root:
        return PureWindowsPath(text).name
    for path, name in short_names(map(str, paths)).items():
        text = text.replace(path, name)
    return _FOLDERS.sub("", text)
