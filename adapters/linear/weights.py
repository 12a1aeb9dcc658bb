"""Hashed weights. A feature's key is where its row starts, and rows overlap: one table serves any number
of features and tags, and a row is contiguous, so it is added up with SIMD."""

from typing import NamedTuple

import numpy as np

from evalkit.adapters.linear.tagset import Tagset
from evalkit.support.arrays import Array
from evalkit.support.hashing import Key, mix
from evalkit.support.kernels import leaf_kernel

_NEGLIGIBLE = 3e-3  # smaller gradients are not worth a cache miss
_BITS = 23  # 32 MB of weights at most, and twice that for large tagsets


class Weights(NamedTuple):
    values: Array
    memory: Array
    """In training: AdaGrad's sums of squares, or the perceptron's sums for averaging."""
    clock: Array
    """In training: the learning rate, and the perceptron's step (0 for AdaGrad)."""
    size: int

    @classmethod
    def new(cls, words: int, tagset: Tagset, rate: float, *, averaged: bool = False) -> "Weights":
        size = 1 << min(words.bit_length() + 6, _BITS + (tagset.n_tags > 200))
        values = np.zeros(size + tagset.n_parts + tagset.n_tags + 1, np.float32)
        return cls(values, np.zeros_like(values), np.array([rate, averaged], np.float64), size)

    def finished(self) -> "Weights":
        step = self.clock[1]
        values = self.values - self.memory / np.float32(step) if step else self.values
        return self._replace(values=values, memory=np.zeros(0, np.float32))


class Features(NamedTuple):
    """One word's features: the rows, and a value for each. Row 0 is none."""

    rows: Array
    values: Array


@leaf_kernel
def nudge(weights: Weights, slot: int, gradient: float) -> None:
    if weights.clock[1]:
        weights.values[slot] += gradient
        weights.memory[slot] += gradient * weights.clock[1]
    else:
        weights.memory[slot] += gradient * gradient
        weights.values[slot] += weights.clock[0] * gradient / np.sqrt(weights.memory[slot] + 0.25)


@leaf_kernel
def column_score(weights: Weights, features: Features, column: int) -> np.float32:
    score = np.float32(0)
    for i in range(len(features.rows)):
        if features.rows[i] and features.values[i]:
            score += features.values[i] * weights.values[features.rows[i] + column]
    return score


@leaf_kernel
def score_parts(weights: Weights, features: Features, scores: Array) -> None:
    for part in range(len(scores)):
        scores[part] = 0
    for i in range(len(features.rows)):
        if features.rows[i] and features.values[i]:
            row, value = np.uint64(features.rows[i]), features.values[i]
            for part in range(np.uint64(len(scores))):  # unsigned indices need no check for wrapping around
                scores[part] += value * weights.values[row + part]


@leaf_kernel
def _nudge_column(weights: Weights, features: Features, column: int, gradient: float) -> None:
    if abs(gradient) > _NEGLIGIBLE:
        for i in range(len(features.rows)):
            if features.rows[i] and features.values[i]:
                nudge(weights, features.rows[i] + column, gradient * features.values[i])


@leaf_kernel
def learn_word(weights: Weights, tagset: Tagset, features: Features, tags: Array, errors: Array, sums: Array) -> None:
    """Move a word's features by each tag's error. `sums` is scratch space of zeros, one for each part."""
    for i, tag in enumerate(tags):
        for part in tagset.parts[tagset.offsets[tag] : tagset.offsets[tag + 1]]:
            sums[part] += errors[i]
        if tagset.is_composite:
            _nudge_column(weights, features, tagset.n_parts + tag, errors[i])
    for tag in tags:
        for part in tagset.parts[tagset.offsets[tag] : tagset.offsets[tag + 1]]:
            _nudge_column(weights, features, part, sums[part])
            sums[part] = 0


@leaf_kernel
def _touch(weights: Weights, key: Key, column: int, error: float) -> float:
    slot = (key & (weights.size - 1)) + column
    if error:
        nudge(weights, slot, error)
    return weights.values[slot]


@leaf_kernel
def bigram(weights: Weights, tagset: Tagset, before: int, tag: int, error: float) -> float:
    """The score of one tag after another; with an error, also its update. Beside the whole tags, it has
    the earlier tag with each part of the later, and the parts that could agree."""
    if 0 < abs(error) <= _NEGLIGIBLE:
        return 0.0
    row = mix(-2, before)
    score = _touch(weights, row, tagset.n_parts + tag, error)
    if tagset.is_composite:
        earlier = tagset.by_category[before]
        pair = mix(mix(-3, earlier[0]), tagset.by_category[tag, 0])
        for entry in range(tagset.offsets[tag], tagset.offsets[tag + 1]):
            part = tagset.parts[entry]
            other = earlier[tagset.category[part]]
            score += _touch(weights, row, part, error)
            if other < tagset.n_parts:
                score += _touch(weights, pair + tagset.n_parts * other, part, error)
                score += _touch(weights, pair - tagset.category[part] * 2 - 2, int(other == part), error)
    return score


@leaf_kernel
def trigram(weights: Weights, tagset: Tagset, first: int, before: int, tag: int, error: float) -> float:
    """Likewise for three tags: whole, coarse, and the parts that agree across the middle one."""
    if 0 < abs(error) <= _NEGLIGIBLE:
        return 0.0
    score = _touch(weights, mix(mix(-4, first), before), tag, error)
    if tagset.is_composite:
        earlier, coarse = tagset.by_category[first], tagset.by_category[tag, 0]
        score += _touch(weights, mix(mix(-5, earlier[0]), tagset.by_category[before, 0]), coarse, error)
        pair = mix(mix(-6, earlier[0]), coarse)
        for entry in range(tagset.offsets[tag] + 1, tagset.offsets[tag + 1]):
            part = tagset.parts[entry]
            other = earlier[tagset.category[part]]
            if other < tagset.n_parts:
                score += _touch(weights, pair + tagset.category[part] * 2, int(other == part), error)
    return score
