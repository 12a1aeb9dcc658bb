"""Intervals and paired tests. The unit is the sentence, since errors within one go together."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from evalkit.support.arrays import Array

ALPHA = 0.05
_Z = 1.959964


def half_interval(right: Array, words: Array) -> float:
    """Half the width of the 95% interval of an accuracy, in points, from counts per sentence.

    It is Wilson's interval, for as many independent words as would vary as much as these sentences do.
    """
    share, total = right.sum() / words.sum(), words.sum()
    variance = ((right - share * words) ** 2).sum() / total**2
    n = min(share * (1 - share) / variance, total) if variance else np.count_nonzero(words)
    return float(100 * _Z * np.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n))


def half_interval_of_documents(right: Array, words: Array) -> float:
    """The same from counts per held-out document; NaN if there is only one.

    Documents differ far more than their sentences suggest, and few are held out. So this is Student's interval, with
    the jackknife's standard error.
    """
    from scipy.special import stdtrit  # slow to import

    right, words = right[words > 0], words[words > 0]
    if len(words) < 2:
        return float("nan")
    share, without_each = right.sum() / words.sum(), (right.sum() - right) / (words.sum() - words)
    error = np.sqrt((len(words) - 1) * np.mean((without_each - share) ** 2))
    effective = words.sum() ** 2 / (words**2).sum()  # Kish's number of documents: short ones say little
    return float(100 * min(stdtrit(max(effective - 1, 1), 1 - ALPHA / 2) * error, max(share, 1 - share)))


def paired_p(right: Array, other_right: Array) -> float:
    """The two-sided permutation test that swaps two systems' results sentence by sentence, computed exactly."""
    differences = (right - other_right).astype(np.int64)
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    total = int(sizes @ counts)
    if differences.sum() == 0:
        return 1.0
    # The sum of the differences that come out positive is a sum of binomials: multiply their transforms.
    waves = np.exp(-2j * np.pi * np.arange((total + 1) // 2 + 1) / (total + 1))
    transform = np.ones_like(waves)
    for size, count in zip(sizes, counts, strict=True):
        transform *= ((1 + waves**size) / 2) ** count
    probabilities = np.fft.irfft(transform, total + 1)
    return float(np.clip(probabilities[np.abs(2 * np.arange(total + 1) - total) >= abs(differences.sum())].sum(), 0, 1))


def corrected_p(right: Mapping[str, Array]) -> dict[frozenset[str], float]:
    """Holm's correction over all pairs: which system is best is known only afterwards, so all count."""
    raw = {frozenset(pair): paired_p(right[pair[0]], right[pair[1]]) for pair in combinations(right, 2)}
    corrected, highest = {}, 0.0
    for rank, pair in enumerate(sorted(raw, key=raw.__getitem__)):
        corrected[pair] = highest = min(max(highest, raw[pair] * (len(raw) - rank)), 1.0)
    return corrected


def calibration_error(confidence: Array, right: Array) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum((10 * confidence).astype(int), 9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def after_checking(confidence: Array, right: Array) -> Array:
    """The accuracy once the least confident 0, 1, 2, ... words are corrected."""
    mended = np.cumsum(~right[np.argsort(confidence, kind="stable")])
    return (right.sum() + np.append(0, mended)) / len(right)


def observed_agreement(labels: Array) -> float:
    """The share of pairs of annotators (rows) that give a word (column) the same label."""
    return float(np.mean([(one == other).mean() for one, other in combinations(labels, 2)]))


def cohen_kappa(labels: Array) -> float:
    """By chance, each of the two annotators keeps to their own shares of the labels."""
    one, other = (np.bincount(own, minlength=labels.max() + 1) / len(own) for own in labels)
    return _kappa(observed_agreement(labels), float(one @ other))


def fleiss_kappa(labels: Array) -> float:
    """By chance, all keep to the same shares."""
    shares = np.bincount(labels.ravel()) / labels.size
    return _kappa(observed_agreement(labels), float(shares @ shares))


def _kappa(observed: float, expected: float) -> float:
    return (observed - expected) / (1 - expected) if expected < 1 else float("nan")
