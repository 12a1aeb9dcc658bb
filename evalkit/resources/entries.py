"""A lexicon's entries, from a table or from an annotated corpus."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.files import read_lines
from evalkit.corpora.folders import corpus_files, list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.base import FileStart
from evalkit.corpora.formats.foreign import ForeignFile
from evalkit.corpora.formats.table import TABLE, TableFormat
from evalkit.corpora.formats.table.layout import open_quote
from evalkit.corpora.read_options import ReadOptions
from evalkit.corpora.reading import read
from evalkit.corpora.splits import others
from evalkit.corpora.tags import NO_FEATURES, join_features, joint_tag, split_features
from evalkit.resources.encodings import Encodings, encoding_of
from evalkit.support.errors import InputError, MalformedLine

_CHUNK_ROWS = 200_000
_SAMPLE_ROWS = 2000
_LEAST_DISTINCT = 0.95  # the share of a list's rows that are distinct; running text repeats more
_ROWS_PER_BREAK = 60  # blank lines that are this frequent or more stand between sentences
_MOST_LEMMAS_PER_FORM = 1.25  # more distinct lemmas than this suggest that the two columns are swapped
_UNIMORPH_COLUMNS = ["lemma", "form", "xpos"]
_UNIMORPH_TAG_COLUMN = _UNIMORPH_COLUMNS.index("xpos")
_UNIMORPH_TAG = re.compile(r"[A-Z][A-Z.]*(?:[;|][^\s=;]+)+")


class Entries(NamedTuple):
    """Some rows of a lexicon, as parallel columns."""

    forms: Sequence[str]
    tags: Column
    """Joint tags, or missing."""
    lemmas: Column


def sources_in(path: Path, encodings: Encodings = ()) -> tuple[list[Source], list[Source]]:
    """The tables and the corpora that a file or a folder holds."""
    options = {file: ReadOptions(encoding=encoding_of(file, encodings)) for file in corpus_files(path)}
    layouts = {file: _unimorph(FileStart(file, str(own.encoding))) for file, own in options.items()}
    unimorph = [Source(file, layout, options[file]) for file, layout in layouts.items() if layout]
    named = ReadOptions(by_path=tuple((file.resolve(), own) for file, own in options.items() if encodings))
    try:
        sources = []
        if not all(layouts.values()):
            sources = [source for source in list_sources(path, named).sources if not layouts[source.path]]
    except (MalformedLine, ForeignFile):
        raise
    except InputError:
        raise InputError(
            f"{path}: cannot tell what this lexicon holds. Give it a header that names its columns, of form, tag, "
            "feats and lemma. An annotated corpus, a UniMorph file or a list of words will do too."
        ) from None
    return unimorph + [s for s in sources if _is_list(s)], [s for s in sources if not _is_list(s)]


def entries_in(path: Path, dropped: Sequence[int] = (), encodings: Encodings = ()) -> Iterator[Entries]:
    """The entries of a file or a folder, in chunks. `dropped` lists sentences of its corpora to pass over."""
    tables, corpora = sources_in(path, encodings)
    for source in tables:
        yield from _rows_of(source)
    if corpora:
        corpus = read(corpora).corpus
        corpus = corpus.take(others(np.array(dropped), corpus)) if dropped else corpus
        yield Entries(corpus.forms.strings(), _tags_of(corpus), corpus.get("lemma"))


def _unimorph(start: FileStart) -> TableFormat | None:
    """UniMorph has no header, and writes lemma, form and `N;NOM;SG`."""
    try:
        lines = start.lines
    except InputError:  # it is no text in this encoding, and reading it as a corpus will say more
        return None
    rows = [re.split(r"[\t,]", line) for line in lines if line.strip("\t, ")]
    is_tagged = [
        len(row) > _UNIMORPH_TAG_COLUMN and bool(_UNIMORPH_TAG.fullmatch(row[_UNIMORPH_TAG_COLUMN].strip('" ')))
        for row in rows
    ]
    if 2 * sum(is_tagged) <= len(rows):
        return None
    table = TABLE.adapted_to(start, list(_UNIMORPH_COLUMNS))
    return None if table.layout.header else replace(table, name="UniMorph")


def _is_list(source: Source) -> bool:
    """Whether a source is a list of entries. A table is running text if it marks sentences, or if its rows recur."""
    table = source.format
    if not isinstance(table, TableFormat) or table.layout.has_structure or "sentence" in table.columns:
        return False
    lines = [line.strip("\t,; ") for line in FileStart(source.path, source.encoding).lines][table.layout.skip :]
    rows = [line for line in lines if line]
    breaks = sum(1 for line, following in pairwise(lines) if line and not following)
    if len(table.columns) == 1:  # with no annotation, it cannot give a test part away
        return True
    return len(set(rows)) >= _LEAST_DISTINCT * len(rows) and (breaks < 2 or _ROWS_PER_BREAK * breaks < len(rows))


def _rows_of(source: Source) -> Iterator[Entries]:
    table = source.format
    assert isinstance(table, TableFormat)
    if not table.layout.header:
        _refuse_if_unclear(table, source.path, source.encoding)
    # One flat list for a chunk: a list for each row would keep the garbage collector busier than the reading.
    rows = _full_rows(table, source.path, source.encoding)
    width = len(table.columns)
    while cells := list(chain.from_iterable(islice(rows, _CHUNK_ROWS))):
        columns = {name: cells[index::width] for index, name in enumerate(table.columns) if name != "_"}
        forms = [cell.strip() for cell in columns.pop("form")]
        layers = {name: Column.of(column).map(_value) for name, column in columns.items()}
        corpus = Corpus(layers, Corpus.of([]).offsets + len(forms))
        yield Entries(forms, _tags_of(corpus), corpus.get("lemma"))


def _full_rows(table: TableFormat, path: Path, encoding: str) -> Iterator[list[str]]:
    form = table.columns.index("form")
    width = len(table.columns)
    used = [column for column, role in enumerate(table.columns) if role != "_"]
    for number, cells in table.layout.rows(read_lines(path, encoding), path):
        if len(cells) != width or not cells[form].strip() or cells[0].startswith("# "):
            if not "".join(cells).strip() or cells[0].startswith("# "):
                continue
            table.table.word(cells, path, number)  # refuses a title or a row that is too long
            cells = (cells + [""] * width)[:width]
            if not cells[form].strip():
                raise MalformedLine(path, number, "an entry with no form", "Fill it in, or delete the row")
        if table.layout.quoted and re.search(r"[\t\r\n]", "".join(cells[column] for column in used)):
            raise open_quote(path, number)
        yield cells


def _refuse_if_unclear(table: TableFormat, path: Path, encoding: str) -> None:
    """Without a header, a title looks like a form, and so does a lemma that comes first."""
    rows = [
        (number, cells)
        for number, cells in islice(table.layout.rows(read_lines(path, encoding), path), _SAMPLE_ROWS)
        if any(cells)
    ]
    if rows:
        line_number, (first_cell, *other_cells) = rows[0]
        if not any(other_cells) and not first_cell.startswith("# "):
            table.table.word([first_cell], path, line_number)  # refuses a title
    distinct = dict(zip(table.columns, map(set, zip_longest(*(cells for _, cells in rows))), strict=False))
    n_lemmas, n_forms = len(distinct.get("lemma", ())), len(distinct.get("form", ()))
    if n_lemmas > _MOST_LEMMAS_PER_FORM * n_forms + 1 and table.name != "UniMorph":
        raise InputError(
            f"{path}: its lemmas seem to stand before its forms. Give it a header, such as lemma, form, tag."
        )


def _value(cell: str) -> str:
    return MISSING if cell.strip() == "_" else cell.strip()


def _tags_of(corpus: Corpus) -> Column:
    """One joint tag from whichever columns there are. An XPOS beside a UPOS counts as a feature."""

    def with_xpos(upos: str, xpos: str) -> str:
        return f"{upos};XPOS={xpos.replace(';', ',')}" if upos and xpos else upos or xpos

    def joint(tag: str, features: str) -> str:
        pos, *rest = tag.split(";") if tag.strip(";") else [tag]
        parts = join_features([*rest, *split_features(features)])
        if not pos and parts != NO_FEATURES:
            pos = "_"
        return joint_tag(pos, parts)

    def with_feature(name: str, features: str, value: str) -> str:
        return f"{features}|{name}{value}" if value else features

    features = corpus.get("feats")
    for name in [name for name in corpus.columns if name.endswith("=")]:
        features = features.zip(corpus[name], partial(with_feature, name))
    return corpus.get("upos").zip(corpus.get("xpos"), with_xpos).zip(features, joint)
