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
from evalkit.candidates import LISTED_BONUS, SEEN_BONUS, WIDTH, Attested, Candidates, gold_places, part_keys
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
_HIDE = 0.1
"""How often training hides what is known of the form itself, to learn more about unknown forms."""
_JACKKNIFE_FOLDS = 5
_PARTS = 8
_MOST_FEATURES = 52  # 21 for all candidates, 2 for each part, 9 for known lemmas and 4 for listed ones


class _Words(NamedTuple):
    forms: Array
    context: Array
    """For each word, the keys named in `words_of`."""
    tags: Array
    parts: Array
    """For each tag, the keys of its features."""
    edits: Array
    witnesses: Array
    """For each of the attested tags, the keys of its POS and of its features."""
    lemma_endings: Array


@dataclass(frozen=True)
class RankerModel(Model):
    attested: Attested
    tagger: str | None
    tagger_task: Task
    weights: Array
    resources: Resources

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        tags = trainer.predict(self.tagger, self.tagger_task, text) if self.tagger else text.only().get("pos")
        lexicon = self.resources.lexicon(trainer)
        found, probabilities = self.attested.candidates(text.forms.vocabulary, lexicon), np.zeros((len(text), WIDTH))
        _rank(words_of(text, tags, self.attested), found, self.weights, Scratch.new(), probabilities)
        return self.attested.guesses(text.forms, found, probabilities, lexicon)

    def parts(self) -> Sequence[str]:
        return [*filter(None, [self.tagger]), *self.resources.keys]


def fit_ranker(
    corpus: Corpus, tagger: Adapter | None, epochs: int, resources: Resources, trainer: Trainer
) -> RankerModel:
    task = Task.JOINT if "joint" in corpus else Task.POS
    key, tags = None, corpus.only().get("pos")
    if tagger and task in corpus:
        key = trainer.fit(tagger, task, corpus.only(task))
        tags = jackknife(tagger, task, corpus.only(task), _JACKKNIFE_FOLDS, trainer)
    attested = Attested.of(corpus)
    found = attested.candidates(corpus.forms.vocabulary, resources.lexicon(trainer))
    words, gold = words_of(corpus, tags, attested), gold_places(corpus, found)
    table = np.zeros((1 << min(max(len(corpus).bit_length() + 4, 12), 22), 2), np.float32)
    random = np.random.default_rng(trainer.seed)
    for _ in range(epochs):
        order = random.permutation(np.flatnonzero(gold < WIDTH))
        learn(words, found, gold, order, random.random(len(order)) < _HIDE, table, Scratch.new())
    return RankerModel(attested, key, task, table[:, :1].copy(), resources)


def words_of(text: Corpus, tags: Column, attested: Attested) -> _Words:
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
    parts, witnesses = part_keys(tags.vocabulary, _PARTS), part_keys(attested.tags, _PARTS)
    endings = keys_of([label.rpartition("\t")[2] for label in attested.edits])
    return _Words(text.forms.codes, context, tags.codes, parts, keys_of(attested.edits), witnesses, endings)


class Scratch(NamedTuple):
    """One word's features and scores, a row for each candidate."""

    slots: Array
    sizes: Array
    values: Array
    scores: Array

    @classmethod
    def new(cls) -> "Scratch":
        slots = np.zeros((WIDTH, _MOST_FEATURES), np.int64)
        return cls(slots, np.zeros(WIDTH, np.int64), np.ones(slots.shape, np.float32), np.zeros(WIDTH))


@leaf_kernel
def _bin(count: float) -> int:
    return int(np.log2(2 * count + 1) + 0.5) if count < 100 else 9


@leaf_kernel
def _features(words: _Words, found: Candidates, word: int, place: int, own: int, hide: bool, out: Scratch) -> int:
    """Write a candidate's features. `own` is 1 if this word is among those counted for it."""
    at = (words.forms[word], place)
    form, pos, tag, capitals, s1, s2, s3, start, before, after, pos_before, pos_after = words.context[word]
    edit, lemma, casing, prior = (
        words.edits[found.edit[at]],
        found.lemma[at],
        found.casing[at],
        found.prior[at],
    )
    folded, exact = (0.0, 0.0) if hide else (found.folded[at] - own, found.exact[at] - own)
    forms, sureness = _bin(found.lemma_forms[at]), int(max(prior, -12))
    ending, witness = words.lemma_endings[found.edit[at]], words.witnesses[found.witness[at]]
    is_new = folded == 0
    keys = (
        mix(0, is_new), mix(mix(1, _bin(folded)), exact > 0), mix(mix(2, _bin(exact)), capitals),
        mix(mix(3, forms), is_new), mix(mix(4, _bin(found.lemma_words[at])), is_new),
        mix(mix(mix(5, sureness), forms > 0), is_new), mix(mix(mix(6, pos), witness[0]), is_new),
        mix(mix(mix(7, casing), capitals), pos), mix(mix(mix(mix(8, casing), capitals), pos_before), forms > 0),
        mix(9, edit), mix(mix(10, edit), pos), mix(mix(11, edit), tag), mix(mix(12, edit), s2),
        mix(mix(13, edit), s3), mix(mix(14, edit), start), mix(mix(15, edit), witness[0]),
        mix(mix(16, ending), pos), mix(mix(mix(17, ending), s1), tag), mix(mix(18, edit), forms > 0),
        mix(mix(19, edit), pos_before), mix(mix(20, edit), pos_after),
    )  # fmt: skip
    slots, n = out.slots[place], 0
    for key in keys:
        slots[n] = key
        n += 1
    out.values[place, 0] = prior / 3
    for part in words.parts[words.tags[word], 1:]:
        if part:
            slots[n] = mix(mix(21, edit), part)
            n += 1
            for other in witness:
                if other == part:
                    slots[n] = mix(mix(22, part), is_new)
                    n += 1
    listed = found.listed[at]
    if listed > 0:
        for kind, key in enumerate((np.int64(0), pos, np.int64(forms > 0), edit)):
            slots[n] = mix(mix(mix(24 + kind, listed), key), is_new)
            n += 1
    if forms > 0 or folded > 0:
        slots[n] = mix(mix(23, lemma), pos)
        n += 1
    if folded > 0:
        pair = mix(lemma, form)
        for kind, key in enumerate((np.int64(0), tag, pos, before, after, pos_before, pos_after, capitals)):
            slots[n] = mix(mix(pair, kind), key)
            n += 1
    return n


@leaf_kernel
def score(words: _Words, found: Candidates, word: int, gold: int, hide: bool, table: Array, out: Scratch) -> None:
    """Score a word's candidates. Those that nothing but this word attests are closed."""
    form = words.forms[word]
    for place in range(WIDTH):
        own = int(place == gold)
        out.sizes[place], out.scores[place] = 0, -np.inf
        is_seen = not hide and found.folded[form, place] > own
        if found.lemma[form, place] != 0 and (is_seen or found.edit_forms[form, place] > 0):
            out.sizes[place] = _features(words, found, word, place, own, hide, out)
            total = found.prior[form, place] / 2 + SEEN_BONUS * is_seen + LISTED_BONUS * found.listed[form, place]
            for i in range(out.sizes[place]):
                out.slots[place, i] &= len(table) - 1
                total += out.values[place, i] * table[out.slots[place, i], 0]
            out.scores[place] = total


@leaf_kernel
def _rank(words: _Words, found: Candidates, table: Array, out: Scratch, probabilities: Array) -> None:
    for word in range(len(probabilities)):
        score(words, found, word, WIDTH, False, table, out)
        total = log_sum_exp(out.scores)
        for place in range(WIDTH):
            probabilities[word, place] = np.exp(out.scores[place] - total) if out.sizes[place] else 0


@leaf_kernel
def learn(words: _Words, found: Candidates, gold: Array, order: Array, hide: Array, table: Array, out: Scratch) -> None:
    """One pass of AdaGrad. The table holds each weight beside its sum of squared gradients."""
    for step, word in enumerate(order):
        score(words, found, word, gold[word], hide[step], table, out)
        if not out.sizes[gold[word]]:
            continue
        total = log_sum_exp(out.scores)
        for place in range(WIDTH):
            error = (place == gold[word]) - np.exp(out.scores[place] - total)
            if abs(error) > 1e-3:
                for i in range(out.sizes[place]):
                    slot, gradient = out.slots[place, i], error * out.values[place, i]
                    table[slot, 1] += gradient * gradient
                    table[slot, 0] += RATE * gradient / np.sqrt(table[slot, 1] + 0.1)
