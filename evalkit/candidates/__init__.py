"""A form's candidate lemmas, with what the training data says of each (after Müller et al. 2015).

A ranker that learns from these must meet training words as it will meet new ones. So everything
said of a form's candidates leaves that form out, except the counts of the form itself.
"""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evalkit.candidates.edits import IDENTITY, N_CAPITALISATIONS, N_CASINGS, Edit, best_casing, casings, edit_tree
from evalkit.candidates.search import (
    EDIT_OFFSET,
    MAX_CANDIDATES,
    Evidence,
    Hits,
    contexts_of,
    cues_of,
    search,
    signatures_of,
    spell,
)
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest, top_k
from evalkit.corpora.shapes import capitalisation
from evalkit.corpora.tags import parts_of
from evalkit.support.arrays import Array, offsets_of, ranges
from evalkit.support.form_cache import FormCache
from evalkit.support.hashing import Counts, HashTable, Strings, combine, keys_of, number

if TYPE_CHECKING:
    from evalkit.resources.lexicon import Lexicon

SEEN_BONUS = 4.0
"""What a ranker gives the lemmas seen with a form before it has learned anything."""
LISTED_BONUS = 1.0
"""Likewise for each step of `Candidates.listed`."""
MAX_PARTS = 8
"""So many parts of a tag serve as features."""
_MIN_FORMS_FOR_THREADS = 1000
_MAX_CACHED_BYTES = 2**27  # 150,000 forms
_GIVEN = "given"  # the edit of a lemma that only a lexicon gives
_MAX_GIVEN = 2
_GIVEN_PRIOR = -8.0
_UNLISTED, _HEADWORD, _LISTED, _LIKELIEST = range(4)  # the values of `Candidates.listed`
_FORM, _TAG = range(2)  # the last axis of `Attested.witnesses`


class Candidates(NamedTuple):
    """A row of `MAX_CANDIDATES` slots for each form, best first. An empty slot has the lemma key 0."""

    lemma: Array
    """The lemma's key."""
    edit: Array
    """An index into `Attested.edits`."""
    casing: Array
    """Which of the form's `casings` the edit is applied to."""
    prior: Array
    """The log probability of the edit given the form's suffixes, and of the casing given its capitals."""
    edit_forms: Array
    """How many other forms take this edit."""
    lemma_forms: Array
    """How many other forms have this lemma."""
    lemma_words: Array
    """How often those occur."""
    witness: Array
    """The tag of the most frequent of those, as an index into `Attested.tags`; past its end if none."""
    folded: Array
    """How often this form, in any letter case, has this lemma."""
    exact: Array
    """How often exactly this form has this lemma."""
    listed: Array
    """By a lexicon: 3 for the form's likeliest lemma, 2 for its others, 1 for a lemma of other forms, else 0."""


class Searched(NamedTuple):
    """What the search has found for some forms."""

    forms: HashTable
    hits: Hits


_FIELD_TYPES = ("i8", "i4", "i1", "f4", "f4", "f4", "f4", "i8", "f4", "f4", "i1")
_PACKED = np.dtype([(name, kind, MAX_CANDIDATES) for name, kind in zip(Candidates._fields, _FIELD_TYPES, strict=True)])
"""One form's row of all the fields of `Candidates`."""


@dataclass(frozen=True)
class Attested:
    """What the training data says of edits and lemmas."""

    edits: list[str]
    """The last stands for a lemma that only a lexicon gives."""
    tags: list[str]
    evidence: Evidence
    exact: Counts
    """How often each form, in its exact letter case, has each lemma."""
    lemma_words: Counts
    """How often each lemma occurs."""
    witnesses: Array
    """For each row of `lemma_words`: the key and the tag of its two most frequent forms."""
    searched: Searched | None = None
    """For the training forms, which are most of any text's."""

    @classmethod
    def of(cls, corpus: Corpus) -> Attested:
        """Count the edits and lemmas of the words that have a lemma."""
        corpus = corpus.without_gaps("lemma")
        forms, lemmas = corpus.forms, corpus["lemma"]
        lower = forms.map(str.lower)
        tags = corpus.get("joint" if "joint" in corpus else "pos")
        lemma_keys = keys_of(lemmas.vocabulary)[lemmas.codes]
        lower_keys = keys_of(lower.vocabulary)[lower.codes]
        exact_keys = combine(keys_of(forms.vocabulary)[forms.codes], lemma_keys)
        folded_keys = combine(lower_keys, lemma_keys)

        # The edit of each distinct form and lemma, counted once for each lower-cased form.
        spelled = np.unique(exact_keys, return_index=True)[1]
        labels = [IDENTITY.label]
        casing_counts = np.zeros((N_CAPITALISATIONS, N_CASINGS))
        for word in spelled.tolist():
            form, lemma = forms[word], lemmas[word]
            casing = best_casing(form, lemma)
            casing_counts[capitalisation(form), casing] += 1
            labels.append(edit_tree(casings(form)[casing], lemma).label)
        edits = Column.of(labels)
        distinct = np.unique(combine(lower_keys[spelled], edits.codes[1:]), return_index=True)[1]
        contexts = contexts_of(lower.vocabulary)[lower.codes[spelled[distinct]]]
        with_edit = combine(contexts, edits.codes[1:][distinct, None] + EDIT_OFFSET)

        pairs = np.unique(folded_keys, return_index=True)[1]  # a word for each lower-cased form and lemma
        parsed = [Edit.from_label(label) for label in edits.vocabulary]
        cues, cue_of = np.unique(cues_of(parsed), return_inverse=True)
        folded, lemma_words = Counts.of(folded_keys), Counts.of(lemma_keys)
        # Capitals that training never showed are lower-cased, and a casing that no lemma has is never tried.
        casing_counts += np.append(1, 0.01 * casing_counts[:, 1:].any(0))
        evidence = Evidence(
            patterns=Strings.of([pattern for edit in parsed for pattern in edit.patterns]),
            has_stem=np.array([edit.has_stem for edit in parsed]),
            edit_shares=np.bincount(edits.codes[1:][distinct], minlength=len(parsed)) / len(distinct),
            cues=HashTable.of(cues),
            by_cue=np.argsort(cue_of, kind="stable"),
            cue_offsets=offsets_of(np.bincount(cue_of, minlength=len(cues) + 1)),
            suffixes=Counts.of(np.concatenate([contexts[contexts != 0], with_edit[contexts != 0]])),
            casings=casing_counts / casing_counts.sum(1, keepdims=True),
            lemma_forms=Counts.of(lemma_keys[pairs]),
            folded=folded,
            edit_offset=EDIT_OFFSET,
        )
        rows = lemma_words.table.rows(lemma_keys[pairs])
        facts = np.stack([lower_keys[pairs], tags.codes[pairs]], 1)
        order = np.lexsort((pairs, -folded.get(folded_keys[pairs]), rows))
        witnesses = _first_two(rows[order], facts[order], len(tags.vocabulary))
        exact = Counts.of(exact_keys)
        attested = cls([*edits.vocabulary, _GIVEN], list(tags.vocabulary), evidence, exact, lemma_words, witnesses)
        searched = Searched(HashTable.of(keys_of(forms.vocabulary)), attested._search(forms.vocabulary))
        return replace(attested, searched=searched)

    def candidates(self, forms: tuple[str, ...], lexicon: Lexicon | None = None, threads: int = 1) -> Candidates:
        """The candidate lemmas of each of these forms, by the edits and by the lexicon if there is one."""
        cache, _ = self._caches.setdefault(id(lexicon), (FormCache(_PACKED, _MAX_CACHED_BYTES), lexicon))
        rows = cache.rows(forms, partial(self._in_threads, lexicon=lexicon, threads=threads))
        return Candidates(*(rows[name][:, 0].copy() for name in Candidates._fields))

    def _in_threads(self, forms: tuple[str, ...], lexicon: Lexicon | None, threads: int) -> Array:
        if threads == 1 or lexicon or len(forms) < _MIN_FORMS_FOR_THREADS:
            return self._packed_candidates(forms, lexicon)
        size = -(-len(forms) // threads)
        with ThreadPoolExecutor(threads) as pool:
            parts = (forms[start : start + size] for start in range(0, len(forms), size))
            return np.concatenate(list(pool.map(self._packed_candidates, parts)))

    def _packed_candidates(self, forms: tuple[str, ...], lexicon: Lexicon | None = None) -> Array:
        keys, lower_keys = keys_of(forms), keys_of([form.lower() for form in forms])
        lemma, edit, casing, prior, edit_forms = self._hits(forms, keys)
        listed = np.zeros(lemma.shape, np.int8)
        if lexicon and lexicon.headwords:
            self._add_lexicon(lexicon, forms, lemma, edit, casing, listed)
            is_given = edit == len(self.edits) - 1
            prior[is_given], edit_forms[is_given] = _GIVEN_PRIOR, 1
        folded = self.evidence.folded.get(combine(lower_keys[:, None], lemma))
        rows = self.lemma_words.table.rows(lemma)
        most_frequent, runner_up = self.witnesses[:, 0], self.witnesses[:, 1]
        is_this_form = most_frequent[rows, _FORM] == lower_keys[:, None]
        found = Candidates(
            lemma, edit, casing, prior, edit_forms,
            lemma_forms=self.evidence.lemma_forms.get(lemma) - (folded > 0),
            lemma_words=self.lemma_words.values[rows] - folded,
            witness=np.where(is_this_form, runner_up[rows, _TAG], most_frequent[rows, _TAG]),
            folded=folded,
            exact=self.exact.get(combine(keys[:, None], lemma)),
            listed=listed,
        )  # fmt: skip
        packed = np.empty((len(forms), 1), _PACKED)
        for name, values in zip(Candidates._fields, found, strict=True):
            packed[name][:, 0] = values
        return packed

    def _hits(self, forms: tuple[str, ...], keys: Array) -> Hits:
        if self.searched is None:
            return self._search(forms)
        rows = self.searched.forms.rows(keys)
        hits = Hits(*(array.take(rows, 0, mode="clip") for array in self.searched.hits))
        if new := np.flatnonzero(rows == self.searched.forms.size).tolist():
            for array, found in zip(hits, self._search(tuple(forms[row] for row in new)), strict=True):
                array[new] = found
        return hits

    def _search(self, forms: tuple[str, ...]) -> Hits:
        lower = [form.lower() for form in forms]
        capitals = np.array([capitalisation(form) for form in forms], np.int64)
        return search(self.evidence, self._signatures, _spellings(forms), contexts_of(lower), keys_of(lower), capitals)

    def _add_lexicon(
        self, lexicon: Lexicon, forms: tuple[str, ...], lemma: Array, edit: Array, casing: Array, listed: Array
    ) -> None:
        """Mark the candidates that the lexicon has. Its lemmas that no edit gives take the last slots."""
        rows, slots = lemma.nonzero()
        spelled = iter(lexicon.as_headwords(self._spell(forms, rows, edit[rows, slots], casing[rows, slots])))
        for row, entries in enumerate(lexicon.lemmas_of(forms)):
            wanted = lexicon.as_headwords(list(entries))
            found = list(islice(spelled, int(np.count_nonzero(lemma[row]))))
            for slot, plain in enumerate(found):
                if plain in wanted:
                    listed[row, slot] = _LIKELIEST if plain == wanted[0] else _LISTED
                else:
                    listed[row, slot] = _HEADWORD if plain in lexicon.headwords else _UNLISTED
            for rank, (given, plain) in enumerate(zip([*entries][:_MAX_GIVEN], wanted, strict=False)):
                if plain not in found:
                    at = row, MAX_CANDIDATES - 1 - rank
                    lemma[at] = keys_of([given])[0]
                    edit[at] = len(self.edits) - 1
                    casing[at] = 0
                    listed[at] = _LIKELIEST if rank == 0 else _LISTED

    def nbest(self, forms: Column, found: Candidates, probabilities: Array, lexicon: Lexicon | None) -> NBest:
        """The n-best lemmas of each word, given the probability of each of its form's candidates."""
        slots, probabilities = top_k(probabilities)
        cells, codes = number(forms.codes[:, None].astype(np.int64) * MAX_CANDIDATES + slots)
        rows, slots = np.divmod(cells.keys, MAX_CANDIDATES)
        edits = found.edit.take(cells.keys)
        is_given = edits == len(self.edits) - 1
        lemmas = self._spell(forms.vocabulary, rows, np.where(is_given, 0, edits), found.casing.take(cells.keys))
        if lexicon:
            given = np.flatnonzero(is_given)
            listed = lexicon.lemmas_of([forms.vocabulary[row] for row in rows[given]])
            for cell, entries in zip(given, listed, strict=True):
                lemmas[cell] = [*entries][MAX_CANDIDATES - 1 - slots[cell]]
        values = Column.of(lemmas)  # the cells are in order of occurrence, and so then are these
        return NBest(Column(values.codes.take(codes), values.vocabulary), probabilities.astype(np.float32))

    def _spell(self, forms: tuple[str, ...], rows: Array, edits: Array, casing: Array) -> list[str]:
        """The lemmas that these edits make of the forms in these rows."""
        return spell(self.evidence, _spellings(forms), N_CASINGS * rows + casing, edits)

    @cached_property
    def edit_keys(self) -> Array:
        return keys_of(self.edits)

    @cached_property
    def tag_part_keys(self) -> Array:
        """The `part_keys` of its tags."""
        return part_keys(self.tags, MAX_PARTS)

    @cached_property
    def _signatures(self) -> Array:
        return signatures_of(self.evidence.patterns, self.evidence.by_cue)

    @cached_property
    def _caches(self) -> dict[int, tuple[FormCache, Lexicon | None]]:
        """By the `id` of a lexicon, which is kept so that no other gets that."""
        return {}


def gold_indices(corpus: Corpus, candidates: Candidates) -> Array:
    """Where each word's gold lemma stands among its candidates; `MAX_CANDIDATES` if it is missing or not there."""
    lemmas = corpus.get("lemma")
    is_gold = candidates.lemma[corpus.forms.codes] == keys_of(lemmas.vocabulary)[lemmas.codes, None]
    return np.where(is_gold.any(1) & lemmas.annotated, is_gold.argmax(1), MAX_CANDIDATES)


def part_keys(tags: Sequence[str], max_parts: int) -> Array:
    """The keys of each tag's first parts, POS first, and a last row of zeros for no tag."""
    parts = [list(parts_of(tag).values())[:max_parts] for tag in tags]
    is_used = np.arange(max_parts) < np.array([*map(len, parts), 0])[:, None]
    keys = np.zeros(is_used.shape, np.int64)
    keys[is_used] = keys_of(list(chain.from_iterable(parts)))
    return keys


def _spellings(forms: tuple[str, ...]) -> Strings:
    return Strings.of(list(chain.from_iterable(map(casings, forms))))


def _first_two(groups: Array, rows: Array, filler: int) -> Array:
    """The first two rows of each group, which are sorted, and then a group of fillers."""
    sizes = np.bincount(groups)
    rank = ranges(np.zeros_like(sizes), sizes)
    first = np.full((len(sizes) + 1, 2, rows.shape[1]), filler, np.int64)
    first[groups[rank < 2], rank[rank < 2]] = rows[rank < 2]
    return first
