"""How far a text is from the data that a model was calibrated on, and what that does to the model's confidence.

The constants were fitted on pairs of Latin and German corpora, and on held-out text of nine treebanks.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalkit.contract import Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.support.arrays import Array
from evalkit.support.hashing import HashTable, keys_of

FAR = 0.1
"""Beyond this distance, confidences cannot be relied on."""
_FREQUENT_FORMS, _LEAST_COUNT = 100, 5
_BLOCKS = 10
_SHORTEST_TEXT = 100  # words; a shorter text does not show its domain
_SAME_DOMAIN = 0.15  # the difference that two parts of one corpus may have
_FLATTENING = 0.38  # of the confidence's log-odds, at distance 1
# At distance 1, the share of the known words that have a value for which training gave no hint.
_USED_OTHERWISE = {"pos": 0.13, "joint": 0.4, "lemma": 0.06}


@dataclass(frozen=True)
class Domain:
    """The vocabulary of an annotated text, in lower case."""

    forms: Array
    """Their keys, the most frequent first."""
    frequent: Array
    """The relative frequencies of the first forms."""
    words: int
    oov_rate: float
    """What more text of the same kind would have."""

    @classmethod
    def of(cls, text: Corpus) -> "Domain":
        """Rare words cluster in documents, so the OOV rate is that of each tenth of the text, given the others."""
        forms = text.forms.map(str.lower)
        by_frequency = np.argsort(-forms.counts, kind="stable")
        n_frequent = np.clip(np.count_nonzero(forms.counts >= _LEAST_COUNT), 1, _FREQUENT_FORMS)
        block_of = text.sentence_of.astype(np.int64) * _BLOCKS // text.n_sentences
        blocks_with_form = np.bincount(np.unique(forms.codes.astype(np.int64) * _BLOCKS + block_of) // _BLOCKS)
        return cls(
            keys_of(forms.vocabulary)[by_frequency],
            forms.counts[by_frequency[:n_frequent]] / len(text),
            len(text),
            float(np.mean(blocks_with_form[forms.codes] == 1)),
        )

    def distance(self, text: Corpus) -> float:
        """From 0 for more of the same, to 1. It adds up what the text lacks of the frequent words, and of all the
        known words that it should have."""
        return self._distance(self._ranks(text)) if len(text) >= _SHORTEST_TEXT else 0.0

    def adjusted(self, nbest: NBest, task: Task, text: Corpus) -> NBest:
        """The same answers, with the confidence that they deserve in this text."""
        if len(text) < _SHORTEST_TEXT or not (distance := self._distance(ranks := self._ranks(text))):
            return nbest
        before, power = nbest.confidence.clip(1e-6, 1 - 1e-6), 1 - _FLATTENING * distance
        after = before**power / (before**power + (1 - before) ** power)
        after *= 1 - _USED_OTHERWISE[task.layer] * distance * (ranks < len(self.forms))
        # The runners-up share what is left.
        probabilities = nbest.probabilities * ((1 - after) / (1 - before)).clip(max=1)[:, None]
        probabilities[:, 0] = after
        return replace(nbest, probabilities=probabilities)

    def _ranks(self, text: Corpus) -> Array:
        """Each word's index in `forms`, or their number if it is unknown."""
        return self._table.rows(keys_of([form.lower() for form in text.forms.vocabulary])).take(text.forms.codes)

    def _distance(self, ranks: Array) -> float:
        expected, words = self.frequent, len(ranks)
        found = np.bincount(ranks[ranks < len(expected)], minlength=len(expected)) / words
        # By chance alone, a frequency falls short by 0.4 standard deviations on average.
        by_chance = 0.4 * np.sqrt(expected * (1 / self.words + 1 / words))
        frequent_missing = ((expected - found).clip(0) - by_chance).sum() / expected.sum()
        known_missing = max(np.mean(ranks == len(self.forms)) - self.oov_rate, 0) / max(1 - self.oov_rate, 0.01)
        return float(np.clip(frequent_missing + known_missing - _SAME_DOMAIN, 0, 1))

    @cached_property
    def _table(self) -> HashTable:
        return HashTable.of(self.forms)
