"""Decides, between each two tokens, whether a new sentence starts."""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, count_of, mix
from evalkit.support.kernels import kernel, leaf_kernel
from evalkit.tokenizer import spans
from evalkit.tokenizer.characters import (
    APOSTROPHE,
    CLOSING,
    COLON,
    COMMA,
    LOWER,
    OPENING,
    STOP,
    TERMINAL,
    UPPER,
    Characters,
    is_word,
)
from evalkit.tokenizer.classifier import Decisions
from evalkit.tokenizer.spans import FIRST, FORM, LAST, LENGTH, SPACED, SUFFIX3, Spans, attributes_of

# `in_lower_case` says how often the corpus has the token so: if it is capitalised here, it then starts a sentence.
# `opens` is the share of its occurrences that start a sentence, and `closes` that of the words with its suffix that are the
# last of one. `depth` is the number of open brackets and quotations. `distance` counts the tokens since the last final
# punctuation, `behind` and `ahead` those since and until any punctuation, and `mark` is that next one.
ATTRIBUTES = (*spans.ATTRIBUTES, "in_lower_case", "opens", "closes", "depth", "distance", "behind", "ahead", "mark")
IN_LOWER_CASE, OPENS, CLOSES, DEPTH, DISTANCE, BEHIND, AHEAD, MARK = range(len(spans.ATTRIBUTES), len(ATTRIBUTES))
TEMPLATES = (
    "",
    "form@-1", "form first", "form@-2", "form@1", "form@-1 first spaced", "form@-1 form", "form@-2 form@-1", "form first form@1",
    "suffix2@-1 first", "suffix3@-2 suffix1@-1", "suffix2@-2", "suffix1@-2 length@-2",
    "shape@-1 spaced shape", "shape@-2 length@-2 shape@-1 first", "shape@-1 shape shape@1", "shape@-3 shape@-2 shape@-1 shape",
    "first in_lower_case last@-1", "first in_lower_case first@-1 first@1", "in_lower_case@-2 first@-2 first",
    "depth suffix1@-1 first", "distance first", "form@-3 form@-1", "form@-1 length form@1",
    "opens first", "opens form@-1", "closes@-1 first", "closes@-2 form@-1", "closes@-2 opens", "behind@-1 form@-1", "ahead mark",
    "mark form@-1",
)  # fmt: skip

_FINAL, _CLOSED, _ABBREVIATION, _PUNCTUATION, _WORD = range(5)
_AS_LOWER_CASE, _AS_FORM, _AS_FIRST, _AS_SUFFIX, _AS_LAST = range(5)  # what is counted
_SURE, _LIKELY = 4.0, 1.5
_LONGEST_QUOTE = 150  # tokens


class Conventions(NamedTuple):
    """What the rules know of a corpus."""

    counts: Counts
    """As `count_positions` gives them."""
    starts_in_lower_case: bool
    ends_after_words: bool
    """Whether a sentence may end without punctuation."""


def count_positions(table: Array, opens: Array) -> Counts:
    """How often the corpus has each form: at all, in lower case, and first in a sentence; and each suffix: at all, and on
    a sentence's last word."""
    forms, suffixes = table[:, FORM], table[:, SUFFIX3]
    counted = {
        _AS_FORM: forms,
        _AS_LOWER_CASE: forms[table[:, FIRST] == LOWER],
        _AS_FIRST: forms[opens],
        _AS_SUFFIX: suffixes,
        _AS_LAST: suffixes[_are_last_words(table, opens)],
    }
    return Counts.of(np.concatenate([combine(what, keys) for what, keys in counted.items()]))


@kernel
def sentence_decisions(characters: Characters, tokens: Spans, conventions: Conventions, gold: Array) -> Decisions:
    """A decision for each gap where a sentence could end: does one start at this token?

    In training, `gold` says so for each token, and no count includes the token itself.
    """
    table = attributes_of(characters, tokens, len(ATTRIBUTES) - len(spans.ATTRIBUTES))
    size, n = len(table), 0
    rows, situations, priors = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.float32)
    _add_counts(table, conventions.counts, gold)
    _add_distances(table)
    for row in range(1, size):
        situation, prior = _rule(table, row, conventions.starts_in_lower_case)
        if situation != _WORD or (conventions.ends_after_words and table[row, SPACED]):
            rows[n], situations[n], priors[n] = row, situation, prior
            n += 1
    return Decisions(table, rows[:n], situations[:n], priors[:n])


def follows_word(decisions: Decisions) -> Array:
    """For each decision, whether a sentence would end there without punctuation."""
    return decisions.situations == _WORD


def follows_final_punctuation(decisions: Decisions) -> Array:
    """For each decision, whether a full stop or the like comes before it."""
    return decisions.situations <= _CLOSED


@leaf_kernel
def _is_final(table: Array, row: int) -> bool:
    return table[row, FIRST] == STOP or table[row, FIRST] == TERMINAL


@kernel
def _are_last_words(table: Array, opens: Array) -> Array:
    is_last, has_word = np.zeros(len(opens), np.bool_), False
    for row in range(len(opens) - 1, -1, -1):
        is_last[row] = is_word(table[row, FIRST]) and not has_word
        has_word = (has_word or is_last[row]) and not opens[row]
    return is_last


@kernel
def _add_counts(table: Array, counts: Counts, gold: Array) -> None:
    itself, is_last = len(gold) > 0, _are_last_words(table, gold)
    for row in range(len(table)):
        form, suffix = table[row, FORM], table[row, SUFFIX3]
        lower = count_of(counts, mix(_AS_LOWER_CASE, form)) - (itself and table[row, FIRST] == LOWER)
        first = count_of(counts, mix(_AS_FIRST, form)) - (itself and gold[row])
        last = count_of(counts, mix(_AS_LAST, suffix)) - (itself and is_last[row])
        table[row, IN_LOWER_CASE] = 0 if lower < 1 else 1 if lower < 3 else 2 if lower < 20 else 3
        table[row, OPENS] = _share(first, count_of(counts, mix(_AS_FORM, form)) - itself)
        table[row, CLOSES] = _share(last, count_of(counts, mix(_AS_SUFFIX, suffix)) - itself)


@leaf_kernel
def _share(count: float, total: float) -> int:
    """A share in a few steps, drawn towards a tenth where there is little to go by."""
    return int(6 * np.sqrt((count + 0.1) / (total + 1))) + 1 if total > 0 else 0


@leaf_kernel
def _add_distances(table: Array) -> None:
    depth = opened = ended = mark = 0
    for row in range(len(table)):
        depth = depth if row - opened < _LONGEST_QUOTE else 0
        table[row, DEPTH], table[row, DISTANCE], table[row, BEHIND] = (
            min(depth, 2),
            _steps(row - ended),
            _steps(row - mark),
        )
        if table[row, FIRST] == OPENING:
            depth, opened = depth + 1, row
        elif table[row, FIRST] == CLOSING:
            depth = max(depth - 1, 0)
        if row and _is_final(table, row - 1):
            ended = row
        if not is_word(table[row, FIRST]):
            mark = row
    mark = len(table) - 1
    for row in range(len(table) - 1, -1, -1):
        table[row, AHEAD], table[row, MARK] = _steps(mark - row), table[mark, FORM]
        if not is_word(table[row, FIRST]):
            mark = row


@leaf_kernel
def _steps(tokens: int) -> int:
    return tokens if tokens < 4 else 4 if tokens < 7 else min(5 + tokens // 10, 8)


@leaf_kernel
def _rule(table: Array, row: int, starts_in_lower_case: bool) -> tuple[int, float]:
    """The situation at the gap before a token, and the general default there: above 0 for a new sentence."""
    first, last = table[row, FIRST], row - 1
    while last > max(row - 4, 0) and (
        table[last, FIRST] == CLOSING or (table[last, FIRST] == APOSTROPHE and not table[last, SPACED])
    ):
        last -= 1
    if not _is_final(table, last):
        if is_word(table[row - 1, LAST]):
            return _WORD, -_SURE
        return _ABBREVIATION if table[row - 1, LAST] == STOP else _PUNCTUATION, -_SURE
    situation = _FINAL if last == row - 1 else _CLOSED
    goes_on = (
        first == CLOSING
        or first == COMMA
        or first == COLON
        or _is_final(table, row)
        or (first == APOSTROPHE and not table[row, SPACED])
    )
    if goes_on:
        return _PUNCTUATION, -_SURE
    is_initial = (
        last > 0 and table[last, FIRST] == STOP and table[last - 1, LENGTH] == 1 and table[last - 1, FIRST] == UPPER
    )
    is_doubtful = (first == LOWER and not starts_in_lower_case) or (
        table[last, FIRST] == STOP and not table[row, SPACED] and first != UPPER
    )
    return situation, -_LIKELY if is_initial or is_doubtful else _LIKELY
