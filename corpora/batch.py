"""Consecutive sentences of a file, by columns. A corpus is built from batches, and a model annotates one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from evalkit.corpora.sentence import Sentence, Token
from evalkit.support.arrays import Array, offsets_of

_WORDS = 50_000


class Batch(ABC):
    """It tells what a corpus needs without an object for each word. Only `sentences` makes those."""

    offsets: Array
    """Sentence `i` of those that have words holds the words from `offsets[i]` up to `offsets[i + 1]`."""
    opens_document: Array
    """For each of those sentences."""
    lines: Array
    """The line of each word."""
    multiwords: dict[int, Token]
    """By the index of their first word in the batch."""

    @abstractmethod
    def rows(self, n_fields: int) -> Iterable[bytes]:
        """The first so many of each word's `FIELDS` as the file spells them, with tabs between them, in UTF-8."""

    @property
    @abstractmethod
    def sentences(self) -> Sequence[Sentence]:
        """All of them, also one without words."""


class SentenceBatch(Batch):
    """For the formats that are read a sentence at a time."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._sentences = sentences
        with_words = [sentence for sentence in sentences if sentence.words]
        self.offsets = offsets_of([len(sentence.words) for sentence in with_words])
        self.opens_document = np.array([sentence.opens_document for sentence in with_words], bool)
        self.lines = np.fromiter(chain.from_iterable(sentence.lines for sentence in with_words), np.int32)
        self.multiwords = {
            start + token.first_word: token
            for start, sentence in zip(self.offsets.tolist(), with_words, strict=False)
            for token in sentence.multiword_tokens()
        }

    def rows(self, n_fields: int) -> Iterable[bytes]:
        words = chain.from_iterable(sentence.words for sentence in self._sentences)
        return map(str.encode, map("\t".join, map(itemgetter(slice(n_fields)), words)))

    @property
    def sentences(self) -> Sequence[Sentence]:
        return self._sentences


def in_batches(sentences: Iterable[Sentence]) -> Iterator[Batch]:
    """The sentences in their order, some ten thousand words at a time."""
    waiting, n_words = [], 0
    for sentence in sentences:
        waiting.append(sentence)
        if (n_words := n_words + len(sentence.words)) >= _WORDS:
            yield SentenceBatch(waiting)
            waiting, n_words = [], 0
    if waiting:
        yield SentenceBatch(waiting)
