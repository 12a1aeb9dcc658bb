"""A form's candidate lemmas, with what the training data says of each (after Müller et al. 2015).

A ranker that learns from these must meet training words as it will meet new ones. So everything
said of a form's candidates leaves that form out, except the counts of the form itself.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import Array, Column, Corpus, offsets_of, ranges
from evalkit.corpora.edits import ANY, IDENTITY, Edit, best_casing, casings, edit_tree
from evalkit.corpora.shapes import capitalisation
from evalkit.hashing import (
    Counts,
    Key,
    Strings,
    Table,
    affix_keys,
    combine,
    count_of,
    keys_of,
    leaf_kernel,
    mix,
    string_at,
)

WIDTH = 16
"""The most candidates kept for a form."""
SEEN_BONUS = 4.0
"""What a ranker gives a form's own lemmas before it has learned anything."""
_SUFFIX = 6  # the longest suffix that informs the prior
_ALWAYS = 1  # the cue of edits that ask for no character at either end
_LEAST = 5e-5  # an edit and casing rarer than this are tried only where they give a known lemma
_BACK_OFF = 2.0  # the weight of a shorter suffix's estimate, in forms
_SEEN_LEMMA_BONUS, _SEEN_PAIR_BONUS = 4.0, 100.0  # added to the log prior, for pruning only


class Candidates(NamedTuple):
    """A row of `WIDTH` places for each form, best first. An empty place has the lemma key 0."""

    lemma: Array
    """The lemma's key."""
    edit: Array
    casing: Array
    prior: Array
    """The log probability of the edit given the form's suffixes, and of the casing given its capitals."""
    edit_forms: Array
    """How many other forms take this edit."""
    lemma_forms: Array
    """How many other forms have this lemma."""
    lemma_words: Array
    """How often those occur."""
    witness: Array
    """The tag of the most frequent of those, as an index into `Lexicon.tags`; past its end if none."""
    folded: Array
    """How often this form, in any letter case, has this lemma."""
    exact: Array
    """How often exactly this form has this lemma."""


class _Evidence(NamedTuple):
    """What the kernel reads. A pair is a distinct lower-cased form with a lemma."""

    patterns: Strings
    """Four strings for each edit."""
    has_stem: Array
    edit_shares: Array
    """The share of the pairs that take each edit."""
    cues: Table
    """The suffixes, or failing that the first characters, that edits ask for."""
    by_cue: Array
    cue_offsets: Array
    suffixes: Counts
    """Pairs with a suffix, and with a suffix and an edit. A whole form counts as a suffix too."""
    casings: Array
    lemma_forms: Counts
    folded: Counts


@dataclass(frozen=True)
class Lexicon:
    edits: list[str]
    tags: list[str]
    evidence: _Evidence
    exact: Counts
    lemma_words: Counts
    witnesses: Array
    """For each row of `lemma_words`: the key and the tag of its two most frequent forms."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Lexicon":
        corpus = corpus.without_gaps("lemma")
        forms, lemmas, lower = corpus.forms, corpus["lemma"], corpus.forms.map(str.lower)
        tags = corpus.get("joint" if "joint" in corpus else "pos")
        lemma_keys = keys_of(lemmas.vocabulary)[lemmas.codes]
        lower_keys = keys_of(lower.vocabulary)[lower.codes]
        exact_keys = combine(keys_of(forms.vocabulary)[forms.codes], lemma_keys)
        folded_keys = combine(lower_keys, lemma_keys)

        spelled = np.unique(exact_keys, return_index=True)[1]
        labels, casing_counts = [IDENTITY.label], np.zeros((4, 3))
        for word in spelled.tolist():
            form, lemma = forms[word], lemmas[word]
            casing = best_casing(form, lemma)
            casing_counts[capitalisation(form), casing] += 1
            labels.append(edit_tree(casings(form)[casing], lemma).label)
        edits = Column.of(labels)
        distinct = np.unique(combine(lower_keys[spelled], edits.codes[1:]), return_index=True)[1]
        contexts = _contexts(lower.vocabulary)[lower.codes[spelled[distinct]]]
        with_edit = combine(contexts, edits.codes[1:][distinct, None])

        pairs = np.unique(folded_keys, return_index=True)[1]
        parsed = [Edit.from_label(label) for label in edits.vocabulary]
        cues, cue_of = np.unique(_cues_of(parsed), return_inverse=True)
        folded, lemma_words = Counts.of(folded_keys), Counts.of(lemma_keys)
        # Capitals that training never showed are lower-cased, as most forms are.
        casing_counts += [1, 0.01, 0.01]
        evidence = _Evidence(
            Strings.of([pattern for edit in parsed for pattern in edit[:4]]),
            np.array([edit.has_stem for edit in parsed]),
            np.bincount(edits.codes[1:][distinct], minlength=len(parsed)) / len(distinct),
            Table.of(cues),
            np.argsort(cue_of, kind="stable"),
            offsets_of(np.bincount(cue_of, minlength=len(cues) + 1)),
            Counts.of(np.concatenate([contexts[contexts != 0], with_edit[contexts != 0]])),
            casing_counts / casing_counts.sum(1, keepdims=True),
            Counts.of(lemma_keys[pairs]),
            folded,
        )
        rows = lemma_words.table.rows(lemma_keys[pairs])
        order = np.lexsort((pairs, -folded.get(folded_keys[pairs]), rows))
        rank = ranges(np.zeros(lemma_words.table.size, np.int64), np.bincount(rows))
        top, rank = order[rank < 2], rank[rank < 2]
        witnesses = np.full((lemma_words.table.size + 1, 2, 2), len(tags.vocabulary), np.int64)
        witnesses[rows[top], rank] = np.stack([lower_keys[pairs[top]], tags.codes[pairs[top]]], 1)
        exact = Counts.of(exact_keys)
        return cls(list(edits.vocabulary), list(tags.vocabulary), evidence, exact, lemma_words, witnesses)

    def candidates(self, forms: tuple[str, ...]) -> Candidates:
        lower = [form.lower() for form in forms]
        lower_keys = keys_of(lower)
        spellings = Strings.of([spelling for form in forms for spelling in casings(form)])
        capitals = np.array([capitalisation(form) for form in forms], np.int64)
        lemma, edit, casing, prior, edit_forms = _search(
            self.evidence, spellings, _contexts(lower), lower_keys, capitals
        )
        folded = self.evidence.folded.get(combine(lower_keys[:, None], lemma))
        witnesses = self.witnesses[self.lemma_words.table.rows(lemma)]
        is_own = witnesses[..., 0, 0] == lower_keys[:, None]
        return Candidates(
            lemma, edit, casing, prior, edit_forms,
            lemma_forms=self.evidence.lemma_forms.get(lemma) - (folded > 0),
            lemma_words=self.lemma_words.get(lemma) - folded,
            witness=np.where(is_own, witnesses[..., 1, 1], witnesses[..., 0, 1]),
            folded=folded,
            exact=self.exact.get(combine(keys_of(forms)[:, None], lemma)),
        )  # fmt: skip

    def spell(self, forms: Column, candidates: Candidates, choices: Array) -> Column:
        """The lemma of each word, given the place chosen among its form's candidates."""
        chosen, codes = np.unique(forms.codes.astype(np.int64) * WIDTH + choices, return_inverse=True)
        lemmas = []
        for form, edit, casing in zip(
            (chosen // WIDTH).tolist(),
            candidates.edit.ravel()[chosen].tolist(),
            candidates.casing.ravel()[chosen].tolist(),
            strict=True,
        ):
            spelling = casings(forms.vocabulary[form])[casing]
            lemmas.append(Edit.from_label(self.edits[edit]).apply(spelling) or spelling)
        return Column.coded(codes, lemmas)


def gold_places(corpus: Corpus, candidates: Candidates) -> Array:
    """Where each word's gold lemma stands among its candidates; `WIDTH` if it is missing or not there."""
    lemmas = corpus.get("lemma")
    is_gold = candidates.lemma[corpus.forms.codes] == keys_of(lemmas.vocabulary)[lemmas.codes, None]
    return np.where(is_gold.any(1) & lemmas.annotated, is_gold.argmax(1), WIDTH)


def _contexts(lower: list[str] | tuple[str, ...]) -> Array:
    """For each form, the keys of its suffixes from the empty one up (0 if too short), then its own."""
    suffixes = affix_keys(Strings.of(lower), _SUFFIX, True)
    return np.column_stack([np.ones(len(lower), np.int64), suffixes, keys_of(lower)])


def _cues_of(edits: list[Edit]) -> Array:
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
def _scan(
    evidence: _Evidence, spellings: Strings, contexts: Array, lower_keys: Array, capitals: Array,
    lemmas: Array, edits: Array, casing_of: Array, priors: Array, edit_forms: Array, scores: Array,
    cues: Array, totals: Array,
) -> None:  # fmt: skip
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


def _search(
    evidence: _Evidence, spellings: Strings, contexts: Array, lower_keys: Array, capitals: Array
) -> list[Array]:
    """Try on each spelling the edits whose cue it has, and keep the best."""
    always = np.full(3 * len(contexts), _ALWAYS)
    keys = np.column_stack([always, affix_keys(spellings, 1, False), affix_keys(spellings, _SUFFIX, True)])
    cues = evidence.cues.rows(keys).reshape(len(contexts), 3, -1)
    cues[capitals <= 1, 2] = evidence.cues.size  # the third casing repeats one of the first two
    size = (len(contexts), WIDTH)
    found = [np.zeros(size, kind) for kind in (np.int64, np.int32, np.int8, np.float32, np.float32)]
    scores = np.full(size, -np.inf, np.float32)
    _scan(evidence, spellings, contexts, lower_keys, capitals, *found, scores, cues, np.empty(_SUFFIX + 1))  # type: ignore[call-arg]
    order = np.argsort(-scores, 1, kind="stable")
    return [np.take_along_axis(array, order, 1) for array in found]
