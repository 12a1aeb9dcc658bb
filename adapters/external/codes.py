"""Words and tags in a form that every outside program can take, and back."""

import re
from collections import Counter
from dataclasses import dataclass

from evalkit.corpora.corpus import Column
from evalkit.corpora.shapes import is_punctuation
from evalkit.corpora.tags import NO_FEATURES, features_of, join_features, joint_tag, pos_of, split_features
from evalkit.support.digests import digest

_LONGEST_WORD = 100
_TO_FULL_WIDTH = 0xFEE0  # from an ASCII character's code point
# Separators, markup and quotes (RDRPOSTagger evaluates its rules as Python) become their full-width twins.
_DISGUISES = {**{c: chr(ord(c) + _TO_FULL_WIDTH) for c in '/_<>"\\'}, "“": "〝", "”": "〞", " ": "␣"}
_TABLE = str.maketrans(_DISGUISES)
_HARMLESS = re.compile(r"[A-Za-z]+(\[[a-z]+\])?(=[A-Za-z0-9,]+)?")


def disguise(word: str) -> str:
    """The word without any character that a program could take for syntax, and shortened if it is very long."""
    short = word if len(word) <= _LONGEST_WORD else word[: _LONGEST_WORD // 2] + word[-_LONGEST_WORD // 2 :]
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f\ufeff]", "␣", short).translate(_TABLE)


def reveal(lemma: str, form: str) -> str:
    """A program's lemma for this form, with the disguise undone. If it gave none, the form."""
    if lemma in (disguise(form), "", "_") or len(form) > _LONGEST_WORD:
        return form
    return lemma.translate({ord(twin): original for original, twin in _DISGUISES.items() if twin not in form})


@dataclass(frozen=True)
class Codes:
    """Plain tags and features stand for themselves, since UDPipe knows UD's. The others get a number."""

    names: dict[str, str]

    def code(self, tag: str, *, split: bool) -> str:
        """The tag as a program gets it. With `split`, its POS and each feature are coded apart."""
        if not split:
            return self._code(tag)
        features = "|".join(map(self._code, split_features(features_of(tag))))
        return joint_tag(self._code(pos_of(tag)), features or NO_FEATURES)

    def decode(self, answer: str, *, split: bool) -> str:
        """The inverse of `code`. Raises `KeyError` for a code that was never given out."""
        pos, features, *_ = *answer.split("\t"), NO_FEATURES
        if not split:
            return self.names[pos]
        return joint_tag(self.names[pos], join_features(self.names[f] for f in split_features(features)))

    def stand_in_for_classes(self, forms: Column, coded: Column) -> None:
        """UDPipe gives these UD tags whatever the tagset. They become the usual tag of such words."""
        tests = {
            "NUM": lambda form: form[0].isdigit(),
            "PUNCT": is_punctuation,
            "SYM": is_punctuation,
            "X": bool,
        }
        for tag, test in tests.items():
            usual = Counter(coded.map(pos_of).take(forms.where(test).nonzero()[0]).strings()).most_common(1)
            self.names.setdefault(tag, self.names[usual[0][0] if usual else pos_of(coded[0])])

    def _code(self, name: str) -> str:
        code = name if _HARMLESS.fullmatch(name) else f"T{digest(name)[:10]}0"
        self.names[code] = name
        return code
