"""From files to a corpus that remembers where each word stands."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evalkit.corpora.batch import Batch
from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.folders import list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.conll import Conll
from evalkit.corpora.rows import RowCoder, values_of
from evalkit.corpora.sentence import FIELDS, Sentence, Token
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.errors import InputError
from evalkit.support.garbage import collecting_rarely
from evalkit.support.wording import counted, listing

LARGEST_TAGSET = 50_000
CONTINUED = "\0"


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

    def after_notes(self, notes: Sequence[str]) -> "Reading":
        """The same reading with these notes before its own."""
        return replace(self, notes=(*notes, *self.notes))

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
    coder, parts, n_words = RowCoder(), [], 0
    multiwords: dict[int, Token] = {}
    for index, batches in enumerate(contents):
        for batch in batches:
            lengths = np.diff(batch.offsets)
            parts.append((coder.codes(batch), batch.lines, lengths, batch.opens_document, np.full_like(lengths, index)))
            multiwords |= {n_words + word: token for word, token in batch.multiwords.items()}
            n_words += len(batch.lines)
    if not n_words:
        raise InputError(f"{', '.join(str(source.path) for source in sources)}: no words. Name a file that has some.")
    codes, lines, lengths, opens_document, files = map(np.concatenate, zip(*parts, strict=True))
    by_row = values_of(coder.cells(np.arange(len(coder))))
    columns = {name: Column(column.codes.take(codes), column.vocabulary) for name, column in by_row.items()}
    corpus, notes = _without_marks(Corpus(columns, offsets_of(lengths)), sources, files)
    _refuse_huge_tagset(corpus, sources[0].path)
    positions = np.arange(len(files)) - np.searchsorted(files, files)
    documents, tokens = np.cumsum(opens_document | (positions == 0)) - 1, _multiword_column(multiwords, n_words)
    return Reading(corpus, tuple(sources), files.astype(np.int32), documents, positions, lines, tokens, notes)


def corpus_of(source: Source, cells: Mapping[str, Column], offsets: Array) -> Corpus:
    """The cells of one batch, as `read` would take them."""
    corpus, _ = _without_marks(Corpus(values_of(cells), offsets), [source], np.zeros(len(offsets) - 1, np.int32))
    _refuse_huge_tagset(corpus, source.path)
    return corpus


def _refuse_huge_tagset(corpus: Corpus, path: Path) -> None:
    for layer in ("upos", "xpos", "feats"):
        if layer in corpus and len(corpus[layer].vocabulary) > LARGEST_TAGSET:
            raise InputError(
                f"{path}: more than {LARGEST_TAGSET:,} different values of {layer}. Check that this column holds tags."
            )


def _multiword_column(multiwords: dict[int, Token], n_words: int) -> Column:
    if not multiwords:
        return Column(np.zeros(n_words, np.int32), (MISSING,))
    values, codes = [MISSING, CONTINUED], np.zeros(n_words, np.int32)
    for first, token in multiwords.items():
        codes[first], codes[first + 1 : first + token.n_words] = len(values), values.index(CONTINUED)
        values.append(token.form)
    return Column.coded(codes, values)


def _without_marks(corpus: Corpus, sources: Sequence[Source], source_of: Array) -> tuple[Corpus, tuple[str, ...]]:
    """Take the values of `--missing` as not annotated, with notes. The word `0` may still have the lemma `0`."""
    notes = []
    for mark in dict.fromkeys(mark for source in sources for mark in source.options.missing if mark != "_"):
        has_option = np.array([mark in source.options.missing for source in sources])
        could_be_mark = has_option[source_of][corpus.sentence_of] & ~corpus.forms.where(mark.__eq__)
        found = []
        for layer in [layer for layer in FIELDS[1:] if layer in corpus]:
            if (is_mark := corpus[layer].where(mark.__eq__) & could_be_mark).any():
                corpus = corpus.blanked(layer, is_mark)
                found.append(f"the {layer} of {counted(int(is_mark.sum()), 'word')}")
        if found:
            notes.append(f"Taken as not annotated, since it is {mark}: {listing(found)}.")
    return corpus, tuple(notes)


def read_output(sources: Sequence[Source]) -> Reading:
    """In CoNLL-2009, a tool writes to the predicted columns and copies the gold ones."""
    outputs = [replace(s, format=s.format.as_output()) if isinstance(s.format, Conll) else s for s in sources]
    reading = read(outputs)
    return read(sources) if outputs != list(sources) and len(reading.corpus.columns) == 1 else reading


def read_unlabelled(path: Path) -> Corpus:
    """The forms of a corpus, or of running text."""
    return read(list_sources(path, allow_text=True).sources).corpus.only()
