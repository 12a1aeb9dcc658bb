"""How a table is laid out: its header, delimiter and quotes."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

from evalkit.corpora.files import LONGEST_LINE, read_lines
from evalkit.corpora.formats.base import MARKUP_LINE, FileStart
from evalkit.corpora.formats.table.columns import role_of
from evalkit.support.errors import MalformedLine

_LONGEST_TITLE = 20  # lines
_DELIMITERS = "\t,;| "
_QUOTED_CELL = re.compile(r'[^"]*|"(?:[^"]|"")*"')
_CONLLU_COMMENT = re.compile(r"#\s*(newdoc|newpar|[\w.]+\s*=)")

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Layout:
    """How the lines of a file become rows of cells."""

    delimiter: str = "\t"
    """A space stands for any run of spaces."""
    quoted: bool = False
    header: tuple[str, ...] = ()
    """The header's cells. Joined files repeat it."""
    skip: int = 0
    """How many lines come before the rows."""
    has_structure: bool = False
    """CWB's XML lines mark sentences and texts, and its cells have entities."""

    @classmethod
    def of(cls, start: FileStart) -> "Layout":
        """The layout of a file, with or without a header."""
        return cls.with_header(start) or cls._without_header(start)

    @classmethod
    def with_header(cls, start: FileStart) -> "Layout | None":
        """The layout, if one of the first lines is a header."""
        filled = [(number, line) for number, line in enumerate(start.lines) if line.strip(" \t,;")][:_LONGEST_TITLE]
        for (number, line), delimiter in product(filled, _DELIMITERS):
            if _is_header(line, delimiter, start.suffix, is_first=number == filled[0][0]):
                layout = cls(delimiter, _is_quoted(start, delimiter), skip=number)
                try:
                    _, header = next(layout.rows(start.lines, start.path))
                except MalformedLine:
                    if start.is_tabular:
                        raise
                    continue  # prose has quotes that no table could have
                layout = replace(layout, header=tuple(header), skip=number + 1)
                if start.is_tabular or layout._fits_its_header(start):
                    return layout
        return None

    @classmethod
    def _without_header(cls, start: FileStart) -> "Layout":
        body = [line.strip(" ") for line in start.text_lines if not line.startswith("# ")]
        delimiter = next((mark for mark in _DELIMITERS if 2 * sum(mark in line for line in body) > len(body)), "\t")
        has_structure = any(re.match(r"<(s|text|doc|p)[\s>]", line) for line in start.lines)
        return cls(delimiter, _is_quoted(start, delimiter), has_structure=has_structure)

    def rows(self, lines: Iterable[str], path: Path) -> Iterator[tuple[int, list[str]]]:
        """The line number and the cells of each row below the header."""
        text = (line.lstrip("\ufeff") for line in islice(lines, self.skip, None))
        if not self.quoted:
            for number, line in enumerate(text, self.skip + 1):
                row = line.rstrip("\r\n")
                cells = re.split(r"[ \t]+", row.strip(" \t")) if self.delimiter == " " else row.split(self.delimiter)
                yield number, cells
            return
        reader, number = csv.reader(text, delimiter=self.delimiter, strict=True, skipinitialspace=True), self.skip + 1
        try:
            for cells in reader:
                yield number, cells or [""]
                number = self.skip + reader.line_num + 1
        except csv.Error:
            raise open_quote(path, number) from None

    def first_words(self, start: FileStart) -> list[list[str]]:
        """The first rows, without empty ones, markup and comments."""
        rows = []
        with suppress(MalformedLine):  # reading reports it
            for _, cells in self.rows((line + "\n" for line in start.lines), start.path):
                is_markup = MARKUP_LINE.fullmatch(cells[0].strip()) and not "".join(cells[1:]).strip()
                if "".join(cells).strip() and not is_markup and not self.is_comment(cells):
                    rows.append(cells)
        return rows

    def is_comment(self, cells: list[str]) -> bool:
        """`#`, `#tag` and `#N/A` can be cells too. The text of a comment may hold the delimiter."""
        if not cells[0].startswith("#"):
            return False
        if self.delimiter == " ":
            return bool(_CONLLU_COMMENT.match(" ".join(cells)))
        is_alone = not "".join(cells[1:]).strip()
        return bool(_CONLLU_COMMENT.match(cells[0])) or (cells[0].startswith("# ") and (is_alone or not self.header))

    def _fits_its_header(self, start: FileStart) -> bool:
        """A line of prose can hold `form, number`, but its other parts are phrases, and the next lines differ."""
        rows = self.first_words(start)
        as_wide = sum(len(row) == len(self.header) for row in rows)
        has_phrases = any(len(cell.split()) > 2 or cell.endswith((".", "?", "!")) for cell in self.header)
        return as_wide >= 0.7 * len(rows) and (not has_phrases or as_wide >= _LONGEST_TITLE)


def open_quote(path: Path, line: int) -> MalformedLine:
    """The error for a cell that runs over its line."""
    cause = "a quote that is not closed, or a tab or line break inside a cell"
    return MalformedLine(path, line, cause, 'Write the word " as """", and keep each word on one line')


def _is_header(line: str, delimiter: str, suffix: str, *, is_first: bool) -> bool:
    """Two different column names make a header: `form`, `form`, `NN` is just a word of English."""
    names = [role_of(cell) for cell in line.split(delimiter)]
    known = set(names) - {"_"}
    is_comment = line.startswith("#" if suffix == ".conllu" else "# ")
    if is_comment or line[:1].isdigit() or (delimiter == " " and "_" in names):
        return False
    if is_first and suffix in (".csv", ".tsv"):
        return len(known) > 1 or (suffix == ".csv" and names.count("form") == 1)
    return len(known) > 1 and "form" in known


def _is_quoted(start: FileStart, delimiter: str) -> bool:
    """CSV always is. Tab-separated files are only if a spreadsheet wrote them, and then every quote says so."""
    if delimiter != "\t":
        return delimiter != " "
    has_quotes = False
    for line in read_lines(start.path, start.encoding):
        if '"' in line:
            has_quotes = True
            if not all(map(_QUOTED_CELL.fullmatch, line.lstrip("\ufeff").rstrip("\r\n").split("\t"))):
                return False
    return has_quotes
