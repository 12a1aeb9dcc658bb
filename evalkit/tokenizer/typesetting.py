"""What typing and printing do to words: addresses, editorial brackets, and hyphens at the ends of lines."""

import re
from collections.abc import Iterator

import numpy as np
import regex

from evalkit.support import typography
from evalkit.support.hashing import Counts
from evalkit.tokenizer.characters import INVISIBLE, LEADING, TRAILING
from evalkit.tokenizer.spans import keys_of_forms

Span = tuple[int, int]

# Each search starts from a sign that is quick to find, since most texts have none.
_ADDRESS_SIGN = re.compile(r"://|@|www\.")
_CHUNK_START = regex.compile(r"(?r)[^\s<>\"“”„«»()\[\]]{0,200}")
_ADDRESS = regex.compile(
    r"(?:[a-z][a-z+]*://|www\.)(?:[^\s<>\"“”„«»()\p{Han}，。]|\([^\s()]*\))*(?:[\w/=#&%+~-]|\([^\s()]*\))"
    r"|(?:mailto:)?\w[\w.+'-]*@\w[\w-]*(?:\.\w[\w-]*)*",
    regex.IGNORECASE,
)
_BRACKET = re.compile(f"[{re.escape(typography.EDITORIAL_BRACKETS)}]")
_PAIRS = dict(zip(typography.EDITORIAL_BRACKETS[::2], typography.EDITORIAL_BRACKETS[1::2], strict=True))
_LETTER = regex.compile(r"[\p{L}\p{M}--\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}]", regex.V1)
_SUPPLIED = regex.compile(r"[\p{L}\p{M}.]{1,30}")
_LINE_END = re.compile(
    f"[{re.escape(typography.HYPHENS)}{typography.SOFT_HYPHEN}¬⸗][ \\t]*(?:\\r\\n?|\\n)[ \\t]*(?=\\w)"
)
_WORD_BEFORE, _WORD_AFTER = regex.compile(r"(?r)[\p{L}\p{M}]{0,60}"), regex.compile(r"[\p{L}\p{M}\d]{1,60}")
_FUNCTION_WORD = 1 / 300  # of a corpus's tokens


def addresses(text: str) -> Iterator[Span]:
    """URLs and e-mail addresses, without the punctuation after them."""
    end = 0
    for sign in _ADDRESS_SIGN.finditer(text) if "@" in text or "://" in text or "www." in text else ():
        if sign.start() >= end and (chunk := _CHUNK_START.match(text, end, sign.start())):
            address = _ADDRESS.search(text, chunk.start(), sign.end() + 2000)
            if address and address.start() <= sign.start() < address.end():
                end = address.end()
                yield address.span()


def brackets_in_words(text: str) -> Iterator[tuple[int, int]]:
    """The offset of each bracket that stands in a word, as in *blor[nen]*, and how it clings to that word."""
    is_letter = lambda offset: 0 <= offset < len(text) and bool(_LETTER.match(text[offset]))  # noqa: E731
    closed = -1
    for bracket in _BRACKET.finditer(text):
        start = bracket.start()
        if start == closed:
            continue
        supplied = _SUPPLIED.match(text, start + 1) if bracket[0] in _PAIRS else None
        if supplied and text[supplied.end() : supplied.end() + 1] == _PAIRS[bracket[0]]:
            if is_letter(start - 1) or is_letter(supplied.end() + 1):
                closed = supplied.end()
                yield start, INVISIBLE if is_letter(start - 1) else LEADING
                yield closed, TRAILING
                yield from (
                    (offset, TRAILING if is_letter(start - 1) else LEADING)
                    for offset in range(start, closed)
                    if text[offset] == "."
                )
        elif bracket[0] not in "()" and is_letter(start - 1) and is_letter(start + 1):  # its partner is in another word
            yield start, INVISIBLE


def broken_at_line_ends(text: str, counts: Counts) -> Iterator[Span]:
    """What must be passed over to make the words whole that a hyphen breaks at the end of a line: the line break, and
    the hyphen unless it is the word's own. `counts` has the tokens of the corpus."""
    breaks, spellings = [], []
    for found in _LINE_END.finditer(text):
        left, right = _WORD_BEFORE.match(text, 0, found.start()), _WORD_AFTER.match(text, found.end())
        if left and right and left[0]:
            breaks.append((found, left[0], right[0]))
            spellings += [left[0] + right[0], f"{left[0]}-{right[0]}", f"{left[0]}-", left[0], right[0]]
    known = counts.get(keys_of_forms(spellings)).reshape(-1, 5) if breaks else np.zeros((0, 5))
    frequent = max(_FUNCTION_WORD * counts.values.sum(), 20) if breaks else 0
    for (found, left_part, right_part), (joined, hyphenated, suspended, before, after) in zip(
        breaks, known, strict=True
    ):
        line_break = found.start() + 1, found.end()
        if found[0][0] == typography.SOFT_HYPHEN:
            yield line_break
        elif joined > hyphenated:
            yield found.span()
        elif hyphenated or right_part[0].isdigit() or (right_part[0].isupper() and not left_part.isupper()):
            yield line_break
        elif not (suspended or after >= frequent):  # else it stands for a word's end, as in *Ein- und Ausgang*
            yield line_break if before and after and min(len(left_part), len(right_part)) > 3 else found.span()
