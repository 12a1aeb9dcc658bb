"""Writes a table back into its own text, in which only the predicted cells and the added columns differ."""

import codecs
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

from evalkit.corpora.files import open_file, read_lines, suffix_of
from evalkit.corpora.formats.base import Annotated, as_text
from evalkit.corpora.formats.table import columns as roles
from evalkit.corpora.formats.table.escapes import cell_for, quoted
from evalkit.corpora.formats.table.filling import Filling, with_changes
from evalkit.corpora.formats.table.layout import SAMPLE_ROWS, Layout, declaration
from evalkit.corpora.formats.table.recognising import columns_by_content
from evalkit.support.errors import MalformedLine

_BOM = "\ufeff"


@dataclass(slots=True)
class _Record:
    """A row with its text, which is several lines if a quoted cell has line breaks."""

    number: int
    cells: list[str]
    text: str


def write_patched(annotated: Annotated, filling: Filling, stream: IO[bytes]) -> None:
    """Write the file with its annotation, in its own encoding."""
    layout, lines = filling.table.layout, read_lines(annotated.path, annotated.encoding)
    encoding, bom = _exact_encoding(annotated.path, annotated.encoding)
    patcher = _Patcher(annotated, filling)
    titles = list(islice(lines, layout.title_lines))
    records = patcher.patched(_records(lines, layout, annotated.path))
    start = list(islice(records, SAMPLE_ROWS))
    texts = [record.text for record in start]
    if filling.added and start and not layout.header:
        texts = patcher.with_names(start)
    with as_text(stream, encoding) as text:
        text.writelines(chain([bom], titles, texts, (record.text for record in records)))


def _exact_encoding(path: Path, encoding: str) -> tuple[str, str]:
    """Some codecs swallow the byte-order mark, and write one of their own. Gives one that does not, and the mark."""
    name = codecs.lookup(encoding).name
    exact = {"utf-8-sig": ["utf-8"], "utf-16": ["utf-16-le", "utf-16-be"], "utf-32": ["utf-32-le", "utf-32-be"]}
    if name not in exact:
        return encoding, ""
    with open_file(path, "rb") as stream:
        start = stream.read(4)
    return next(((one, _BOM) for one in exact[name] if start.startswith(_BOM.encode(one))), (exact[name][0], ""))


def _records(lines: Iterator[str], layout: Layout, path: Path) -> Iterator[_Record]:
    """From the header on."""
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    for number, cells in replace(layout, skip=0).rows(taking(), path):
        yield _Record(number + layout.title_lines, cells, "".join(taken))
        taken.clear()


class _Patcher:
    """Changes the cells in the text of rows."""

    def __init__(self, annotated: Annotated, filling: Filling) -> None:
        self.annotated, self.filling = annotated, filling
        self.old = self.new = filling.table.layout
        if filling.width == 1 and suffix_of(annotated.path) == ".csv" and self.old.delimiter == "\t":
            self.new = replace(self.old, delimiter=",", quoted=True)  # one column shows no delimiter
        elif self.old.delimiter == "\t" and not self.old.has_entities and not self.old.quoted:
            # A file without any quotation mark is read by a spreadsheet's rules as soon as it gets one.
            has_quotes = any('"' in line for line in read_lines(annotated.path, annotated.encoding))
            self.new = replace(self.old, quoted=not has_quotes)
        delimiter = re.escape(self.old.delimiter)
        self._cell = re.compile(rf'{delimiter}( *"(?:[^"]|"")*+"|[^{delimiter}]*)')

    def patched(self, records: Iterator[_Record]) -> Iterator[_Record]:
        """Every row, with its annotation if it is a word."""
        filling, words = self.filling, self.filling.rows(self.annotated.sentences)
        word = next(words, None)
        for record in records:
            if word and word.number == record.number:
                yield self._changed(record, word.changes)
                word = next(words, None)
            elif self.old.is_header(record.cells):
                yield self._changed(record, filling.added)
            elif len(record.cells) == filling.width > 1 and not record.cells[0].startswith(("#", "<")):
                yield self._changed(record, {})  # a range or an empty row stays as wide as the others
            else:
                yield record

    def with_names(self, start: list[_Record]) -> list[str]:
        """The first rows of a file without a header. It gets one only if its new columns could be misread."""
        texts, columns = [record.text for record in start], self.filling.columns
        names = [roles.name_of(role, at) for at, role in enumerate(columns)]
        if self.old.declared:
            at = next(at for at, text in enumerate(texts) if "positional-attributes:" in text)
            texts[at] = re.sub(r"\s*-->", f" {' '.join(names[len(self.old.declared) :])} -->", texts[at], count=1)
            return texts
        if columns_by_content(self.old.words_among((record.number, record.cells) for record in start)) == columns:
            return texts
        line = declaration(names) if self.old.has_structure else self.new.delimiter.join(names)
        line += texts[0][len(texts[0].rstrip("\r\n")) :] or "\n"
        if texts[0].lstrip(_BOM).startswith("<?xml"):
            return [texts[0], line, *texts[1:]]
        return [_BOM + line, texts[0][1:], *texts[1:]] if texts[0].startswith(_BOM) else [line, *texts]

    def _changed(self, record: _Record, changes: Mapping[int, str]) -> _Record:
        if not changes and not self.filling.added:
            return record
        width = self.filling.width + len(self.filling.added) if self.filling.added else 0
        form = "".join(record.cells[self.filling.table.place_of["form"] :][:1])
        # A lemma that is the same formula as its form is no new danger, and stays comparable with it.
        new = {
            at: value
            if value == form and value[:1] in "=+-@" and not self.new.has_entities
            else cell_for(value, self.new)
            for at, value in changes.items()
        }
        row = record.text.lstrip(_BOM)
        before, row = record.text[: len(record.text) - len(row)], row.rstrip("\r\n")
        after = record.text[len(before) + len(row) :]
        if self.old.delimiter == " ":
            row = self._with_spaces(row, new, width, record.number)
        else:
            row = self._with_delimiter(row, new, width)
        return _Record(record.number, with_changes(record.cells, new, width), before + row + after)

    def _with_delimiter(self, row: str, new: dict[int, str], width: int) -> str:
        has_quotes = self.old.quoted and '"' in row
        pieces = self._cell.findall(self.old.delimiter + row) if has_quotes else row.split(self.old.delimiter)
        if self.new.delimiter != self.old.delimiter and not has_quotes:
            pieces = [quoted(piece, self.new.delimiter) for piece in pieces]
        if self.new.quoted:
            always = has_quotes and len(pieces) > 1 and all(piece.endswith('"') for piece in pieces)
            new = {at: quoted(cell, self.new.delimiter, always=always) for at, cell in new.items()}
        return self.new.delimiter.join(with_changes(pieces, new, width))

    def _with_spaces(self, row: str, new: dict[int, str], width: int, number: int) -> str:
        """The cells keep the spaces between them. None can be empty, or hold a space."""
        if spaced := next((cell for cell in new.values() if " " in cell), None):
            cause = f"the prediction {spaced!r} has a space, and spaces separate this file's columns"
            raise MalformedLine(self.annotated.path, number, cause, "Write another format, as with --to tsv")
        old = re.findall(r"([ \t]*)([^ \t]+)", row)
        cells = with_changes([cell for _, cell in old], {at: cell or "_" for at, cell in new.items()}, width, "_")
        gaps = with_changes([gap for gap, _ in old], {}, len(cells), " ")
        return "".join(chain.from_iterable(zip(gaps, cells, strict=True))) + row[len(row.rstrip(" \t")) :]
