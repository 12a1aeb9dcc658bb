"""A form's candidate lemmas, with what the training data says of each (after Müller et al. 2015).

A ranker that learns from these must meet training words as it will meet new ones. So everything
said of a form's candidates leaves that form out, except the counts of the form itself.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evalkit.candidates.edits import IDENTITY, Edit, best_casing, casings, edit_tree
from evalkit.candidates.search import WIDTH, Evidence, contexts_of, cues_of, search
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest, top_k
from evalkit.corpora.shapes import capitalisation
from evalkit.corpora.tags import parts_of
from evalkit.resources.lexicon import Lexicon
from evalkit.support.arrays import Array, offsets_of, ranges
from evalkit.support.hashing import Counts, HashTable, Strings, combine, keys_of

SEEN_BONUS = 4.0
"""What a ranker gives a form's own lemmas before it has learned anything."""
LISTED_BONUS = 1.0
_WORTH_THREADS = 1000  # forms
_GIVEN = "given"
_MOST_GIVEN, _GIVEN_PRIOR = 2, -8.0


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
    """The tag of the most frequent of those, as an index into `Attested.tags`; past its end if none."""
    folded: Array
    """How often this form, in any letter case, has this lemma."""
    exact: Array
    """How often exactly this form has this lemma."""
    listed: Array
    """By a lexicon: 3 for the form's likeliest lemma, 2 for its others, 1 for a lemma of other forms, else 0."""


@dataclass(frozen=True)
class Attested:
    """What the training data says of edits and lemmas."""

    edits: list[str]
    """The last stands for a lemma that only a lexicon gives."""
    tags: list[str]
    evidence: Evidence
    exact: Counts
    lemma_words: Counts
    witnesses: Array
    """For each row of `lemma_words`: the key and the tag of its two most frequent forms."""

    @classmethod
    def of(cls, corpus: Corpus) -> "Attested":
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
        contexts = contexts_of(lower.vocabulary)[lower.codes[spelled[distinct]]]
        with_edit = combine(contexts, edits.codes[1:][distinct, None])

        pairs = np.unique(folded_keys, return_index=True)[1]
        parsed = [Edit.from_label(label) for label in edits.vocabulary]
        cues, cue_of = np.unique(cues_of(parsed), return_inverse=True)
        folded, lemma_words = Counts.of(folded_keys), Counts.of(lemma_keys)
        # Capitals that training never showed are lower-cased, and a casing that no lemma has is never tried.
        casing_counts += np.append(1, 0.01 * casing_counts[:, 1:].any(0))
        evidence = Evidence(
            Strings.of([pattern for edit in parsed for pattern in edit[:4]]),
            np.array([edit.has_stem for edit in parsed]),
            np.bincount(edits.codes[1:][distinct], minlength=len(parsed)) / len(distinct),
            HashTable.of(cues),
            np.argsort(cue_of, kind="stable"),
            offsets_of(np.bincount(cue_of, minlength=len(cues) + 1)),
            Counts.of(np.concatenate([contexts[contexts != 0], with_edit[contexts != 0]])),
            casing_counts / casing_counts.sum(1, keepdims=True),
            Counts.of(lemma_keys[pairs]),
            folded,
        )
        rows = lemma_words.table.rows(lemma_keys[pairs])
        facts = np.stack([lower_keys[pairs], tags.codes[pairs]], 1)
        order = np.lexsort((pairs, -folded.get(folded_keys[pairs]), rows))
        witnesses = _first_two(rows[order], facts[order], len(tags.vocabulary))
        exact = Counts.of(exact_keys)
        return cls([*edits.vocabulary, _GIVEN], list(tags.vocabulary), evidence, exact, lemma_words, witnesses)

    def candidates(self, forms: tuple[str, ...], lexicon: Lexicon | None = None, threads: int = 1) -> Candidates:
        if threads == 1 or lexicon or len(forms) < _WORTH_THREADS:
            return self._candidates(forms, lexicon)
        size = -(-len(forms) // threads)
        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(self._candidates, (forms[start : start + size] for start in range(0, len(forms), size)))
            return Candidates(*map(np.concatenate, zip(*parts, strict=True)))

    def _candidates(self, forms: tuple[str, ...], lexicon: Lexicon | None = None) -> Candidates:
        lower = [form.lower() for form in forms]
        lower_keys = keys_of(lower)
        spellings = Strings.of([spelling for form in forms for spelling in casings(form)])
        capitals = np.array([capitalisation(form) for form in forms], np.int64)
        lemma, edit, casing, prior, edit_forms = search(
            self.evidence, spellings, contexts_of(lower), lower_keys, capitals
        )
        listed = np.zeros(lemma.shape, np.int8)
        if lexicon and lexicon.headwords:
            self._consult(lexicon, forms, lemma, edit, casing, listed)
            is_given = edit == len(self.edits) - 1
            prior[is_given], edit_forms[is_given] = _GIVEN_PRIOR, 1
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
            listed=listed,
        )  # fmt: skip

    def _consult(
        self, lexicon: Lexicon, forms: tuple[str, ...], lemma: Array, edit: Array, casing: Array, listed: Array
    ) -> None:
        """Mark the candidates that the lexicon has. Its lemmas that no edit gives take the last places."""
        for row, (form, own) in enumerate(zip(forms, lexicon.lemmas_of(forms), strict=True)):
            places, wanted = range(np.count_nonzero(lemma[row])), lexicon.plain(list(own))
            found = lexicon.plain([self._apply(form, edit[row, place], casing[row, place]) for place in places])
            for place, plain in enumerate(found):
                listed[row, place] = 2 + (plain == wanted[0]) if plain in wanted else plain in lexicon.headwords
            for rank, (given, plain) in enumerate(zip([*own][:_MOST_GIVEN], wanted, strict=False)):
                if plain not in found:
                    at = row, WIDTH - 1 - rank
                    lemma[at], edit[at], casing[at] = keys_of([given])[0], len(self.edits) - 1, 0
                    listed[at] = 3 - rank

    def guesses(self, forms: Column, found: Candidates, probabilities: Array, lexicon: Lexicon | None) -> NBest:
        """The likeliest lemmas of each word, given the chance of each of its form's candidates."""
        places, probabilities = top_k(probabilities)
        chosen, codes = np.unique(forms.codes[:, None].astype(np.int64) * WIDTH + places, return_inverse=True)
        given = list(lexicon.lemmas_of(forms.vocabulary)) if lexicon else []
        lemmas = [
            [*given[at // WIDTH]][WIDTH - 1 - at % WIDTH]
            if self.edits[edit] == _GIVEN
            else self._apply(forms.vocabulary[at // WIDTH], edit, casing)
            for at, edit, casing in zip(
                chosen.tolist(), found.edit.ravel()[chosen].tolist(), found.casing.ravel()[chosen].tolist(), strict=True
            )
        ]
        return NBest.coded(codes, probabilities, lemmas)

    def _apply(self, form: str, edit: int, casing: int) -> str:
        spelling = casings(form)[casing]
        return self._parsed[edit].apply(spelling) or spelling

    @cached_property
    def _parsed(self) -> list[Edit]:
        return [Edit.from_label(label) for label in self.edits[:-1]]


def gold_places(corpus: Corpus, candidates: Candidates) -> Array:
    """Where each word's gold lemma stands among its candidates; `WIDTH` if it is missing or not there."""
    lemmas = corpus.get("lemma")
    is_gold = candidates.lemma[corpus.forms.codes] == keys_of(lemmas.vocabulary)[lemmas.codes, None]
    return np.where(is_gold.any(1) & lemmas.annotated, is_gold.argmax(1), WIDTH)


def part_keys(tags: Sequence[str], most: int) -> Array:
    """The keys of each tag's first parts, POS first, and a last row of zeros for no tag."""
    keys = np.zeros((len(tags) + 1, most), np.int64)
    for row, tag in zip(keys, tags, strict=False):
        parts = list(parts_of(tag).values())[:most]
        row[: len(parts)] = keys_of(parts)
    return keys


def _first_two(groups: Array, rows: Array, filler: int) -> Array:
    """The first two rows of each group, which are sorted, and then a group of fillers."""
    sizes = np.bincount(groups)
    rank = ranges(np.zeros_like(sizes), sizes)
    first = np.full((len(sizes) + 1, 2, rows.shape[1]), filler, np.int64)
    first[groups[rank < 2], rank[rank < 2]] = rows[rank < 2]
    return first
