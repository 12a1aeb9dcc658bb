"""`evalkit store`: what the shared store holds, and pruning it."""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from evalkit.corpora.catalogue import added_folder, fetched_folder
from evalkit.support.errors import InputError
from evalkit.training.records import Record
from evalkit.training.store import KEYS, Label, Store
from evalkit.training.trainer import MODELS, PREDICTIONS
from evalkit.training.usage import Usage, is_locked

_UNFINISHED = ("partial", "scratch")
_KINDS = {
    MODELS: "(shared parts)",
    PREDICTIONS: "(predictions)",
    "caches": "(an encoder's vectors)",
    "files": "(a cluster's files)",
} | dict.fromkeys(_UNFINISHED, "(unfinished)")
"""Each kind of entry, with what stands for its system where it has none."""
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_BYTES = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12}


@dataclass(frozen=True)
class StoreContents:
    """What `evalkit.store` finds. Sizes are in bytes."""

    folder: Path
    size: int
    table: pd.DataFrame
    """A row for each `system` and `corpus`, with `entries`, `bytes` and `last_used`. The largest comes first."""
    corpora: dict[Path, int]
    """The folders of added and of downloaded corpora, with their sizes. They are no part of the store."""


@dataclass(frozen=True)
class Pruned:
    """What `evalkit.prune_store` did. Sizes are in bytes."""

    removed: pd.DataFrame
    """With the columns of `StoreContents.table`."""
    freed: int
    left: int
    in_use: int
    """Of what is left, so much was spared since a running command may need it."""


@dataclass(frozen=True)
class _Entry:
    kind: str
    folder: Path
    label: Label
    size: int
    last_used: float
    parts: list[str]


def contents(store: Store) -> StoreContents:
    """Changes nothing."""
    entries = _entries(store)
    corpora = {folder: _size(folder) for folder in (added_folder(), fetched_folder()) if folder.is_dir()}
    return StoreContents(store.root, sum(entry.size for entry in entries), _table(entries), corpora)


def prune(store: Store, older_than: str | timedelta | None, max_size: str | int | None, *, dry_run: bool) -> Pruned:
    """Remove what has not been used for so long, and then the least recently used, until the rest is so small."""
    if older_than is None and max_size is None:
        raise InputError("say what to remove: --older-than 30d, or --max-size 1GB. --max-size 0 empties the store.")
    if isinstance(older_than, timedelta):
        older_than = f"{older_than.total_seconds():f}s"
    oldest = -inf if older_than is None else time.time() - _amount(older_than, _SECONDS, "time", "12h, 30d or 8w")
    most = inf if max_size is None else _amount(str(max_size), _BYTES, "size", "500MB or 2GB")
    entries, removed = _entries(store), []
    left, in_use = sum(entry.size for entry in entries), 0
    for entry in entries:
        if entry.last_used >= oldest and left <= most:
            break
        if _remove(entry, store, dry_run=dry_run):
            removed.append(entry)
            left -= entry.size
        else:
            in_use += entry.size
    if removed and not dry_run:
        _remove_locks(store)
    return Pruned(_table(removed), sum(entry.size for entry in removed), left, in_use)


def _amount(text: str, units: dict[str, int], what: str, examples: str) -> float:
    """A number with a unit. A bare number is taken only where that cannot be misread: 0, or bytes."""
    found = re.fullmatch(r"(\d+\.?\d*) *([a-z]*)", text.strip().lower())
    if not found or (found[2] not in units and float(found[1])):
        raise InputError(f"{text!r} is no {what}. Write it like {examples}.")
    return float(found[1]) * units.get(found[2], 0)


def _entries(store: Store) -> list[_Entry]:
    """The least recently used first. A part counts as used with the models that need it, so it outlasts them."""
    found = [_entry(store, kind, folder) for kind in _KINDS for folder in (store.root / kind).glob(KEYS)]
    entries = [entry for entry in found if entry]
    models = {entry.folder.name: entry for entry in entries if entry.kind == MODELS}
    needed: dict[Path, tuple[float, int]] = {entry.folder: (entry.last_used, 0) for entry in entries}

    def need(entry: _Entry, when: float, depth: int) -> None:
        needed[entry.folder] = max(needed[entry.folder], (when, depth))
        for part in filter(None, map(models.get, entry.parts)):
            need(part, when, depth + 1)

    for model in models.values():
        need(model, model.last_used, 0)
    entries.sort(key=lambda entry: needed[entry.folder])
    return [replace(entry, last_used=needed[entry.folder][0]) for entry in entries]


def _entry(store: Store, kind: str, folder: Path) -> _Entry | None:
    system, parts = "", []
    if kind == MODELS:
        with suppress(OSError, ValueError, KeyError, TypeError):  # a damaged entry can be pruned too
            record = Record.load(folder)
            system, parts = record.system.get("system", ""), record.parts
    label = store.label_of(folder.name) or Label(system, "")
    is_of_system = kind == PREDICTIONS or system
    label = Label(label.system if is_of_system and label.system else _KINDS[kind], label.corpus or "(unknown)")
    try:
        return _Entry(kind, folder, label, _size(folder), folder.lstat().st_mtime, parts)
    except FileNotFoundError:  # a running command has just finished it
        return None


def _size(folder: Path) -> int:
    size = 0
    for above, _, names in os.walk(folder):  # unlike `rglob`, it passes over a folder that has just gone
        for name in names:
            with suppress(OSError):
                size += Path(above, name).lstat().st_size
    return size


def _table(entries: list[_Entry]) -> pd.DataFrame:
    rows = [(*entry.label, entry.size, datetime.fromtimestamp(entry.last_used)) for entry in entries]
    groups = pd.DataFrame(rows, columns=["system", "corpus", "bytes", "last_used"]).groupby(["system", "corpus"])
    table = groups.agg(entries=("bytes", "size"), bytes=("bytes", "sum"), last_used=("last_used", "max"))
    return table.sort_values("bytes", ascending=False, kind="stable").reset_index()


def _remove(entry: _Entry, store: Store, *, dry_run: bool) -> bool:
    """False if a running command may need it. It is moved away at once, so that no one sees half of it."""
    usage, key = Usage(store.root), entry.folder.name
    with TemporaryDirectory(dir=entry.folder.parent, prefix=".pruned-") as away, usage.turn():
        busy_since, lock = usage.busy_since(), store.path("locks", key)
        try:
            if busy_since is not None and entry.folder.lstat().st_mtime >= busy_since:
                return False
            if lock.exists() and is_locked(lock):  # a training goes on from its old checkpoint
                return False
            if not dry_run:
                entry.folder.rename(Path(away, key))
                store.label_file(key).unlink(missing_ok=True)
        except FileNotFoundError:  # another command has removed it
            pass
        except PermissionError:  # on Windows, a file in it is open
            return False
    return True


def _remove_locks(store: Store) -> None:
    """They are empty, but there is one for each entry that ever was."""
    usage = Usage(store.root)
    with usage.turn():
        for lock in (store.root / "locks").glob(KEYS) if usage.busy_since() is None else ():
            with suppress(OSError):
                lock.unlink()
