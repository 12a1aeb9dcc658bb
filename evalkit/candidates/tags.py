"""Which tags a word may have: those seen with it, or else those of rare words with its suffixes."""

from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Column
from evalkit.support.arrays import Array
from evalkit.support.counting import Distributions
from evalkit.support.hashing import Strings, affix_keys, find, key_of, keys_of, mix, string_at
from evalkit.support.kernels import kernel, leaf_kernel

_MIN_SHARE = 1e-3  # a guess this much less likely than the best is dropped
_MIN_GUESS_WEIGHT = 0.1  # unknown forms need the suffix model even if `guess_weight` is 0
_CAPITALISED, _NUMERIC, _OTHER = 2, 3, 4  # the keys of the kinds of form; saved models depend on them


class PossibleTags(NamedTuple):
    """For each form, its possible tags with P(tag | form)."""

    offsets: Array
    tags: Array
    probabilities: Array


class TagLexicon(NamedTuple):
    """The tag counts of known forms, and those of the suffixes of rare forms."""

    words: Distributions
    suffixes: Distributions
    """Apart for capitalised words, words with digits, and others."""
    n_tags: int
    longest_suffix: int
    guess_weight: float
    """How many occurrences the guess from suffixes is worth for a rare known word."""
    rare: int
    """The highest frequency of a rare form."""

    @classmethod
    def of(
        cls, forms: Column, tags: Column, longest_suffix: int, rare: int = 10, guess_weight: float = 0.15,
        min_gain: float = 0,
    ) -> "TagLexicon":  # fmt: skip
        """Count each word's form and tag. With `min_gain`, suffixes that tell too little are pruned."""
        words = Distributions.of(keys_of(forms.vocabulary)[forms.codes], tags.codes)
        form_of = np.repeat(np.arange(words.table.size), np.diff(words.offsets)[:-1])  # both in order of occurrence
        is_rare = forms.counts[form_of] <= max(rare, forms.counts.min())
        keys = suffix_keys(forms.vocabulary, longest_suffix)[form_of[is_rare]]
        labels = np.broadcast_to(words.labels[is_rare, None], keys.shape)
        suffixes = Distributions.of(keys[keys != 0], labels[keys != 0])
        if min_gain:
            kept = _informative(suffixes, keys, min_gain)
            suffixes = Distributions.of(keys[kept], labels[kept])
        return cls(words, suffixes, len(tags.vocabulary), longest_suffix, guess_weight, rare)

    def possible_tags(self, forms: tuple[str, ...], max_guessed: int) -> PossibleTags:
        """The tags of each form, of which at most `max_guessed` come from its suffixes alone. An unknown form that is
        known in lower case counts as that."""
        lower = Strings.of([form.lower() for form in forms])
        suffixes = _suffix_keys(lower, np.fromiter(map(_kind, forms), np.int64), self.longest_suffix)
        return _possible_tags(self, Strings.of(forms), lower, suffixes, max_guessed)


def suffix_keys(forms: tuple[str, ...], longest: int) -> Array:
    """For each form: a key that all share, one for its kind, then one for each suffix (0 if too short)."""
    lower = Strings.of([form.lower() for form in forms])
    return _suffix_keys(lower, np.fromiter(map(_kind, forms), np.int64), longest)


@kernel
def _suffix_keys(lower: Strings, kinds: Array, longest: int) -> Array:
    suffixes = affix_keys(lower, longest, True)
    keys = np.empty((len(kinds), 2 + longest), np.int64)
    for form, kind in enumerate(kinds):
        keys[form, 0], keys[form, 1] = 1, kind
        for k in range(longest):
            keys[form, 2 + k] = mix(suffixes[form, k], kind) if suffixes[form, k] else 0
    return keys


def _kind(form: str) -> int:
    if form[0].isupper():
        return _CAPITALISED
    return _NUMERIC if form[0].isdigit() else _OTHER


def _informative(suffixes: Distributions, keys: Array, min_gain: float) -> Array:
    """Schmid's pruning: a suffix stays if it, or a longer one, gains enough over the one before it."""
    row_of = np.repeat(np.arange(len(suffixes.totals)), np.diff(suffixes.offsets))
    shares = suffixes.counts / suffixes.totals[row_of]
    entropy = np.bincount(row_of, -shares * np.log2(shares), len(suffixes.totals))
    rows = suffixes.table.rows(keys)
    stays = np.zeros(len(entropy), bool)
    stays[rows[:, :2]] = True  # the key that all share, and the kind
    for length in range(keys.shape[1] - 1, 1, -1):
        is_long_enough = keys[:, length] != 0
        child, parent = rows[is_long_enough, length], rows[is_long_enough, length - 1]
        stays[child] |= suffixes.totals[child] * (entropy[parent] - entropy[child]) >= min_gain
        stays[parent[stays[child]]] = True
    return stays[rows]


@leaf_kernel
def _add_counts(
    source: Distributions, row: int, weight: float, floor: float, scores: Array, touched: Array, n: int
) -> int:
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
def _add_suffix_model(lexicon: TagLexicon, keys: Array, remaining: float, scores: Array, touched: Array, n: int) -> int:
    """Successive abstraction: each suffix takes its share of the probability left by the longer ones,
    and leaves the more the more tags it has (Witten and Bell)."""
    suffixes = lexicon.suffixes
    for length in range(len(keys) - 1, -1, -1):
        row = find(suffixes.table, keys[length])
        if suffixes.totals[row] > 0:
            backoff_count = suffixes.offsets[row + 1] - suffixes.offsets[row] if length > 0 else 0
            weight = remaining / (suffixes.totals[row] + backoff_count)
            floor = _MIN_SHARE / 100 if n > 0 else 0.0
            n = _add_counts(suffixes, row, weight, floor, scores, touched, n)
            remaining = weight * backoff_count
    return n


@leaf_kernel
def _raised_floor(scores: Array, tags: Array, floor: float, best: Array) -> float:
    """The floor, raised if need be so that only `len(best)` of the tags reach it. `best` is scratch space."""
    for i in range(len(best)):
        best[i] = floor
    for tag in tags:
        i = len(best) - 1
        if scores[tag] > best[i]:
            while i > 0 and best[i - 1] < scores[tag]:
                best[i] = best[i - 1]
                i -= 1
            best[i] = scores[tag]
    return best[-1]


@kernel
def _possible_tags(
    lexicon: TagLexicon, forms: Strings, lower: Strings, suffixes: Array, max_guessed: int
) -> PossibleTags:
    """Given the forms as they are and in lower case, and their `suffix_keys`."""
    words = lexicon.words
    rows = np.empty((len(suffixes), 2), np.int64)
    room = len(suffixes) * max_guessed
    for form in range(len(rows)):
        for casing, spellings in enumerate((forms, lower)):
            row = rows[form, casing] = find(words.table, key_of(string_at(spellings, form)))
            room += words.offsets[row + 1] - words.offsets[row]
    out = PossibleTags(np.zeros(len(rows) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32))
    scores, touched = np.zeros(lexicon.n_tags), np.empty(lexicon.n_tags, np.int32)
    best_guesses = np.zeros(max_guessed)
    guess_weight = max(lexicon.guess_weight, _MIN_GUESS_WEIGHT)
    size = 0
    for form in range(len(rows)):
        row, lower_row = rows[form, 0], rows[form, 1]
        seen = words.totals[row]
        n = _add_counts(words, row, 1.0, 0.0, scores, touched, 0)
        if seen <= lexicon.rare and lower_row != row and words.totals[lower_row] > 0:
            n = _add_counts(words, lower_row, 2 * guess_weight / words.totals[lower_row], 0.0, scores, touched, n)
        known = n  # the tags so far were seen with the form, and are never pruned
        if seen == 0 or (seen <= lexicon.rare and lexicon.guess_weight > 0):
            n = _add_suffix_model(lexicon, suffixes[form], guess_weight, scores, touched, n)
        total = best = 0.0
        for i in range(n):
            total += scores[touched[i]]
            best = max(best, scores[touched[i]])
        floor = best * _MIN_SHARE
        if n - known > max_guessed:
            floor = _raised_floor(scores, touched[known:n], floor, best_guesses)
        end = size + known + max_guessed
        for i in range(n):
            tag = touched[i]
            if (i < known or scores[tag] >= floor) and size < end:
                out.tags[size], out.probabilities[size] = tag, scores[tag] / total
                size += 1
            scores[tag] = 0
        out.offsets[form + 1] = size
    return out
