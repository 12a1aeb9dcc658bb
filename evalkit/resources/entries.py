"""A lexicon's entries, from a table or from an annotated corpus."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evalkit.corpora.corpus import MISSING, Column, Corpus
from evalkit.corpora.files import read_lines
from evalkit.corpora.folders import corpus_files, list_sources
from evalkit.corpora.formats import Source
from evalkit.corpora.formats.base import FileStart
from evalkit.corpora.formats.table import TABLE, TableFormat
from evalkit.corpora.formats.table.layout import open_quote
from evalkit.corpora.reading import read
from evalkit.corpora.splits import others
from evalkit.corpora.tags import NO_FEATURES, join_features, joint_tag, split_features
from evalkit.support.errors import InputError, MalformedLine

_CHUNK, _SAMPLE = 200_000, 2000  # rows
_UNIMORPH_TAG = re.compile(r"[A-Z][A-Z.]*(?:[;|][^\s=;]+)+")


class Entries(NamedTuple):
    forms: Sequence[str]
    tags: Column
    """Joint tags, or missing."""
    lemmas: Column


def sources_in(path: Path) -> tuple[list[Source], list[Source]]:
    """The tables and the corpora that a file or a folder holds."""
    layouts = {file: _unimorph(file) for file in corpus_files(path)}
    unimorph = [Source(file, layout) for file, layout in layouts.items() if layout]
    try:
        sources = (
            []
            if all(layouts.values())
            else [source for source in list_sources(path).sources if not layouts[source.path]]
        )
    except MalformedLine:
        raise
    except InputError:
        raise InputError(
            f"{path}: cannot tell what this lexicon holds. Give it a header that names its columns, of form, tag, "
            "feats and lemma. An annotated corpus, a UniMorph file or a list of words will do too."
        ) from None
    return unimorph + [s for s in sources if _is_list(s)], [s for s in sources if not _is_list(s)]


def entries_in(path: Path, dropped: Sequence[int] = ()) -> Iterator[Entries]:
    tables, corpora = sources_in(path)
    for source in tables:
        yield from _rows_of(source)
    if corpora:
        corpus = read(corpora).corpus
        corpus = corpus.take(others(np.array(dropped), corpus)) if dropped else corpus
        yield Entries(corpus.forms.strings(), _tags_of(corpus), corpus.get("lemma"))


def _unimorph(path: Path) -> TableFormat | None:
    """UniMorph has no header, and writes lemma, form and `N;NOM;SG`."""
    try:
        lines = FileStart(path).lines
    except InputError:  # it is no text in UTF-8, and reading it as a corpus will say more
        return None
    rows = [re.split(r"[\t,]", line) for line in lines if line.strip("\t, ")]
    is_tagged = [len(row) > 2 and bool(_UNIMORPH_TAG.fullmatch(row[2].strip('" '))) for row in rows]
    if 2 * sum(is_tagged) <= len(rows):
        return None
    table = TABLE.adapted_to(FileStart(path), ["lemma", "form", "xpos"])
    return None if table.layout.header else replace(table, name="UniMorph")


def _is_list(source: Source) -> bool:
    """A table is running text if it marks sentences, or if its rows recur."""
    table = source.format
    if not isinstance(table, TableFormat) or table.layout.has_structure or "sentence" in table.columns:
        return False
    lines = [line.strip("\t,; ") for line in FileStart(source.path, source.encoding).lines][table.layout.skip :]
    rows, breaks = [line for line in lines if line], sum(bool(a) and not b for a, b in pairwise(lines))
    if len(table.columns) == 1:  # with no annotation, it cannot give a test part away
        return True
    return len(set(rows)) >= 0.95 * len(rows) and (breaks < 2 or 60 * breaks < len(rows))


def _rows_of(source: Source) -> Iterator[Entries]:
    table = source.format
    assert isinstance(table, TableFormat)
    if not table.layout.header:
        _refuse_if_unclear(table, source.path)
    # One flat list for a chunk: a list for each row would keep the garbage collector busier than the reading.
    rows, width = _full_rows(table, source.path), len(table.columns)
    while cells := list(chain.from_iterable(islice(rows, _CHUNK))):
        columns = {name: cells[place::width] for place, name in enumerate(table.columns) if name != "_"}
        forms = [cell.strip() for cell in columns.pop("form")]
        layers = {name: Column.of(column).map(_value) for name, column in columns.items()}
        corpus = Corpus(layers, Corpus.of([]).offsets + len(forms))
        yield Entries(forms, _tags_of(corpus), corpus.get("lemma"))


def _full_rows(table: TableFormat, path: Path) -> Iterator[list[str]]:
    form, width = table.columns.index("form"), len(table.columns)
    used = [column for column, role in enumerate(table.columns) if role != "_"]
    for number, cells in table.layout.rows(read_lines(path), path):
        if len(cells) != width or not cells[form].strip() or cells[0].startswith("# "):
            if not "".join(cells).strip() or cells[0].startswith("# "):
                continue
            table.word(cells, path, number)  # refuses a title or a row that is too long
            cells = (cells + [""] * width)[:width]
            if not cells[form].strip():
                raise MalformedLine(path, number, "an entry with no form", "Fill it in, or delete the row")
        if table.layout.quoted and re.search(r"[\t\r\n]", "".join(cells[column] for column in used)):
            raise open_quote(path, number)
        yield cells


def _refuse_if_unclear(table: TableFormat, path: Path) -> None:
    """Without a header, a title looks like a form, and so does a lemma that comes first."""
    rows = [
        (number, cells) for number, cells in islice(table.layout.rows(read_lines(path), path), _SAMPLE) if any(cells)
    ]
    if rows and not any(rows[0][1][1:]) and not rows[0][1][0].startswith("# "):
        table.word(rows[0][1][:1], path, rows[0][0])
    distinct = dict(zip(table.columns, map(set, zip_longest(*(cells for _, cells in rows))), strict=False))
    if len(distinct.get("lemma", ())) > 1.25 * len(distinct.get("form", ())) + 1 and table.name != "UniMorph":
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
        return joint_tag(pos or "_" * (parts != NO_FEATURES), parts)

    features = corpus.get("feats")
    for name in [name for name in corpus.columns if name.endswith("=")]:
        features = features.zip(corpus[name], lambda all_, own, name=name: f"{all_}|{name}{own}" if own else all_)  # type: ignore[misc]
    return corpus.get("upos").zip(corpus.get("xpos"), with_xpos).zip(features, joint)
