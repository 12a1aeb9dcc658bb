"""Capitals that tell nothing about a word: those of a sentence's start, and those of a heading."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import compress, filterfalse

import numpy as np

from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.arrays import Array

DOT_ABOVE = "\u0307"
"""`"İ".lower()` leaves this after the i."""
_MIN_TURKIC_SHARE = 0.01  # of the forms with an i; a few Turkish names do not reach it
_LONGEST_SUFFIX = 4
_SMOOTHING = 3  # how many forms the estimate from the next shorter suffix is worth
_MAX_EXAMPLES = 20_000


def lower(form: str, is_turkic: bool = False) -> str:
    """In small letters. The Turkic alphabets pair I with the dotless i, and İ with i."""
    return (form.replace("I", "ı") if is_turkic else form).replace("İ", "i").lower()


def upper(form: str, is_turkic: bool = False) -> str:
    """In capitals."""
    return (form.replace("i", "İ") if is_turkic else form).upper()


def with_first_capital(form: str, is_turkic: bool = False) -> str:
    """The other letters stay as they are."""
    return upper(form[:1], is_turkic) + form[1:]


def has_turkic_i(forms: Sequence[str]) -> bool:
    """Whether more of the forms show a dotless i or an İ than show that I is the capital of i."""
    turkic = sum("ı" in form or "İ" in form for form in filterfalse(str.isascii, forms))
    if not turkic or turkic < _MIN_TURKIC_SHARE * sum("i" in form for form in forms):
        return False
    known = set(forms)
    return turkic > sum("I" in form and form.lower() in known for form in forms)


def with_right_dots(lemma: str, form: str, is_turkic: bool) -> str:
    """Mend a lemma whose letter case was changed by rules that know no İ and no dotless i."""
    if "İ" in form and DOT_ABOVE not in form:
        lemma = lemma.replace("I" + DOT_ABOVE, "İ").replace(DOT_ABOVE, "") or form
    if not is_turkic:
        return lemma
    letters = list(lemma)
    for at, (in_form, in_lemma) in enumerate(zip(form, lemma, strict=False)):
        if in_form in "iİıI" and in_lemma in "iİıI" and (in_form.isupper() or in_lemma.isupper()):
            letters[at] = (upper if in_lemma.isupper() else lower)(in_form, True)
        elif in_form.lower() != in_lemma.lower():  # the stem ends here
            break
    return "".join(letters)


def first_words(text: Corpus) -> Array:
    """For each word, whether it is its sentence's first that has a letter: quotation marks and numbers may precede."""
    has_letter = np.array([form.isalpha() or any(map(str.isalpha, form)) for form in text.forms.vocabulary], bool)
    words = np.flatnonzero(has_letter[text.forms.codes])
    firsts = np.searchsorted(words, text.offsets[:-1])
    is_first = np.zeros(len(text), bool)
    is_first[words[firsts[firsts < len(words)]]] = True
    return is_first


@dataclass(frozen=True)
class CapitalGuesser:
    """Guesses from a new word's suffix whether it has a capital of its own, as a name or a German noun has."""

    by_suffix: dict[str, bool]
    """The longest suffix decides. One that agrees with the next shorter is left out."""

    @classmethod
    def of(cls, forms: Sequence[str], has_capital: Sequence[bool], prior: float | None = None) -> "CapitalGuesser":
        """Learn from distinct forms. `prior` is the share of capitals among the words that it will be asked about,
        if that is not the same as among these."""
        endings = [lower(form)[-_LONGEST_SUFFIX:] for form in forms[-_MAX_EXAMPLES:]]
        capitalised = list(compress(endings, has_capital[-_MAX_EXAMPLES:]))
        overall = (len(capitalised) + 0.5) / (len(endings) + 1)
        prior = overall if prior is None else prior
        # The share at which Bayes' rule, with that prior, gives even odds.
        threshold = overall * (1 - prior) / (overall * (1 - prior) + (1 - overall) * prior)
        shares, by_suffix = {"": overall}, {"": prior > 0.5}
        for length in range(1, _LONGEST_SUFFIX + 1):
            capitals = _count_suffixes(capitalised, length)
            for suffix, count in _count_suffixes(endings, length).items():
                shorter = shares[suffix[1:]]
                shares[suffix] = (capitals[suffix] + _SMOOTHING * shorter) / (count + _SMOOTHING)
                if (shares[suffix] > threshold) != (shorter > threshold):
                    by_suffix[suffix] = shares[suffix] > threshold
        return cls(by_suffix)

    @classmethod
    def for_lemmas(cls, corpus: Corpus, lemmas: Sequence[str]) -> "CapitalGuesser":
        """Whether the lemma of a sentence's first word keeps the capital. `lemmas` has one for each distinct form."""
        forms = corpus.forms.vocabulary
        has_capital = [lemma[0].isupper() for lemma in lemmas]
        if not any(has_capital):
            return cls({"": False})
        # New words are like those that occur once, in whatever letter case.
        folded = corpus.forms.map(lower)
        rare = corpus.forms.codes[first_words(corpus) & (folded.counts[folded.codes] == 1)]
        kept = [has_capital[code] for code in rare.tolist() if forms[code].istitle()]
        return cls.of(forms, has_capital, (sum(kept) + 0.5) / (len(kept) + 1) if kept else None)

    def has_capital(self, form: str) -> bool:
        """The guess for a form in any letter case."""
        ending = lower(form)[-_LONGEST_SUFFIX:]
        suffixes = (ending[start:] for start in range(len(ending) + 1))
        return next(self.by_suffix[suffix] for suffix in suffixes if suffix in self.by_suffix)

    def without_first_capitals(self, text: Corpus, known: Container[str]) -> Column:
        """The forms, in small letters where a new one seems to have its capital only from beginning a sentence."""
        forms = text.forms
        small = {
            code: form.lower()  # the trainer mends the dots of a Turkish lemma
            for code, form in enumerate(forms.vocabulary)
            if form[0].isupper() and form[1:].islower() and form not in known and not self.has_capital(form)
        }
        if not small:
            return forms
        recoded = np.arange(len(forms.vocabulary))
        recoded[list(small)] = len(forms.vocabulary) + np.arange(len(small))
        codes = np.where(first_words(text), recoded[forms.codes], forms.codes)
        return Column.coded(codes, [*forms.vocabulary, *small.values()])


def _count_suffixes(forms: Sequence[str], length: int) -> Counter[str]:
    return Counter([form[-length:] for form in forms if len(form) >= length])
