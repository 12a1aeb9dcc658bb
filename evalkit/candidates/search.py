"""Finds the edits that fit each form, and keeps those with the likeliest lemmas."""

from typing import NamedTuple

import numpy as np

from evalkit.candidates.edits import ANY, Edit
from evalkit.support.arrays import Array
from evalkit.support.hashing import Counts, HashTable, Key, Strings, affix_keys, count_of, keys_of, mix, string_at
from evalkit.support.kernels import leaf_kernel

WIDTH = 16
"""The most candidates kept for a form."""
_SUFFIX = 6  # the longest suffix that informs the prior
_ALWAYS = 1  # the cue of edits that ask for no character at either end
_LEAST = 5e-5  # an edit and casing rarer than this are tried only where they give a known lemma
_BACK_OFF = 2.0  # the weight of a shorter suffix's estimate, in forms
_SEEN_LEMMA_BONUS, _SEEN_PAIR_BONUS = 4.0, 100.0  # added to the log prior, for pruning only


class Evidence(NamedTuple):
    """What the kernel reads. A pair is a distinct lower-cased form with a lemma."""

    patterns: Strings
    """Four strings for each edit."""
    has_stem: Array
    edit_shares: Array
    """The share of the pairs that take each edit."""
    cues: HashTable
    """The suffixes, or failing that the first characters, that edits ask for."""
    by_cue: Array
    cue_offsets: Array
    suffixes: Counts
    """Pairs with a suffix, and with a suffix and an edit. A whole form counts as a suffix too."""
    casings: Array
    lemma_forms: Counts
    folded: Counts


class _Forms(NamedTuple):
    spellings: Strings
    """The three casings of each form."""
    contexts: Array
    lower_keys: Array
    capitals: Array
    cues: Array


def contexts_of(lower: list[str] | tuple[str, ...]) -> Array:
    """For each form, the keys of its suffixes from the empty one up (0 if too short), then its own."""
    suffixes = affix_keys(Strings.of(lower), _SUFFIX, True)
    return np.column_stack([np.ones(len(lower), np.int64), suffixes, keys_of(lower)])


def cues_of(edits: list[Edit]) -> Array:
    endings = [edit.tail.rpartition(ANY)[2][-_SUFFIX:] for edit in edits]
    lengths = np.array([len(ending) for ending in endings])
    suffixes = affix_keys(Strings.of(endings), _SUFFIX, True)[np.arange(len(edits)), lengths - 1]
    initials = affix_keys(Strings.of([edit.head.partition(ANY)[0] for edit in edits]), 1, False)[:, 0]
    return np.where(lengths > 0, suffixes, np.where(initials != 0, initials, _ALWAYS))


@leaf_kernel
def _fits(word: Array, start: int, pattern: Array) -> bool:
    for i in range(len(pattern) - 1, -1, -1):  # noqa: SIM110 (Numba has no generators)
        if pattern[i] != 0 and pattern[i] != word[start + i]:
            return False
    return True


@leaf_kernel
def _mix_replacement(key: Key, word: Array, start: int, pattern: Array, replacement: Array) -> Key:
    taken = 0
    for character in replacement:
        if character == 0:
            while pattern[taken] != 0:
                taken += 1
            key = mix(key, word[start + taken])
            taken += 1
        else:
            key = mix(key, character)
    return key


@leaf_kernel
def _lemma_key(word: Array, patterns: Strings, edit: int, has_stem: bool) -> Key:
    """The key of what `Edit.apply` would give, or 0 if the edit does not fit."""
    head, tail = string_at(patterns, 4 * edit), string_at(patterns, 4 * edit + 2)
    end = len(word) - len(tail)
    if end < len(head) or (end > len(head)) != has_stem or not (_fits(word, end, tail) and _fits(word, 0, head)):
        return np.int64(0)
    key = _mix_replacement(np.int64(0), word, 0, head, string_at(patterns, 4 * edit + 1))
    for i in range(len(head), end):
        key = mix(key, word[i])
    return _mix_replacement(key, word, end, tail, string_at(patterns, 4 * edit + 3))


@leaf_kernel
def _prior(suffixes: Counts, contexts: Array, totals: Array, edit: int) -> tuple[float, float]:
    """log P(edit | suffixes) by successive back-off, and the number of other forms with the edit."""
    own = count_of(suffixes, mix(contexts[-1], edit))
    everywhere = count = count_of(suffixes, mix(contexts[0], edit)) - own
    probability = (everywhere + 0.1) / (totals[0] + 1)
    for k in range(1, len(contexts) - 1):
        if totals[k] <= 0:
            break
        if count > 0:
            count = count_of(suffixes, mix(contexts[k], edit)) - own
        probability = (count + _BACK_OFF * probability) / (totals[k] + _BACK_OFF)
    return np.log(probability), everywhere


@leaf_kernel
def _make_room(lemmas: Array, scores: Array, lemma: Key, score: float) -> int:
    """The place to overwrite with this candidate: the same lemma's, or the worst; `WIDTH` for none."""
    worst = 0
    for place in range(WIDTH):
        if lemmas[place] == lemma:
            return place if score > scores[place] else WIDTH
        if scores[place] < scores[worst]:
            worst = place
    return worst if score > scores[worst] else WIDTH


@leaf_kernel
def _scan(evidence: Evidence, forms: _Forms, found: tuple[Array, ...], scores: Array, totals: Array) -> None:
    spellings, contexts, lower_keys, capitals, cues = forms
    lemmas, edits, casing_of, priors, edit_forms = found
    for form in range(len(contexts)):
        own = count_of(evidence.suffixes, contexts[form, -1])
        for k in range(_SUFFIX + 1):
            totals[k] = count_of(evidence.suffixes, contexts[form, k]) - own
        for casing, which in np.ndindex(cues.shape[1:]):
            word, cue = string_at(spellings, 3 * form + casing), cues[form, casing, which]
            for edit in evidence.by_cue[evidence.cue_offsets[cue] : evidence.cue_offsets[cue + 1]]:
                lemma = _lemma_key(word, evidence.patterns, edit, evidence.has_stem[edit])
                if lemma == 0:
                    continue
                is_seen = count_of(evidence.lemma_forms, lemma) > 0
                if not is_seen and evidence.edit_shares[edit] * evidence.casings[capitals[form], casing] < _LEAST:
                    continue
                prior, others = _prior(evidence.suffixes, contexts[form], totals, edit)
                score = prior = prior + np.log(evidence.casings[capitals[form], casing])
                if is_seen:
                    is_pair = count_of(evidence.folded, mix(lower_keys[form], lemma)) > 0
                    score += _SEEN_PAIR_BONUS if is_pair else _SEEN_LEMMA_BONUS
                place = _make_room(lemmas[form], scores[form], lemma, score)
                if place < WIDTH:
                    lemmas[form, place], edits[form, place], casing_of[form, place] = lemma, edit, casing
                    priors[form, place], edit_forms[form, place], scores[form, place] = prior, others, score


def search(evidence: Evidence, spellings: Strings, contexts: Array, lower_keys: Array, capitals: Array) -> list[Array]:
    """Try on each spelling the edits whose cue it has, and keep the best."""
    always = np.full(3 * len(contexts), _ALWAYS)
    keys = np.column_stack([always, affix_keys(spellings, 1, False), affix_keys(spellings, _SUFFIX, True)])
    cues = evidence.cues.rows(keys).reshape(len(contexts), 3, -1)
    cues[capitals <= 1, 2] = evidence.cues.size  # the third casing repeats one of the first two
    cues[evidence.casings[capitals] == 0] = evidence.cues.size
    size = (len(contexts), WIDTH)
    found = tuple(np.zeros(size, kind) for kind in (np.int64, np.int32, np.int8, np.float32, np.float32))
    scores = np.full(size, -np.inf, np.float32)
    _scan(evidence, _Forms(spellings, contexts, lower_keys, capitals, cues), found, scores, np.empty(_SUFFIX + 1))
    order = np.argsort(-scores, 1, kind="stable")
    return [np.take_along_axis(array, order, 1) for array in found]
