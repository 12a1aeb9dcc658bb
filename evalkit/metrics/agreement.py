"""Agreement between annotators. `labels` has integer codes: a row for each annotator, a column for each word."""

from itertools import combinations

import numpy as np

from evalkit.support.arrays import Array

_MOST_LABELS_FOR_A_MATRIX = 2000


def observed_agreement(labels: Array) -> float:
    """The share of the words on which two annotators agree, averaged over all pairs of them."""
    return float(np.mean([(one == other).mean() for one, other in combinations(labels, 2)]))


def cohen_kappa(labels: Array) -> float:
    """Cohen's kappa of two annotators. NaN if they use only one label."""
    from sklearn.metrics import cohen_kappa_score  # slow to import

    distinct, codes = np.unique(labels, return_inverse=True)
    first, second = codes.reshape(labels.shape)
    if len(distinct) == 1:
        return float("nan")
    if len(distinct) <= _MOST_LABELS_FOR_A_MATRIX:
        return float(cohen_kappa_score(first, second))
    # scikit-learn builds matrices of all labels by all labels, which for 30,000 lemmas take 7 GB each.
    first_shares = np.bincount(first, minlength=len(distinct)) / len(first)
    second_shares = np.bincount(second, minlength=len(distinct)) / len(second)
    return _kappa(observed_agreement(labels), expected=float(first_shares @ second_shares))


def fleiss_kappa(labels: Array) -> float:
    """Fleiss' kappa of any number of annotators, which scikit-learn lacks. NaN if they use only one label."""
    shares = np.bincount(labels.ravel()) / labels.size
    return _kappa(observed_agreement(labels), expected=float(shares @ shares))


def _kappa(observed: float, expected: float) -> float:
    return (observed - expected) / (1 - expected) if expected < 1 else float("nan")
