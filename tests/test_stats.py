from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalkit.adapters.ensemble.vote_search import best_votes, winners
from evalkit.metrics import significance


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=9))
def test_the_paired_test_equals_trying_every_swap(differences):
    sums = [abs(np.dot(signs, differences)) for signs in product((1, -1), repeat=len(differences))]
    wanted = np.mean(np.array(sums) >= abs(sum(differences)))
    assert significance.paired_p(np.array(differences), np.zeros(len(differences))) == pytest.approx(wanted)


def test_equal_systems_get_p_1():
    assert set(significance.corrected_p(dict.fromkeys("abc", np.array([3, 1, 4]))).values()) == {1.0}


def simulated(random, systems, edge=0.0):
    """Sentences differ in difficulty, and a system has good and bad sentences, so words are not independent."""
    lengths, difficulty = random.integers(3, 30, 200), random.beta(2, 12, 200)
    luck = random.uniform(0, 2, (systems, 200))
    errors = np.minimum(difficulty * luck * (1 - edge * (np.arange(systems) == 0))[:, None], 1)
    return lengths, dict(enumerate(random.binomial(lengths, 1 - errors)))


def test_error_rates_by_simulation():
    random = np.random.default_rng(0)
    alarms = [min(significance.corrected_p(simulated(random, 5)[1]).values()) < significance.ALPHA for _ in range(400)]
    assert 0.01 < np.mean(alarms) < 0.07
    found = [
        significance.corrected_p(simulated(random, 2, 0.4)[1])[frozenset((0, 1))] < significance.ALPHA
        for _ in range(50)
    ]
    assert np.mean(found) > 0.9


def test_intervals_cover_the_truth_95_times_in_100():
    random = np.random.default_rng(1)
    samples = [(lengths, right[0]) for lengths, right in (simulated(random, 1) for _ in range(1000))]
    covered = [
        abs(100 * right.sum() / n.sum() - 100 * (1 - 2 / 14)) <= significance.half_interval(right, n)
        for n, right in samples
    ]
    assert 0.93 < np.mean(covered) < 0.975


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_the_vote_search_equals_trying_every_ordering(seed, systems):
    random = np.random.default_rng(seed)
    answers, gold = random.integers(0, 3, (systems, 40)), random.integers(0, 3, 40)

    def score(order):
        return (winners(answers[list(order)]) == gold).sum()

    for size, order in best_votes(answers, gold).items():
        assert score(order) == max(map(score, permutations(range(systems), size)))
