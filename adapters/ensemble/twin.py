"""What confidence is calibrated on: words of the user's own corpus, which a twin of the model has not seen."""

from math import ceil

import numpy as np

from evalkit.adapters.ensemble.development import DevelopmentSplit
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.splits import others, random_splits, sample, sentence_types
from evalkit.support.arrays import Array

_TWIN_SHARE, _MOST_TWIN_WORDS = 0.25, 30_000
_MOST_TESTED = 10_000  # words
_SMALLEST_SAMPLE = 200  # words


def twin_words(words: int) -> int:
    """How many of a corpus's words its twin learns from. The twin errs more often than the model, but its
    probabilities are about as true."""
    return min(ceil(_TWIN_SHARE * words), _MOST_TWIN_WORDS)


def is_enough(words: Array) -> bool:
    """Whether the words of this mask make a sample."""
    return bool(words.sum() >= _SMALLEST_SAMPLE)


def has_sample(corpus: Corpus, layer: str) -> bool:
    """Whether the training data is several corpora, and the user's own has enough of this layer to calibrate on."""
    return corpus.origins is not None and is_enough(corpus[layer].annotated & corpus.is_own[corpus.sentence_of])


def misses_sample(split: DevelopmentSplit, corpus: Corpus, layer: str) -> bool:
    """Whether there is a sample, but the development data was held out of all the corpora alike."""
    return has_sample(corpus, layer) and not corpus.development and not split.development.is_own.all()


def twin_split(corpus: Corpus, layer: str, seed: int) -> DevelopmentSplit:
    """A part of the corpus for a twin to train on, and other sentences to test it on: the sample's, if there is one."""
    is_tested = corpus.is_own if has_sample(corpus, layer) else np.ones(corpus.n_sentences, bool)
    own, rest = corpus.take(np.flatnonzero(is_tested)), corpus.take(np.flatnonzero(~is_tested))
    (learned,) = random_splits(sentence_types(own), own.lengths, 1, twin_words(len(own)) / len(own), seed)
    train, held = own.take(learned), own.take(others(learned, own))
    if rest:
        train = Corpus.join([sample(rest, twin_words(len(rest)), seed), train])
    # There may be just one sentence, or a few that hold all of a layer.
    if not held or layer not in held or train.columns.keys() != corpus.columns.keys():
        return DevelopmentSplit.of(corpus, (), seed)
    return DevelopmentSplit(train, sample(held, _MOST_TESTED, seed))
