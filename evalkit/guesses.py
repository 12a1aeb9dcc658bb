"""An answer with its runners-up, as a model gives it that can say how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalkit.corpora.corpus import Array, Column

MOST_GUESSES = 4


@dataclass(frozen=True)
class Guesses:
    values: Column
    """A row for each word, end to end. The first of a row is the model's answer."""
    chances: Array
    """A row for each word. A place that is not used has the chance 0."""

    @classmethod
    def coded(cls, codes: Array, chances: Array, vocabulary: Sequence[str]) -> "Guesses":
        return cls(Column.coded(codes.ravel(), vocabulary), chances.astype(np.float32))

    @classmethod
    def certain(cls, answer: Column) -> "Guesses":
        return cls(answer, np.ones((len(answer), 1), np.float32))

    @cached_property
    def answer(self) -> Column:
        return self.values.take(np.arange(0, len(self.values), self.chances.shape[1]))

    @property
    def confidence(self) -> Array:
        return self.chances[:, 0]

    def chance_of(self, answer: Column) -> Array:
        codes = self.values.codes.reshape(self.chances.shape)
        return (self.chances * (codes == answer.codes_in(self.values.vocabulary)[:, None])).sum(1)


def likeliest(chances: Array) -> tuple[Array, Array]:
    """The best places of each row, and their chances. A place with no chance repeats the best."""
    places = np.argsort(-chances, 1, kind="stable")[:, :MOST_GUESSES]
    kept = np.take_along_axis(chances, places, 1)
    return np.where(kept > 0, places, places[:, :1]), kept
