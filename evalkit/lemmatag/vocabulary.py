"""What the network can tell apart: characters, words, marks, tags and their components."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evalkit.candidates import Attested, Candidates, part_keys
from evalkit.corpora.corpus import MISSING, Corpus
from evalkit.corpora.shapes import shape
from evalkit.corpora.tags import NO_FEATURES, POS, components_of
from evalkit.lemmatag.hints import Hints
from evalkit.lemmatag.settings import Settings
from evalkit.support.arrays import Array
from evalkit.support.hashing import HashTable, Strings, affix_keys, combine, keys_of

UNKNOWN, BEGIN, END = range(3)
"""The control symbols, which come before the characters."""
CONTROLS = 3
_GUESSES = 2
_GUESSED_PARTS = 6


@dataclass(frozen=True)
class Vocabulary:
    characters: str
    words: HashTable
    marks: HashTable
    tag_layer: str | None
    """The layer of the whole tag: `joint`, `pos`, or none for a lemmatizer alone."""
    tags: list[str]
    components: dict[str, list[str]]
    """The values of each component. The POS comes first."""
    has_lemmas: bool
    traits: HashTable
    """What the edit head has vectors for: edits, lemmas, and the tags of a lemma's other forms."""
    listed: HashTable | None
    """What a lexicon says of forms."""
    pretrained: int
    """The width of the vectors that come ready made."""

    @classmethod
    def of(cls, corpus: Corpus, settings: Settings, hints: Hints) -> "Vocabulary":
        forms, least, attested, found = corpus.forms, settings.least_count, hints.attested, hints.found
        marks = mark_keys(forms.vocabulary, settings, hints)
        traits = trait_keys(attested, found) if attested and found else np.zeros(0, np.int64)
        tag_layer = next((layer for layer in ("joint", "pos") if layer in corpus), None)
        tags = [tag for tag in corpus[tag_layer].vocabulary if tag != MISSING] if tag_layer else []
        parts = components_of(tags)
        names = sorted({name for tag in parts for name in tag}) if settings.components else []
        components = {name: _distinct(tag.get(name, NO_FEATURES) for tag in parts) for name in names}
        if len(components) == 1:  # the only component is the whole tag
            components = {}
        if components and "pos" in corpus:
            components[POS] = _distinct([*components[POS], *corpus["pos"].vocabulary])
        return cls(
            "".join(sorted(set("".join(forms.vocabulary + corpus.get("lemma").vocabulary)))),
            HashTable.frequent(word_keys(forms.vocabulary, settings), least, forms.counts),
            HashTable.frequent(marks, least),
            tag_layer,
            tags,
            components,
            "lemma" in corpus,
            HashTable.frequent(traits, 3),
            HashTable.frequent(hints.lexicon.marks(forms.vocabulary), least) if hints.lexicon else None,
            sum(vectors.shape[1] for vectors in (hints.vectors, hints.contextual) if vectors is not None),
        )

    def component_codes(self) -> Array:
        """For each tag, the code of its value in each component."""
        codes = {name: {value: i for i, value in enumerate(values)} for name, values in self.components.items()}
        rows = [[codes[name][tag.get(name, NO_FEATURES)] for name in codes] for tag in components_of(self.tags)]
        return np.array(rows, np.int64).reshape(len(self.tags), len(codes))

    def character_codes(self) -> dict[str, int]:
        """A character that training had in one case only stands for the other too."""
        codes = {character: code for code, character in enumerate(self.characters, CONTROLS)}
        return {character.swapcase(): code for character, code in codes.items()} | codes


def word_keys(forms: tuple[str, ...], settings: Settings) -> Array:
    if settings.words == "none":
        return np.zeros(len(forms), np.int64)
    return keys_of([form.lower() for form in forms] if settings.words == "lower" else forms)


def mark_keys(forms: tuple[str, ...], settings: Settings, hints: Hints) -> Array:
    """A row of keys for each form; 0 is none."""
    lower = Strings.of([form.lower() for form in forms])
    columns = [np.zeros(len(forms), np.int64)]
    if "capitals" in settings.marks:
        columns.append(keys_of([shape(form) for form in forms]))
    if "suffixes" in settings.marks:
        columns.append(affix_keys(lower, 5, True))
    if "prefixes" in settings.marks:
        columns.append(affix_keys(lower, 5, False)[:, 2:])
    if "guesses" in settings.marks and hints.attested and hints.found:
        columns += _guess_keys(hints.attested, hints.found)
    return np.column_stack(columns)


def _guess_keys(attested: Attested, found: Candidates) -> list[Array]:
    """The likeliest lemmas that other forms attest, with the edits that lead there and those forms' tags.

    A new form of a known noun thus gets that noun's gender and declension.
    """
    score = np.where(found.lemma_forms > 0, found.prior + np.log1p(found.lemma_forms), -np.inf)
    parts = part_keys(attested.tags, _GUESSED_PARTS)
    edits = keys_of(attested.edits)
    columns = []
    for rank, place in enumerate(np.argsort(-score, 1, kind="stable")[:, :_GUESSES].T):
        at = (np.arange(len(place)), place)
        witness, sureness = parts[found.witness[at]], np.maximum(found.prior[at], -12) // 1.5
        keys = np.column_stack([
            found.lemma[at],
            combine(edits[found.edit[at]], witness[:, 0]),
            combine(witness[:, 0], sureness.astype(np.int64)),
            witness[:, 1:],
        ])  # fmt: skip
        is_plausible = (score[at] > -9)[:, None] & (keys != 0)
        columns.append(np.where(is_plausible, combine(keys, rank), 0))
    return columns


def trait_keys(attested: Attested, found: Candidates) -> Array:
    """For each form and candidate, a few keys; 0 is none."""
    is_known = found.lemma_words + found.folded > 5  # rarer ones would be learned by heart
    keys = np.stack([
        np.where(found.edit_forms > 2, keys_of(attested.edits)[found.edit], 0),
        np.where(is_known, found.lemma, 0),
        part_keys(attested.tags, _GUESSED_PARTS)[found.witness, 0],
        found.casing + 1,
    ], 2)  # fmt: skip
    return np.where(found.lemma[..., None] != 0, keys, 0)


def _distinct(values: Iterable[str]) -> list[str]:
    return [value for value in dict.fromkeys(values) if value != MISSING]
