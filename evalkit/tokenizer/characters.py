"""A text as the tokenizer sees it: in lower case, with look-alikes made one, and without what cannot be seen."""

import unicodedata
from typing import NamedTuple

import numpy as np
import regex

from evalkit.support import typography
from evalkit.support.arrays import Array
from evalkit.support.kernels import kernel, leaf_kernel

# The kinds of character. Those up to DIGIT make words.
LOWER, UPPER, CASELESS, UNSPACED, DIGIT = range(1, 6)
STOP, TERMINAL, COMMA, COLON, APOSTROPHE, HYPHEN, DASH, JOINER, OPENING, CLOSING, SYMBOL, SPACE = range(6, 18)
KINDS = SPACE + 1
# These never reach the tokenizer. An accent becomes a part of its letter. The others are passed over, but a token's
# span takes in a TRAILING character after it and a LEADING one before it.
ACCENT, INVISIBLE, TRAILING, LEADING, QUOTE = range(18, 23)

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""The scripts that put no spaces between words, for a character class of `regex`."""
_UNSPACED_SCRIPT = regex.compile(f"[{UNSPACED_SCRIPTS}]")
_IGNORABLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_TERMINAL = regex.compile(r"[\p{Sentence_Terminal}…\u037e]")
_LISTED = {
    ".": STOP,
    **dict.fromkeys(",،，、", COMMA),
    **dict.fromkeys(":;：；؛\u0387", COLON),
    **dict.fromkeys(typography.APOSTROPHES, APOSTROPHE),
    **dict.fromkeys(typography.QUOTATION_MARKS, QUOTE),
    **dict.fromkeys(typography.HYPHENS, HYPHEN),
    **dict.fromkeys("_&·‧׳״", JOINER),
    **dict.fromkeys("¿¡", OPENING),
    **dict.fromkeys(typography.JOINERS, TRAILING),
    typography.ZERO_WIDTH_SPACE: SPACE,
}
_PLAIN = {APOSTROPHE: "'", QUOTE: '"', HYPHEN: "-", SPACE: " "}
_OPENING_QUOTES = tuple(ord(mark) for mark in "“„‟«‹〝「『")
_ZERO_WIDTH_JOINER = 0x200D
_ACCENT_FACTOR = 0x110001  # an accent adds its code times this to its letter's, whether or not the two are composed

# By code point, filled as characters are met.
_kinds, _values = np.zeros(0x110000, np.uint8), np.zeros(0x110000, np.int64)


class Characters(NamedTuple):
    """The visible characters of a text. A stretch of white space is one of them."""

    values: Array
    """A number that is the same for characters that count as the same."""
    kinds: Array
    starts: Array
    ends: Array
    """Where each stands in the text, with its accents and what clings to it."""

    @classmethod
    def of(cls, text: str, overruled: dict[int, int] | None = None) -> "Characters":
        """`overruled` gives the characters at some offsets another kind, such as INVISIBLE."""
        points = np.frombuffer(typography.with_plain_elision(text).encode("utf-32-le", "surrogatepass"), np.uint32)
        kinds = _kinds[points]
        if not kinds.all():
            for point in np.unique(points[kinds == 0]).tolist():
                _values[point], _kinds[point] = _classified(chr(point))
            kinds = _kinds[points]
        if overruled:
            kinds[list(overruled)] = list(overruled.values())
        return cls(*_visible(points, kinds, _values))


@leaf_kernel
def is_letter(kind: int) -> bool:
    """Whether a character of this kind is a letter of a script that has spaces."""
    return kind <= CASELESS


@leaf_kernel
def is_word(kind: int) -> bool:
    """Whether it is a letter of any script, or a digit."""
    return kind <= DIGIT


def _classified(character: str) -> tuple[int, int]:
    """A character's value and kind."""
    kind = _LISTED.get(character) or _kind_by_category(character)
    if kind == ACCENT:
        return _ACCENT_FACTOR * sum(map(ord, unicodedata.normalize("NFD", character))), kind
    plain = _PLAIN.get(kind) or {"İ": "i", "ς": "σ"}.get(character) or character.lower()
    base, *accents = map(ord, unicodedata.normalize("NFD", plain))
    return base + _ACCENT_FACTOR * sum(accents), kind


def _kind_by_category(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace() or category == "Cc":
        return SPACE
    if category == "Cf":
        return INVISIBLE
    if _IGNORABLE.match(character):  # such as a variation selector, which chooses the shape of what comes before
        return TRAILING
    if category.startswith("M") or "🏻" <= character <= "🏿":  # those are the skin tones of emoji
        return ACCENT
    if category in ("Nd", "No"):
        return DIGIT
    if _UNSPACED_SCRIPT.match(character) and category[0] in "LN":
        return UNSPACED
    if category[0] in "LN" or category == "Co" or "🇦" <= character <= "🇿":  # editions put letters into private use
        return LOWER if character.islower() else UPPER if character.isupper() or character.istitle() else CASELESS
    if _TERMINAL.match(character):
        return TERMINAL
    return {"Pd": DASH, "Ps": OPENING, "Pi": OPENING, "Pe": CLOSING, "Pf": CLOSING}.get(category, SYMBOL)


@kernel
def _visible(points: Array, all_kinds: Array, value_of: Array) -> tuple[Array, Array, Array, Array]:
    """The fields of `Characters`, from a text's code points and their kinds."""
    size = len(points)
    values, kinds = np.empty(size, np.int64), np.empty(size, np.uint8)
    starts, ends = np.empty(size, np.int32), np.empty(size, np.int32)
    n, leading = 0, -1
    for offset in range(size):
        kind, follows_word = all_kinds[offset], n > 0 and kinds[n - 1] != SPACE
        # A zero-width joiner makes one emoji of two.
        is_joined = (
            kind == SYMBOL and follows_word and kinds[n - 1] == SYMBOL and points[offset - 1] == _ZERO_WIDTH_JOINER
        )
        if follows_word and (kind in (ACCENT, TRAILING) or is_joined):
            ends[n - 1], leading = offset + 1, -1
            if kind != TRAILING:
                values[n - 1] += value_of[points[offset]]
        elif kind == LEADING:
            leading = offset if leading < 0 else leading
        elif kind == SPACE and n > 0 and not follows_word:
            ends[n - 1] = offset + 1
        elif kind not in (INVISIBLE, TRAILING):
            if kind == QUOTE:  # the spaces around it say more than its shape, which differs between languages
                precedes_word = offset + 1 < size and all_kinds[offset + 1] not in (SPACE, COMMA, COLON, CLOSING)
                opens = precedes_word if precedes_word != follows_word else points[offset] in _OPENING_QUOTES
                kind = OPENING if opens or (follows_word and kinds[n - 1] == OPENING) else CLOSING
            values[n], kinds[n] = value_of[points[offset]], SYMBOL if kind == ACCENT else kind
            starts[n], ends[n] = offset if leading < 0 else leading, offset + 1
            n, leading = n + 1, -1
    return values[:n], kinds[:n], starts[:n], ends[:n]
