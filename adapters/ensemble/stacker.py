"""A stacker: one softmax over the candidate answers of several systems, and over none of them being right.

It weighs the logarithm of each member's probabilities, apart for known and unknown words if asked, and what training
says of the form. With one member it calibrates that member.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from evalkit.corpora.both_columns import without_xpos
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest, top_k
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, count_of, keys_of, mix
from evalkit.support.kernels import kernel, leaf_kernel

_FLOOR = 0.01  # added to each probability, so that no member has a veto
_SPREAD = 0.1  # how far a member's weight is expected to stray from its prior
_CERTAIN = 0.3  # the prior weight of a member without probabilities, beside one that has them
_ALL_MEMBERS = 1.2  # the sum of the members' prior weights

# Each member has two weights: one for all words, and one for the difference between unknown and known words.
# These follow them, in this order, with their priors.
_CANDIDATE_FEATURES = {
    "is the members' first answer": 0.0,
    "share of the form in training": 0.0,
    "seen with the form": 0.0,
}
_NONE_FEATURES = {"bias": -3.0, "the form is unknown": 1.0, "frequency of the form": 0.0, "the members' doubt": 0.5}
_IS_FIRST, _SHARE, _IS_SEEN, _BIAS, _IS_UNKNOWN, _FREQUENCY, _DOUBT = range(7)  # those, counted after the members' own


class Familiarity(NamedTuple):
    """How often training has each form, and each form with each label."""

    counts: Counts

    @classmethod
    def of(cls, corpus: Corpus, layer: str) -> "Familiarity":
        """Count the words that this layer annotates."""
        gold = corpus.get(layer)
        forms, labels = (_keys(column)[gold.annotated] for column in (corpus.forms, gold))
        return cls(Counts.of(np.concatenate([forms, combine(forms, labels)])))


@dataclass(frozen=True)
class StackerInput:
    """For each word, the members' candidates side by side, and last a slot for "none of them"."""

    values: Column
    """The candidates, a row for each word, end to end."""
    features: Array
    """By word, slot and feature."""
    is_open: Array
    """By word and slot. A candidate that an earlier slot has too is closed."""
    widths: Sequence[int]
    """How many candidates each member has for a word."""
    votes: Sequence[float]

    @classmethod
    def of(
        cls, nbests: Sequence[NBest], text: Corpus, familiarity: Familiarity, votes: Sequence[float] = ()
    ) -> "StackerInput":
        """From each member's answers for a text. `votes` are their weights before any data is seen; by default
        equal."""
        widths = [nbest.probabilities.shape[1] for nbest in nbests]
        values = _side_by_side([nbest.values for nbest in nbests], len(text))
        codes, starts = values.codes.reshape(len(text), -1), np.array([0, *accumulate(widths)])
        probabilities = np.concatenate([nbest.probabilities for nbest in nbests], axis=1, dtype=np.float32)
        n_features = 2 * len(nbests) + len(_CANDIDATE_FEATURES) + len(_NONE_FEATURES)
        features = np.zeros((len(text), codes.shape[1] + 1, n_features), np.float32)
        is_open = np.empty(features.shape[:2], bool)
        keys = keys_of(text.forms.vocabulary + values.vocabulary)
        forms, labels = keys.take(text.forms.codes), keys[len(text.forms.vocabulary) :]
        _fill_features(codes, probabilities, starts, forms, labels, familiarity.counts, features, is_open)
        return cls(values, features, is_open, widths, votes)

    @property
    def n_members(self) -> int:
        return len(self.widths)

    @cached_property
    def prior(self) -> Array:
        shares = [1 if width > 1 else _CERTAIN for width in self.widths]
        if self.votes:
            shares = [share * vote for share, vote in zip(shares, self.votes, strict=True)]
        members = [_ALL_MEMBERS * share / max(sum(shares), 1) for share in shares]
        return np.array([*members, *[0] * self.n_members, *_CANDIDATE_FEATURES.values(), *_NONE_FEATURES.values()])

    @property
    def codes(self) -> Array:
        return self.values.codes.reshape(len(self.features), -1)

    def gold_indices(self, gold: Column) -> Array:
        """For each word, the slot of its gold value; the last if no member has it."""
        values = without_xpos(self.values)  # as they are scored
        is_gold = values.codes.reshape(self.codes.shape) == without_xpos(gold).codes_in(values.vocabulary)[:, None]
        return np.where(is_gold.any(1), is_gold.argmax(1), is_gold.shape[1])

    def probabilities(self, weights: Array, words: Array | slice = slice(None)) -> Array:
        """By word and slot."""
        features = self.features[words]
        scores = features.reshape(-1, len(weights)) @ weights.astype(np.float32)  # one product, not one for each word
        return _softmax(scores.reshape(features.shape[:2]), self.is_open[words])

    def nbest(self, weights: Array, *, keep_first: bool = False) -> NBest:
        """The stacker's answers. With `keep_first`, the first member's answer stands, and only gets its probability."""
        probabilities = self.probabilities(weights)[:, :-1]
        if keep_first:
            return NBest(NBest(self.values, probabilities).answer, probabilities[:, :1].copy())
        slots, kept = top_k(probabilities)
        return NBest.coded(np.take_along_axis(self.codes, slots, 1), kept, self.values.vocabulary)

    def fit(self, gold: Array, words: Array, *, by_familiarity: bool = True) -> Array:
        """The likeliest weights for these words, given each word's `gold_indices`. With few words they stay near the
        prior, which is Gaussian."""
        from scipy.optimize import minimize  # slow to import, and tagging does without it

        spreads, is_open = self._spreads(by_familiarity), self.is_open[words]
        features, is_gold = self.features[words].astype(np.float64), (np.arange(len(words)), gold[words])
        observed = features[is_gold].sum(0)

        def loss(steps: Array) -> tuple[float, Array]:
            """With its gradient. `steps` are the weights' distances from the prior, in spreads."""
            probabilities = _softmax(features @ (self.prior + spreads * steps), is_open)
            expected = np.tensordot(probabilities, features, 2)
            return steps @ steps / 2 - np.log(probabilities[is_gold] + 1e-300).sum(), steps + spreads * (
                expected - observed
            )

        def hessian(steps: Array) -> Array:
            probabilities = _softmax(features @ (self.prior + spreads * steps), is_open)[..., None]
            centred = features - (probabilities * features).sum(1, keepdims=True)
            weighted = (centred * np.sqrt(probabilities)).reshape(-1, len(steps)) * spreads
            return weighted.T @ weighted + np.eye(len(steps))

        options = {"initial_trust_radius": 10.0, "gtol": 1e-3}
        found = minimize(loss, np.zeros(len(spreads)), jac=True, hess=hessian, method="trust-exact", options=options)
        return self.prior + spreads * found.x

    def _spreads(self, by_familiarity: bool) -> Array:
        """The standard deviation of each weight's prior. A lone member may be rescaled freely."""
        member, candidate = (_SPREAD, 5 * _SPREAD) if self.n_members > 1 else (6 * _SPREAD, 20 * _SPREAD)
        return np.repeat(
            [member, member if by_familiarity else 1e-4, candidate, 20 * _SPREAD],
            [self.n_members, self.n_members, len(_CANDIDATE_FEATURES), len(_NONE_FEATURES)],
        )


@leaf_kernel
def _fill_features(
    codes: Array, probabilities: Array, starts: Array, forms: Array, labels: Array, counts: Counts,
    features: Array, is_open: Array,
) -> None:  # fmt: skip
    """`codes` and `probabilities` have the members' n-best lists side by side, and `starts` says where each begins.
    `forms` has a key for each word, and `labels` for each code."""
    n_members, n_slots = len(starts) - 1, codes.shape[1]
    for word in range(len(codes)):
        frequency = count_of(counts, forms[word])
        for slot in range(n_slots):
            code, shared = codes[word, slot], features[word, slot, 2 * n_members :]
            is_open[word, slot] = True
            for earlier in range(slot):
                if codes[word, earlier] == code:
                    is_open[word, slot] = False
            if not is_open[word, slot]:
                continue
            for member in range(n_members):
                probability = 0.0
                for entry in range(starts[member], starts[member + 1]):
                    if codes[word, entry] == code:
                        probability += probabilities[word, entry]
                log_probability = np.log(probability + _FLOOR)
                features[word, slot, member] = log_probability
                features[word, slot, n_members + member] = log_probability * (0.5 if frequency == 0 else -0.5)
                shared[_IS_FIRST] += (codes[word, starts[member]] == code) / n_members
            with_candidate = count_of(counts, mix(forms[word], labels[code]))
            shared[_SHARE] = with_candidate / (frequency + 1)
            shared[_IS_SEEN] = with_candidate > 0
        doubt = 0.0
        for member in range(n_members):
            doubt += (1 - probabilities[word, starts[member]]) / n_members
        none = features[word, n_slots, 2 * n_members :]
        is_open[word, n_slots] = True
        none[_BIAS] = 1
        none[_IS_UNKNOWN] = frequency == 0
        none[_FREQUENCY] = np.log1p(frequency) / 4
        none[_DOUBT] = np.log(max(doubt, 0.0) + _FLOOR) / 2


def _side_by_side(members: Sequence[Column], n_words: int) -> Column:
    """Each of the columns has a row for each word, and so has the result."""
    if len(members) == 1:
        return members[0]
    joined = Column.join(members)
    codes = np.split(joined.codes, list(accumulate(map(len, members[:-1]))))
    return Column.coded(np.hstack([member.reshape(n_words, -1) for member in codes]).ravel(), joined.vocabulary)


@kernel
def _softmax(scores: Array, is_open: Array) -> Array:
    """Each row's scores as probabilities, in place. A closed slot gets 0."""
    for word in range(len(scores)):
        top, total = -np.inf, 0.0
        for slot in range(scores.shape[1]):
            if is_open[word, slot]:
                top = max(top, scores[word, slot])
        for slot in range(scores.shape[1]):
            scores[word, slot] = np.exp(scores[word, slot] - top) if is_open[word, slot] else 0
            total += scores[word, slot]
        for slot in range(scores.shape[1]):
            scores[word, slot] /= total
    return scores


def _keys(column: Column) -> Array:
    return keys_of(column.vocabulary).take(column.codes)
