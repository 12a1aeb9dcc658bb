"""From files to a corpus that remembers where each word stands."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.corpora.batch import Batch
from evalkit.corpora.corpus import MISSING, Column, Corpus, annotated_only
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.conll import Conll
from evalkit.corpora.sentence import FIELDS, Sentence, Token
from evalkit.corpora.tags import NO_FEATURES, parse_features
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.errors import InputError
from evalkit.support.garbage import collecting_rarely
from evalkit.support.wording import counted, listing

LARGEST_TAGSET = 50_000
CONTINUED = "\0"
_parse_features = lru_cache(1 << 15)(parse_features)  # each batch has much the same


@dataclass(frozen=True)
class Reading:
    """A corpus with the columns of its files: `form`, `lemma`, `upos`, `xpos` and `feats`."""

    corpus: Corpus
    sources: tuple[Source, ...]
    source_of: Array
    """For each sentence, its index in `sources`."""
    document_of: Array
    """For each sentence, its document: a file, or a part of one that `# newdoc` opens."""
    positions: Array
    """For each sentence, how many sentences of its file come before it."""
    lines: Array
    """For each word, its line."""
    multiwords: Column
    """A multiword token's form at its first word, and `CONTINUED` at its others. Elsewhere it is missing."""
    notes: tuple[str, ...] = ()
    """What was left out or taken as not annotated."""

    @classmethod
    def join(cls, readings: Sequence["Reading"]) -> "Reading":
        """The readings end to end."""
        sources = offsets_of([len(reading.sources) for reading in readings])
        documents = offsets_of([reading.n_documents for reading in readings])
        return cls(
            Corpus.join([reading.corpus for reading in readings]),
            tuple(source for reading in readings for source in reading.sources),
            np.concatenate([reading.source_of + sources[i] for i, reading in enumerate(readings)]),
            np.concatenate([reading.document_of + documents[i] for i, reading in enumerate(readings)]),
            np.concatenate([reading.positions for reading in readings]),
            np.concatenate([reading.lines for reading in readings]),
            Column.join([reading.multiwords for reading in readings]),
            tuple(note for reading in readings for note in reading.notes),
        )

    @property
    def n_documents(self) -> int:
        return int(self.document_of[-1]) + 1

    def take(self, sentences: Array) -> "Reading":
        """These sentences, with only the files and documents that they stand in."""
        used, source_of = np.unique(self.source_of[sentences], return_inverse=True)
        words = self.corpus.words_of(sentences)
        return Reading(
            self.corpus.take(sentences),
            tuple(self.sources[index] for index in used),
            source_of,
            np.unique(self.document_of[sentences], return_inverse=True)[1],
            self.positions[sentences],
            self.lines[words],
            self.multiwords.take(words),
            self.notes,
        )

    def with_note(self, note: str) -> "Reading":
        """The same reading with one more note."""
        return replace(self, notes=(*self.notes, note))

    def path_of(self, word: int) -> Path:
        """The file that a word stands in."""
        return self.sources[self.source_of[self.corpus.sentence_of[word]]].path

    def location(self, word: int) -> str:
        """A word's file and line, for a message."""
        return f"{self.path_of(word)}:{self.lines[word]}"

    def sentences_in_files(self) -> Iterator[tuple[Source, Sentence]]:
        """Each sentence as it stands in its file, which is read again."""
        starts = np.searchsorted(self.source_of, np.arange(len(self.sources) + 1))
        for index, source in enumerate(self.sources):
            kept = set(self.positions[starts[index] : starts[index + 1]].tolist())
            sentences = (sentence for sentence in source.sentences() if sentence.words)
            yield from ((source, sentence) for position, sentence in enumerate(sentences) if position in kept)

    def files(self) -> Column:
        """For each word, its file."""
        return Column.coded(self.source_of[self.corpus.sentence_of], [str(s.path) for s in self.sources])


@collecting_rarely()
def read(sources: Sequence[Source]) -> Reading:
    """All the words of these files, as they are. For annotation to learn from or score against, see `read_gold`."""
    return reading_of(sources, (source.batches() for source in sources))


def reading_of(sources: Sequence[Source], contents: Iterable[Iterable[Batch]]) -> Reading:
    """From the batches of each source."""
    builder = ReadingBuilder(sources)
    for index, batches in enumerate(contents):
        for batch in batches:
            builder.add(index, batch)
    return builder.reading()


class ReadingBuilder:
    """Codes whole rows, so that a word costs one look-up and each distinct row is split once."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = tuple(sources)
        self._code_of: dict[bytes, int] = defaultdict(count().__next__)
        self._parts: list[_Part] = []
        self._multiwords: dict[int, Token] = {}
        self._n_words = 0

    def add(self, source: int, batch: Batch) -> None:
        """Append the words of a batch, from the source of this index."""
        codes = np.fromiter(map(self._code_of.__getitem__, batch.rows()), np.int32, len(batch.lines))
        lengths = np.diff(batch.offsets)
        source_of = np.full(len(lengths), source, np.int32)
        self._parts.append(_Part(codes, batch.lines, lengths, batch.opens_document, source_of))
        self._multiwords |= {self._n_words + word: token for word, token in batch.multiwords.items()}
        self._n_words += len(codes)

    def cells(self, name: str) -> Column:
        """Each word's cell as its file spells it, once all are added."""
        return self._by_word(self._distinct_cells[name])

    def reading(self) -> Reading:
        """Once all are added."""
        sources = self._sources
        if not self._n_words:
            raise InputError(f"{', '.join(str(s.path) for s in sources)}: no words. Name a file that has some.")
        columns = {name: self._by_word(column) for name, column in _values(self._distinct_cells).items()}
        for layer in ("upos", "xpos", "feats"):
            if layer in columns and len(columns[layer].vocabulary) > LARGEST_TAGSET:
                raise InputError(
                    f"{sources[0].path}: more than {LARGEST_TAGSET:,} different values of {layer}. "
                    "Check that this column holds tags."
                )
        _, lines, lengths, opens_document, files = self._whole
        positions = np.arange(len(files)) - np.searchsorted(files, files)
        documents = np.cumsum(opens_document | (positions == 0)) - 1
        corpus, tokens = Corpus(columns, offsets_of(lengths)), _multiword_column(self._multiwords, self._n_words)
        return _without_marks(Reading(corpus, sources, files, documents, positions, lines, tokens))

    @cached_property
    def _whole(self) -> "_Part":
        return _Part(*map(np.concatenate, zip(*self._parts, strict=True)))

    @cached_property
    def _distinct_cells(self) -> dict[str, Column]:
        """With one value for each distinct row."""
        cells = b"\t".join(self._code_of).decode().split("\t")
        assert len(cells) == len(FIELDS) * len(self._code_of), "a reader has let a tab into a cell"
        return {name: Column.of(cells[at :: len(FIELDS)]) for at, name in enumerate(FIELDS)}

    def _by_word(self, by_row: Column) -> Column:
        return Column(by_row.codes.take(self._whole.codes), by_row.vocabulary)


class _Part(NamedTuple):
    """Some words with their rows' codes and their lines, and the sentences that they make."""

    codes: Array
    lines: Array
    lengths: Array
    opens_document: Array
    source_of: Array


def _multiword_column(multiwords: dict[int, Token], n_words: int) -> Column:
    if not multiwords:
        return Column(np.zeros(n_words, np.int32), (MISSING,))
    values, codes = [MISSING, CONTINUED], np.zeros(n_words, np.int32)
    for first, token in multiwords.items():
        codes[first], codes[first + 1 : first + token.n_words] = len(values), values.index(CONTINUED)
        values.append(token.form)
    return Column.coded(codes, values)


def _without_marks(reading: Reading) -> Reading:
    """Take the values of `--missing` as not annotated. The word `0` may still have the lemma `0`."""
    for mark in dict.fromkeys(mark for source in reading.sources for mark in source.options.missing if mark != "_"):
        corpus = reading.corpus
        has_option = np.array([mark in source.options.missing for source in reading.sources])
        could_be_mark = has_option[reading.source_of][corpus.sentence_of] & ~corpus.forms.where(mark.__eq__)
        found = []
        for layer in [layer for layer in FIELDS[1:] if layer in corpus]:
            if (is_mark := corpus[layer].where(mark.__eq__) & could_be_mark).any():
                corpus = corpus.blanked(layer, is_mark)
                found.append(f"the {layer} of {counted(int(is_mark.sum()), 'word')}")
        if found:
            reading = replace(reading, corpus=corpus).with_note(
                f"Taken as not annotated, since it is {mark}: {listing(found)}."
            )
    return reading


def read_output(sources: Sequence[Source]) -> Reading:
    """In CoNLL-2009, a tool writes to the predicted columns and copies the gold ones."""
    outputs = [replace(s, format=s.format.as_output()) if isinstance(s.format, Conll) else s for s in sources]
    reading = read(outputs)
    return read(sources) if outputs != list(sources) and len(reading.corpus.columns) == 1 else reading


def read_unlabelled(path: Path) -> Corpus:
    """The forms of a corpus, or of running text."""
    return read(list_sources(path, allow_text=True).sources).corpus.only()


def _values(cells: Mapping[str, Column]) -> dict[str, Column]:
    """What the cells mean. A field that annotates no word is left out."""
    cells = {name: _cleaned(column) for name, column in cells.items()}
    form, lemma = cells["form"], cells["lemma"].map(_value)
    if "_" in form.vocabulary and lemma.annotated.any():
        lemma = form.zip(cells["lemma"], lambda form, lemma: "_" if form == lemma == "_" else _value(lemma))
    values = {"form": form, "lemma": lemma, "upos": cells["upos"].map(_value), "xpos": cells["xpos"].map(_value)}
    features = cells["feats"].map(_parse_features)
    if features.vocabulary != (NO_FEATURES,):
        values["feats"] = features
    return annotated_only(values)


def _cleaned(cells: Column) -> Column:
    """In NFC and without the spaces around them. A no-break space may be a word."""
    cleaned = tuple([unicodedata.normalize("NFC", cell.strip(" ")) for cell in cells.vocabulary])
    return cells if cleaned == cells.vocabulary else Column.coded(cells.codes, cleaned)


def _value(cell: str) -> str:
    return MISSING if cell == "_" else cell
