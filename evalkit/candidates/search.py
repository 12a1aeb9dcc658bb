"""Finds the edits that fit each form, and keeps those with the likeliest lemmas."""

from typing import NamedTuple

import numpy as np

from evalkit.candidates.edits import ANY, N_CASINGS, Edit
from evalkit.support.arrays import Array
from evalkit.support.hashing import (
    Counts,
    HashTable,
    Key,
    Strings,
    affix_keys,
    count_of,
    keys_of,
    mix,
    string_at,
)
from evalkit.support.kernels import kernel, leaf_kernel, small_kernel

MAX_CANDIDATES = 16
"""The most candidates kept for a form."""
EDIT_OFFSET = 0x110000
"""Past all characters. Else the key of *das* with edit 115 would be that of *dass*, since *s* is character 115."""
_LONGEST_SUFFIX = 6  # the longest suffix that informs the prior
_ALWAYS = 1  # the cue of edits that ask for no character at either end
_MIN_PROBABILITY = 5e-5  # an edit and casing rarer than this are tried only where they give a known lemma
_BACKOFF = 2.0  # the weight of a shorter suffix's estimate, in forms
_PSEUDO_COUNT = 0.1  # of each edit, at the end of the backoff
# These two are added to the log prior, for pruning only.
_SEEN_LEMMA_BONUS = 4.0
_SEEN_PAIR_BONUS = 100.0
_SIGNED = 10  # characters at each end of a word; more would fill its signature

_ANY_CODE = ord(ANY)
_HEAD, _NEW_HEAD, _TAIL, _NEW_TAIL = range(4)  # the order of `Edit.patterns`
_STRINGS_PER_EDIT = 4
_EMPTY_SUFFIX, _WHOLE_FORM = 0, -1  # columns of `contexts_of`
_AS_WRITTEN = 2  # among the casings
_FIRST_CAPITAL = 1  # among the capitalisations; only "no capitals" is below it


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
    """The edits, sorted by cue. `cue_offsets` says where each cue's edits start."""
    cue_offsets: Array
    suffixes: Counts
    """Pairs with a suffix, and with a suffix and an edit. A whole form counts as a suffix too."""
    casings: Array
    """P(casing | the form's capitalisation)."""
    lemma_forms: Counts
    """How many pairs have each lemma."""
    folded: Counts
    """How often each pair occurs."""
    edit_offset: int = 0
    """What is added to an edit's number in the keys of `suffixes`: `EDIT_OFFSET`, or 0 in older models."""


class _Forms(NamedTuple):
    spellings: Strings
    """The three casings of each form."""
    contexts: Array
    lower_keys: Array
    capitals: Array
    cues: Array


class Hits(NamedTuple):
    """The first five fields of `Candidates`, which says what they mean."""

    lemma: Array
    edit: Array
    casing: Array
    prior: Array
    edit_forms: Array


def contexts_of(lower: list[str] | tuple[str, ...]) -> Array:
    """For each form, the keys of its suffixes from the empty one up (0 if too short), then its own."""
    suffixes = affix_keys(Strings.of(lower), _LONGEST_SUFFIX, True)
    return np.column_stack([np.ones(len(lower), np.int64), suffixes, keys_of(lower)])


def cues_of(edits: list[Edit]) -> Array:
    """For each edit, the key of a suffix or a first character that a form must have. It indexes the edits, so that few
    are tried on each form."""
    endings = [edit.tail.rpartition(ANY)[2][-_LONGEST_SUFFIX:] for edit in edits]
    lengths = np.array([len(ending) for ending in endings])
    suffixes = affix_keys(Strings.of(endings), _LONGEST_SUFFIX, True)[np.arange(len(edits)), lengths - 1]
    initials = affix_keys(Strings.of([edit.head.partition(ANY)[0] for edit in edits]), 1, False)[:, 0]
    return np.where(lengths > 0, suffixes, np.where(initials != 0, initials, _ALWAYS))


@leaf_kernel
def _signature(word: Array, from_end: bool) -> int:
    """A bit for each character and its distance from one end, as in a Bloom filter. A pattern can fit a word only if
    the word has all its bits."""
    bits = 0
    for distance in range(min(len(word), _SIGNED)):
        character = word[len(word) - 1 - distance if from_end else distance]
        if character != _ANY_CODE:
            bits |= 1 << (mix(distance, character) & 63)
    return bits


@kernel
def signatures_of(patterns: Strings, edits: Array) -> Array:
    """For each of these edits, the signatures of its head and its tail."""
    signatures = np.empty((len(edits), 2), np.int64)
    for row, edit in enumerate(edits):
        signatures[row, 0] = _signature(string_at(patterns, _STRINGS_PER_EDIT * edit + _HEAD), False)
        signatures[row, 1] = _signature(string_at(patterns, _STRINGS_PER_EDIT * edit + _TAIL), True)
    return signatures


@small_kernel
def _fits(word: Array, start: int, pattern: Array) -> bool:
    for i in range(len(pattern) - 1, -1, -1):  # noqa: SIM110 (Numba has no generators)
        if pattern[i] != _ANY_CODE and pattern[i] != word[start + i]:
            return False
    return True


@small_kernel
def _write_replacement(word: Array, start: int, pattern: Array, replacement: Array, out: Array, size: int) -> int:
    """Append the replacement for a pattern that matched at `start`, and return the new size."""
    taken = 0
    for character in replacement:
        out[size] = character
        if character == _ANY_CODE:
            while pattern[taken] != _ANY_CODE:
                taken += 1
            out[size] = word[start + taken]
            taken += 1
        size += 1
    return size


@small_kernel
def _apply(word: Array, patterns: Strings, edit: int, has_stem: bool, out: Array) -> int:
    """Write what `Edit.apply` would give. Return its length, or 0 if the edit does not fit."""
    first = _STRINGS_PER_EDIT * edit
    head, tail = string_at(patterns, first + _HEAD), string_at(patterns, first + _TAIL)
    end = len(word) - len(tail)
    if end < len(head) or (end > len(head)) != has_stem or not (_fits(word, end, tail) and _fits(word, 0, head)):
        return 0
    size = _write_replacement(word, 0, head, string_at(patterns, first + _NEW_HEAD), out, 0)
    for i in range(len(head), end):
        out[size] = word[i]
        size += 1
    return _write_replacement(word, end, tail, string_at(patterns, first + _NEW_TAIL), out, size)


@small_kernel
def _untouched(word: Array, patterns: Strings, edit: int) -> int:
    """How many of a word's first characters the edit does not depend on. One character of the stem is left to it."""
    first, offsets = _STRINGS_PER_EDIT * edit, patterns.offsets
    has_head = offsets[first + _HEAD] < offsets[first + _TAIL]
    return 0 if has_head else max(len(word) - (offsets[first + _NEW_TAIL] - offsets[first + _TAIL]) - 1, 0)


@small_kernel
def _prior(suffixes: Counts, contexts: Array, totals: Array, edit: int) -> tuple[float, float]:
    """log P(edit | suffixes) by successive back-off, and the number of other forms with the edit."""
    from_this_form = count_of(suffixes, mix(contexts[_WHOLE_FORM], edit))
    everywhere = count = count_of(suffixes, mix(contexts[_EMPTY_SUFFIX], edit)) - from_this_form
    probability = (everywhere + _PSEUDO_COUNT) / (totals[_EMPTY_SUFFIX] + 1)
    for k in range(1, len(contexts) - 1):
        if totals[k] <= 0:
            break
        if count > 0:
            count = count_of(suffixes, mix(contexts[k], edit)) - from_this_form
        probability = (count + _BACKOFF * probability) / (totals[k] + _BACKOFF)
    return np.log(probability), everywhere


@small_kernel
def _slot_for(lemmas: Array, scores: Array, lemma: Key, score: float) -> int:
    """The slot to overwrite with this candidate: the same lemma's, or the worst; `MAX_CANDIDATES` for none."""
    worst = 0
    for slot in range(MAX_CANDIDATES):
        if lemmas[slot] == lemma:
            return slot if score > scores[slot] else MAX_CANDIDATES
        if scores[slot] < scores[worst]:
            worst = slot
    return worst if score > scores[worst] else MAX_CANDIDATES


@leaf_kernel
def _scan(
    evidence: Evidence, signatures: Array, forms: _Forms, found: Hits, scores: Array,
    totals: Array, letters: Array, prefix_keys: Array,
) -> None:  # fmt: skip
    """Fill `found` and `scores` with each form's best candidates, in no order. The last three are scratch space."""
    spellings, contexts, lower_keys, capitals, cues = forms
    for form in range(len(contexts)):
        from_this_form = count_of(evidence.suffixes, contexts[form, _WHOLE_FORM])
        for k in range(_LONGEST_SUFFIX + 1):
            totals[k] = count_of(evidence.suffixes, contexts[form, k]) - from_this_form
        for casing, cue_index in np.ndindex(cues.shape[1:]):
            cue = cues[form, casing, cue_index]
            if cue == len(evidence.cues.keys):
                continue
            word = string_at(spellings, N_CASINGS * form + casing)
            not_in_head, not_in_tail = ~_signature(word, False), ~_signature(word, True)
            casing_share = evidence.casings[capitals[form], casing]
            log_casing_share = np.log(casing_share)
            for i in range(len(word)):
                prefix_keys[i + 1] = mix(prefix_keys[i], word[i])
            for entry in range(evidence.cue_offsets[cue], evidence.cue_offsets[cue + 1]):
                if (signatures[entry, 0] & not_in_head) | (signatures[entry, 1] & not_in_tail):
                    continue
                edit = evidence.by_cue[entry]
                start = _untouched(word, evidence.patterns, edit)
                size = _apply(word[start:], evidence.patterns, edit, evidence.has_stem[edit], letters)
                if size == 0:
                    continue
                lemma = prefix_keys[start]
                for i in range(size):
                    lemma = mix(lemma, letters[i])
                is_seen = count_of(evidence.lemma_forms, lemma) > 0
                if not is_seen and evidence.edit_shares[edit] * casing_share < _MIN_PROBABILITY:
                    continue
                prior, others = _prior(evidence.suffixes, contexts[form], totals, edit + evidence.edit_offset)
                score = prior = prior + log_casing_share
                if is_seen:
                    is_pair = count_of(evidence.folded, mix(lower_keys[form], lemma)) > 0
                    score += _SEEN_PAIR_BONUS if is_pair else _SEEN_LEMMA_BONUS
                slot = _slot_for(found.lemma[form], scores[form], lemma, score)
                if slot < MAX_CANDIDATES:
                    found.lemma[form, slot] = lemma
                    found.edit[form, slot] = edit
                    found.casing[form, slot] = casing
                    found.prior[form, slot] = prior
                    found.edit_forms[form, slot] = others
                    scores[form, slot] = score


def search(
    evidence: Evidence, signatures: Array, spellings: Strings, contexts: Array, lower_keys: Array, capitals: Array
) -> Hits:
    """The `MAX_CANDIDATES` best candidates of each form, best first.

    Each form comes as its `casings`, its `contexts_of`, the key of its lower case, and its capitalisation.
    `signatures` are those of `evidence.by_cue`."""
    always = np.full(N_CASINGS * len(contexts), _ALWAYS)
    keys = np.column_stack([always, affix_keys(spellings, 1, False), affix_keys(spellings, _LONGEST_SUFFIX, True)])
    cues = evidence.cues.rows(keys).reshape(len(contexts), N_CASINGS, keys.shape[1])
    no_cue = evidence.cues.size
    cues[capitals <= _FIRST_CAPITAL, _AS_WRITTEN] = no_cue  # it repeats one of the other casings
    cues[evidence.casings[capitals] == 0] = no_cue
    size = (len(contexts), MAX_CANDIDATES)
    found = Hits(
        lemma=np.zeros(size, np.int64),
        edit=np.zeros(size, np.int32),
        casing=np.zeros(size, np.int8),
        prior=np.zeros(size, np.float32),
        edit_forms=np.zeros(size, np.float32),
    )
    scores = np.full(size, -np.inf, np.float32)
    letters = np.empty(len(spellings.characters) + len(evidence.patterns.characters), np.int32)  # no lemma is longer
    forms = _Forms(spellings, contexts, lower_keys, capitals, cues)
    prefix_keys = np.zeros(len(spellings.characters) + 1, np.int64)
    _scan(evidence, signatures, forms, found, scores, np.empty(_LONGEST_SUFFIX + 1), letters, prefix_keys)
    order = np.argsort(-scores, 1, kind="stable") + MAX_CANDIDATES * np.arange(len(scores))[:, None]
    return Hits(*(array.take(order) for array in found))


def spell(evidence: Evidence, spellings: Strings, words: Array, edits: Array) -> list[str]:
    """Each of the `edits` applied to the spelling with the index in `words`. One that does not fit changes nothing."""
    edit_sizes = np.diff(evidence.patterns.offsets[::_STRINGS_PER_EDIT])
    room = np.diff(spellings.offsets)[words].sum() + edit_sizes[edits].sum()
    lemmas = Strings(np.empty(room, np.int32), np.zeros(len(words) + 1, np.int64))
    _spell_all(evidence, spellings, words, edits, lemmas)
    return lemmas.decoded()


@leaf_kernel
def _spell_all(evidence: Evidence, spellings: Strings, words: Array, edits: Array, lemmas: Strings) -> None:
    for i, edit in enumerate(edits):
        word, out = string_at(spellings, words[i]), lemmas.characters[lemmas.offsets[i] :]
        size = _apply(word, evidence.patterns, edit, evidence.has_stem[edit], out)
        if size == 0:
            size = len(word)
            for k in range(size):
                out[k] = word[k]
        lemmas.offsets[i + 1] = lemmas.offsets[i] + size
