"""Beam Viterbi over pairs of states."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.adapters.markov.lexicon import Lattice, TagLexicon
from evalkit.contract import Model, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, Key, count_of, mix
from evalkit.support.kernels import kernel, leaf_kernel

_GUESSES = 30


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
    tags: tuple[str, ...]
    tag_probabilities: Array
    lexicon: TagLexicon
    transitions: Transitions
    capitalisation: bool
    beam: float

    def predict(self, text: Corpus, trainer: Trainer) -> Column:
        lattice = self.lexicon.lattice(text.forms.vocabulary, _GUESSES)
        used = slice(lattice.offsets[-1])
        emissions = lattice.probabilities[used] / self.tag_probabilities[lattice.tags[used]]  # Bayes' rule
        capitals = np.repeat(capitals_of(text.forms, self.capitalisation), np.diff(lattice.offsets))
        states = Lattice(lattice.offsets, 2 * lattice.tags[used] + capitals, emissions)
        return Column.coded(decode(text.forms.codes, text.offsets, states, self.transitions, self.beam) // 2, self.tags)


def capitals_of(forms: Column, wanted: bool) -> Array:
    return np.array([wanted and form[0].isupper() for form in forms.vocabulary], np.int32)


def trigrams(text: Corpus, tags: Column, capitalisation: bool) -> tuple[Array, Array, Array]:
    """Each state with the two before it. Two boundaries open a sentence and one closes it."""
    boundary = 2 * len(tags.vocabulary)
    padded = np.full(len(text) + 2 * text.n_sentences + 1, boundary, np.int64)
    states = 2 * tags.codes + capitals_of(text.forms, capitalisation)[text.forms.codes]
    padded[np.arange(len(text)) + 2 * text.sentence_of + 2] = states
    a, b, c = padded[:-2], padded[1:-1], padded[2:]
    is_real = (b != boundary) | (c != boundary)
    return a[is_real], b[is_real], c[is_real]


@leaf_kernel
def context_of(transitions: Transitions, a: int, b: int) -> Key:
    questions = transitions.questions
    if not len(questions):
        return mix(a, b)
    node = 0
    while questions[node, 0]:
        is_in = False
        for own in transitions.classes[b if questions[node, 0] == 1 else a]:
            is_in |= own == questions[node, 1]
        node = questions[node, 2 if is_in else 3]
    return np.int64(node)


@leaf_kernel
def _extend(
    transitions: Transitions, states: Array, emissions: Array, beam: float,
    state: Array, back: Array, score: Array, context: Array, first: int, size: int,
) -> int:  # fmt: skip
    """Append the best path into each pair (b, c), from the paths `first:size`, which are grouped by b."""
    end, best = size, 0.0
    for candidate in range(len(states)):
        c, path = states[candidate], first
        while path < size:
            b, top, came_from = state[path], -1.0, path
            bigram = count_of(transitions.bigram, mix(b, c))
            while path < size and state[path] == b:
                probability = transitions.unigram[c] + bigram
                if bigram > 0 or len(transitions.questions):
                    probability += count_of(transitions.trigram, mix(context[path], c))
                if score[path] * probability > top:
                    top, came_from = score[path] * probability, path
                path += 1
            top *= emissions[candidate]
            if top * beam >= best:
                state[end], back[end], score[end] = c, came_from, top
                best, end = max(best, top), end + 1
    kept = size
    for path in range(size, end):
        if score[path] * beam >= best:
            state[kept], back[kept], score[kept] = state[path], back[path], score[path] / best
            context[kept] = context_of(transitions, state[back[kept]], state[kept])
            kept += 1
    return kept


@kernel
def decode(forms: Array, offsets: Array, lattice: Lattice, transitions: Transitions, beam: float) -> Array:
    """The best state of each word. Paths less likely than the best by the factor `beam` are dropped."""
    closing, certain = np.full(1, len(transitions.unigram) - 1, np.int32), np.ones(1)
    chosen = np.empty(len(forms), np.int32)
    state, back, score, context = (
        np.zeros(1, np.int32),
        np.zeros(1, np.int32),
        np.ones(1),
        np.zeros(1, np.int64),
    )
    state[0], context[0] = closing[0], context_of(transitions, closing[0], closing[0])
    for sentence in range(len(offsets) - 1):
        first, size, groups = 0, 1, 1
        for word in range(offsets[sentence], offsets[sentence + 1] + 1):
            states, emissions = closing, certain
            if word < offsets[sentence + 1]:
                start, end = lattice.offsets[forms[word]], lattice.offsets[forms[word] + 1]
                states, emissions = lattice.tags[start:end], lattice.probabilities[start:end]
            while size + groups * len(states) > len(state):
                state, back, score, context = (
                    _doubled(state),
                    _doubled(back),
                    _doubled(score),
                    _doubled(context),
                )
            grown = _extend(transitions, states, emissions, beam, state, back, score, context, first, size)
            first, size, groups = size, grown, len(states)
        while score[first] < 1:
            first += 1
        for word in range(offsets[sentence + 1] - 1, offsets[sentence] - 1, -1):
            first = back[first]
            chosen[word] = state[first]
    return chosen


@kernel
def _doubled(array: Array) -> Array:
    grown = np.empty(2 * len(array), array.dtype)
    for i in range(len(array)):
        grown[i] = array[i]
    return grown
