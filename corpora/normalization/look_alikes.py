"""Finds a known form behind invisible characters, editorial brackets, and other apostrophes or hyphens."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse

from evalkit.corpora import punctuation
from evalkit.support import typography


def _any_of(*characters: str) -> re.Pattern[str]:
    return re.compile(f"[{re.escape(''.join(characters))}]")


_LOOK_ALIKES = (typography.APOSTROPHES, typography.QUOTATION_MARKS, typography.HYPHENS)
_PLAIN = {mark: marks[0] for marks in _LOOK_ALIKES for mark in marks} | dict.fromkeys(typography.JOINERS, "")
_LOOK_ALIKE = _any_of(*_PLAIN)
_INVISIBLE = _any_of(typography.INVISIBLE)
_BRACKET = _any_of(typography.EDITORIAL_BRACKETS)
_VARIABLE = _any_of(*_PLAIN, typography.INVISIBLE, typography.COMBINING_ELISION_MARKS)


class KnownForms:
    """The forms of the training data, the most frequent first. The tables are built when a text first needs them."""

    def __init__(self, forms: Sequence[str]) -> None:
        self.forms, self.known = forms, frozenset(forms)

    def new(self, forms: Iterable[str]) -> list[str]:
        """Those of these forms that training lacks."""
        return list(filterfalse(self.known.__contains__, forms))

    def unusual(self, forms: Sequence[str]) -> list[bool]:
        """For each form, whether it may have another spelling. Most are just small letters, and have none."""
        variants = self._by_plain_spelling
        return [
            not (form.islower() and form.isalpha())
            or form in variants
            or not (form.isascii() or (form != form.upper() and not _VARIABLE.search(form)))
            for form in forms
        ]

    def retyped(self, form: str) -> str:
        """A new form without what hides it, and with the apostrophes and hyphens of the training data."""
        if not _VARIABLE.search(form) and not _BRACKET.search(form):
            return self._by_plain_spelling.get(form, form)  # it may be training that has the invisible character
        visible = visible_part(form)
        if len(visible) == 1 and visible in typography.QUOTATION_MARKS:
            return visible  # its stand-in depends on whether it opens or closes
        if found := self.find(visible):
            return found
        if not any(map(str.isalnum, visible)):
            return visible if punctuation.kind_of(visible) else form  # an emoji needs its joiners
        bare = unicodedata.normalize("NFC", _BRACKET.sub("", visible))
        if is_word(bare):
            visible = bare
        return self.find(visible) or typography.with_plain_elision(visible).translate(self._usual_marks)

    def find(self, form: str) -> str | None:
        """The known form that differs from this one at most in look-alikes and in what cannot be seen."""
        if form in self.known:
            return form
        return self._by_plain_spelling.get(plain := _plain(form)) or (plain if plain in self.known else None)

    @cached_property
    def _by_plain_spelling(self) -> dict[str, str]:
        suspects = [form for form in reversed(self.forms) if not (form.isalpha() and form.isascii())]
        return {_plain(form): form for form in suspects if _VARIABLE.search(form)}

    @cached_property
    def _usual_marks(self) -> dict[int, str]:
        """For each look-alike that no word in training has, the commonest that one has."""
        words = (form for form in self._by_plain_spelling.values() if any(map(str.isalpha, form)))
        counts = Counter(_LOOK_ALIKE.findall("".join(words)))
        usual = {mark: max(marks, key=counts.__getitem__) for marks in _LOOK_ALIKES for mark in marks}
        usual |= dict.fromkeys(typography.JOINERS, "")
        return {ord(mark): other for mark, other in usual.items() if not counts[mark]}


def visible_part(form: str) -> str:
    """Without its invisible characters, unless it has no others."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", form)) or form


def with_plain_marks(text: str) -> str:
    """With one apostrophe, one quotation mark and one hyphen for all their look-alikes."""
    return _LOOK_ALIKE.sub(lambda found: _PLAIN[found[0]], text)


def _plain(form: str) -> str:
    """The same for all the spellings that differ only in look-alikes and in what cannot be seen."""
    return with_plain_marks(typography.with_plain_elision(visible_part(form)))


def is_word(form: str) -> bool:
    """Letters, perhaps with accents, apostrophes and hyphens; unlike a formula or an address."""
    letters = _LOOK_ALIKE.sub("", form)
    return bool(letters) and all(unicodedata.category(character)[0] in "LM" for character in letters)
