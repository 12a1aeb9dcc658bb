"""Annotates files with a saved model, a few thousand sentences at a time."""

import gzip
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from io import TextIOWrapper
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from evalkit.artifacts.saved_model import Annotation, SavedModel
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.files import corpus_files, stem_of
from evalkit.corpora.formats import ReadOptions, Source
from evalkit.corpora.formats.conll import CONLLU, Conll
from evalkit.corpora.formats.sentence import FIELDS, Sentence
from evalkit.corpora.formats.text import RunningText
from evalkit.corpora.reading import corpus_of
from evalkit.corpora.schemes import unseen_classes
from evalkit.support.errors import InputError
from evalkit.support.output import replacing
from evalkit.support.paths import identity

if TYPE_CHECKING:
    import pandas as pd

_CHUNK = 50_000  # lines or words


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
    doubts: list[tuple[str, int, float, float, str, str]] = field(default_factory=list)

    @property
    def review(self) -> "pd.DataFrame":
        """The sentences by their words' mean confidence, the lowest first."""
        import pandas as pd  # `evalkit tag` does without it

        columns = ["file", "line", "confidence", "expected_errors", "least_certain", "sentence"]
        return pd.DataFrame(sorted(self.doubts, key=lambda row: row[2]), columns=columns)

    @property
    def left_alone(self) -> list[str]:
        return [name for name in FIELDS[1:] if name not in self.predicted]


class Annotator:
    def __init__(
        self, model: SavedModel, options: ReadOptions, jobs: int, *, writes_confidence: bool, reviews: bool
    ) -> None:
        if (writes_confidence or reviews) and not model.is_calibrated:
            raise InputError(f"{model.folder} has no calibrated confidence. Train it again, or let its run finish.")
        self.jobs, self.writes_confidence, self.reviews = jobs, writes_confidence, reviews
        self.model, self.options, self.known = model, options, frozenset(model.forms)
        self.tally = Tagged(model.fields)

    def tag(self, path: Path, output: Path | IO[bytes]) -> Tagged:
        """A file into a file or a stream, or a folder into a folder."""
        self._root = path if path.is_dir() else path.parent
        if path.is_dir():
            if not isinstance(output, Path) or output.is_file():
                raise InputError(f"{path} is a folder, so name a folder for the output, with -o.")
            for source, target in self._pairs(path, output):
                self._to_file(source, target)
        elif isinstance(output, Path):
            source = self._source(corpus_files(path)[0])
            self._to_file(source, output / self._name_for(source) if output.is_dir() else output)
        else:
            self._write(self._source(corpus_files(path)[0]), output)
        return self.tally

    def _pairs(self, folder: Path, output: Path) -> list[tuple[Source, Path]]:
        if output.resolve() == folder.resolve():
            raise InputError(f"the output would replace the files in {folder}. Name another folder.")
        is_inside = output.resolve().is_relative_to(folder.resolve())
        files = [f for f in corpus_files(folder) if not (is_inside and f.resolve().is_relative_to(output.resolve()))]
        sources = [self._source(file) for file in files]
        names = [source.path.relative_to(folder).with_name(self._name_for(source)) for source in sources]
        taken = Counter(names)  # a.txt and a.csv cannot both become a.conllu
        return [
            (source, output / (name if taken[name] == 1 else name.with_name(f"{source.path.name}.conllu")))
            for source, name in zip(sources, names, strict=True)
        ]

    def _source(self, path: Path) -> Source:
        source = Source.of(path, self.options, allow_text=True)
        return (
            replace(source, format=RunningText(known=self.known)) if isinstance(source.format, RunningText) else source
        )

    def _in_place(self, source: Source) -> Conll | None:
        """The source's format, if it has a column for everything that the model predicts."""
        found = source.format
        if self.writes_confidence and found is not CONLLU:  # it has no MISC
            return None
        return found if isinstance(found, Conll) and set(self.model.fields) <= found.columns.keys() else None

    def _name_for(self, source: Source) -> str:
        return source.path.name if self._in_place(source) else f"{stem_of(source.path)}.conllu"

    def _to_file(self, source: Source, target: Path) -> None:
        if target.exists() and identity(target) == identity(source.path):
            raise InputError(f"the output would replace {source.path} and its annotation. Give -o another name.")
        opener: Any = gzip.open if target.suffix == ".gz" else open
        with replacing(target) as partial, opener(partial, "wb") as stream:
            self._write(source, stream)

    def _write(self, source: Source, stream: IO[bytes]) -> None:
        self.tally.files.append((source.path, source.format.name))
        in_place = self._in_place(source)
        text = TextIOWrapper(stream, source.encoding if in_place else "utf-8", newline="")
        try:
            for chunk, annotation in self._annotated(_chunks(source.sentences())):
                for sentence, layers in zip(chunk, self._by_sentence(chunk, annotation, source.path), strict=True):
                    if in_place:
                        text.write(in_place.merge(sentence, layers))
                    elif sentence.words:
                        given = dict(zip(FIELDS, zip(*sentence.words, strict=True), strict=True))
                        text.write("# newdoc\n" * sentence.opens_document + CONLLU.write(given | layers))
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
                self.tally.words += len(text)
                self.tally.oov_words += int(text.forms.where(lambda form: form not in self.known).sum())
                self.tally.unseen += unseen_classes(self.known, text.forms)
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
                own, forms = all_right[words], [word[0] for word in sentence.words]
                doubt = float(own.mean()), float((1 - own).sum()), forms[own.argmin()], " ".join(forms)
                self.tally.doubts.append((str(path.relative_to(self._root)), sentence.lines[0], *doubt))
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
