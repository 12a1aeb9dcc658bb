"""A log-linear ranker over the edit trees that fit a word, after Lemming (Müller et al. 2015).

A feature pairs something about the word with something about a candidate. Their keys are hashed
into one table of weights, which AdaGrad trains.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.adapters.ensemble.jackknife import jackknife
from evalkit.adapters.linear.proposals import log_sum_exp
from evalkit.candidates import LISTED_BONUS, MAX_CANDIDATES, SEEN_BONUS, Attested, Candidates, gold_indices, part_keys
from evalkit.contract import Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.shapes import shape
from evalkit.corpora.tags import pos_of
from evalkit.resources import Resources
from evalkit.support.arrays import Array
from evalkit.support.hashing import Strings, affix_keys, keys_of, mix
from evalkit.support.kernels import leaf_kernel

RATE = 0.07
_WORD_DROPOUT = 0.1
"""How often training hides what is known of the form itself, to learn more about unknown forms."""
_JACKKNIFE_FOLDS = 5
_MAX_PARTS = 8
_MAX_FEATURES = 52  # 21 for all candidates, 2 for each part, 9 for known lemmas and 4 for listed ones
_MIN_BITS, _MAX_BITS = 12, 22  # of the table's size
_MIN_LOG_PRIOR = -12  # the lowest bin
_NEGLIGIBLE = 1e-3  # smaller errors cause no update
_ADAGRAD_EPSILON = 0.1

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


class _RankerInput(NamedTuple):
    """The hashed keys that features are made of."""

    forms: Array
    context: Array
    """For each word, the keys that `_features` unpacks: its form, tag, shape, affixes and neighbours."""
    tags: Array
    parts: Array
    """For each tag, the keys of its features."""
    edits: Array
    witnesses: Array
    """For each of the attested tags, the keys of its POS and of its features."""
    lemma_endings: Array
    """For each edit, the key of the ending that it writes."""


@dataclass(frozen=True)
class RankerModel(Model):
    """A trained ranker. `tagger` is the key of the model whose tags it reads, if any."""

    attested: Attested
    tagger: str | None
    tagger_task: Task
    weights: Array
    resources: Resources

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        tags = trainer.predict(self.tagger, self.tagger_task, text) if self.tagger else text.only().get("pos")
        lexicon = self.resources.lexicon(trainer)
        found = self.attested.candidates(text.forms.vocabulary, lexicon)
        probabilities = np.zeros((len(text), MAX_CANDIDATES))
        _rank(input_of(text, tags, self.attested), found, self.weights, CandidateFeatures.new(), probabilities)
        return self.attested.nbest(text.forms, found, probabilities, lexicon)

    def parts(self) -> Sequence[str]:
        return [*filter(None, [self.tagger]), *self.resources.keys]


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
    words = input_of(corpus, tags, attested)
    gold = gold_indices(corpus, found)
    bits = min(max(len(corpus).bit_length() + 4, _MIN_BITS), _MAX_BITS)
    table = np.zeros((1 << bits, 2), np.float32)
    random = np.random.default_rng(trainer.seed)
    for _ in range(epochs):
        order = random.permutation(np.flatnonzero(gold < MAX_CANDIDATES))
        learn(words, found, gold, order, random.random(len(order)) < _WORD_DROPOUT, table, CandidateFeatures.new())
    return RankerModel(attested, key, task, table[:, [WEIGHT]].copy(), resources)


def input_of(text: Corpus, tags: Column, attested: Attested) -> _RankerInput:
    """The keys of a text with these predicted tags, and of the attested edits and tags."""
    lower = [form.lower() for form in text.forms.vocabulary]
    suffixes = affix_keys(Strings.of(lower), 3, True)
    form = keys_of(lower)[text.forms.codes]
    tag = keys_of(tags.vocabulary)[tags.codes]
    pos = keys_of([pos_of(tag) for tag in tags.vocabulary])[tags.codes]
    shapes = keys_of([shape(form) for form in text.forms.vocabulary])[text.forms.codes]
    context = np.column_stack([
        form, pos, tag, shapes, suffixes[text.forms.codes], keys_of([form[:2] for form in lower])[text.forms.codes],
        *(text.shifted(keys, step) for keys in (form, pos) for step in (-1, 1)),
    ])  # fmt: skip
    parts, witnesses = part_keys(tags.vocabulary, _MAX_PARTS), part_keys(attested.tags, _MAX_PARTS)
    endings = keys_of([label.rpartition("\t")[2] for label in attested.edits])
    return _RankerInput(text.forms.codes, context, tags.codes, parts, keys_of(attested.edits), witnesses, endings)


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
    return int(np.log2(2 * count + 1) + 0.5) if count < 100 else 9


@leaf_kernel
def _features(
    words: _RankerInput,
    found: Candidates,
    word: int,
    candidate: int,
    from_this_word: int,
    hide: bool,
    out: CandidateFeatures,
) -> int:
    """Write a candidate's features, and return their number. `from_this_word` is 1 if this word is among those counted
    for the candidate. With `hide`, the form counts as unknown."""
    at = (words.forms[word], candidate)
    (form, pos, tag, word_shape, suffix1, suffix2, suffix3, prefix2,
     previous_form, next_form, previous_pos, next_pos) = words.context[word]  # fmt: skip
    edit = words.edits[found.edit[at]]
    ending = words.lemma_endings[found.edit[at]]
    lemma = found.lemma[at]
    casing = found.casing[at]
    prior = found.prior[at]
    witness = words.witnesses[found.witness[at]]
    witness_pos = witness[0]
    folded, exact = (0.0, 0.0) if hide else (found.folded[at] - from_this_word, found.exact[at] - from_this_word)
    lemma_forms = _log_bin(found.lemma_forms[at])
    is_known_lemma = lemma_forms > 0
    is_new_pair = folded == 0
    keys = (
        mix(_PRIOR, is_new_pair),
        mix(mix(_PAIR_COUNT, _log_bin(folded)), exact > 0),
        mix(mix(_EXACT_COUNT_SHAPE, _log_bin(exact)), word_shape),
        mix(mix(_LEMMA_FORMS, lemma_forms), is_new_pair),
        mix(mix(_LEMMA_COUNT, _log_bin(found.lemma_words[at])), is_new_pair),
        mix(mix(mix(_PRIOR_BIN, int(max(prior, _MIN_LOG_PRIOR))), is_known_lemma), is_new_pair),
        mix(mix(mix(_POS_WITNESS, pos), witness_pos), is_new_pair),
        mix(mix(mix(_CASING_POS, casing), word_shape), pos),
        mix(mix(mix(mix(_CASING_PREVIOUS_POS, casing), word_shape), previous_pos), is_known_lemma),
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
        mix(mix(_EDIT_PREVIOUS_POS, edit), previous_pos),
        mix(mix(_EDIT_NEXT_POS, edit), next_pos),
    )
    slots = out.slots[candidate]
    n = 0
    for key in keys:
        slots[n] = key
        n += 1
    out.values[candidate, _PRIOR] = prior / 3  # all other features have the value 1
    for part in words.parts[words.tags[word], 1:]:  # those after the POS
        if part:
            slots[n] = mix(mix(_EDIT_PART, edit), part)
            n += 1
            for witness_part in witness:
                if witness_part == part:
                    slots[n] = mix(mix(_SHARED_PART, part), is_new_pair)
                    n += 1
    listed = found.listed[at]
    alone = np.int64(0)
    if listed > 0:
        for kind, key in enumerate((alone, pos, np.int64(is_known_lemma), edit)):
            slots[n] = mix(mix(mix(_LISTED + kind, listed), key), is_new_pair)
            n += 1
    if is_known_lemma or folded > 0:
        slots[n] = mix(mix(_LEMMA_POS, lemma), pos)
        n += 1
    if folded > 0:
        pair = mix(lemma, form)
        for kind, key in enumerate((alone, tag, pos, previous_form, next_form, previous_pos, next_pos, word_shape)):
            slots[n] = mix(mix(pair, kind), key)
            n += 1
    return n


@leaf_kernel
def score(
    words: _RankerInput, found: Candidates, word: int, gold: int, hide: bool, table: Array, out: CandidateFeatures
) -> None:
    """Fill `out` with the features and scores of a word's candidates. `gold` is `MAX_CANDIDATES` outside training.

    A candidate that nothing but this word attests scores minus infinity."""
    form = words.forms[word]
    for candidate in range(MAX_CANDIDATES):
        from_this_word = int(candidate == gold)
        out.sizes[candidate] = 0
        out.scores[candidate] = -np.inf
        is_seen = not hide and found.folded[form, candidate] > from_this_word
        if found.lemma[form, candidate] != 0 and (is_seen or found.edit_forms[form, candidate] > 0):
            out.sizes[candidate] = _features(words, found, word, candidate, from_this_word, hide, out)
            total = (
                found.prior[form, candidate] / 2 + SEEN_BONUS * is_seen + LISTED_BONUS * found.listed[form, candidate]
            )
            for i in range(out.sizes[candidate]):
                out.slots[candidate, i] &= len(table) - 1
                total += out.values[candidate, i] * table[out.slots[candidate, i], WEIGHT]
            out.scores[candidate] = total


@leaf_kernel
def _rank(words: _RankerInput, found: Candidates, table: Array, out: CandidateFeatures, probabilities: Array) -> None:
    for word in range(len(probabilities)):
        score(words, found, word, MAX_CANDIDATES, False, table, out)
        total = log_sum_exp(out.scores)
        for candidate in range(MAX_CANDIDATES):
            probabilities[word, candidate] = np.exp(out.scores[candidate] - total) if out.sizes[candidate] else 0


@leaf_kernel
def learn(
    words: _RankerInput, found: Candidates, gold: Array, order: Array, hide: Array, table: Array, out: CandidateFeatures
) -> None:
    """One epoch of AdaGrad on the log probability of the gold candidate, over the words in `order`."""
    for step, word in enumerate(order):
        score(words, found, word, gold[word], hide[step], table, out)
        if not out.sizes[gold[word]]:
            continue
        total = log_sum_exp(out.scores)
        for candidate in range(MAX_CANDIDATES):
            error = (candidate == gold[word]) - np.exp(out.scores[candidate] - total)
            if abs(error) > _NEGLIGIBLE:
                for i in range(out.sizes[candidate]):
                    slot = out.slots[candidate, i]
                    gradient = error * out.values[candidate, i]
                    table[slot, SQUARED_GRADIENTS] += gradient * gradient
                    table[slot, WEIGHT] += RATE * gradient / np.sqrt(table[slot, SQUARED_GRADIENTS] + _ADAGRAD_EPSILON)
