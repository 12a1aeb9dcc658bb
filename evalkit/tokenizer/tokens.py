"""Decides, between each two pieces, whether a new token starts."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, HashTable, count_of, mix
from evalkit.support.kernels import leaf_kernel
from evalkit.tokenizer import spans
from evalkit.tokenizer.characters import APOSTROPHE, COLON, COMMA, DIGIT, KINDS, STOP, TERMINAL, Characters, is_word
from evalkit.tokenizer.classifier import Classifier, Decisions
from evalkit.tokenizer.examples import MarkedText, keeps_hyphens
from evalkit.tokenizer.pieces import learn_clitics, pieces_of
from evalkit.tokenizer.spans import FIRST, FORM, LAST, SPACED, Spans, attributes_of, binned, extended, keys_of_forms
from evalkit.tokenizer.token_rules import (
    ACROSS,
    ATTRIBUTES,
    ENDING,
    FREQUENCY,
    IN_QUOTE,
    STARTING,
    is_beside_sign_in_word,
    rule,
)
from evalkit.tokenizer.typesetting import PreparedText

_TEMPLATES = (
    "",
    # The pieces around the gap.
    "form@-1", "form", "form@-1 form", "form@-2 form@-1", "form form@1 spaced@1", "form@-2", "form@1 spaced@1",
    "form@-2 form@-1 form", "form@-1 form form@1", "form form@1 form@2",
    # The characters next to it.
    "suffix1@-1 prefix1", "suffix2@-1 prefix1", "suffix3@-1 prefix1", "suffix1@-1 prefix2", "suffix2@-1", "prefix2",
    "prefix3", "in_quote spaced@1 suffix1@-1",
    # Shapes, for what is new.
    "shape@-1 shape", "shape@-1 length@-1 prefix1", "shape length suffix1@-1", "shape@-2 spaced@-1 shape@-1 shape",
    "shape@-1 shape spaced@1 shape@1", "shape@-1 length@-1 prefix1 spaced@1 first@1",
    "shape@-2 length@-2 spaced@-1 suffix1@-1 shape length", "prefix1 spaced@1 shape@1 length@1 spaced@2 shape@2",
    "form@-2 spaced@-1 shape@-1 prefix1", "form@-3 spaced@-2 shape@-2 suffix1@-1",
    # The corpus's tokens as a dictionary.
    "across frequency", "ending starting across", "ending prefix1", "starting suffix1@-1",
    "ending starting frequency shape@-1 shape", "starting@1 ending across", "ending@-1 starting across",
)  # fmt: skip

_MOST_PIECES = 8  # of a known token
_LONGEST_QUOTE = 100  # pieces
_HIDDEN_ONE_IN = 8  # training takes so many known tokens for new ones, to learn more about those
_RARELY_ONE_SIDED = 0.1  # of the signs between two words, which French often cuts so: *dit* and *-il*
_PUNCTUATION = (STOP, TERMINAL, COMMA, COLON)
_NO_GOLD = np.zeros(0, bool)


class Conventions(NamedTuple):
    """What the rules know of a corpus."""

    counts: Counts
    """How often each token occurs, by its key."""
    has_spaces: bool
    """Whether a token may hold a space."""
    keeps_hyphens: bool


@dataclass(frozen=True)
class TokenSplitter:
    conventions: Conventions
    clitics: HashTable
    classifier: Classifier
    is_symmetric: Array
    """For each kind of sign between two words, whether the corpus cuts on both of its sides or on none."""

    @classmethod
    def default(cls, forms: Collection[str]) -> "TokenSplitter":
        """The general rules, with these forms as known tokens."""
        conventions = Conventions(Counts.of(keys_of_forms(list(forms))), False, keeps_hyphens(set(forms)))
        return cls(conventions, HashTable.of(np.zeros(0, np.int64)), Classifier.untrained(), np.zeros(KINDS, bool))

    @classmethod
    def train(cls, text: PreparedText, gold: Spans, table: Array, corpus: MarkedText) -> "TokenSplitter":
        """From a corpus's text, and the spans and attributes of its tokens."""
        distinct = set(corpus.forms)
        has_spaces = any(" " in form for form in distinct)
        conventions = Conventions(Counts.of(table[:, FORM]), has_spaces, keeps_hyphens(distinct))
        clitics = learn_clitics(text.characters, gold.starts)
        pieces = pieces_of(text.characters, clitics, text.continues_address)
        opens = np.isin(pieces.starts, gold.starts)
        decisions = _decisions(text.characters, pieces, conventions, opens)
        if not corpus.is_punctuated:  # it would teach that every full stop is an abbreviation's
            left, right = decisions.table[decisions.rows - 1, LAST], decisions.table[decisions.rows, FIRST]
            decisions = decisions.only(~np.isin(left, _PUNCTUATION) & ~np.isin(right, _PUNCTUATION))
        labels = opens[decisions.rows]

        before_sign, kinds = _signs_in_words(decisions)
        one_sided = np.bincount(kinds, labels[before_sign] != labels[before_sign + 1], KINDS)
        is_symmetric = one_sided < _RARELY_ONE_SIDED * np.bincount(kinds, minlength=KINDS)
        return cls(conventions, clitics, Classifier.train(ATTRIBUTES, _TEMPLATES, decisions, labels), is_symmetric)

    def split(self, text: PreparedText) -> Spans:
        """The tokens of a text."""
        pieces = pieces_of(text.characters, self.clitics, text.continues_address)
        decisions = _decisions(text.characters, pieces, self.conventions, _NO_GOLD)
        scores = self.classifier.scores(decisions)
        before_sign, kinds = _signs_in_words(decisions)
        tied = before_sign[self.is_symmetric[kinds]]
        scores[tied] = scores[tied + 1] = scores[tied] + scores[tied + 1]

        is_cut = np.ones(len(pieces.starts) + 1, bool)  # before each piece, and after the last
        is_cut[decisions.rows] = scores > 0
        is_address = text.continues_address[pieces.ends - 1]
        is_cut[:-1] |= is_address | text.opens_paragraph[pieces.starts]
        is_cut[1:] |= is_address
        return Spans(pieces.starts[is_cut[:-1]], pieces.ends[is_cut[1:]])


def _signs_in_words(decisions: Decisions) -> tuple[Array, Array]:
    """For each sign between two words, the decision before it and its kind. The next decision is the one after it."""
    beside, kinds = is_beside_sign_in_word(decisions.situations), decisions.table[decisions.rows, FIRST]
    found = np.flatnonzero(beside[:-1] & beside[1:] & (kinds[:-1] > DIGIT))
    return found, kinds[found]


def _decisions(characters: Characters, pieces: Spans, conventions: Conventions, gold: Array) -> Decisions:
    """A decision for each gap that is not plain white space: does a token start at this piece?

    In training, `gold` says so for each piece, and a token does not count as known from its own occurrence.
    """
    table = attributes_of(characters, pieces, len(ATTRIBUTES) - len(spans.ATTRIBUTES))
    _look_up(characters, pieces, conventions, gold, table)
    _mark_quotes(table)
    rows = np.arange(1, len(table)) if conventions.has_spaces else np.flatnonzero(table[:, SPACED] == 0)
    decisions = Decisions(table, rows, np.empty_like(rows), np.empty(len(rows), np.float32))
    _apply_rules(characters, pieces, conventions.keeps_hyphens, decisions)
    return decisions


@leaf_kernel
def _apply_rules(characters: Characters, pieces: Spans, keeps_hyphens: bool, decisions: Decisions) -> None:
    for index, row in enumerate(decisions.rows):
        situation, prior = rule(characters, pieces, decisions.table, row, keeps_hyphens)
        decisions.situations[index], decisions.priors[index] = situation, prior


@leaf_kernel
def _look_up(characters: Characters, pieces: Spans, conventions: Conventions, gold: Array, table: Array) -> None:
    """Find each run of pieces that makes a known token, and note it at the gaps around it and inside it."""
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
                count = count - 1 if mix(first, last) % _HIDDEN_ONE_IN else 0
            if count > 0:
                length = last - first + 1
                table[first, STARTING] = length
                if last + 1 < len(table):
                    table[last + 1, ENDING] = max(table[last + 1, ENDING], length)
                for inner in range(first + 1, last + 1):
                    if length >= table[inner, ACROSS]:
                        table[inner, ACROSS], table[inner, FREQUENCY] = length, binned(count)


@leaf_kernel
def _mark_quotes(table: Array) -> None:
    """An apostrophe at the end of a word may close a quotation that one before a word has opened."""
    opened = -_LONGEST_QUOTE
    for row in range(len(table)):
        table[row, IN_QUOTE] = row - opened < _LONGEST_QUOTE
        if table[row, FIRST] == APOSTROPHE and row + 1 < len(table):
            follows_word = not table[row, SPACED] and is_word(table[row - 1, LAST])
            precedes_word = not table[row + 1, SPACED] and is_word(table[row + 1, FIRST])
            if precedes_word and not follows_word:
                opened = row
            elif not precedes_word:
                opened = -_LONGEST_QUOTE
