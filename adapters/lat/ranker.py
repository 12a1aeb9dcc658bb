"""A log-linear ranker over the edit trees that fit a word, after Lemming (Müller et al. 2015).

A feature pairs something about the word with something about a candidate. Their keys are hashed
into one table of weights, which AdaGrad trains.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.adapters.ensemble.jackknife import jackknife
from evalkit.candidates import (
    LISTED_BONUS,
    MAX_CANDIDATES,
    MAX_PARTS,
    SEEN_BONUS,
    Attested,
    Candidates,
    gold_indices,
    part_keys,
)
from evalkit.contract import Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.shapes import shape
from evalkit.resources import Resources
from evalkit.support.arrays import Array
from evalkit.support.form_cache import FormCache
from evalkit.support.hashing import Strings, affix_keys, keys_of, mix
from evalkit.support.kernels import leaf_kernel

RATE = 0.07
_WORD_DROPOUT = 0.1
"""How often training hides what is known of the form itself, to learn more about unknown forms."""
_JACKKNIFE_FOLDS = 5
_OWN_EPOCHS = 2  # after relabelled corpora, the words in the user's conventions have the last say
_MAX_FEATURES = 52  # 21 for all candidates, 2 for each part, 9 for known lemmas and 4 for listed ones
_MIN_BITS, _MAX_BITS = 12, 22  # of the table's size
_MIN_LOG_PRIOR = -12  # the lowest bin
_NEGLIGIBLE = 1e-3  # smaller errors cause no update
_ADAGRAD_EPSILON = 0.1
_MARGIN = 6.0  # the neighbours do not make up for a candidate that is e^6 times less likely than the best
_LOG_BINS = np.append(np.log2(2 * np.arange(100) + 1) + 0.5, 9).astype(np.int64)  # by count; the last is for all above

WEIGHT, SQUARED_GRADIENTS = range(2)
"""The columns of the table. A trained model keeps only the first."""

# The feature templates. Each number starts its features' hashed keys, so saved models depend on it.
_PRIOR = 0
_PAIR_COUNT = 1
_EXACT_COUNT_SHAPE = 2
_LEMMA_FORMS = 3
_LEMMA_COUNT = 4
_PRIOR_BIN = 5
_POS_WITNESS = 6
_CASING_POS = 7
_CASING_PREVIOUS_POS = 8
_EDIT = 9
_EDIT_POS = 10
_EDIT_TAG = 11
_EDIT_SUFFIX2 = 12
_EDIT_SUFFIX3 = 13
_EDIT_PREFIX2 = 14
_EDIT_WITNESS = 15
_ENDING_POS = 16
_ENDING_SUFFIX1_TAG = 17
_EDIT_KNOWN_LEMMA = 18
_EDIT_PREVIOUS_POS = 19
_EDIT_NEXT_POS = 20
_EDIT_PART = 21
_SHARED_PART = 22
_LEMMA_POS = 23
_LISTED = 24  # and the next three numbers
# These follow the key of a form with a lemma that it had in training.
_PAIR = 0
_PAIR_TAG = 1
_PAIR_POS = 2
_PAIR_NEIGHBOUR = 3  # and the next three numbers
_PAIR_SHAPE = 7


class _RankerInput(NamedTuple):
    """The hashed keys that features are made of."""

    forms: Array
    form_keys: Array
    """For each distinct form, the keys of its lower case, its shape, its suffixes of 1 to 3 letters and its prefix."""
    tags: Array
    tag_keys: Array
    """For each distinct tag, its key, and then those of its POS and its features."""
    neighbours: Array
    """For each word, the keys of the previous and the next form, and of the previous and the next POS."""
    edits: Array
    witnesses: Array
    """For each of the attested tags, the keys of its POS and of its features."""
    lemma_endings: Array
    """For each edit, the key of the ending that it writes."""


class FeatureKeys:
    """Makes a ranker's input. It hashes each edit, form and tag only once."""

    def __init__(self, attested: Attested) -> None:
        self._edits = attested.edit_keys
        self._endings = keys_of([label.rpartition("\t")[2] for label in attested.edits])
        self._witnesses = attested.tag_part_keys
        self._forms, self._tags = FormCache(np.int64), FormCache(np.int64)

    def of(self, text: Corpus, tags: Column) -> _RankerInput:
        """The keys of a text with these predicted tags, and of the attested edits and tags."""
        forms = text.forms
        form_keys = self._forms.rows(forms.vocabulary, _form_keys)
        tag_keys = self._tags.rows(tags.vocabulary, _tag_keys)
        lower, pos = form_keys[forms.codes, 0], tag_keys[tags.codes, 1]
        neighbours = np.column_stack([text.shifted(keys, step) for keys in (lower, pos) for step in (-1, 1)])
        return _RankerInput(
            forms.codes, form_keys, tags.codes, tag_keys, neighbours, self._edits, self._witnesses, self._endings
        )


def _form_keys(forms: Sequence[str]) -> Array:
    lower = [form.lower() for form in forms]
    suffixes, prefixes = affix_keys(Strings.of(lower), 3, True), keys_of([form[:2] for form in lower])
    return np.column_stack([keys_of(lower), keys_of([shape(form) for form in forms]), suffixes, prefixes])


def _tag_keys(tags: Sequence[str]) -> Array:
    return np.column_stack([keys_of(tags), part_keys(tags, MAX_PARTS)[:-1]])


@dataclass(frozen=True)
class RankerModel(Model):
    """A trained ranker. `tagger` is the key of the model whose tags it reads, if any."""

    attested: Attested
    tagger: str | None
    tagger_task: Task
    weights: Array
    resources: Resources
    margin: float | None = None
    """Candidates that score this much below the best, before their context is read, are dropped."""

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        tags = trainer.predict(self.tagger, self.tagger_task, text) if self.tagger else text.only().get("pos")
        lexicon = self.resources.lexicon(trainer)
        found = self.attested.candidates(text.forms.vocabulary, lexicon)
        probabilities = np.zeros((len(text), MAX_CANDIDATES), np.float32)
        order = np.argsort(text.forms.codes.astype(np.int64) * len(tags.vocabulary) + tags.codes)
        words, without_context = self._keys.of(text, tags), np.zeros(MAX_CANDIDATES)
        margin = self.margin or np.inf
        _rank(words, found, order, self.weights, margin, CandidateFeatures.new(), without_context, probabilities)
        return self.attested.nbest(text.forms, found, probabilities, lexicon)

    def parts(self) -> Sequence[str]:
        return [*filter(None, [self.tagger]), *self.resources.keys]

    @cached_property
    def _keys(self) -> FeatureKeys:
        return FeatureKeys(self.attested)


def fit_ranker(
    corpus: Corpus, tagger: Adapter | None, epochs: int, resources: Resources, trainer: Trainer
) -> RankerModel:
    """Train a ranker on the corpus's lemmas. It reads jack-knifed tags, which err as those of new text will."""
    task = Task.JOINT if "joint" in corpus else Task.POS
    key = None
    tags = corpus.only().get("pos")
    if tagger and task in corpus:
        key = trainer.fit(tagger, task, corpus.only(task))
        tags = jackknife(tagger, task, corpus.only(task), _JACKKNIFE_FOLDS, trainer)
    attested = Attested.of(corpus)
    found = attested.candidates(corpus.forms.vocabulary, resources.lexicon(trainer))
    words = FeatureKeys(attested).of(corpus, tags)
    gold = gold_indices(corpus, found)
    bits = min(max(len(corpus).bit_length() + 4, _MIN_BITS), _MAX_BITS)
    table = np.zeros((1 << bits, 2), np.float32)
    random = np.random.default_rng(trainer.seed)
    learnable = np.flatnonzero(gold < MAX_CANDIDATES)
    passes = [learnable] * epochs
    if corpus.is_relabelled.any():
        passes += [learnable[~corpus.is_relabelled[corpus.sentence_of[learnable]]]] * _OWN_EPOCHS
    for of_pass in passes:
        order = random.permutation(of_pass)
        learn(words, found, gold, order, random.random(len(order)) < _WORD_DROPOUT, table, CandidateFeatures.new())
    return RankerModel(attested, key, task, table[:, [WEIGHT]].copy(), resources, _MARGIN)


class CandidateFeatures(NamedTuple):
    """One word's features and scores, a row for each candidate."""

    slots: Array
    sizes: Array
    values: Array
    scores: Array

    @classmethod
    def new(cls) -> "CandidateFeatures":
        """Room for one word's candidates."""
        slots = np.zeros((MAX_CANDIDATES, _MAX_FEATURES), np.int64)
        return cls(
            slots, np.zeros(MAX_CANDIDATES, np.int64), np.ones(slots.shape, np.float32), np.zeros(MAX_CANDIDATES)
        )


@leaf_kernel
def _log_bin(count: float) -> int:
    return _LOG_BINS[int(min(count, len(_LOG_BINS) - 1))]


@leaf_kernel
def _word_features(
    words: _RankerInput, found: Candidates, word: int, gold: int, hide: bool, out: CandidateFeatures
) -> None:
    """Write the features that depend only on a word's form and tag, and as scores what the candidates have without any
    weights. A candidate that nothing but this word attests gets no features, and minus infinity.

    The counts of `gold` include this word, which is taken off. With `hide`, the form counts as unknown."""
    row = words.forms[word]
    form, word_shape, suffix1, suffix2, suffix3, prefix2 = words.form_keys[row]
    tag_keys = words.tag_keys[words.tags[word]]
    tag, pos, features = tag_keys[0], tag_keys[1], tag_keys[2:]
    for candidate in range(MAX_CANDIDATES):
        at = (row, candidate)
        from_this_word = int(candidate == gold)
        folded, exact = (0.0, 0.0) if hide else (found.folded[at] - from_this_word, found.exact[at] - from_this_word)
        is_new_pair = folded == 0
        lemma, prior, listed = found.lemma[at], found.prior[at], found.listed[at]
        if lemma == 0 or (is_new_pair and found.edit_forms[at] <= 0):
            out.sizes[candidate], out.scores[candidate] = 0, -np.inf
            continue
        edit = words.edits[found.edit[at]]
        ending = words.lemma_endings[found.edit[at]]
        witness = words.witnesses[found.witness[at]]
        witness_pos = witness[0]
        lemma_forms = _log_bin(found.lemma_forms[at])
        is_known_lemma = lemma_forms > 0
        keys = (
            mix(_PRIOR, is_new_pair),
            mix(mix(_PAIR_COUNT, _log_bin(folded)), exact > 0),
            mix(mix(_EXACT_COUNT_SHAPE, _log_bin(exact)), word_shape),
            mix(mix(_LEMMA_FORMS, lemma_forms), is_new_pair),
            mix(mix(_LEMMA_COUNT, _log_bin(found.lemma_words[at])), is_new_pair),
            mix(mix(mix(_PRIOR_BIN, int(max(prior, _MIN_LOG_PRIOR))), is_known_lemma), is_new_pair),
            mix(mix(mix(_POS_WITNESS, pos), witness_pos), is_new_pair),
            mix(mix(mix(_CASING_POS, found.casing[at]), word_shape), pos),
            mix(_EDIT, edit),
            mix(mix(_EDIT_POS, edit), pos),
            mix(mix(_EDIT_TAG, edit), tag),
            mix(mix(_EDIT_SUFFIX2, edit), suffix2),
            mix(mix(_EDIT_SUFFIX3, edit), suffix3),
            mix(mix(_EDIT_PREFIX2, edit), prefix2),
            mix(mix(_EDIT_WITNESS, edit), witness_pos),
            mix(mix(_ENDING_POS, ending), pos),
            mix(mix(mix(_ENDING_SUFFIX1_TAG, ending), suffix1), tag),
            mix(mix(_EDIT_KNOWN_LEMMA, edit), is_known_lemma),
        )
        slots = out.slots[candidate]
        n = 0
        for key in keys:
            slots[n] = key
            n += 1
        out.values[candidate, _PRIOR] = prior / 3  # all other features have the value 1
        for part in features:
            if part:
                slots[n] = mix(mix(_EDIT_PART, edit), part)
                n += 1
                for witness_part in witness:
                    if witness_part == part:
                        slots[n] = mix(mix(_SHARED_PART, part), is_new_pair)
                        n += 1
        alone = np.int64(0)
        if listed > 0:
            for kind, key in enumerate((alone, pos, np.int64(is_known_lemma), edit)):
                slots[n] = mix(mix(mix(_LISTED + kind, listed), key), is_new_pair)
                n += 1
        if is_known_lemma or not is_new_pair:
            slots[n] = mix(mix(_LEMMA_POS, lemma), pos)
            n += 1
        if not is_new_pair:
            for kind, key in ((_PAIR, alone), (_PAIR_TAG, tag), (_PAIR_POS, pos), (_PAIR_SHAPE, word_shape)):
                slots[n] = mix(mix(mix(lemma, form), kind), key)
                n += 1
        out.sizes[candidate] = n
        out.scores[candidate] = prior / 2 + SEEN_BONUS * (not is_new_pair) + LISTED_BONUS * listed


@leaf_kernel
def _context_features(
    words: _RankerInput, found: Candidates, word: int, gold: int, hide: bool, out: CandidateFeatures
) -> None:
    """Append the features that depend on a word's neighbours, for the candidates that have a score."""
    row = words.forms[word]
    form, word_shape = words.form_keys[row, 0], words.form_keys[row, 1]
    previous_form, next_form, previous_pos, next_pos = words.neighbours[word]
    for candidate in range(MAX_CANDIDATES):
        if out.scores[candidate] == -np.inf:
            continue
        at, slots, n = (row, candidate), out.slots[candidate], out.sizes[candidate]
        edit, is_known_lemma = words.edits[found.edit[at]], found.lemma_forms[at] > 0
        slots[n] = mix(mix(mix(mix(_CASING_PREVIOUS_POS, found.casing[at]), word_shape), previous_pos), is_known_lemma)
        slots[n + 1] = mix(mix(_EDIT_PREVIOUS_POS, edit), previous_pos)
        slots[n + 2] = mix(mix(_EDIT_NEXT_POS, edit), next_pos)
        n += 3
        if not hide and found.folded[at] > (candidate == gold):
            for kind, key in enumerate((previous_form, next_form, previous_pos, next_pos)):
                slots[n] = mix(mix(mix(found.lemma[at], form), _PAIR_NEIGHBOUR + kind), key)
                n += 1
        out.sizes[candidate] = n


@leaf_kernel
def _add_weights(table: Array, out: CandidateFeatures) -> None:
    """Turn the features' keys into rows of the table, and add their weights to the scores."""
    for candidate in range(MAX_CANDIDATES):
        total = 0.0
        for i in range(out.sizes[candidate]):
            slot = out.slots[candidate, i] = out.slots[candidate, i] & (len(table) - 1)
            total += out.values[candidate, i] * table[slot, WEIGHT]
        out.scores[candidate] += total


@leaf_kernel
def score(
    words: _RankerInput, found: Candidates, word: int, gold: int, hide: bool, table: Array, out: CandidateFeatures
) -> None:
    """Fill `out` with the features and scores of a training word's candidates."""
    _word_features(words, found, word, gold, hide, out)
    _context_features(words, found, word, gold, hide, out)
    _add_weights(table, out)


@leaf_kernel
def _rank(
    words: _RankerInput, found: Candidates, order: Array, table: Array, margin: float, out: CandidateFeatures,
    without_context: Array, probabilities: Array,
) -> None:  # fmt: skip
    """Fill `probabilities`. In `order`, words with the same form and tag stand together. They share the scores
    `without_context`, which are most of the work."""
    no_gold, hide = MAX_CANDIDATES, False
    for step, word in enumerate(order):
        last = order[step - 1]
        if step == 0 or words.forms[word] != words.forms[last] or words.tags[word] != words.tags[last]:
            _word_features(words, found, word, no_gold, hide, out)
            _add_weights(table, out)
            floor = -np.inf
            for value in out.scores:
                floor = max(floor, value - margin)
            for candidate, value in enumerate(out.scores):
                without_context[candidate] = value if value >= floor else -np.inf
        for candidate in range(MAX_CANDIDATES):
            out.sizes[candidate], out.scores[candidate] = 0, without_context[candidate]
            out.values[candidate, _PRIOR] = 1  # that column now holds another feature
        _context_features(words, found, word, no_gold, hide, out)
        _add_weights(table, out)
        if _softmax(out.scores):
            for candidate in range(MAX_CANDIDATES):
                probabilities[word, candidate] = out.scores[candidate]


@leaf_kernel
def _softmax(scores: Array) -> bool:
    """Turn scores into probabilities, unless all are minus infinity. Return whether it did."""
    top, total = -np.inf, 0.0
    for value in scores:
        top = max(top, value)
    if top == -np.inf:
        return False
    for i in range(len(scores)):
        scores[i] = np.exp(scores[i] - top) if scores[i] > -np.inf else 0
        total += scores[i]
    for i in range(len(scores)):
        scores[i] /= total
    return True


@leaf_kernel
def learn(
    words: _RankerInput, found: Candidates, gold: Array, order: Array, hide: Array, table: Array, out: CandidateFeatures
) -> None:
    """One epoch of AdaGrad on the log probability of the gold candidate, over the words in `order`."""
    for step, word in enumerate(order):
        score(words, found, word, gold[word], hide[step], table, out)
        if not out.sizes[gold[word]]:
            continue
        _softmax(out.scores)
        for candidate in range(MAX_CANDIDATES):
            error = (candidate == gold[word]) - out.scores[candidate]
            if abs(error) > _NEGLIGIBLE:
                for i in range(out.sizes[candidate]):
                    slot = out.slots[candidate, i]
                    gradient = error * out.values[candidate, i]
                    table[slot, SQUARED_GRADIENTS] += gradient * gradient
                    table[slot, WEIGHT] += RATE * gradient / np.sqrt(table[slot, SQUARED_GRADIENTS] + _ADAGRAD_EPSILON)
