"""Where `evalkit tag` writes: the file for each input, and the record that evalkit wrote it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from evalkit.corpora.formats import Source
from evalkit.support.digests import content_digest
from evalkit.support.errors import InputError
from evalkit.support.ledger import Ledger, WrittenFile
from evalkit.support.output import Output
from evalkit.support.paths import is_same_file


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
        for path, is_derived in destinations:
            if review and is_same_file(path, review):
                raise InputError(f"the review and the tagged text would both go to {path}. Give them different names.")
            if is_derived:
                self._output.check_derived(self._ledger_of(path.parent.resolve()), path.name)
            else:
                self._output.check(path)
        if review:
            self.check([Destination(review, is_derived=True)], None)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield the file to write."""
        with self._output.writing(path) as file:
            yield file
            entry = WrittenFile(hashes=[content_digest(file)])
        if path.is_file():
            with suppress(OSError):  # without the record, replacing the file later just takes --force
                self._ledger_of(path.resolve().parent).note(path.resolve().name, entry)


def destinations_in(folder: Path, path: Path, sources: Sequence[Source], names: Sequence[str]) -> list[Destination]:
    """For each source of the file or folder `path`, where in `folder` it goes, given the name that it would get."""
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
