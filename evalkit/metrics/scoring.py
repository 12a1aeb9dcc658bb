"""Scores, as counts that can be added."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evalkit.corpora.both_columns import without_xpos
from evalkit.corpora.corpus import Column
from evalkit.corpora.spelling import without_sense
from evalkit.corpora.tags import split_by_category
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class Matches:
    """For each word, whether it is scored and whether it is right."""

    scored: Array
    right: Array

    @classmethod
    def of(cls, gold: Column, predicted: Column) -> "Matches":
        """Compare two columns word by word. The words that the gold annotates are scored.

        An XPOS that a joint tag carries is not a part of its score.
        """
        return cls(gold.annotated, gold.annotated & without_xpos(gold).equals(without_xpos(predicted)))

    @classmethod
    def aligned(cls, gold: Column, predicted: Column, in_gold: Array, in_predicted: Array) -> "Matches":
        """For each gold word, where only the words at these indices correspond. The others are wrong."""
        right = np.zeros(len(gold), bool)
        right[in_gold] = cls.of(gold.take(in_gold), predicted.take(in_predicted)).right
        return cls(gold.annotated, right)

    def __and__(self, other: "Matches") -> "Matches":
        return Matches(self.scored & other.scored, self.right & other.right)

    def score(self, among: Array | bool = True) -> "Score":
        """The counts over all words, or over those of a mask."""
        return Score(int(np.count_nonzero(self.scored & among)), int(np.count_nonzero(self.right & among)))


@dataclass(frozen=True)
class Score:
    """How many words were scored, and how many of them are right."""

    words: int = 0
    right: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(self.words + other.words, self.right + other.right)

    @property
    def accuracy(self) -> float:
        """In percent; NaN where there is nothing to score."""
        return 100 * self.right / self.words if self.words else float("nan")


def accuracy(gold: Column, predicted: Column) -> float:
    """The percentage of the annotated words that are right; NaN if none is annotated."""
    return Matches.of(gold, predicted).score().accuracy


def by_category(gold: Column, predicted: Column, categories: Sequence[str]) -> dict[str, Matches]:
    """Matches for the POS and for each of these categories of joint tags. Lacking a category is a value."""
    split = partial(split_by_category, categories=categories)
    golds, predictions = split(gold), split(predicted)
    return {category: Matches.of(column, predictions[category]) for category, column in golds.items()}


def without_senses(forms: Column, lemmas: Column) -> Column:
    """`moc-1` and `volo#2` as `moc` and `volo`. A number that the form has too, as in F-16, stays."""

    def bare(form: str, lemma: str) -> str:
        stem = without_sense(lemma)
        return lemma if form.endswith(lemma[len(stem) :]) else stem

    return forms.zip(lemmas, bare)
