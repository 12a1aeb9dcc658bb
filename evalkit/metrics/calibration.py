"""How true a model's confidence is. Each function takes each word's confidence, and whether the word is right."""

from typing import NamedTuple

import numpy as np

from evalkit.support.arrays import Array

BINS = 10
TARGET_ACCURACY = 0.99
"""What a corrector wants to reach."""


class ReliabilityCurve(NamedTuple):
    """For each bin of confidence that has any words: the mean confidence, the accuracy and the number of words."""

    confidence: Array
    accuracy: Array
    words: Array


def reliability_curve(confidence: Array, right: Array) -> ReliabilityCurve:
    """The points of a reliability diagram, over ten bins of equal width."""
    from sklearn.calibration import calibration_curve  # slow to import

    if not len(right):
        return ReliabilityCurve(np.zeros(0), np.zeros(0), np.zeros(0, int))
    confidence = np.clip(confidence.astype(float), 0, 1)  # rounding can take a probability past 1
    accuracy, mean_confidence = calibration_curve(
        right.astype(np.int8), confidence, pos_label=1, n_bins=BINS, strategy="uniform"
    )
    # scikit-learn does not return the sizes of its bins, so count them with the same edges.
    inner_edges = np.linspace(0, 1, BINS + 1)[1:-1]
    words = np.bincount(np.searchsorted(inner_edges, confidence))
    return ReliabilityCurve(mean_confidence, accuracy, words[words > 0])


def calibration_error(confidence: Array, right: Array) -> float:
    """The gap between mean confidence and accuracy in ten bins of equal width, weighted by their words.

    scikit-learn has no such measure.
    """
    bins = np.minimum((BINS * confidence).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def after_checking(confidence: Array, right: Array) -> Array:
    """The accuracy once the least confident 0, 1, 2, ... words are corrected."""
    corrected = np.cumsum(~right[np.argsort(confidence, kind="stable")])
    return (right.sum() + np.append(0, corrected)) / len(right)


def share_to_check(confidence: Array, right: Array) -> float:
    """The share of the words to correct, least confident first, to reach `TARGET_ACCURACY`."""
    return float((after_checking(confidence, right) < TARGET_ACCURACY).sum() / len(right))
