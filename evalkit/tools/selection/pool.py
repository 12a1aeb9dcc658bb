"""The sentences to choose from: all of a short text, and a random sample of a long one."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from evalkit.corpora.batch import Batch
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.table.converting import FileOfTables
from evalkit.corpora.sentence import Sentence
from evalkit.support.arrays import Array


class Candidate(NamedTuple):
    """A sentence that could be chosen."""

    draw: float
    """A random number. The pool keeps the sentences with the highest."""
    position: int
    """Among all the sentences that were read."""
    document: int
    place: str
    sentence: Sentence


@dataclass
class Pool:
    """A reservoir sample, so the texts may be larger than the memory."""

    capacity: int
    """In words."""
    longest: int
    """Longer sentences are left out."""
    is_annotated: Callable[[Corpus], Array]
    """For each sentence of a text, whether to leave it out since someone has annotated it."""
    random: np.random.Generator
    words_read: int = 0
    too_long: int = 0
    annotated: int = 0
    """The sentences that were drawn, and left out as annotated."""
    _heap: list[Candidate] = field(default_factory=list)
    _words: int = 0
    _least_draw: float = 0.0
    _sentences_read: int = 0
    _documents_read: int = 0

    @property
    def is_whole(self) -> bool:
        """Whether all the sentences that could be chosen have found room."""
        return not self._least_draw

    def candidates(self) -> list[Candidate]:
        """In random order."""
        return sorted(self._heap, reverse=True)

    def read(self, source: Source) -> None:
        """Give each sentence of a file its chance."""
        first = self._sentences_read
        for batch in source.batches():
            drawn = list(self._drawn(batch, source, self._sentences_read - first))
            is_annotated = self.is_annotated(text_of(drawn)) if drawn else np.zeros(0, bool)
            self.annotated += int(is_annotated.sum())
            for candidate in compress(drawn, ~is_annotated):
                self._add(candidate)

    def _drawn(self, batch: Batch, source: Source, before: int) -> Iterator[Candidate]:
        """`before` is the number of the file's sentences in earlier batches."""
        lengths, first = np.diff(batch.offsets), self._sentences_read
        opens_document = batch.opens_document | (before + np.arange(len(lengths)) == 0)
        draws, documents = self.random.random(len(lengths)), self._documents_read + np.cumsum(opens_document)
        self._sentences_read += len(lengths)
        self._documents_read += int(opens_document.sum())
        self.words_read += int(lengths.sum())
        self.too_long += int(np.count_nonzero(lengths > self.longest))
        wanted = np.flatnonzero((draws > self._least_draw) & (lengths <= self.longest)).tolist()
        sentences = [sentence for sentence in batch.sentences if sentence.words] if wanted else []
        for index in wanted:
            sentence = sentences[index]
            if any(character.isalnum() for word in sentence.words for character in word[0]):
                place = _place(sentence, source, before + index + 1)
                yield Candidate(float(draws[index]), first + index, int(documents[index]), place, _detached(sentence))

    def _add(self, candidate: Candidate) -> None:
        if candidate.draw > self._least_draw:
            heapq.heappush(self._heap, candidate)
            self._words += len(candidate.sentence.words)
        while self._words > self.capacity:
            dropped = heapq.heappop(self._heap)
            self._words, self._least_draw = self._words - len(dropped.sentence.words), dropped.draw


def text_of(candidates: Sequence[Candidate]) -> Corpus:
    """Their forms, as a model reads them."""
    text = Corpus.of([[word[0] for word in candidate.sentence.words] for candidate in candidates])
    return text.with_columns(form=text.forms.map(lambda form: normalize("NFC", form)))


def _place(sentence: Sentence, source: Source, number: int) -> str:
    """The line alone would not do, since running text may have a whole chapter on one."""
    has_sheets = isinstance(source.format, FileOfTables) and len(source.format.tables) > 1
    sheet = f"sheet {sentence.places[0][0].layout.sheet}, " if has_sheets else ""
    return "".join(filter(str.isprintable, f"{source.path}:{sentence.lines[0]} ({sheet}sentence {number})"))


def _detached(sentence: Sentence) -> Sentence:
    """Without its neighbours' spacing, and without what ties it to its file."""
    last = sentence.tokens()[-1].first_word
    spaces = {word: spaces for word, spaces in sentence.spaces_after.items() if word < last}
    return replace(sentence, spaces_before="", spaces_after=spaces, opens_paragraph=False, source=[], places=[])
