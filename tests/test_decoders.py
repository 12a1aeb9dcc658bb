"""Each decoder against brute force, and each gradient against finite differences."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from evalkit.adapters import flors, maxent, perceptron
from evalkit.adapters.crf import Crf, cascade
from evalkit.adapters.lat import ranker
from evalkit.adapters.linear import beam
from evalkit.adapters.linear.model import RankedTags
from evalkit.adapters.linear.proposals import Proposals, propose
from evalkit.adapters.linear.tagset import Branches, Tagset
from evalkit.adapters.linear.weights import Features, Weights, bigram, trigram
from evalkit.adapters.markov import viterbi
from evalkit.adapters.tnt import TnT
from evalkit.adapters.tree import Tree
from evalkit.candidates import Attested, gold_indices
from evalkit.candidates.tags import PossibleTags
from evalkit.contract import Task
from evalkit.corpora.corpus import Corpus
from evalkit.support.hashing import count_of, mix

TAGS = ["N\tCase=A", "N\tCase=B|Number=S", "V\tNumber=S"]
BOUNDARY = len(TAGS)
seeds = st.integers(0, 10**6)
STEP = 1e-3  # with a huge AdaGrad memory, an update is the gradient times this


def paths(length):
    return list(product(range(len(TAGS)), repeat=length))


def trigrams(path, boundary=BOUNDARY):
    padded = [boundary, boundary, *path, boundary]
    return list(zip(padded, padded[1:], padded[2:], strict=False))


@given(seeds, st.integers(1, 5), st.sampled_from([TnT(), Tree(least_gain=0.01)]))
def test_viterbi_finds_the_likeliest_path(seed, length, tagger):
    random = np.random.default_rng(seed)
    training = Corpus.of([["w"] * 6] * 8, pos=[TAGS + random.choice(TAGS, 3).tolist() for _ in range(8)])
    transitions = tagger.learn(training.only(), training["pos"], 0).transitions
    emissions = random.random((length, len(TAGS))) + 0.01
    states = np.tile(2 * np.arange(len(TAGS), dtype=np.int32), length)
    possible = PossibleTags(np.arange(length + 1) * len(TAGS), states, emissions.ravel())

    def transition(a, b, c):
        context = viterbi.context_of(transitions, a, b)
        return (
            transitions.unigram[c]
            + count_of(transitions.bigram, mix(b, c))
            + count_of(transitions.trigram, mix(context, c))
        )

    def probability(path):
        steps = trigrams([2 * tag for tag in path], 2 * BOUNDARY)
        return np.prod([transition(*step) for step in steps]) * emissions[range(length), path].prod()

    forms, offsets, best = (
        np.arange(length, dtype=np.int32),
        np.array([0, length]),
        max(map(probability, paths(length))),
    )
    remembered = np.zeros((len(transitions.unigram),) * 3)
    for memory in (np.zeros((0, 0, 0)), remembered, remembered):  # none, empty, and filled
        found = viterbi.decode(forms, offsets, possible, transitions, memory, 1e30) // 2
        assert probability(tuple(found)) == pytest.approx(best)
    assert sum(transition(0, 2, c) for c in range(2 * BOUNDARY + 1)) <= 1.001


class Linear:
    """Random weights over one sentence, and its scores in plain NumPy."""

    def __init__(self, seed, length=4):
        self.random = np.random.default_rng(seed)
        corpus = Corpus.of([["ab", "b", "Cb", "ab"]], pos=[[*TAGS, TAGS[1]]])
        state, words, _ = Crf().prepare(corpus, Task.POS, None, 1.0, np.inf)
        self.weights, self.tagset, self.length = state.weights, state.tagset, length
        self.weights.values[:] = self.random.normal(0, 0.2, len(self.weights.values))
        self.weights.memory[:] = STEP**-2
        self.words, self.proposals = words._replace(offsets=np.array([0, length])), state.proposals(corpus)
        self.gold = tuple(words.tags[:length])

    def word_score(self, word, tag):
        parts = self.tagset.parts[self.tagset.offsets[tag] : self.tagset.offsets[tag + 1]]
        rows = self.words.features[word]
        weights = self.weights.values[rows[:, None] + [*parts, self.tagset.n_parts + tag]]
        return weights.sum(1, dtype=float) @ (self.words.values[0] * (rows != 0))

    def pair(self, before, tag):
        return bigram(self.weights, self.tagset, before, tag, 0.0)

    def triple(self, first, before, tag):
        return trigram(self.weights, self.tagset, first, before, tag, 0.0)

    def total(self, path, triples=slice(None)):
        steps = trigrams(path)
        score = sum(self.word_score(*word) for word in enumerate(path)) + sum(self.pair(b, c) for _, b, c in steps)
        return score + sum(self.triple(*step) for step in steps[triples])

    def crf(self, path, order):
        return self.total(path, slice(1, None) if order == 2 else slice(0))

    def local(self, path, both_sides):
        total = 0
        for word, ((a, b, tag), (*_, after)) in enumerate(zip(trigrams(path), trigrams(path)[1:], strict=False)):
            scores = [
                self.word_score(word, c)
                + self.pair(b, c)
                + self.triple(a, b, c)
                + (self.pair(c, after) if both_sides else 0)
                for c in range(len(TAGS))
            ]
            total += scores[tag] - logsumexp(scores)
        return total

    def decoded(self, decode, *search):
        nbest = self.nbest = RankedTags.new(self.length)
        decode(
            self.weights,
            self.tagset,
            self.words._replace(tags=np.full(4, BOUNDARY, np.int32)),
            *search,
            nbest,
        )
        return tuple(nbest.tags[:, 0])


def assert_follows_gradient(values, learn, objective, step=STEP):
    before = values.copy()
    learn()
    gradient = (values - before) / step
    values[:] = before
    largest = np.argsort(-np.abs(gradient))[:200]
    assert np.abs(gradient).max() > 0.1
    for slot in [*np.random.default_rng(0).choice(largest, 10), *range(3)]:
        scores = []
        for change in (0.01, -0.01):
            values[slot] = before[slot] + change
            scores.append(objective())
        values[slot] = before[slot]
        assert gradient[slot] == pytest.approx((scores[0] - scores[1]) / 0.02, abs=0.03)


@given(seeds, st.integers(1, 4), st.sampled_from([1, 2]), st.sampled_from([0, len(TAGS) + 1]))
def test_the_crf_finds_the_best_path(seed, length, order, n_remembered):
    model = Linear(seed, length)
    lattices = cascade.Cascade.new(model.proposals, len(model.proposals.tags), order, 0.0)
    found = model.decoded(cascade.decode, lattices._replace(trigram_scores=np.zeros((n_remembered,) * 3)))
    assert found == max(paths(length), key=lambda path: model.crf(path, order))
    probabilities = softmax([model.crf(path, order) for path in paths(length)])
    for word, (tags, predicted) in enumerate(zip(*model.nbest, strict=True)):
        marginals = np.bincount(np.array(paths(length))[:, word], probabilities)
        assert np.allclose(np.bincount(tags, predicted, len(TAGS)), marginals, atol=1e-5)


@given(seeds, st.integers(1, 4), st.sampled_from([beam.GLOBAL, beam.LOCAL, beam.BOTH_SIDES]))
def test_a_wide_beam_finds_the_best_path(seed, length, mode):
    model = Linear(seed, length)
    found = model.decoded(beam.decode, model.proposals, beam.Beam.new(model.proposals, 27, mode))
    score = model.total if mode == beam.GLOBAL else lambda path: model.local(path, mode == beam.BOTH_SIDES)
    assert found == max(paths(length), key=score)


@pytest.mark.parametrize("order", [1, 2])
def test_the_crf_gradient(order):
    model = Linear(order)
    lattices = cascade.Cascade.new(model.proposals, len(model.proposals.tags), order, 0.0)
    assert_follows_gradient(
        model.weights.values,
        lambda: cascade.learn(model.weights, model.tagset, model.words, np.arange(1), lattices),
        lambda: model.crf(model.gold, order) - logsumexp([model.crf(path, order) for path in paths(4)]),
    )


@pytest.mark.parametrize("both_sides", [False, True])
def test_the_maxent_gradient(both_sides):
    model = Linear(3)
    assert_follows_gradient(
        model.weights.values,
        lambda: maxent.learn(model.weights, model.tagset, model.words, np.arange(1), model.proposals, both_sides),
        lambda: model.local(model.gold, both_sides),
    )


def test_the_perceptron_update_is_the_gradient_of_its_hinge_loss():
    model = Linear(4)
    search = beam.Beam.new(model.proposals, 27, beam.GLOBAL)
    assert_follows_gradient(
        model.weights.values,
        lambda: perceptron.learn(model.weights, model.tagset, model.words, np.arange(1), model.proposals, search),
        lambda: (
            model.total(model.gold)
            - max(model.total(p) + perceptron.COST * np.not_equal(p, model.gold).sum() for p in paths(4))
        ),
    )


@given(seeds, st.integers(2, 6), st.sampled_from([0.5, 2.0, np.inf]))
def test_branch_and_bound_proposes_the_best_tags(seed, max_candidates, margin):
    random = np.random.default_rng(seed)
    names = [f"{pos}\t{features}" for pos in "NV" for features in ("_", "A=x", "A=y", "B=x", "A=x|B=y", "A=y|B=x")]
    corpus = Corpus.of([random.choice(["u", "v", "w"], len(names)).tolist()], pos=[names])
    tagset = Tagset.of(corpus.forms, corpus["pos"])
    weights = Weights.new(len(corpus), tagset, 1.0)
    weights.values[:] = random.normal(0, 1, len(weights.values))
    features = Features(np.ones(1, np.int32), np.ones(1, np.float32))
    proposals = Proposals.new(1, max_candidates, margin, tagset, Branches.of(tagset))
    propose(weights, tagset, features, 0, tagset.n_tags, proposals, 0)

    part_scores = weights.values[1:].astype(float)
    scores = [part_scores[parts].sum() for parts in np.split(tagset.parts, tagset.offsets[1:-1])[:-1]]
    coarse_scores = part_scores[tagset.coarse_of(np.arange(tagset.n_tags))]
    ranked = [tag for tag in np.argsort(scores)[::-1] if coarse_scores[tag] >= coarse_scores.max() - margin]
    expected = [tag for tag in ranked if scores[tag] >= scores[ranked[0]] - margin][:max_candidates]
    assert proposals.tags[0, : proposals.counts[0]].tolist() == expected


def test_tagging_drops_the_tags_that_fall_behind_once_whole_tags_are_scored():
    model = Linear(1)
    features = Features(model.words.features[0], model.words.values[0])
    scores = [model.word_score(0, tag) for tag in range(len(TAGS))]
    worst, second, best = np.argsort(scores)
    proposals = model.proposals._replace(final_margin=scores[best] - (scores[second] + scores[worst]) / 2)
    for gold, expected in ((BOUNDARY, {best, second}), (best, {best, second, worst})):
        propose(model.weights, model.tagset, features, 0, int(gold), proposals, 0)
        assert set(proposals.tags[0, : proposals.counts[0]]) == expected


def test_remembered_bigrams_are_the_bigrams():
    model = Linear(2)
    for room in (2, BOUNDARY + 1):
        weights = model.weights._replace(bigram_scores=np.zeros((room, room), np.float32))
        for before, tag in 2 * list(product(range(BOUNDARY + 1), repeat=2)):
            assert bigram(weights, model.tagset, before, tag, 0.0) == pytest.approx(model.pair(before, tag), abs=1e-6)


def test_the_early_update_follows_the_gradient_of_the_pruned_softmax():
    model = Linear(5)
    tagset, values = model.tagset, model.weights.values
    features = Features(model.words.features[0], model.words.values[0])
    proposals = Proposals.new(1, 1, np.inf, tagset, Branches.of(tagset))

    def score(tag, whole):
        parts = tagset.parts[tagset.offsets[tag] : tagset.offsets[tag + 1]]
        columns = [tagset.n_parts + tag] if whole else parts
        return values[features.rows[:, None] + columns].sum(1, dtype=float) @ (features.values * (features.rows != 0))

    gold, _, best = sorted(range(len(TAGS)), key=lambda tag: score(tag, whole=False))
    # Pruning reads only the parts, but the update moves the whole tags' weights too. At 0 they change no score.
    for tag in (gold, best):
        values[features.rows + tagset.n_parts + tag] = 0

    def objective():
        scores = [score(tag, whole=False) + score(tag, whole=True) for tag in (gold, best)]
        return scores[0] - logsumexp(scores)

    assert_follows_gradient(
        values,
        lambda: propose(model.weights, tagset, features, model.words.forms[0], gold, proposals, 0),
        objective,
    )
    assert proposals.tags[0].tolist() == [best, gold]


@pytest.mark.parametrize("seed", range(3))
def test_flors_finds_the_best_tag(seed):
    corpus = Corpus.of([["ab", "b", "Cb"]], pos=[["A", "B", "C"]])
    model = flors.Flors(epochs=1).learn(corpus.only(), corpus["pos"], 0)
    values = model.weights.values
    values[:] = np.random.default_rng(seed).normal(0, 1, len(values))
    words = model.words(corpus, corpus["pos"].codes.copy(), model.online)
    features, _ = model.scratch(words)
    for word, predicted in enumerate(model.predict(corpus.only(), None).strings()):
        n = flors.window_features(words, word, model.weights.size, features)
        rows = features.rows[:n]
        scores = [values[rows + tag] @ (features.values[:n] * (rows != 0)) for tag in range(3)]  # row 0 is none
        assert predicted == model.tags[np.argmax(scores)]


def test_the_flors_gradient():
    corpus = Corpus.of([["ab", "b", "Cb"]], pos=[["A", "B", "C"]])
    model = flors.Flors(epochs=1).learn(corpus.only(), corpus["pos"], 0)
    values = np.random.default_rng(0).normal(0, 0.03, len(model.weights.values)).astype(np.float32)
    weights = model.weights._replace(values=values, memory=np.full_like(values, STEP**-2), clock=np.array([1.0, 0]))
    words = replace(model, weights=weights).words(corpus, corpus["pos"].codes.copy(), online=False)
    features, proposals = model.scratch(words)

    def objective():
        n = flors.window_features(words, 1, weights.size, features)
        scores = [values[features.rows[:n] + tag] @ features.values[:n] for tag in range(3)]
        return scores[1] - max(scores[0] + 1, scores[1], scores[2] + 1)

    assert_follows_gradient(
        values,
        lambda: flors.learn_or_tag(weights, model.tagset, words, np.array([1]), features, proposals),
        objective,
    )


def test_the_ranker_gradient():
    corpus = Corpus.of([["rosas", "portas", "amas", "laudas", "vas"]], lemma=[["rosa", "porta", "amo", "laudo", "vas"]])
    attested = Attested.of(corpus)
    found, table = attested.candidates(corpus.forms.vocabulary), np.full((4096, 2), 1e4, np.float32)
    words, gold, scratch = (
        ranker.FeatureKeys(attested).of(corpus, corpus.get("pos")),
        gold_indices(corpus, found),
        ranker.CandidateFeatures.new(),
    )
    table[:, ranker.WEIGHT] = np.random.default_rng(0).normal(0, 0.1, len(table))

    def objective():
        ranker.score(words, found, 0, gold[0], False, table, scratch)
        return scratch.scores[gold[0]] - logsumexp(scratch.scores)

    assert_follows_gradient(
        table[:, ranker.WEIGHT],
        lambda: ranker.learn(words, found, gold, np.arange(1), np.zeros(1, bool), table, scratch),
        objective,
        ranker.RATE / 100,
    )
