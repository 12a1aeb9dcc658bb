"""Hashed weights. A feature's key is where its row starts, and rows overlap: one table serves any number
of features and tags, and a row is contiguous, so it is added up with SIMD."""

from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear.tagset import COARSE, Tagset
from evalkit.support.arrays import Array
from evalkit.support.hashing import Key, mix
from evalkit.support.kernels import leaf_kernel, small_kernel

_NEGLIGIBLE = 3e-3  # smaller gradients are not worth a cache miss
_MAX_BITS = 23  # 32 MB of weights at most, and twice that for large tagsets
LARGE_TAGSET = 200
_ADAGRAD_EPSILON = 0.25
_MAX_REMEMBERED_TAGS = 4000  # 64 MB; tags are numbered as they first occur, so the later ones are rare

RATE, STEP = range(2)
"""The entries of `Weights.clock`."""

# The first value in the hashed key of each family of features. Saved models depend on these numbers.
_TAG_BIGRAM = -2
_PART_BIGRAM = -3
_TAG_TRIGRAM = -4
_COARSE_TRIGRAM = -5
_SKIP_AGREEMENT = -6
VECTOR_DIMENSION = -7


class Weights(NamedTuple):
    """The table of weights, with the optimiser's state. A row has a column for each part, then one for each tag."""

    values: Array
    memory: Array
    """In training: AdaGrad's sums of squares, or the perceptron's sums for averaging."""
    clock: Array
    """In training: the learning rate, and the perceptron's step (0 for AdaGrad)."""
    size: int
    """How many slots a row may start at: a power of two."""
    bigram_scores: Array = np.zeros((0, 0), np.float32)
    """In tagging: the `bigram` of two tags once it has been needed, and else 0. Threads may share it, since they would
    write the same."""

    @classmethod
    def new(cls, words: int, tagset: Tagset, rate: float, *, averaged: bool = False) -> "Weights":
        """Zeros for a corpus of so many words, to be trained by AdaGrad or, if `averaged`, as a perceptron."""
        max_bits = _MAX_BITS + 1 if tagset.n_tags > LARGE_TAGSET else _MAX_BITS
        size = 1 << min(words.bit_length() + 6, max_bits)  # 64 to 128 slots for each word
        values = np.zeros(cls.length(size, tagset), np.float32)
        first_step = 1 if averaged else 0
        return cls(values, np.zeros_like(values), np.array([rate, first_step], np.float64), size)

    @staticmethod
    def length(size: int, tagset: Tagset) -> int:
        """The slots of a table of this size, with room for the last row."""
        return size + tagset.n_parts + tagset.n_tags + 1

    def finished(self) -> "Weights":
        """The weights to predict with: averaged for a perceptron, and without the optimiser's state."""
        step = self.clock[STEP]
        values = self.values - self.memory / np.float32(step) if step else self.values
        return self._replace(values=values, memory=np.zeros(0, np.float32))

    def remembering_bigrams(self, tagset: Tagset) -> "Weights":
        """With room for `bigram_scores`. The weights must not change any more."""
        n_tags = min(tagset.n_tags + 1, _MAX_REMEMBERED_TAGS) if tagset.is_composite else 0
        return self._replace(bigram_scores=np.zeros((n_tags, n_tags), np.float32))


class Features(NamedTuple):
    """One word's features: the rows, and a value for each. Row 0 is none."""

    rows: Array
    values: Array


@leaf_kernel
def update_weight(weights: Weights, slot: int, gradient: float) -> None:
    """Move one weight up its gradient, by the perceptron's rule or by AdaGrad."""
    if weights.clock[STEP]:
        weights.values[slot] += gradient
        weights.memory[slot] += gradient * weights.clock[STEP]
    else:
        weights.memory[slot] += gradient * gradient
        weights.values[slot] += weights.clock[RATE] * gradient / np.sqrt(weights.memory[slot] + _ADAGRAD_EPSILON)


@leaf_kernel
def add_column_scores(weights: Weights, features: Features, first_column: int, columns: Array, scores: Array) -> None:
    """Add to each score the dot product of a word's features with the weights of one of the `columns`, which count
    from `first_column`."""
    for i in range(len(features.rows)):
        if features.rows[i] and features.values[i]:
            row, value = np.uint64(features.rows[i] + first_column), features.values[i]
            for k in range(len(columns)):
                scores[k] += value * weights.values[row + np.uint32(columns[k])]


@leaf_kernel
def score_parts(weights: Weights, features: Features, scores: Array) -> None:
    """Fill `scores` with the dot product of a word's features with the weights of each part."""
    for part in range(len(scores)):
        scores[part] = 0
    for i in range(len(features.rows)):
        if features.rows[i] and features.values[i]:
            row, value = np.uint64(features.rows[i]), features.values[i]
            for part in range(np.uint64(len(scores))):  # unsigned indices need no check for wrapping around
                scores[part] += value * weights.values[row + part]


@leaf_kernel
def _update_column(weights: Weights, features: Features, column: int, gradient: float) -> None:
    if abs(gradient) > _NEGLIGIBLE:
        for i in range(len(features.rows)):
            if features.rows[i] and features.values[i]:
                update_weight(weights, features.rows[i] + column, gradient * features.values[i])


@leaf_kernel
def learn_word(
    weights: Weights, tagset: Tagset, features: Features, tags: Array, errors: Array, part_errors: Array
) -> None:
    """Update the weights of a word's features, given the error of each of `tags`. `part_errors` is scratch space with a
    zero for each part, and is left so."""
    for i, tag in enumerate(tags):
        for part in tagset.parts[tagset.offsets[tag] : tagset.offsets[tag + 1]]:
            part_errors[part] += errors[i]
        if tagset.is_composite:
            _update_column(weights, features, tagset.n_parts + tag, errors[i])
    for tag in tags:
        for part in tagset.parts[tagset.offsets[tag] : tagset.offsets[tag + 1]]:
            _update_column(weights, features, part, part_errors[part])
            part_errors[part] = 0


@small_kernel
def _read_or_update(weights: Weights, key: Key, column: int, error: float) -> float:
    """The weight in this column of a key's row, after an update by `error` unless that is 0."""
    slot = (key & (weights.size - 1)) + column
    if error:
        update_weight(weights, slot, error)
    return weights.values[slot]


@leaf_kernel
def _bigram_with_parts(weights: Weights, tagset: Tagset, previous: int, tag: int, error: float) -> float:
    """The features are the two whole tags, the previous tag with each part of `tag`, and for each category that both
    have, their two values and whether those agree."""
    row, earlier_parts = mix(_TAG_BIGRAM, previous), tagset.by_category[previous]
    coarse_pair = mix(mix(_PART_BIGRAM, earlier_parts[COARSE]), tagset.by_category[tag, COARSE])
    score = _read_or_update(weights, row, tagset.n_parts + tag, error)
    for entry in range(tagset.offsets[tag], tagset.offsets[tag + 1]):
        part = tagset.parts[entry]
        earlier_part = earlier_parts[tagset.category[part]]
        score += _read_or_update(weights, row, part, error)
        if earlier_part < tagset.n_parts:  # the earlier tag has this category too
            score += _read_or_update(weights, coarse_pair + tagset.n_parts * earlier_part, part, error)
            agreement = coarse_pair - tagset.category[part] * 2 - 2  # a row of two: disagree, agree
            score += _read_or_update(weights, agreement, int(earlier_part == part), error)
    return score


@small_kernel
def bigram(weights: Weights, tagset: Tagset, previous: int, tag: int, error: float) -> float:
    """The score of `tag` after `previous`. With an `error` other than 0, update its weights by that."""
    if 0 < abs(error) <= _NEGLIGIBLE:
        return 0.0
    if not tagset.is_composite:
        return _read_or_update(weights, mix(_TAG_BIGRAM, previous), tagset.n_parts + tag, error)
    if max(previous, tag) >= len(weights.bigram_scores):
        return _bigram_with_parts(weights, tagset, previous, tag, error)
    if not weights.bigram_scores[previous, tag]:
        weights.bigram_scores[previous, tag] = _bigram_with_parts(weights, tagset, previous, tag, error)
    return weights.bigram_scores[previous, tag]


@small_kernel
def trigram(weights: Weights, tagset: Tagset, previous2: int, previous: int, tag: int, error: float) -> float:
    """The score of `tag` after two tags. With an `error` other than 0, update its weights by that."""
    if 0 < abs(error) <= _NEGLIGIBLE:
        return 0.0
    whole = whole_trigram(weights, previous2, previous, tag, error)
    return whole + trigram_of_parts(weights, tagset, previous2, previous, tag, error)


@small_kernel
def whole_trigram(weights: Weights, previous2: int, previous: int, tag: int, error: float) -> float:
    """The share of `trigram` whose feature is the three whole tags."""
    return _read_or_update(weights, mix(mix(_TAG_TRIGRAM, previous2), previous), tag, error)


@small_kernel
def trigram_of_parts(weights: Weights, tagset: Tagset, previous2: int, previous: int, tag: int, error: float) -> float:
    """The rest of `trigram`. Its features are the three coarse tags, and agreement across the middle tag."""
    score = 0.0
    if tagset.is_composite:
        earlier_parts = tagset.by_category[previous2]
        coarse = tagset.by_category[tag, COARSE]
        coarse_history = mix(mix(_COARSE_TRIGRAM, earlier_parts[COARSE]), tagset.by_category[previous, COARSE])
        score += _read_or_update(weights, coarse_history, coarse, error)
        coarse_pair = mix(mix(_SKIP_AGREEMENT, earlier_parts[COARSE]), coarse)
        for part in tagset.parts[tagset.offsets[tag] + 1 : tagset.offsets[tag + 1]]:
            category = np.uint32(tagset.category[np.uint32(part)])
            if earlier_parts[category] < tagset.n_parts:  # the earlier tag has this category too
                agreement = coarse_pair + category * 2  # a row of two: disagree, agree
                score += _read_or_update(weights, agreement, int(earlier_parts[category] == part), error)
    return score
