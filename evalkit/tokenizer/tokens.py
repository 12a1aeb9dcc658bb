"""Decides, between each two pieces, whether a new token starts."""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, count_of, mix
from evalkit.support.kernels import kernel, leaf_kernel
from evalkit.tokenizer import spans
from evalkit.tokenizer.characters import (
    APOSTROPHE,
    COLON,
    COMMA,
    DIGIT,
    HYPHEN,
    JOINER,
    LOWER,
    STOP,
    UNSPACED,
    UPPER,
    Characters,
    is_letter,
    is_word,
)
from evalkit.tokenizer.classifier import Decisions
from evalkit.tokenizer.spans import FIRST, FORM, LAST, LENGTH, SPACED, Spans, attributes_of, extended

# What the corpus's tokens say of the gap before a piece: the number of pieces in the longest known token that ends there,
# that starts there, and that runs across it; and how often that last one occurs.
ATTRIBUTES = (*spans.ATTRIBUTES, "ending", "starting", "across", "frequency", "in_quote")
ENDING, STARTING, ACROSS, FREQUENCY, IN_QUOTE = range(len(spans.ATTRIBUTES), len(ATTRIBUTES))
TEMPLATES = (
    "",
    "form@-1", "form", "form@-1 form", "form@-2 form@-1", "form form@1 spaced@1", "form@-2", "form@1 spaced@1",
    "form@-2 form@-1 form", "form@-1 form form@1", "form form@1 form@2",
    "suffix1@-1 prefix1", "suffix2@-1 prefix1", "suffix3@-1 prefix1", "suffix1@-1 prefix2", "suffix2@-1", "prefix2", "prefix3",
    "shape@-1 shape", "shape@-1 length@-1 prefix1", "shape length suffix1@-1",
    "shape@-2 spaced@-1 shape@-1 shape", "shape@-1 shape spaced@1 shape@1", "shape@-1 length@-1 prefix1 spaced@1 first@1",
    "shape@-2 length@-2 spaced@-1 suffix1@-1 shape length", "prefix1 spaced@1 shape@1 length@1 spaced@2 shape@2",
    "form@-2 spaced@-1 shape@-1 prefix1", "form@-3 spaced@-2 shape@-2 suffix1@-1",
    "across frequency", "ending starting across", "ending prefix1", "starting suffix1@-1", "ending starting frequency shape@-1 shape",
    "starting@1 ending across", "ending@-1 starting across", "in_quote spaced@1 suffix1@-1",
)  # fmt: skip

_MOST_PIECES = 8  # of a known token
_LONGEST_QUOTE = 100  # pieces
_SURE, _LIKELY = 3.0, 1.0
# Situations beside those that only the kinds of the two characters tell.
_ACROSS_SPACE, _INITIAL, _IN_NUMBER, _IN_WORD, _SHORT = range(1, 6)
_VOWELS = np.array([ord(vowel) for vowel in "aeiouyæøœı"])
_LATIN_END = 0x250


class Conventions(NamedTuple):
    """What the rules know of a corpus."""

    counts: Counts
    """How often each token occurs, by its key."""
    has_spaces: bool
    """Whether a token may hold a space."""
    keeps_hyphens: bool


@kernel
def token_decisions(characters: Characters, pieces: Spans, conventions: Conventions, gold: Array) -> Decisions:
    """A decision for each gap that is not plain white space: does a token start at this piece?

    In training, `gold` says so for each piece, and a token does not count as known from its own occurrence.
    """
    table = attributes_of(characters, pieces, len(ATTRIBUTES) - len(spans.ATTRIBUTES))
    _look_up(characters, pieces, conventions, gold, table)
    _mark_quotes(table)
    size, n = len(table), 0
    rows, situations, priors = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.float32)
    for row in range(1, size):
        if conventions.has_spaces or not table[row, SPACED]:
            rows[n] = row
            situations[n], priors[n] = _rule(characters, pieces, table, row, conventions.keeps_hyphens)
            n += 1
    return Decisions(table, rows[:n], situations[:n], priors[:n])


@leaf_kernel
def _look_up(characters: Characters, pieces: Spans, conventions: Conventions, gold: Array, table: Array) -> None:
    for first in range(len(table)):
        key, is_uncut = table[first, FORM], len(gold) > 0 and gold[first]
        for last in range(first, min(first + _MOST_PIECES, len(table))):
            if last > first:
                if table[last, SPACED] and not conventions.has_spaces:
                    break
                key = extended(key, characters, pieces.ends[last - 1], pieces.ends[last])
                is_uncut = is_uncut and not gold[last]
            count = count_of(conventions.counts, key)
            if is_uncut and (last + 1 == len(table) or gold[last + 1]):
                # Hiding some known tokens altogether teaches more about new ones.
                count = count - 1 if mix(first, 0) & 7 else 0
            if count > 0:
                length = last - first + 1
                table[first, STARTING] = length
                if last + 1 < len(table):
                    table[last + 1, ENDING] = max(table[last + 1, ENDING], length)
                for inner in range(first + 1, last + 1):
                    if length >= table[inner, ACROSS]:
                        table[inner, ACROSS], table[inner, FREQUENCY] = length, min(int(np.log2(count)) + 1, 5)


@leaf_kernel
def _mark_quotes(table: Array) -> None:
    """An apostrophe at the end of a word may close a quotation that one before a word has opened."""
    opened = -_LONGEST_QUOTE
    for row in range(len(table) - 1):
        table[row, IN_QUOTE] = row - opened < _LONGEST_QUOTE
        if table[row, FIRST] == APOSTROPHE:
            follows_word = not table[row, SPACED] and is_word(table[row - 1, LAST])
            precedes_word = not table[row + 1, SPACED] and is_word(table[row + 1, FIRST])
            if precedes_word and not follows_word:
                opened = row
            elif not precedes_word:
                opened = -_LONGEST_QUOTE
    if len(table):
        table[-1, IN_QUOTE] = len(table) - 1 - opened < _LONGEST_QUOTE


@leaf_kernel
def _rule(characters: Characters, pieces: Spans, table: Array, row: int, keeps_hyphens: bool) -> tuple[int, float]:
    """The situation at the gap before a piece, and the general default there: above 0 for a cut."""
    left, right, is_known = table[row - 1, LAST], table[row, FIRST], table[row, ACROSS] > 0
    # The kinds on the far side of the two pieces, or 0 where white space or the text's end comes first.
    before = 0 if table[row - 1, SPACED] else table[row - 2, LAST]
    after = 0 if row + 1 == len(table) or table[row + 1, SPACED] else table[row + 1, FIRST]
    situation = 32 * (32 * (LOWER if is_letter(left) else left) + (LOWER if is_letter(right) else right))
    if table[row, SPACED]:
        return situation + _ACROSS_SPACE, -_LIKELY if is_known else 2 * _SURE
    if is_word(left) and is_word(right):
        return situation, _LIKELY if (left == UNSPACED or right == UNSPACED) and not is_known else -_SURE
    sign, near, far = (right, left, after) if is_word(left) else (left, right, before)
    if is_word(near) and far and is_word(far) and near != UNSPACED and far != UNSPACED:  # one sign between two words
        if near == far == DIGIT and (sign == STOP or sign == COMMA or sign == COLON):
            return situation + _IN_NUMBER, -_SURE
        if sign == APOSTROPHE:  # as in l'eau and in John's, if the corpus has l' and 's
            has_clitic = table[row, STARTING if sign == right else ENDING] > 1
            return situation + _IN_WORD, _LIKELY if has_clitic and table[row, ACROSS] < 3 else -_SURE
        is_inside = (
            sign == JOINER
            or (sign == HYPHEN and keeps_hyphens)
            or (sign == STOP and not _ends_word(table, row if sign == right else row - 1))
        )
        return situation + _IN_WORD, -_SURE if is_inside or table[row, ACROSS] > 2 or (
            is_known and sign == right
        ) else _SURE
    if right == STOP and is_letter(left) and after != STOP:
        if before == STOP or _is_initial(characters, pieces, table, row - 1):
            return situation + _INITIAL, -_LIKELY
        if table[row - 1, LENGTH] <= 2:  # in a script without capitals, only the corpus can tell an initial
            return situation + _SHORT, -_LIKELY if is_known else _LIKELY
        # A long word that the corpus also has without its dot more likely ends a sentence.
        return situation, -_LIKELY if is_known and (table[row - 1, LENGTH] < 4 or table[row, ENDING] == 0) else _SURE
    if right == APOSTROPHE and is_letter(left):  # an elision, unless it closes a quotation
        return situation, _LIKELY if table[row, IN_QUOTE] and not is_known else -_LIKELY
    if table[row - 1, FORM] == table[row, FORM] and (right == STOP or right == HYPHEN):
        return situation, -_SURE
    return situation, -_LIKELY if is_known and table[row, ACROSS] > 1 and not (
        is_word(left) and after == STOP
    ) else _SURE


@leaf_kernel
def _ends_word(table: Array, stop: int) -> bool:
    """Whether a full stop with no space after it ends a sentence all the same, as in *done.Then*."""
    return table[stop - 1, LAST] == LOWER and table[stop - 1, LENGTH] > 2 and table[stop + 1, FIRST] == UPPER


@leaf_kernel
def _is_initial(characters: Characters, pieces: Spans, table: Array, row: int) -> bool:
    """Whether a piece before a full stop looks cut short: one capital, or a few Latin letters without a vowel."""
    if not table[row, SPACED] and is_word(table[row - 1, LAST]):
        return False
    if table[row, LENGTH] == 1 or table[row, LENGTH] > 4 or table[row, LAST] != LOWER:
        return table[row, LENGTH] == 1 and table[row, FIRST] == UPPER
    for index in range(pieces.starts[row], pieces.ends[row]):
        if characters.values[index] >= _LATIN_END:  # another script, or an accented letter
            return False
        for vowel in _VOWELS:
            if characters.values[index] == vowel:
                return False
    return True
