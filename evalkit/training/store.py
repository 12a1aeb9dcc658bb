"""A folder of results by key. An entry that exists is whole, so resuming is running again."""

import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from evalkit.support.errors import InputError
from evalkit.support.paths import cache_folder


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def default(cls) -> "Store":
        return cls(cache_folder() / "store")

    def path(self, kind: str, key: str) -> Path:
        if not key.isalnum():  # keys also come from saved models
            raise InputError(f"{self.root} is damaged: {key!r} is no key. Copy it again.")
        return self.root / kind / key

    def lock(self, key: str) -> BaseFileLock:
        path = self.path("locks", key)
        path.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(path)

    def obtain(self, kind: str, key: str, build: Callable[[Path], object]) -> Path:
        """An entry's folder, filled by `build` unless it exists or another process is filling it."""
        entry = self.path(kind, key)
        if entry.exists():
            return entry
        with self.lock(key):
            if not entry.exists():
                partial = self.path("partial", key)
                shutil.rmtree(partial, ignore_errors=True)  # what a killed run left
                partial.mkdir(parents=True)
                try:
                    build(partial)
                    entry.parent.mkdir(exist_ok=True)
                    partial.rename(entry)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
                shutil.rmtree(self.path("scratch", key), ignore_errors=True)
        return entry

    def keep_only(self, kind: str, keys: Collection[str]) -> None:
        """Delete the other entries of a kind, and the locks. For a store that no one else is using."""
        for name in (kind, "locks", "partial"):
            for entry in (self.root / name).glob("[0-9a-f]" * 32):
                if name == "locks":
                    entry.unlink()
                elif name != kind or entry.name not in keys:
                    shutil.rmtree(entry)
            with suppress(OSError):
                (self.root / name).rmdir()
