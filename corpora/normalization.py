"""Respells a text as the training data would have it, so that no model takes a known word for a new one.

The trainer does this for every system. Only the model sees the respelled forms. A form that training has is left
alone, except in a heading in capitals.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalkit.corpora import casing, punctuation
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.shapes import is_numeral
from evalkit.support import typography
from evalkit.support.arrays import Array


def _any_of(*characters: str) -> re.Pattern[str]:
    return re.compile(f"[{re.escape(''.join(characters))}]")


_LOOK_ALIKES = (typography.APOSTROPHES, typography.QUOTATION_MARKS, typography.HYPHENS)
_PLAIN = {mark: marks[0] for marks in _LOOK_ALIKES for mark in marks} | dict.fromkeys(typography.JOINERS, "")
_LOOK_ALIKE = _any_of(*_PLAIN)
_INVISIBLE = _any_of(typography.INVISIBLE)
_BRACKET = _any_of(typography.EDITORIAL_BRACKETS)
_VARIABLE = _any_of(*_PLAIN, typography.INVISIBLE, typography.COMBINING_ELISION_MARKS)
_GREEK = re.compile("[\u0370-\u03ff\u1f00-\u1fff]")
_ACCENT = re.compile("[\u0300-\u036f]")
_BETWEEN = "\0"  # readers refuse it, so no form holds it

_MIN_LETTERS = 4  # of a lone word in capitals; shorter ones are mostly acronyms
_MIN_RUN = 3  # words in capitals that make a heading inside a sentence
_N_RARE = 8000  # forms that teach which new words of a heading have a capital; more would delay the first answer


@dataclass(frozen=True)
class Normalizer:
    """How the training data spells its words. The tables are built when a text first needs them."""

    forms: Sequence[str]
    """The most frequent first. A sentence's first word is not counted, since its capital tells nothing."""
    n_inner: int
    """How many of the forms occur elsewhere than as a first word."""
    is_turkic: bool
    starts_with_capitals: bool = True
    stand_ins: dict[str, str] = field(default_factory=dict)
    """For each kind of punctuation, the known mark that a model sees in place of a new one."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Normalizer":
        """Learn from the forms of the training data."""
        forms, is_first = corpus.forms, casing.first_words(corpus)
        inner = np.bincount(forms.codes[~is_first], minlength=len(forms.vocabulary))
        by_frequency = [forms.vocabulary[code] for code in np.lexsort((-forms.counts, -inner)).tolist()]
        firsts = forms.take(np.flatnonzero(is_first))
        return cls(
            by_frequency,
            n_inner=int(np.count_nonzero(inner)),
            is_turkic=casing.has_turkic_i(by_frequency),
            starts_with_capitals=bool(2 * firsts.where(lambda form: form[0].isupper()).sum() > len(firsts)),
            stand_ins=punctuation.stand_ins(corpus),
        )

    def apply(self, text: Corpus) -> "Normalized":
        """The text as a model should see it."""
        if self.known.issuperset(text.forms.vocabulary):
            return Normalized(self, text, text)
        seen, hidden = self._with_known_marks(self._respelled(text))
        return Normalized(self, text, seen, hidden)

    def knows(self, text: Corpus) -> Array:
        """For each word, whether training has it, in this spelling or in another."""
        return self._respelled(text).forms.where(self._find)

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.forms)

    def _respelled(self, text: Corpus) -> Corpus:
        new = [form for form in text.forms.vocabulary if form not in self.known]
        changes = {form: self._retyped(form) for form in new}
        if any(form != retyped for form, retyped in changes.items()):
            text = text.with_columns(form=text.forms.map(lambda form: changes.get(form, form)))
            new = [form for form in text.forms.vocabulary if form not in self.known]
        if self._only_case:
            return text.with_columns(form=text.forms.map(self._in_only_case)) if new else text
        if any(map(str.isupper, new)):
            text = self._without_headings(text)
        # Most sentences need no change, and `model.tag` may be called for each.
        initial = {form: found for form in new if form[:1].isupper() and (found := self._without_capital(form))}
        if initial:
            words = casing.first_words(text) & text.forms.where(initial.__contains__)
            text = _replaced(text, words, initial.__getitem__)
        return text

    # Invisible characters, brackets and look-alikes

    def _retyped(self, form: str) -> str:
        """A new form without what hides it, and with the apostrophes and hyphens of the training data."""
        if not _VARIABLE.search(form) and not _BRACKET.search(form):
            return self._by_plain_spelling.get(form, form)  # it may be training that has the invisible character
        visible = _visible(form)
        if len(visible) == 1 and visible in typography.QUOTATION_MARKS:
            return visible  # its stand-in depends on whether it opens or closes
        if found := self._find(visible):
            return found
        if not any(map(str.isalnum, visible)):
            return visible if punctuation.kind_of(visible) else form  # an emoji needs its joiners
        bare = unicodedata.normalize("NFC", _BRACKET.sub("", visible))
        if _is_word(bare):
            visible = bare
        return self._find(visible) or typography.with_plain_elision(visible).translate(self._usual_marks)

    def _find(self, form: str) -> str | None:
        if form in self.known:
            return form
        return self._by_plain_spelling.get(plain := _plain(form)) or (plain if plain in self.known else None)

    @cached_property
    def _by_plain_spelling(self) -> dict[str, str]:
        return {_plain(form): form for form in reversed(self.forms) if _VARIABLE.search(form)}

    @cached_property
    def _usual_marks(self) -> dict[int, str]:
        """For each look-alike that no word in training has, the commonest that one has."""
        words = (form for form in self._by_plain_spelling.values() if any(map(str.isalpha, form)))
        counts = Counter(_LOOK_ALIKE.findall("".join(words)))
        usual = {mark: max(marks, key=counts.__getitem__) for marks in _LOOK_ALIKES for mark in marks}
        usual |= dict.fromkeys(typography.JOINERS, "")
        return {ord(mark): other for mark, other in usual.items() if not counts[mark]}

    # Letter case

    @cached_property
    def _only_case(self) -> Callable[[str, bool], str] | None:
        """The change to small letters or to capitals, if training has nothing else."""
        if all(form == form.lower() for form in self.forms):
            return casing.lower if any(map(str.islower, self.forms)) else None
        return casing.upper if all(form == form.upper() for form in self.forms) else None

    def _in_only_case(self, form: str) -> str:
        assert self._only_case
        changed = self._only_case(form, self.is_turkic)
        if changed == form:
            return form
        return self._find(changed) or self._by_capitals.get(self._in_capitals(form)) or changed

    def _without_capital(self, form: str) -> str | None:
        """The known word that this is at a sentence's start, if any."""
        if len(form) > 1 and form.isupper():
            return None
        small = casing.lower(form[0], self.is_turkic) + form[1:]
        return small if small in self.known else None if form.isalpha() else self._find(small)

    def _without_headings(self, text: Corpus) -> Corpus:
        """Words in capitals as running text would have them."""
        forms = text.forms
        lone = {
            form: self._usual_spelling(form)
            for form in forms.vocabulary
            if form.isupper() and form not in self.known and len(form) > 1
        }
        in_heading = _headings(text, forms.where(lone.__contains__), forms.where(lone.get))
        words = in_heading | forms.where(lambda form: len(form) >= _MIN_LETTERS and lone.get(form))
        if not words.any():
            return text
        indices = np.flatnonzero(words)
        respelled = forms.take(indices).map(lambda form: self._usual_spelling(form) or self._guessed_spelling(form))
        if self.starts_with_capitals:
            firsts = np.flatnonzero(casing.first_words(text)[indices])
            respelled = _put(respelled, firsts, respelled.take(firsts).map(self._at_start))
        return text.with_columns(form=_put(forms, indices, respelled))

    def _usual_spelling(self, capitals: str) -> str | None:
        key = self._in_capitals(capitals)
        small = casing.lower(capitals, self.is_turkic)
        has_accents = key != capitals  # which tell more than the key does
        return small if has_accents and small in self.known else self._by_capitals.get(key)

    def _guessed_spelling(self, capitals: str) -> str:
        if is_numeral(capitals) or not _is_word(capitals):
            return capitals
        small = casing.lower(capitals, self.is_turkic)
        return casing.with_first_capital(small, self.is_turkic) if self._guesser.has_capital(small) else small

    def _at_start(self, form: str) -> str:
        capitalised = casing.with_first_capital(form, self.is_turkic)
        return capitalised if capitalised in self.known or form not in self.known else form

    def _in_capitals(self, text: str) -> str:
        """What all the spellings of a word have in common. Greek capitals go without accents."""
        text = casing.upper(_LOOK_ALIKE.sub(lambda found: _PLAIN[found[0]], text), self.is_turkic).replace("ẞ", "SS")
        if self._is_greek:
            text = _ACCENT.sub("", unicodedata.normalize("NFD", text))
        return text if self.is_turkic else text.replace("İ", "I")

    @cached_property
    def _is_greek(self) -> bool:
        frequent = self.forms[:100]
        return 2 * sum(bool(_GREEK.match(form)) for form in frequent) > len(frequent)

    @cached_property
    def _by_capitals(self) -> dict[str, str]:
        keys = self._in_capitals(_BETWEEN.join(self.forms)).split(_BETWEEN)  # far quicker than one by one
        return dict(zip(reversed(keys), reversed(self.forms), strict=True))

    @cached_property
    def _guesser(self) -> casing.CapitalGuesser:
        words = [form for form in self.forms[: self.n_inner][-_N_RARE:] if form.isalpha()]
        return casing.CapitalGuesser.of(words, [form[0].isupper() for form in words])

    # Punctuation

    def _with_known_marks(self, text: Corpus) -> tuple[Corpus, Array | None]:
        """The text with a stand-in for each new mark, and a mask of the marks that have none, if there are any."""
        new = (form for form in text.forms.vocabulary if form not in self.known)
        kinds = {form: kind for form in new if not form.isalnum() and (kind := punctuation.kind_of(form))}
        if not kinds:
            return text, None
        is_new = text.forms.where(kinds.__contains__)
        hidden = text.forms.where(lambda form: form in kinds and kinds[form] not in self.stand_ins)
        seen = _replaced(text, is_new & ~hidden, lambda form: self._stand_in(form, kinds[form]))
        opening, closing = (self.stand_ins.get(kind, "") for kind in punctuation.QUOTES)
        if opening and closing and opening != closing:
            quotes = np.flatnonzero(text.forms.where(lambda form: kinds.get(form) in punctuation.QUOTES))
            closes = punctuation.closes_quotation(text, quotes)
            seen = seen.with_columns(
                form=_put(seen.forms, quotes, Column.coded(closes.astype(int), [opening, closing]))
            )
        return seen, hidden if hidden.any() else None

    def _stand_in(self, form: str, kind: punctuation.Kind) -> str:
        """A row of marks, such as `?!?` or `*****`, is most like its first."""
        is_like_first = form[0] in self.known and kind in (punctuation.Kind.FINAL, punctuation.Kind.OTHER)
        return form[0] if is_like_first else self.stand_ins[kind]


@dataclass(frozen=True)
class Normalized:
    """A text in both its spellings, and the way back from a model's answers."""

    normalizer: Normalizer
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
        return NBest(_put(nbest.values.take(_cells(rows, width)), _cells(hidden, width), answers), probabilities)

    def _mended_lemmas(self, nbest: NBest, constant: str | None) -> NBest:
        """A new mark's lemma is not its stand-in, and no change of letter case loses or adds the dot of an i."""
        normalizer, original, seen = self.normalizer, self.original.forms, self.respelled.forms
        width = nbest.probabilities.shape[1]

        def mend(nbest: NBest, forms: Column, wanted: set[str], change: Callable[[str, str], str]) -> NBest:
            if not wanted:
                return nbest
            words = np.flatnonzero(forms.where(wanted.__contains__))
            cells = _cells(words, width)
            lemmas = nbest.values.take(cells).zip(forms.take(words.repeat(width)), change)
            return NBest(_put(nbest.values, cells, lemmas), nbest.probabilities)

        def own_lemma(lemma: str, form: str) -> str:
            is_a_mark = lemma != constant and punctuation.kind_of(lemma)
            return _visible(form) if is_a_mark else lemma

        def right_dots(lemma: str, form: str) -> str:
            return casing.with_right_dots(lemma, form, normalizer.is_turkic and form not in normalizer.known)

        if seen is not original:
            new = (form for form in original.vocabulary if form not in normalizer.known and not form.isalnum())
            nbest = mend(nbest, original, {form for form in new if punctuation.kind_of(_visible(form))}, own_lemma)
        with_i = {form for form in seen.vocabulary if "İ" in form}
        if normalizer.is_turkic:
            with_i |= {form for form in seen.vocabulary if "I" in form or form.startswith("i")}
        return mend(nbest, seen, with_i, right_dots)


def known_words(forms: Sequence[str]) -> Callable[[Corpus], Array]:
    """Given the training data's forms, a function that says for each word of a text whether it is one of them, if only
    in another spelling. Keep the function: it builds its tables once."""
    return Normalizer(forms, len(forms), casing.has_turkic_i(forms)).knows


def annotated_words(corpus: Corpus) -> Corpus:
    """The forms that a model learns from: those with annotation in any layer."""
    layers = [column.annotated for name, column in corpus.columns.items() if name != "form"]
    is_annotated = np.any(layers, 0)
    if is_annotated.all() or not is_annotated.any():
        return corpus.only()
    words = np.flatnonzero(is_annotated)
    return Corpus({"form": corpus.forms.take(words)}, np.unique(np.searchsorted(words, corpus.offsets)))


def _visible(form: str) -> str:
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", form)) or form


def _plain(form: str) -> str:
    """The same for all the spellings that differ only in look-alikes and in what cannot be seen."""
    return _LOOK_ALIKE.sub(lambda found: _PLAIN[found[0]], typography.with_plain_elision(_visible(form)))


def _is_word(form: str) -> bool:
    """Letters, perhaps with accents, apostrophes and hyphens; unlike a formula or an address."""
    letters = _LOOK_ALIKE.sub("", form)
    return bool(letters) and all(unicodedata.category(character)[0] in "LM" for character in letters)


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


def _cells(rows: Array, width: int) -> Array:
    """Where these words' rows lie in the values of an n-best list."""
    return (rows[:, None] * width + np.arange(width)).ravel()


def _put(column: Column, indices: Array, values: Column) -> Column:
    """The column with other values at these indices."""
    codes = column.codes.copy()
    codes[indices] = values.codes + len(column.vocabulary)
    return Column.coded(codes, column.vocabulary + values.vocabulary)


def _replaced(text: Corpus, words: Array, respell: Callable[[str], str]) -> Corpus:
    """The text with the words of this mask respelled, once for each distinct form."""
    indices = np.flatnonzero(words)
    if not len(indices):
        return text
    return text.with_columns(form=_put(text.forms, indices, text.forms.take(indices).map(respell)))
