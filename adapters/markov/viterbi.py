"""Beam Viterbi over pairs of states."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.candidates.tags import PossibleTags, TagLexicon
from evalkit.contract import Model, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.arrays import Array
from evalkit.support.form_cache import FormCache
from evalkit.support.hashing import Counts, Key, count_of, mix
from evalkit.support.kernels import kernel, leaf_kernel, small_kernel

_MAX_GUESSED_TAGS = 30
_MAX_REMEMBERED_STATES = 160  # 32 MB
_EMISSION = np.dtype([("state", np.int32), ("probability", np.float64)])

DISTANCE, CLASS, IF_YES, IF_NO = range(4)
"""The columns of `Transitions.questions`."""


class Transitions(NamedTuple):
    """P(c | a, b) = unigram[c] + bigram[b, c] + trigram[context of a and b, c], weights included.

    A state is twice a tag, plus one if the word is capitalised. The last state is the boundary.
    """

    unigram: Array
    bigram: Counts
    trigram: Counts
    questions: Array
    """A decision tree, if contexts are its leaves: for each node, how far back to look (0 in a leaf),
    the class to ask for, and the nodes for yes and no. Without one, each pair is its own context."""
    classes: Array
    """The classes of each state."""


@dataclass(frozen=True)
class MarkovModel(Model):
    """A trained trigram hidden Markov model."""

    tags: tuple[str, ...]
    tag_probabilities: Array
    lexicon: TagLexicon
    transitions: Transitions
    capitalisation: bool
    beam: float

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        offsets, emissions = self._cache.ragged(text.forms.vocabulary, self._emissions)
        states = PossibleTags(offsets, emissions["state"].copy(), emissions["probability"].copy())
        best_states = decode(text.forms.codes, text.offsets, states, self.transitions, self._remembered, self.beam)
        return Column.coded(best_states // 2, self.tags)

    def _emissions(self, forms: tuple[str, ...]) -> tuple[Array, Array]:
        """Where each form's possible states start, and those with P(form | state), up to a factor."""
        offsets, tags, probabilities = self.lexicon.possible_tags(forms, _MAX_GUESSED_TAGS)
        emissions = np.empty(offsets[-1], _EMISSION)
        tags, probabilities = tags[: len(emissions)], probabilities[: len(emissions)]
        emissions["state"] = 2 * tags + capitals_of(forms, self.capitalisation).repeat(offsets[1:] - offsets[:-1])
        emissions["probability"] = probabilities / self.tag_probabilities[tags]  # Bayes' rule
        return offsets, emissions

    @cached_property
    def _cache(self) -> FormCache:
        return FormCache(_EMISSION)

    @cached_property
    def _remembered(self) -> Array:
        """P(c | a, b) once it has been needed, and else 0. Threads may share it, since they would write the same."""
        n_states = len(self.transitions.unigram)
        return np.zeros((n_states if n_states <= _MAX_REMEMBERED_STATES else 0,) * 3)


def capitals_of(forms: tuple[str, ...], wanted: bool) -> Array:
    """For each form, 1 if it is capitalised and that is `wanted`, else 0."""
    return np.array([wanted and form[0].isupper() for form in forms], np.int32)


def trigrams(text: Corpus, tags: Column, capitalisation: bool) -> tuple[Array, Array, Array]:
    """Each state with the two before it. Two boundaries open a sentence and one closes it."""
    boundary = 2 * len(tags.vocabulary)
    padded = np.full(len(text) + 2 * text.n_sentences + 1, boundary, np.int64)
    states = 2 * tags.codes + capitals_of(text.forms.vocabulary, capitalisation)[text.forms.codes]
    padded[np.arange(len(text)) + 2 * text.sentence_of + 2] = states
    a, b, c = padded[:-2], padded[1:-1], padded[2:]
    is_real = (b != boundary) | (c != boundary)
    return a[is_real], b[is_real], c[is_real]


@leaf_kernel
def context_of(transitions: Transitions, a: int, b: int) -> Key:
    """What the state after `a` and `b` is conditioned on: the pair's key, or its leaf in the decision tree."""
    questions = transitions.questions
    if not len(questions):
        return mix(a, b)
    node = 0
    while questions[node, DISTANCE]:
        is_in = False
        for state_class in transitions.classes[b if questions[node, DISTANCE] == 1 else a]:
            is_in |= state_class == questions[node, CLASS]
        node = questions[node, IF_YES if is_in else IF_NO]
    return np.int64(node)


@small_kernel
def _extend(
    transitions: Transitions, remembered: Array, states: Array, emissions: Array, beam: float,
    state: Array, back: Array, score: Array, context: Array, first: int, size: int,
) -> int:  # fmt: skip
    """Append the best path into each pair (b, c), from the paths `first:size`, which are grouped by b. Return the
    trellis's new size."""
    end = size
    best = 0.0
    for candidate in range(len(states)):
        c = states[candidate]
        path = first
        while path < size:
            b = state[path]
            best_for_pair, came_from = -1.0, path
            bigram = -1.0  # not looked up yet
            while path < size and state[path] == b:
                a = state[back[path]]
                probability = remembered[a, b, c] if len(remembered) else 0.0
                if not probability:
                    if bigram < 0:
                        bigram = count_of(transitions.bigram, mix(b, c))
                    probability = transitions.unigram[c] + bigram
                    if bigram > 0 or len(transitions.questions):
                        probability += count_of(transitions.trigram, mix(context[path], c))
                    if len(remembered):
                        remembered[a, b, c] = probability
                if score[path] * probability > best_for_pair:
                    best_for_pair, came_from = score[path] * probability, path
                path += 1
            best_for_pair *= emissions[candidate]
            if best_for_pair * beam >= best:
                state[end], back[end], score[end] = c, came_from, best_for_pair
                best = max(best, best_for_pair)
                end += 1
    # Prune by the final best, and scale it to 1 so that long sentences do not underflow.
    kept = size
    for path in range(size, end):
        if score[path] * beam >= best:
            state[kept], back[kept], score[kept] = state[path], back[path], score[path] / best
            context[kept] = context_of(transitions, state[back[kept]], state[kept])
            kept += 1
    return kept


@kernel
def decode(
    forms: Array, offsets: Array, possible: PossibleTags, transitions: Transitions, remembered: Array, beam: float
) -> Array:
    """The best state of each word. Paths less likely than the best by the factor `beam` are dropped."""
    boundary = len(transitions.unigram) - 1
    closing = np.full(1, boundary, np.int32)
    certain = np.ones(1)
    best_states = np.empty(len(forms), np.int32)
    # The trellis has an entry for each path, and grows as needed. Entry 0 is the empty path.
    state = np.full(1, boundary, np.int32)
    back = np.zeros(1, np.int32)
    score = np.ones(1)
    context = np.full(1, context_of(transitions, closing[0], closing[0]), np.int64)
    for sentence in range(len(offsets) - 1):
        first, size = 0, 1  # the paths that end at the previous word
        groups = 1  # how many states that word has
        for word in range(offsets[sentence], offsets[sentence + 1] + 1):
            states, emissions = closing, certain
            if word < offsets[sentence + 1]:
                start, end = possible.offsets[forms[word]], possible.offsets[forms[word] + 1]
                states, emissions = possible.tags[start:end], possible.probabilities[start:end]
            while size + groups * len(states) > len(state):
                state = _doubled(state)
                back = _doubled(back)
                score = _doubled(score)
                context = _doubled(context)
            grown = _extend(transitions, remembered, states, emissions, beam, state, back, score, context, first, size)
            first, size = size, grown
            groups = len(states)
        while score[first] < 1:  # the best path has the score 1
            first += 1
        for word in range(offsets[sentence + 1] - 1, offsets[sentence] - 1, -1):
            first = back[first]
            best_states[word] = state[first]
    return best_states


@kernel
def _doubled(array: Array) -> Array:
    grown = np.empty(2 * len(array), array.dtype)
    for i in range(len(array)):
        grown[i] = array[i]
    return grown
