"""What the network can tell apart: characters, words, marks, tags and their components."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalkit.candidates import Attested, Candidates
from evalkit.corpora.corpus import MISSING, Corpus
from evalkit.corpora.shapes import shape
from evalkit.corpora.tags import NO_FEATURES, POS, categories_in, components_of
from evalkit.lemmatag.features import InputFeatures
from evalkit.lemmatag.settings import Settings
from evalkit.support.arrays import Array
from evalkit.support.hashing import HashTable, Strings, affix_keys, combine, keys_of

UNKNOWN, BEGIN, END = range(3)
"""The control symbols, which come before the characters."""
CONTROLS = 3
POS_COMPONENT = 0
"""The index of the POS among a tag's components."""
_LONGEST_AFFIX = 5
_SHORTEST_PREFIX = 3
_TOP_LEMMAS = 2  # so many of a form's candidate lemmas become marks
_TAG_PARTS = 6  # so many parts of a related form's tag become marks
_LEAST_LEMMA_SCORE = -9  # a candidate below this log score gives no marks
_LOWEST_PRIOR = -12  # lower log priors share one bin
_PRIOR_BIN_WIDTH = 1.5
# Rarer features of candidates get no embedding, since they would be learned by heart.
_LEAST_LEMMA_COUNT = 6
_LEAST_EDIT_COUNT = 3
_LEAST_FEATURE_COUNT = 3


@dataclass(frozen=True)
class Vocabulary:
    """The inputs that have an embedding, and the labels that can be predicted. It is saved with the model."""

    characters: str
    words: HashTable
    marks: HashTable
    tag_layer: str | None
    """The layer of the whole tag: `joint`, `pos`, or none for a lemmatizer alone."""
    tags: list[str]
    components: dict[str, list[str]]
    """The values of each component. The POS comes first."""
    has_lemmas: bool
    candidate_features: HashTable = field(metadata={"stored_as": "traits"})
    """What the edit head has vectors for: edits, lemmas, and the tags of a lemma's other forms."""
    lexicon_marks: HashTable | None = field(metadata={"stored_as": "listed"})
    """What a lexicon says of forms."""
    pretrained_width: int = field(metadata={"stored_as": "pretrained"})
    """The total width of the static vectors and of a frozen encoder's."""

    @classmethod
    def of(cls, corpus: Corpus, settings: Settings, features: InputFeatures) -> "Vocabulary":
        """Collect the vocabulary of a training corpus, without the words and features that are too rare."""
        forms = corpus.forms.vocabulary
        tag_layer = next((layer for layer in ("joint", "pos") if layer in corpus), None)
        tags = [tag for tag in corpus[tag_layer].vocabulary if tag != MISSING] if tag_layer else []
        candidate_features = np.zeros(0, np.int64)
        if features.attested and features.candidates:
            candidate_features = candidate_keys(features.attested, features.candidates)
        lexicon_marks = None
        if features.lexicon:
            lexicon_marks = HashTable.frequent(features.lexicon.feature_keys(forms), settings.least_count)
        pretrained = (features.static_vectors, features.contextual_vectors)
        return cls(
            characters="".join(sorted(set("".join(forms + corpus.get("lemma").vocabulary)))),
            words=HashTable.frequent(word_keys(forms, settings), settings.least_count, corpus.forms.counts),
            marks=HashTable.frequent(mark_keys(forms, settings, features), settings.least_count),
            tag_layer=tag_layer,
            tags=tags,
            components=_component_values(tags, corpus) if settings.components else {},
            has_lemmas="lemma" in corpus,
            candidate_features=HashTable.frequent(candidate_features, _LEAST_FEATURE_COUNT),
            lexicon_marks=lexicon_marks,
            pretrained_width=sum(vectors.shape[1] for vectors in pretrained if vectors is not None),
        )

    @cached_property
    def categories(self) -> set[str]:
        """The components that are the POS or a feature, and no position in a positional tag."""
        return {POS, *categories_in(self.tags)}

    @cached_property
    def component_codes(self) -> Array:
        """For each tag, the code of its value in each component."""
        codes = {name: {value: i for i, value in enumerate(values)} for name, values in self.components.items()}
        rows = [[codes[name][tag.get(name, NO_FEATURES)] for name in codes] for tag in components_of(self.tags)]
        return np.array(rows, np.int64).reshape(len(self.tags), len(codes))

    def character_codes(self) -> dict[str, int]:
        """Each character's code. One that training had in one case only stands for the other case too."""
        codes = {character: code for code, character in enumerate(self.characters, CONTROLS)}
        return {character.swapcase(): code for character, code in codes.items()} | codes


def word_keys(forms: tuple[str, ...], settings: Settings) -> Array:
    """For each form, the hash under which it is looked up among the word embeddings; 0 is none."""
    if settings.words == "none":
        return np.zeros(len(forms), np.int64)
    return keys_of([form.lower() for form in forms] if settings.words == "lower" else forms)


def mark_keys(forms: tuple[str, ...], settings: Settings, features: InputFeatures) -> Array:
    """For each form, a row with the hashes of the features that `settings.marks` names; 0 is none."""
    lower = Strings.of([form.lower() for form in forms])
    columns = [np.zeros(len(forms), np.int64)]
    if "capitals" in settings.marks:
        columns.append(keys_of([shape(form) for form in forms]))
    if "suffixes" in settings.marks:
        columns.append(affix_keys(lower, _LONGEST_AFFIX, from_end=True))
    if "prefixes" in settings.marks:
        columns.append(affix_keys(lower, _LONGEST_AFFIX, from_end=False)[:, _SHORTEST_PREFIX - 1 :])
    if "guesses" in settings.marks and features.attested and features.candidates:
        columns += _known_lemma_keys(features.attested, features.candidates)
    return np.column_stack(columns)


def _known_lemma_keys(attested: Attested, candidates: Candidates) -> list[Array]:
    """The likeliest lemmas that other forms attest, with the edits that lead there and those forms' tags.

    A new form of a known noun thus gets that noun's gender and declension.
    """
    scores = np.where(candidates.lemma_forms > 0, candidates.prior + np.log1p(candidates.lemma_forms), -np.inf)
    tag_parts, edits = attested.tag_part_keys[:, :_TAG_PARTS], attested.edit_keys
    columns = []
    for rank, indices in enumerate(np.argsort(-scores, 1, kind="stable")[:, :_TOP_LEMMAS].T):
        at = (np.arange(len(indices)), indices)
        related_tag = tag_parts[candidates.witness[at]]
        related_pos, related_features = related_tag[:, POS_COMPONENT], related_tag[:, POS_COMPONENT + 1 :]
        prior_bin = np.maximum(candidates.prior[at], _LOWEST_PRIOR) // _PRIOR_BIN_WIDTH
        keys = np.column_stack([
            candidates.lemma[at],
            combine(edits[candidates.edit[at]], related_pos),
            combine(related_pos, prior_bin.astype(np.int64)),
            related_features,
        ])  # fmt: skip
        is_plausible = (scores[at] > _LEAST_LEMMA_SCORE)[:, None] & (keys != 0)
        columns.append(np.where(is_plausible, combine(keys, rank), 0))
    return columns


def candidate_keys(attested: Attested, candidates: Candidates) -> Array:
    """For each form and candidate, the keys of its edit, its lemma, a related form's POS and its casing; 0 is none."""
    is_frequent = candidates.lemma_words + candidates.folded >= _LEAST_LEMMA_COUNT
    keys = np.stack([
        np.where(candidates.edit_forms >= _LEAST_EDIT_COUNT, attested.edit_keys[candidates.edit], 0),
        np.where(is_frequent, candidates.lemma, 0),
        attested.tag_part_keys[candidates.witness, POS_COMPONENT],
        candidates.casing + 1,
    ], 2)  # fmt: skip
    return np.where(candidates.lemma[..., None] != 0, keys, 0)


def _component_values(tags: list[str], corpus: Corpus) -> dict[str, list[str]]:
    parts = components_of(tags)
    names = sorted({name for tag in parts for name in tag})
    if len(names) <= 1:  # a single component would only repeat the whole tag
        return {}
    components = {name: _distinct(tag.get(name, NO_FEATURES) for tag in parts) for name in names}
    if "pos" in corpus:  # a POS may occur only on words that have no joint tag
        components[POS] = _distinct([*components[POS], *corpus["pos"].vocabulary])
    return components


def _distinct(values: Iterable[str]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value != MISSING]
