"""An outside lexicon: the tags and lemmas that each form can have. Its tagset need not be the corpus's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from evalkit.corpora.corpus import Column
from evalkit.corpora.spelling import respell_all
from evalkit.corpora.tags import POS, parts_of
from evalkit.resources.encodings import Encodings
from evalkit.resources.entries import entries_in
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.errors import InputError
from evalkit.support.hashing import combine, keys_of

# A form's marks are three summaries of its entries, and at most so many word classes, tags and features.
_SUMMARIES, _MOST_CLASSES, _MOST_TAGS, _MOST_FEATURES = 3, 3, 6, 12
MARKS = _SUMMARIES + _MOST_CLASSES + _MOST_TAGS + _MOST_FEATURES
_RARE = 0.01  # a smaller share of a form's entries is a slip of the annotators


@dataclass(frozen=True)
class Lexicon:
    """The distinct entries of form, tag and lemma, grouped by form."""

    spelling: tuple[str, ...]
    forms: Array
    """The keys of the respelled forms, sorted."""
    offsets: Array
    """Where each form's entries start. The last row, for absent forms, is empty."""
    tags: Array
    lemmas: Array
    counts: Array
    """For each entry, these three have its code in `tag_names`, its code in `lemma_names` and its frequency."""
    tag_names: tuple[str, ...]
    lemma_names: tuple[str, ...]

    @classmethod
    def read(
        cls,
        paths: Sequence[Path],
        spelling: Sequence[str] = (),
        dropped: Sequence[Sequence[int]] = (),
        encodings: Encodings = (),
    ) -> "Lexicon":
        """Merge these files and folders. For each, `dropped` may list sentences to pass over."""
        chunks = [
            (keys_of(respell_all(entries.forms, spelling)), entries.tags, entries.lemmas)
            for path, sentences in zip(paths, dropped or [()] * len(paths), strict=True)
            for entries in entries_in(path, sentences, encodings)
        ]
        if not chunks:
            raise InputError(f"{', '.join(map(str, paths))}: no entries. Name a lexicon that has some.")
        key_chunks, tag_chunks, lemma_chunks = zip(*chunks, strict=True)
        forms = np.concatenate(key_chunks)
        tags = Column.join(tag_chunks)
        lemmas = Column.join(lemma_chunks)
        _, rows, counts = np.unique(combine(forms, tags.codes, lemmas.codes), return_index=True, return_counts=True)
        order = np.lexsort((rows, -counts, forms[rows]))  # by form, then the most frequent first
        rows, counts = rows[order], counts[order].astype(np.int32)
        distinct, sizes = np.unique(forms[rows], return_counts=True)
        return cls(
            spelling=tuple(spelling),
            forms=distinct,
            offsets=offsets_of(np.append(sizes, 0)),
            tags=tags.codes[rows],
            lemmas=lemmas.codes[rows],
            counts=counts,
            tag_names=tags.vocabulary,
            lemma_names=lemmas.vocabulary,
        )

    def rows(self, forms: Sequence[str]) -> Array:
        """Each form's row. One that is not listed counts as its lower case, if that is."""
        exact = self._rows(respell_all(forms, self.spelling))
        lower = self._rows(respell_all(forms, (*self.spelling, "case")))
        return np.where(exact < len(self.forms), exact, lower)

    def covers(self, forms: Sequence[str]) -> Array:
        """For each form, whether it is listed."""
        return self.rows(forms) < len(self.forms)

    def feature_keys(self, forms: Sequence[str]) -> Array:
        """`MARKS` keys for each form, 0 for none: its set of word classes, its likeliest class, its set of tags;
        then each class with its share, each tag and each feature."""
        rows, row_of = np.unique(self.rows(forms), return_inverse=True)
        names = Column.of(name for row in rows.tolist() for name in self._feature_names(row))
        return keys_of(names.vocabulary)[names.codes].reshape(-1, MARKS)[row_of]

    def lemmas_of(self, forms: Sequence[str]) -> Iterator[dict[str, float]]:
        """For each form, its lemmas with their shares, the most frequent first."""
        return (self._shares(row, self.lemmas, self.lemma_names) for row in self.rows(forms).tolist())

    def as_headwords(self, lemmas: Sequence[str]) -> list[str]:
        """These lemmas, respelled and without sense numbers, since two sources never number senses alike."""
        return respell_all(lemmas, (*self.spelling, "senses"))

    @cached_property
    def headwords(self) -> frozenset[str]:
        """All its lemmas, as `as_headwords` gives them."""
        return frozenset(self.as_headwords(self.lemma_names)) - {""}

    @cached_property
    def _parts(self) -> dict[str, dict[str, str]]:
        return {tag: parts_of(tag) for tag in self.tag_names}

    def _rows(self, forms: Sequence[str]) -> Array:
        keys = keys_of(forms)
        rows = np.searchsorted(self.forms, keys)
        return np.where(self.forms[np.minimum(rows, len(self.forms) - 1)] == keys, rows, len(self.forms))

    def _shares(self, row: int, codes: Array, names: Sequence[str]) -> dict[str, float]:
        """The relative frequencies of a form's tags or lemmas, without the missing and the rare ones."""
        entries = slice(self.offsets[row], self.offsets[row + 1])
        counts = Counter[str]()
        for code, count in zip(codes[entries].tolist(), self.counts[entries].tolist(), strict=True):
            counts[names[code]] += count
        del counts[""]
        total = counts.total()
        return {name: count / total for name, count in counts.most_common() if count >= _RARE * total}

    def _feature_names(self, row: int) -> list[str]:
        tags = self._shares(row, self.tags, self.tag_names)
        classes: dict[str, float] = {}
        for tag, share in tags.items():
            classes[self._parts[tag][POS]] = classes.get(self._parts[tag][POS], 0) + share
        ranked = sorted(classes, key=classes.__getitem__, reverse=True)
        features = dict.fromkeys(value for tag in tags for name, value in self._parts[tag].items() if name != POS)
        groups = [
            ([f"classes {sorted(classes)} {row < len(self.forms)}"], 1),
            ([f"likeliest {ranked[:1]}"], 1),
            ([f"tags {sorted(tags)}"] if features else [], 1),
            ([f"class {name} {round(2 * classes[name])}" for name in ranked], _MOST_CLASSES),
            ([f"tag {tag}" for tag in tags if features], _MOST_TAGS),
            ([f"feature {feature}" for feature in features], _MOST_FEATURES),
        ]
        return [name for names, most in groups for name in (names + [""] * most)[:most]]
