"""A stretch of running text, drawn out of its markup, that remembers where each piece of it stands."""

from collections.abc import Iterator
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from evalkit.corpora.formats.tei.elements import Element
from evalkit.corpora.formats.tei.parsing import Text
from evalkit.corpora.formats.tei.tokens import HYPHENS, LINE_BREAK, XML_SPACE, MarkedWord

# To the tokenizer both are an empty line, which no token crosses.
BORDER = "\u2029"
"""Parts two words that have no space between them."""
SPACED_BORDER = "\n\n"


class Mark(Enum):
    """What the markup says of the sentences."""

    DOCUMENT = auto()
    BLOCK = auto()
    SENTENCE_START = auto()
    SENTENCE_END = auto()
    ASIDE_START = auto()
    ASIDE_END = auto()
    WORD_GOES_ON = auto()
    """A further part of the last word."""


class Piece(NamedTuple):
    """Text and the element that it stands in. A border or a line break stands in none."""

    text: Text
    parent: Element | None


class Passage:
    """Its text is what the tokenizer gets. The words that the document marks are only borders in it."""

    def __init__(self, offset: int) -> None:
        self.pieces: list[Piece] = []
        self.size = 0
        """Characters."""
        self.marks: list[tuple[int, Mark | MarkedWord]] = []
        """Each with its position in the text."""
        self.elements: list[Element] = []
        """Those that start in it."""
        self._settled = 0  # the pieces that a later line break cannot trim
        self._after_break = self._joins = False
        self.add_border(offset)

    @property
    def text(self) -> str:
        return "".join([piece.text.text for piece in self.pieces])

    def add_text(self, text: Text, parent: Element) -> None:
        """White space after a line break is only the file's layout."""
        if self._after_break:
            text = _trimmed(text, start=len(text.text) - len(text.text.lstrip(XML_SPACE)))
            if not text.text:
                return
            if self._joins and text.text[0].islower():
                self._drop_hyphen()
            self._after_break = self._joins = False
        self.size += len(text.text)
        last = self.pieces[-1]
        if last.parent and last.text.start == text.start:  # more of one entity, or of one `g`
            self.pieces[-1] = Piece(replace(last.text, text=last.text.text + text.text), last.parent)
        else:
            self.pieces.append(Piece(text, parent))

    def add_line_break(self, offset: int, *, joins: bool) -> None:
        """With `joins`, the word before it goes on after it."""
        while len(self.pieces) > self._settled and self.pieces[-1].text.text[-1] in XML_SPACE:
            if self.pieces[-1].parent is None and not joins:
                break
            last = self.pieces[-1].text.text
            self._drop(len(last) - len(last.rstrip(XML_SPACE)))
        if not joins and not self._after_break:
            self._add_virtual(LINE_BREAK, offset)
        self._after_break, self._joins = True, self._joins or joins

    def add_space(self, offset: int) -> None:
        """A space that only the markup implies."""
        if not self._joins:
            self._add_virtual(SPACED_BORDER, offset)

    def add_border(self, offset: int) -> None:
        """No word runs across this place."""
        self._add_virtual(BORDER, offset)
        self._settled, self._after_break, self._joins = len(self.pieces), False, False

    def add_mark(self, mark: Mark | MarkedWord, offset: int) -> None:
        """It is a border too."""
        self.marks.append((self.size, mark))
        self.add_border(offset)

    def positions(self) -> Iterator[int]:
        """Where each piece starts in the text, and where the last one ends."""
        position = 0
        for piece in self.pieces:
            yield position
            position += len(piece.text.text)
        yield position

    def _add_virtual(self, text: str, offset: int) -> None:
        self.pieces.append(Piece(Text(text, offset, offset, 0, False), None))
        self.size += len(text)

    def _drop_hyphen(self) -> None:
        end = "".join(piece.text.text[-2:] for piece in self.pieces[-2:])[-2:]
        if len(end) == 2 and end[0].isalpha() and end[1] in HYPHENS:
            self._drop(1)

    def _drop(self, n_characters: int) -> None:
        text, parent = self.pieces.pop()
        self.size -= n_characters
        if n_characters < len(text.text):
            self.pieces.append(Piece(_trimmed(text, end=len(text.text) - n_characters), parent))


def cut(text: Text, position: int) -> tuple[Text, Text]:
    """Literal text in two."""
    return _trimmed(text, end=position), _trimmed(text, start=position)


def _trimmed(text: Text, start: int = 0, end: int | None = None) -> Text:
    kept = text.text[start:end]
    if not text.is_literal:
        return replace(text, text=kept)
    offset = text.start + len(text.text[:start].encode())
    return replace(text, text=kept, start=offset, end=offset + len(kept.encode()))
