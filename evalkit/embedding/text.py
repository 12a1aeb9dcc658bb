"""The text as it is embedded."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evalkit.corpora.formats import Source
from evalkit.corpora.sentence import Sentence
from evalkit.corpora.spelling import respell_all
from evalkit.embedding.settings import EmbeddingSettings
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError


def words_of(sentence: Sentence, settings: EmbeddingSettings) -> list[str]:
    """A sentence's forms, respelled. A space becomes `_`, since files of vectors allow none inside a word."""
    forms = respell_all([form for form, *_ in sentence.words], settings.spelling)
    return ["_".join(form.split()) or "_" for form in forms]


def copy_text(sources: Sequence[Source], settings: EmbeddingSettings, path: Path) -> tuple[list[str], Array]:
    """Write a sentence a line to `path`, which is quick to read again. Return the frequent words and their counts."""
    counts = Counter[str]()
    with path.open("w", encoding="utf-8") as file:
        for source in sources:
            for sentence in source.sentences():
                counts.update(words := words_of(sentence, settings))
                file.write(" ".join(words) + "\n")
    return frequent_words(counts, settings)


def frequent_words(counts: Counter[str], settings: EmbeddingSettings) -> tuple[list[str], Array]:
    """The words that get a vector, the most frequent first, and their counts."""
    words = [word for word, count in counts.most_common() if count >= settings.least_count]
    if len(words) < 2:
        raise InputError(f"hardly a word occurs {settings.least_count} times. Give more text, or lower --least-count.")
    return words, np.array([counts[word] for word in words])
