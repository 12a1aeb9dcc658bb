"""What the taggers over feature templates have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear import templates
from evalkit.adapters.linear.proposals import Proposals, propose
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.templates import Classes, feature_rows
from evalkit.adapters.linear.weights import Features, Weights, learn_word
from evalkit.contract import Model, Tagger, Trainer, require
from evalkit.corpora.corpus import Array, Column, Corpus
from evalkit.hashing import inlined, leaf_kernel


class Words(NamedTuple):
    offsets: Array
    features: Array
    values: Array
    """A value for each template, in rows that the words take in turn. In training, some are 0: dropout."""
    forms: Array
    """Each word's row in the tagset's `seen`."""
    tags: Array
    """The gold tags, or where there are none the boundary tag."""


@dataclass(frozen=True)
class LinearState:
    tags: tuple[str, ...]
    tagset: Tagset
    classes: Classes
    templates: tuple[str, ...]
    weights: Weights
    candidates: int
    margin: float

    def words(self, text: Corpus, classes: Array, tags: Array) -> Words:
        rows = feature_rows(text, self.templates, classes, self.weights.size)
        values = np.array([[templates.weight(template) for template in self.templates]], np.float32)
        return Words(text.offsets, rows, values, self.tagset.rows_of(text.forms), tags.astype(np.int32))

    def proposals(self, text: Corpus) -> Proposals:
        return Proposals.new(int(text.lengths.max(initial=0)), self.candidates, self.margin, self.tagset)


@dataclass(frozen=True)
class LinearModel(Model):
    state: LinearState

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        state = self.state
        words = state.words(text, state.classes.of(text.forms), np.full(len(text), len(state.tags)))
        chosen = np.zeros(len(text), np.int32)
        self.decode(words, state.proposals(text), chosen)
        return Column.coded(chosen, state.tags)

    @abstractmethod
    def decode(self, words: Words, proposals: Proposals, chosen: Array) -> None: ...


@dataclass(frozen=True)
class LinearTagger(Tagger):
    epochs: int = 0
    """0 scales their number to the corpus."""
    dropout: float = 0.1
    """The share of the features that training hides."""
    features: tuple[str, ...] = ()
    """Templates to add to the built-in ones."""
    candidates: int = 12
    """The most tags of a word that the search considers."""

    def __post_init__(self) -> None:
        require(
            self.epochs >= 0 and 0 <= self.dropout < 1,
            "epochs cannot be negative, and dropout lies from 0 to 1",
        )
        require(1 < self.candidates <= 200, "candidates must be from 2 to 200")
        for template in self.features:
            templates.parse(template)

    def prepare(
        self, text: Corpus, tags: Column, rate: float, margin: float, *, averaged: bool = False
    ) -> tuple[LinearState, Words]:
        tagset = Tagset.of(text.forms, tags)
        classes, own = Classes.learn(text, tagset.coarse_of(tags.codes))
        weights = Weights.new(len(text), tagset, rate, averaged=averaged)
        used = (*templates.WORD, *templates.CONTEXT, *self.features)
        state = LinearState(tags.vocabulary, tagset, classes, used, weights, self.candidates, margin)
        return state, state.words(text, own, tags.codes)

    def passes(self, words: Words, seed: int) -> Iterator[tuple[Words, Array]]:
        """For each epoch, the words with new dropout, and the order of the sentences."""
        random = np.random.default_rng(seed)
        for _ in range(self.epochs or max(4, min(8, round(2500 / len(words.tags) ** 0.5)))):
            kept = random.random((1009, words.values.shape[1])) >= self.dropout
            values = (words.values * kept / (1 - self.dropout)).astype(np.float32)
            yield words._replace(values=values), random.permutation(len(words.offsets) - 1)


@inlined
def features_of(words: Words, word: int) -> Features:
    return Features(words.features[word], words.values[word % len(words.values)])


@leaf_kernel
def propose_sentence(weights: Weights, tagset: Tagset, words: Words, sentence: int, out: Proposals) -> int:
    """Propose tags for each word, and return the sentence's length."""
    start, end = words.offsets[sentence], words.offsets[sentence + 1]
    for word in range(start, end):
        features = features_of(words, word)
        propose(weights, tagset, features, words.forms[word], words.tags[word], out, word - start)
    return end - start


@leaf_kernel
def learn_sentence(weights: Weights, tagset: Tagset, words: Words, sentence: int, proposals: Proposals) -> None:
    """Move each word's features by the errors of its proposals."""
    start = words.offsets[sentence]
    for at in range(words.offsets[sentence + 1] - start):
        if proposals.counts[at] > 1:
            features, tags = features_of(words, start + at), proposals.tags[at, : proposals.counts[at]]
            learn_word(weights, tagset, features, tags, proposals.errors[at], proposals.part_sums)
