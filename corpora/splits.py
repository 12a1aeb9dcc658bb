"""Splitters. Each yields the sentences to hold out, as sorted indices.

They are not scikit-learn's, since those hold out a share of the groups and not of the words, and a seed must keep
giving the same folds.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.support.arrays import Array

_LARGEST_GROUP = 2 / 3  # of the words
_ENOUGH_DEVELOPMENT = 2000  # words
_MOST_OF_OWN = 0.2  # the share of the user's own corpus that training can spare


def sentence_types(corpus: Corpus) -> Array:
    """A number for each sentence, the same for sentences with the same forms."""
    index: dict[bytes, int] = {}
    codes = corpus.forms.codes
    spans = pairwise(corpus.offsets.tolist())
    return np.fromiter((index.setdefault(codes[a:b].tobytes(), len(index)) for a, b in spans), np.int32)


def repeated_in(test: Corpus, train: Corpus) -> Array:
    """For each test sentence, whether the training part has one with the same forms."""
    types = sentence_types(Corpus.join([train.only(), test.only()]))
    return np.isin(types[train.n_sentences :], types[: train.n_sentences])


def random_splits(groups: Array, lengths: Array, folds: int, share: float, seed: int) -> Iterator[Array]:
    """Hold out about `share` of the words in each fold, in whole groups of sentences.

    The folds take turns from one shuffle, so they do not overlap until the groups run out. A group that would leave
    too little to train on is never held out.
    """
    sizes = np.bincount(groups, lengths)
    random = np.random.default_rng(seed)
    target = share * sizes.sum()
    waiting: list[int] = []
    for _ in range(folds):
        if sizes[waiting].sum() < target / 2:
            shuffled = random.permutation(np.flatnonzero(sizes))
            waiting = shuffled[sizes[shuffled] <= max(_LARGEST_GROUP * sizes.sum(), sizes[shuffled].min())].tolist()
        chosen = _fill(waiting, sizes, target)
        waiting = [group for group in waiting if group not in chosen]
        yield np.flatnonzero(np.isin(groups, list(chosen)))


def _fill(groups: list[int], sizes: Array, target: float) -> set[int]:
    """Take each group that brings the total nearer to the target; failing any, the smallest."""
    chosen, total = set(), 0.0
    for group in groups:
        if total + sizes[group] / 2 < target:
            chosen.add(group)
            total += sizes[group]
    return chosen or {min(groups, key=lambda group: sizes[group])}


def kfold_splits(groups: Array, folds: int, seed: int) -> Iterator[Array]:
    """Hold out every group of sentences exactly once."""
    fold_of = np.random.default_rng(seed).permutation(groups.max() + 1) % folds
    for fold in range(folds):
        yield np.flatnonzero(fold_of[groups] == fold)


def others(sentences: Array, corpus: Corpus) -> Array:
    """The indices of all the sentences but these."""
    return np.setdiff1d(np.arange(corpus.n_sentences), sentences)


def sample(corpus: Corpus, words: int, seed: int) -> Corpus:
    """Random sentences with about so many words. A larger sample of the same seed holds the smaller."""
    if words >= len(corpus):
        return corpus
    order = np.random.default_rng(seed).permutation(corpus.n_sentences)
    return corpus.take(np.sort(order[: np.searchsorted(np.cumsum(corpus.lengths[order]), words) + 1]))


def with_development(corpus: Corpus, share: float, most_words: int, seed: int) -> tuple[Corpus, Corpus | None]:
    """Training and development data: the scenario's if it names any, else a sample of the training part. That is
    drawn from the user's own corpus if it can spare enough."""
    if corpus.development:
        return corpus, corpus.development
    groups = sentence_types(corpus)
    if share * (groups.max() + 1) < 1:
        return corpus, None
    lengths, share = corpus.lengths, min(share, most_words / len(corpus))
    wanted, own_words = share * len(corpus), lengths[corpus.is_own].sum()
    if corpus.origins is not None and _MOST_OF_OWN * own_words >= min(wanted, _ENOUGH_DEVELOPMENT):
        lengths, share = lengths * corpus.is_own, min(wanted / own_words, _MOST_OF_OWN)
    (held,) = random_splits(groups, lengths, 1, share, seed)
    train = corpus.take(others(held, corpus))
    if train.columns.keys() != corpus.columns.keys():  # a layer's few annotated words were all held out
        return corpus, None
    return train, corpus.take(held)
