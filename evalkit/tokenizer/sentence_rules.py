"""The general rules for where a sentence ends.

A rule looks at the gap before one token. It names the situation there, and gives log odds for a new sentence.
"""

from evalkit.support.arrays import Array
from evalkit.support.kernels import leaf_kernel
from evalkit.tokenizer.characters import APOSTROPHE, CLOSING, COLON, COMMA, LOWER, STOP, TERMINAL, UPPER, is_word
from evalkit.tokenizer.spans import FIRST, LAST, LENGTH, SPACED

# The situations, by what comes before the gap. FINAL is a full stop or the like, and CLOSED is one that quotation marks
# or brackets follow. DOUBTFUL is either, where the sentence seems to go on.
AFTER_FINAL, AFTER_CLOSED, AFTER_DOUBTFUL, AFTER_ABBREVIATION, AFTER_PUNCTUATION, AFTER_WORD = range(6)

_LIKELY_END, _LIKELY_NO_END, _NO_END = 1.5, -1.5, -4.0
_MOST_CLOSING = 3  # marks between a full stop and the sentence's end


@leaf_kernel
def rule(table: Array, row: int, starts_in_lower_case: bool) -> tuple[int, float]:
    """The situation at the gap before a token, and the default there: above 0 for a new sentence."""
    first, mark = table[row, FIRST], row - 1
    while mark > max(row - 1 - _MOST_CLOSING, 0) and _closes(table, mark):
        mark -= 1
    if not is_final(table, mark):
        if is_word(table[row - 1, LAST]):
            return AFTER_WORD, _NO_END
        return AFTER_ABBREVIATION if table[row - 1, LAST] == STOP else AFTER_PUNCTUATION, _NO_END
    if _closes(table, row) or first in (COMMA, COLON, STOP, TERMINAL):
        return AFTER_PUNCTUATION, _NO_END

    is_stop = table[mark, FIRST] == STOP
    follows_initial = is_stop and mark > 0 and table[mark - 1, LENGTH] == 1 and table[mark - 1, FIRST] in (LOWER, UPPER)
    is_inside_word = is_stop and not table[row, SPACED] and first != UPPER
    if follows_initial or is_inside_word or (first == LOWER and not starts_in_lower_case):
        return AFTER_DOUBTFUL, _LIKELY_NO_END
    return AFTER_FINAL if mark == row - 1 else AFTER_CLOSED, _LIKELY_END


@leaf_kernel
def is_final(table: Array, row: int) -> bool:
    """Whether a token is a mark that can end a sentence."""
    return table[row, FIRST] in (STOP, TERMINAL)


@leaf_kernel
def _closes(table: Array, row: int) -> bool:
    return table[row, FIRST] == CLOSING or (table[row, FIRST] == APOSTROPHE and not table[row, SPACED])
