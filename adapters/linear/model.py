"""What the taggers over feature templates have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear import templates
from evalkit.adapters.linear.proposals import Proposals, propose
from evalkit.adapters.linear.tagset import Tagset
from evalkit.adapters.linear.templates import Classes, feature_rows
from evalkit.adapters.linear.weights import Features, Weights, learn_word
from evalkit.contract import Model, Task, Trainer, require
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import TOP_K, NBest
from evalkit.resources import Resources, UsesVectors
from evalkit.support.arrays import Array
from evalkit.support.hashing import combine
from evalkit.support.kernels import inlined, leaf_kernel

_LISTED = 0.5  # the value of a lexicon's single tags and features
_VECTOR = 3.0  # the length of a word's vector


class Words(NamedTuple):
    offsets: Array
    features: Array
    values: Array
    """A value for each template, in rows that the words take in turn. In training, some are 0: dropout."""
    forms: Array
    """Each word's row in the tagset's `seen`."""
    tags: Array
    """The gold tags, or where there are none the boundary tag."""
    types: Array
    vectors: Array
    """A row of real values for each type, or of none."""
    joined: Features
    """Scratch space for one word's features, followed by its vector."""


class Chosen(NamedTuple):
    """For each word, the decoder's tag and then the likeliest others."""

    tags: Array
    probabilities: Array

    @classmethod
    def new(cls, words: int) -> "Chosen":
        return cls(np.zeros((words, TOP_K), np.int32), np.zeros((words, TOP_K), np.float32))


@dataclass(frozen=True)
class LinearState:
    tags: tuple[str, ...]
    tagset: Tagset
    classes: Classes
    templates: tuple[str, ...]
    weights: Weights
    candidates: int
    margin: float
    resources: Resources

    def words(self, text: Corpus, classes: Array, tags: Array, trainer: Trainer) -> Words:
        forms, size = text.forms, self.weights.size
        lexicon, vectors = self.resources.lexicon(trainer), self.resources.vectors(trainer)
        marks = lexicon.marks(forms.vocabulary) if lexicon else np.zeros((len(forms.vocabulary), 0), np.int64)
        rows = feature_rows(text, self.templates, classes, marks, size)
        values = np.full((1, rows.shape[1]), _LISTED, np.float32)
        values[0, : len(self.templates)] = [templates.weight(template) for template in self.templates]
        dense = _VECTOR * vectors.of(forms.vocabulary) if vectors else np.zeros((len(marks), 0), np.float32)
        slots = np.append(np.zeros(rows.shape[1]), combine(-7, np.arange(dense.shape[1])) & (size - 1))
        joined = Features(slots.astype(np.int32), np.zeros(len(slots), np.float32))
        seen = self.tagset.rows_of(forms)
        return Words(text.offsets, rows, values, seen, tags.astype(np.int32), forms.codes.copy(), dense, joined)

    def proposals(self, text: Corpus) -> Proposals:
        return Proposals.new(int(text.lengths.max(initial=0)), self.candidates, self.margin, self.tagset)


@dataclass(frozen=True)
class LinearModel(Model):
    state: LinearState

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        state, chosen = self.state, Chosen.new(len(text))
        words = state.words(text, state.classes.of(text.forms), np.full(len(text), len(state.tags)), trainer)
        self.decode(words, state.proposals(text), chosen)
        return NBest.coded(*chosen, state.tags)

    def parts(self) -> Sequence[str]:
        return self.state.resources.keys

    @abstractmethod
    def decode(self, words: Words, proposals: Proposals, chosen: Chosen) -> None: ...


@dataclass(frozen=True)
class LinearTagger(UsesVectors):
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
        self, corpus: Corpus, task: Task, trainer: Trainer, rate: float, margin: float, *, averaged: bool = False
    ) -> tuple[LinearState, Words, Proposals]:
        text = corpus.without_gaps(task.layer)
        tags = text[task.layer]
        tagset = Tagset.of(text.forms, tags)
        classes, own = Classes.learn(text, tagset.coarse_of(tags.codes))
        weights = Weights.new(len(text), tagset, rate, averaged=averaged)
        used = (*templates.WORD, *templates.CONTEXT, *templates.LISTED * bool(self.lexicons), *self.features)
        resources = self.resources(trainer)
        state = LinearState(tags.vocabulary, tagset, classes, used, weights, self.candidates, margin, resources)
        return state, state.words(text, own, tags.codes, trainer), state.proposals(text)

    def epochs_for(self, words: int) -> int:
        return self.epochs or max(4, min(8, round(2500 / words**0.5)))

    def effort(self, task: Task, words: int) -> float:
        """The pace is for four epochs. Many tags cost these taggers more than they cost others."""
        return super().effort(task, words) * self.epochs_for(words) / 4 * (1 if task == Task.POS else 2)

    def passes(self, words: Words, seed: int) -> Iterator[tuple[Words, Array]]:
        """For each epoch, the words with new dropout, and the order of the sentences."""
        random = np.random.default_rng(seed)
        for _ in range(self.epochs_for(len(words.tags))):
            kept = random.random((1009, words.values.shape[1])) >= self.dropout
            values = (words.values * kept / (1 - self.dropout)).astype(np.float32)
            yield words._replace(values=values), random.permutation(len(words.offsets) - 1)


@inlined
def features_of(words: Words, word: int) -> Features:
    rows, values = words.features[word], words.values[word % len(words.values)]
    if words.vectors.shape[1]:
        for i in range(len(rows)):
            words.joined.rows[i], words.joined.values[i] = rows[i], values[i]
        for i in range(words.vectors.shape[1]):
            words.joined.values[len(rows) + i] = words.vectors[words.types[word], i]
        rows, values = words.joined
    return Features(rows, values)


@leaf_kernel
def choose(proposals: Proposals, at: int, place: int, word: int, out: Chosen) -> None:
    """Note a word's tag and its runners-up. The row of `errors` holds each proposal's chance."""
    probabilities = proposals.errors[at]
    for rank in range(TOP_K):
        out.tags[word, rank], out.probabilities[word, rank] = proposals.tags[at, place], probabilities[place]
        probabilities[place] = 0
        for other in range(proposals.counts[at]):
            if probabilities[other] > probabilities[place]:
                place = other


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
