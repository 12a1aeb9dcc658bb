"""The one door for writing. It knows a command's inputs, and what evalkit wrote before."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from evalkit.support.atomic import replacing
from evalkit.support.digests import content_digest
from evalkit.support.errors import FilesInUse, InputError, as_in_use
from evalkit.support.ledger import LEDGER, Ledger, WrittenFile
from evalkit.support.paths import identity


class Output:
    """No output replaces an input or a read-only file. A name that evalkit derives replaces only a file that evalkit
    wrote and nobody has edited, unless `force` is set."""

    def __init__(self, inputs: Iterable[Path] = (), *, force: bool = False) -> None:
        """A folder among the inputs stands for all the files below it."""
        files = [file for path in inputs for file in (path.rglob("*") if path.is_dir() else [path])]
        folders = {file.parent for file in files}
        files += {Path(above) for one in folders for above in (one, *one.parents)}  # one of these may be a zip archive
        self._inputs = {identity(file): file for file in files if file.is_file()}
        self._force = force
        self.in_use: set[Path] = set()
        """The files that were left as they were, since another program has them open."""
        self._goes_on = False

    @contextmanager
    def finishing(self, folder: Path) -> Iterator[None]:
        """Around all the writing into a folder. A file that is in use stops nothing, and is named at the end."""
        self._goes_on = True
        yield
        if self.in_use:
            raise FilesInUse(sorted(self.in_use), folder)

    @contextmanager
    def unless_in_use(self, path: Path) -> Iterator[None]:
        """Around the replacing or deleting of one file. Within `finishing`, it is given up if the file is in use."""
        try:
            yield
        except FilesInUse:
            if not self._goes_on:
                raise
            self.in_use.add(path)
        else:
            self.in_use.discard(path)

    def is_input(self, path: Path) -> bool:
        """Whether this path leads to one of the inputs."""
        return path.is_file() and identity(path) in self._inputs

    def check(self, path: Path) -> None:
        """Refuse a path that the user named, if it must not be written."""
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file for the output.")
        if self.is_input(path):
            raise InputError(f"the output would replace the input {self._inputs[identity(path)]}. Choose another name.")
        # To the administrator, os.access calls every file writable.
        if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise InputError(f"{path} is read-only. Choose another name for the output, or make it writable.")

    def check_derived(self, ledger: Ledger, name: str) -> None:
        """Refuse a name in the ledger's folder that would replace someone's work."""
        path = ledger.folder / name
        self.check(path)
        with as_in_use(path):
            is_unedited = ledger.is_unedited(name)
        if os.path.lexists(path) and not is_unedited and not self._force:
            reason = (
                "was edited since evalkit wrote it"
                if name in ledger.entries
                else "exists, and evalkit did not write it"
            )
            raise InputError(f"{path} {reason}. Move it, write somewhere else, or give --force to replace it.")

    def check_stream(self, stream: IO[bytes]) -> None:
        """Refuse a stream that the shell has connected to an input."""
        for file in self._inputs.values():
            if is_open_as(file, stream):
                raise InputError(f"the output would be added to the input {file}. Send it to another file.")

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a temporary file, whose content goes to `path` once it is whole. A link, a pipe or a device stays
        what it is."""
        self.check(path)
        is_stream = path.exists() and (not stat.S_ISREG(path.stat().st_mode) or is_open_as(path, 1))
        if path.exists() and not is_stream:
            with as_in_use(path):  # better now than after hours of work
                path.open("r+b").close()
        has_hard_links = path.exists() and path.stat().st_nlink > 1
        if not is_stream and not has_hard_links:
            with replacing(path.resolve()) as file:
                yield file
            return
        with TemporaryDirectory() as scratch:
            file = Path(scratch) / path.name
            yield file
            with file.open("rb") as content, path.open("ab" if is_stream else "wb") as target:
                shutil.copyfileobj(content, target)


class OutputFolder:
    """The folder of a run or a split, in which evalkit derives every name. It may have come from someone else, so
    nothing is written or deleted through a link."""

    def __init__(self, path: Path, output: Output) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Choose a folder for --out.")
        self.path, self.output = path, output
        self.refuse_links(LEDGER)
        self.ledger = Ledger.inside(path)

    def refuse_links(self, name: str) -> None:
        """Refuse if this name, or a folder above it, is a link."""
        for part in (Path(name), *Path(name).parents[:-1]):
            if (self.path / part).is_symlink():
                raise InputError(
                    f"{self.path / part} is a link, and evalkit does not write through links in this folder. "
                    "Delete the link, or put a copy of its target in its place."
                )

    def claim(self, names: Iterable[str]) -> None:
        """Refuse before any work is done, if one of these files could not be written."""
        for name in names:
            self.refuse_links(name)
            with suppress(FilesInUse):  # it may be closed by the time that it is written
                self.output.check_derived(self.ledger, name)

    def written(self, *prefixes: str) -> list[str]:
        """The names of the files that evalkit has written here, which start with one of the prefixes."""
        return [name for name in self.ledger.entries if name.startswith(prefixes)]

    def has(self, name: str, version: str) -> bool:
        """Whether the file stands there unedited, as it was written for this version."""
        try:
            return self.ledger.has(name, version)
        except PermissionError:  # some programs lock a file against reading too
            return False

    def write(
        self,
        name: str,
        content: str | bytes | Iterable[bytes],
        version: str | None = None,
        *,
        is_internal: bool = False,
    ) -> None:
        """Write a file whole, from its content or the pieces of that. An internal file is no one's to edit, so a change
        to it counts as damage, not as work. Nor can the command go on without it."""
        path = self.path / name
        if isinstance(content, str):
            content = content.encode()
        with nullcontext() if is_internal else self.output.unless_in_use(path):
            self.refuse_links(name)
            self.output.check_derived(self.ledger, name)
            before = [content_digest(path)] if self.ledger.is_unedited(name) else []
            with replacing(path) as file:
                with file.open("wb") as stream:
                    stream.writelines([content] if isinstance(content, bytes) else content)
                hashes = None if is_internal else [content_digest(file)]
                # If the process is killed now, the file is ours whether it has the old content or the new.
                self.ledger.note(name, WrittenFile(None, hashes and hashes + before))
            self.ledger.note(name, WrittenFile(version, hashes))

    def prune(self, *prefixes: str, keep: Collection[str] = ()) -> None:
        """Delete what evalkit wrote earlier under these prefixes. Inputs and edited files stay."""
        self.ledger.reload()  # the run and its report both write here
        stale = [name for name in self.written(*prefixes) if name not in keep]
        for name in stale:
            self.refuse_links(name)
            path = self.path / name
            with self.output.unless_in_use(path), as_in_use(path):
                if self.ledger.is_unedited(name) and not self.output.is_input(path):
                    path.unlink()
                    with suppress(OSError):
                        path.parent.rmdir()
        # What is in use stays on record, so that the next command deletes it.
        self.ledger.forget(name for name in stale if self.path / name not in self.output.in_use)


def is_open_as(path: Path, stream: IO[bytes] | int) -> bool:
    """Whether a stream or a file descriptor leads to this file."""
    try:
        status = os.fstat(stream if isinstance(stream, int) else stream.fileno())
    except (OSError, AttributeError):  # it is no file
        return False
    return identity(path) == (status.st_dev, status.st_ino)
