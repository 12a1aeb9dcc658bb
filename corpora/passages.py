"""Finds the words of a sample again in the texts that it was drawn from, even after someone has mended it."""

from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.support.arrays import Array

NOWHERE = -1
_RUN = 8  # so many words in a row are the same passage, wherever its sentences end
_LEAST_WORDS, _LEAST_ALIKE = 5, 2 / 3  # for a sentence to count as another with a few words mended

_Words = tuple[int, ...]


class Passages:
    """An index of a sample. Where that has the same words twice, the later place holds."""

    def __init__(self, sample: Corpus) -> None:
        self._vocabulary, self._forms = sample.forms.vocabulary, tuple(sample.forms.codes.tolist())
        spans = list(pairwise(sample.offsets.tolist()))
        self._sentences = {self._forms[start:end]: start for start, end in spans}
        self._runs = {self._forms[start : start + _RUN]: start for start in range(len(sample) - _RUN + 1)}
        self._with_bigram = {bigram: span for span in spans for bigram in pairwise(self._forms[slice(*span)])}

    def origins(self, text: Corpus) -> Array:
        """For each word of a text, its index in the sample, or `NOWHERE`."""
        codes, origins = text.forms.codes_in(self._vocabulary), np.full(len(text), NOWHERE)
        forms, unknown = tuple(codes.tolist()), np.flatnonzero(codes == len(self._vocabulary))
        starts = np.arange(len(forms) - _RUN + 1)
        for start in starts[unknown.searchsorted(starts) == unknown.searchsorted(starts + _RUN)].tolist():
            if (origin := self._runs.get(forms[start : start + _RUN])) is not None:
                origins[start : start + _RUN] = range(origin, origin + _RUN)
        # A sentence says more than a formula that others have too, so it comes last.
        known_shares = 1 - np.diff(unknown.searchsorted(text.offsets)) / text.lengths
        for sentence in np.flatnonzero(known_shares >= _LEAST_ALIKE):
            start, end = text.offsets[sentence : sentence + 2]
            for word, origin, length in self._shared_stretches(forms[start:end]):
                origins[start + word : start + word + length] = range(origin, origin + length)
        return origins

    def _shared_stretches(self, sentence: _Words) -> list[tuple[int, int, int]]:
        """What it shares with the same sentence of the sample, or nearly the same: each start in both, and length."""
        if sentence in self._sentences:
            return [(0, self._sentences[sentence], len(sentence))]
        votes = Counter(filter(None, map(self._with_bigram.get, pairwise(sentence))))
        for (start, end), _ in votes.most_common(1):
            blocks = SequenceMatcher(None, sentence, self._forms[start:end], autojunk=False).get_matching_blocks()
            longer = max(len(sentence), end - start)
            is_alike = sum(block.size for block in blocks) >= _LEAST_ALIKE * longer
            if is_alike and min(len(sentence), end - start) >= _LEAST_WORDS:
                return [(word, start + origin, length) for word, origin, length in blocks]
        return []
