"""The chosen sentences as a file to correct."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evalkit.artifacts.saved_model import Annotation
from evalkit.corpora.batch import SentenceBatch
from evalkit.corpora.corpus import Column
from evalkit.corpora.files import Lines
from evalkit.corpora.formats.base import Annotated, FileStart, Format
from evalkit.corpora.sentence import CHECK, SOURCE, Sentence
from evalkit.support.arrays import Array
from evalkit.tools.selection.pool import Candidate

_SURE_ENOUGH = 0.9
_MOST_MARKED = 1 / 3  # of the words; far from its domain a model doubts nearly all, and marking all would say nothing


@dataclass(frozen=True)
class _InMemory(Format):
    """The writers convert a file from its format. This one stands for sentences of many files."""

    name = "chosen sentences"
    aliases = ()

    sentences: Sequence[Sentence]

    def recognise(self, start: FileStart) -> None:
        return None

    def read(self, lines: Lines, path: Path) -> Iterator[Sentence]:
        return iter(self.sentences)


def doubtful_layers(confidence: Mapping[str, Array]) -> Column:
    """For each word `tag`, `lemma`, `tag,lemma` or nothing: what to check."""
    least = min(_SURE_ENOUGH, np.quantile(np.min(list(confidence.values()), axis=0), _MOST_MARKED))
    doubts = [np.where(values < least, layer, "") for layer, values in confidence.items()]
    return Column.of(",".join(filter(None, layers)) for layers in zip(*doubts, strict=True))


def as_annotated(chosen: Sequence[Candidate], annotation: Annotation, path: Path) -> Annotated:
    """With the model's annotation, the words to check, and each sentence's place. `path` names the texts."""
    previous = [None, *(candidate.document for candidate in chosen)]
    sentences = [
        replace(candidate.sentence, opens_document=candidate.document != document)
        for candidate, document in zip(chosen, previous, strict=False)
    ]
    columns = dict(annotation.fields)
    if annotation.confidence:
        columns[CHECK] = doubtful_layers(annotation.confidence)
    columns[SOURCE] = Column.of(candidate.place for candidate in chosen for _ in candidate.sentence.words)
    return Annotated(path, "utf-8", _InMemory(sentences), list(columns), [(SentenceBatch(sentences), columns)])
