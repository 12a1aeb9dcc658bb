"""Two ways to spend a budget of words. Each returns the indices of sentences, and takes no sentence twice."""

import heapq

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.overlap import letter_keys
from evalkit.support.arrays import Array

_DECAY = 0.25  # the share of a form's value that is left once a chosen sentence has it
_EXTRA_WORDS = 2  # a sentence costs so many words more, since headings and fragments teach little


def first_sentences(text: Corpus, words: int) -> list[int]:
    """Of a text in random order, this is a random sample."""
    chosen = []
    for sentence in _distinct(text):
        if text.lengths[sentence] <= words:
            chosen.append(sentence)
            words -= text.lengths[sentence]
    return chosen


def most_instructive(text: Corpus, doubts: Array, words: int) -> list[int]:
    """Greedy coverage of the errors that the model expects to make. `doubts` has each word's chance of being wrong.

    A form's value is the sum of its doubts in the whole text, so a frequent doubt counts for more than a rare one.
    The next sentence is the one with the most value for its length. Its forms then lose most of their value, so that
    the sentences after it bring something new.
    """
    values, lengths = np.bincount(text.forms.codes, doubts), text.lengths
    forms = [np.unique(codes) for codes in np.split(text.forms.codes, text.offsets[1:-1])]

    def entry(sentence: int) -> tuple[float, int]:
        return -values[forms[sentence]].sum() / (lengths[sentence] + _EXTRA_WORDS), sentence

    # Values only fall, so only the sentence at the top of the heap needs to be scored again.
    heap, chosen = sorted(map(entry, _distinct(text))), []
    while heap and words:
        _, sentence = heapq.heappop(heap)
        if lengths[sentence] > words:
            continue
        if heap and (current := entry(sentence)) > heap[0]:
            heapq.heappush(heap, current)
            continue
        chosen.append(sentence)
        words -= lengths[sentence]
        values[forms[sentence]] *= _DECAY
    return chosen


def _distinct(text: Corpus) -> list[int]:
    """The first of all the sentences that have the same letters."""
    return sorted(np.unique(letter_keys(text), return_index=True)[1].tolist())
