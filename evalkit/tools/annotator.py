"""Runs a saved model over the sentences of files, a few thousand at a time, and counts what it meets."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.artifacts.saved_model import Annotation, SavedModel
from evalkit.completion.completer import Completer
from evalkit.corpora.batch import Batch
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.base import Annotated
from evalkit.corpora.reading import corpus_of
from evalkit.corpora.rows import RowCoder
from evalkit.corpora.schemes import CAPITALISED, PUNCTUATION, count_classes, unseen_classes
from evalkit.corpora.sentence import FIELDS, Sentence
from evalkit.corpora.tags import NO_FEATURES
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError
from evalkit.support.wording import first_few
from evalkit.tools.corrections import Corrections

_LEAST_KNOWN_TAGS = 0.1
_MOST_ROWS = 200_000  # distinct ones that are remembered from one batch to the next


class ReviewRow(NamedTuple):
    """A sentence in the list for a corrector."""

    file: str
    line: int
    confidence: float
    expected_errors: float
    least_certain: str
    sentence: str

    @classmethod
    def of(cls, sentence: Sentence, file: str, confidence: Array) -> "ReviewRow":
        """`confidence` is each word's, that all its layers are right."""
        forms, errors = [word[0] for word in sentence.words], float((1 - confidence).sum())
        return cls(
            file, sentence.lines[0], float(confidence.mean()), errors, forms[confidence.argmin()], " ".join(forms)
        )


@dataclass
class Tagged:
    """What the model met."""

    predicted: list[str]
    files: list[tuple[Path, str]] = field(default_factory=list)
    """Each input, with its format."""
    words: int = 0
    oov_words: int = 0
    far_words: int = 0
    """Those of texts that are far from the data that the model was calibrated on."""
    unseen: Counter[str] = field(default_factory=Counter)
    """Words of classes that the training data did not have."""
    replaced: Counter[str] = field(default_factory=Counter)
    """By field, the input's annotations that got another value."""
    kept: Counter[str] = field(default_factory=Counter)
    """With `keep`: by field, the input's annotations."""
    corrected: int = 0
    """The words that were found in the files of `corrected`."""
    corrected_sentences: set[int] = field(default_factory=set)
    """The sentences of those files that they stand in."""
    left_empty: int = 0
    """With `keep`: the words for which nothing was found that agrees with their annotation."""
    notes: list[str] = field(default_factory=list)
    """The files that were passed over, and how others were read."""
    review_rows: list[ReviewRow] = field(default_factory=list)

    @property
    def left_alone(self) -> list[str]:
        return [name for name in FIELDS[1:] if name not in self.predicted]


class _Chunk(NamedTuple):
    """Sentences that are annotated together."""

    batch: Batch
    given: Corpus
    """Their words, with the annotation that the file has."""
    cells: dict[str, Column]
    """The fields as the file spells them."""

    def stated_features(self) -> Column:
        """Each word's features, missing where its cell is empty. A mark for none, such as `-`, is not empty."""
        cells = self.cells["feats"]
        features = self.given["feats"] if "feats" in self.given else cells.map(lambda _: NO_FEATURES)
        return features.blanked(cells.where(lambda cell: cell.strip() in ("", "_")))

    def annotation_by_word(self, completer: Completer) -> Iterator[dict[str, str]]:
        """The fields that each word has.

        Features that are `_` may be empty or none. They are none in a finished sentence, if the POS can lack features.
        """
        columns = {name: self.given[name].strings() for name in FIELDS[1:] if name in self.given}
        columns["feats"] = self.stated_features().strings()
        rows = ({name: values[word] for name, values in columns.items() if values[word]} for word in count())
        for length in self.given.lengths.tolist():
            words = list(islice(rows, length))
            has_features = any(word.get("feats", NO_FEATURES) != NO_FEATURES for word in words)
            is_finished = has_features and all("upos" in word or "xpos" in word for word in words)
            for word in words:
                has_lemma = "lemma" in word or "lemma" not in columns
                if is_finished and has_lemma and "feats" not in word and completer.can_lack_features(word):
                    word["feats"] = NO_FEATURES
                yield word


class Annotator:
    """Annotates the sources below one path, and counts what it meets."""

    def __init__(
        self,
        model: SavedModel,
        path: Path,
        jobs: int,
        *,
        writes_confidence: bool,
        reviews: bool,
        keeps: bool,
        corrections: Corrections | None,
    ) -> None:
        if (writes_confidence or reviews) and not model.is_calibrated:
            raise InputError(f"{model.path} has no calibrated confidence. Train it again, or let its run finish.")
        if corrections and not any(name in corrections.corpus for name in model.fields):
            raise InputError(
                f"the corrected files have none of what {model.path} predicts: {', '.join(model.fields)}. "
                "See how they are read with evalkit check."
            )
        self.jobs, self.writes_confidence, self.reviews = jobs, writes_confidence, reviews
        self._keeps, self._corrections = keeps, corrections
        self._completer = Completer(model.analyses if keeps or corrections else None)
        self.model, self._unseen_classes = model, _unseen_classes(model)
        self._fields_to_read = FIELDS if keeps else ("form", *model.fields)
        self.tagged, self._root = Tagged(list(model.fields)), path if path.is_dir() else path.parent

    @property
    def fields(self) -> list[str]:
        """The columns that it fills."""
        return [*self.model.fields, "misc"] if self.writes_confidence else list(self.model.fields)

    def annotate(self, source: Source, *, has_guessed_columns: bool = False) -> Annotated:
        """The file with its annotation, which is made as it is written. With `has_guessed_columns`, a column that was
        taken for tags is only replaced if it has some of the model's."""
        source = replace(source, format=source.format.with_tokenizer(lambda: self.model.tokenizer))
        self.tagged.files.append((source.path, source.format.name))
        batches = (
            (chunk.batch, self._new_columns(chunk, annotation, source.path, has_guessed_columns))
            for chunk, annotation in self._annotated(_chunks(source, self._fields_to_read))
        )
        return Annotated(source.path, source.encoding, source.format, self.fields, batches)

    def _annotated(self, chunks: Iterable[_Chunk]) -> Iterator[tuple[_Chunk, Annotation]]:
        """In their order. The workers are threads, which share the model: its kernels release the GIL."""

        def annotate(chunk: _Chunk) -> tuple[_Chunk, Annotation]:
            if not len(chunk.given):
                return chunk, Annotation({}, {})
            return chunk, self.model.annotate(
                chunk.given.only(), with_confidence=self.writes_confidence or self.reviews
            )

        ahead: deque[Future[tuple[_Chunk, Annotation]]] = deque()
        with ThreadPoolExecutor(self.jobs) as pool:
            for number, chunk in enumerate(chunks):
                if len(text := chunk.given):
                    self.tagged.words += len(text)
                    self.tagged.oov_words += int(np.count_nonzero(~self.model.knows(text)))
                    self.tagged.far_words += len(text) if self.model.is_far_from(text) else 0
                    self.tagged.unseen += count_classes(self._unseen_classes, text.forms)
                if self.jobs == 1 or number == 0:  # the first chunk loads what the others share
                    yield annotate(chunk)
                    continue
                ahead.append(pool.submit(annotate, chunk))
                if len(ahead) > self.jobs:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _new_columns(
        self, chunk: _Chunk, annotation: Annotation, path: Path, has_guessed_columns: bool
    ) -> dict[str, Column]:
        """What is to be written, by field."""
        if not annotation.fields:
            return {}
        if self._corrections:
            annotation, found = self._corrections.applied(chunk.given, annotation, self._completer)
            self.tagged.corrected += len(found)
            self.tagged.corrected_sentences.update(found.tolist())
        fields, confidence = dict(annotation.fields), annotation.confidence
        if self._keeps:
            values = {name: column.strings() for name, column in fields.items()}
            confidence = self._complete(chunk, values, confidence)
            fields = {name: Column.of(completed) for name, completed in values.items()}
        else:
            if has_guessed_columns:
                _refuse_foreign_column(chunk.given, annotation, path)
            self._count_replaced(chunk, annotation)
        if self.writes_confidence:
            pattern = "|".join(f"{name.capitalize()}Confidence={{:.3f}}" for name in confidence)
            fields["misc"] = Column.of(map(pattern.format, *(layer.tolist() for layer in confidence.values())))
        if self.reviews:
            file, all_right = str(path.relative_to(self._root)), np.prod(list(confidence.values()), 0)
            sentences = (sentence for sentence in chunk.batch.sentences if sentence.words)
            for sentence, its_words in zip(sentences, np.split(all_right, chunk.given.offsets[1:-1]), strict=True):
                self.tagged.review_rows.append(ReviewRow.of(sentence, file, its_words))
        return fields

    def _count_replaced(self, chunk: _Chunk, annotation: Annotation) -> None:
        if len(chunk.given.columns) == 1:
            return
        for name, predicted in annotation.fields.items():
            given = chunk.stated_features() if name == "feats" else chunk.given.get(name)
            self.tagged.replaced += Counter({name: int(np.count_nonzero(given.annotated & ~given.equals(predicted)))})

    def _complete(self, chunk: _Chunk, fields: dict[str, list[str]], confidence: dict[str, Array]) -> dict[str, Array]:
        """Change `fields` so that they add to what the words have, and return the confidence in the result."""
        confidence = {layer: values.copy() for layer, values in confidence.items()}
        forms, complete = (
            chunk.given.forms.strings(),
            cache(lambda form, given, predicted: self._completer.complete(form, dict(given), dict(predicted))),
        )
        for word, given in enumerate(chunk.annotation_by_word(self._completer)):
            if not given:
                continue
            predicted = tuple((name, values[word]) for name, values in fields.items())
            added, probabilities = complete(forms[word], tuple(given.items()), predicted)
            for name, values in fields.items():
                values[word] = added.get(name, MISSING)
            self.tagged.kept.update(given.keys() & fields.keys())
            self.tagged.left_empty += bool(fields.keys() - given.keys() - added.keys())
            for layer, column in confidence.items():
                own = {"lemma"} if layer == "lemma" else fields.keys() - {"lemma"}
                column[word] = 1 if own <= given.keys() else probabilities.get(layer, column[word])
        return confidence


def _unseen_classes(model: SavedModel) -> list[str]:
    """Respelling takes care of capitals, and punctuation has a known UPOS."""
    handled = [CAPITALISED, *([PUNCTUATION] if model.pos == "upos" else [])] if model.respells else []
    return [name for name in unseen_classes(model.forms) if name not in handled]


def _refuse_foreign_column(given: Corpus, annotation: Annotation, path: Path) -> None:
    """Folios and sigla look like tags too."""
    if "xpos" in given and "xpos" in annotation.fields:
        tags = given["xpos"]
        if tags.occurs_in(annotation.fields["xpos"])[tags.annotated].mean() < _LEAST_KNOWN_TAGS:
            raise InputError(
                f"{path}: nothing names its columns, and the one with {first_few(list(filter(None, tags.vocabulary)))} "
                "would be replaced by tags. Give it a header with a column called form, or name the columns, with _ "
                "for those to keep, as in --columns form,_."
            )


def _chunks(source: Source, fields: Collection[str]) -> Iterator[_Chunk]:
    coder = RowCoder(fields)
    for batch in source.batches():
        if len(coder) > _MOST_ROWS:
            coder = RowCoder(fields)
        cells = coder.cells(coder.codes(batch))
        yield _Chunk(batch, corpus_of(source, cells, batch.offsets), cells)
