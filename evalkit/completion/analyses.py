"""The distinct analyses of the training data. A model keeps them, to complete words that are partly annotated."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from evalkit.contract import Trainer
from evalkit.corpora.both_columns import with_xpos
from evalkit.corpora.corpus import Column, Corpus, distinct_rows
from evalkit.corpora.layers import to_fields, to_layers
from evalkit.support import serialization
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class Analyses:
    """A row for each combination of form, lemma, tags and features that occurs."""

    columns: dict[str, Column]
    """By field."""
    counts: Array

    @classmethod
    def of(cls, corpus: Corpus, pos: str) -> "Analyses":
        """From a corpus's layers. `pos` names the column of its POS tags."""
        columns = {"form": corpus.forms, **to_fields(corpus.columns, pos)}
        if "pos" in corpus:  # a word without features still has its POS
            columns[pos] = corpus["pos"]
        words, _, counts = distinct_rows(list(columns.values()))
        return cls({name: column.take(words) for name, column in columns.items()}, counts.astype(np.int32))

    def as_corpus(self, pos: str) -> Corpus:
        """The inverse of `of`, but for the order of the words. They are one long sentence."""
        words = np.arange(len(self.counts)).repeat(self.counts)
        fields = Corpus({name: column.take(words) for name, column in self.columns.items()}, np.array([0, len(words)]))
        corpus = to_layers(fields, pos)
        if pos == "upos" and "xpos" in fields:
            return with_xpos(corpus, fields["xpos"].blanked(fields["xpos"].where("_".__eq__)))
        return corpus


def keep_analyses(corpus: Corpus, pos: str, trainer: Trainer) -> str:
    """Put a corpus's analyses into the store, and return their key."""
    return trainer.keep(
        ["analyses", corpus.digest, pos], lambda folder: serialization.save(Analyses.of(corpus, pos), folder)
    )


def load_analyses(key: str, trainer: Trainer) -> Analyses:
    """The analyses that `keep_analyses` gave this key."""
    return trainer.kept(key, partial(serialization.load, Analyses))
