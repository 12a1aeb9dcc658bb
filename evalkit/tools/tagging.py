"""Annotates files with a saved model, a few thousand sentences at a time."""

import gzip
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from io import TextIOWrapper
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evalkit.artifacts.saved_model import Annotation, SavedModel
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import stem_of
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.conllu_writer import as_conllu_sentence
from evalkit.corpora.formats.text import RunningText
from evalkit.corpora.read_options import ReadOptions
from evalkit.corpora.reading import corpus_of
from evalkit.corpora.schemes import unseen_classes
from evalkit.corpora.sentence import FIELDS, Sentence
from evalkit.support.errors import InputError
from evalkit.support.output import Output
from evalkit.support.spreadsheets import as_csv
from evalkit.tools.destinations import Destinations, destinations_of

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


def tag(
    model: SavedModel,
    path: Path,
    output: Path | IO[bytes],
    options: ReadOptions,
    *,
    confidence: bool,
    review: Path | None,
    force: bool,
    jobs: int,
    plugins: Sequence[Path],
) -> Tagged:
    """A file into a file or a stream, or a folder into a folder."""
    if path.is_dir() and not (isinstance(output, Path) and (output.is_dir() or not output.exists())):
        raise InputError(f"{path} is a folder, so name a folder for the output, with -o.")
    if path.is_dir() and isinstance(output, Path) and output.resolve() == path.resolve():
        raise InputError(f"the output would replace the files in {path}. Name another folder.")
    annotator = Annotator(model, path, jobs, writes_confidence=confidence, reviews=bool(review))
    is_inside = isinstance(output, Path) and output.resolve().is_relative_to(path.resolve())
    listing = list_sources(
        path, options, allow_text=True, outside=output if isinstance(output, Path) and is_inside else None
    )
    annotator.tagged.notes = listing.notes
    door = Output([*(source.path for source in listing.sources), *model.files, *plugins], force=force)
    files = Destinations(door)
    if isinstance(output, Path):
        destinations = destinations_of(path, listing.sources, output, annotator.name_for)
        files.check(destinations, review)
        for source, (target, _) in zip(listing.sources, destinations, strict=True):
            with files.writing(target, source.path) as file, _opened(file, target) as stream:
                annotator.write(source, stream)
    else:
        door.check_stream(output)
        files.check([], review)
        annotator.write(listing.sources[0], output)
    if review:
        with files.writing(review) as file:
            file.write_text(as_csv(annotator.tagged.review), encoding="utf-8")
    return annotator.tagged


@contextmanager
def _opened(file: Path, name: Path) -> Iterator[Any]:
    """To write to, through gzip if the final name asks for that."""
    with file.open("wb") as stream:
        if name.suffix.lower() == ".gz":
            with gzip.GzipFile(name.name, "wb", fileobj=stream) as packed:
                yield packed
        else:
            yield stream


class Annotator:
    """Annotates the sources below one path, and counts what it meets."""

    def __init__(self, model: SavedModel, path: Path, jobs: int, *, writes_confidence: bool, reviews: bool) -> None:
        if (writes_confidence or reviews) and not model.is_calibrated:
            raise InputError(f"{model.folder} has no calibrated confidence. Train it again, or let its run finish.")
        self.jobs, self.writes_confidence, self.reviews = jobs, writes_confidence, reviews
        self.model, self.known = model, frozenset(model.forms)
        self.tagged, self._root = Tagged(list(model.fields)), path if path.is_dir() else path.parent

    def name_for(self, source: Source) -> str:
        """The name of a source's output in a folder."""
        return source.path.name if self._can_write_back(source) else f"{stem_of(source.path)}.conllu"

    def _can_write_back(self, source: Source) -> bool:
        return source.format.can_write_back([*self.model.fields, *(["misc"] if self.writes_confidence else [])])

    def write(self, source: Source, stream: IO[bytes]) -> None:
        """In the source's own format if that has a place for all that the model predicts, else as CoNLL-U."""
        if isinstance(source.format, RunningText):
            source = replace(source, format=RunningText(self.model.tokenizer))
        self.tagged.files.append((source.path, source.format.name))
        in_place = self._can_write_back(source)
        numbers = count(1)
        text = TextIOWrapper(stream, source.encoding if in_place else "utf-8", newline="")
        try:
            for chunk, annotation in self._annotated(_chunks(source.sentences())):
                for sentence, layers in zip(chunk, self._by_sentence(chunk, annotation, source.path), strict=True):
                    if in_place:
                        text.write(source.format.write_back(sentence, layers))
                    elif sentence.words:
                        text.write(as_conllu_sentence(sentence, layers, next(numbers)))
        except UnicodeEncodeError as error:
            raise InputError(
                f"a prediction cannot be written in {error.encoding}. Save {source.path} as UTF-8."
            ) from None
        finally:
            text.detach()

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
