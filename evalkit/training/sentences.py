"""Remembers which sentences a model's corpus has annotated, so that `evalkit select` does not offer them again.

Only a hash of each whole sentence is kept. A model may go to people who must not have its corpus.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evalkit.contract import Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.overlap import letter_keys
from evalkit.support.arrays import Array

_FILE = "sentences.npy"


def keep_sentences(corpora: Sequence[Corpus], trainer: Trainer, earlier: str | None = None) -> str:
    """Store the `letter_keys` of the annotated sentences of these corpora and their development data, and return the
    part's key. `earlier` is the key of those that a model had before it went on with them."""

    def build(folder: Path) -> None:
        parts = [part for corpus in corpora for part in (corpus, corpus.development) if part]
        keys = [letter_keys(part)[_is_annotated(part)] for part in parts]
        if earlier:
            keys.append(load_sentences(earlier, trainer))
        np.save(folder / _FILE, np.unique(np.concatenate(keys)))

    return trainer.keep(["sentences", [corpus.digest for corpus in corpora], earlier], build)


def load_sentences(key: str, trainer: Trainer) -> Array:
    """What `keep_sentences` gave this key."""
    return trainer.kept(key, lambda folder: np.load(folder / _FILE, allow_pickle=False))


def _is_annotated(corpus: Corpus) -> Array:
    """For each sentence, whether most of its words have annotation in some layer."""
    return 2 * np.bincount(corpus.sentence_of, corpus.annotated) > corpus.lengths
