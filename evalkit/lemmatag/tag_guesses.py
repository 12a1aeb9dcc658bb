"""What counts say of a word's tag: the tags seen with its form, and those of the rare forms that end alike.

A network takes many epochs to learn that by heart. Given it, it only has to learn the context.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.candidates.tags import TagLexicon
from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.arrays import Array
from evalkit.support.hashing import keys_of

_BLOCKS = 10
_LONGEST_SUFFIX = 10
_LEAST_LOG_PROBABILITY = -7
N_EVIDENCE = 3


class TagGuesses(NamedTuple):
    """A row of guesses for each word, the likeliest first."""

    tags: Array
    """Indices into the network's tags."""
    evidence: Array
    """For each guess: its probability; that on a log scale from 0 to 1; and the latter again, growing with the form's
    frequency. All are 0 in an empty slot."""


@dataclass(frozen=True)
class TagGuesser:
    """The counts of the training data."""

    lexicon: TagLexicon
    tags: list[str]

    @classmethod
    def of(cls, forms: Column, tags: Column) -> "TagGuesser":
        """Count the words that have a tag."""
        words = np.flatnonzero(tags.annotated)
        forms, tags = forms.take(words), tags.take(words)
        return cls(TagLexicon.of(forms, tags, _LONGEST_SUFFIX), list(tags.vocabulary))

    def guess(self, forms: Column, network_tags: list[str], size: int) -> TagGuesses:
        """The `size` likeliest tags of each word."""
        types = forms.vocabulary
        offsets, tags, probabilities = self.lexicon.possible_tags(types, size)
        type_of = np.repeat(np.arange(len(types)), np.diff(offsets))
        order = np.lexsort((-probabilities[: len(type_of)], type_of))
        ranks = np.arange(len(type_of)) - offsets[type_of]
        codes = Column.of(self.tags).codes_in(network_tags)[tags[order]]
        is_kept = (ranks < size) & (codes < len(network_tags))
        slots = type_of[is_kept], ranks[is_kept]
        guessed, shares = np.zeros((len(types), size), np.int32), np.zeros((len(types), size), np.float32)
        guessed[slots], shares[slots] = codes[is_kept], probabilities[order][is_kept]

        words = self.lexicon.words
        spellings = types, [form.lower() for form in types]
        frequency = np.maximum(*(words.totals[words.table.rows(keys_of(one))] for one in spellings))[:, None]
        scaled = np.maximum(1 - np.log(shares + 1e-9) / _LEAST_LOG_PROBABILITY, 0)
        evidence = np.stack([shares, scaled, scaled * np.minimum(np.log1p(frequency) / 2, 2)], 2, dtype=np.float16)
        return TagGuesses(guessed[forms.codes], evidence[forms.codes])


def jackknifed_guesses(corpus: Corpus, n_sentences: int, layer: str, network_tags: list[str], size: int) -> TagGuesses:
    """Guesses for the first sentences of the training data itself, each from the counts of the other sentences. These
    are held out in blocks, so that the words of one text are as new as those of a new text will be."""
    parts = []
    for block in np.array_split(np.arange(n_sentences), min(_BLOCKS, n_sentences)):
        is_held = np.isin(corpus.sentence_of, block)
        others = corpus[layer].blanked(is_held)
        guesser = TagGuesser.of(corpus.forms, others if others.annotated.any() else corpus[layer])
        parts.append(guesser.guess(corpus.forms.take(np.flatnonzero(is_held)), network_tags, size))
    return TagGuesses(*map(np.concatenate, zip(*parts, strict=True)))
