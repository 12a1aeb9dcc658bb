"""Writes workbooks: a copy of one with some sheets changed, or a new one."""

import re
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from io import BufferedWriter, BytesIO
from itertools import accumulate, chain
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

from evalkit.corpora.files import Lines
from evalkit.corpora.formats.base import Annotated
from evalkit.corpora.formats.table.converting import new_rows
from evalkit.corpora.formats.workbook.cells import MOST_COLUMNS, MOST_ROWS, column_letters
from evalkit.corpora.formats.workbook.package import Package, escaped, links_part
from evalkit.corpora.formats.workbook.sheet_patching import LONGEST_CELL
from evalkit.corpora.sentence import CHECK
from evalkit.support.errors import InputError

_CONTENT_TYPES = "[Content_Types].xml"
_KIND_OF = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}
_NEW_SHEET = "xl/worksheets/sheet1.xml"
_NEW_COLUMN_WIDTH = 16
_YELLOW = "FFFFF2CC"


def write_copy(package: Package, sheets: Mapping[str, Iterable[bytes]], suffix: str | None, stream: IO[bytes]) -> None:
    """The workbook with new XML for some sheets, which is made in their order. A `suffix` changes its kind."""
    types, links = package.tree(_CONTENT_TYPES), package.tree(links_part(package.main))
    changed: dict[str, Any] = {}
    # Excel calls a workbook damaged if its chain lists a formula that is gone, or if an .xlsx has macros.
    unwanted = ("calcChain", "vbaProject") if suffix == ".xlsx" else ("calcChain",)
    dropped = {key: part for key, (kind, part) in package.links(package.main).items() if kind in unwanted}
    if dropped or suffix:
        links[:] = [link for link in links if link.get("Id") not in dropped]
        types[:] = [one for one in types if one.get("PartName", "").lstrip("/") not in dropped.values()]
        for one in types:
            if suffix and one.get("ContentType") in _KIND_OF.values():
                one.set("ContentType", _KIND_OF[suffix])
        changed |= {_CONTENT_TYPES: types, links_part(package.main): links}
    if package.part_of_kind("calcChain"):  # formulas may depend on the cells that change
        changed[package.main] = package.tree(package.main)
        for settings in changed[package.main].iterfind("{*}calcPr"):
            settings.set("fullCalcOnLoad", "1")
    left_out = {*sheets, *dropped.values(), *map(links_part, dropped.values())}
    parts: dict[str, Iterable[bytes]] = {
        name: package.chunks(name) for name in package.zip.namelist() if name not in left_out
    }
    parts |= {name: [etree.tostring(root, encoding="utf-8", xml_declaration=True)] for name, root in changed.items()}
    _write_zip({**parts, **sheets}, stream)


def write_new(annotated: Annotated, suffix: str, stream: IO[bytes]) -> None:
    """One sheet. Its columns are formatted as text, so that a corrector's `1-2` does not become a date."""
    from openpyxl import Workbook  # slow to import

    # Counting the words first is much quicker than annotating a million in vain.
    batches = annotated.format.batches(Lines(annotated.path, annotated.encoding), annotated.path)
    if any(n_words >= MOST_ROWS for n_words in accumulate(len(batch.lines) for batch in batches)):
        raise _too_many_rows(annotated.path)
    book = Workbook()
    book.active.title = "Words"
    columns = book.active.column_dimensions["A"]
    columns.min, columns.max, columns.width, columns.number_format = 1, MOST_COLUMNS, _NEW_COLUMN_WIDTH, "@"
    rows = new_rows(annotated)
    if CHECK in annotated.fields:
        _colour_rows_to_check(book.active, header := next(rows))
        rows = chain([header], rows)
    book.save(empty := BytesIO())
    # openpyxl makes the parts. The rows are streamed into the sheet, which is several times faster than its cells.
    with ZipFile(empty) as archive:
        texts = {name: archive.read(name) for name in archive.namelist()}
    texts[_CONTENT_TYPES] = texts[_CONTENT_TYPES].replace(_KIND_OF[".xlsx"].encode(), _KIND_OF[suffix].encode())
    sheet = re.sub(rb"<dimension [^>]*>", b"", texts[_NEW_SHEET])
    before, after = re.split(rb"<sheetData\s*/>|<sheetData></sheetData>", sheet)
    parts: dict[str, Iterable[bytes]] = {name: [text] for name, text in texts.items()}
    body = _xml_rows(rows, columns.style_id, annotated.path)
    parts[_NEW_SHEET] = chain([before, b"<sheetData>"], body, [b"</sheetData>", after])
    _write_zip(parts, stream)


def _colour_rows_to_check(sheet: Any, header: list[str]) -> None:
    """By a rule, so that the colour goes when the corrector empties the cell. The header stays in view."""
    from openpyxl.formatting.rule import FormulaRule
    from openpyxl.styles import PatternFill

    cells, check = f"A2:{column_letters(len(header) - 1)}{MOST_ROWS}", column_letters(header.index(CHECK))
    sheet.conditional_formatting.add(cells, FormulaRule([f"LEN(${check}2)>1"], fill=PatternFill(bgColor=_YELLOW)))
    sheet.freeze_panes = "A2"


def _too_many_rows(source: Path) -> InputError:
    return InputError(f"{source}: more rows than the {MOST_ROWS:,} that a sheet holds. Split it, or write --to csv.")


def _xml_rows(rows: Iterable[list[str]], style: int, source: Path) -> Iterator[bytes]:
    for number, cells in enumerate(rows, 1):
        if number > MOST_ROWS:
            raise _too_many_rows(source)
        if len(cells) > MOST_COLUMNS or max(map(len, cells)) > LONGEST_CELL:
            raise InputError(
                f"{source}: row {number:,} of the sheet would have more than {MOST_COLUMNS:,} cells, or a cell of more "
                f"than {LONGEST_CELL:,} characters. Shorten it, or write --to csv."
            )
        pieces = [
            f'<c r="{column_letters(at)}{number}" s="{style}" t="inlineStr"><is>{_text_element(cell)}</is></c>'
            for at, cell in enumerate(cells)
            if cell
        ]
        yield f'<row r="{number}">{"".join(pieces)}</row>'.encode()


def _text_element(cell: str) -> str:
    tag = "<t>" if cell == cell.strip() else '<t xml:space="preserve">'
    return f"{tag}{escape(escaped(cell), quote=False)}</t>"


def _write_zip(parts: Mapping[str, Iterable[bytes]], stream: IO[bytes]) -> None:
    """Through a file, since a zip's writer goes back to fill in sizes, and a pipe or gzip cannot."""
    with TemporaryFile() as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=2) as archive:  # several times as fast as the default
            for name, chunks in parts.items():
                part: Any = archive.open(name, "w")
                with BufferedWriter(part, 1 << 18) as buffered:
                    buffered.writelines(chunks)
        file.seek(0)
        copyfileobj(file, stream)
