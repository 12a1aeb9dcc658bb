"""Finds the texts that stand twice among a corpus's files: a backup, or a twin in another format."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from evalkit.corpora.corpus import Column
from evalkit.corpora.files import stem_of
from evalkit.corpora.formats.conll import CONLLU
from evalkit.corpora.reading import Reading
from evalkit.corpora.tags import NO_FEATURES
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError
from evalkit.support.wording import counted, first_few

LONG_TEXT = 100
"""Words. Shorter texts, such as formulaic charters, may be the same without being copies."""
KEEP_ONE = "Only one can be the gold: move the other out of the corpus."


@dataclass(frozen=True)
class Copy:
    """A text that stands in two files."""

    original: slice
    copy: slice
    """The words of each."""
    disagreement: str | None
    """Where they differ in a layer that both have."""


def without_copies(reading: Reading) -> Reading:
    """Read each text once, with the annotation of all its copies. Copies that disagree are refused."""
    for by_file in (True, False):
        copies = list(find_copies(reading, by_file=by_file))
        for copy in copies:
            if copy.disagreement:
                raise InputError(f"{copy.disagreement} {KEEP_ONE}")
        if copies:
            reading = _merged(reading, copies)
    return reading


def find_copies(reading: Reading, *, by_file: bool) -> Iterator[Copy]:
    """Files, or documents in different files, that have the same forms wherever their sentences end."""
    if len(reading.sources) == 1:
        return
    corpus, groups = reading.corpus, reading.source_of if by_file else reading.document_of
    bounds = corpus.offsets[np.append(np.flatnonzero(np.diff(groups, prepend=-1)), len(groups))]
    texts: dict[bytes, list[slice]] = {}
    for start, end in pairwise(bounds.tolist()):
        texts.setdefault(corpus.forms.codes[start:end].tobytes(), []).append(slice(start, end))
    for same in texts.values():
        if len(same) > 1:
            yield from _copies_among(sorted(same, key=lambda text: _rank(reading, text)), reading, by_file)


def _copies_among(same: list[slice], reading: Reading, by_file: bool) -> Iterator[Copy]:
    original, is_long = same[0], same[0].stop - same[0].start >= LONG_TEXT
    by_name: dict[str, slice] = {}
    for text in same:
        path = reading.path_of(text.start)
        if is_long and path != reading.path_of(original.start):
            yield Copy(original, text, _disagreement(reading, original, text))
        elif not is_long and by_file:  # a short text is a copy only under the same name, and if all agrees
            namesake = by_name.setdefault(stem_of(path), text)
            if namesake != text and not _disagreement(reading, namesake, text):
                yield Copy(namesake, text, None)


def _rank(reading: Reading, text: slice) -> tuple[int, bool, int]:
    """The original lies highest in the folders, is CoNLL-U, and has the shortest name."""
    source = reading.sources[reading.source_of[reading.corpus.sentence_of[text.start]]]
    return len(source.path.parts), source.format is not CONLLU, len(source.path.name)


def _annotated(reading: Reading, layer: str, words: slice | Array) -> Array:
    """A text without any features does not have that layer."""
    column = reading.corpus[layer]
    annotated = column.annotated[words]
    if layer == "feats" and all(column.vocabulary[code] == NO_FEATURES for code in np.unique(column.codes[words])):
        return np.zeros_like(annotated)
    return annotated


def disagreements(reading: Reading, one: Array, other: Array) -> Iterator[tuple[int, str]]:
    """For each layer that two equal stretches of words both have and differ in: on how many words, and an example."""
    for layer, column in reading.corpus.columns.items():
        differs = (
            (column.codes[one] != column.codes[other])
            & _annotated(reading, layer, one)
            & _annotated(reading, layer, other)
        )
        if n_words := int(differs.sum()):
            first, second = (int(words[differs.argmax()]) for words in (one, other))
            example = (
                f"{reading.location(first)} has {column[first]}, and {reading.location(second)} has {column[second]}"
            )
            yield n_words, f"differ in the {layer} of {counted(n_words, 'word')}: {example}."


def _disagreement(reading: Reading, one: slice, other: slice) -> str | None:
    files = f"{reading.path_of(one.start)} and {reading.path_of(other.start)}"
    found = disagreements(reading, np.r_[one], np.r_[other])
    return next((f"{files} hold the same text, but {difference}" for _, difference in found), None)


def _merged(reading: Reading, copies: list[Copy]) -> Reading:
    corpus, columns, is_copy = reading.corpus, {}, np.zeros(len(reading.corpus), bool)
    for layer, column in corpus.columns.items():
        codes = column.codes.copy()
        for copy in copies:
            only_in_copy = _annotated(reading, layer, copy.copy) & ~_annotated(reading, layer, copy.original)
            codes[copy.original][only_in_copy] = codes[copy.copy][only_in_copy]
            is_copy[copy.copy] = True
        columns[layer] = Column.coded(codes, column.vocabulary)
    pairs = dict.fromkeys(
        f"{reading.path_of(copy.copy.start)} (in {reading.path_of(copy.original.start)})" for copy in copies
    )
    merged = replace(reading, corpus=corpus.with_columns(**columns)).take(np.flatnonzero(~is_copy[corpus.offsets[:-1]]))
    return merged.with_note(
        f"Read once: the text of {counted(len(pairs), 'file')} stands in another too: {first_few(list(pairs))}."
    )
