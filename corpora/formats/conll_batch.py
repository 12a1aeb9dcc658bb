"""From the lines of a CoNLL file, once their kinds are known, to its sentences and multiword tokens."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, repeat
from typing import TypeVar

import numpy as np

from evalkit.corpora.batch import Batch
from evalkit.corpora.formats.grid import Grid
from evalkit.corpora.sentence import FIELDS, NO_SPACE, Sentence, Token
from evalkit.support.arrays import Array

Value = TypeVar("Value")
_COMMENT = re.compile(r"#\s*(?:(newdoc|newpar)\b|text\s*=(.*))")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc\b")


@dataclass
class LineKinds:
    """What each line of a grid is."""

    is_word: Array
    is_empty: Array
    opens_sentence: Array
    """Whether a line starts a sentence even if the empty line before it is missing."""
    comments: dict[int, str] = field(default_factory=dict)
    ranges: dict[int, tuple[str, int]] = field(default_factory=dict)
    """By its line, a multiword token's form and its number of words."""
    malformed: list[int] = field(default_factory=list)
    """The lines that start with no ID."""

    def sentence_starts(self) -> Array:
        """The first line of each sentence. The empty lines after a sentence are its own, and only the last sentence
        can be without words."""
        follows_empty = np.append(False, self.is_empty[:-1])
        candidates = np.flatnonzero(~self.is_empty & (self.opens_sentence | follows_empty))
        words_before = (np.cumsum(self.is_word) - self.is_word)[candidates]
        return np.append(0, candidates[np.diff(words_before, prepend=0) > 0])


class ConllBatch(Batch):
    """Whole sentences with all their lines."""

    def __init__(
        self, grid: Grid, kinds: LineKinds, starts: Array, first_line: int, columns: Mapping[str, int]
    ) -> None:
        """`starts` has the first line of each sentence. `kinds` may go on past the grid's end."""
        self.grid, self._kinds, self._first_line, self._columns = grid, kinds, first_line, columns
        self.word_lines = np.flatnonzero(kinds.is_word[: grid.n_lines])
        self.lines = (self.word_lines + first_line).astype(np.int32)
        self._line_offsets = np.append(starts, grid.n_lines)
        self._word_offsets = np.searchsorted(self.word_lines, self._line_offsets)
        has_words = np.diff(self._word_offsets) > 0
        self.offsets = self._word_offsets[np.append(True, has_words)]

        new_documents = [line for line, comment in kinds.comments.items() if _NEW_DOCUMENT.match(comment)]
        self.opens_document = np.isin(np.flatnonzero(has_words), self._sentence_of(new_documents))
        self.multiwords = {}
        taken = 0  # the words up to here are in an earlier token
        for _, word, end, (form, n_words) in self._located(kinds.ranges):
            if min(n_words, end - word) > 1 and form.strip() and (word >= taken or word in self.multiwords):
                taken = min(word + n_words, end)
                self.multiwords[word] = Token(form, word, taken - word)

    def rows(self, n_fields: int) -> Iterable[bytes]:
        grid, lines, form = self.grid, self.word_lines, self._columns["form"]
        places = [self._columns.get(name) for name in FIELDS[:n_fields]]
        if places == list(range(form, form + n_fields)):
            return grid.cut(lines, form, places[-1])
        cells = [repeat(b"_") if at is None else grid.cut(lines, at) for at in places]
        return map(b"\t".join, zip(*cells, strict=False))

    @cached_property
    def sentences(self) -> Sequence[Sentence]:
        source, lines, first_words = self.grid.lines(), self.lines.tolist(), self._word_offsets.tolist()
        words = [tuple(row.decode().split("\t")) for row in self.rows(len(FIELDS))]
        sentences = [
            Sentence(words[a:b], lines[a:b], source=source[first:last], first_line=self._first_line + first)
            for (a, b), (first, last) in zip(pairwise(first_words), pairwise(self._line_offsets.tolist()), strict=True)
        ]
        for sentence, _, _, comment in self._located(self._kinds.comments):
            take_comment(comment, sentences[sentence])
        for sentence, word, _, (form, n_words) in self._located(self._kinds.ranges):
            if n_words > 1 and form.strip():
                first = word - first_words[sentence]
                sentences[sentence].multiwords[first] = Token(form, first, n_words)
        is_token, unspaced = self._kinds.is_word.copy(), self.grid.lines_with(NO_SPACE)
        is_token[list(self._kinds.ranges)] = True
        for sentence, word, _, spaces in self._located(dict.fromkeys(unspaced[is_token[unspaced]].tolist(), "")):
            sentences[sentence].spaces_after[word - first_words[sentence]] = spaces
        return sentences

    def _sentence_of(self, lines: Sequence[int]) -> Array:
        return np.searchsorted(self._line_offsets, lines, "right") - 1

    def _located(self, by_line: Mapping[int, Value]) -> Iterable[tuple[int, int, int, Value]]:
        """Each value after its line's sentence, the first word from that line on, and where that sentence ends."""
        lines = [line for line in by_line if line < self.grid.n_lines]
        sentences, words = self._sentence_of(lines), np.searchsorted(self.word_lines, lines)
        ends = self._word_offsets[sentences + 1]
        return zip(sentences.tolist(), words.tolist(), ends.tolist(), by_line.values(), strict=False)


def take_comment(comment: str, sentence: Sentence) -> None:
    """Note what a comment of CoNLL-U says of the sentence that follows it."""
    if found := _COMMENT.match(comment):
        mark, text = found.groups()
        sentence.opens_document |= mark == "newdoc"
        sentence.opens_paragraph |= mark is not None
        sentence.text = text.strip() if text else sentence.text
