"""A tagger after TreeTagger (Schmid 1994): a decision tree gives the transitions of a hidden Markov model."""

from dataclasses import dataclass

import numpy as np

from evalkit.adapters.markov.lexicon import TagLexicon
from evalkit.adapters.markov.viterbi import MarkovModel, Transitions, trigrams
from evalkit.contract import Capabilities, Model, Tagger, require
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import components_of
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, number
from evalkit.support.kernels import kernel, leaf_kernel

_SMOOTHING = 0.1  # the weight of the distribution of all tags beside a leaf's


@dataclass(frozen=True)
class Tree(Tagger):
    """A hidden Markov model with decision-tree transitions, after TreeTagger."""

    name = "tree"
    capabilities = Capabilities(strength=4)
    pace = 2.0

    least_gain: float = 3.0
    """A test stays if it gains this many nats for each tag that follows its rarer answer."""
    longest_suffix: int = 6
    least_suffix_gain: float = 1.0
    """A suffix stays if its information gain over the next shorter one, times its frequency, is this much."""

    def __post_init__(self) -> None:
        require(self.least_gain > 0, "least_gain must be positive")
        require(min(self.longest_suffix, self.least_suffix_gain) >= 0, "the suffix options cannot be negative")

    @classmethod
    def model_type(cls) -> type[Model]:
        return MarkovModel

    def learn(self, text: Corpus, tags: Column, seed: int) -> Model:
        lexicon = TagLexicon.of(text.forms, tags, self.longest_suffix, least_gain=self.least_suffix_gain)
        transitions = _grow(trigrams(text, tags, capitalisation=False), _classes(tags.vocabulary), self.least_gain)
        return MarkovModel(tags.vocabulary, tags.counts / len(tags), lexicon, transitions, False, 1000.0)


def _classes(tags: tuple[str, ...]) -> Array:
    """What a test may ask of each state: whether it is this tag, or has this part. Rows end in zeros."""
    asked = [
        [tag, *(f"{name}\t\t{value}" for name, value in parts.items())]
        for tag, parts in zip(tags, components_of(tags), strict=True)
    ]
    if all(len(classes) == 2 for classes in asked):  # the only part is the tag itself
        asked = [[tag] for tag in tags]
    codes: dict[str, int] = {}
    classes = np.zeros((2 * len(tags) + 1, max(map(len, asked))), np.int64)
    for row, names in zip(classes[::2], [*asked, ["\n"]], strict=True):
        row[: len(names)] = [codes.setdefault(name, len(codes) + 1) for name in names]
    return classes


def _grow(states: tuple[Array, Array, Array], classes: Array, least_gain: float) -> Transitions:
    n_states = len(classes)
    distinct, trigram_of = number(np.ravel_multi_index(states, (n_states,) * 3))
    a, b, c = np.unravel_index(distinct.keys, (n_states,) * 3)
    counts, leaf_of = np.bincount(trigram_of).astype(float), np.zeros(distinct.size, np.int64)
    questions, growing = [[0, 0, 0, 0]], [(0, np.arange(distinct.size))]
    while growing:
        node, rows = growing.pop()
        tests = [_best_test(classes, earlier[rows], c[rows], counts[rows], least_gain) for earlier in (b, a)]
        back = int(tests[1][0] > tests[0][0])
        gain, asked = tests[back]
        leaf_of[rows] = node
        if gain > 0:
            is_yes = (classes[(b, a)[back][rows]] == asked).any(1)
            questions[node] = [back + 1, asked, len(questions), len(questions) + 1]
            growing += [(len(questions), rows[is_yes]), (len(questions) + 1, rows[~is_yes])]
            questions += [[0, 0, 0, 0], [0, 0, 0, 0]]
    unigram = (np.bincount(c, counts, n_states) + 0.1) / (counts.sum() + 0.1 * n_states)
    totals = np.bincount(leaf_of, counts)[leaf_of]
    in_leaf = Counts.of(combine(leaf_of, c), (1 - _SMOOTHING) * counts / totals)
    return Transitions(_SMOOTHING * unigram, Counts.of(np.zeros(0, np.int64)), in_leaf, np.array(questions), classes)


@leaf_kernel
def _n_log_n(count: float) -> float:
    return count * np.log(count) if count > 0.5 else 0.0


@kernel
def _best_test(classes: Array, earlier: Array, following: Array, counts: Array, least_gain: float) -> tuple[float, int]:
    """The class of the earlier tag that says most about the following one, and its gain beyond the least."""
    everything, yes = np.zeros(len(classes)), np.zeros(len(classes))
    first = np.full(classes.max() + 1, -1)  # for each class, a linked list of its rows
    link = np.empty(len(earlier) * classes.shape[1], np.int64)
    total, kinds = 0.0, 0
    for row in range(len(earlier)):
        kinds += everything[following[row]] == 0
        everything[following[row]] += counts[row]
        total += counts[row]
        for slot, asked in enumerate(classes[earlier[row]]):
            entry = row * classes.shape[1] + slot
            link[entry], first[asked] = first[asked], entry
    best, touched = (0.0, 0), np.empty(len(classes), np.int64)
    for asked in range(1, len(first)):
        entry, n, size = first[asked], 0, 0.0
        while entry >= 0:
            row = entry // classes.shape[1]
            if yes[following[row]] == 0:
                touched[n] = following[row]
                n += 1
            yes[following[row]] += counts[row]
            entry, size = link[entry], size + counts[row]
        gain, only_yes = _n_log_n(total) - _n_log_n(size) - _n_log_n(total - size), 0
        for tag in touched[:n]:
            gain += _n_log_n(yes[tag]) + _n_log_n(everything[tag] - yes[tag]) - _n_log_n(everything[tag])
            only_yes += yes[tag] == everything[tag]
            yes[tag] = 0
        gain -= least_gain * (min(n, kinds - only_yes) + 10)
        if gain > best[0]:
            best = (gain, asked)
    return best
