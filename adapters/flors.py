"""A tagger after FLORS (Schnabel and Schütze 2014), with the online updates of Yin et al. 2015.

A word is its left and right neighbours among the most frequent words, its suffixes and its shape.
A window of words goes into a linear support vector machine, trained by AdaGrad on the hinge loss.
It is not scikit-learn's, which needs the feature matrix of the whole corpus and shares no weights between tags.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from evalkit.adapters.linear.proposals import Proposals, propose
from evalkit.adapters.linear.tagset import Branches, Tagset
from evalkit.adapters.linear.weights import Features, Weights, learn_word
from evalkit.contract import Capabilities, Model, Tagger, Trainer, require
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.reading import read_unlabelled
from evalkit.corpora.shapes import shape
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.hashing import Strings, affix_keys, combine, keys_of, mix
from evalkit.support.kernels import leaf_kernel

_RATE = 0.1
_LONGEST_SUFFIX = 10
_BINARY_VALUE = 0.5  # the value of a suffix or a shape, beside neighbour vectors of length 1
_CANDIDATES = 8
_MARGIN = 3.0  # tags that score this much below the best are pruned
_HINGE_MARGIN = 1
# Saved models depend on these three numbers.
_NEIGHBOUR_SALT = 1
_BOUNDARY_KEY = 1
_BIAS_ROW = 1


class _FormVectors(NamedTuple):
    """A sparse vector for each form, and a last one for the boundary."""

    offsets: Array
    keys: Array
    values: Array


class _WindowedText(NamedTuple):
    """A text as the kernels read it."""

    offsets: Array
    sentence_of: Array
    forms: Array
    rows: Array
    """Each word's row in the tagset's `seen`."""
    tags: Array
    """The gold tags. A word that has the boundary tag gets its prediction here."""
    vectors: _FormVectors
    reach: int
    """How many words the window has on each side."""


@dataclass(frozen=True)
class Neighbours:
    """How often each lower-cased word has each indicator word to its left and to its right."""

    indicators: tuple[str, ...]
    words: tuple[str, ...]
    offsets: Array
    columns: Array
    counts: Array

    @classmethod
    def of(cls, text: Corpus, n_indicators: int) -> "Neighbours":
        """Count the neighbours in a text, with its most frequent words as the indicators."""
        lower = text.forms.map(str.lower)
        indicators = tuple(lower.vocabulary[code] for code in np.argsort(-lower.counts, kind="stable")[:n_indicators])
        counts = _count(text, lower, indicators)
        return cls(indicators, lower.vocabulary, counts.indptr, counts.indices, counts.data)

    def vectors(self, text: Corpus, online: bool) -> _FormVectors:
        """A vector for each form of the text. With `online`, the text's neighbours count too, but are not kept."""
        lower = text.forms.map(str.lower)
        width = 2 * (len(self.indicators) + 2)
        saved = csr_array((self.counts, self.columns, self.offsets), (len(self.words), width))
        counts = vstack([saved, csr_array((1, width))], "csr")[lower.types_in(self.words)]
        if online:
            counts = counts + _count(text, lower, self.indicators)
        counts = counts[Column.of(map(str.lower, text.forms.vocabulary)).codes]
        counts.data = 1 + np.log(counts.data)
        sides = hstack([_unit_rows(counts[:, : width // 2]), _unit_rows(counts[:, width // 2 :])], "csr")
        forms = text.forms.vocabulary
        spelling_keys = np.column_stack([
            affix_keys(Strings.of(["\n" + form.lower() for form in forms]), _LONGEST_SUFFIX, True),
            keys_of([shape(form) for form in forms]),
        ])  # fmt: skip
        form_of = np.concatenate(
            [np.repeat(np.arange(len(forms)), np.diff(sides.indptr)), spelling_keys.nonzero()[0], [len(forms)]]
        )
        keys = np.concatenate(
            [combine(_NEIGHBOUR_SALT, sides.indices), spelling_keys[spelling_keys != 0], [_BOUNDARY_KEY]]
        )
        values = np.concatenate([sides.data, np.full(np.count_nonzero(spelling_keys) + 1, _BINARY_VALUE)]).astype(
            np.float32
        )
        order = np.argsort(form_of, kind="stable")
        return _FormVectors(offsets_of(np.bincount(form_of)), keys[order], values[order])


def _count(text: Corpus, lower: Column, indicators: tuple[str, ...]) -> csr_array:
    """Beside the indicators, a side has a column for any other word and one for the boundary."""
    codes = lower.codes_in(indicators)
    side = len(indicators) + 2
    columns = np.concatenate([text.shifted(codes, -1, side - 1), text.shifted(codes, 1, side - 1) + side])
    ones = np.ones(len(columns), np.float32)
    return csr_array((ones, (np.tile(lower.codes, 2), columns)), (len(lower.vocabulary), 2 * side))


def _unit_rows(matrix: csr_array) -> csr_array:
    matrix.data /= np.repeat(np.sqrt((matrix * matrix).sum(1)), np.diff(matrix.indptr))
    return matrix


@dataclass(frozen=True)
class FlorsModel(Model):
    """A trained FLORS tagger. It tags each word apart from the tags of the others."""

    tags: tuple[str, ...]
    tagset: Tagset
    neighbours: Neighbours
    weights: Weights
    window: int
    online: bool

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        predicted = np.full(len(text), len(self.tags), np.int32)
        words = self.words(text, predicted, self.online)
        learn_or_tag(self.weights, self.tagset, words, np.arange(len(text)), *self.scratch(words))
        return Column.coded(predicted, self.tags)

    def words(self, text: Corpus, tags: Array, online: bool) -> _WindowedText:
        """The text with the vectors of its forms, and these tags."""
        vectors = self.neighbours.vectors(text, online)
        rows = self.tagset.rows_of(text.forms)
        return _WindowedText(
            text.offsets, text.sentence_of, text.forms.codes.copy(), rows, tags, vectors, self.window // 2
        )

    def scratch(self, words: _WindowedText) -> tuple[Features, Proposals]:
        """Room for the features and the candidate tags of one word."""
        size = self.window * int(np.diff(words.vectors.offsets).max()) + 1
        features = Features(np.zeros(size, np.int32), np.zeros(size, np.float32))
        return features, Proposals.new(1, _CANDIDATES, _MARGIN, self.tagset, Branches.of(self.tagset))


@dataclass(frozen=True)
class Flors(Tagger):
    """A linear SVM over windows of distributional, suffix and shape features, after FLORS."""

    name = "flors"
    capabilities = Capabilities(strength=10)
    pace = 80.0

    window: int = 5
    indicators: int = 500
    """How many of the most frequent words describe the others."""
    unlabelled: Path | None = None
    """More text to count neighbours in: a corpus, or plain text with a tokenized sentence on each line."""
    online: bool = True
    """Also count the neighbours in the text being tagged."""
    epochs: int = 5

    def __post_init__(self) -> None:
        require(self.window in range(1, 12, 2), "window must be odd, and 11 at most")
        require(min(self.indicators, self.epochs) > 0, "indicators and epochs must be positive")

    @classmethod
    def model_type(cls) -> type[Model]:
        return FlorsModel

    def learn(self, text: Corpus, tags: Column, seed: int) -> Model:
        everything = Corpus.join([text, read_unlabelled(self.unlabelled)]) if self.unlabelled else text
        tagset = Tagset.of(text.forms, tags)
        neighbours = Neighbours.of(everything, self.indicators)
        weights = Weights.new(len(text), tagset, _RATE)
        model = FlorsModel(tags.vocabulary, tagset, neighbours, weights, self.window, self.online)
        words = model.words(text, tags.codes.copy(), online=False)
        random = np.random.default_rng(seed)
        for _ in range(self.epochs):
            learn_or_tag(weights, tagset, words, random.permutation(len(text)), *model.scratch(words))
        return replace(model, weights=weights.finished())


@leaf_kernel
def window_features(text: _WindowedText, word: int, size: int, out: Features) -> int:
    """Write the features of a word's window into `out`, for a table of this size. Return their number."""
    sentence = text.sentence_of[word]
    vectors = text.vectors
    boundary = len(vectors.offsets) - 2
    out.rows[0], out.values[0] = _BIAS_ROW, 1
    n = 1
    for offset in range(-text.reach, text.reach + 1):
        is_inside = text.offsets[sentence] <= word + offset < text.offsets[sentence + 1]
        form = text.forms[word + offset] if is_inside else boundary
        salt = mix(offset, 0)  # each position in the window has its own weights
        weight = 1.0 if offset == 0 else 0.5 / abs(offset)
        for entry in range(vectors.offsets[form], vectors.offsets[form + 1]):
            out.rows[n] = (vectors.keys[entry] ^ salt) & (size - 1)
            out.values[n] = weight * vectors.values[entry]
            n += 1
    return n


@leaf_kernel
def learn_or_tag(
    weights: Weights, tagset: Tagset, text: _WindowedText, words: Array, scratch: Features, out: Proposals
) -> None:
    """Learn from each word that has a tag, and tag each that has none."""
    tags, scores, errors = out.tags[0], out.scores[0], out.errors[0]
    for word in words:
        form, gold = text.rows[word], text.tags[word]
        is_certain = tagset.is_closed[form] and tagset.seen.offsets[form + 1] - tagset.seen.offsets[form] == 1
        n = 0 if is_certain else window_features(text, word, weights.size, scratch)
        features = Features(scratch.rows[:n], scratch.values[:n])
        propose(weights, tagset, features, form, gold, out, 0)
        count = out.counts[0]
        best = 0
        if gold < tagset.n_tags:
            scores[out.gold[0]] -= _HINGE_MARGIN
        for candidate in range(count):
            if scores[candidate] > scores[best]:
                best = candidate
        if gold == tagset.n_tags:
            text.tags[word] = tags[best]
        elif best != out.gold[0]:
            for candidate in range(count):
                errors[candidate] = int(candidate == out.gold[0]) - int(candidate == best)
            learn_word(weights, tagset, features, tags[:count], errors, out.part_scratch)
