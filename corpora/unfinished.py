"""Finds the stretches of a corpus whose features are not done yet.

A file writes `_` both for "has no features" and for "not annotated". A stretch without any features is unfinished if
its word classes nearly always have some elsewhere. Finished treebanks have featureless sentences too, but those are
interjections, addresses and punctuation.
"""

from dataclasses import replace

import numpy as np

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.reading import Reading
from evalkit.corpora.tags import NO_FEATURES
from evalkit.support.arrays import Array
from evalkit.support.wording import counted

_NEARLY_ALWAYS = 0.9
_ENOUGH = 6  # words of such classes; no featureless sentence of twenty finished treebanks has more than three
_ENOUGH_IN_A_SENTENCE = 12  # for a stretch in a sentence that has features elsewhere, which may be a foreign quotation
_ENOUGH_EXPECTED = 50  # where no class nearly always has features: the words that would have some at the usual rates


def without_unfinished_features(reading: Reading) -> Reading:
    """With the features of unfinished stretches not annotated, and a note that counts them."""
    words = unfinished_words(reading)
    if not words.any():
        return reading
    sentences = len(np.unique(reading.corpus.sentence_of[words]))
    return replace(reading, corpus=reading.corpus.blanked("feats", words)).with_note(
        f"Features are taken as not annotated for {counted(int(words.sum()), 'word')} in "
        f"{counted(sentences, 'sentence')}, the first at {reading.location(int(words.argmax()))}: they "
        "have none, although their word classes have some elsewhere."
    )


def unfinished_words(reading: Reading) -> Array:
    """For each word, whether it stands in an unfinished stretch."""
    corpus = reading.corpus
    if "feats" not in corpus:
        return np.zeros(len(corpus), bool)
    is_bare = corpus["feats"].where(NO_FEATURES.__eq__)
    has_features = corpus["feats"].annotated & ~is_bare
    in_bare_sentence = (np.bincount(corpus.sentence_of, has_features) == 0)[corpus.sentence_of]
    stretch_of = _stretches(reading, has_features, in_bare_sentence)
    in_long_stretch = np.bincount(stretch_of, is_bare)[stretch_of] >= _ENOUGH_EXPECTED
    rates = _rates(corpus, has_features, among=has_features | (is_bare & ~in_bare_sentence & ~in_long_stretch))
    is_telling = rates >= _NEARLY_ALWAYS
    evidence, expected = (np.bincount(stretch_of, is_bare * values) for values in (is_telling, rates))
    is_whole = np.bincount(stretch_of, in_bare_sentence) > 0
    least = _least_evidence(evidence[is_whole], int(is_telling.sum()))
    is_unfinished = (evidence >= np.where(is_whole, least, _ENOUGH_IN_A_SENTENCE)) | (expected >= _ENOUGH_EXPECTED)
    return is_bare & (is_unfinished[stretch_of] | (in_bare_sentence & _in_untagged_sentence(corpus)))


def _stretches(reading: Reading, has_features: Array, in_bare_sentence: Array) -> Array:
    """For each word, the number of its stretch: neighbouring featureless sentences of one file, or the featureless
    words between two others of a sentence."""
    opens = has_features.copy()
    opens_file = np.diff(reading.source_of, prepend=-1) > 0
    starts = reading.corpus.offsets[:-1]
    continues = in_bare_sentence[starts] & in_bare_sentence[starts - 1] & ~opens_file
    opens[starts[~continues]] = True
    return np.cumsum(opens) - 1


def _rates(corpus: Corpus, has_features: Array, among: Array) -> Array:
    """For each word, how often the words of its class have features, among those that are finished."""
    overall = has_features.sum() / max(among.sum(), 1)

    def by_class(classes: Column) -> Array:
        with_features, total = np.bincount(classes.codes, has_features), np.bincount(classes.codes, among)
        return np.where(classes.annotated, ((with_features + overall) / (total + 1))[classes.codes], 0)

    columns = [corpus[name] for name in ("upos", "xpos") if name in corpus] or [corpus.forms]
    rates = by_class(columns[0])
    return np.where(columns[0].annotated, rates, by_class(columns[-1]))


def _least_evidence(evidence: Array, telling_words: int) -> int:
    """Where unfinished sentences lie scattered through a corpus, a short featureless one is most likely another."""
    several = evidence[evidence >= 2]
    if len(several) < 3 or several.sum() < telling_words / 100:
        return _ENOUGH
    return 1 if len(several) > np.count_nonzero(evidence == 1) else 2


def _in_untagged_sentence(corpus: Corpus) -> Array:
    """For each word, whether its sentence has no POS tags, in a corpus that has some."""
    is_tagged = corpus.get("upos").annotated | corpus.get("xpos").annotated
    return (np.bincount(corpus.sentence_of, is_tagged) == 0)[corpus.sentence_of] & is_tagged.any()
