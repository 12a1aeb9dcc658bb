"""Remembers which files of a folder evalkit wrote, so that it never replaces any other."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from evalkit.support.errors import InputError
from evalkit.support.output import replacing

LEDGER = "data/written.jsonl"


def written_in(folder: Path) -> dict[str, str | None]:
    """The files that evalkit wrote in a folder, each with its version."""
    versions: dict[str, str | None] = {}
    if (folder / LEDGER).exists():
        for line in (folder / LEDGER).read_text(encoding="utf-8").splitlines():
            with suppress(ValueError):  # a killed run may have left half a line
                versions.update(json.loads(line))
    return versions


class Ledger:
    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. Choose a folder for --out.")
        self.folder, self._file = folder, folder / LEDGER
        self._versions = written_in(folder)

    def claim(self, names: Iterable[str]) -> None:
        """Refuse if one of these exists and is someone else's."""
        for name in names:
            if name not in self._versions and (self.folder / name).exists():
                raise InputError(
                    f"{self.folder / name} exists, and evalkit did not write it. Move it, or choose another --out."
                )

    def has(self, name: str, version: str) -> bool:
        return self._versions.get(name) == version and (self.folder / name).exists()

    def write(self, name: str, data: str | bytes, version: str | None = None) -> None:
        """Write a file whole, and remember which version of it this is."""
        self.claim([name])
        self._note(name, None)
        with replacing(self.folder / name) as file:
            file.write_bytes(data.encode() if isinstance(data, str) else data)
        self._note(name, version)

    def prune(self, prefix: str, keep: Collection[str]) -> None:
        """Delete what an earlier run with other settings wrote under these names."""
        self._versions = written_in(self.folder)  # the report keeps its own ledger of this folder
        for name in [name for name in self._versions if name.startswith(prefix) and name not in keep]:
            if ".." not in Path(name).parts:
                (self.folder / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (self.folder / name).parent.rmdir()
            del self._versions[name]
        with replacing(self._file) as file:
            file.write_text(json.dumps(self._versions) + "\n", encoding="utf-8")

    def _note(self, name: str, version: str | None) -> None:
        self._versions[name] = version
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps({name: version}))
