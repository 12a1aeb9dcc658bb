"""Logistic regression over hashed features, which corrects a rule.

Each decision is in a situation, such as "a full stop after a number", and a rule gives it a prior score. All features are
joined with the situation. So in a situation that training never had, the rule decides. scikit-learn's linear models take no
such prior, and would need the features as a matrix, which is slower than the rest of tokenizing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array, offsets_of
from evalkit.support.hashing import mix
from evalkit.support.kernels import inlined, leaf_kernel

_RATE, _EPOCHS, _DROPOUT = 0.2, 12, 0.2


class Decisions(NamedTuple):
    """Each decision is about one row of a table of attributes."""

    table: Array
    rows: Array
    situations: Array
    priors: Array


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

    @classmethod
    def untrained(cls) -> "Classifier":
        """It leaves every decision to the rules."""
        return cls((), (), np.zeros(1, np.float32))

    @classmethod
    def train(
        cls, attributes: Sequence[str], templates: Sequence[str], decisions: Decisions, labels: Array
    ) -> "Classifier":
        """Learn by AdaGrad where the rules are wrong. `labels` has the right answer to each decision."""
        size = 1 << min(max((8 * len(labels)).bit_length(), 14), 20)
        classifier = cls(tuple(attributes), tuple(templates), np.zeros(size, np.float32))
        slots = np.empty((len(labels), len(templates)), np.int32)
        _all_slots(decisions, classifier._parsed, size, slots)
        squares, random = np.full(size, 0.1, np.float32), np.random.default_rng(0)
        for _ in range(_EPOCHS):
            is_kept = random.random((1009, len(templates))) >= _DROPOUT
            _learn(
                slots, decisions.priors, labels, random.permutation(len(labels)), is_kept, classifier.weights, squares
            )
        return classifier

    def scores(self, decisions: Decisions) -> Array:
        """The log odds of "yes" for each decision."""
        scores = decisions.priors.astype(np.float32)
        _add_weights(decisions, self._parsed, self.weights, scores)
        return scores

    @cached_property
    def _parsed(self) -> _Templates:
        parts = [[part.partition("@") for part in template.split()] for template in self.templates]
        columns = np.array([self.attributes.index(name) for template in parts for name, _, _ in template], np.int64)
        shifts = np.array([int(shift or 0) for template in parts for _, _, shift in template], np.int64)
        return _Templates(columns, shifts, offsets_of([len(template) for template in parts]).astype(np.int64))


@inlined
def _slot(decisions: Decisions, decision: int, templates: _Templates, template: int, size: int) -> int:
    key = mix(decisions.situations[decision], template)
    for part in range(templates.offsets[template], templates.offsets[template + 1]):
        row = decisions.rows[decision] + templates.shifts[part]
        key = mix(key, decisions.table[row, templates.columns[part]] if 0 <= row < len(decisions.table) else -1)
    return key & (size - 1)


@leaf_kernel
def _all_slots(decisions: Decisions, templates: _Templates, size: int, slots: Array) -> None:
    for decision in range(slots.shape[0]):
        for template in range(slots.shape[1]):
            slots[decision, template] = _slot(decisions, decision, templates, template, size)


@leaf_kernel
def _add_weights(decisions: Decisions, templates: _Templates, weights: Array, scores: Array) -> None:
    for decision in range(len(scores)):
        for template in range(len(templates.offsets) - 1):
            scores[decision] += weights[_slot(decisions, decision, templates, template, len(weights))]


@leaf_kernel
def _learn(
    slots: Array, priors: Array, labels: Array, order: Array, is_kept: Array, weights: Array, squares: Array
) -> None:
    """One pass of AdaGrad. The rows of `is_kept` are dropout masks, which the decisions take in turn."""
    for step, decision in enumerate(order):
        mask, score = is_kept[step % len(is_kept)], 0.0
        for template in range(slots.shape[1]):
            if mask[template]:
                score += weights[slots[decision, template]]
        error = labels[decision] - 1 / (1 + np.exp(-priors[decision] - score / (1 - _DROPOUT)))
        if abs(error) > 1e-3:
            for template in range(slots.shape[1]):
                if mask[template]:
                    slot = slots[decision, template]
                    squares[slot] += error * error
                    weights[slot] += _RATE * error / np.sqrt(squares[slot])
