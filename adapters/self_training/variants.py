"""Learns where a text spells words otherwise than the training data: *e* for *ae*, *v* for *u*, *ey* for *ei*."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np
import regex

from evalkit.corpora.corpus import Column, Corpus

Change = tuple[str, str]
"""Letters of the text, and those that the training data has for them."""

_WORD = regex.compile(r"[\p{L}\p{M}]{1,29}")
_MOST_WORDS = 15_000  # of each side, the most frequent
_LEAST_LETTERS = 3  # that a change leaves alone
_LEAST_WORDS = 4
_LEAST_RATIO, _LEAST_SURPRISE = 4, 10  # of a count against chance
_ONE_SIDED = 10  # one side lacks letters if the other has them so many times as often
_LEAST_RATIO_IF_ONE_SIDED = 1.5


@dataclass(frozen=True)
class Variants:
    """The changes that turn the text's spelling into that of the training data."""

    changes: Sequence[Change]
    """The best attested first."""
    known: Sequence[str]
    """The training data's words in lower case, if there are any changes."""

    @classmethod
    def learn(cls, training: Column, text: Column) -> "Variants":
        """From the forms of the two."""
        changes: list[Change] = []
        explained: set[str] = set()
        settled: set[str] = set()  # letters that only one side writes have one counterpart
        for candidate in sorted(_candidates(training, text), reverse=True):
            one_sided = candidate.one_sided
            is_explained = 2 * len(candidate.words & explained) > len(candidate.words)
            if not is_explained and not settled & {one_sided, *one_sided}:
                changes.append(candidate.change)
                explained |= candidate.words
                settled |= {one_sided} - {""}
        return cls(changes, sorted(training.map(str.lower).vocabulary) if changes else [])

    def apply(self, text: Corpus) -> Corpus:
        """The text with its new words in the spelling of the training data."""
        return text.with_columns(form=text.forms.map(self._respelled)) if self.changes else text

    def _respelled(self, form: str) -> str:
        word = form.lower()
        if word in self._known or form not in (word, word.capitalize()):
            return form
        for old, standard in self.changes:
            if len(old) == 1 and old not in self._letters:  # then it is respelled in unknown words too
                word = word.replace(old, standard)
        changed = (
            word[:start] + standard + word[start + len(old) :]
            for old, standard in self.changes
            for start in range(len(word))
            if word.startswith(old, start)
        )
        if word not in self._known:
            word = next((one for one in changed if one in self._known), word)
        return word if form == form.lower() else word.capitalize()

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.known)

    @cached_property
    def _letters(self) -> frozenset[str]:
        """Those of the training data, but for strays such as the v of a Roman numeral."""
        counts = Counter("".join(self.known))
        return frozenset(letter for letter, count in counts.items() if count > len(self.known) / 1000)


class _Candidate(NamedTuple):
    surprise: float
    """The log likelihood ratio of its count against chance."""
    change: Change
    one_sided: str
    """Its letters that only one side writes, if any."""
    words: set[str]
    """New words that it turns into known ones."""


def _candidates(training: Column, text: Column) -> Iterator[_Candidate]:
    """The changes that turn far more new words into known ones than chance explains. Chance is how often a change
    leads from one word to another within a corpus, as inflection does. Less is asked of letters that one side lacks."""
    known, written = _frequent_words(training), _frequent_words(text)
    new = sorted(set(written) - set(training.map(str.lower).vocabulary))
    in_training, in_text = _letter_shares(known), _letter_shares(written)
    within_training, within_text = _changed_words(known, known), _changed_words(written, written)
    for change, words in _changed_words(new, known).items():
        if (count := len(words)) < _LEAST_WORDS:
            continue
        old, standard = change
        only_in_text = in_text[old] > _ONE_SIDED * in_training[old]
        only_in_training = in_training[standard] > _ONE_SIDED * in_text[standard]
        one_sided = old if only_in_text else standard if only_in_training else ""
        within, size = (within_text, len(written)) if only_in_text else (within_training, len(known))
        expected = (len(within.get(change, ())) + 1) * len(new) / size
        surprise = count * log(count / expected) - count + expected
        is_striking = count >= _LEAST_RATIO * expected and surprise >= _LEAST_SURPRISE
        if is_striking or (one_sided and count >= _LEAST_RATIO_IF_ONE_SIDED * expected):
            yield _Candidate(surprise, change, one_sided, words)


def _frequent_words(forms: Column) -> list[str]:
    words = forms.map(str.lower)
    by_frequency = (words.vocabulary[code] for code in np.argsort(-words.counts, kind="stable").tolist())
    return [word for word in by_frequency if _WORD.fullmatch(word)][:_MOST_WORDS]


def _letter_shares(words: Sequence[str]) -> defaultdict[str, float]:
    """How often a word has each letter, and each pair of letters."""
    counts = Counter(letters for word in words for _, letters in _gaps(word))
    return defaultdict(float, {letters: count / len(words) for letters, count in counts.items()})


def _gaps(word: str) -> Iterator[tuple[tuple[str, str], str]]:
    """Each way to take one or two letters out of a word: what stands before and after them, and the letters."""
    for size in (1, 2):
        if len(word) - size >= _LEAST_LETTERS:
            for start in range(len(word) - size + 1):
                yield (word[:start], word[start + size :]), word[start : start + size]


def _changed_words(words: Sequence[str], targets: Sequence[str]) -> dict[Change, set[str]]:
    """For each change, the words that it turns into a target. Of those with the same letters around the change, which
    are mostly forms of one lemma, only one is kept."""
    fillings = defaultdict(list)
    for target in targets:
        for around, letters in _gaps(target):
            fillings[around].append(letters)
    found: defaultdict[Change, dict[str, str]] = defaultdict(dict)
    for word in words:
        for (before, after), letters in _gaps(word):
            for other in fillings.get((before, after), ()):
                if other != letters and len(letters) + len(other) < 4:
                    found[letters, other][f"{before[-2:]} {after[:1]}"] = word
    return {change: set(by_context.values()) for change, by_context in found.items()}
