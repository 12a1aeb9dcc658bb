"""The best vote of each size, over every choice and order of members.

Order matters only in ties, where the first member among the tied answers wins. So the best order of a
set follows from the best orders of its subsets, and 3^n steps cover all of the n! and more orderings.
"""

import numpy as np

from evalkit.support.arrays import Array
from evalkit.support.kernels import kernel, leaf_kernel

MOST_SYSTEMS = 11


def winners(answers: Array, is_cast: Array | bool = True) -> Array:
    """For each word, the answer with the most votes; among several, that of the earliest row."""
    support = np.array([(answers == answer).sum(0) for answer in answers]) * is_cast
    return answers[support.argmax(0), np.arange(answers.shape[1])]


def best_votes(answers: Array, gold: Array) -> dict[int, list[int]]:
    """For each size, the rows of `answers` that get most words right, in the order of their rank."""
    strongest = np.argsort(-(answers == gold).sum(1), kind="stable")[:MOST_SYSTEMS]
    answers = answers[strongest]
    is_right = answers == gold
    is_contested = is_right.any(0) & ~is_right.all(0)
    answers, bits = answers[:, is_contested], 1 << np.arange(len(answers))
    agreeing = np.array([bits @ (answers == answer) for answer in answers] + [bits @ is_right[:, is_contested]]).T
    patterns, counts = np.unique(agreeing, axis=0, return_counts=True)
    scores, orders = _search(np.ascontiguousarray(patterns), counts, len(answers))
    sizes = np.bitwise_count(np.arange(len(scores)))
    best = {size: int(np.where(sizes == size, scores, -1).argmax()) for size in range(1, len(answers) + 1)}
    return {size: strongest[orders[subset, :size]].tolist() for size, subset in best.items()}


@leaf_kernel
def _count_ties(patterns: Array, counts: Array, members: Array, subset: int, n_bits: Array, gains: Array) -> int:
    """Return the words that the subset gets right in any order. `gains[m, t]` gets the words that member
    `m` gets right among the tied members `t`, a mask over `members`."""
    always_right = 0
    for row in range(len(patterns)):
        right, top_votes = patterns[row, -1] & subset, 0
        for member in members:
            top_votes = max(top_votes, n_bits[patterns[row, member] & subset])
        if n_bits[right] == top_votes:
            tied = 0
            for bit, member in enumerate(members):
                tied |= int(n_bits[patterns[row, member] & subset] == top_votes) << bit
            if n_bits[tied] == top_votes:
                always_right += counts[row]
            else:
                for bit, member in enumerate(members):
                    gains[bit, tied] += counts[row] * (right >> member & 1)
    return always_right


@leaf_kernel
def _best_order(gains: Array, size: int, best: Array, first: Array) -> None:
    """`best[rest]`: the ties won among those that the members placed so far had no part in."""
    for member in range(size):
        for bit in range(size):
            for mask in range(1 << size):
                if mask >> bit & 1:
                    gains[member, mask] += gains[member, mask ^ 1 << bit]
    for rest in range(1, 1 << size):
        best[rest] = -1
        for member in range(size):
            if rest >> member & 1 and gains[member, rest] + best[rest ^ 1 << member] > best[rest]:
                best[rest], first[rest] = gains[member, rest] + best[rest ^ 1 << member], member


@kernel
def _search(patterns: Array, counts: Array, n: int) -> tuple[Array, Array]:
    """For each subset of the systems, as a bit mask: its best number of right words, and the order that gives it.

    A pattern describes words by masks: for each system those that answer as it does, and last those that are right.
    """
    scores, orders = np.zeros(1 << n, np.int64), np.zeros((1 << n, n), np.int64)
    n_bits, best, first, members = (
        np.zeros(1 << n, np.int64),
        scores.copy(),
        scores.copy(),
        np.zeros(n, np.int64),
    )
    for mask in range(1, 1 << n):
        n_bits[mask] = n_bits[mask >> 1] + (mask & 1)
    for subset in range(1, 1 << n):
        size = 0
        for member in range(n):
            if subset >> member & 1:
                members[size] = member
                size += 1
        gains, rest = np.zeros((size, 1 << size), np.int64), (1 << size) - 1
        always_right = _count_ties(patterns, counts, members[:size], subset, n_bits, gains)
        _best_order(gains, size, best, first)
        scores[subset] = always_right + best[rest]
        for rank in range(size):
            orders[subset, rank] = members[first[rest]]
            rest ^= 1 << first[rest]
    return scores, orders
