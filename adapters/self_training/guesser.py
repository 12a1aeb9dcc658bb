"""Guesses the word class of each new word from all that a text shows of it.

A tagger sees one occurrence at a time. Here a logistic regression sees a word's letters, the other endings that its
stem takes anywhere in the text, how often it has a capital, and a vector of all its neighbours. It learns from the
training data's distinct words, so rare words, which are most like new ones, count nearly as much as frequent ones.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from evalkit.corpora import casing
from evalkit.corpora.corpus import Column, Corpus
from evalkit.resources.lexicon import Lexicon
from evalkit.resources.vectors import Vectors
from evalkit.support.arrays import Array

_MOST_EXAMPLES = 20_000  # known words to learn from
_EPOCHS, _INVERSE_PENALTY = 15, 2.0
_WEIGHT_OF_FREQUENCY = 0.15  # a word counts as its frequency to this power
_DISCOUNT_OF_SHARES = 0.3  # the classes' shares differ in another domain, so their effect is taken back in part
_LEAST_STEM, _LONGEST_ENDING, _MOST_ENDINGS = 3, 5, 40
_N_SHAPES = 5
_UNKNOWN = -1


class _Relative(NamedTuple):
    """A word with the same stem as another."""

    stem: str
    own_ending: str
    """Of the other word."""
    ending: str
    word_class: int


def guess_classes(
    corpus: Corpus, classes: Array, n_classes: int, text: Corpus, new: Sequence[str], lexicon: Lexicon | None,
    vectors: Vectors | None,
) -> Array:  # fmt: skip
    """For each of these new words of a text, which are in lower case, the probability of each class.

    `classes` has the class of each word of the corpus, or `n_classes` for none."""
    both = Corpus.join([corpus.only(), text.only()])
    words = both.forms.map(str.lower)
    has_class = np.flatnonzero(classes < n_classes)
    counts = _counts(words.codes[has_class], classes[has_class], len(words.vocabulary), n_classes)
    totals = counts.sum(1)
    known = np.random.default_rng(0).permutation(np.flatnonzero(totals))[:_MOST_EXAMPLES]
    rows = np.concatenate([known, Column.of(new).codes_in(words.vocabulary)])
    spelled = [words.vocabulary[row] for row in rows.tolist()]
    relatives = _relatives(spelled, words.vocabulary, np.where(totals > 0, counts.argmax(1), _UNKNOWN))
    groups = [*_of_letters(spelled), *_of_relatives(relatives), *_of_occurrences(both, words, rows)]
    if lexicon:
        groups.append(_hashed([str(key) for key in keys if key] for keys in lexicon.feature_keys(spelled).tolist()))
    if vectors:
        groups.append(sparse.csr_array(3 * vectors.of(spelled)))
    features = sparse.csr_array(sparse.hstack(groups, "csr", np.float32))
    examples, questions = features[: len(known)], features[len(known) :]
    is_useful = ((examples != 0).sum(0) > 1) & ((questions != 0).sum(0) > 0)

    pairs = counts[known].tocoo()  # an ambiguous word is an example of each of its classes
    weights = pairs.data / totals[known][pairs.row] ** (1 - _WEIGHT_OF_FREQUENCY)
    if len(set(pairs.col)) < 2 or not is_useful.any():
        return np.full((len(new), n_classes), 1 / n_classes)
    model = LogisticRegression(C=_INVERSE_PENALTY, solver="saga", max_iter=_EPOCHS, random_state=0)
    with catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(examples[:, is_useful][pairs.row], pairs.col, weights)
    probabilities = np.zeros((len(new), n_classes))
    probabilities[:, model.classes_] = model.predict_proba(questions[:, is_useful])
    shares = np.bincount(pairs.col, weights, n_classes) / weights.sum()
    return normalize(probabilities / (shares + 0.01) ** _DISCOUNT_OF_SHARES, "l1")


# Each group of features is scaled by how far it can be trusted.


def _of_letters(words: Sequence[str]) -> Iterator[sparse.csr_array]:
    """Suffixes, prefixes, and the letters in between."""
    yield 0.7 * _hashed([word[-n:] for n in range(1, min(len(word), 7))] for word in words)
    yield 0.5 * _hashed([word[:n] for n in range(1, min(len(word), 6))] for word in words)
    yield normalize(_hashed([word[i : i + n] for n in (3, 4) for i in range(len(word) - n + 1)] for word in words))


def _of_relatives(relatives: Sequence[list[_Relative]]) -> Iterator[sparse.csr_array]:
    """Which endings alternate with a word's own, and the classes of the relatives that are known."""

    def endings(one: _Relative) -> list[str]:
        return [f"{one.own_ending} {one.ending}", one.ending]

    def classes(one: _Relative) -> list[str]:
        return [f"{one.own_ending} {one.ending} {one.word_class}", f"{one.own_ending} {one.word_class}"]

    def closeness(one: _Relative) -> int:
        return min(max(len(one.stem) - max(len(one.own_ending), len(one.ending)) - 1, 0) // 2, 2)

    known = [[one for one in family if one.word_class != _UNKNOWN] for family in relatives]
    for names, families in ((endings, relatives), (classes, known)):
        features = _hashed([name for one in family for name in names(one)] for family in families)
        # Damped, so that a large family does not drown the other features.
        yield sparse.diags_array(np.maximum(features.power(2).sum(1), 1) ** -0.25) @ features
    yield 0.5 * _hashed([f"{closeness(one)} {one.word_class}" for one in family] for family in known).log1p()


def _of_occurrences(text: Corpus, words: Column, rows: Array) -> Iterator[sparse.csr_array]:
    """For the words with these codes: their frequency for their length, their shapes, and their neighbours."""
    n_words = len(words.vocabulary)
    lengths = [min(len(words.vocabulary[row]), 10) for row in rows.tolist()]
    sizes = zip(lengths, np.log2(words.counts[rows]).astype(int).tolist(), strict=True)
    yield 0.8 * _hashed([f"length {n}", f"count {k}", f"{min(n // 2, 4)} {min(k // 2, 3)}"] for n, k in sizes)
    yield 2 * normalize(_counts(words.codes, _shapes(text), n_words, _N_SHAPES)[rows], "l1")
    for step in (-1, 1):
        neighbours = _counts(words.codes, text.shifted(words.codes, step, outside=n_words), n_words, n_words + 1)
        yield normalize(neighbours[rows].log1p())


def _relatives(words: Sequence[str], vocabulary: Sequence[str], classes: Array) -> list[list[_Relative]]:
    """For each word, those of the vocabulary that differ from it only in the ending."""

    def splits(word: str) -> list[tuple[str, str]]:
        ends = range(max(_LEAST_STEM, len(word) - _LONGEST_ENDING), len(word) + 1)
        return [(word[:end], word[end:]) for end in ends]

    endings: dict[str, list[tuple[str, int]]] = {stem: [] for word in words for stem, _ in splits(word)}
    for word, word_class in zip(vocabulary, classes.tolist(), strict=True):
        for stem, ending in splits(word):
            if stem in endings:
                endings[stem].append((ending, word_class))
    return [
        [
            _Relative(stem, own_ending, ending, word_class)
            for stem, own_ending in splits(word)
            if len(endings[stem]) <= _MOST_ENDINGS
            for ending, word_class in endings[stem]
            if ending[:1] != own_ending[:1]  # else they share a longer stem
        ]
        for word in words
    ]


def _shapes(text: Corpus) -> Array:
    """For each word, a number for how it starts. A sentence's first capital is a shape of its own."""
    forms, has_capital = text.forms, text.forms.where(lambda form: form[0].isupper())
    is_sign, is_digit = forms.where(lambda form: not form[0].isalnum()), forms.where(lambda form: form[0].isdigit())
    return np.select(
        [has_capital & casing.first_words(text), has_capital, is_sign, is_digit], list(range(1, _N_SHAPES))
    )


def _counts(rows: Array, columns: Array, n_rows: int, n_columns: int) -> sparse.csr_array:
    """How often each pair of a row and a column occurs."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.float32), places), shape=(n_rows, n_columns))


def _hashed(features: Iterable[list[str]]) -> sparse.csr_array:
    return sparse.csr_array(FeatureHasher(2**18, input_type="string", alternate_sign=False).transform(features))
