"""The tokenizer's steps in their order, for training and for splitting a text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array
from evalkit.tokenizer.characters import SPACE, Characters
from evalkit.tokenizer.examples import Example, MarkedText, trimmed
from evalkit.tokenizer.multiwords import Multiwords
from evalkit.tokenizer.sentences import SentenceSplitter
from evalkit.tokenizer.spans import Spans, attributes_of
from evalkit.tokenizer.tokens import TokenSplitter
from evalkit.tokenizer.typesetting import PreparedText, Typesetting

_SPACES = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b]+")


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
    respelled: list[int]
    """The tokens whose form is not just their stretch of the text."""


@dataclass(frozen=True)
class Tokenizer:
    typesetting: Typesetting
    tokens: TokenSplitter
    sentences: SentenceSplitter
    multiwords: Multiwords | None = None

    @classmethod
    def default(cls, forms: Collection[str] = ()) -> "Tokenizer":
        """The general rules alone. Pieces that make one of these forms, such as *z.B.*, stay together."""
        return cls(Typesetting(), TokenSplitter.default(forms), SentenceSplitter.default())

    @classmethod
    def train(cls, examples: Sequence[Example]) -> "Tokenizer":
        """Learn from a corpus's sentences, in their order."""
        corpus = MarkedText.of(examples)
        if not corpus.forms:
            return cls.default()
        typesetting = Typesetting.train(corpus)
        text = typesetting.prepare(corpus.text)
        characters = text.characters
        gold = _marked_tokens(corpus, characters)
        table = attributes_of(characters, gold, 0)
        return cls(
            typesetting,
            TokenSplitter.train(text, gold, table, corpus),
            SentenceSplitter.train(characters, gold, table, corpus),
            Multiwords.train(corpus.forms, corpus.multiwords, table) if corpus.multiwords else None,
        )

    def split(self, text: str) -> Segmentation:
        """Find the tokens and the sentences of a text. An empty line always ends a sentence."""
        prepared = self.typesetting.prepare(text, self.tokens.conventions.counts)
        characters = prepared.characters
        tokens = self.tokens.split(prepared)
        starts, ends = characters.starts[tokens.starts], characters.ends[tokens.ends - 1]
        forms, respelled = _forms(text, prepared, tokens, starts, ends)
        opens_paragraph = prepared.opens_paragraph[tokens.starts]
        firsts, table = self.sentences.split(characters, tokens, opens_paragraph)
        multiwords = self.multiwords.split(forms, table) if self.multiwords else {}
        sentences = np.append(firsts, len(forms))
        return Segmentation(forms, starts, ends, multiwords, sentences, opens_paragraph[firsts], respelled)

    def split_multiwords(self, sentences: Sequence[Sequence[str]]) -> dict[int, list[str]]:
        """For sentences that someone else has tokenized, the words of each token that has several, by its index."""
        if not self.multiwords:
            return {}
        text = MarkedText.of([Example([trimmed(token) or "_" for token in tokens]) for tokens in sentences])
        characters = self.typesetting.prepare(text.text).characters
        return self.multiwords.split(text.forms, attributes_of(characters, _marked_tokens(text, characters), 0))


def _marked_tokens(text: MarkedText, characters: Characters) -> Spans:
    # A token may start with an accent, which is a part of the character before. It then counts as that character.
    return Spans(np.searchsorted(characters.ends, text.starts, "right"), np.searchsorted(characters.starts, text.ends))


def _forms(text: str, prepared: PreparedText, tokens: Spans, starts: Array, ends: Array) -> tuple[list[str], list[int]]:
    """The tokens' spellings, and which of them are changed: white space inside one becomes one space, and a line break
    that cuts a word goes."""
    forms = [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    cuts: dict[int, list[int]] = {}
    owners = starts.searchsorted([start for start, _ in prepared.line_breaks]) - 1
    for token, (start, end) in zip(owners.tolist(), prepared.line_breaks, strict=True):
        if end < ends[token]:
            cuts.setdefault(token, []).extend((start, end))
    for token, inner in cuts.items():
        offsets = [starts[token], *inner, ends[token]]
        forms[token] = "".join(text[start:end] for start, end in zip(offsets[::2], offsets[1::2], strict=True))
    spaces_so_far = (prepared.characters.kinds == SPACE).cumsum(dtype=np.int32)
    spaced = np.flatnonzero(spaces_so_far[tokens.starts] < spaces_so_far[tokens.ends - 1]).tolist()
    for token in spaced:
        forms[token] = _SPACES.sub(" ", forms[token])
    return forms, [token for token in sorted({*cuts, *spaced}) if forms[token] != text[starts[token] : ends[token]]]
