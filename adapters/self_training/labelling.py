"""Turns the teachers' answers, and what the whole text shows of a word, into one label for each word."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from evalkit.adapters.self_training.new_words import NewWords
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.tags import pos_of
from evalkit.support.arrays import Array

_FLOOR = 0.01  # added to the teachers' probabilities, so that they have no veto
_GUESS_FLOOR = 0.001
_LONGEST_SUFFIX = 4
# The weights of log probabilities. For a word class, the guess has the weight 1, and for a lemma the teachers have it.
_TEACHERS_HERE, _TEACHERS_EVERYWHERE, _IF_STRONG = 0.6, 0.2, 1.5
_OWN_VOTE, _OTHER_VOTES, _IS_A_WORD = 0.3, 2.0, 2.0


def label_tags(
    corpus: Corpus, new_words: NewWords, answers: Mapping[str, NBest], *, has_strong_teacher: bool
) -> dict[str, Column]:
    """The tags of `new_words.text`, given the teachers' answers for each layer.

    A known word keeps their tag. A new word's class is chosen first, and then its likeliest tag of that class."""
    if not new_words.class_of:
        return {layer: nbest.answer for layer, nbest in answers.items()}
    text, n_classes = new_words.text, int(new_words.guesses.shape[1])
    rows = text.forms.map(str.lower).codes_in(new_words.words)
    new = np.flatnonzero(rows < len(new_words.words))
    rows = rows[new]

    def class_of(tag: str) -> int:
        return new_words.class_of.get(pos_of(tag), n_classes)

    def classes_in(nbest: NBest) -> Array:
        return _by_rank(nbest, np.array([class_of(tag) for tag in nbest.values.vocabulary]))[new]

    in_context = np.zeros((len(new), n_classes))
    for nbest in answers.values():
        by_class = np.zeros((len(new), n_classes + 1))
        np.add.at(by_class, (np.arange(len(new))[:, None], classes_in(nbest)), nbest.probabilities[new])
        in_context += np.log(by_class[:, :-1] + _FLOOR) / len(answers)
    everywhere = np.zeros(new_words.guesses.shape)
    np.add.at(everywhere, rows, np.exp(in_context))
    teachers = _TEACHERS_HERE * in_context + _TEACHERS_EVERYWHERE * np.log(everywhere[rows])
    guessed = np.log(new_words.guesses[rows] + _GUESS_FLOOR)
    chosen = (guessed + teachers * (_IF_STRONG if has_strong_teacher else 1)).argmax(1)

    labels = {}
    for layer, nbest in answers.items():
        fits = classes_in(nbest) == chosen[:, None]
        labels[layer] = _with_best(nbest, new, np.where(fits, nbest.probabilities[new], -1))
        if len(lacking := np.flatnonzero(~fits.any(1))):
            forms = text.forms.take(new[lacking]).strings()
            tags = map(_tag_by_suffix(corpus, layer, class_of), forms, chosen[lacking].tolist())
            labels[layer] = labels[layer].put(new[lacking], Column.of(tags))
    return labels


def label_lemmas(corpus: Corpus, text: Corpus, answers: NBest) -> Column:
    """The lemmas of a text. A new word's is likelier if other new words may have it too, or if it occurs as a word."""
    words, known = text.forms.map(str.lower), corpus.forms.map(str.lower)
    new = np.flatnonzero(~words.occurs_in(known))
    forms, n_lemmas = words.codes[new, None].astype(np.int64), len(answers.values.vocabulary)
    lemmas, probabilities = _by_rank(answers, np.arange(n_lemmas))[new], answers.probabilities[new]
    # Each distinct word has one vote, which it divides among its lemmas.
    votes = (probabilities / words.counts[forms]).ravel()
    pairs = np.unique(forms * n_lemmas + lemmas, return_inverse=True)[1].reshape(lemmas.shape)
    own = np.bincount(pairs.ravel(), votes)[pairs]
    of_others = np.maximum(np.bincount(lemmas.ravel(), votes)[lemmas] - own, 0)
    lower = answers.values.map(str.lower)
    is_a_word = (lower.occurs_in(words) | lower.occurs_in(known)).reshape(answers.probabilities.shape)[new]
    is_itself = lower.codes_in(words.vocabulary).reshape(answers.probabilities.shape)[new] == forms
    scores = (
        np.log(probabilities + _FLOOR)
        + _OWN_VOTE * np.log(own + _FLOOR)
        + _OTHER_VOTES * np.log1p(3 * of_others)
        + _IS_A_WORD * (is_a_word & ~is_itself)
    )
    return _with_best(answers, new, np.where(probabilities > 0, scores, -np.inf))


def _by_rank(nbest: NBest, by_value: Array) -> Array:
    """For each word and rank, the entry of `by_value` for the value there."""
    return by_value[nbest.values.codes].reshape(nbest.probabilities.shape)


def _with_best(nbest: NBest, words: Array, scores: Array) -> Column:
    """The answers, but for these words the value whose rank scores highest."""
    ranks = np.zeros(len(nbest.probabilities), np.int64)
    ranks[words] = scores.argmax(1)
    return nbest.values.take(np.arange(len(ranks)) * scores.shape[1] + ranks)


def _tag_by_suffix(corpus: Corpus, layer: str, class_of: Callable[[str], int]) -> Callable[[str, int], str]:
    """For a class that no teacher proposes: the usual tag of its words that end most like a form."""

    def keys(form: str, word_class: int) -> list[tuple[str, int]]:
        return [(form.lower()[-length:] if length else "", word_class) for length in range(_LONGEST_SUFFIX, -1, -1)]

    own = corpus.own_part()
    tags: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for form, tag in dict.fromkeys(zip(own.forms.strings(), own.get(layer).strings(), strict=True)):
        for key in keys(form, class_of(tag)):
            tags[key][tag] += 1
    return lambda form, word_class: next(
        (tags[key].most_common(1)[0][0] for key in keys(form, word_class) if key in tags), MISSING
    )
