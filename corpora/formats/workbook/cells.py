"""The cells of a sheet, as text, a row at a time.

openpyxl cannot stream a sheet together with its merged cells and its formulas, so lxml reads the sheet's XML.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

from evalkit.corpora.formats.table.layout import Row
from evalkit.corpora.formats.workbook.number_formats import shown
from evalkit.corpora.formats.workbook.package import MIB, Package, Sheet, discard, unescaped
from evalkit.support.errors import InputError, PastLimit

MOST_ROWS = 1_048_576
"""Excel's own limit."""
MOST_COLUMNS = 1024
LARGEST_STRINGS = 256 * MIB
_LOCAL_DATES = {14: "m/d/yyyy", 22: "m/d/yyyy h:mm"}  # the two formats that follow the reader's locale
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']""")
_REFERS_TO_CELLS = re.compile(r"[A-Z]\$?\d|[A-Z]:\$?[A-Z]|\[|^$")


class Uncomputed(str):
    """A formula for which the file has no value, since no spreadsheet has saved it."""


class Merged(NamedTuple):
    """Cells that are shown as one."""

    rows: range
    columns: range
    reference: str


class MergedCells:
    """Gives the merged cells in each row, for rows that are asked for in order."""

    def __init__(self, merged: Iterable[Merged]) -> None:
        self._waiting = sorted(merged, key=lambda one: one.rows.start, reverse=True)
        self._open: list[Merged] = []

    def in_row(self, number: int) -> list[Merged]:
        """Those that reach into this row."""
        while self._waiting and self._waiting[-1].rows.start <= number:
            self._open.append(self._waiting.pop())
        if self._open:
            # More than fit side by side would overlap.
            self._open = [one for one in self._open if number in one.rows][:MOST_COLUMNS]
        return self._open


class Cells:
    """Reads the sheets of one workbook."""

    def __init__(self, package: Package) -> None:
        self.package = package

    def rows(self, sheet: Sheet, merged: Iterable[Merged]) -> Iterator[Row]:
        """The rows as they are shown, without empty cells at their ends. One empty row stands for each gap.

        Cells that are merged down a column all have the value of the first.
        """
        last, merged_cells = 0, MergedCells(merged)
        values: dict[str, str] = {}
        for number, row in numbered_rows(self.package, sheet):
            if number > last + 1:
                yield last + 1, [""]
            cells, last = self._cells(row, sheet, number), number
            for one in merged_cells.in_row(number):
                at = one.columns.start
                if number == one.rows.start:
                    values[one.reference] = cells[at] if at < len(cells) else ""
                elif (value := values.get(one.reference)) and any(cells):
                    cells += [""] * (at + 1 - len(cells))
                    cells[at] = value
            yield number, cells
            discard(row)

    def merged(self, sheet: Sheet) -> tuple[Merged, ...]:
        """They are listed after all the rows, so a search of the bytes saves parsing the sheet twice."""
        found: dict[str, Merged] = {}
        end = b""
        for chunk in self.package.chunks(sheet.part):
            text, end = end + chunk, chunk[-100:]
            for corners in _MERGED.findall(text) if b"mergeCell" in text else ():
                left, top, right, bottom = (corner.decode() for corner in corners)
                rows, columns = range(int(top), int(bottom) + 1), range(column_index(left), column_index(right) + 1)
                reference = f"{left}{top}:{right}{bottom}"
                found[reference] = Merged(rows, columns, reference)
        return tuple(found.values())

    def _cells(self, row: Any, sheet: Sheet, number: int) -> list[str]:
        cells: list[str] = []
        try:
            for column, cell in placed_cells(row):
                if len(cell) and (text := self._text(cell)):
                    if not len(cells) <= column < MOST_COLUMNS:
                        cause = f"sheet {sheet.name!r} has a cell out of order, or past column {MOST_COLUMNS:,}"
                        raise PastLimit(self.package.path, number, cause, "Delete it")
                    if column > len(cells):
                        cells += [""] * (column - len(cells))
                    cells.append(text)
        except (LookupError, ValueError):
            cause = f"sheet {sheet.name!r} has a damaged cell"
            raise PastLimit(self.package.path, number, cause, "Open it in a spreadsheet, and save it again") from None
        return cells or [""]

    def _text(self, cell: Any) -> str:
        kind, content = cell.get("t"), cell[0]
        if kind == "inlineStr":
            return _string(cell[-1])
        if not content.tag.endswith("}v"):
            formula, content = cell.findtext("{*}f"), cell.find("{*}v")
            if content is None or not (content.text or kind == "str"):
                if formula is None:
                    return ""
                # A program has stored a word such as =1+1 as a formula. Any other formula must be computed.
                return Uncomputed(f"={formula}") if _REFERS_TO_CELLS.search(formula) else f"={formula}"
        if not (value := content.text):
            return ""
        if kind == "s":
            return self._strings[int(value)]
        if kind == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        if kind in ("str", "e"):
            return unescaped(value)
        style = int(cell.get("s", 0))
        code = self._formats[style] if style < len(self._formats) else "General"
        if kind == "d":
            time = datetime.fromisoformat(value if "-" in value else f"1899-12-30T{value}").replace(tzinfo=None)
            return shown((time - datetime(1899, 12, 30)).total_seconds() / 86400, code)
        if code == "General" and value.isdigit():
            return value
        return shown(float(value), code, from_1904=self._counts_from_1904)

    @cached_property
    def _strings(self) -> list[str]:
        """Most text is stored once for the whole workbook, and a cell has its index."""
        strings: list[str] = []
        if part := self.package.part_of_kind("sharedStrings"):
            if self.package.zip.getinfo(part).file_size > LARGEST_STRINGS:
                raise InputError(f"{self.package.path}: more than {LARGEST_STRINGS // MIB} MiB of text. Split it.")
            for string in self.package.elements(part, "si"):
                strings.append(_string(string))
                discard(string)
        return strings

    @cached_property
    def _formats(self) -> list[str]:
        """The number format of each style."""
        from openpyxl.styles.numbers import BUILTIN_FORMATS  # slow to import

        if not (part := self.package.part_of_kind("styles")):
            return []
        styles, codes = self.package.tree(part), BUILTIN_FORMATS | _LOCAL_DATES
        codes |= {int(one.attrib["numFmtId"]): one.attrib["formatCode"] for one in styles.iterfind("{*}numFmts/*")}
        return [codes.get(int(style.get("numFmtId", 0)), "General") for style in styles.iterfind("{*}cellXfs/*")]

    @cached_property
    def _counts_from_1904(self) -> bool:
        settings = self.package.tree(self.package.main).find("{*}workbookPr")
        return settings is not None and settings.get("date1904") in ("1", "true")


def numbered_rows(package: Package, sheet: Sheet) -> Iterator[tuple[int, Any]]:
    """The `row` elements. The size that a sheet declares is not used, since it is often wrong."""
    number = 0
    for row in package.elements(sheet.part, "row"):
        number = row_number(row, number, package, sheet)
        yield number, row


def row_number(row: Any, previous: int, package: Package, sheet: Sheet) -> int:
    """A row that does not give its number follows the previous one."""
    given = row.get("r", "")
    number = int(given[:9]) if given.isdecimal() else previous + 1
    if not previous < number <= MOST_ROWS:
        cause = f"sheet {sheet.name!r} has a row out of order, or past Excel's {MOST_ROWS:,}"
        raise PastLimit(package.path, number, cause, "Open it in a spreadsheet, and save it again")
    return number


def placed_cells(row: Any) -> Iterator[tuple[int, Any]]:
    """The `c` elements with their columns. One that does not give its place follows the previous one."""
    column = -1
    for cell in row.iterchildren("{*}c"):
        reference = cell.get("r")
        column = column_index(reference.rstrip("0123456789")) if reference else column + 1
        yield column, cell


@cache
def column_index(letters: str) -> int:
    """0 for A, and 26 for AA."""
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(f"no column is called {letters}")
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])) - 1


@cache
def column_letters(index: int) -> str:
    """The inverse of `column_index`."""
    before, last = divmod(index, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def _string(element: Any) -> str:
    """Rich text comes in runs. Phonetic guides are no part of it, nor is a line break at its end."""
    if len(element) == 1 and element[0].tag.endswith("}t"):
        text = element[0].text or ""
    else:
        text = "".join(run.text or "" for path in ("{*}t", "{*}r/{*}t") for run in element.iterfind(path))
    return unescaped(text).strip("\t\r\n")
