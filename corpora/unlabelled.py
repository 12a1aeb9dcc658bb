"""Reads the forms of texts, and nothing else of them, up to a limit."""

from collections.abc import Sequence

import numpy as np

from evalkit.corpora.corpus import Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.rows import cleaned

MOST_WORDS = 500_000
_MOST_FILES = 1000


def read_forms(sources: Sequence[Source], most_words: int = MOST_WORDS) -> tuple[Corpus, bool]:
    """The sentences of these files, and whether those are all. Of too much text, each file gives its start, and of
    too many files, evenly spaced ones are read."""
    chosen = np.linspace(0, len(sources) - 1, min(len(sources), _MOST_FILES)).astype(int).tolist()
    is_whole, words_left = len(chosen) == len(sources), most_words
    sentences: list[list[str]] = []
    for n_read, index in enumerate(chosen):
        share = words_left // (len(chosen) - n_read)
        for sentence in sources[index].sentences():
            forms = [form for form, *_ in sentence.words if form.strip(" ")]
            if taken := forms[:share]:
                sentences.append(taken)
            share, words_left = share - len(taken), words_left - len(taken)
            if len(taken) < len(forms):
                is_whole = False
                break
    text = Corpus.of(sentences)
    return text.with_columns(form=cleaned(text.forms)), is_whole
