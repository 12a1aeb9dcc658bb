"""A sentence as its file has it: what every format's reader yields."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evalkit.support.errors import MalformedLine, PastLimit

FIELDS = ("form", "lemma", "upos", "xpos", "feats")
Word = tuple[str, ...]
"""The `FIELDS` of a word as the file spells them, with `_` for none. No field holds a tab or a line end."""

CHECK, SOURCE = "check", "source"
"""Two more columns in a file to correct: a word's doubtful layers, and the place that its sentence was taken from."""

LONGEST_SENTENCE = 50_000
NO_SPACE = "SpaceAfter=No"


class Token(NamedTuple):
    """What is written as one unit. It is one word, or several as *zum* is *zu dem*."""

    form: str
    first_word: int
    n_words: int


@dataclass(slots=True)
class Sentence:
    """Its words, and as much as the file tells of how they were written. A token goes by its first word's index."""

    words: list[Word] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """The line of each word."""
    opens_document: bool = False
    opens_paragraph: bool = False
    multiwords: dict[int, Token] = field(default_factory=dict)
    spaces_before: str = ""
    """What precedes the first token of a text."""
    spaces_after: dict[int, str] = field(default_factory=dict)
    """What follows each token, where that is not one space."""
    spellings: dict[int, str] = field(default_factory=dict)
    """The tokens that are written otherwise than their form, as across a line end."""
    text: str | None = None
    """The sentence as running text, if the file gives that apart from the words."""
    source: list[str] = field(default_factory=list)
    """In CoNLL files, every line from `first_line` to the next sentence's, untouched."""
    first_line: int = 1
    places: list[Any] = field(default_factory=list)
    """Where each word stands in its file, for a format that needs more than the lines to write it back."""

    def add(self, word: Word, path: Path, line: int) -> None:
        """Append a word. An empty form and a sentence past the limit are refused."""
        if not word[0].strip(" "):
            raise empty_form(path, line)
        if len(self.words) == LONGEST_SENTENCE:
            raise too_long(path, line)
        self.words.append(word)
        self.lines.append(line)

    def open_multiword(self, form: str, n_words: int) -> None:
        """Say that the next words to be added are written as one token."""
        if n_words > 1 and form.strip():
            self.multiwords[len(self.words)] = Token(form, len(self.words), n_words)

    def tokens(self) -> list[Token]:
        """Its tokens in order. A range that runs past the last word ends there."""
        tokens, word = [], 0
        while word < len(self.words):
            form, _, n_words = self.multiwords.get(word) or (self.words[word][0], word, 1)
            tokens.append(Token(form, word, min(n_words, len(self.words) - word)))
            word += n_words
        return tokens

    def multiword_tokens(self) -> list[Token]:
        """Those of its tokens that are several words."""
        return [token for token in self.tokens() if token.n_words > 1] if self.multiwords else []

    def joined(self) -> str:
        """Its tokens as one line, with a space between them unless they are known to have none."""
        pieces = [word[0] + " " for word in self.words]
        for form, first, n_words in self.multiword_tokens():
            pieces[first : first + n_words] = [form + " ", *[""] * (n_words - 1)]
        for word, spaces in self.spaces_after.items():
            if not spaces and word < len(pieces):
                pieces[word] = pieces[word][:-1]
        return "".join(pieces).rstrip(" ")


def empty_form(path: Path, line: int) -> MalformedLine:
    """The error for a word without a form."""
    return MalformedLine(path, line, "a word with an empty form", "Fill in the form, or delete the row")


def too_long(path: Path, line: int) -> PastLimit:
    """The error for the first word past `LONGEST_SENTENCE`."""
    cause = f"a sentence of more than {LONGEST_SENTENCE:,} words"
    return PastLimit(path, line, cause, "Put an empty line between sentences")


def bare_word(form: str, tag: str = "_") -> Word:
    """A word with at most an XPOS tag."""
    return form, "_", "_", tag, "_"
