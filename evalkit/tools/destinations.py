"""Where `evalkit tag` writes: the file for each input, and the record that evalkit wrote it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    def writing(self, path: Path, source: Path | None = None) -> Iterator[Path]:
        """Yield the file to write. `source` is the file that is tagged."""
        with self._output.writing(path) as file:
            yield file
            entry = WrittenFile(hashes=[content_digest(file)], source=str(source.resolve()) if source else None)
        if path.is_file():
            with suppress(OSError):  # without the record, replacing the file later just takes --force
                self._ledger_of(path.resolve().parent).note(path.resolve().name, entry)


def destinations_of(
    path: Path, sources: Sequence[Source], output: Path, name_for: Callable[[Source], str]
) -> list[Destination]:
    """For each source of the file or folder `path`, where its annotation goes."""
    if not path.is_dir():
        return [Destination(output / name_for(sources[0]), True) if output.is_dir() else Destination(output, False)]
    names = [source.path.relative_to(path).with_name(name_for(source)) for source in sources]
    # a.txt and a.csv cannot both become a.conllu, nor on some file systems a.txt and A.csv.
    taken = Counter(str(name).lower() for name in names)
    names = [
        name
        if taken[str(name).lower()] == 1 or name.name == source.path.name
        else name.with_name(f"{source.path.name}.conllu")
        for source, name in zip(sources, names, strict=True)
    ]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two files in {path} would both be written to {output / twice[0]}. Rename one of them.")
    return [Destination(output / name, True) for name in names]
