"""A tagger after FLORS (Schnabel and Schütze 2014), with the online updates of Yin et al. 2015.

A word is its left and right neighbours among the most frequent words, its suffixes and its shape.
A window of words goes into a linear support vector machine, trained by AdaGrad on the hinge loss.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from evalkit.adapters.linear.proposals import Proposals, propose
from evalkit.adapters.linear.tagset import Tagset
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
_MARK = 0.5  # the value of a suffix or a shape, beside neighbour vectors of length 1
_CANDIDATES, _MARGIN = 8, 3.0


class _Vectors(NamedTuple):
    """A sparse vector for each form, and a last one for the boundary."""

    offsets: Array
    keys: Array
    values: Array


class _Text(NamedTuple):
    offsets: Array
    sentence_of: Array
    forms: Array
    rows: Array
    tags: Array
    vectors: _Vectors
    reach: int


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
        lower = text.forms.map(str.lower)
        indicators = tuple(lower.vocabulary[code] for code in np.argsort(-lower.counts, kind="stable")[:n_indicators])
        counts = _count(text, lower, indicators)
        return cls(indicators, lower.vocabulary, counts.indptr, counts.indices, counts.data)

    def vectors(self, text: Corpus, online: bool) -> _Vectors:
        """With `online`, the text's own neighbours count too. They are not kept."""
        lower, width = text.forms.map(str.lower), 2 * (len(self.indicators) + 2)
        saved = csr_array((self.counts, self.columns, self.offsets), (len(self.words), width))
        counts = vstack([saved, csr_array((1, width))], "csr")[lower.types_in(self.words)]
        if online:
            counts = counts + _count(text, lower, self.indicators)
        counts = counts[Column.of(map(str.lower, text.forms.vocabulary)).codes]
        counts.data = 1 + np.log(counts.data)
        sides = hstack([_unit_rows(counts[:, : width // 2]), _unit_rows(counts[:, width // 2 :])], "csr")
        forms = text.forms.vocabulary
        marks = np.column_stack([
            affix_keys(Strings.of(["\n" + form.lower() for form in forms]), _LONGEST_SUFFIX, True),
            keys_of([shape(form) for form in forms]),
        ])  # fmt: skip
        owners = np.concatenate(
            [np.repeat(np.arange(len(forms)), np.diff(sides.indptr)), marks.nonzero()[0], [len(forms)]]
        )
        keys = np.concatenate([combine(1, sides.indices), marks[marks != 0], [1]])
        values = np.concatenate([sides.data, np.full(np.count_nonzero(marks) + 1, _MARK)]).astype(np.float32)
        order = np.argsort(owners, kind="stable")
        return _Vectors(offsets_of(np.bincount(owners)), keys[order], values[order])


def _count(text: Corpus, lower: Column, indicators: tuple[str, ...]) -> csr_array:
    """Beside the indicators, a side has a column for any other word and one for the boundary."""
    codes, side = lower.codes_in(indicators), len(indicators) + 2
    columns = np.concatenate([text.shifted(codes, -1, side - 1), text.shifted(codes, 1, side - 1) + side])
    ones = np.ones(len(columns), np.float32)
    return csr_array((ones, (np.tile(lower.codes, 2), columns)), (len(lower.vocabulary), 2 * side))


def _unit_rows(matrix: csr_array) -> csr_array:
    matrix.data /= np.repeat(np.sqrt((matrix * matrix).sum(1)), np.diff(matrix.indptr))
    return matrix


@dataclass(frozen=True)
class FlorsModel(Model):
    tags: tuple[str, ...]
    tagset: Tagset
    neighbours: Neighbours
    weights: Weights
    window: int
    online: bool

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        chosen = np.full(len(text), len(self.tags), np.int32)
        words = self.words(text, chosen, self.online)
        visit(self.weights, self.tagset, words, np.arange(len(text)), *self.scratch(words))
        return Column.coded(chosen, self.tags)

    def words(self, text: Corpus, tags: Array, online: bool) -> _Text:
        vectors, rows = self.neighbours.vectors(text, online), self.tagset.rows_of(text.forms)
        return _Text(text.offsets, text.sentence_of, text.forms.codes.copy(), rows, tags, vectors, self.window // 2)

    def scratch(self, words: _Text) -> tuple[Features, Proposals]:
        size = self.window * int(np.diff(words.vectors.offsets).max()) + 1
        features = Features(np.zeros(size, np.int32), np.zeros(size, np.float32))
        return features, Proposals.new(1, _CANDIDATES, _MARGIN, self.tagset)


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
        neighbours, weights = (
            Neighbours.of(everything, self.indicators),
            Weights.new(len(text), tagset, _RATE),
        )
        model = FlorsModel(tags.vocabulary, tagset, neighbours, weights, self.window, self.online)
        words, random = model.words(text, tags.codes.copy(), online=False), np.random.default_rng(seed)
        for _ in range(self.epochs):
            visit(weights, tagset, words, random.permutation(len(text)), *model.scratch(words))
        return replace(model, weights=weights.finished())


@leaf_kernel
def gather(text: _Text, word: int, size: int, out: Features) -> int:
    """Write the features of a word's window, and return their number."""
    sentence, vectors = text.sentence_of[word], text.vectors
    out.rows[0], out.values[0], n = 1, 1, 1
    for offset in range(-text.reach, text.reach + 1):
        is_inside = text.offsets[sentence] <= word + offset < text.offsets[sentence + 1]
        form, salt = text.forms[word + offset] if is_inside else len(vectors.offsets) - 2, mix(offset, 0)
        weight = 1.0 if offset == 0 else 0.5 / abs(offset)
        for entry in range(vectors.offsets[form], vectors.offsets[form + 1]):
            out.rows[n], out.values[n] = (
                (vectors.keys[entry] ^ salt) & (size - 1),
                weight * vectors.values[entry],
            )
            n += 1
    return n


@leaf_kernel
def visit(weights: Weights, tagset: Tagset, text: _Text, words: Array, scratch: Features, out: Proposals) -> None:
    """Learn from each word that has a tag, and tag each that has none."""
    tags, scores, errors = out.tags[0], out.scores[0], out.errors[0]
    for word in words:
        form, gold = text.rows[word], text.tags[word]
        is_certain = tagset.is_closed[form] and tagset.seen.offsets[form + 1] - tagset.seen.offsets[form] == 1
        n = 0 if is_certain else gather(text, word, weights.size, scratch)
        features = Features(scratch.rows[:n], scratch.values[:n])
        propose(weights, tagset, features, form, gold, out, 0)
        count, best = out.counts[0], 0
        if gold < tagset.n_tags:
            scores[out.gold[0]] -= 1  # the margin
        for place in range(count):
            if scores[place] > scores[best]:
                best = place
        if gold == tagset.n_tags:
            text.tags[word] = tags[best]
        elif best != out.gold[0]:
            for place in range(count):
                errors[place] = int(place == out.gold[0]) - int(place == best)
            learn_word(weights, tagset, features, tags[:count], errors, out.part_sums)
