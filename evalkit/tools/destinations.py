"""Where `evalkit tag` writes: the file for each input, and the record that evalkit wrote it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from evalkit.support.atomic import partial_prefix
from evalkit.support.digests import content_digest
from evalkit.support.errors import InputError
from evalkit.support.ledger import Ledger, WrittenFile
from evalkit.support.output import Output
from evalkit.support.paths import is_same_file
from evalkit.tools.file_jobs import FileJob


class Destination(NamedTuple):
    """The file that one input is written to."""

    path: Path
    is_derived: bool
    """Whether evalkit chose the name. Only a name that the user chose may replace someone's file."""


class Destinations:
    """Checks and writes the outputs of one command."""

    def __init__(self, output: Output) -> None:
        self._output, self._ledger_of = output, cache(Ledger.in_cache)

    def check(self, destinations: Iterable[Destination], review: Path | None) -> None:
        """Refuse before anything is written, if one of the outputs would replace what it must not."""
        for destination in destinations:
            if review and is_same_file(destination.path, review):
                raise InputError(
                    f"the review and the tagged text would both go to {destination.path}. Give them different names."
                )
            self._check(destination)
        if review:
            self._check(Destination(review, is_derived=True))

    def has(self, destination: Destination, version: str) -> bool:
        """Whether the file stands there unedited, as it was written for this version."""
        return self._ledger_of(destination.path.parent.resolve()).has(destination.path.name, version)

    @contextmanager
    def writing(self, destination: Destination, version: str | None = None) -> Iterator[Path]:
        """Yield the file to write. The version says what it is made from."""
        path = destination.path
        with self._output.writing(path) as file:
            yield file
            self._check(destination)  # a folder can take hours, in which someone may have edited the old output
            hashes = [content_digest(file)]
            if destination.is_derived:
                # If the process is killed now, the file is ours whether it has the old content or the new.
                before = [content_digest(path)] if self._ledger_for(path).is_unedited(path.resolve().name) else []
                self._note(path, WrittenFile(None, hashes + before))
        self._note(path, WrittenFile(version, hashes))

    def _check(self, destination: Destination) -> None:
        path, is_derived = destination
        if is_derived:
            self._output.check_derived(self._ledger_of(path.parent.resolve()), path.name)
        else:
            self._output.check(path)

    def _ledger_for(self, path: Path) -> Ledger:
        return self._ledger_of(path.resolve().parent)

    def _note(self, path: Path, entry: WrittenFile) -> None:
        if path.is_file() or not path.exists():  # not a pipe or a device
            with suppress(OSError):  # without the record, replacing the file later just takes --force
                self._ledger_for(path).note(path.resolve().name, entry)


def delete_leftovers(destinations: Sequence[Destination]) -> None:
    """Delete the half-written files that a killed command left for these outputs."""
    prefixes = {(path.parent, partial_prefix(path)) for path, _ in destinations}
    for folder in {folder for folder, _ in prefixes}:
        for file in folder.glob(".*"):
            if (folder, file.name.rpartition("-")[0]) in prefixes:
                file.unlink(missing_ok=True)


def destinations_in(folder: Path, path: Path, jobs: Sequence[FileJob]) -> list[Destination]:
    """For each input of the file or folder `path`, where in `folder` it goes."""
    sources, names = [job.source for job in jobs], [job.format.name_for(job.source) for job in jobs]
    if not path.is_dir():
        return [Destination(folder / names[0], True)]
    places = [source.path.relative_to(path).with_name(name) for source, name in zip(sources, names, strict=True)]
    # a.txt and a.pos cannot both become a.conllu, nor on some file systems a.txt and A.pos.
    taken = Counter(str(place).lower() for place in places)
    places = [
        place
        if taken[str(place).lower()] == 1 or place.name == source.path.name
        else place.with_name(source.path.name + place.suffix)
        for source, place in zip(sources, places, strict=True)
    ]
    if twice := [place for place, count in Counter(places).items() if count > 1]:
        raise InputError(f"two files in {path} would both be written to {folder / twice[0]}. Rename one of them.")
    return [Destination(folder / place, True) for place in places]
