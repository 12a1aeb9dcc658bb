"""Precision, recall and F1, for predictions whose tokens may differ from the gold's."""

from dataclasses import dataclass

import numpy as np

from evalkit.corpora.alignment import Alignment
from evalkit.metrics.scoring import Matches
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class FScore:
    """How many units the gold and the prediction have, and how many are right. The figures are in percent."""

    gold: int
    predicted: int
    right: int

    @property
    def precision(self) -> float:
        return 100 * self.right / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return 100 * self.right / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 200 * self.right / max(self.gold + self.predicted, 1)


def segmentation_scores(alignment: Alignment, n_gold: int, n_predicted: int) -> dict[str, FScore]:
    """The scores of the `tokens`, the `words` and the `sentences`, given the number of words on each side."""
    return {
        "tokens": _same_spans(*alignment.tokens),
        "words": FScore(n_gold, n_predicted, len(alignment.in_gold)),
        "sentences": _same_spans(*alignment.sentences),
    }


def annotation_score(matches: Matches, alignment: Alignment, n_predicted: int) -> FScore:
    """From the matches of the gold's words. A word that the gold does not annotate counts on neither side."""
    score, not_scored = matches.score(), int(np.count_nonzero(~matches.scored[alignment.in_gold]))
    return FScore(score.words, n_predicted - not_scored, score.right)


def _same_spans(gold: Array, predicted: Array) -> FScore:
    """A span is right if both of its borders are, with no other between them."""
    in_predicted = np.searchsorted(predicted, gold)
    in_gold = np.flatnonzero((predicted.take(in_predicted, mode="clip") == gold) & (np.diff(gold, prepend=-1) > 0))
    in_predicted = in_predicted[in_gold]
    right = np.count_nonzero((np.diff(in_gold) == 1) & (np.diff(in_predicted) == 1))
    return FScore(len(gold) - 1, len(predicted) - 1, int(right))
