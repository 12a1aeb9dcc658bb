"""A stacker: one softmax over the guesses of several systems, and over none of them being right.

It weighs the logarithm of each member's probabilities, apart for known and unknown words if asked, and what
training says of the form. With one member it calibrates that member.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest, likeliest
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, keys_of

_FLOOR = 0.01  # added to each chance, so that no member has a veto
_SPREAD = 0.1  # how far a member's weight is expected to stray from the prior
_REST = 7  # features beside the members': three of a guess, and four of none being right
_CERTAIN = 0.3  # the prior weight of a member without probabilities, beside one that has them


class Familiarity(NamedTuple):
    """How often training has each form, and each form with each label."""

    counts: Counts

    @classmethod
    def of(cls, corpus: Corpus, layer: str) -> "Familiarity":
        forms, labels = (_keys(column)[corpus[layer].annotated] for column in (corpus.forms, corpus[layer]))
        return cls(Counts.of(np.concatenate([forms, combine(forms, labels)])))


@dataclass(frozen=True)
class StackerInput:
    """For each word, the members' guesses side by side, then a place for none of them."""

    values: Column
    features: Array
    is_open: Array
    """A guess that an earlier place has too is closed."""
    prior: Array

    @classmethod
    def of(
        cls, guesses: Sequence[NBest], text: Corpus, familiarity: Familiarity, votes: Sequence[float] = ()
    ) -> "StackerInput":
        """`votes` are the members' weights before any data is seen; by default equal."""
        joined = Column.join([one.values for one in guesses])
        ends = np.cumsum([len(one.values) for one in guesses])[:-1]
        own = [codes.reshape(len(text), -1) for codes in np.split(joined.codes, ends)]
        codes = np.column_stack(own)
        is_open = np.column_stack(
            [
                *((codes[:, :place] != codes[:, place, None]).all(1) for place in range(codes.shape[1])),
                np.ones(len(text), bool),
            ]
        )
        forms = _keys(text.forms)[:, None]
        total, seen = (
            familiarity.counts.get(forms),
            familiarity.counts.get(combine(forms, keys_of(joined.vocabulary)[codes])),
        )
        is_unknown, members = total == 0, len(guesses)
        features = np.zeros((*is_open.shape, 2 * members + _REST), np.float32)
        for member, (mine, one) in enumerate(zip(own, guesses, strict=True)):
            chance = sum(
                (codes == mine[:, place, None]) * one.probabilities[:, place, None] for place in range(mine.shape[1])
            )
            features[:, :-1, member] = np.log(chance + _FLOOR)
            features[:, :-1, members + member] = np.log(chance + _FLOOR) * np.where(is_unknown, 0.5, -0.5)
        first = np.mean([codes == mine[:, :1] for mine in own], 0)
        features[:, :-1, -7:-4] = np.stack([first, seen / (total + 1), seen > 0], 2)
        doubt = np.log(np.mean([1 - one.confidence for one in guesses], 0).clip(0) + _FLOOR) / 2
        features[:, -1, -4:] = np.column_stack([np.ones_like(doubt), is_unknown, np.log1p(total) / 4, doubt])
        shares = np.array([1 if one.probabilities.shape[1] > 1 else _CERTAIN for one in guesses]) * (votes or 1)
        prior = np.concatenate([1.2 * shares / max(shares.sum(), 1), np.zeros(members), [0, 0, 0, -3, 1, 0, 0.5]])
        return cls(Column.coded(codes.ravel(), joined.vocabulary), features, is_open, prior)

    @property
    def codes(self) -> Array:
        return self.values.codes.reshape(len(self.features), -1)

    def places_of(self, gold: Column) -> Array:
        is_gold = self.codes == gold.codes_in(self.values.vocabulary)[:, None]
        return np.where(is_gold.any(1), is_gold.argmax(1), is_gold.shape[1])

    def probabilities(self, weights: Array, words: Array | slice = slice(None)) -> Array:
        scores = np.where(self.is_open[words], self.features[words] @ weights.astype(np.float32), -np.inf)
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def guesses(self, weights: Array, *, keep_first: bool = False) -> NBest:
        """With `keep_first`, the first member's answer stands, and only gets its chance."""
        probabilities = self.probabilities(weights)[:, :-1]
        places, kept = (
            (np.zeros((len(probabilities), 1), int), probabilities[:, :1]) if keep_first else likeliest(probabilities)
        )
        return NBest.coded(np.take_along_axis(self.codes, places, 1), kept, self.values.vocabulary)

    def fit(self, places: Array, words: Array, *, by_familiarity: bool = True) -> Array:
        """The likeliest weights for these words, by Newton's method. With few words they stay near the prior."""
        members = (len(self.prior) - _REST) // 2
        own, rest = (_SPREAD, 5 * _SPREAD) if members > 1 else (6 * _SPREAD, 20 * _SPREAD)
        spreads = np.repeat([own, own if by_familiarity else 1e-4, rest, 20 * _SPREAD], [members, members, 3, 4])
        precision = spreads**-2.0
        features, gold = self.features[words], (np.arange(len(words)), places[words])

        def loss(weights: Array) -> float:
            return (
                -np.log(self.probabilities(weights, words)[gold] + 1e-30).sum()
                + precision @ (weights - self.prior) ** 2 / 2
            )

        weights = self.prior
        for _ in range(25):
            probabilities = self.probabilities(weights, words)[..., None]
            centred = features - (probabilities * features).sum(1, keepdims=True)
            weighted = (centred * np.sqrt(probabilities)).reshape(-1, len(weights))
            gradient = precision * (weights - self.prior) - centred[gold].sum(0, np.float64)
            step, before = np.linalg.solve(weighted.T @ weighted + np.diag(precision), gradient), loss(weights)
            while loss(weights - step) > before and np.abs(step).max() > 1e-4:
                step /= 2
            weights = weights - step
            if np.abs(step).max() < 1e-3:
                break
        return weights


def _keys(column: Column) -> Array:
    return keys_of(column.vocabulary)[column.codes]
