"""A TnT-style tagger: a trigram hidden Markov model after Brants 2000."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evalkit.adapters.markov.viterbi import MarkovModel, Transitions, trigrams
from evalkit.candidates.tags import TagLexicon
from evalkit.contract import Capabilities, Model, Tagger, require
from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, number

_PSEUDO_COUNT = 0.1  # for each state, since a tag may be new to capitalised words


@dataclass(frozen=True)
class TnT(Tagger):
    """A TnT-style trigram hidden Markov model."""

    name = "tnt"
    capabilities = Capabilities(strength=6)
    pace = 0.7

    order: Literal[1, 2, 3] = 3
    capitalisation: bool = True
    """Tell the tags of capitalised words from those of others in the n-grams."""
    longest_suffix: int = 10
    rare: int = 10
    """Words up to this frequency teach the suffix model."""
    guess_weight: float = 0.15
    """How many occurrences the suffix model is worth for a rare known word; 0 keeps to its seen tags."""
    beam: float = 1000.0

    def __post_init__(self) -> None:
        require(self.beam >= 1, "beam must be 1 or more")
        require(min(self.longest_suffix, self.rare, self.guess_weight) >= 0, "counts cannot be negative")

    @classmethod
    def model_type(cls) -> type[Model]:
        return MarkovModel

    def learn(self, text: Corpus, tags: Column, seed: int) -> Model:
        lexicon = TagLexicon.of(text.forms, tags, self.longest_suffix, self.rare, self.guess_weight)
        transitions = interpolate(*trigrams(text, tags, self.capitalisation), self.order)
        shares = tags.counts / len(tags)
        return MarkovModel(tags.vocabulary, shares, lexicon, transitions, self.capitalisation, self.beam)


def interpolate(a: Array, b: Array, c: Array, order: int) -> Transitions:
    """Smoothed transitions from the training data's trigrams of states (a, b, c), by deleted interpolation: each
    trigram's count goes to the order that predicts it best without it."""
    n_states = int(a.max()) + 1
    distinct, trigram_of = number((a * n_states + b) * n_states + c)
    trigram_counts = np.bincount(trigram_of)
    a, b, c = np.unravel_index(distinct.keys, (n_states,) * 3)
    bigrams, contexts = Counts.of(combine(b, c), trigram_counts), Counts.of(combine(a, b), trigram_counts)
    bigram_counts = bigrams.get(combine(b, c))
    unigrams = np.bincount(c, trigram_counts, n_states)
    # A row for each order: the counts of the n-grams, and those of their contexts.
    counts = np.array([unigrams[c], bigram_counts, trigram_counts])
    bigram_totals = np.bincount(b, trigram_counts)[b]
    trigram_totals = contexts.get(combine(a, b))
    totals = np.array([np.full(len(c), trigram_counts.sum()), bigram_totals, trigram_totals])
    deleted = (counts - 1) / np.maximum(totals - 1, 1)
    is_used = np.array([True, order > 1, order > 2])  # each order in use gets one more count, so none has weight 0
    lambdas = np.bincount(deleted[:order].argmax(0), trigram_counts, 3) + is_used
    lambda1, lambda2, lambda3 = lambdas / lambdas.sum()
    return Transitions(
        unigram=lambda1 * (unigrams + _PSEUDO_COUNT) / (trigram_counts.sum() + _PSEUDO_COUNT * n_states),
        bigram=Counts.of(combine(b, c), lambda2 * trigram_counts / bigram_totals),
        trigram=Counts.of(combine(a, b, c), lambda3 * trigram_counts / trigram_totals),
        questions=np.zeros((0, 4), np.int64),
        classes=np.zeros((0, 0), np.int64),
    )
