"""Two ways to spend a budget of words. Each returns the indices of sentences, and takes no sentence twice."""

import heapq
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.overlap import letter_keys
from evalkit.support.arrays import Array

_FREQUENCY_POWER = 0.3  # a form that is frequent here is likelier to recur in other texts too
_DECAY = 0.15  # the share of a form's value that is left once a chosen sentence has it
_EXTRA_WORDS = 1  # added to a sentence's length, since headings and fragments teach little
_EXCHANGED = (0.5, 0.35, 0.25, 0.15)  # in each round, the share of the words that are chosen anew


def first_sentences(text: Corpus, words: int) -> list[int]:
    """Of a text in random order, this is a random sample."""
    chosen, lengths = [], text.lengths
    for sentence in _distinct(text):
        if lengths[sentence] <= words:
            chosen.append(sentence)
            words -= lengths[sentence]
    return chosen


def most_instructive(text: Corpus, doubts: Array, words: int) -> list[int]:
    """Greedy coverage of the errors that the model expects to make. `doubts` has each word's chance of being wrong.

    The first sentences are chosen for frequent forms, which later ones bring anyway. So those that add least to the
    others are exchanged, in several rounds.
    """
    cover, sentences = _Cover(text, doubts, words), _distinct(text)
    cover.fill(sentences)
    for share in _EXCHANGED:
        cover.free(share * words)
        cover.fill(sentences)
    return sorted(cover.chosen)


class _Cover:
    """A choice of sentences. A form's value is the sum of its doubts in the whole text, and falls with each chosen
    sentence that has it."""

    def __init__(self, text: Corpus, doubts: Array, words: int) -> None:
        self.chosen, self._words_left, self._lengths = set[int](), words, text.lengths.tolist()
        self._forms = [np.unique(codes) for codes in np.split(text.forms.codes, text.offsets[1:-1])]
        self._values = np.bincount(text.forms.codes, doubts) * text.forms.counts**_FREQUENCY_POWER
        self._times_chosen = np.zeros(len(self._values), int)

    def fill(self, sentences: Iterable[int]) -> None:
        """Add the most valuable of these sentences that fit."""
        for sentence in _least_first(set(sentences) - self.chosen, lambda sentence: -self._value_per_word(sentence)):
            if self._lengths[sentence] <= self._words_left:
                self.chosen.add(sentence)
                self._count(sentence, +1)
            if not self._words_left:
                return

    def free(self, words: float) -> None:
        """Take out the least valuable sentences, until so many words are left to choose."""
        for sentence in _least_first(self.chosen, self._value_per_word):
            if self._words_left >= words:
                return
            self.chosen.remove(sentence)
            self._count(sentence, -1)

    def _value_per_word(self, sentence: int) -> float:
        forms = self._forms[sentence]
        return self._values[forms] @ _DECAY ** self._times_chosen[forms] / (self._lengths[sentence] + _EXTRA_WORDS)

    def _count(self, sentence: int, change: int) -> None:
        self._times_chosen[self._forms[sentence]] += change
        self._words_left -= change * self._lengths[sentence]


def _least_first(sentences: Iterable[int], score: Callable[[int], float]) -> Iterator[int]:
    """By scores that may rise between one sentence and the next, but never fall. So only the sentence at the top of
    the heap has to be scored again."""
    heap = sorted((score(sentence), sentence) for sentence in sentences)
    while heap:
        _, sentence = heapq.heappop(heap)
        if heap and (current := (score(sentence), sentence)) > heap[0]:
            heapq.heappush(heap, current)
        else:
            yield sentence


def _distinct(text: Corpus) -> list[int]:
    """The first of all the sentences that have the same letters."""
    return sorted(np.unique(letter_keys(text), return_index=True)[1].tolist())
