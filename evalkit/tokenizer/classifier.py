"""Logistic regression over hashed features, which corrects a rule.

Each decision is in a situation, such as "a full stop after a number", and a rule gives it a prior score. All features
are joined with the situation, and in one that training never had, the rule alone decides. scikit-learn's linear models
take no such prior, and would need the features as a matrix, which is slower than the rest of tokenizing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array, offsets_of
from evalkit.support.kernels import kernel, leaf_kernel

_RATE, _EPOCHS, _DROPOUT = 0.2, 12, 0.1
_FIRST_SQUARE = 0.1  # it keeps AdaGrad's first steps small
_FEWEST_BITS, _MOST_BITS = 14, 20  # of a weight's slot
_MASKS = 1009  # a prime number of dropout masks, which the decisions take in turn
_NEGLIGIBLE_ERROR = 1e-3
_BLOCK = 256  # decisions that are hashed together: their rows stay in the cache, and none waits for another
_MULTIPLIER = 0x5851F42D4C957F2D
_OUTSIDE = -1  # any attribute of a row before the first or after the last


class Decisions(NamedTuple):
    """Each decision is a yes or no about one row of a table of attributes."""

    table: Array
    rows: Array
    situations: Array
    """Small numbers, from 0."""
    priors: Array
    """The rule's log odds of "yes"."""

    def only(self, is_kept: Array) -> "Decisions":
        """Some of these decisions, about the same table."""
        return Decisions(self.table, self.rows[is_kept], self.situations[is_kept], self.priors[is_kept])


class _Templates(NamedTuple):
    """Template `t` joins the attributes from `offsets[t]` up to `offsets[t + 1]`."""

    columns: Array
    shifts: Array
    offsets: Array


@dataclass(frozen=True)
class Classifier:
    attributes: tuple[str, ...]
    """The names of the table's columns."""
    templates: tuple[str, ...]
    """Attributes to join, each with an optional shift to another row, as in `form@-1 shape`."""
    weights: Array
    is_trained: Array
    """For each situation, whether training had it. In the others, weights would apply only by collisions."""

    @classmethod
    def untrained(cls) -> "Classifier":
        """It leaves every decision to the rules."""
        return cls((), (), np.zeros(1, np.float32), np.zeros(0, bool))

    @classmethod
    def train(
        cls, attributes: Sequence[str], templates: Sequence[str], decisions: Decisions, labels: Array
    ) -> "Classifier":
        """Learn by AdaGrad where the rules are wrong. `labels` has the right answer to each decision."""
        size = 1 << min(max((len(templates) * len(labels)).bit_length(), _FEWEST_BITS), _MOST_BITS)
        weights, squares = np.zeros(size, np.float32), np.full(size, _FIRST_SQUARE, np.float32)
        classifier = cls(tuple(attributes), tuple(templates), weights, np.bincount(decisions.situations) > 0)
        slots, random = _all_slots(decisions, classifier._parsed, size), np.random.default_rng(0)
        for _ in range(_EPOCHS):
            masks = random.random((_MASKS, len(templates))) >= _DROPOUT
            _learn(slots, decisions.priors, labels, random.permutation(len(labels)), masks, weights, squares)
        return classifier

    def scores(self, decisions: Decisions) -> Array:
        """The log odds of "yes" for each decision."""
        if not (self.is_trained.any() and len(decisions.rows)):  # then there is nothing to compile or load either
            return decisions.priors.copy()
        return _scores(decisions, self._parsed, self.weights, self.is_trained)

    @cached_property
    def _parsed(self) -> _Templates:
        parts = [[part.partition("@") for part in template.split()] for template in self.templates]
        columns = np.array([self.attributes.index(name) for template in parts for name, _, _ in template], np.int64)
        shifts = np.array([int(shift or 0) for template in parts for _, _, shift in template], np.int64)
        return _Templates(columns, shifts, offsets_of([len(template) for template in parts]))


@leaf_kernel
def _hash_block(decisions: Decisions, first: int, templates: _Templates, template: int, size: int, slots: Array) -> int:
    """Fill `slots` with one template's slot for each decision of the block from `first` on, and give their number."""
    table, count = decisions.table, min(len(slots), len(decisions.rows) - first)
    for index in range(count):
        slots[index] = (decisions.situations[first + index] * len(templates.offsets) + template + 1) * _MULTIPLIER
    for part in range(templates.offsets[template], templates.offsets[template + 1]):
        column, shift = templates.columns[part], templates.shifts[part]
        for index in range(count):
            row = decisions.rows[first + index] + shift
            slots[index] = (slots[index] + (table[row, column] if 0 <= row < len(table) else _OUTSIDE)) * _MULTIPLIER
    for index in range(count):
        slots[index] = (slots[index] >> (64 - _MOST_BITS)) & (size - 1)  # a product's high bits are the best mixed
    return count


@kernel
def _all_slots(decisions: Decisions, templates: _Templates, size: int) -> Array:
    slots, block = np.empty((len(decisions.rows), len(templates.offsets) - 1), np.int32), np.empty(_BLOCK, np.int64)
    for first in range(0, len(slots), _BLOCK):
        for template in range(slots.shape[1]):
            for index in range(_hash_block(decisions, first, templates, template, size, block)):
                slots[first + index, template] = block[index]
    return slots


@kernel
def _scores(decisions: Decisions, templates: _Templates, weights: Array, is_trained: Array) -> Array:
    scores, block = np.zeros(len(decisions.rows), np.float32), np.empty(_BLOCK, np.int64)
    for first in range(0, len(scores), _BLOCK):
        for template in range(len(templates.offsets) - 1):
            for index in range(_hash_block(decisions, first, templates, template, len(weights), block)):
                scores[first + index] += weights[block[index]]
    for decision, situation in enumerate(decisions.situations):
        correction = scores[decision] if situation < len(is_trained) and is_trained[situation] else 0
        scores[decision] = decisions.priors[decision] + correction
    return scores


@leaf_kernel
def _learn(
    slots: Array, priors: Array, labels: Array, order: Array, masks: Array, weights: Array, squares: Array
) -> None:
    """One pass of AdaGrad with dropout. `squares` has each weight's sum of squared gradients."""
    for step, decision in enumerate(order):
        is_kept, score = masks[step % len(masks)], 0.0
        for template in range(slots.shape[1]):
            score += is_kept[template] * weights[slots[decision, template]]
        error = labels[decision] - 1 / (1 + np.exp(-priors[decision] - score / (1 - _DROPOUT)))
        if abs(error) > _NEGLIGIBLE_ERROR:
            for template in range(slots.shape[1]):
                if is_kept[template]:
                    slot = slots[decision, template]
                    squares[slot] += error * error
                    weights[slot] += _RATE * error / np.sqrt(squares[slot])
