"""What every reader yields."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from evalkit.support.errors import MalformedLine, PastLimit

FIELDS = ("form", "lemma", "upos", "xpos", "feats")
Word = tuple[str, ...]
"""The `FIELDS` of a word as the file spells them, with `_` for none."""

LONGEST_SENTENCE = 50_000


@dataclass(slots=True)
class Sentence:
    words: list[Word] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The line of each word."""
    opens_document: bool = False
    source: list[str] = field(default_factory=list)
    """In CoNLL files, every line from `first_line` to the next sentence's, untouched."""
    first_line: int = 1

    def add(self, word: Word, path: Path, line: int) -> None:
        if not word[0].strip(" "):
            raise MalformedLine(path, line, "a word with an empty form", "Fill in the form, or delete the row")
        if len(self.words) == LONGEST_SENTENCE:
            cause = f"a sentence of more than {LONGEST_SENTENCE:,} words"
            raise PastLimit(path, line, cause, "Put an empty line between sentences")
        self.words.append(word)
        self.lines.append(line)


class Format(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        """The sentences of a file. A format that declares its own encoding opens the path itself."""


def bare_word(form: str, tag: str = "_") -> Word:
    return form, "_", "_", tag, "_"
