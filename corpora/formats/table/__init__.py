"""One word a row: TSV and CSV, vertical and CWB files, and LemmaTag's three columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO

from evalkit.corpora.files import read_lines
from evalkit.corpora.formats.base import Annotated, FileStart, Format, as_text
from evalkit.corpora.formats.table.converting import SPLIT_NOTE, FileOfTables
from evalkit.corpora.formats.table.layout import Layout, Row
from evalkit.corpora.formats.table.new_text import delimited_lines, vertical_lines
from evalkit.corpora.formats.table.recognising import has_spaced_columns, table_of
from evalkit.corpora.formats.table.rows import Table
from evalkit.corpora.formats.table.text_patching import write_patched
from evalkit.corpora.sentence import Sentence
from evalkit.support.errors import MalformedLine


@dataclass(frozen=True)
class TableFormat(FileOfTables):
    """A table in a text file. `adapted_to` gives the one that has the layout and the columns of a particular file."""

    name: str
    aliases: tuple[str, ...]
    table: Table = field(default_factory=Table)
    suffixes: tuple[str, ...] = (".tsv", ".csv", ".vrt", ".vert")

    @property
    def tables(self) -> Sequence[Table]:
        return [self.table]

    @property
    def layout(self) -> Layout:
        return self.table.layout

    @property
    def columns(self) -> tuple[str, ...]:
        return self.table.columns

    @property
    def note(self) -> str | None:
        return SPLIT_NOTE if self.table.lacks_sentence_marks else None

    def recognise(self, start: FileStart) -> Format | None:
        is_table = start.is_tabular or not start.text_lines or has_spaced_columns(start)
        return self.adapted_to(start, None) if is_table else None

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> "TableFormat":
        layout = Layout.of(start)
        table = table_of(layout, layout.first_rows(start), columns or self.columns, start.path, start.excerpt())
        if layout.header:
            has_title = any(line.strip(" \t,;") for line in start.lines[: layout.title_lines])
            name = f"table, below its header on line {layout.skip}" if has_title else "table"
        else:
            name = "CWB vertical" if layout.has_structure else "vertical"
        return TableFormat(name, self.aliases, table)

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        return self.table.sentences(self.layout.rows(lines, path), path)

    def all_rows(self, table: Table, path: Path, encoding: str) -> Iterator[Row]:
        layout, lines = table.layout, read_lines(path, encoding)
        from_the_top = replace(layout, skip=0)
        for number, title in enumerate(islice(lines, layout.title_lines), 1):
            try:
                yield number, next(from_the_top.rows([title], path))[1]
            except MalformedLine:  # a title need not keep the rules for quotes
                yield number, [title.rstrip("\r\n")]
        yield from ((number + layout.title_lines, cells) for number, cells in from_the_top.rows(lines, path))

    def write_back(self, annotated: Annotated, stream: IO[bytes]) -> None:
        write_patched(annotated, self.filling(self.table, annotated), stream)


class TableWithHeader(TableFormat):
    """It is asked before the CoNLL formats, whose rows a table's may resemble."""

    def recognise(self, start: FileStart) -> Format | None:
        return self.adapted_to(start, None) if Layout.with_header(start) else None


class WrittenTable(TableFormat):
    """A kind of table that can be asked for. Its files are read like any other, whatever they are called."""

    can_write = True

    def recognise(self, start: FileStart) -> Format | None:
        return None

    def includes(self, other: Format) -> bool:
        if not isinstance(other, TableFormat) or other.layout.has_entities != self.layout.has_entities:
            return False
        return other.layout.delimiter.replace(";", ",") == self.layout.delimiter  # as much of Europe writes CSV

    def write(self, annotated: Annotated, stream: IO[bytes]) -> None:
        with as_text(stream) as text:
            if self.layout.has_structure:
                text.writelines(vertical_lines(annotated))
            else:
                text.writelines(delimited_lines(annotated, self.layout.delimiter))


TABLE = TableWithHeader("table", ("table",))
VERTICAL = TableFormat("vertical", ("vertical",))
LEMMATAG = replace(TABLE, aliases=("lemmatag",), table=Table(columns=("form", "lemma", "xpos")))
CSV = WrittenTable("CSV", ("csv",), Table(Layout(",")), (".csv",))
TSV = WrittenTable("TSV", ("tsv",), Table(Layout("\t")), (".tsv",))
VRT = WrittenTable("CWB vertical", ("vrt",), Table(Layout(has_structure=True)), (".vrt", ".vert"))
