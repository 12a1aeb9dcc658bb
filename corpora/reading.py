"""From files to a corpus that remembers where each word stands."""

import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evalkit.corpora.corpus import MISSING, Column, Corpus, annotated_only
from evalkit.corpora.formats import Source, texts_of
from evalkit.corpora.formats.conll import Conll
from evalkit.corpora.formats.sentence import FIELDS, Sentence, Word
from evalkit.corpora.tags import NO_FEATURES, join_features, split_features
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.errors import InputError

LARGEST_TAGSET = 50_000


@dataclass(frozen=True)
class Reading:
    """A corpus with the columns of its files: `form`, `lemma`, `upos`, `xpos` and `feats`."""

    corpus: Corpus
    sources: tuple[Source, ...]
    source_of: Array
    """For each sentence, its index in `sources`."""
    document_of: Array
    """For each sentence, its document: a file, or a part of one that `# newdoc` opens."""
    lines: Array
    """For each word, its line."""

    @classmethod
    def join(cls, readings: Sequence["Reading"]) -> "Reading":
        sources = offsets_of([len(reading.sources) for reading in readings])
        documents = offsets_of([reading.document_of[-1] + 1 for reading in readings])
        return cls(
            Corpus.join([reading.corpus for reading in readings]),
            tuple(source for reading in readings for source in reading.sources),
            np.concatenate([reading.source_of + sources[i] for i, reading in enumerate(readings)]),
            np.concatenate([reading.document_of + documents[i] for i, reading in enumerate(readings)]),
            np.concatenate([reading.lines for reading in readings]),
        )

    def files(self) -> Column:
        """For each word, its file."""
        return Column.coded(self.source_of[self.corpus.sentence_of], [str(s.path) for s in self.sources])


def read(sources: Sequence[Source]) -> Reading:
    rows = _Rows()
    source_of, opens_document, lines = array("i"), array("b"), array("i")
    for index, source in enumerate(sources):
        first = len(source_of)
        for sentence in source.sentences():
            if sentence.words:
                opens_document.append(sentence.opens_document or len(source_of) == first)
                source_of.append(index)
                lines.extend(sentence.lines)
                rows.add(sentence.words)
    if not source_of:
        raise InputError(f"{', '.join(str(source.path) for source in sources)}: no words. Name a file that has some.")
    corpus = rows.corpus()
    for layer in ("upos", "xpos", "feats"):
        if layer in corpus and len(corpus[layer].vocabulary) > LARGEST_TAGSET:
            raise InputError(
                f"{sources[0].path}: more than {LARGEST_TAGSET:,} different values of {layer}. "
                "Check that this column holds tags."
            )
    return Reading(corpus, tuple(sources), np.array(source_of), np.cumsum(opens_document) - 1, np.array(lines))


def read_output(sources: Sequence[Source]) -> Reading:
    """In CoNLL-2009, a tool writes to the predicted columns and copies the gold ones."""
    outputs = [replace(s, format=s.format.as_output()) if isinstance(s.format, Conll) else s for s in sources]
    reading = read(outputs)
    return read(sources) if outputs != list(sources) and len(reading.corpus.columns) == 1 else reading


def read_unlabelled(path: Path) -> Corpus:
    """The forms of a corpus, or of running text."""
    return read(texts_of(path)).corpus.only()


def corpus_of(sentences: Iterable[Sentence]) -> Corpus:
    rows = _Rows()
    for sentence in sentences:
        if sentence.words:
            rows.add(sentence.words)
    return rows.corpus()


class _Rows:
    """Codes whole rows, so that a word costs one look-up and each distinct row is cleaned once."""

    def __init__(self) -> None:
        self.index: dict[Word, int] = {}
        self.codes, self.lengths = array("i"), array("i")

    def add(self, words: list[Word]) -> None:
        index = self.index
        self.codes.extend([index.setdefault(word, len(index)) for word in words])
        self.lengths.append(len(words))

    def corpus(self) -> Corpus:
        cells = {name: Column.of(row[i] for row in self.index).map(_clean) for i, name in enumerate(FIELDS)}
        form, lemma = cells["form"], cells["lemma"].map(_value)
        if "_" in form.vocabulary and lemma.annotated.any():
            lemma = lemma.zip(form.zip(cells["lemma"], lambda *both: "_" * (both == ("_", "_"))), str.__add__)
        features = cells["feats"].map(lambda cell: join_features(f.strip() for f in split_features(cell)))
        types = {
            "form": form,
            "lemma": lemma,
            "upos": cells["upos"].map(_value),
            "xpos": cells["xpos"].map(_value),
        }
        if features.vocabulary != (NO_FEATURES,):
            types["feats"] = features
        codes = np.array(self.codes, np.int32)
        columns = {name: Column(c.codes[codes], c.vocabulary) for name, c in annotated_only(types).items()}
        return Corpus(columns, offsets_of(np.array(self.lengths)))


def _clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip(" "))  # a no-break space may be a word


def _value(cell: str) -> str:
    return MISSING if cell == "_" else cell
