"""Intervals and paired tests. The unit is the sentence or the document, since errors within one go together."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from evalkit.support.arrays import Array

ALPHA = 0.05
_Z = 1.959964  # the normal quantile for 1 - ALPHA / 2


def half_interval(right: Array, words: Array) -> float:
    """Half the width of a 95% Wilson interval, in points, from each sentence's counts of right and of scored words.

    Errors cluster in sentences, so it uses the effective sample size.
    """
    total = words.sum()
    accuracy = right.sum() / total
    variance = ((right - accuracy * words) ** 2).sum() / total**2
    word_variance = accuracy * (1 - accuracy)
    sample_size = min(word_variance / variance, total) if variance else np.count_nonzero(words)
    spread = np.sqrt(word_variance / sample_size + _Z**2 / (4 * sample_size**2))
    return float(100 * _Z * spread / (1 + _Z**2 / sample_size))


def half_interval_of_documents(right: Array, words: Array) -> float:
    """Half the width of a 95% Student interval, in points, from each held-out document's counts. NaN for one document.

    Documents differ far more than their sentences suggest, and few are held out. So the standard error is the
    jackknife's.
    """
    from scipy.special import stdtrit  # slow to import

    right, words = right[words > 0], words[words > 0]
    if len(words) < 2:
        return float("nan")
    accuracy = right.sum() / words.sum()
    leave_one_out = (right.sum() - right) / (words.sum() - words)
    standard_error = np.sqrt((len(words) - 1) * np.mean((leave_one_out - accuracy) ** 2))
    effective_documents = words.sum() ** 2 / (words**2).sum()  # Kish's number: short documents say little
    quantile = stdtrit(max(effective_documents - 1, 1), 1 - ALPHA / 2)
    widest = max(accuracy, 1 - accuracy)
    return float(100 * min(quantile * standard_error, widest))


def paired_p(right: Array, other_right: Array) -> float:
    """The p-value of the two-sided paired permutation test, from two systems' counts of right words per sentence.

    This is exact for any number of sentences, where SciPy's `permutation_test` would have to sample.
    """
    differences = (right - other_right).astype(np.int64)
    observed = abs(differences.sum())
    if observed == 0:
        return 1.0
    sizes, counts = np.unique(np.abs(differences[differences != 0]), return_counts=True)
    total = int(sizes @ counts)
    # The sum of the differences that come out positive is a sum of binomials: multiply their Fourier transforms.
    roots_of_unity = np.exp(-2j * np.pi * np.arange((total + 1) // 2 + 1) / (total + 1))
    transform = np.ones_like(roots_of_unity)
    for size, count in zip(sizes, counts, strict=True):
        transform *= ((1 + roots_of_unity**size) / 2) ** count
    probabilities = np.fft.irfft(transform, total + 1)
    signed_sums = 2 * np.arange(total + 1) - total
    return float(np.clip(probabilities[np.abs(signed_sums) >= observed].sum(), 0, 1))


def corrected_p(right: Mapping[str, Array]) -> dict[frozenset[str], float]:
    """The p-value of each pair of systems with Holm's correction, from their counts of right words per sentence.

    Which system is best is known only afterwards, so all pairs count.
    """
    raw = {frozenset((one, other)): paired_p(right[one], right[other]) for one, other in combinations(right, 2)}
    corrected, highest = {}, 0.0
    for rank, pair in enumerate(sorted(raw, key=raw.__getitem__)):
        highest = min(max(highest, raw[pair] * (len(raw) - rank)), 1.0)
        corrected[pair] = highest
    return corrected
