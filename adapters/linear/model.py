"""What the taggers over feature templates have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf
from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear import templates
from evalkit.adapters.linear.augmentation import augmented, folded
from evalkit.adapters.linear.proposals import Proposals, propose
from evalkit.adapters.linear.tagset import Branches, Tagset
from evalkit.adapters.linear.templates import AmbiguityClasses, Templates
from evalkit.adapters.linear.weights import VECTOR_DIMENSION, Features, Weights, learn_word
from evalkit.contract import Model, Task, Trainer, require
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import TOP_K, NBest
from evalkit.resources import Resources, UsesVectors
from evalkit.resources.lexicon import Lexicon
from evalkit.support.arrays import Array
from evalkit.support.form_cache import FormCache
from evalkit.support.hashing import combine
from evalkit.support.kernels import inlined, leaf_kernel

_LEXICON_VALUE = 0.5  # the value of a lexicon's single tags and features
_VECTOR_LENGTH = 3.0  # the length of a word's vector
_DROPOUT_MASKS = 1009  # the words of an epoch take these in turn


class FeaturizedText(NamedTuple):
    """A text as the kernels read it."""

    offsets: Array
    """Where each sentence starts."""
    features: Array
    """For each word and template, the row of its weights."""
    values: Array
    """A value for each template, in rows that the words take in turn. In training, some are 0: dropout."""
    forms: Array
    """Each word's row in the tagset's `seen`."""
    tags: Array
    """The gold tags, or where there are none the boundary tag."""
    types: Array
    """Each word's index among the text's distinct forms."""
    vectors: Array
    """A row of real values for each type, or of none."""
    joined: Features
    """Scratch space for one word's features, followed by its vector."""


class RankedTags(NamedTuple):
    """For each word, the decoder's tag and then the likeliest others."""

    tags: Array
    probabilities: Array

    @classmethod
    def new(cls, words: int) -> "RankedTags":
        """Empty n-best lists for so many words."""
        return cls(np.zeros((words, TOP_K), np.int32), np.zeros((words, TOP_K), np.float32))


@dataclass(frozen=True)
class LinearState:
    """The weights of a linear tagger, and all that it needs to turn a text into features."""

    tags: tuple[str, ...]
    tagset: Tagset
    classes: AmbiguityClasses
    templates: tuple[str, ...]
    weights: Weights
    candidates: int
    margin: float
    resources: Resources
    final_margin: float | None = None
    """`margin` and this are those of `Proposals`."""

    def words(self, text: Corpus, tags: Array, trainer: Trainer, classes: Array | None = None) -> FeaturizedText:
        """The features of a text, given each word's gold tag. Training gives each word's ambiguity class too."""
        forms, size = text.forms, self.weights.size
        lexicon, vectors = self.resources.lexicon(trainer), self.resources.vectors(trainer)
        form_keys = self._cache.rows(forms.vocabulary, partial(self._form_keys, lexicon=lexicon))
        if classes is None:
            classes = form_keys[:, templates.CLASS].take(forms.codes)
        rows = self._templates.feature_rows(text, form_keys, classes, size)
        values = np.full((1, rows.shape[1]), _LEXICON_VALUE, np.float32)
        values[0, : len(self.templates)] = self._templates.values
        dense = _VECTOR_LENGTH * vectors.of(forms.vocabulary) if vectors else np.zeros((len(form_keys), 0), np.float32)
        n_features = rows.shape[1] + dense.shape[1]
        joined = Features(np.zeros(n_features, np.int32), np.zeros(n_features, np.float32))
        if vectors:
            joined.rows[rows.shape[1] :] = combine(VECTOR_DIMENSION, np.arange(dense.shape[1])) & (size - 1)
        seen = self.tagset.seen.table.rows(form_keys[:, templates.FORM]).take(forms.codes)
        return FeaturizedText(
            text.offsets, rows, values, seen, tags.astype(np.int32), forms.codes.copy(), dense, joined
        )

    def finished(self) -> "LinearState":
        """The state to predict with, after training."""
        weights = self.weights.finished()
        is_augmented = len(weights.values) > Weights.length(weights.size, self.tagset)
        return replace(self, weights=folded(weights) if is_augmented else weights)

    def _form_keys(self, forms: Sequence[str], lexicon: Lexicon | None) -> Array:
        return self._templates.form_keys(forms, self.classes, lexicon.feature_keys(forms) if lexicon else None)

    @cached_property
    def final_weights(self) -> Weights:
        """The weights for tagging."""
        return self.weights.remembering_bigrams(self.tagset)

    @cached_property
    def _branches(self) -> Branches:
        return Branches.of(self.tagset)

    @cached_property
    def _templates(self) -> Templates:
        return Templates(self.templates)

    @cached_property
    def _cache(self) -> FormCache:
        return FormCache(np.int64)

    def proposals(self, text: Corpus) -> Proposals:
        """Room for the candidates of the text's longest sentence."""
        longest = int(text.lengths.max(initial=0))
        return Proposals.new(
            longest, self.candidates, self.margin, self.tagset, self._branches, self.final_margin or inf
        )


@dataclass(frozen=True)
class LinearModel(Model):
    """A trained linear tagger. Subclasses supply the decoder."""

    state: LinearState

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        state = self.state
        nbest = RankedTags.new(len(text))
        no_gold = np.full(len(text), len(state.tags))
        words = state.words(text, no_gold, trainer)
        self.decode(words, state.proposals(text), nbest)
        return NBest.coded(*nbest, state.tags)

    def parts(self) -> Sequence[str]:
        return self.state.resources.keys

    @abstractmethod
    def decode(self, words: FeaturizedText, proposals: Proposals, nbest: RankedTags) -> None:
        """Fill `nbest` with the tags of every word, using `proposals` as scratch space."""


@dataclass(frozen=True)
class LinearTagger(UsesVectors):
    """The options and the training set-up that `crf`, `maxent` and `perceptron` share."""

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
    ) -> tuple[LinearState, FeaturizedText, Proposals]:
        """An untrained state, the features of the annotated words, and room for their candidates.

        `rate` is the learning rate, and candidates that score `margin` below the best are pruned."""
        text = corpus.without_gaps(task.layer)
        tags = text[task.layer]
        tagset = Tagset.of(text.forms, tags)
        classes, leave_one_out = AmbiguityClasses.learn(text, tagset.coarse_of(tags.codes))
        weights = Weights.new(len(text), tagset, rate, averaged=averaged)
        from_lexicon = templates.LISTED if self.lexicons else ()
        used = (*templates.WORD, *templates.CONTEXT, *from_lexicon, *self.features)
        resources = self.resources(trainer)
        state = LinearState(tags.vocabulary, tagset, classes, used, weights, self.candidates, margin, resources)
        words = state.words(text, tags.codes, trainer, leave_one_out)
        if text.is_relabelled.any() and not text.is_relabelled.all():
            weights, words = augmented(weights, words, ~text.is_relabelled[text.sentence_of])
        return replace(state, weights=weights), words, state.proposals(text)

    def epochs_for(self, words: int) -> int:
        """The option `epochs`, or else from 8 for a small corpus down to 4 for a large one."""
        return self.epochs or max(4, min(8, round(2500 / words**0.5)))

    def effort(self, task: Task, words: int) -> float:
        """The pace is for four epochs. Many tags cost these taggers more than they cost others."""
        return super().effort(task, words) * self.epochs_for(words) / 4 * (1 if task == Task.POS else 2)

    def passes(self, words: FeaturizedText, seed: int) -> Iterator[tuple[FeaturizedText, Array]]:
        """For each epoch, the words with new dropout, and the order of the sentences."""
        random = np.random.default_rng(seed)
        for _ in range(self.epochs_for(len(words.tags))):
            kept = random.random((_DROPOUT_MASKS, words.values.shape[1])) >= self.dropout
            values = (words.values * kept / (1 - self.dropout)).astype(np.float32)
            yield words._replace(values=values), random.permutation(len(words.offsets) - 1)


@inlined
def features_of(words: FeaturizedText, word: int) -> Features:
    """One word's features, with its vector if there are vectors. The next call may overwrite them."""
    rows, values = words.features[word], words.values[word % len(words.values)]
    if words.vectors.shape[1]:
        for i in range(len(rows)):
            words.joined.rows[i], words.joined.values[i] = rows[i], values[i]
        for i in range(words.vectors.shape[1]):
            words.joined.values[len(rows) + i] = words.vectors[words.types[word], i]
        rows, values = words.joined
    return Features(rows, values)


@leaf_kernel
def write_nbest(proposals: Proposals, position: int, candidate: int, word: int, out: RankedTags) -> None:
    """Write a word's n-best list: the decoder's `candidate`, then the likeliest others.

    The row of `proposals.errors` must hold each candidate's probability, and is used up."""
    probabilities = proposals.errors[position]
    for rank in range(TOP_K):
        out.tags[word, rank] = proposals.tags[position, candidate]
        out.probabilities[word, rank] = probabilities[candidate]
        probabilities[candidate] = 0
        for other in range(proposals.counts[position]):
            if probabilities[other] > probabilities[candidate]:
                candidate = other


@leaf_kernel
def propose_sentence(weights: Weights, tagset: Tagset, words: FeaturizedText, sentence: int, out: Proposals) -> int:
    """Propose tags for each word, and return the sentence's length."""
    start, end = words.offsets[sentence], words.offsets[sentence + 1]
    for word in range(start, end):
        features = features_of(words, word)
        propose(weights, tagset, features, words.forms[word], words.tags[word], out, word - start)
    return end - start


@leaf_kernel
def learn_sentence(
    weights: Weights, tagset: Tagset, words: FeaturizedText, sentence: int, proposals: Proposals
) -> None:
    """Move each word's features by the errors of its proposals."""
    start = words.offsets[sentence]
    for position in range(words.offsets[sentence + 1] - start):
        if proposals.counts[position] > 1:
            features = features_of(words, start + position)
            tags = proposals.tags[position, : proposals.counts[position]]
            learn_word(weights, tagset, features, tags, proposals.errors[position], proposals.part_scratch)
