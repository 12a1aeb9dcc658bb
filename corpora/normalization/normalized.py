"""The way back from a model's answers for a respelled text to answers for the original."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalkit.corpora import casing, punctuation
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.normalization.look_alikes import visible_part
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class Normalized:
    """A text in both its spellings."""

    known: frozenset[str]
    """The forms of the training data."""
    is_turkic: bool
    original: Corpus
    respelled: Corpus
    hidden: Array | None = None
    """The punctuation that is kept from the model, which has learned nothing like it."""

    @cached_property
    def _shown(self) -> Array:
        """The words that the model sees. It is never given an empty text."""
        assert self.hidden is not None
        return np.flatnonzero(~self.hidden) if not self.hidden.all() else np.zeros(1, np.int64)

    @property
    def seen(self) -> Corpus:
        """What the model gets."""
        if self.hidden is None:
            return self.respelled
        offsets = np.unique(np.searchsorted(self._shown, self.respelled.offsets))
        return Corpus({"form": self.respelled.forms.take(self._shown)}, offsets)

    def restore(self, nbest: NBest, layer: str, usual: Mapping[str, str]) -> NBest:
        """The answers for the original words, from those for `seen`. `usual` is from `punctuation.usual_answers`."""
        if self.hidden is not None:
            nbest = self._with_hidden(nbest, np.flatnonzero(self.hidden), usual.get(layer))
        return self._mended_lemmas(nbest, usual.get(layer)) if layer == "lemma" else nbest

    def _with_hidden(self, nbest: NBest, hidden: Array, answer: str | None) -> NBest:
        width = nbest.probabilities.shape[1]
        rows = np.zeros(len(self.original), np.int64)
        rows[self._shown] = np.arange(len(self._shown))
        probabilities = nbest.probabilities[rows]
        probabilities[hidden] = np.arange(width) == 0
        answers = self.respelled.forms.take(hidden.repeat(width)).map(lambda form: answer or form)
        return NBest(nbest.values.take(_cells(rows, width)).put(_cells(hidden, width), answers), probabilities)

    def _mended_lemmas(self, nbest: NBest, constant: str | None) -> NBest:
        """A new mark's lemma is not its stand-in, and no change of letter case loses or adds the dot of an i."""
        original, seen = self.original.forms, self.respelled.forms
        width = nbest.probabilities.shape[1]

        def mend(nbest: NBest, forms: Column, wanted: set[str], change: Callable[[str, str], str]) -> NBest:
            if not wanted:
                return nbest
            words = np.flatnonzero(forms.where(wanted.__contains__))
            cells = _cells(words, width)
            lemmas = nbest.values.take(cells).zip(forms.take(words.repeat(width)), change)
            return NBest(nbest.values.put(cells, lemmas), nbest.probabilities)

        def own_lemma(lemma: str, form: str) -> str:
            is_a_mark = lemma != constant and punctuation.kind_of(lemma)
            return visible_part(form) if is_a_mark else lemma

        def right_dots(lemma: str, form: str) -> str:
            return casing.with_right_dots(lemma, form, self.is_turkic and form not in self.known)

        if seen is not original:
            new = (form for form in original.vocabulary if form not in self.known and not form.isalnum())
            nbest = mend(nbest, original, {form for form in new if punctuation.kind_of(visible_part(form))}, own_lemma)
        with_i = {form for form in seen.vocabulary if "İ" in form}
        if self.is_turkic:
            with_i |= {form for form in seen.vocabulary if "I" in form or form.startswith("i")}
        return mend(nbest, seen, with_i, right_dots)


def _cells(rows: Array, width: int) -> Array:
    """Where these words' rows lie in the values of an n-best list."""
    return (rows[:, None] * width + np.arange(width)).ravel()
