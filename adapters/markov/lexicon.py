"""Which tags a word may have: those seen with it, or else those of rare words with its suffixes."""

from typing import NamedTuple

import numpy as np

from evalkit.adapters.counting import Distributions
from evalkit.corpora.corpus import Column
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.hashing import Strings, affix_keys, combine, keys_of
from evalkit.support.kernels import kernel, leaf_kernel

_LEAST_SHARE = 1e-3  # a guess this much less likely than the best is dropped


class Lattice(NamedTuple):
    """For each form, its possible tags with P(tag | form)."""

    offsets: Array
    tags: Array
    probabilities: Array


class TagLexicon(NamedTuple):
    words: Distributions
    suffixes: Distributions
    """Apart for capitalised words, words with digits, and others."""
    n_tags: int
    longest_suffix: int
    guess_weight: float
    """How many occurrences the guess from suffixes is worth for a rare known word."""
    rare: int

    @classmethod
    def of(
        cls, forms: Column, tags: Column, longest_suffix: int, rare: int = 10, guess_weight: float = 0.15,
        least_gain: float = 0,
    ) -> "TagLexicon":  # fmt: skip
        words = Distributions.of(keys_of(forms.vocabulary)[forms.codes], tags.codes)
        form_of = np.repeat(np.arange(words.table.size), np.diff(words.offsets)[:-1])  # both in order of occurrence
        is_rare = forms.counts[form_of] <= max(rare, forms.counts.min())
        keys = suffix_keys(forms.vocabulary, longest_suffix)[form_of[is_rare]]
        labels = np.broadcast_to(words.labels[is_rare, None], keys.shape)
        suffixes = Distributions.of(keys[keys != 0], labels[keys != 0])
        if least_gain:
            kept = _informative(suffixes, keys, least_gain)
            suffixes = Distributions.of(keys[kept], labels[kept])
        return cls(words, suffixes, len(tags.vocabulary), longest_suffix, guess_weight, rare)

    def lattice(self, forms: tuple[str, ...], most: int) -> Lattice:
        """At most so many guesses a form. An unknown form that is known in lower case counts as that."""
        rows = self.words.table.rows(keys_of(forms))
        lower = self.words.table.rows(keys_of([form.lower() for form in forms]))
        suffixes = self.suffixes.table.rows(suffix_keys(forms, self.longest_suffix))
        sizes = np.diff(self.words.offsets)
        room = offsets_of(sizes[rows] + sizes[lower] + most)[-1]
        lattice = Lattice(np.zeros(len(forms) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
        _fill(lattice, self, rows, lower, suffixes, most)
        return lattice


def suffix_keys(forms: tuple[str, ...], longest: int) -> Array:
    """For each form: a key that all share, one for its kind, then one for each suffix (0 if too short)."""
    kinds = np.array([2 if form[0].isupper() else 3 if form[0].isdigit() else 4 for form in forms], np.int64)
    suffixes = affix_keys(Strings.of([form.lower() for form in forms]), longest, True)
    with_kind = np.where(suffixes != 0, combine(suffixes, kinds[:, None]), 0)
    return np.column_stack([np.ones_like(kinds), kinds, with_kind])


def _informative(suffixes: Distributions, keys: Array, least_gain: float) -> Array:
    """Schmid's pruning: a suffix stays if it, or a longer one, gains enough over the one before it."""
    row_of = np.repeat(np.arange(len(suffixes.totals)), np.diff(suffixes.offsets))
    shares = suffixes.counts / suffixes.totals[row_of]
    entropy, rows = (
        np.bincount(row_of, -shares * np.log2(shares), len(suffixes.totals)),
        suffixes.table.rows(keys),
    )
    stays = np.zeros(len(entropy), bool)
    stays[rows[:, :2]] = True
    for length in range(keys.shape[1] - 1, 1, -1):
        own, parent = rows[keys[:, length] != 0, length], rows[keys[:, length] != 0, length - 1]
        stays[own] |= suffixes.totals[own] * (entropy[parent] - entropy[own]) >= least_gain
        stays[parent[stays[own]]] = True
    return stays[rows]


@leaf_kernel
def _add(source: Distributions, row: int, weight: float, floor: float, scores: Array, touched: Array, n: int) -> int:
    """Add a row's counts to `scores`, down to the floor. `touched[:n]` lists the tags with a score."""
    for entry in range(source.offsets[row], source.offsets[row + 1]):
        tag, share = source.labels[entry], weight * source.counts[entry]
        if share < floor:
            break
        if scores[tag] == 0:
            touched[n] = tag
            n += 1
        scores[tag] += share
    return n


@leaf_kernel
def _guess(lexicon: TagLexicon, rows: Array, left: float, scores: Array, touched: Array, n: int) -> int:
    """Successive abstraction: each suffix takes its share of the probability left by the longer ones,
    and leaves the more the more tags it has (Witten and Bell)."""
    suffixes = lexicon.suffixes
    for length in range(len(rows) - 1, -1, -1):
        row = rows[length]
        if suffixes.totals[row] > 0:
            kept_back = (suffixes.offsets[row + 1] - suffixes.offsets[row]) * (length > 0)
            weight = left / (suffixes.totals[row] + kept_back)
            n = _add(suffixes, row, weight, _LEAST_SHARE / 100 * (n > 0), scores, touched, n)
            left = weight * kept_back
    return n


@kernel
def _fill(lattice: Lattice, lexicon: TagLexicon, rows: Array, lower: Array, suffixes: Array, most: int) -> None:
    words = lexicon.words
    scores, touched = np.zeros(lexicon.n_tags), np.empty(lexicon.n_tags, np.int32)
    size = 0
    for form in range(len(rows)):
        row, seen, guess = rows[form], words.totals[rows[form]], lexicon.guess_weight
        n = _add(words, row, 1.0, 0.0, scores, touched, 0)
        if seen <= lexicon.rare and lower[form] != row and words.totals[lower[form]] > 0:
            n = _add(words, lower[form], 2 * max(guess, 0.1) / words.totals[lower[form]], 0.0, scores, touched, n)
        known = n
        if seen == 0 or (seen <= lexicon.rare and guess > 0):
            n = _guess(lexicon, suffixes[form], max(guess, 0.1), scores, touched, n)
        total = best = 0.0
        for i in range(n):
            total, best = total + scores[touched[i]], max(best, scores[touched[i]])
        floor = best * _LEAST_SHARE
        if n - known > most:
            floor = max(floor, np.sort(scores[touched[known:n]])[-most])
        end = size + known + most
        for i in range(n):
            tag = touched[i]
            if (i < known or scores[tag] >= floor) and size < end:
                lattice.tags[size], lattice.probabilities[size] = tag, scores[tag] / total
                size += 1
            scores[tag] = 0
        lattice.offsets[form + 1] = size
