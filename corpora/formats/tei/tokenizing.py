"""Finds the tokens of a passage, and where in the document a `w` or `pc` can enclose each."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import regex

from evalkit.corpora.formats.tei.elements import ALLOWED_IN_PC, ALLOWED_IN_W, TAKE_WORDS, Element
from evalkit.corpora.formats.tei.passage import BORDER, Passage
from evalkit.corpora.formats.tei.tokens import TeiToken, TeiWord, Wrap, spelling

if TYPE_CHECKING:
    from evalkit.tokenizer import Tokenizer

_PUNCTUATION = regex.compile(r"\p{P}+")


def element_for(form: str) -> str:
    """`pc` for punctuation, and else `w`."""
    return "pc" if _PUNCTUATION.fullmatch(form) else "w"


class PassageTokenizer:
    """A position counts the characters of the passage's text, and an offset the bytes of the document."""

    def __init__(self, passage: Passage, text: str) -> None:
        self.text, self.pieces, self.elements = text, passage.pieces, passage.elements
        self.positions = list(passage.positions())
        self.piece_at = np.repeat(np.arange(len(self.pieces)), np.diff(self.positions)).tolist()
        codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
        widths = 1 + np.searchsorted([0x80, 0x800, 0x10000], codes, "right")  # in UTF-8
        self.bytes_before = [0, *widths.cumsum().tolist()]

    def tokens(self, tokenizer: "Tokenizer") -> Iterator[tuple[int, int, TeiToken]]:
        """Each token, with the positions where it starts and ends."""
        for start, end, words in self._spans(tokenizer):
            form = spelling(self.text[start:end])
            name = "w" if words else element_for(form)
            whole = self._wrap(name, start, end)
            wraps = [whole] if whole else self._parts(start, end)
            if form and wraps:
                line = self.pieces[self.piece_at[start]].text.line
                parts = [TeiWord(word) for word in words] if words else [TeiWord(form)]
                yield start, end, TeiToken(form, parts, line, wraps[0].start, wraps)

    def _spans(self, tokenizer: "Tokenizer") -> list[tuple[int, int, list[str] | None]]:
        """The tokenizer's tokens with their words, widened where one would cut an entity or a `g`."""
        found = tokenizer.split(self.text)
        spans: list[tuple[int, int, list[str] | None]] = []
        for token, whole in enumerate(zip(found.starts.tolist(), found.ends.tolist(), strict=True)):
            for start, end in self._between_borders(*whole):
                first, last = self.piece_at[start], self.piece_at[end - 1]
                start = start if self.pieces[first].text.is_literal else self.positions[first]
                end = end if self.pieces[last].text.is_literal else self.positions[last + 1]
                if spans and start < spans[-1][1]:
                    spans[-1] = (spans[-1][0], end, None)
                else:
                    spans.append((start, end, found.multiwords.get(token) if (start, end) == whole else None))
        return spans

    def _between_borders(self, start: int, end: int) -> list[tuple[int, int]]:
        """A token as it is, or its stretches of real text if it touches a border, as a stray accent can."""
        first, last = self.piece_at[start], self.piece_at[end - 1]
        if self.pieces[first].parent and self.pieces[last].parent and self.text.find(BORDER, start, end) < 0:
            return [(start, end)]
        runs = groupby(range(first, last + 1), lambda piece: self.pieces[piece].parent is not None)
        return [self._within(list(run), start, end) for is_text, run in runs if is_text]

    def _wrap(self, name: str, start: int, end: int) -> Wrap | None:
        """One element around this text, if that is well-formed and valid, and takes in no other text."""
        first, last = self.piece_at[start], self.piece_at[end - 1]
        (opening, opens_in), (closing, closes_in) = self.pieces[first], self.pieces[last]
        left, right = opening.start, closing.end
        if opening.is_literal:
            left += self.bytes_before[start] - self.bytes_before[self.positions[first]]
        if closing.is_literal:
            right -= self.bytes_before[self.positions[last + 1]] - self.bytes_before[end]
        if opens_in and first == last and opening.is_literal:  # most words
            return Wrap(opens_in.prefix + name, left, right, opening.in_cdata, opening.in_cdata)

        parent, before, after = _branches(opens_in, closes_in)
        if parent is None or parent.name not in TAKE_WORDS:
            return None
        if before:  # as in <hi>W</hi>ord
            if start > self.positions[first] or before.start < self.pieces[first - 1].text.end:
                return None
            left = before.start
        if after:
            if end < self.positions[last + 1] or after.end is None or after.end > self.pieces[last + 1].text.start:
                return None
            right = after.end
        inside = slice(*(bisect_left(self.elements, at, key=lambda element: element.start) for at in (left, right)))
        children = {element.name for element in self.elements[inside] if element.parent is parent}
        if not children <= ALLOWED_IN_W:
            return None
        name = name if children <= ALLOWED_IN_PC else "w"
        return Wrap(parent.prefix + name, left, right, opening.in_cdata and not before, closing.in_cdata and not after)

    def _parts(self, start: int, end: int) -> list[Wrap]:
        """For a token that only partly overlaps an element: one wrap for what it has in each."""
        name = element_for(self.text[start:end])
        pieces = [at for at in range(self.piece_at[start], self.piece_at[end - 1] + 1) if self.pieces[at].parent]
        wraps: list[Wrap | None] = []
        for _, group in groupby(pieces, lambda piece: self.pieces[piece].parent):
            run = list(group)
            whole = self._wrap(name, *self._within(run, start, end))
            wraps += [whole] if whole else [self._wrap(name, *self._within([piece], start, end)) for piece in run]
        return [wrap for wrap in wraps if wrap]

    def _within(self, pieces: Sequence[int], start: int, end: int) -> tuple[int, int]:
        """What these pieces have of a stretch of the text."""
        return max(start, self.positions[pieces[0]]), min(end, self.positions[pieces[-1] + 1])


def _branches(first: Element | None, last: Element | None) -> tuple[Element | None, Element | None, Element | None]:
    """The innermost element that holds both, and its child on the way to each, or None where it is that element."""
    before = after = None
    while first and last and first is not last:
        if first.start > last.start:  # what starts later cannot hold the other
            before, first = first, first.parent
        else:
            after, last = last, last.parent
    return first if first is last else None, before, after
