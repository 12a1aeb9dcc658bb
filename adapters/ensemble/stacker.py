"""A stacker: one softmax over the candidate answers of several systems, and over none of them being right.

It weighs the logarithm of each member's probabilities, apart for known and unknown words if asked, and what training
says of the form. With one member it calibrates that member.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.corpora.both_columns import without_xpos
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest, top_k
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, keys_of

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


class Familiarity(NamedTuple):
    """How often training has each form, and each form with each label."""

    counts: Counts

    @classmethod
    def of(cls, corpus: Corpus, layer: str) -> "Familiarity":
        """Count the words that this layer annotates."""
        forms, labels = (_keys(column)[corpus[layer].annotated] for column in (corpus.forms, corpus[layer]))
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
    prior: Array
    n_members: int

    @classmethod
    def of(
        cls, nbests: Sequence[NBest], text: Corpus, familiarity: Familiarity, votes: Sequence[float] = ()
    ) -> "StackerInput":
        """From each member's answers for a text. `votes` are their weights before any data is seen; by default
        equal."""
        joined = Column.join([nbest.values for nbest in nbests])
        ends = np.cumsum([len(nbest.values) for nbest in nbests])[:-1]
        by_member = [codes.reshape(len(text), -1) for codes in np.split(joined.codes, ends)]
        codes, forms = np.column_stack(by_member), _keys(text.forms)[:, None]
        is_new = [(codes[:, :slot] != codes[:, slot, None]).all(1) for slot in range(codes.shape[1])]
        frequency = familiarity.counts.get(forms)
        with_candidate = familiarity.counts.get(combine(forms, keys_of(joined.vocabulary)[codes]))
        is_unknown = frequency == 0

        log_probabilities = [
            np.log(_probabilities(codes, member, nbest) + _FLOOR)
            for member, nbest in zip(by_member, nbests, strict=True)
        ]
        of_candidates = [
            *log_probabilities,
            *(member * np.where(is_unknown, 0.5, -0.5) for member in log_probabilities),
            np.mean([codes == member[:, :1] for member in by_member], 0),
            with_candidate / (frequency + 1),
            with_candidate > 0,
        ]
        doubt = np.log(np.mean([1 - nbest.confidence for nbest in nbests], 0).clip(0) + _FLOOR) / 2
        of_none = [np.ones_like(doubt), is_unknown, np.log1p(frequency) / 4, doubt]
        features = np.zeros((len(text), codes.shape[1] + 1, len(of_candidates) + len(of_none)), np.float32)
        for feature, values in enumerate(of_candidates):
            features[:, :-1, feature] = values
        features[:, -1, len(of_candidates) :] = np.column_stack(of_none)

        is_open = np.column_stack([*is_new, np.ones(len(text), bool)])
        return cls(
            Column.coded(codes.ravel(), joined.vocabulary), features, is_open, _prior(nbests, votes), len(nbests)
        )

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
        return _softmax(self.features[words] @ weights.astype(np.float32), self.is_open[words])

    def nbest(self, weights: Array, *, keep_first: bool = False) -> NBest:
        """The stacker's answers. With `keep_first`, the first member's answer stands, and only gets its probability."""
        probabilities = self.probabilities(weights)[:, :-1]
        if keep_first:
            return NBest.coded(self.codes[:, :1], probabilities[:, :1], self.values.vocabulary)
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


def _probabilities(candidates: Array, member: Array, nbest: NBest) -> Array:
    """The probability that one member, whose codes these are, gives each candidate."""
    ranks = range(member.shape[1])
    return np.sum([(candidates == member[:, rank, None]) * nbest.probabilities[:, rank, None] for rank in ranks], 0)


def _prior(nbests: Sequence[NBest], votes: Sequence[float]) -> Array:
    shares = np.array([1 if nbest.probabilities.shape[1] > 1 else _CERTAIN for nbest in nbests]) * (votes or 1)
    members = _ALL_MEMBERS * shares / max(shares.sum(), 1)
    return np.array([*members, *np.zeros(len(nbests)), *_CANDIDATE_FEATURES.values(), *_NONE_FEATURES.values()])


def _softmax(scores: Array, is_open: Array) -> Array:
    scores = np.where(is_open, scores, -np.inf)
    odds = np.exp(scores - scores.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _keys(column: Column) -> Array:
    return keys_of(column.vocabulary)[column.codes]
