"""A folder of results by key. An entry appears whole or not at all, so resuming is running again."""

import json
import shutil
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evalkit.support import checksums
from evalkit.support.errors import InputError
from evalkit.support.paths import cache_folder

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from evalkit.training.usage import Usage

KEYS = "[0-9a-f]" * 32
"""A pattern for `glob`."""


class Label(NamedTuple):
    """What an entry was made for, as the user would say it."""

    system: str
    corpus: str


@dataclass(frozen=True)
class Store:
    """Folders under `root`, by their kind and their key."""

    root: Path
    is_shared: bool = False
    """Whether it may be pruned, and so keeps track of what is used."""
    label: Label | None = None
    """What it notes for the entries that are made through it."""

    @classmethod
    def default(cls) -> "Store":
        """The user's store, which all runs share."""
        return cls(cache_folder() / "store", is_shared=True)

    def labelled(self, label: Label) -> "Store":
        """The same store, for the work on one system and corpus."""
        return replace(self, label=label) if self.is_shared else self

    def label_file(self, key: str) -> Path:
        """It lies outside the entry, since entries are copied into saved models."""
        return self.path("labels", key)

    def label_of(self, key: str) -> Label | None:
        """An entry's label, if it has one."""
        try:
            return Label(*json.loads(self.label_file(key).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def in_use(self) -> AbstractContextManager[None]:
        """Around a command's work. What it uses in the meantime is not pruned."""
        return self._usage.running() if self.is_shared else nullcontext()

    def mark_used(self, kind: str, key: str) -> None:
        """Call it before relying on an entry."""
        if self.is_shared:
            self._usage.mark(self.path(kind, key))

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
        """Whether the entry exists and is undamaged. It then counts as used."""
        self.mark_used(kind, key)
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
                    self._note_label(key)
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
            for entry in (self.root / name).glob(KEYS):
                if name != kind or entry.name not in keys:
                    _delete(entry)
            with suppress(OSError):
                (self.root / name).rmdir()

    def _note_label(self, key: str) -> None:
        if self.label:
            self.label_file(key).parent.mkdir(exist_ok=True)
            self.label_file(key).write_text(json.dumps(self.label), encoding="utf-8")

    @property
    def _usage(self) -> "Usage":
        from evalkit.training.usage import Usage  # it imports filelock

        return Usage(self.root)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
