"""The general rules for where a token ends, and the attributes that they share with the classifier.

A rule looks at the gap before one piece. It names the situation there, and gives log odds for a cut.
"""

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel
from evalkit.tokenizer import spans
from evalkit.tokenizer.characters import (
    APOSTROPHE,
    COLON,
    COMMA,
    DIGIT,
    HYPHEN,
    JOINER,
    KINDS,
    LOWER,
    STOP,
    UNSPACED,
    UPPER,
    Characters,
    is_letter,
    is_word,
)
from evalkit.tokenizer.spans import FIRST, FORM, LAST, LENGTH, SPACED, Spans

ATTRIBUTES = (
    *spans.ATTRIBUTES,
    "ending",  # the number of pieces in the longest known token that ends at the gap before this piece,
    "starting",  # that starts there,
    "across",  # and that runs across it
    "frequency",  # of that last token
    "in_quote",  # whether an apostrophe has opened a quotation
)
ENDING, STARTING, ACROSS, FREQUENCY, IN_QUOTE = range(len(spans.ATTRIBUTES), len(ATTRIBUTES))

_CUT, _LIKELY_CUT, _LIKELY_JOIN, _JOIN = 3.0, 1.0, -1.0, -3.0
# A situation is the kinds of the characters on both sides of the gap, and one of these cases.
_CASES = 6
_PLAIN, _ACROSS_SPACE, _INITIAL, _IN_NUMBER, _IN_WORD, _SHORT = range(_CASES)
_NOTHING = 0  # in place of a kind, where white space or the text's end comes first
_VOWELS = np.array([ord(vowel) for vowel in "aeiouyæøœı"])
_LATIN_END = 0x250


@leaf_kernel
def rule(characters: Characters, pieces: Spans, table: Array, row: int, keeps_hyphens: bool) -> tuple[int, float]:
    """The situation at the gap before a piece, and the default there: above 0 for a cut."""
    left, right, is_known = table[row - 1, LAST], table[row, FIRST], table[row, ACROSS] > 0
    before = _NOTHING if table[row - 1, SPACED] else table[row - 2, LAST]
    after = _NOTHING if row + 1 == len(table) or table[row + 1, SPACED] else table[row + 1, FIRST]
    kinds = _CASES * (KINDS * (LOWER if is_letter(left) else left) + (LOWER if is_letter(right) else right))
    if table[row, SPACED]:
        return kinds + _ACROSS_SPACE, _LIKELY_JOIN if is_known else 2 * _CUT
    if is_word(left) and is_word(right):
        return kinds + _PLAIN, _LIKELY_CUT if UNSPACED in (left, right) and not is_known else _JOIN

    sign_row, near, far = (row, left, after) if is_word(left) else (row - 1, right, before)
    if is_word(near) and far != _NOTHING and is_word(far) and UNSPACED not in (near, far):
        if near == far == DIGIT and table[sign_row, FIRST] in (STOP, COMMA, COLON):
            return kinds + _IN_NUMBER, _JOIN
        return kinds + _IN_WORD, _beside_sign_in_word(table, row, sign_row, keeps_hyphens)

    if right == STOP and is_letter(left) and after != STOP:
        if before == STOP or _is_initial(characters, pieces, table, row - 1):
            return kinds + _INITIAL, _LIKELY_JOIN
        if table[row - 1, LENGTH] <= 2:  # in a script without capitals, only the corpus can tell an initial
            return kinds + _SHORT, _LIKELY_JOIN if is_known else _LIKELY_CUT
        # A long word that the corpus also has without its dot more likely ends a sentence.
        is_abbreviation = is_known and (table[row - 1, LENGTH] < 4 or table[row, ENDING] == 0)
        return kinds + _PLAIN, _LIKELY_JOIN if is_abbreviation else _CUT
    if right == APOSTROPHE and is_letter(left):  # an elision, unless it closes a quotation
        return kinds + _PLAIN, _LIKELY_CUT if table[row, IN_QUOTE] and not is_known else _LIKELY_JOIN
    if right in (STOP, HYPHEN) and table[row - 1, FORM] == table[row, FORM]:  # a typed ellipsis or dash
        return kinds + _PLAIN, _JOIN
    starts_ellipsis = is_word(left) and after == STOP
    return kinds + _PLAIN, _LIKELY_JOIN if is_known and not starts_ellipsis else _CUT


def is_beside_sign_in_word(situations: Array) -> Array:
    """For each situation, whether its gap is one of the two around a sign that stands between two words."""
    return situations % _CASES == _IN_WORD


@leaf_kernel
def _beside_sign_in_word(table: Array, row: int, sign_row: int, keeps_hyphens: bool) -> float:
    sign, is_before_sign = table[sign_row, FIRST], row == sign_row
    is_all_known = table[row, ACROSS] >= 3  # both words and the sign
    if sign == APOSTROPHE:  # cut as in l'eau and in John's, if the corpus has l' and 's
        has_clitic = table[row, STARTING if is_before_sign else ENDING] > 1
        return _LIKELY_CUT if has_clitic and not is_all_known else _JOIN
    if is_all_known or (is_before_sign and table[row, ACROSS] > 0):
        return _JOIN
    if sign == STOP:  # a sentence may end without a space, as in *done.Then*
        follows_full_word = table[sign_row - 1, LAST] == LOWER and table[sign_row - 1, LENGTH] > 2
        return _CUT if follows_full_word and table[sign_row + 1, FIRST] == UPPER else _JOIN
    return _JOIN if sign == JOINER or (sign == HYPHEN and keeps_hyphens) else _CUT


@leaf_kernel
def _is_initial(characters: Characters, pieces: Spans, table: Array, row: int) -> bool:
    """Whether a piece before a full stop looks cut short: one capital, or a few Latin letters without a vowel."""
    if not table[row, SPACED] and is_word(table[row - 1, LAST]):
        return False
    if table[row, LENGTH] == 1:
        return table[row, FIRST] == UPPER
    if table[row, LENGTH] > 4 or table[row, LAST] != LOWER:
        return False
    for index in range(pieces.starts[row], pieces.ends[row]):
        if characters.values[index] >= _LATIN_END:  # another script, or an accented letter
            return False
        for vowel in _VOWELS:
            if characters.values[index] == vowel:
                return False
    return True
