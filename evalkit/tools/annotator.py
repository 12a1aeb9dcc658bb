"""Runs a saved model over the sentences of files, a few thousand at a time, and counts what it meets."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evalkit.artifacts.saved_model import Annotation, SavedModel
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.base import Annotated
from evalkit.corpora.reading import corpus_of
from evalkit.corpora.schemes import unseen_classes
from evalkit.corpora.sentence import FIELDS, Sentence
from evalkit.support.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_CHUNK = 50_000  # lines or words


class ReviewRow(NamedTuple):
    """A sentence in the list for a corrector."""

    file: str
    line: int
    confidence: float
    expected_errors: float
    least_certain: str
    sentence: str


@dataclass
class Tagged:
    """What the model met."""

    predicted: list[str]
    files: list[tuple[Path, str]] = field(default_factory=list)
    """Each input, with its format."""
    words: int = 0
    oov_words: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    """Words of classes that the training data did not have."""
    notes: list[str] = field(default_factory=list)
    """The files that were passed over."""
    review_rows: list[ReviewRow] = field(default_factory=list)

    @property
    def review(self) -> "pd.DataFrame":
        """The sentences by their words' mean confidence, the lowest first."""
        import pandas as pd  # `evalkit tag` does without it

        return pd.DataFrame(sorted(self.review_rows, key=lambda row: row.confidence), columns=list(ReviewRow._fields))

    @property
    def left_alone(self) -> list[str]:
        return [name for name in FIELDS[1:] if name not in self.predicted]


class Annotator:
    """Annotates the sources below one path, and counts what it meets."""

    def __init__(self, model: SavedModel, path: Path, jobs: int, *, writes_confidence: bool, reviews: bool) -> None:
        if (writes_confidence or reviews) and not model.is_calibrated:
            raise InputError(f"{model.folder} has no calibrated confidence. Train it again, or let its run finish.")
        self.jobs, self.writes_confidence, self.reviews = jobs, writes_confidence, reviews
        self.model, self.known = model, frozenset(model.forms)
        self.tagged, self._root = Tagged(list(model.fields)), path if path.is_dir() else path.parent

    @property
    def fields(self) -> list[str]:
        """The columns that it fills."""
        return [*self.model.fields, "misc"] if self.writes_confidence else list(self.model.fields)

    def annotate(self, source: Source) -> Annotated:
        """The file with its annotation, which is made as it is written."""
        source = replace(source, format=source.format.with_tokenizer(lambda: self.model.tokenizer))
        self.tagged.files.append((source.path, source.format.name))
        sentences = (
            annotated
            for chunk, annotation in self._annotated(_chunks(source.sentences()))
            for annotated in zip(chunk, self._by_sentence(chunk, annotation, source.path), strict=True)
        )
        return Annotated(source.path, source.encoding, source.format, self.fields, sentences)

    def _annotated(self, chunks: Iterable[list[Sentence]]) -> Iterator[tuple[list[Sentence], Annotation]]:
        """In their order. The workers are threads, which share the model: its kernels release the GIL."""

        def annotate(chunk: list[Sentence], text: Corpus) -> tuple[list[Sentence], Annotation]:
            return chunk, self.model.annotate(text) if len(text) else Annotation({}, {})

        ahead: deque[Future[tuple[list[Sentence], Annotation]]] = deque()
        with ThreadPoolExecutor(self.jobs) as pool:
            for number, chunk in enumerate(chunks):
                text = corpus_of(chunk).only()
                self.tagged.words += len(text)
                self.tagged.oov_words += int(np.count_nonzero(~self.model.knows(text))) if len(text) else 0
                self.tagged.unseen += unseen_classes(self.known, text.forms)
                if self.jobs == 1 or number == 0:  # the first chunk loads what the others share
                    yield annotate(chunk, text)
                    continue
                ahead.append(pool.submit(annotate, chunk, text))
                if len(ahead) > self.jobs:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _by_sentence(self, chunk: list[Sentence], annotation: Annotation, path: Path) -> Iterator[dict[str, Any]]:
        fields, start = {name: column.strings() for name, column in annotation.fields.items()}, 0
        if self.writes_confidence and fields:
            pattern = "|".join(f"{name.capitalize()}Confidence={{:.3f}}" for name in annotation.confidence)
            fields["misc"] = list(map(pattern.format, *(values.tolist() for values in annotation.confidence.values())))
        all_right = np.prod(list(annotation.confidence.values()), 0)
        for sentence in chunk:
            words = slice(start, start := start + len(sentence.words))
            if self.reviews and sentence.words:
                confidence, forms = all_right[words], [word[0] for word in sentence.words]
                file, errors = str(path.relative_to(self._root)), float((1 - confidence).sum())
                row = ReviewRow(
                    file,
                    sentence.lines[0],
                    float(confidence.mean()),
                    errors,
                    forms[confidence.argmin()],
                    " ".join(forms),
                )
                self.tagged.review_rows.append(row)
            yield {name: values[words] for name, values in fields.items()}


def _chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    chunk, size = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        if (size := size + max(len(sentence.words), len(sentence.source))) >= _CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
