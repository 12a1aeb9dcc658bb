"""A folder of results by key. An entry appears whole or not at all, so resuming is running again."""

import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit.support import checksums
from evalkit.support.errors import InputError
from evalkit.support.paths import cache_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class Store:
    """Folders under `root`, by their kind and their key."""

    root: Path

    @classmethod
    def default(cls) -> "Store":
        """The user's store, which all runs share."""
        return cls(cache_folder() / "store")

    def path(self, kind: str, key: str) -> Path:
        """Where an entry lies, whether it exists or not."""
        if not key.isalnum():  # keys also come from saved models
            raise InputError(f"{self.root} is damaged: {key!r} is no key. Copy it again.")
        return self.root / kind / key

    def lock(self, key: str) -> "BaseFileLock":
        """A lock on this key, across processes."""
        from filelock import FileLock  # a saved model is only read, and starts sooner without it

        path = self.path("locks", key)
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path)

    def has(self, kind: str, key: str) -> bool:
        """Whether the entry exists and is undamaged."""
        return checksums.is_intact(self.path(kind, key))

    def obtain(
        self, kind: str, key: str, build: Callable[[Path], object], is_usable: Callable[[], bool] = lambda: True
    ) -> Path:
        """An entry's folder. `build` fills it, unless it exists undamaged and `is_usable`, or another process is
        filling it."""
        entry = self.path(kind, key)
        if self.has(kind, key) and is_usable():
            return entry
        with self.lock(key):
            if not (self.has(kind, key) and is_usable()):
                partial = self.path("partial", key)
                _delete(partial)  # what a killed run left
                partial.mkdir(parents=True)
                try:
                    build(partial)
                    checksums.seal(partial)
                    entry.parent.mkdir(exist_ok=True)
                    _delete(entry)
                    partial.rename(entry)
                finally:
                    _delete(partial)
                _delete(self.path("scratch", key))
        return entry

    def refuse_links(self, *kinds: str) -> None:
        """For a store inside a model or a run, which may come from someone else: a link could lead writing and deleting
        anywhere."""
        folders = [self.root / name for name in (*kinds, "locks", "partial", "scratch")]
        for path in (*folders, *(self.root / "locks").glob("*")):
            if path.is_symlink():
                raise InputError(f"{path} is a link, and evalkit does not write through links here. Delete it.")

    def keep_only(self, kind: str, keys: Collection[str]) -> None:
        """Delete the other entries of a kind, and the locks. For a store that no one else is using."""
        self.refuse_links(kind)
        for name in (kind, "locks", "partial"):
            for entry in (self.root / name).glob("[0-9a-f]" * 32):
                if name != kind or entry.name not in keys:
                    _delete(entry)
            with suppress(OSError):
                (self.root / name).rmdir()


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
