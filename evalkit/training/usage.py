"""Which commands are using the shared store, and when each entry was last used. Pruning goes by both.

A command relies only on entries that it has marked as used, and pruning spares what was used since the oldest running
command began. Marking and pruning take turns, so no entry is deleted between its check and its use.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

_POLL = 0.002  # seconds; nobody keeps the turn for long
_COARSEST_CLOCK = 2.0  # seconds, on FAT


@dataclass(frozen=True)
class Usage:
    """Of the store in the folder `root`."""

    root: Path

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Within the block, no command starts, and no entry is marked or pruned by another."""
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / "usage.lock").acquire(poll_interval=_POLL):
            yield

    def mark(self, entry: Path) -> None:
        """Note that an entry is used now, if it exists. The time is that of its folder."""
        if entry.exists():
            with suppress(OSError), self.turn():  # it may be gone by now, or read-only
                os.utime(entry)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Around a command's work. It holds a lock, which is released even if the process is killed."""
        folder = self.root / "running" / os.urandom(8).hex()
        with self.turn():
            (folder / "started").mkdir(parents=True)  # so that the file system's clock gives all the times
            lock = FileLock(folder / "lock")
            lock.acquire()
        try:
            yield
        finally:
            with self.turn():
                lock.release()
                shutil.rmtree(folder, ignore_errors=True)

    def busy_since(self) -> float | None:
        """When the oldest running command began, if there is one. Call it within a `turn`."""
        starts = []
        for folder in (self.root / "running").glob("*/"):
            if is_locked(folder / "lock"):
                starts.append((folder / "started").stat().st_mtime - _COARSEST_CLOCK)
            else:  # its command was killed
                shutil.rmtree(folder, ignore_errors=True)
        return min(starts, default=None)


def is_locked(file: Path) -> bool:
    """Whether a process holds the lock on this file."""
    try:
        with FileLock(file, timeout=0):
            return False
    except Timeout:
        return True
