"""Intervals and paired tests. The unit is the sentence or the document, since errors within one go together."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from evalkit.support.arrays import Array

ALPHA = 0.05
_Z = 1.959964  # the normal quantile for 1 - ALPHA / 2
_RESAMPLES = 400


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


def interval_of_difference(right: Array, other_right: Array, words: Array) -> tuple[float, float]:
    """The 95% interval, in points, by which one system beats another, from their counts for each sentence.

    It holds the differences that a paired test would not reject, which are the roots of a quadratic (Fieller's
    method). One word is added in favour of each system, so that agreement on a few sentences proves little.
    """
    gains, words = right.astype(float) - other_right, words.astype(float)
    a = words.sum() ** 2 - _Z**2 * (words @ words)
    b = gains.sum() * words.sum() - _Z**2 * (gains @ words)
    c = gains.sum() ** 2 - _Z**2 * (gains @ gains + 2)
    if a <= 0:  # too few sentences to reject anything
        return -100.0, 100.0
    low, high = np.clip(100 * (b + np.array([-1, 1]) * np.sqrt(b**2 - a * c)) / a, -100, 100)
    return float(low), float(high)


def selection_bias(right: Array, words: Array) -> float:
    """The points by which being chosen as the best flatters a system. `right` has a row of counts for each system.

    This is the bootstrap's estimate of optimism: in each resample, the winner's lead over the original winner, less
    the lead that it has in the original sample.
    """
    random, accuracies = np.random.default_rng(0), right.sum(axis=1) / words.sum()
    right, words, best = right[:, words > 0], words[words > 0], accuracies.argmax()
    optimism = []
    for _ in range(_RESAMPLES):
        draws = np.bincount(random.integers(len(words), size=len(words)), minlength=len(words))
        resampled = right @ draws / (words @ draws)
        winner = resampled.argmax()
        optimism.append((resampled[winner] - resampled[best]) - (accuracies[winner] - accuracies[best]))
    return 100 * float(np.mean(optimism))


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
