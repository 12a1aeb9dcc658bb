"""Zip archives as folders. Nothing is unpacked to disk: `corpus.zip/train.conllu` is a path that can be read."""

import io
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Any

from evalkit.support.errors import InputError

LARGEST_FILE = 4 * 2**30
"""The limit of a file or an archive, after unpacking."""
HIGHEST_RATIO, ALWAYS_UNPACKED = 200, 8 * 2**20
"""A corpus unpacks to a few dozen times its size. A far higher ratio is refused, unless the file stays small."""
_ENCRYPTED = 0x1  # a flag of a member


def refuse_high_ratio(path: Path, packed: int, unpacked: int) -> None:
    """A small file must not be able to fill the memory or the disk."""
    if unpacked > max(ALWAYS_UNPACKED, HIGHEST_RATIO * packed):
        raise InputError(
            f"{path} unpacks to more than {HIGHEST_RATIO} times its size, which no ordinary corpus does. "
            "If you trust it, unpack it yourself."
        )


def safe_parts(name: str) -> tuple[str, ...]:
    """A member's name as folders and a file, without whatever would lead out of the archive."""
    parts = name.replace("\\", "/").split("/")
    return tuple(part.replace(":", "_") for part in parts if part not in ("", ".", "..") and not part.endswith(":"))


class Archive:
    """An open zip file whose table of contents has been checked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._zip = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
            raise InputError(f"{path}: cannot be unpacked ({error}). Check that it is a whole zip archive.") from None
        self.files: dict[PurePath, zipfile.ZipInfo] = {}
        self.links: set[PurePath] = set()
        for member in self._zip.infolist():
            self._add(member)
        self.folders = {folder for name in (*self.files, *self.links) for folder in name.parents}
        visible = [name for name in self.files if not any(part.startswith(".") for part in name.parts)]
        self.only_file = visible[0] if len(visible) == 1 else None
        """Its file, if it has just one besides hidden ones."""
        size = sum(member.file_size for member in self.files.values())  # no member is read past its declared size
        refuse_high_ratio(path, path.stat().st_size, size)
        if size > LARGEST_FILE and not self.only_file:  # one file meets its limit as it is read, and may hold vectors
            raise InputError(f"{path} unpacks to more than 4 GiB. Unpack it yourself, and name the corpus files.")

    def _add(self, member: zipfile.ZipInfo) -> None:
        name = PurePath(*safe_parts(member.filename))
        if not name.parts or member.filename.endswith(("/", "\\")) or "__MACOSX" in name.parts:
            return
        if member.flag_bits & _ENCRYPTED:
            raise InputError(f"{self.path} is encrypted. Unpack it with its password, and name the files.")
        # With other methods, Python would unpack a block of any size at once.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{self.path} is packed by another method than Deflate. Unpack it yourself.")
        if name in self.files:
            raise InputError(f"{self.path} holds two files called {name}. Unpack it, and keep the one that you mean.")
        if stat.S_ISLNK(member.external_attr >> 16):
            self.links.add(name)
        else:
            self.files[name] = member

    def open(self, name: PurePath) -> IO[bytes]:
        """A member's bytes."""
        if name not in self.files:
            raise InputError(f"{self.path} holds no file {name}. Check the path.")
        try:
            return self._zip.open(self.files[name])
        except (zipfile.BadZipFile, zlib.error, ValueError, NotImplementedError) as error:
            raise InputError(f"{self.path}: cannot be unpacked ({error}). Check that it is whole.") from None


def archive_at(path: Path) -> Archive | None:
    """The archive, if this is a file on disk that is named like one."""
    if path.suffix.lower() != ".zip" or not os.path.isfile(path):  # noqa: PTH113, since it never raises
        return None
    on_disk = Path(path)
    status = on_disk.stat()
    return _opened(on_disk, (status.st_ino, status.st_size, status.st_mtime_ns, os.getpid()))


@lru_cache(maxsize=4)
def _opened(path: Path, _version: tuple[int, ...]) -> Archive:
    """An archive may have thousands of files, so its table of contents is not read again for each."""
    return Archive(path)


def entered(path: Path) -> Path:
    """The same path, able to lead into a zip archive if it has one among its parts."""
    return ZipPath(path) if any(part.lower().endswith(".zip") for part in path.parts) else path


if TYPE_CHECKING:
    _LocalPath = Path
else:
    _LocalPath = type(Path())  # before Python 3.12, `Path` itself cannot be extended


class ZipPath(_LocalPath):
    """A path to which an archive with several files is a folder. Outside archives it is like any other."""

    def _member(self) -> tuple[Archive, PurePath] | None:
        """The archive and the name in it. An archive with one file is left as a file, which `open_file` unpacks."""
        for above in (self, *self.parents):
            if archive := archive_at(above):
                return None if above == self and archive.only_file else (archive, PurePath(self.relative_to(above)))
        return None

    def is_dir(self, **options: Any) -> bool:
        if not (member := self._member()):
            return super().is_dir(**options)
        archive, name = member
        return name in archive.folders or not name.parts

    def is_file(self, **options: Any) -> bool:
        if not (member := self._member()):
            return super().is_file(**options)
        archive, name = member
        return name in archive.files

    def is_symlink(self) -> bool:
        if not (member := self._member()):
            return super().is_symlink()
        archive, name = member
        return name in archive.links

    def exists(self, **options: Any) -> bool:
        return self.is_file() or self.is_dir() if self._member() else super().exists(**options)

    def stat(self, **options: Any) -> os.stat_result:
        """A member has its archive's size and times, which change when it does. It has no inode."""
        if not (member := self._member()):
            return super().stat(**options)
        status = member[0].path.stat()
        return os.stat_result((status.st_mode, 0, *status[2:]), {"st_mtime_ns": status.st_mtime_ns})

    def rglob(self, pattern: str, **options: Any) -> Iterator["ZipPath"]:  # type: ignore[override]
        if not (member := self._member()):
            return super().rglob(pattern, **options)
        archive, folder = member
        names = (*archive.files, *archive.links, *archive.folders)
        return (self / name.relative_to(folder) for name in names if folder in name.parents and name.match(pattern))

    def open(self, mode: str = "r", *arguments: Any, **options: Any) -> IO[Any]:  # type: ignore[override]
        if not (member := self._member()):
            return super().open(mode, *arguments, **options)
        if mode not in ("r", "rb"):
            raise InputError(f"{self} lies in an archive, where nothing is written. Choose another place.")
        archive, name = member
        return archive.open(name) if mode == "rb" else io.TextIOWrapper(archive.open(name), options.get("encoding"))
