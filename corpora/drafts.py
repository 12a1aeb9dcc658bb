"""Finds two files that are drafts of one text, such as a sample before and after a round of corrections."""

from collections.abc import Iterator

import numpy as np

from evalkit.corpora.copies import disagreements
from evalkit.corpora.reading import Reading
from evalkit.corpora.splits import sentence_types
from evalkit.support.arrays import Array

# Charters share formulas too, and their annotation has slips. So it takes a long text, half of it, and many conflicts.
_LEAST_WORDS, _LEAST_SHARED, _LEAST_CONFLICTS = 300, 1 / 2, 1 / 100


def conflicting_drafts(reading: Reading) -> Iterator[tuple[int, str]]:
    """For two files with mostly the same sentences, but other annotation: a word of the later one, and a message."""
    if len(reading.sources) == 1:
        return
    corpus, file_of, n_files = reading.corpus, reading.source_of, len(reading.sources)
    first, repeats = _repeats(reading)
    pairs, pair_of = np.unique(
        file_of[first[repeats]].astype(np.int64) * n_files + file_of[repeats], return_inverse=True
    )
    shared, sizes = np.bincount(pair_of, corpus.lengths[repeats]), np.bincount(file_of, corpus.lengths)
    larger = np.maximum(sizes[pairs // n_files], sizes[pairs % n_files])
    for pair in np.flatnonzero(shared >= np.maximum(_LEAST_WORDS, _LEAST_SHARED * larger)):
        sentences = repeats[pair_of == pair]
        earlier, later = corpus.words_of(first[sentences]), corpus.words_of(sentences)
        for n_words, difference in disagreements(reading, earlier, later):
            if n_words >= _LEAST_CONFLICTS * len(later):
                files = f"{reading.path_of(earlier[0])} and {reading.path_of(later[0])}"
                yield int(later[0]), f"{files} hold mostly the same sentences, but {difference}"
                break


def conflicting_sentences(reading: Reading) -> str | None:
    """A message if any sentence stands in two files, with other annotation."""
    first, repeats = _repeats(reading)
    found = disagreements(reading, reading.corpus.words_of(first[repeats]), reading.corpus.words_of(repeats))
    return next((f"Two files hold the same sentence, but {difference}" for _, difference in found), None)


def _repeats(reading: Reading) -> tuple[Array, Array]:
    """For each sentence, the first with its forms; and those sentences whose first is in another file."""
    types = sentence_types(reading.corpus)
    first = np.unique(types, return_index=True)[1][types]
    return first, np.flatnonzero(reading.source_of[first] != reading.source_of)
