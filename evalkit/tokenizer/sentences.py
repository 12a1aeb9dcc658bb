"""Decides, between each two tokens, whether a new sentence starts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, count_of, mix
from evalkit.support.kernels import leaf_kernel
from evalkit.tokenizer import spans
from evalkit.tokenizer.characters import (
    CLOSING,
    DIGIT,
    KINDS,
    LOWER,
    OPENING,
    STOP,
    TERMINAL,
    UPPER,
    Characters,
    is_word,
)
from evalkit.tokenizer.classifier import Classifier, Decisions
from evalkit.tokenizer.examples import MarkedText
from evalkit.tokenizer.sentence_rules import AFTER_CLOSED, AFTER_DOUBTFUL, AFTER_FINAL, AFTER_WORD, is_final, rule
from evalkit.tokenizer.spans import FIRST, FORM, LAST, SPACED, SUFFIX3, Spans, attributes_of

LONGEST_SENTENCE = 1000
"""Tokens. Text without punctuation is cut here."""

_ATTRIBUTES = (
    *spans.ATTRIBUTES,
    "in_lower_case",  # how often the corpus has the token so: with a capital, it then starts a sentence
    "opens",  # the share of its occurrences that start a sentence
    "closes",  # the share of the words with its suffix that are the last of one
    "depth",  # the number of open brackets and quotations
    "distance",  # tokens since the last final punctuation
    "behind",  # tokens since any punctuation
    "ahead",  # tokens until the next punctuation
    "next_mark",  # that punctuation
)
_IN_LOWER_CASE, _OPENS, _CLOSES, _DEPTH, _DISTANCE, _BEHIND, _AHEAD, _NEXT_MARK = range(
    len(spans.ATTRIBUTES), len(_ATTRIBUTES)
)
_TEMPLATES = (
    "",
    # The tokens around the gap, and their endings.
    "form@-1", "form first", "form@-2", "form@1", "form@-1 first spaced", "form@-1 form", "form@-2 form@-1",
    "form first form@1", "form@-3 form@-1", "form@-1 length form@1",
    "suffix2@-1 first", "suffix3@-2 suffix1@-1", "suffix2@-2", "suffix1@-2 length@-2",
    # Shapes, for what is new.
    "shape@-1 spaced shape", "shape@-2 length@-2 shape@-1 first", "shape@-1 shape shape@1",
    "shape@-3 shape@-2 shape@-1 shape", "length@-2 first@-2 form@-1 first",
    # Where the corpus has such words.
    "first in_lower_case last@-1", "first in_lower_case first@-1 first@1", "in_lower_case@-2 first@-2 first",
    "opens first", "opens form@-1", "closes@-1 first", "closes@-2 form@-1", "closes@-2 opens",
    "opens in_lower_case first",
    # The punctuation further away.
    "depth suffix1@-1 first", "distance first", "behind@-1 form@-1", "ahead next_mark", "next_mark form@-1",
)  # fmt: skip

_AS_LOWER_CASE, _AS_FORM, _AS_FIRST, _AS_SUFFIX, _AS_LAST = range(5)  # what is counted
_LONGEST_QUOTE = 150  # tokens
_WORTH_ASKING = 1 / 200  # of the gaps after a word must end a sentence. Asking at all of them is slow.
_THRESHOLD = -0.5  # log odds. At 0, cross-validation misses far more ends than it invents.
_NO_GOLD = np.zeros(0, bool)


class Conventions(NamedTuple):
    """What the rules know of a corpus."""

    counts: Counts
    """As `_count_positions` gives them."""
    starts_in_lower_case: bool
    starts_after_word: Array
    """For each kind of character, whether a sentence may start with it where no punctuation comes before."""


@dataclass(frozen=True)
class SentenceSplitter:
    conventions: Conventions
    classifier: Classifier
    is_punctuated: bool
    """Whether the corpus ends its sentences with punctuation."""

    @classmethod
    def default(cls) -> "SentenceSplitter":
        """The general rules alone."""
        conventions = Conventions(Counts.of(np.zeros(0, np.int64)), False, np.zeros(KINDS, bool))
        return cls(conventions, Classifier.untrained(), True)

    @classmethod
    def train(cls, characters: Characters, tokens: Spans, table: Array, corpus: MarkedText) -> "SentenceSplitter":
        """From a corpus's characters, and the spans and attributes of its tokens."""
        opens, opens_paragraph = corpus.opens_sentence, corpus.opens_paragraph
        kinds, follows_word = table[:, FIRST], np.append(False, table[:-1, LAST] <= DIGIT)
        starts_in_lower_case = bool(np.sum(kinds[opens] == LOWER) > np.sum(kinds[opens] == UPPER))
        # Headings end without punctuation too, but so do their paragraphs, which a text shows.
        gaps = follows_word & ~opens_paragraph
        ends = np.bincount(kinds[gaps & opens], minlength=KINDS)
        starts_after_word = (ends > 1) & (ends > _WORTH_ASKING * np.bincount(kinds[gaps], minlength=KINDS))
        conventions = Conventions(_count_positions(table, opens), starts_in_lower_case, starts_after_word)

        decisions = _decisions(characters, tokens, conventions, opens)
        follows_final = np.isin(decisions.situations, (AFTER_FINAL, AFTER_CLOSED, AFTER_DOUBTFUL))
        decisions = decisions.only(follows_final | ~opens_paragraph[decisions.rows])
        if not corpus.is_punctuated:  # its few marks say nothing of those in a text that has them all
            decisions = decisions.only(decisions.situations == AFTER_WORD)
        classifier = Classifier.train(_ATTRIBUTES, _TEMPLATES, decisions, opens[decisions.rows])
        return cls(conventions, classifier, corpus.is_punctuated)

    def split(self, characters: Characters, tokens: Spans, opens_paragraph: Array) -> tuple[Array, Array]:
        """The index of each sentence's first token, and the tokens' attributes, which the next step needs too."""
        decisions = _decisions(characters, tokens, self.conventions, _NO_GOLD)
        if not self.is_punctuated:  # a paragraph that has punctuation says itself where its sentences end
            paragraph_of = opens_paragraph.cumsum()
            with_marks = paragraph_of[np.isin(decisions.table[:, FIRST], (STOP, TERMINAL))]
            has_marks = np.isin(paragraph_of[decisions.rows], with_marks)
            decisions = decisions.only(~has_marks | (decisions.situations != AFTER_WORD))
        # A bracket stays with what it opens. A corpus that has none cannot teach that.
        table, rows = decisions.table, decisions.rows
        decisions = decisions.only((table[rows - 1, LAST] != OPENING) | (table[rows, SPACED] == 1))
        opens = opens_paragraph.copy()
        opens[:1] = True
        opens[decisions.rows[self.classifier.scores(decisions) > _THRESHOLD]] = True
        since_first = np.arange(len(opens)) - opens.nonzero()[0][opens.cumsum() - 1]
        return np.flatnonzero(since_first % LONGEST_SENTENCE == 0), table


def _count_positions(table: Array, opens: Array) -> Counts:
    """How often the corpus has each form: at all, in lower case, and first in a sentence; and each suffix: at all, and
    on a sentence's last word."""
    forms, suffixes = table[:, FORM], table[:, SUFFIX3]
    counted = {
        _AS_FORM: forms,
        _AS_LOWER_CASE: forms[table[:, FIRST] == LOWER],
        _AS_FIRST: forms[opens],
        _AS_SUFFIX: suffixes,
        _AS_LAST: suffixes[_are_last_words(table, opens)],
    }
    return Counts.of(np.concatenate([combine(what, keys) for what, keys in counted.items()]))


def _are_last_words(table: Array, opens: Array) -> Array:
    """For each token, whether it is a word that only punctuation follows in its sentence."""
    words, is_last = np.flatnonzero(table[:, FIRST] <= DIGIT), np.zeros(len(table), bool)
    is_last[words] = np.diff(opens.cumsum()[words], append=-1) != 0
    return is_last


def _decisions(characters: Characters, tokens: Spans, conventions: Conventions, gold: Array) -> Decisions:
    """A decision for each gap where a sentence could end: does one start at this token?

    In training, `gold` says so for each token, and no count includes the token itself.
    """
    table = attributes_of(characters, tokens, len(_ATTRIBUTES) - len(spans.ATTRIBUTES))
    size = len(table)
    rows, situations, priors = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.float32)
    count = _apply_rules(conventions, Decisions(table, rows, situations, priors))
    is_last = _are_last_words(table, gold) if len(gold) else _NO_GOLD
    _add_counts(table, rows[:count], conventions.counts, gold, is_last)
    _look_behind(table)
    _look_ahead(table)
    return Decisions(table, rows[:count], situations[:count], priors[:count])


@leaf_kernel
def _apply_rules(conventions: Conventions, decisions: Decisions) -> int:
    """Fill in the decisions, and give their number."""
    table, count = decisions.table, 0
    for row in range(1, len(table)):
        situation, prior = rule(table, row, conventions.starts_in_lower_case)
        if situation != AFTER_WORD or (table[row, SPACED] and conventions.starts_after_word[table[row, FIRST]]):
            decisions.rows[count], decisions.situations[count], decisions.priors[count] = row, situation, prior
            count += 1
    return count


@leaf_kernel
def _add_counts(table: Array, rows: Array, counts: Counts, gold: Array, is_last: Array) -> None:
    """Only for the tokens that the templates read: each of `rows`, and the two before it."""
    itself, done = len(gold) > 0, 0
    for asked in rows:
        for row in range(max(asked - 2, done), asked + 1):
            form, suffix = table[row, FORM], table[row, SUFFIX3]
            lower = count_of(counts, mix(_AS_LOWER_CASE, form)) - (itself and table[row, FIRST] == LOWER)
            first = count_of(counts, mix(_AS_FIRST, form)) - (itself and gold[row])
            last = count_of(counts, mix(_AS_LAST, suffix)) - (itself and is_last[row])
            table[row, _IN_LOWER_CASE] = 0 if lower < 1 else 1 if lower < 3 else 2 if lower < 20 else 3
            table[row, _OPENS] = _binned_share(first, count_of(counts, mix(_AS_FORM, form)) - itself)
            table[row, _CLOSES] = _binned_share(last, count_of(counts, mix(_AS_SUFFIX, suffix)) - itself)
        done = asked + 1


@leaf_kernel
def _look_behind(table: Array) -> None:
    depth = opened = ended = mark = 0
    for row in range(len(table)):
        if row - opened >= _LONGEST_QUOTE:
            depth = 0
        table[row, _DEPTH], table[row, _DISTANCE] = min(depth, 2), _binned_distance(row - ended)
        table[row, _BEHIND] = _binned_distance(row - mark)
        if table[row, FIRST] == OPENING:
            depth, opened = depth + 1, row
        elif table[row, FIRST] == CLOSING:
            depth = max(depth - 1, 0)
        if row and is_final(table, row - 1):
            ended = row
        if not is_word(table[row, FIRST]):
            mark = row


@leaf_kernel
def _look_ahead(table: Array) -> None:
    mark = len(table) - 1
    for row in range(len(table) - 1, -1, -1):
        table[row, _AHEAD], table[row, _NEXT_MARK] = _binned_distance(mark - row), table[mark, FORM]
        if not is_word(table[row, FIRST]):
            mark = row


@leaf_kernel
def _binned_share(count: float, total: float) -> int:
    """A share in a few steps, drawn towards a tenth where there is little to go by."""
    return int(6 * np.sqrt((count + 0.1) / (total + 1))) + 1 if total > 0 else 0


@leaf_kernel
def _binned_distance(tokens: int) -> int:
    """Exact for a few tokens, and then in steps of ten."""
    return tokens if tokens < 4 else 4 if tokens < 7 else min(5 + tokens // 10, 8)
