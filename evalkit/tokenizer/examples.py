"""A corpus as running text with its tokens marked. If it lacks its text, that is made up from the forms."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import regex

from evalkit.support import typography
from evalkit.support.arrays import Array, offsets_of
from evalkit.tokenizer.characters import UNSPACED_SCRIPTS

_CLINGS_TO_PREVIOUS = regex.compile(
    r"[\p{Pe}\p{Sentence_Terminal},:;%…،؛、，\u0387\u037e]+|n['’]t|['’]\p{L}{1,2}|-\p{L}+"
)
_CLINGS_TO_NEXT = regex.compile(r"[\p{Ps}--„‚]|[¿¡]", regex.V1)
_ELIDED = regex.compile(f"\\p{{L}}+[{typography.APOSTROPHES}]")
_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}。，、]")
_FIRST_UNSPACED = "\u0e00"  # no script before Thai lacks spaces
_BLANK = regex.compile(r"[\s\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]*")
_SPACES = regex.compile(r"[\s\p{Cc}\u200b]+")
_MARK = regex.compile(r"\p{P}")
_PUNCTUATED = 1 / 5  # of a corpus's sentences end with punctuation, if it has any
_QUOTES = {*typography.QUOTATION_MARKS, *typography.APOSTROPHES}


@dataclass(frozen=True)
class Example:
    """A sentence of a corpus, as far as its file tells how it was written."""

    tokens: Sequence[str]
    multiwords: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """The words of each token that has several, by its index."""
    text: str | None = None
    opens_paragraph: bool = False


@dataclass(frozen=True)
class MarkedText:
    text: str
    forms: list[str]
    starts: Array
    ends: Array
    """The offsets of each token in the text."""
    opens_sentence: Array
    opens_paragraph: Array
    """For each token."""
    multiwords: dict[int, list[str]]

    @property
    def is_punctuated(self) -> bool:
        """Whether sentences end with punctuation. Some corpora of old texts have none but in abbreviations."""
        last_tokens = [self.forms[first - 1] for first in np.flatnonzero(self.opens_sentence).tolist()]
        return sum(bool(_MARK.match(token[-1])) for token in last_tokens) > _PUNCTUATED * len(last_tokens)

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "MarkedText":
        """The sentences end to end, with spaces as the corpus has them, or else as such tokens are usually written."""
        examples = [example for example in map(_tidied, examples) if example.tokens]
        forms = [token for example in examples for token in example.tokens]
        is_spaced = _spacing(examples, joins_hyphens=not keeps_hyphens(set(forms)))
        text = "".join([form + " " if spaced else form for form, spaced in zip(forms, is_spaced, strict=True)])
        lengths = np.array([len(form) for form in forms], np.int64)
        starts = offsets_of(lengths + np.array(is_spaced, bool))[:-1]

        opens_sentence, opens_paragraph = np.zeros(len(forms), bool), np.zeros(len(forms), bool)
        multiwords, first = {}, 0
        for example in examples:
            opens_sentence[first], opens_paragraph[first] = True, example.opens_paragraph
            for token, words in example.multiwords.items():
                if len(words) > 1:
                    multiwords[first + token] = [trimmed(word) for word in words]
            first += len(example.tokens)
        return cls(text, forms, starts, starts + lengths, opens_sentence, opens_paragraph, multiwords)


def keeps_hyphens(forms: set[str]) -> bool:
    """A corpus that splits at hyphens has the hyphen as a token, and hardly a form with one inside."""
    return "-" not in forms or 100 * sum("-" in form[1:-1] for form in forms) >= len(forms)


def _tidied(example: Example) -> Example:
    """Without tokens that cannot be seen, and with only single spaces inside the others."""
    tokens = [token if token.isalnum() and token.isascii() else trimmed(token) for token in example.tokens]
    if all(tokens):
        return replace(example, tokens=tokens)
    kept = [index for index, token in enumerate(tokens) if token]
    multiwords = {new: example.multiwords[old] for new, old in enumerate(kept) if old in example.multiwords}
    return replace(example, tokens=[tokens[index] for index in kept], multiwords=multiwords)


def trimmed(form: str) -> str:
    """With only single spaces inside. It is empty if the form cannot be seen."""
    return "" if _BLANK.fullmatch(form) else _SPACES.sub(" ", form).strip()


def _spacing(examples: Sequence[Example], *, joins_hyphens: bool) -> list[bool]:
    """Whether a space follows each token of the corpus."""
    given = [_spacing_in(example) for example in examples]
    is_real = _shows_real_spacing(examples, given)
    is_spaced: list[bool] = []
    for number, (example, spacing) in enumerate(zip(examples, given, strict=True)):
        # Where the text only has spaces between all tokens, input may come like it or as usual, so show both in turn.
        if spacing and (is_real or number % 4 >= 2):
            is_spaced += spacing
        else:  # after an elision, French writes no space and Greek one, so show both of those too
            is_spaced += _usual_spacing(example.tokens, joins_hyphens, joins_elided=number % 2 == 0)
        if _UNSPACED.match(example.tokens[-1][-1]):
            is_spaced[-1] = False
    return is_spaced


def _spacing_in(example: Example) -> list[bool] | None:
    """Whether a space follows each token, if the sentence has a text that its tokens spell."""
    if not example.text:
        return None
    text, offset, spacing = " ".join(unicodedata.normalize("NFC", example.text).split()) + " ", 0, []
    for form in example.tokens:
        token = unicodedata.normalize("NFC", form)
        if not text.startswith(token, offset):
            return None
        offset += len(token)
        spacing.append(text[offset : offset + 1] == " ")
        offset += spacing[-1]
    return spacing if offset == len(text) else None


def _shows_real_spacing(examples: Sequence[Example], spacings: Sequence[list[bool] | None]) -> bool:
    """Some corpora give as their text only the tokens with spaces between them."""
    clinging = [
        not spaced
        for example, spacing in zip(examples, spacings, strict=True)
        for token, spaced in zip(example.tokens[1:], spacing or (), strict=False)
        if token in (".", ",", "。")
    ]
    return 10 * sum(clinging) >= len(clinging)


def _usual_spacing(tokens: Sequence[str], joins_hyphens: bool, *, joins_elided: bool) -> list[bool]:
    """Whether a space would follow each token."""
    spacing, is_quoting = [], tokens[0] in _QUOTES
    opens = is_quoting
    for token, following in pairwise(tokens):
        is_quote = following in _QUOTES
        if token.isalpha() and following.isalpha() and token[-1] < _FIRST_UNSPACED:  # quick, for most pairs
            spacing.append(True)
        else:
            clings_back = _CLINGS_TO_PREVIOUS.fullmatch(following) or (is_quote and is_quoting)
            clings_on = opens or _CLINGS_TO_NEXT.fullmatch(token) or (joins_elided and _ELIDED.fullmatch(token))
            is_hyphen = joins_hyphens and "-" in (token, following)
            is_unspaced = _UNSPACED.match(token[-1]) or _UNSPACED.match(following[0])
            spacing.append(not (clings_back or clings_on or is_hyphen or is_unspaced))
        is_quoting ^= is_quote
        opens = is_quote and is_quoting
    return [*spacing, True]
