"""A corpus as running text with its tokens marked. Where it does not have its text, that is made up from the forms."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import regex

from evalkit.support import typography
from evalkit.support.arrays import Array, offsets_of

_CLINGS_TO_PREVIOUS = regex.compile(
    r"[\p{Pe}\p{Sentence_Terminal},:;%…،؛、，\u0387\u037e]+|n['’]t|['’]\p{L}{1,2}|-\p{L}+"
)
_CLINGS_TO_NEXT = regex.compile(r"[\p{Ps}--„‚]|[¿¡]", regex.V1)
_ELIDED = regex.compile(f"\\p{{L}}+[{typography.APOSTROPHES}]")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}。，、]")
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
    starts: Array
    ends: Array
    """The offsets of each token in the text."""
    sentences: Array
    """The index of each sentence's first token."""
    opens_paragraph: Array
    """For each sentence."""

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "MarkedText":
        """The sentences end to end, with spaces as the corpus has them, or else as such tokens are usually written."""
        spacings = [_spacing_in(example) for example in examples]
        if not _shows_real_spacing(examples, spacings):
            spacings = [None] * len(examples)
        forms = [token for example in examples for token in example.tokens]
        joins_hyphens = not keeps_hyphens(set(forms))
        is_spaced: list[bool] = []
        for number, (example, spacing) in enumerate(zip(examples, spacings, strict=True)):
            is_spaced += spacing or _usual_spacing(example.tokens, joins_hyphens, joins_elided=number % 2 == 0)
            if _UNSPACED.match(example.tokens[-1][-1]):
                is_spaced[-1] = False
        lengths = np.array([len(form) for form in forms])
        starts = offsets_of(lengths + np.array(is_spaced))[:-1]
        text = "".join([form + " " if spaced else form for form, spaced in zip(forms, is_spaced, strict=True)])
        sentences = offsets_of([len(example.tokens) for example in examples])[:-1]
        return cls(
            text, starts, starts + lengths, sentences, np.array([example.opens_paragraph for example in examples])
        )


def keeps_hyphens(forms: set[str] | frozenset[str]) -> bool:
    """A corpus that splits at hyphens has the hyphen as a token, and hardly a form with one inside."""
    return "-" not in forms or 100 * sum("-" in form[1:-1] for form in forms) >= len(forms)


def _spacing_in(example: Example) -> list[bool] | None:
    """Whether a space follows each token, if the sentence has a text that its tokens spell."""
    if not example.text:
        return None
    text, offset, spacing = " ".join(unicodedata.normalize("NFC", example.text).split()) + " ", 0, []
    for token in example.tokens:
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
    """Whether a space would follow each token. After an elision, French writes none and Greek one, so both are shown."""
    spacing, is_quoting = [], tokens[0] in _QUOTES
    opens = is_quoting
    for token, following in pairwise(tokens):
        is_quote = following in _QUOTES
        if token.isalpha() and following.isalpha() and token[-1] < "\u0e00":  # most pairs; unspaced scripts come later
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
