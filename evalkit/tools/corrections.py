"""Carries the annotation of corrected sentences over to the texts that they were taken from."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from evalkit.artifacts.saved_model import Annotation
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.folders import Listing
from evalkit.support.arrays import Array

_RUN = 8  # so many words in a row are the same passage, even if the corrector has mended the tokens around them


@dataclass(frozen=True)
class Corrections:
    """Sentences whose annotation overrules a model's."""

    corpus: Corpus

    @classmethod
    def read(cls, files: Listing) -> "Corrections":
        """As any gold is read."""
        from evalkit.corpora.gold import read_gold  # most tagging does without it

        return cls(read_gold(files).corpus)

    def applied(self, text: Corpus, annotation: Annotation) -> tuple[Annotation, int]:
        """A model's annotation of the text with these corrections, and the number of words that got any."""
        origins = self._origins(text)
        words = np.flatnonzero(origins >= 0)
        fields, confidence = dict(annotation.fields), {name: one.copy() for name, one in annotation.confidence.items()}
        taken = {}  # by field, which of these words have it annotated
        for name in fields:
            values = self.corpus.get(name).take(origins[words])
            taken[name] = values.annotated
            fields[name] = fields[name].put(words[taken[name]], values.take(np.flatnonzero(taken[name])))
        for layer, probabilities in confidence.items():
            is_certain = np.all([taken[name] for name in fields if (name == "lemma") == (layer == "lemma")], axis=0)
            probabilities[words[is_certain]] = 1
        return Annotation(fields, confidence), int(np.any(list(taken.values()), axis=0).sum())

    def _origins(self, text: Corpus) -> Array:
        """For each word of a text, its index in the corrected sentences, or -1."""
        origins, forms = np.full(len(text), -1), text.forms.codes_in(self.corpus.forms.vocabulary).astype(np.int32)
        unknown = np.flatnonzero(forms == len(self.corpus.forms.vocabulary))
        starts = np.arange(len(forms) - _RUN + 1)
        for start in starts[unknown.searchsorted(starts) == unknown.searchsorted(starts + _RUN)].tolist():
            if (origin := self._runs.get(forms[start : start + _RUN].tobytes())) is not None:
                origins[start : start + _RUN] = range(origin, origin + _RUN)
        for start, end in pairwise(
            text.offsets.tolist()
        ):  # a whole sentence says more than a formula that others have too
            if (origin := self._sentences.get(forms[start:end].tobytes())) is not None:
                origins[start:end] = range(origin, origin + end - start)
        return origins

    @cached_property
    def _sentences(self) -> dict[bytes, int]:
        forms = self.corpus.forms.codes
        return {forms[start:end].tobytes(): start for start, end in pairwise(self.corpus.offsets.tolist())}

    @cached_property
    def _runs(self) -> dict[bytes, int]:
        forms = self.corpus.forms.codes
        return {forms[start : start + _RUN].tobytes(): start for start in range(len(forms) - _RUN + 1)}
