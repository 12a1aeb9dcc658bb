"""The test data as a run keeps it. The names of the fields are part of the saved format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.arrays import Array, offsets_of

_Values = TypeVar("_Values")


@dataclass(frozen=True)
class Gold:
    """A fold's test data as it is scored, with what the training data knew of each word."""

    columns: dict[str, Column]
    offsets: Array
    files: Column
    lines: Array
    frequency: Array
    """How often training had the form."""
    usual: dict[str, Column]
    """For each layer, the form's most frequent value in training."""
    ambiguous: dict[str, Array]
    """For each layer, whether training had the form with several values."""
    seen: dict[str, Array]
    """For each layer, whether training had the gold value at all."""
    documents: Array | None = None
    """If whole documents were held out, each sentence's, numbered alike in all folds."""

    @classmethod
    def join(cls, folds: Sequence["Gold"]) -> "Gold":
        """The test data of several folds, put end to end."""
        documents = [fold.documents for fold in folds if fold.documents is not None]
        return cls(
            columns=_join_layers([fold.columns for fold in folds], Column.join),
            offsets=offsets_of(np.concatenate([np.diff(fold.offsets) for fold in folds])),
            files=Column.join([fold.files for fold in folds]),
            lines=np.concatenate([fold.lines for fold in folds]),
            frequency=np.concatenate([fold.frequency for fold in folds]),
            usual=_join_layers([fold.usual for fold in folds], Column.join),
            ambiguous=_join_layers([fold.ambiguous for fold in folds], np.concatenate),
            seen=_join_layers([fold.seen for fold in folds], np.concatenate),
            documents=np.concatenate(documents) if documents else None,
        )

    @property
    def corpus(self) -> Corpus:
        """The sentences with their gold annotation."""
        return Corpus(self.columns, self.offsets)

    def oov(self, layer: str) -> Array:
        """For each word, whether training had its form nowhere with this layer annotated."""
        return ~self.usual[layer].annotated


def _join_layers(folds: list[dict[str, _Values]], join: Callable[[list[_Values]], _Values]) -> dict[str, _Values]:
    """Join each layer that all the folds have."""
    layers = set.intersection(*(set(fold) for fold in folds))
    return {layer: join([fold[layer] for fold in folds]) for layer in layers}
