"""A tokenizer that learns a corpus's conventions: its tokens, its sentences and its multiword tokens.

The text is cut into pieces wherever a token could end. General rules then join the pieces into tokens, and the tokens into
sentences, and for each of the two steps a classifier corrects the rules where the corpus differs.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalkit.support import typography
from evalkit.support.arrays import Array, ranges
from evalkit.support.hashing import Counts, HashTable
from evalkit.tokenizer import sentences, tokens, typesetting
from evalkit.tokenizer.characters import DIGIT, INVISIBLE, LOWER, SPACE, STOP, TERMINAL, UPPER, Characters
from evalkit.tokenizer.classifier import Classifier, Decisions
from evalkit.tokenizer.examples import Example, MarkedText, keeps_hyphens
from evalkit.tokenizer.multiwords import Multiwords
from evalkit.tokenizer.pieces import learn_clitics, pieces_of
from evalkit.tokenizer.spans import FIRST, FORM, LAST, Spans, attributes_of, keys_of_forms

LONGEST_SENTENCE = 1000
"""Tokens. Text without punctuation is cut here."""
_PARAGRAPH_BREAK = re.compile(r"(?:\r\n?+|\n)[^\S\r\n]*+[\r\n]|\u2029")
_SPACES = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b]+")
_NO_GOLD = np.zeros(0, bool)
_ENOUGH = 3  # cases in a corpus, to depart from how addresses and brackets are usually treated


class Segmentation(NamedTuple):
    """A text in tokens and sentences."""

    forms: list[str]
    """Each token as the text spells it, but for a line break inside it."""
    starts: Array
    ends: Array
    """The offsets of each token in the text."""
    multiwords: dict[int, list[str]]
    """The words of each token that has several, by its index."""
    sentences: Array
    """Sentence `i` has the tokens from `sentences[i]` up to `sentences[i + 1]`."""
    opens_paragraph: Array
    """For each sentence, whether an empty line comes before it."""


@dataclass(frozen=True)
class Tokenizer:
    token_rules: tokens.Conventions
    sentence_rules: sentences.Conventions
    clitics: HashTable
    token_classifier: Classifier
    sentence_classifier: Classifier
    multiwords: Multiwords | None = None
    is_punctuated: bool = True
    """Whether the corpus ends its sentences with punctuation."""
    joins_addresses: bool = True
    cut_brackets: str = ""
    """The brackets that the corpus cuts off even inside a word."""

    @classmethod
    def default(cls, forms: Collection[str] = ()) -> "Tokenizer":
        """The general rules alone. Pieces that make one of these forms, such as *z.B.*, stay together."""
        nothing, untrained = Counts.of(np.zeros(0, np.int64)), Classifier.untrained()
        conventions = tokens.Conventions(Counts.of(keys_of_forms(list(forms))), False, keeps_hyphens(frozenset(forms)))
        return cls(conventions, sentences.Conventions(nothing, False, False), nothing.table, untrained, untrained)

    @classmethod
    def train(cls, examples: Sequence[Example]) -> "Tokenizer":
        """Learn from a corpus's sentences, in their order."""
        marked, forms = MarkedText.of(examples), [token for example in examples for token in example.tokens]
        tokenizer = cls.default()._with_typesetting_of(marked)
        characters, is_glued, _ = tokenizer._characters(marked.text)
        gold = Spans(*(np.searchsorted(characters.starts, offsets) for offsets in (marked.starts, marked.ends)))
        visible = np.flatnonzero(gold.ends > gold.starts)
        visible = visible[characters.kinds[gold.starts[visible]] != SPACE]
        if not len(visible):
            return tokenizer
        gold, table = (
            Spans(gold.starts[visible], gold.ends[visible]),
            attributes_of(characters, Spans(gold.starts[visible], gold.ends[visible]), 0),
        )
        tokenizer = tokenizer._with_tokens(characters, is_glued, gold, table, set(forms))
        opens_sentence, opens_paragraph = (
            np.isin(visible, first) for first in (marked.sentences, marked.sentences[marked.opens_paragraph])
        )
        tokenizer = tokenizer._with_sentences(characters, gold, table, opens_sentence, opens_paragraph)
        words = {
            first + token: its_words
            for first, example in zip(marked.sentences.tolist(), examples, strict=True)
            for token, its_words in example.multiwords.items()
        }
        words = {index: words[token] for index, token in enumerate(visible.tolist()) if token in words}
        return replace(
            tokenizer,
            multiwords=Multiwords.train([forms[token] for token in visible.tolist()], words, table) if words else None,
        )

    def split(self, text: str) -> Segmentation:
        """Find the tokens and the sentences of a text. An empty line always ends a sentence."""
        characters, is_glued, passed_over = self._characters(text)
        pieces = pieces_of(characters, self.clitics, is_glued)
        breaks = np.array([found.start() for found in _PARAGRAPH_BREAK.finditer(text)], np.int64)
        paragraph_of = np.searchsorted(breaks, characters.starts[pieces.starts])
        is_first = np.diff(paragraph_of, prepend=0) > 0

        decisions = tokens.token_decisions(characters, pieces, self.token_rules, _NO_GOLD)
        opens = np.ones(len(pieces.starts), bool)
        opens[decisions.rows] = self.token_classifier.scores(decisions) > 0
        opens |= is_first | _borders_on_address(pieces, is_glued)
        found = Spans(pieces.starts[opens], pieces.ends[np.roll(opens, -1)])
        starts, ends = characters.starts[found.starts], characters.ends[found.ends - 1]
        forms = _forms(text, starts, ends, characters, found, passed_over)

        decisions = sentences.sentence_decisions(characters, found, self.sentence_rules, _NO_GOLD)
        firsts = self._first_tokens(decisions, is_first[opens], paragraph_of[opens])
        multiwords = self.multiwords.split(forms, decisions.table) if self.multiwords else {}
        return Segmentation(forms, starts, ends, multiwords, np.append(firsts, len(forms)), is_first[opens][firsts])

    def _characters(self, text: str) -> tuple[Characters, Array, set[int]]:
        """The visible characters; for each, whether an address glues it to the one before; and the offsets in the text
        that a word's form leaves out."""
        passed_over = {
            offset for span in typesetting.broken_at_line_ends(text, self.token_rules.counts) for offset in range(*span)
        }
        overruled = {
            offset: kind
            for offset, kind in typesetting.brackets_in_words(text)
            if text[offset] not in self.cut_brackets
        }
        characters = Characters.of(text, overruled | dict.fromkeys(passed_over, INVISIBLE))
        is_glued = np.zeros(len(characters.kinds), bool)
        if self.joins_addresses and (spans := list(typesetting.addresses(text))):
            starts, ends = np.searchsorted(characters.starts, np.array(spans).T)
            is_glued[ranges(starts + 1, np.maximum(ends - starts - 1, 0))] = True
        return characters, is_glued & (characters.kinds != SPACE), passed_over

    def _first_tokens(self, decisions: Decisions, opens_paragraph: Array, paragraph_of: Array) -> Array:
        """The index of each sentence's first token."""
        ends = self.sentence_classifier.scores(decisions) > 0
        if not self.is_punctuated:  # a text that has punctuation says itself where its sentences end
            paragraphs = paragraph_of[decisions.rows]
            has_punctuation = np.isin(paragraphs, paragraph_of[np.isin(decisions.table[:, FIRST], (STOP, TERMINAL))])
            ends &= ~(has_punctuation & sentences.follows_word(decisions))
        opens = opens_paragraph.copy()
        opens[:1] = opens[decisions.rows[ends]] = True
        firsts = np.flatnonzero(opens)
        since_first = np.arange(len(opens)) - firsts[np.cumsum(opens) - 1]
        return np.flatnonzero(since_first % LONGEST_SENTENCE == 0)

    def _with_typesetting_of(self, marked: MarkedText) -> "Tokenizer":
        """Addresses and words with brackets stay whole, unless the corpus mostly cuts them."""

        def is_mostly_cut(spans: list[tuple[int, int]]) -> bool:
            cut = sum(
                np.searchsorted(marked.starts, end) > np.searchsorted(marked.starts, start, "right")
                for start, end in spans
            )
            return bool(cut >= _ENOUGH and 2 * cut > len(spans))

        brackets = [offset for offset, _ in typesetting.brackets_in_words(marked.text)]
        pairs = re.findall("..", typography.EDITORIAL_BRACKETS)
        cut = [
            pair for pair in pairs if is_mostly_cut([(at - 1, at + 1) for at in brackets if marked.text[at] in pair])
        ]
        return replace(
            self, joins_addresses=not is_mostly_cut(list(typesetting.addresses(marked.text))), cut_brackets="".join(cut)
        )

    def _with_tokens(
        self, characters: Characters, is_glued: Array, gold: Spans, table: Array, forms: set[str]
    ) -> "Tokenizer":
        rules = tokens.Conventions(Counts.of(table[:, FORM]), any(" " in form for form in forms), keeps_hyphens(forms))
        clitics = learn_clitics(characters, gold.starts)
        pieces = pieces_of(characters, clitics, is_glued)
        opens = np.isin(pieces.starts, gold.starts)
        decisions = tokens.token_decisions(characters, pieces, rules, opens)
        classifier = Classifier.train(tokens.ATTRIBUTES, tokens.TEMPLATES, decisions, opens[decisions.rows])
        return replace(self, token_rules=rules, clitics=clitics, token_classifier=classifier)

    def _with_sentences(
        self, characters: Characters, gold: Spans, table: Array, opens: Array, opens_paragraph: Array
    ) -> "Tokenizer":
        counts, first_kinds = sentences.count_positions(table, opens), table[opens, FIRST]
        starts_in_lower_case = bool(np.sum(first_kinds == LOWER) > np.sum(first_kinds == UPPER))
        # Headings end without punctuation too, but so do their paragraphs, which a text shows.
        after_word = np.roll(table[:, LAST] <= DIGIT, 1)
        ends_after_words = int(np.sum((opens & after_word & ~opens_paragraph)[1:]))
        rules = sentences.Conventions(counts, starts_in_lower_case, 200 * ends_after_words > opens.sum())
        decisions = sentences.sentence_decisions(characters, gold, rules, opens)
        is_used = sentences.follows_final_punctuation(decisions) | ~opens_paragraph[decisions.rows]
        decisions = Decisions(decisions.table, *(column[is_used] for column in decisions[1:]))
        classifier = Classifier.train(sentences.ATTRIBUTES, sentences.TEMPLATES, decisions, opens[decisions.rows])
        is_punctuated = bool(5 * np.sum(opens & ~after_word) > opens.sum())
        return replace(self, sentence_rules=rules, sentence_classifier=classifier, is_punctuated=is_punctuated)


def _borders_on_address(pieces: Spans, is_glued: Array) -> Array:
    """For each piece, whether it is an address or follows one."""
    is_address = is_glued[pieces.ends - 1]
    return is_address | np.roll(is_address, 1)


def _forms(
    text: str, starts: Array, ends: Array, characters: Characters, found: Spans, passed_over: set[int]
) -> list[str]:
    """The tokens' spellings. White space inside one becomes one space, and a line break that cuts a word goes."""
    forms = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    spaces = np.flatnonzero(characters.kinds == SPACE)
    with_spaces = np.flatnonzero(np.searchsorted(spaces, found.starts) < np.searchsorted(spaces, found.ends))
    broken = np.searchsorted(starts, sorted(passed_over), "right") - 1
    for token in {*with_spaces.tolist(), *broken.tolist()}:
        kept = (text[offset] for offset in range(starts[token], ends[token]) if offset not in passed_over)
        forms[token] = _SPACES.sub(" ", "".join(kept))
    return forms
