"""What every reader yields."""

from dataclasses import dataclass, field
from pathlib import Path

from evalkit.corpora.errors import InputError, error_at

FIELDS = ("form", "lemma", "upos", "xpos", "feats")
Word = tuple[str, ...]
"""The `FIELDS` of a word as the file spells them, with `_` for none."""

LONGEST_SENTENCE = 100_000


@dataclass(slots=True)
class Sentence:
    words: list[Word] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The line of each word."""
    opens_document: bool = False
    source: list[str] = field(default_factory=list)
    """In CoNLL files, every line from `first_line` to the next sentence's, untouched."""
    first_line: int = 1


def too_long(path: Path, line: int) -> InputError:
    cause = f"a sentence of more than {LONGEST_SENTENCE:,} words"
    return error_at(path, line, cause, "Put an empty line between sentences")
