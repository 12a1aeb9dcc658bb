"""The record of the files that evalkit wrote in a folder."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path, PureWindowsPath

from evalkit.support.atomic import replacing
from evalkit.support.digests import content_digest, digest
from evalkit.support.paths import cache_folder

LEDGER = "data/written.jsonl"
"""Where the folder of a run or a split keeps its ledger."""


@dataclass(frozen=True)
class WrittenFile:
    """What the ledger knows of one file."""

    version: str | None = None
    """What the file was made from. While that stays the same, it need not be written again."""
    hashes: list[str] | None = None
    """The contents that count as unedited. None is any content: the first release kept no hashes."""


class Ledger:
    """A JSON object on each line maps file names to entries. The last entry of a name holds."""

    def __init__(self, folder: Path, file: Path) -> None:
        self.folder, self.file = folder, file
        self.entries: dict[str, WrittenFile] = {}
        self.reload()

    @classmethod
    def inside(cls, folder: Path) -> "Ledger":
        """For the folder of a run or a split, which may be moved."""
        return cls(folder, folder / LEDGER)

    @classmethod
    def in_cache(cls, folder: Path) -> "Ledger":
        """For a folder of the user's, in which evalkit leaves nothing but the output."""
        return cls(folder, cache_folder() / "written" / f"{digest(str(folder.resolve()))}.jsonl")

    def reload(self) -> None:
        """Read the entries from the file again."""
        self.entries = {}
        for line in self.file.read_bytes().splitlines() if self.file.is_file() else ():
            with suppress(ValueError, TypeError, AttributeError):  # a killed run may have left half a line
                for name, entry in json.loads(line).items():
                    if _stays_inside(name):
                        self.entries[name] = WrittenFile(**entry) if isinstance(entry, dict) else WrittenFile(entry)

    def is_unedited(self, name: str) -> bool:
        """Whether evalkit wrote this file, and it is still as it was written."""
        entry, path = self.entries.get(name), self.folder / name
        if entry is None or path.is_symlink() or not path.is_file():
            return False
        return entry.hashes is None or content_digest(path) in entry.hashes

    def has(self, name: str, version: str) -> bool:
        """Whether the file stands there unedited, as it was written for this version."""
        return name in self.entries and self.entries[name].version == version and self.is_unedited(name)

    def note(self, name: str, entry: WrittenFile) -> None:
        """Add or overrule an entry."""
        self.entries[name] = entry
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({name: asdict(entry)}))

    def forget(self, names: Iterable[str]) -> None:
        """Drop these entries, and with them all the lines that later ones have overruled."""
        for name in names:
            del self.entries[name]
        with replacing(self.file) as file:
            file.write_text(json.dumps({name: asdict(entry) for name, entry in self.entries.items()}), encoding="utf-8")


def note_as_uncorrected(file: Path) -> None:
    """Remember a file to correct by its content, since people move and copy those before they start."""
    with suppress(OSError):  # it is only a safeguard, and the file is written
        folder = _uncorrected_of_size(file)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / content_digest(file)).touch()


def is_uncorrected(file: Path) -> bool:
    """Whether a file has a content that `note_as_uncorrected` was given."""
    folder = _uncorrected_of_size(file)
    return folder.is_dir() and (folder / content_digest(file)).exists()


def _uncorrected_of_size(file: Path) -> Path:
    """By size, so that hardly any corpus has to be hashed."""
    return cache_folder() / "written" / "uncorrected" / str(file.stat().st_size)


def _stays_inside(name: str) -> bool:
    """A ledger may come from someone else. Windows has the most ways for a name to leave its folder."""
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts
