"""Gives new words the letter case that the training data would have: in headings, and at a sentence's start."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalkit.corpora import casing
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.normalization.look_alikes import KnownForms, is_word, with_plain_marks
from evalkit.corpora.shapes import is_numeral
from evalkit.support.arrays import Array

_GREEK = re.compile("[\u0370-\u03ff\u1f00-\u1fff]")
_ACCENT = re.compile("[\u0300-\u036f]")
_BETWEEN = "\0"  # readers refuse it, so no form holds it

_MIN_LETTERS = 4  # of a lone word in capitals; shorter ones are mostly acronyms
_MIN_RUN = 3  # words in capitals that make a heading inside a sentence
_N_RARE = 8000  # forms that teach which new words of a heading have a capital


@dataclass(frozen=True)
class LetterCase:
    """How the training data uses capitals. `Normalizer` explains the fields."""

    training: KnownForms
    n_inner: int
    is_turkic: bool
    starts_with_capitals: bool
    guesser: casing.CapitalGuesser | None

    def apply(self, text: Corpus) -> Corpus:
        """The text in the letter case of the training data."""
        new = self.training.new(text.forms.vocabulary)
        if self._only_case:
            return text.with_columns(form=text.forms.map(self._in_only_case)) if new else text
        if any(map(str.isupper, new)):
            text = self._without_headings(text)
        # Most sentences need no change, and `model.tag` may be called for each.
        initial = {form: found for form in new if form[:1].isupper() and (found := self._without_capital(form))}
        if initial:
            words = casing.first_words(text) & text.forms.where(initial.__contains__)
            text = text.with_columns(form=text.forms.map_where(words, initial.__getitem__))
        return text

    @property
    def has_only_capitals(self) -> bool:
        return self._only_case is casing.upper

    @cached_property
    def _only_case(self) -> Callable[[str, bool], str] | None:
        """The change to small letters or to capitals, if training has nothing else."""
        if all(form == form.lower() for form in self.training.forms):
            return casing.lower if any(map(str.islower, self.training.forms)) else None
        return casing.upper if all(form == form.upper() for form in self.training.forms) else None

    def _in_only_case(self, form: str) -> str:
        assert self._only_case
        changed = self._only_case(form, self.is_turkic)
        if changed == form:
            return form
        return self.training.find(changed) or self._by_capitals.get(self._in_capitals(form)) or changed

    def _without_capital(self, form: str) -> str | None:
        """The known word that this is at a sentence's start, if any."""
        if len(form) > 1 and form.isupper():
            return None
        small = casing.lower(form[0], self.is_turkic) + form[1:]
        return small if small in self.training.known else None if form.isalpha() else self.training.find(small)

    def _without_headings(self, text: Corpus) -> Corpus:
        """Words in capitals as running text would have them."""
        forms = text.forms
        lone = {
            form: self._usual_spelling(form)
            for form in forms.vocabulary
            if form.isupper() and form not in self.training.known and len(form) > 1
        }
        in_heading = _headings(text, forms.where(lone.__contains__), forms.where(lone.get))
        words = in_heading | forms.where(lambda form: len(form) >= _MIN_LETTERS and lone.get(form))
        if not words.any():
            return text
        indices = np.flatnonzero(words)
        respelled = forms.take(indices).map(lambda form: self._usual_spelling(form) or self._guessed_spelling(form))
        if self.starts_with_capitals:
            firsts = np.flatnonzero(casing.first_words(text)[indices])
            respelled = respelled.put(firsts, respelled.take(firsts).map(self._at_start))
        return text.with_columns(form=forms.put(indices, respelled))

    def _usual_spelling(self, capitals: str) -> str | None:
        key = self._in_capitals(capitals)
        small = casing.lower(capitals, self.is_turkic)
        has_accents = key != capitals  # which tell more than the key does
        return small if has_accents and small in self.training.known else self._by_capitals.get(key)

    def _guessed_spelling(self, capitals: str) -> str:
        if is_numeral(capitals) or not is_word(capitals):
            return capitals
        small = casing.lower(capitals, self.is_turkic)
        return casing.with_first_capital(small, self.is_turkic) if self._guesser.has_capital(small) else small

    def _at_start(self, form: str) -> str:
        capitalised = casing.with_first_capital(form, self.is_turkic)
        return capitalised if capitalised in self.training.known or form not in self.training.known else form

    def _in_capitals(self, text: str) -> str:
        """What all the spellings of a word have in common. Greek capitals go without accents."""
        text = casing.upper(with_plain_marks(text), self.is_turkic).replace("ẞ", "SS")
        if self._is_greek:
            text = _ACCENT.sub("", unicodedata.normalize("NFD", text))
        return text if self.is_turkic else text.replace("İ", "I")

    @cached_property
    def _is_greek(self) -> bool:
        frequent = self.training.forms[:100]
        return 2 * sum(bool(_GREEK.match(form)) for form in frequent) > len(frequent)

    @cached_property
    def _by_capitals(self) -> dict[str, str]:
        keys = self._in_capitals(_BETWEEN.join(self.training.forms)).split(_BETWEEN)  # far quicker than one by one
        return dict(zip(reversed(keys), reversed(self.training.forms), strict=True))

    @cached_property
    def _guesser(self) -> casing.CapitalGuesser:
        return self.guesser or capital_guesser(self.training.forms[: self.n_inner])


def capital_guesser(inner: Sequence[str]) -> casing.CapitalGuesser:
    """From the forms that occur inside sentences, the most frequent first."""
    words = [form for form in inner[-_N_RARE:] if form.isalpha()]
    return casing.CapitalGuesser.of(words, [form[0].isupper() for form in words])


def _headings(text: Corpus, is_new: Array, is_hidden_word: Array) -> Array:
    """For each word, whether it is in a run of capitals that is more than a few acronyms: a whole sentence with a new
    form, or a longer run inside one in which the capitals hide a known word. Numbers and marks do not end a run."""
    words = np.flatnonzero(text.forms.where(lambda form: form.lower() != form.upper()))
    is_upper, sentences = text.forms.where(str.isupper)[words], text.sentence_of[words]
    runs = np.cumsum((np.diff(sentences, prepend=-1) != 0) | np.diff(is_upper, prepend=False)) - 1

    def in_run(mask: Array) -> Array:
        return np.bincount(runs, mask)[runs]

    sizes = in_run(is_upper)
    is_sentence = (sizes > 1) & (sizes == np.bincount(sentences)[sentences]) & (in_run(is_new[words]) > 0)
    in_heading = np.zeros(len(text), bool)
    in_heading[words] = is_sentence | ((sizes >= _MIN_RUN) & (in_run(is_hidden_word[words]) > 0))
    return in_heading
