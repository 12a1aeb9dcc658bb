"""A corpus as the network's input. Whatever depends on the form alone is computed once per type."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np
import torch
from torch import Tensor

from evalkit.candidates import MAX_CANDIDATES, Candidates, gold_indices
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.tags import POS
from evalkit.lemmatag.features import InputFeatures
from evalkit.lemmatag.ragged import Ragged
from evalkit.lemmatag.settings import Settings
from evalkit.lemmatag.tag_guesses import jackknifed_guesses
from evalkit.lemmatag.vocabulary import (
    BEGIN,
    END,
    POS_COMPONENT,
    UNKNOWN,
    Vocabulary,
    candidate_keys,
    mark_keys,
    word_keys,
)
from evalkit.support.arrays import Array, offsets_of, ranges
from evalkit.support.hashing import HashTable, Strings

IGNORED = -100
"""The target of a word that is not annotated; torch's losses skip it."""
LONGEST_WORD = 64
"""Of a longer token, the network reads the two ends."""
_LONGEST_SENTENCE = 250  # longer ones are read in windows
_LENGTH_JITTER = (0.9, 1.1)  # so that a sentence is batched with other sentences in each epoch


@dataclass
class EmbeddingBagInput:
    """The table rows to sum for each item: all of them in one tensor, and where each item's start."""

    indices: Tensor
    offsets: Tensor


@dataclass
class Batch:
    """Some sentences as tensors, without padding. A word is a token, and a type is a distinct form of the batch."""

    positions: Array
    """The words, as indices into the corpus."""
    sentences: Ragged
    type_of: Tensor
    """Each word's index among the types."""
    types: Array
    """The types, as codes of the corpus's forms."""
    characters: Tensor
    """The characters of all types, each type between BEGIN and END."""
    spellings: Ragged
    """How `characters` divides into types."""
    words: Tensor
    """Each type's row in the table of word embeddings."""
    marks: EmbeddingBagInput
    """For each type, the features that `Settings.marks` names."""
    lexicon_marks: EmbeddingBagInput | None
    """For each type, what a lexicon says of it."""
    pretrained: list[Tensor]
    """From each source of ready-made vectors, a row for each word."""
    text: Callable[[], list[list[str]]]
    """Gives the sentences as strings, which only a fine-tuned encoder needs."""
    candidate_features: EmbeddingBagInput | None
    """For each type and candidate lemma, its sparse features."""
    candidate_counts: Tensor | None
    """For each type and candidate lemma, the figures that `_candidate_counts` lists."""
    guessed_tags: Tensor | None
    guess_evidence: Tensor | None
    """For each word, its `TagGuesses`."""
    tags: Tensor
    """Each word's gold tag."""
    components: Tensor
    """Each word's gold value of each component."""
    gold_candidates: Tensor
    """The index of each word's gold lemma among its candidates; `MAX_CANDIDATES` if it is not there."""
    lemmas: Tensor | None
    """The gold lemmas' characters, a row for each word."""


class Examples:
    """A corpus that is coded with a network's vocabulary, and can be cut into batches."""

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        vocabulary: Vocabulary,
        features: InputFeatures,
        device: torch.device,
        counted: Corpus | None = None,
    ) -> None:
        """For training, `counted` is what the features were counted in. It starts with the corpus."""
        self.corpus = corpus
        self.vocabulary = vocabulary
        self.features = features
        self.device = device
        self.offsets = _windows(corpus.offsets)

        forms = corpus.forms.vocabulary
        codes = vocabulary.character_codes()
        self.characters, self.spelling_offsets = _spellings(forms, codes)
        self.words = vocabulary.words.rows(word_keys(forms, settings))
        self.marks = vocabulary.marks.rows(mark_keys(forms, settings, features))
        self.lexicon_marks = None
        if features.lexicon and vocabulary.lexicon_marks:
            self.lexicon_marks = vocabulary.lexicon_marks.rows(features.lexicon.feature_keys(forms))

        self.guesses = None
        if features.tag_guesser and vocabulary.tag_layer and counted:
            layer, size = vocabulary.tag_layer, settings.tag_guesses
            self.guesses = jackknifed_guesses(counted, corpus.n_sentences, layer, vocabulary.tags, size)
        elif features.tag_guesser:
            self.guesses = features.tag_guesser.guess(corpus.forms, vocabulary.tags, settings.tag_guesses)

        self.tags, self.components = _tag_targets(corpus, vocabulary)
        self.candidate_features = self.candidate_counts = self.lemmas = None
        self.gold_candidates = np.full(len(corpus), MAX_CANDIDATES)
        if features.attested and features.candidates and settings.lemma_head == "edits":
            keys = candidate_keys(features.attested, features.candidates)
            self.candidate_features = vocabulary.candidate_features.rows(keys)
            self.candidate_counts = _candidate_counts(features.candidates)
            self.gold_candidates = gold_indices(corpus, features.candidates)
        elif "lemma" in corpus:
            self.lemmas = _lemma_targets(corpus["lemma"].vocabulary, codes)

    def by_length(self, words: int, random: np.random.Generator | None = None) -> list[Array]:
        """Groups of sentences of similar length, with about so many words each; shuffled if `random`."""
        lengths = np.diff(self.offsets)
        noise = random.uniform(*_LENGTH_JITTER, len(lengths)) if random else 1
        order = np.argsort(lengths * noise, kind="stable")
        group = (np.cumsum(lengths[order]) - 1) // words
        groups = np.split(order, np.flatnonzero(np.diff(group)) + 1)
        return [groups[i] for i in random.permutation(len(groups))] if random else groups

    def shuffled(self, sentences: int, random: np.random.Generator) -> list[Array]:
        """Groups of so many random sentences, as indices."""
        order = random.permutation(len(self.offsets) - 1)
        return np.split(order, range(sentences, len(order), sentences))

    def batches(self, groups: list[Array]) -> Iterator[Batch]:
        """A batch for each group of sentences, built when it is asked for."""
        return (self._batch(sentences) for sentences in groups)

    def _batch(self, sentences: Array) -> Batch:
        lengths = self.offsets[sentences + 1] - self.offsets[sentences]
        positions = ranges(self.offsets[sentences], lengths)
        types, type_of = np.unique(self.corpus.forms.codes[positions], return_inverse=True)
        sizes = self.spelling_offsets[types + 1] - self.spelling_offsets[types]
        lemmas = None if self.lemmas is None else self.lemmas[self.corpus["lemma"].codes[positions]]
        static, contextual = self.features.static_vectors, self.features.contextual_vectors
        pretrained = []
        if static is not None:
            pretrained.append(static[types[type_of]])
        if contextual is not None:
            pretrained.append(contextual[positions])
        lexicon_marks = candidate_features = candidate_counts = None
        if self.lexicon_marks is not None and self.vocabulary.lexicon_marks:
            lexicon_marks = self._bag_input(self.lexicon_marks[types], self.vocabulary.lexicon_marks)
        if self.candidate_features is not None and self.candidate_counts is not None:
            candidate_features = self._bag_input(self.candidate_features[types], self.vocabulary.candidate_features)
            candidate_counts = torch.from_numpy(self.candidate_counts[types]).to(self.device)
        return Batch(
            positions=positions,
            sentences=Ragged(lengths, self.device),
            type_of=self._tensor(type_of),
            types=types,
            characters=self._tensor(self.characters[ranges(self.spelling_offsets[types], sizes)]),
            spellings=Ragged(sizes, self.device),
            words=self._tensor(self.words[types]),
            marks=self._bag_input(self.marks[types], self.vocabulary.marks),
            lexicon_marks=lexicon_marks,
            pretrained=list(map(self._floats, pretrained)),
            text=lambda: Corpus({"form": self.corpus.forms.take(positions)}, offsets_of(lengths)).sentences(),
            candidate_features=candidate_features,
            candidate_counts=candidate_counts,
            guessed_tags=self._tensor(self.guesses.tags[positions]) if self.guesses else None,
            guess_evidence=self._floats(self.guesses.evidence[positions]) if self.guesses else None,
            tags=self._tensor(self.tags[positions]),
            components=self._tensor(self.components[positions]),
            gold_candidates=self._tensor(self.gold_candidates[positions]),
            lemmas=None if lemmas is None else torch.from_numpy(lemmas).long(),
        )

    def _bag_input(self, rows: Array, table: HashTable) -> EmbeddingBagInput:
        """Each item's rows lie along the last axis. Those of keys that the table lacks are left out."""
        present = rows != table.size
        offsets = offsets_of(present.sum(-1).ravel())[:-1]
        return EmbeddingBagInput(self._tensor(rows[present]), self._tensor(offsets))

    def _floats(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device).float()

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array.astype(np.int64)).to(self.device, non_blocking=True)


def _spellings(forms: Sequence[str], codes: Mapping[str, int]) -> tuple[Array, Array]:
    """The codes of all the forms' characters, each form between BEGIN and END, and where each form starts."""
    strings = Strings.of([_shortened(form) for form in forms])
    distinct, character_of = np.unique(strings.characters, return_inverse=True)
    known = np.array([codes.get(chr(point), UNKNOWN) for point in distinct.tolist()], np.int64)
    lengths = np.diff(strings.offsets)
    offsets = offsets_of(lengths + 2)
    characters = np.full(offsets[-1], END)
    characters[offsets[:-1]] = BEGIN
    characters[ranges(offsets[:-1] + 1, lengths)] = known[character_of]
    return characters, offsets


def _shortened(form: str) -> str:
    return form if len(form) <= LONGEST_WORD else form[: LONGEST_WORD // 2] + form[-LONGEST_WORD // 2 :]


def _windows(offsets: Array) -> Array:
    """Sentence offsets, with each overlong sentence cut into equal windows."""
    cuts = [
        np.linspace(start, end, ceil((end - start) / _LONGEST_SENTENCE) + 1).astype(np.int64)
        for start, end in pairwise(offsets.tolist())
        if end - start > _LONGEST_SENTENCE
    ]
    return np.unique(np.concatenate([offsets, *cuts]))


def _candidate_counts(candidates: Candidates) -> Array:
    """The dense features of each type's candidates, in the order in which `EditHead` unpacks them."""
    exists = candidates.lemma != 0
    columns = [
        exists, candidates.prior, candidates.listed, candidates.edit_forms,
        candidates.lemma_forms, candidates.lemma_words, candidates.folded, candidates.exact,
    ]  # fmt: skip
    return np.stack(columns, 2, dtype=np.float32)


def _lemma_targets(lemmas: Sequence[str], codes: Mapping[str, int]) -> Array:
    """For the decoder: each lemma's characters and END. A missing or overlong lemma is ignored."""
    targets = np.full((len(lemmas), LONGEST_WORD + 1), IGNORED, np.int32)
    for row, lemma in zip(targets, lemmas, strict=True):
        if 0 < len(lemma) <= LONGEST_WORD:
            row[: len(lemma) + 1] = [*(codes.get(c, UNKNOWN) for c in lemma), END]
    return targets


def _tag_targets(corpus: Corpus, vocabulary: Vocabulary) -> tuple[Array, Array]:
    """Each word's code for its whole tag, and a row of codes for the components."""
    tags = corpus.get(vocabulary.tag_layer or "pos").codes_in(vocabulary.tags)
    unknown = np.full((1, len(vocabulary.components)), IGNORED)
    components = np.concatenate([vocabulary.component_codes, unknown]).astype(np.int32)[tags]
    if vocabulary.components and "pos" in corpus:  # a word may have a POS tag but no features
        pos = corpus["pos"].codes_in(vocabulary.components[POS])
        components[:, POS_COMPONENT] = np.where(pos < len(vocabulary.components[POS]), pos, IGNORED)
    return np.where(tags < len(vocabulary.tags), tags, IGNORED), components
