"""What a format provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import ClassVar

from evalkit.corpora.files import open_file, read_lines, suffix_of
from evalkit.corpora.sentence import Sentence
from evalkit.support.errors import InputError

MARKUP_LINE = re.compile(r"<(/?)([A-Za-z_?!][^\s>/]*)[^\t]*>")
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
        return suffix_of(self.path)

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


class Format(ABC):
    """A file format: how it is recognised, read and written back."""

    name: str
    """What messages call it."""
    aliases: tuple[str, ...]
    """The values of `--format` that choose it."""
    is_annotated: ClassVar[bool] = True
    reads_bytes: ClassVar[bool] = False
    """Whether such a file declares its own encoding, so that `read` opens the path itself."""

    @abstractmethod
    def recognise(self, start: FileStart) -> "Format | None":
        """This format as the file uses it, if the file is surely in it. Else None."""

    @abstractmethod
    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        """The sentences in a file's lines. A line that is wrong raises `MalformedLine`."""

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> "Format":
        """This format as the file uses it, where the user has named the format and perhaps the columns."""
        return self

    def can_write_back(self, fields: Collection[str]) -> bool:
        """Whether its files have a place for each of these fields: those of `FIELDS`, and `misc`."""
        return False

    def write_back(self, sentence: Sentence, fields: Mapping[str, Sequence[str]]) -> str:
        """The sentence as it stood in its file, with these fields, which have a value for each word."""
        raise NotImplementedError(f"{self.name} is only read")


def tokens_of(line: str) -> list[str]:
    """Split at spaces and tabs only: `str.split` would also cut words at U+2028 and no-break spaces."""
    return re.findall(r"[^ \t\r\n]+", line.lstrip("\ufeff"))
