"""A corpus as the network's input. Whatever depends on the form alone is computed once per type."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from evalkit.candidates import WIDTH, gold_places
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.tags import POS
from evalkit.lemmatag.hints import Hints
from evalkit.lemmatag.ragged import Ragged
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.vocabulary import BEGIN, END, UNKNOWN, Vocabulary, mark_keys, trait_keys, word_keys
from evalkit.support.arrays import Array, offsets_of, ranges

IGNORED = -100
"""The target of a word that is not annotated; torch's losses skip it."""
LONGEST_WORD = 64
"""Of a longer token, the network reads the two ends."""
_WINDOW = 250  # longer sentences are read in pieces


@dataclass
class Bags:
    """A set of table rows for each item, as `EmbeddingBag` takes it."""

    rows: Tensor
    offsets: Tensor


@dataclass
class Batch:
    positions: Array
    """The words, as indices into the corpus."""
    sentences: Ragged
    type_of: Tensor
    """Each word's place among the batch's distinct forms."""
    types: Array
    characters: Tensor
    spellings: Ragged
    words: Tensor
    marks: Bags
    listed: Bags | None
    pretrained: list[Tensor]
    """Vectors for each word."""
    text: Callable[[], list[list[str]]]
    traits: Bags | None
    evidence: Tensor | None
    """For each distinct form and candidate: whether it exists, and the figures of `Candidates`."""
    tags: Tensor
    components: Tensor
    places: Tensor
    """Where the gold lemma stands among the candidates."""
    lemmas: Tensor | None
    """The gold lemmas' characters, a row for each word."""


class Examples:
    def __init__(
        self, corpus: Corpus, settings: Settings, vocabulary: Vocabulary, hints: Hints, device: torch.device
    ) -> None:
        forms, attested, found = corpus.forms.vocabulary, hints.attested, hints.found
        self.corpus, self.hints, self.device = corpus, hints, device
        self.offsets = _windows(corpus.offsets)
        codes = vocabulary.character_codes()
        spelled = [[BEGIN, *(codes.get(c, UNKNOWN) for c in _ends(form)), END] for form in forms]
        self.characters = np.array([code for spelling in spelled for code in spelling])
        self.spelling_offsets = offsets_of([len(spelling) for spelling in spelled])
        self.words = vocabulary.words.rows(word_keys(forms, settings))
        self.marks = vocabulary.marks.rows(mark_keys(forms, settings, hints))
        self.listed = (
            vocabulary.listed.rows(hints.lexicon.marks(forms)) if hints.lexicon and vocabulary.listed else None
        )
        self.vocabulary = vocabulary
        self.tags, self.components = _tag_targets(corpus, vocabulary)
        self.traits = self.evidence = self.lemmas = None
        self.places = np.full(len(corpus), WIDTH)
        if attested and found and settings.lemma_head == "edits":
            self.traits = vocabulary.traits.rows(trait_keys(attested, found))
            counts = (found.edit_forms, found.lemma_forms, found.lemma_words, found.folded, found.exact)
            self.evidence = np.stack([found.lemma != 0, found.prior, found.listed, *counts], 2, dtype=np.float32)
            self.places = gold_places(corpus, found)
        elif "lemma" in corpus:
            self.lemmas = np.full((len(corpus["lemma"].vocabulary), LONGEST_WORD + 1), IGNORED, np.int32)
            for row, lemma in zip(self.lemmas, corpus["lemma"].vocabulary, strict=True):
                if 0 < len(lemma) <= LONGEST_WORD:
                    row[: len(lemma) + 1] = [*(codes.get(c, UNKNOWN) for c in lemma), END]

    def by_length(self, words: int, random: np.random.Generator | None = None) -> list[Array]:
        """Groups of sentences of similar length, with about so many words each; shuffled if `random`."""
        lengths = np.diff(self.offsets)
        noise = random.uniform(0.9, 1.1, len(lengths)) if random else 1
        order = np.argsort(lengths * noise, kind="stable")
        group = (np.cumsum(lengths[order]) - 1) // words
        groups = np.split(order, np.flatnonzero(np.diff(group)) + 1)
        return [groups[i] for i in random.permutation(len(groups))] if random else groups

    def shuffled(self, sentences: int, random: np.random.Generator) -> list[Array]:
        order = random.permutation(len(self.offsets) - 1)
        return np.split(order, range(sentences, len(order), sentences))

    def batches(self, groups: list[Array]) -> Iterator[Batch]:
        return (self._batch(sentences) for sentences in groups)

    def _batch(self, sentences: Array) -> Batch:
        lengths = self.offsets[sentences + 1] - self.offsets[sentences]
        positions = ranges(self.offsets[sentences], lengths)
        types, type_of = np.unique(self.corpus.forms.codes[positions], return_inverse=True)
        sizes = self.spelling_offsets[types + 1] - self.spelling_offsets[types]
        lemmas = None if self.lemmas is None else self.lemmas[self.corpus["lemma"].codes[positions]]
        listed = self.vocabulary.listed
        ready = (self.hints.vectors, types[type_of]), (self.hints.contextual, positions)
        return Batch(
            positions=positions,
            sentences=Ragged(lengths, self.device),
            type_of=self._tensor(type_of),
            types=types,
            characters=self._tensor(self.characters[ranges(self.spelling_offsets[types], sizes)]),
            spellings=Ragged(sizes, self.device),
            words=self._tensor(self.words[types]),
            marks=self._bags(self.marks[types], self.vocabulary.marks.size),
            listed=None if self.listed is None or not listed else self._bags(self.listed[types], listed.size),
            pretrained=[
                torch.from_numpy(vectors[rows]).to(self.device).float()
                for vectors, rows in ready
                if vectors is not None
            ],
            text=lambda: Corpus({"form": self.corpus.forms.take(positions)}, offsets_of(lengths)).sentences(),
            traits=None if self.traits is None else self._bags(self.traits[types], self.vocabulary.traits.size),
            evidence=None if self.evidence is None else torch.from_numpy(self.evidence[types]).to(self.device),
            tags=self._tensor(self.tags[positions]),
            components=self._tensor(self.components[positions]),
            places=self._tensor(self.places[positions]),
            lemmas=None if lemmas is None else torch.from_numpy(lemmas).long(),
        )

    def _bags(self, rows: Array, absent: int) -> Bags:
        present = rows != absent
        return Bags(self._tensor(rows[present]), self._tensor(offsets_of(present.sum(-1).ravel())[:-1]))

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array.astype(np.int64)).to(self.device, non_blocking=True)


def _ends(form: str) -> str:
    return form if len(form) <= LONGEST_WORD else form[: LONGEST_WORD // 2] + form[-LONGEST_WORD // 2 :]


def _windows(offsets: Array) -> Array:
    cuts = [
        np.linspace(start, end, -((start - end) // _WINDOW) + 1).astype(np.int64)
        for start, end in pairwise(offsets.tolist())
        if end - start > _WINDOW
    ]
    return np.unique(np.concatenate([offsets, *cuts]))


def _tag_targets(corpus: Corpus, vocabulary: Vocabulary) -> tuple[Array, Array]:
    tags = corpus.get(vocabulary.tag_layer or "pos").codes_in(vocabulary.tags)
    unknown = np.full((1, len(vocabulary.components)), IGNORED)
    components = np.concatenate([vocabulary.component_codes(), unknown]).astype(np.int32)[tags]
    if vocabulary.components and "pos" in corpus:  # a word may have a POS tag but no features
        pos = corpus["pos"].codes_in(vocabulary.components[POS])
        components[:, 0] = np.where(pos < len(vocabulary.components[POS]), pos, IGNORED)
    return np.where(tags < len(vocabulary.tags), tags, IGNORED), components
