"""Excel's workbooks, in which each sheet with words is a table.

Every command asks whether its input is a workbook, so the modules that need lxml are imported only for one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple
from zipfile import BadZipFile, ZipFile

from evalkit.corpora.files import open_file
from evalkit.corpora.formats.base import Annotated, Fields, FileStart, Format, NotACorpus
from evalkit.corpora.formats.table.converting import SPLIT_NOTE, FileOfTables
from evalkit.corpora.formats.table.layout import SAMPLE_ROWS, Layout, Row
from evalkit.corpora.formats.table.recognising import table_of
from evalkit.corpora.formats.table.rows import Table
from evalkit.corpora.sentence import Sentence
from evalkit.support.errors import InputError, MalformedLine
from evalkit.support.wording import first_few

if TYPE_CHECKING:
    from evalkit.corpora.formats.workbook.cells import Cells, Merged
    from evalkit.corpora.formats.workbook.package import Sheet


class SheetOfWords(NamedTuple):
    """A sheet that is read."""

    sheet: Sheet
    table: Table
    merged: tuple[Merged, ...]

    @property
    def headings(self) -> list[int]:
        """The rows below the header that are one merged cell across the table, such as a chapter's title."""
        places, skip = self.table.place_of.values(), self.table.layout.skip
        first, last = min(places), max(*places, len(self.table.layout.header) - 1)
        across = [one for one in self.merged if first < last and first in one.columns and last in one.columns]
        return sorted(one.rows.start for one in across if one.rows.start > skip)


class _SheetStart(NamedTuple):
    sheet: Sheet
    rows: list[Row]
    layout: Layout
    merged: tuple[Merged, ...]


@dataclass(frozen=True)
class Workbook(FileOfTables):
    """`adapted_to` gives the one that knows the sheets of a particular file."""

    reads_bytes = True
    can_write = True

    aliases: tuple[str, ...]
    suffixes: tuple[str, ...]
    name: str = "workbook"
    sheets: tuple[SheetOfWords, ...] = ()
    passed_over: tuple[str, ...] = ()
    """The other sheets that are not empty."""

    @property
    def tables(self) -> Sequence[Table]:
        return [one.table for one in self.sheets]

    @property
    def note(self) -> str | None:
        notes = []
        if self.passed_over or len(self.sheets) > 1:
            notes.append(f"Read the words in {_sheets([one.sheet.name for one in self.sheets])}")
        if self.passed_over:
            notes[0] += f", and passed over {_sheets(self.passed_over)}"
        for one in self.sheets:
            if rows := [str(row) for row in one.headings]:
                notes.append(f"Passed over the merged heading in row {first_few(rows)} of {one.sheet.name!r}")
        if any(table.lacks_sentence_marks for table in self.tables):
            notes.append(SPLIT_NOTE)
        return ". ".join(notes) or None

    def recognise(self, start: FileStart) -> Format | None:
        return self.adapted_to(start, None) if is_workbook(start) else None

    def adapted_to(self, start: FileStart, columns: Sequence[str] | None) -> Workbook:
        """Every visible sheet with a header is read. Where none has one, the longest is."""
        starts = _starts_of_sheets(_cells(start.path))
        visible = [one for one in starts if not one.sheet.is_hidden]
        if not visible:
            raise NotACorpus(f"{start.path}: its sheets are empty or hidden. Name a file that has words.")
        chosen = [one for one in visible if one.layout.header] or [max(visible, key=lambda one: len(one.rows))]
        sheets, errors = [], []
        for one in chosen:
            try:
                sheets.append(_sheet_of_words(one, columns, start.path))
            except NotACorpus as error:  # such as a legend that explains the columns
                errors.append(error)
        if not sheets:
            raise errors[0]
        is_read = {one.sheet for one in sheets}
        others = tuple(one.sheet.name for one in starts if one.sheet not in is_read)
        return replace(XLSM if start.suffix == ".xlsm" else XLSX, sheets=tuple(sheets), passed_over=others)

    def read(self, lines: Iterable[str], path: Path) -> Iterator[Sentence]:
        """Each sheet is a document. A word's line is its row."""
        cells = _cells(path)
        for one in self.sheets:
            try:
                rows = _below_header(one, cells.rows(one.sheet, one.merged), path)
                for number, sentence in enumerate(one.table.sentences(rows, path)):
                    sentence.opens_document |= number == 0
                    yield sentence
            except MalformedLine as error:
                raise _in_sheet(error, one.sheet) from None

    def all_rows(self, table: Table, path: Path, encoding: str) -> Iterator[Row]:
        one, last = self.sheets[self.tables.index(table)], 0
        for number, cells in _cells(path).rows(one.sheet, one.merged):
            if any(cells):  # empty rows keep their places, but those at the end are only formatting
                yield from ((empty, [""]) for empty in range(last + 1, number))
                yield (last := number), cells

    def headings(self, table: Table) -> Sequence[int]:
        return self.sheets[self.tables.index(table)].headings

    def includes(self, other: Format) -> bool:
        return isinstance(other, Workbook) and other.suffixes == self.suffixes

    def write_back(self, annotated: Annotated, stream: IO[bytes]) -> None:
        self._write_copy(annotated, None, stream)

    def write(self, annotated: Annotated, stream: IO[bytes]) -> None:
        from evalkit.corpora.formats.workbook.writing import write_new

        if isinstance(annotated.format, Workbook):  # between .xlsx and .xlsm
            annotated.format._write_copy(annotated, self.suffixes[0], stream)
        else:
            write_new(annotated, self.suffixes[0], stream)

    def _write_copy(self, annotated: Annotated, suffix: str | None, stream: IO[bytes]) -> None:
        from evalkit.corpora.formats.workbook.package import Package
        from evalkit.corpora.formats.workbook.sheet_patching import SheetPatcher
        from evalkit.corpora.formats.workbook.writing import write_copy

        package, sentences = Package(annotated.path), iter(annotated.sentences)
        ahead = next(sentences, None)

        def sentences_of(table: Table) -> Iterator[tuple[Sentence, Fields]]:
            nonlocal ahead
            while ahead and ahead[0].places[0][0] is table:
                yield ahead
                ahead = next(sentences, None)

        def patched(one: SheetOfWords) -> Iterator[bytes]:
            filling = self.filling(one.table, annotated)
            yield from SheetPatcher(package, one.sheet, filling, one.merged).xml(filling.rows(sentences_of(one.table)))

        write_copy(package, {one.sheet.part: patched(one) for one in self.sheets}, suffix, stream)


def is_workbook(start: FileStart) -> bool:
    """Whether a file is a zip archive with the name or the main part of a workbook."""
    with open_file(start.path, "rb") as stream:
        if stream.read(4) != b"PK\x03\x04":
            return False
        try:
            return start.suffix in (".xlsx", ".xlsm") or "xl/workbook.xml" in ZipFile(stream).namelist()
        except BadZipFile:
            return False


def _cells(path: Path) -> Cells:
    from evalkit.corpora.formats.workbook.cells import Cells
    from evalkit.corpora.formats.workbook.package import Package

    return Cells(Package(path))


def _starts_of_sheets(cells: Cells) -> list[_SheetStart]:
    """Of those that are not empty."""
    starts = []
    for sheet in cells.package.sheets():
        merged = cells.merged(sheet)
        rows = list(islice(cells.rows(sheet, merged), SAMPLE_ROWS))
        if any(any(row) for _, row in rows):
            starts.append(_SheetStart(sheet, rows, Layout.of_sheet(sheet.name, rows), merged))
    return starts


def _sheet_of_words(start: _SheetStart, columns: Sequence[str] | None, path: Path) -> SheetOfWords:
    sheet, rows, layout, merged = start
    shown = ["    " + "\t".join(cells)[:150] for _, cells in rows if any(cells)][:4]
    excerpt = "\n".join([f"The first rows of sheet {sheet.name!r} are:", *shown])
    below = [row for row in rows if row[0] > layout.skip]
    try:
        return SheetOfWords(sheet, table_of(layout, below, columns, path, excerpt), merged)
    except MalformedLine as error:
        raise _in_sheet(error, sheet) from None


def _below_header(one: SheetOfWords, rows: Iterable[Row], path: Path) -> Iterator[Row]:
    """Without merged headings."""
    from evalkit.corpora.formats.workbook.cells import Uncomputed, column_letters

    headings, used = set(one.headings), one.table.place_of.values()
    for number, cells in rows:
        if number > one.table.layout.skip:
            for at in used:
                if at < len(cells) and isinstance(cells[at], Uncomputed):
                    cause = f"the formula in {column_letters(at)}{number} has no stored value"
                    raise MalformedLine(path, number, cause, "Open the workbook in a spreadsheet, and save it")
            if number not in headings:
                yield number, cells


def _in_sheet(error: MalformedLine, sheet: Sheet) -> InputError:
    path, row, cause, remedy = error.args
    return error if repr(sheet.name) in cause else type(error)(path, row, f"in sheet {sheet.name!r}, {cause}", remedy)


def _sheets(names: Sequence[str]) -> str:
    return f"{'sheet' if len(names) == 1 else 'sheets'} {first_few([repr(name) for name in names], len(names))}"


XLSX = Workbook(("xlsx",), (".xlsx",))
XLSM = Workbook(("xlsm",), (".xlsm",))
