"""Text without annotation: running, or tokenized with a sentence on each line."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import regex

from evalkit.corpora.formats.base import FileStart, Format, Sentence, bare_word, tokens_of

_WORD_BOUNDARY = regex.compile(r"(?wV1)\b")  # Unicode's default boundaries (UAX 29)
_ENDS_SENTENCE = regex.compile(r"[\p{Sentence_Terminal}…\u037e]+")
_CLOSES = regex.compile(r"[\p{Pe}\p{Quotation_Mark}\p{Sentence_Terminal}]+")
_FINAL_MARK = regex.compile(r" [^\w\s]+\s*$")
_SET_OFF_MARK = regex.compile(r" [.,。，،۔](?!\S)")  # no typography puts a space before these
_ATTACHED_STOP = regex.compile(r"\w\w\. +\p{Lu}")
_ATTACHED_COMMA = regex.compile(r"\w, ")
_LONGEST_JOIN = 6
_LONGEST_SENTENCE = 1000  # text without punctuation is cut here


@dataclass(frozen=True)
class Tokenized(Format):
    """A sentence on each line, with spaces between the words."""

    name = "tokenized text"
    aliases = ("tokens",)
    is_annotated = False

    def recognise(self, start: FileStart) -> Format | None:
        """Most lines end in punctuation that is set off. That alone could be typography, as in French or Hindi."""
        lines, text = start.text_lines, "\n".join(start.text_lines)
        ends_set_off = 2 * sum(bool(_FINAL_MARK.search(line)) for line in lines) > len(lines)
        set_off, attached = len(_SET_OFF_MARK.findall(text)), len(_ATTACHED_STOP.findall(text))
        return self if ends_set_off and set_off >= max(attached, 1) and not _ATTACHED_COMMA.search(text) else None

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        for number, line in enumerate(lines, 1):
            sentence = Sentence()
            for token in tokens_of(line):
                sentence.add(bare_word(token), path, number)
            if sentence.words:
                yield sentence


@dataclass(frozen=True)
class RunningText(Format):
    """Text as people write it."""

    name = "running text"
    aliases = ("text",)
    is_annotated = False

    known: frozenset[str] = frozenset()
    """The forms of the training data. Pieces that make one of them, such as *z.B.*, stay together."""

    def recognise(self, start: FileStart) -> Format | None:
        """It is asked last: whatever is nothing else is text."""
        return self

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        sentence, has_ended = Sentence(), False
        # A corpus that splits at hyphens has the hyphen as a word, and hardly a form with one inside.
        keeps_hyphens = "-" not in self.known or 100 * sum("-" in f[1:-1] for f in self.known) >= len(self.known)
        for number, line in enumerate(lines, 1):
            chunks = line.replace("\ufeff", "").split()
            if not chunks and sentence.words:
                yield sentence
                sentence, has_ended = Sentence(), False
            for chunk in chunks:
                for index, token in enumerate(self._split(chunk, keeps_hyphens)):
                    opens = has_ended and index == 0 and not token[0].islower()
                    if opens or len(sentence.words) == _LONGEST_SENTENCE:
                        yield sentence
                        sentence = Sentence()
                    sentence.add(bare_word(token), path, number)
                    is_closing = has_ended and index > 0 and _CLOSES.fullmatch(token)
                    has_ended = bool(is_closing or _ENDS_SENTENCE.fullmatch(token))
        if sentence.words:
            yield sentence

    def _split(self, chunk: str, keeps_hyphens: bool) -> Iterator[str]:
        pieces = [chunk] if chunk.isalpha() else [piece for piece in _WORD_BOUNDARY.split(chunk) if piece]
        start = 0
        while start < len(pieces):
            ends = range(min(start + _LONGEST_JOIN, len(pieces)), start + 1, -1)
            end = next((end for end in ends if self._is_known("".join(pieces[start:end]))), start + 1)
            while keeps_hyphens and _is_hyphenated(pieces[end - 1 : end + 2]):
                end += 2
            yield "".join(pieces[start:end])
            start = end

    def _is_known(self, form: str) -> bool:
        """A word that training also has without its dot is taken to end a sentence, unless it is short."""
        form = unicodedata.normalize("NFC", form)
        return form in self.known and not (len(form) > 4 and form[-1] == "." and form[:-1] in self.known)


def _is_hyphenated(pieces: list[str]) -> bool:
    return len(pieces) == 3 and pieces[1] == "-" and pieces[0][-1].isalnum() and pieces[2][0].isalnum()
