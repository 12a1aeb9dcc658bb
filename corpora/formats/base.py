"""What a format provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, ClassVar

import numpy as np

from evalkit.corpora.batch import Batch, in_batches
from evalkit.corpora.corpus import Column
from evalkit.corpora.files import Lines, content_suffix, open_file, read_lines
from evalkit.corpora.sentence import FIELDS, Sentence
from evalkit.corpora.tags import NO_FEATURES, PYRRHA_NO_FEATURES
from evalkit.support.errors import InputError

if TYPE_CHECKING:
    from evalkit.tokenizer import Tokenizer

MARKUP_LINE = re.compile(r"<(/?)((?:[^\W\d]|[?!])[^\s>/]*+)[^\t]*>")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 2000, 2_000_000


class NotACorpus(InputError):
    """A file that is readable, but holds no annotation."""


@dataclass(frozen=True)
class FileStart:
    """The start of a file, by which its format is recognised."""

    path: Path
    encoding: str = "utf-8"

    @property
    def suffix(self) -> str:
        return content_suffix(self.path)

    @cached_property
    def markup(self) -> bytes:
        """The first bytes of a file that opens with a tag, else none. Tags are ASCII, also in UTF-16."""
        with open_file(self.path, "rb") as stream:
            start = stream.read(1 << 18).replace(b"\0", b"")
        return start if re.match(rb"[\xef\xbb\xbf\xff\xfe\s]*<", start) else b""

    @cached_property
    def lines(self) -> list[str]:
        """Without their line ends."""
        lines, size = [], 0
        for line in islice(read_lines(self.path, self.encoding), _SAMPLE_LINES):
            lines.append(line.lstrip("\ufeff").rstrip("\r\n"))
            if (size := size + len(line)) > _SAMPLE_CHARACTERS:
                break
        return lines

    @cached_property
    def text_lines(self) -> list[str]:
        """The lines that are neither empty nor a single XML tag."""
        return [line for line in self.lines if line.strip() and not MARKUP_LINE.fullmatch(line.strip())]

    @property
    def is_tabular(self) -> bool:
        """Whether its name or its tabs say that it has columns."""
        with_tabs = sum("\t" in line.strip() for line in self.text_lines)
        return self.suffix in (".csv", ".tsv", ".vrt", ".vert") or 2 * with_tabs > len(self.text_lines)

    def excerpt(self) -> str:
        """For a message."""
        return "Its first rows are:\n" + "\n".join(f"    {line[:150]}" for line in self.text_lines[:4])


Fields = Mapping[str, Sequence[str | None]]
"""New values for the words of a sentence, by field. None leaves what the file has."""


@dataclass(frozen=True)
class Annotated:
    """A file with new annotation, on its way to be written."""

    path: Path
    encoding: str
    format: "Format"
    fields: Sequence[str]
    """Those that are predicted: of `FIELDS`, and perhaps `misc`, which is added to what that column has."""
    batches: Iterable[tuple[Batch, Mapping[str, Column]]]
    """All that `format.batches` yields, in order, with the new values by field. A missing one leaves what the file has.
    They are annotated as they are asked for, and only once."""

    @cached_property
    def sentences(self) -> Iterator[tuple[Sentence, Fields]]:
        """The same, a sentence at a time."""
        for batch, columns in self.batches:
            fields = {
                name: np.array([value or None for value in column.vocabulary], object)[column.codes].tolist()
                for name, column in columns.items()
            }
            end = 0
            for sentence in batch.sentences:
                start, end = end, end + len(sentence.words)
                yield sentence, {name: values[start:end] for name, values in fields.items()}

    def in_full(self) -> Iterator[tuple[Sentence, dict[str, list[str]]]]:
        """For a new file: each sentence that has words, with all of `FIELDS`, old or new, and any other columns."""
        for sentence, fields in self.sentences:
            if sentence.words:
                columns = dict(zip(FIELDS, map(list, zip(*sentence.words, strict=True)), strict=True))
                if PYRRHA_NO_FEATURES in (cells := columns["feats"]):
                    columns["feats"] = [NO_FEATURES if cell == PYRRHA_NO_FEATURES else cell for cell in cells]
                columns |= self.format.other_columns(sentence)
                for name, values in fields.items():
                    columns[name] = _merged(columns.get(name) or ["_"] * len(values), values, name)
                yield sentence, columns


def _merged(old: list[str], new: Sequence[str | None], field: str) -> list[str]:
    if field == "misc":
        return [with_attributes(was, added) if added else was for was, added in zip(old, new, strict=True)]
    given = list(filter(None, new))
    return given if len(given) == len(old) else [value or was for was, value in zip(old, new, strict=True)]


class Format(ABC):
    """A file format: how it is recognised, read and written back."""

    name: str
    """What messages call it."""
    aliases: tuple[str, ...]
    """The values of `--format` that choose it."""
    suffixes: tuple[str, ...] = ()
    """What the names of such files end in. A new file gets the first."""
    can_write: ClassVar[bool] = False
    """Whether it has `write`."""
    is_annotated: ClassVar[bool] = True
    reads_bytes: ClassVar[bool] = False
    """Whether such a file declares its own encoding, so that `read` opens the path itself."""

    @abstractmethod
    def recognise(self, start: FileStart) -> "Format | None":
        """This format as the file uses it, if the file is surely in it. Else None."""

    @abstractmethod
    def read(self, lines: Lines, path: Path) -> Iterator[Sentence]:
        """The sentences in a file's lines. A line that is wrong raises `MalformedLine`."""

    def batches(self, lines: Lines, path: Path) -> Iterator[Batch]:
        """The same sentences, many at a time."""
        return in_batches(self.read(lines, path))

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> "Format":
        """This format as the file uses it, where the user has named the format and perhaps the columns."""
        return self

    def with_tokenizer(self, tokenizer: "Callable[[], Tokenizer]") -> "Format":
        """This format with a model's tokenizer, if its files need one. The function loads it."""
        return self

    @property
    def note(self) -> str | None:
        """What the user should be told about how the file is read. The file's name follows it, after a colon."""
        return None

    def why_no_corpus(self, start: FileStart) -> str:
        """The cause and the remedy, where a corpus is needed and the file is not annotated."""
        return (
            f"this looks like text without annotation. {start.excerpt()}\n"
            "If it is a corpus, give --format or --columns."
        )

    def other_columns(self, sentence: Sentence) -> dict[str, list[str]]:
        """Those of CoNLL-U's `head`, `deprel`, `deps` and `misc` that the file has, for each word."""
        return {}

    def can_write_back(self, fields: Collection[str]) -> bool:
        """Whether its files have a place for each of these fields: those of `FIELDS`, and `misc`."""
        return False

    def write_back(self, annotated: Annotated, stream: IO[bytes]) -> None:
        """Write the file as it is, but for the new annotation."""
        raise NotImplementedError(f"{self.name} is only read")

    def includes(self, other: "Format") -> bool:
        """Whether a file that is read as `other` is in this format already, so that it need not be converted."""
        return type(other) is type(self) and other.name == self.name

    def write(self, annotated: Annotated, stream: IO[bytes]) -> None:
        """Write a new file in this format, from a file in any."""
        raise NotImplementedError(f"{self.name} is not written")


@contextmanager
def as_text(stream: IO[bytes], encoding: str = "utf-8") -> Iterator[IO[str]]:
    """To write text to a stream, with its line ends as they are. The stream stays open."""
    text = TextIOWrapper(stream, encoding, newline="")
    try:
        yield text
    finally:
        text.detach()


def with_attributes(misc: str, new: str) -> str:
    """A cell of MISC with new attributes, which replace those of the same names."""
    replaced = {attribute.partition("=")[0] for attribute in new.split("|")} | {"_", ""}
    return "|".join([*(old for old in misc.split("|") if old.partition("=")[0] not in replaced), new])


def tokens_of(line: str) -> list[str]:
    """Split at spaces and tabs only: `str.split` would also cut words at U+2028 and no-break spaces."""
    return re.findall(r"[^ \t\r\n]+", line.lstrip("\ufeff"))
