"""Compares a corrected file with what `evalkit select` wrote.

A part without changes may just be right. So it counts as uncorrected only if the model expected many errors there.
"""

from functools import cached_property

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.passages import NOWHERE, Passages
from evalkit.corpora.sentence import FIELDS
from evalkit.corpora.uncorrected.samples import Sample
from evalkit.support.arrays import Array

_LEAST_CHANGES = 30  # words; fewer do not show how someone works
_LEAST_ERRORS = 30  # expected ones; so many, since a model can be much better than it thinks
_POS_SHARE = 1 / 4  # of the errors in joint tags; the others are only in the features
_TOO_FEW = 1 / 10  # changes for each expected error


class Comparison:
    """A file beside the sample that it began as."""

    def __init__(self, file: Corpus, sample: Sample) -> None:
        origins = Passages(sample.corpus).origins(file)
        self._file, self.is_found = file, origins != NOWHERE
        self._is_marked = sample.is_marked[origins]
        self._is_changed: dict[str, Array] = {}
        self._doubts: dict[str, Array] = {}
        for name in FIELDS[1:]:
            confidence = sample.confidence.get("lemma" if name == "lemma" else "tag")
            if name in file and name in sample.corpus and confidence is not None:
                self._is_changed[name] = self.is_found & ~file[name].equals(sample.corpus[name].take(origins))
                self._doubts[name] = self.is_found * (1 - confidence[origins])
        # The doubt is about the joint tag. If someone has worked on that, the POS alone may well need no change.
        pos = "upos" if "upos" in self._doubts else "xpos"
        has_tag_changes = any(np.any(self._is_changed.get(name, False)) for name in (pos, "feats"))
        if pos in self._doubts and "feats" in sample.corpus and has_tag_changes:
            self._doubts[pos] *= _POS_SHARE
        self.n_changed = int(np.any(list(self._is_changed.values()), axis=0).sum())

    @cached_property
    def stops(self) -> dict[str, int]:
        """For each field that is not corrected to the end, the word from which it is not."""
        if 0 < self.n_changed < _LEAST_CHANGES:
            return {}
        reached = {name: self._after_last_change(name) for name in self._is_changed}
        furthest, stops = max(reached.values(), default=0), {}
        if any(self._is_passed_over(name, furthest, len(self._file)) for name in reached):
            stops = dict.fromkeys(reached, furthest)
        return stops | {name: word for name, word in reached.items() if self._is_passed_over(name, word, furthest)}

    def hardly_corrected(self) -> list[str]:
        """The fields that have far too few changes before their stop: in one half, or among the unmarked words."""
        words, fields = np.arange(len(self._file)), []
        for name in self._is_changed:
            end = self.stops.get(name, len(words))
            groups = (2 * words < end, 2 * words >= end, ~self._is_marked)
            if any(self._has_too_few_changes(name, group & (words < end)) for group in groups):
                fields.append(name)
        return fields

    def _has_too_few_changes(self, name: str, among: Array) -> bool:
        expected = self._doubts[name][among].sum()
        return bool(expected >= _LEAST_ERRORS and self._is_changed[name][among].sum() < _TOO_FEW * expected)

    def _after_last_change(self, name: str) -> int:
        """The first word of the next sentence."""
        changed = self._file.sentence_of[self._is_changed[name]]
        return int(self._file.offsets[changed[-1] + 1]) if len(changed) else 0

    def _is_passed_over(self, name: str, start: int, end: int) -> bool:
        """Whether these words, which have no change, would have many. The changes before them show if the model is
        better than it thinks."""
        changes, doubts = self._is_changed[name][:start].sum(), self._doubts[name]
        rate = changes / max(changes, doubts[:start].sum()) if changes else 1
        return bool(rate * doubts[start:end].sum() >= _LEAST_ERRORS)
