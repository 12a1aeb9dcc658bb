"""An answer with its runners-up, as a model gives it that can say how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalkit.corpora.corpus import Column
from evalkit.support.arrays import Array

TOP_K = 4


@dataclass(frozen=True)
class NBest:
    """Each word's likeliest values, with their probabilities."""

    values: Column
    """A row for each word, end to end. The first of a row is the model's answer."""
    probabilities: Array = field(metadata={"stored_as": "chances"})
    """A row for each word. An entry that is not used has the probability 0."""

    @classmethod
    def coded(cls, codes: Array, probabilities: Array, vocabulary: Sequence[str]) -> "NBest":
        """From a row of codes in `vocabulary` and a row of probabilities for each word."""
        return cls(Column.coded(codes.ravel(), vocabulary), probabilities.astype(np.float32))

    @classmethod
    def certain(cls, answer: Column) -> "NBest":
        """For a model without probabilities: its one answer, with the probability 1."""
        return cls(answer, np.ones((len(answer), 1), np.float32))

    @cached_property
    def answer(self) -> Column:
        width = self.probabilities.shape[1]
        return self.values if width == 1 else self.values.take(slice(None, None, width))

    @property
    def confidence(self) -> Array:
        return self.probabilities[:, 0]

    def probability_of(self, answer: Column) -> Array:
        """For each word, the probability of this value; 0 if it is not in the list."""
        codes = self.values.codes.reshape(self.probabilities.shape)
        return (self.probabilities * (codes == answer.codes_in(self.values.vocabulary)[:, None])).sum(1)


def top_k(probabilities: Array) -> tuple[Array, Array]:
    """The indices of each row's likeliest entries, and their probabilities. An entry with none repeats the best."""
    left, rows = probabilities.copy(), np.arange(len(probabilities))
    indices = np.empty((len(left), min(TOP_K, left.shape[1])), np.int64)
    for rank in range(indices.shape[1]):  # several times quicker than sorting each row
        indices[:, rank] = best = left.argmax(1)
        left[rows, best] = -np.inf
    kept = probabilities[rows[:, None], indices]
    return np.where(kept > 0, indices, indices[:, :1]), kept
