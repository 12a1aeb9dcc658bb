"""A tagger after TreeTagger (Schmid 1994): a decision tree gives the transitions of a hidden Markov model.

The tree is not scikit-learn's, whose least gain for a split cannot depend on how many tags follow the rarer answer.
"""

from dataclasses import dataclass

import numpy as np

from evalkit.adapters.markov.viterbi import MarkovModel, Transitions, trigrams
from evalkit.candidates.tags import TagLexicon
from evalkit.contract import Capabilities, Model, Tagger, require
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import components_of
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, combine, number
from evalkit.support.kernels import kernel, leaf_kernel

_SMOOTHING = 0.1  # the weight of the distribution of all tags beside a leaf's
_PSEUDO_COUNT = 0.1  # for each state in that distribution
_BEAM = 1000.0
_BASE_COST = 10  # every test must pay for so many tags more than follow it
_LEAF = (0, 0, 0, 0)  # a row of `Transitions.questions` that asks nothing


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
        lexicon = TagLexicon.of(text.forms, tags, self.longest_suffix, min_gain=self.least_suffix_gain)
        transitions = _grow(trigrams(text, tags, capitalisation=False), _classes(tags.vocabulary), self.least_gain)
        return MarkovModel(
            tags.vocabulary, tags.counts / len(tags), lexicon, transitions, capitalisation=False, beam=_BEAM
        )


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


def _grow(states: tuple[Array, Array, Array], classes: Array, min_gain: float) -> Transitions:
    """Grow the tree greedily on the training data's trigrams of states, and estimate each leaf's distribution."""
    n_states = len(classes)
    distinct, trigram_of = number(np.ravel_multi_index(states, (n_states,) * 3))
    a, b, c = np.unravel_index(distinct.keys, (n_states,) * 3)
    counts = np.bincount(trigram_of).astype(float)
    leaf_of = np.zeros(distinct.size, np.int64)
    questions = [_LEAF]
    growing = [(0, np.arange(distinct.size))]  # nodes, each with the trigrams that reach it
    state_at = {1: b, 2: a}  # by distance
    while growing:
        node, rows = growing.pop()
        leaf_of[rows] = node
        gain, distance, asked = 0.0, 0, 0
        for other_distance, earlier in state_at.items():
            other_gain, other_asked = _best_test(classes, earlier[rows], c[rows], counts[rows], min_gain)
            if other_gain > gain:
                gain, distance, asked = other_gain, other_distance, other_asked
        if gain > 0:
            is_yes = (classes[state_at[distance][rows]] == asked).any(1)
            if_yes, if_no = len(questions), len(questions) + 1
            questions[node] = (distance, asked, if_yes, if_no)
            questions += [_LEAF, _LEAF]
            growing += [(if_yes, rows[is_yes]), (if_no, rows[~is_yes])]
    unigram = (np.bincount(c, counts, n_states) + _PSEUDO_COUNT) / (counts.sum() + _PSEUDO_COUNT * n_states)
    totals = np.bincount(leaf_of, counts)[leaf_of]
    in_leaf = Counts.of(combine(leaf_of, c), (1 - _SMOOTHING) * counts / totals)
    return Transitions(_SMOOTHING * unigram, Counts.of(np.zeros(0, np.int64)), in_leaf, np.array(questions), classes)


@leaf_kernel
def _n_log_n(count: float) -> float:
    return count * np.log(count) if count > 0.5 else 0.0


@kernel
def _best_test(classes: Array, earlier: Array, following: Array, counts: Array, min_gain: float) -> tuple[float, int]:
    """The best test's information gain less its cost, and the class of the earlier tag that it asks for. The gain is 0
    if no test pays."""
    all_counts, yes_counts = np.zeros(len(classes)), np.zeros(len(classes))
    first = np.full(classes.max() + 1, -1)  # for each class, a linked list of its rows
    link = np.empty(len(earlier) * classes.shape[1], np.int64)
    total = 0.0
    n_following = 0  # distinct tags
    for row in range(len(earlier)):
        n_following += all_counts[following[row]] == 0
        all_counts[following[row]] += counts[row]
        total += counts[row]
        for slot, asked in enumerate(classes[earlier[row]]):
            entry = row * classes.shape[1] + slot
            link[entry], first[asked] = first[asked], entry
    best_gain, best_class = 0.0, 0
    touched = np.empty(len(classes), np.int64)
    for asked in range(1, len(first)):
        entry = first[asked]
        n = 0  # distinct tags after a yes
        yes_total = 0.0
        while entry >= 0:
            row = entry // classes.shape[1]
            if yes_counts[following[row]] == 0:
                touched[n] = following[row]
                n += 1
            yes_counts[following[row]] += counts[row]
            yes_total += counts[row]
            entry = link[entry]
        gain = _n_log_n(total) - _n_log_n(yes_total) - _n_log_n(total - yes_total)
        only_yes = 0  # tags that never follow a no
        for tag in touched[:n]:
            gain += _n_log_n(yes_counts[tag]) + _n_log_n(all_counts[tag] - yes_counts[tag]) - _n_log_n(all_counts[tag])
            only_yes += yes_counts[tag] == all_counts[tag]
            yes_counts[tag] = 0
        gain -= min_gain * (min(n, n_following - only_yes) + _BASE_COST)
        if gain > best_gain:
            best_gain, best_class = gain, asked
    return best_gain, best_class
