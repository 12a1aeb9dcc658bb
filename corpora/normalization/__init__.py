"""Respells a text as the training data would have it, so that no model takes a known word for a new one.

The trainer does this for every system. Only the model sees the respelled forms. A form that training has is left
alone, except in a heading in capitals.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from weakref import WeakKeyDictionary

import numpy as np

from evalkit.corpora import casing, punctuation
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.normalization.letter_case import LetterCase, capital_guesser
from evalkit.corpora.normalization.look_alikes import KnownForms
from evalkit.corpora.normalization.marks import with_known_marks
from evalkit.corpora.normalization.normalized import Normalized
from evalkit.support.arrays import Array

_Changes = tuple[Array, Column]
"""The words of a text that may be respelled, and their forms after that."""


@dataclass(frozen=True)
class Normalizer:
    """How the training data spells its words."""

    forms: Sequence[str]
    """The most frequent first. A sentence's first word is not counted, since its capital tells nothing."""
    n_inner: int
    """How many of the forms occur elsewhere than as a first word."""
    is_turkic: bool
    starts_with_capitals: bool = True
    stand_ins: dict[str, str] = field(default_factory=dict)
    """For each kind of punctuation, the known mark that a model sees in place of a new one."""
    guesser: casing.CapitalGuesser | None = None
    """Which new words of a heading have a capital. An older model learns that at its first heading."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Normalizer":
        """Learn from the forms of the training data."""
        forms, is_first = corpus.forms, casing.first_words(corpus)
        inner = np.bincount(forms.codes[~is_first], minlength=len(forms.vocabulary))
        by_frequency = [forms.vocabulary[code] for code in np.lexsort((-forms.counts, -inner)).tolist()]
        firsts, n_inner = forms.take(np.flatnonzero(is_first)), int(np.count_nonzero(inner))
        return cls(
            by_frequency,
            n_inner=n_inner,
            is_turkic=casing.has_turkic_i(by_frequency),
            starts_with_capitals=bool(2 * firsts.where(lambda form: form[0].isupper()).sum() > len(firsts)),
            stand_ins=punctuation.stand_ins(corpus),
            guesser=capital_guesser(by_frequency[:n_inner]),
        )

    def apply(self, text: Corpus) -> Normalized:
        """The text as a model should see it."""
        known = self._training.known
        if known.issuperset(text.forms.vocabulary):
            return Normalized(known, self.is_turkic, text, text)
        respelled = text
        if changes := self._changes(text):
            respelled = text.with_columns(form=text.forms.put(*changes))
        seen, hidden = with_known_marks(respelled, self._training, self.stand_ins)
        return Normalized(known, self.is_turkic, text, seen, hidden)

    def knows(self, text: Corpus) -> Array:
        """For each word, whether training has it, in this spelling or in another."""
        is_known = text.forms.where(self._training.known.__contains__)
        if changes := self._changes(text):
            words, forms = changes
            is_known[words] = forms.where(self._training.find)
        return is_known

    def _changes(self, text: Corpus) -> _Changes | None:
        """Each model of a saved one asks about the same text, and so does the count of unknown words."""
        offsets, changes = self._changes_by_forms.get(text.forms, (None, None))
        if offsets is not text.offsets:
            changes = self._find_changes(text)
            self._changes_by_forms[text.forms] = text.offsets, changes
        return changes

    def _find_changes(self, text: Corpus) -> _Changes | None:
        """Of the usual words it only matters that they are in small letters. So one form stands for them all, and each
        step of the respelling has far fewer forms to look at."""
        forms, only_capitals = text.forms, self._letter_case.has_only_capitals
        unusual = [True] * len(forms.vocabulary) if only_capitals else self._training.unusual(forms.vocabulary)
        if self._training.known.issuperset(compress(forms.vocabulary, unusual)):
            return None
        is_unusual = np.array(unusual).take(forms.codes)
        outline = text.with_columns(form=forms.blanked(~is_unusual, "a"))
        words = np.flatnonzero(is_unusual)
        return words, self._respelled(outline).forms.take(words)

    def _respelled(self, text: Corpus) -> Corpus:
        changes = {form: self._training.retyped(form) for form in self._training.new(text.forms.vocabulary)}
        if any(form != retyped for form, retyped in changes.items()):
            text = text.with_columns(form=text.forms.map(lambda form: changes.get(form, form)))
        return self._letter_case.apply(text)

    @cached_property
    def _changes_by_forms(self) -> WeakKeyDictionary[Column, tuple[Array, _Changes | None]]:
        """With the text's offsets, for as long as the text exists."""
        return WeakKeyDictionary()

    @cached_property
    def _training(self) -> KnownForms:
        return KnownForms(self.forms)

    @cached_property
    def _letter_case(self) -> LetterCase:
        return LetterCase(self._training, self.n_inner, self.is_turkic, self.starts_with_capitals, self.guesser)


def known_words(forms: Sequence[str]) -> Callable[[Corpus], Array]:
    """Given the training data's forms, a function that says for each word of a text whether it is one of them, if only
    in another spelling. Keep the function: it builds its tables once."""
    return Normalizer(forms, len(forms), casing.has_turkic_i(forms)).knows


def annotated_words(corpus: Corpus) -> Corpus:
    """The forms that a model learns from: those with annotation in any layer."""
    is_annotated = corpus.annotated
    if is_annotated.all() or not is_annotated.any():
        return corpus.only()
    words = np.flatnonzero(is_annotated)
    return Corpus({"form": corpus.forms.take(words)}, np.unique(np.searchsorted(words, corpus.offsets)))
