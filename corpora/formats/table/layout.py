"""How a table is laid out: its header, delimiter and quotes."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from pathlib import Path

from evalkit.corpora.files import LONGEST_LINE, read_lines
from evalkit.corpora.formats.base import MARKUP_LINE, FileStart
from evalkit.corpora.formats.table.columns import role_of
from evalkit.support.errors import MalformedLine

SAMPLE_ROWS = 2000
"""As many as `FileStart` has lines."""
_LONGEST_TITLE = 20  # lines
_DELIMITERS = "\t,;| "
_QUOTED_CELL = re.compile(r'[^"]*|"(?:[^"]|"")*"')
_CONLLU_COMMENT = re.compile(r"#\s*(newdoc|newpar|[\w.]+\s*=)")
_DECLARATION = re.compile(r"<!--\s*#vrt\s+positional-attributes:(.*)-->")
_ONE_TAG = re.compile(r'<(?:"[^"]*"|[^<>])*+>|<!--.*-->')
_SURELY_MARKUP = re.compile(r"[/=]|^<(s|p|text|doc)>")

csv.field_size_limit(LONGEST_LINE)


Row = tuple[int, list[str]]
"""A row's number in its file or sheet, and its cells."""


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
    """Whether lines of markup, such as CWB's `<s>`, stand between the rows."""
    declared: tuple[str, ...] = ()
    """The names of a vertical file's columns, if a comment gives them."""
    sheet: str = ""
    """In a workbook, the name of the sheet."""

    @classmethod
    def of(cls, start: FileStart) -> "Layout":
        """The layout of a file, with or without a header."""
        return cls.with_header(start) or cls._without_header(start)

    @classmethod
    def with_header(cls, start: FileStart) -> "Layout | None":
        """The layout, if one of the first lines is a header, or names the columns as a comment."""
        if declared := next(filter(None, map(_DECLARATION.match, start.lines[:_LONGEST_TITLE])), None):
            names = tuple(name.rstrip("/") for name in declared[1].split())
            return replace(cls._without_header(start), declared=names, has_structure=True, quoted=False)
        for number, delimiter in _possible_headers(start):
            layout = cls(delimiter, _is_quoted(start, delimiter), skip=number)
            try:
                _, header = next(layout.rows((line + "\n" for line in start.lines), start.path))
            except MalformedLine:
                if start.is_tabular:
                    raise
                continue  # prose has quotes that no table could have
            layout = replace(layout, header=tuple(header), skip=number + 1 + "".join(header).count("\n"))
            layout = layout.with_structure_of(layout.first_rows(start))
            if start.is_tabular or layout._fits_its_header(start):
                return layout
        return None

    @classmethod
    def _without_header(cls, start: FileStart) -> "Layout":
        body = [line.strip(" ") for line in start.text_lines if not line.startswith("# ")]
        delimiter = next((mark for mark in _DELIMITERS if 2 * sum(mark in line for line in body) > len(body)), "\t")
        layout = cls(delimiter, _is_quoted(start, delimiter))
        has_markup = any(layout.markup(cells) for _, cells in layout.first_rows(start))
        return replace(layout, has_structure=has_markup or start.suffix in (".vrt", ".vert"))

    @classmethod
    def of_sheet(cls, name: str, first_rows: Sequence[Row]) -> "Layout":
        """The layout of a workbook's sheet, with or without a header."""
        filled = [(number, cells) for number, cells in first_rows if any(cells)]
        named = (row for row in filled[:_LONGEST_TITLE] if _names_columns(row[1]))
        number, header = next(named, None) or _header_with_only_a_form(filled) or (0, [])
        return cls(header=tuple(header), skip=number, sheet=name).with_structure_of(first_rows)

    def with_structure_of(self, rows: Iterable[Row]) -> "Layout":
        """Outside vertical files, `<gap>` alone may be a word. Markup shows by its ends, attributes or usual names."""
        tags = filter(None, (replace(self, has_structure=True).markup(cells) for _, cells in rows if "<" in cells[0]))
        return replace(self, has_structure=any(_SURELY_MARKUP.search(tag[0]) for tag in tags))

    @cached_property
    def title_lines(self) -> int:
        """How many lines stand above the header of a text file."""
        return self.skip - 1 - "".join(self.header).count("\n") if self.header else 0

    @cached_property
    def has_entities(self) -> bool:
        """Whether cells write `<` as `&lt;`, as those of the Corpus Workbench do."""
        return self.has_structure and not self.header and not self.sheet

    @cached_property
    def guards_formulas(self) -> bool:
        """Whether it is a text file that people open in a spreadsheet."""
        return not self.sheet and (bool(self.header) or self.delimiter in ",;")

    def rows(self, lines: Iterable[str], path: Path) -> Iterator[Row]:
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

    def first_rows(self, start: FileStart) -> list[Row]:
        """The rows at the start of a file."""
        rows = []
        with suppress(MalformedLine):  # reading reports it
            for row in self.rows((line + "\n" for line in start.lines), start.path):
                rows.append(row)
        return rows

    def words_among(self, rows: Iterable[Row]) -> list[list[str]]:
        """The cells of these rows, without empty rows, markup, comments and repeated headers."""
        return [
            cells
            for _, cells in rows
            if "".join(cells).strip() and not (self.markup(cells) or self.is_comment(cells) or self.is_header(cells))
        ]

    def markup(self, cells: list[str]) -> re.Match[str] | None:
        """The tag, if a row is nothing else."""
        if "<" not in cells[0] or (not self.has_structure and (self.header or self.sheet)):
            return None
        line = self.delimiter.join(cells).rstrip(self.delimiter + " ").lstrip(" ")
        # `<b> SYM <b>` is a word with its tag and its lemma.
        is_word = line != cells[0].strip(" ") and not _ONE_TAG.fullmatch(line)
        return None if is_word else MARKUP_LINE.fullmatch(line)

    def is_header(self, cells: list[str]) -> bool:
        """Whether a row repeats the header."""
        return tuple(cells) == self.header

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
        rows = self.words_among(self.first_rows(start))
        as_wide = sum(len(row) == len(self.header) for row in rows)
        has_phrases = any(len(cell.split()) > 2 or cell.endswith((".", "?", "!")) for cell in self.header)
        return as_wide >= 0.7 * len(rows) and (not has_phrases or as_wide >= _LONGEST_TITLE)


def declaration(names: Sequence[str]) -> str:
    """The comment that names a vertical file's columns. A header would be a token for the Corpus Workbench."""
    names = ["word" if name == "form" else re.sub(r"\W+", "_", name) for name in names]
    return f"<!-- #vrt positional-attributes: {' '.join(names)} -->"


def open_quote(path: Path, line: int) -> MalformedLine:
    """The error for a cell that runs over its line."""
    cause = "a quote that is not closed, or a tab or line break inside a cell"
    return MalformedLine(path, line, cause, 'Write the word " as """", and keep each word on one line')


def _possible_headers(start: FileStart) -> Iterator[tuple[int, str]]:
    """The index and the delimiter of each of the first lines that could be the header, the likeliest first."""
    filled = [(number, line) for number, line in enumerate(start.lines) if line.strip(" \t,;")]
    for (number, line), delimiter in product(filled[:_LONGEST_TITLE], _DELIMITERS):
        if _is_header(line, delimiter, start.suffix, is_first=number == filled[0][0]):
            yield number, delimiter
    if start.suffix in (".csv", ".tsv"):
        delimiter = max("\t,;", key=lambda mark: sum(mark in line.strip(mark) for _, line in filled))
        rows = [(number, line.split(delimiter)) for number, line in filled if not line.startswith("# ")]
        if found := _header_with_only_a_form(rows):
            yield found[0], delimiter


def _is_header(line: str, delimiter: str, suffix: str, *, is_first: bool) -> bool:
    cells = line.split(delimiter)
    names = [role_of(cell) for cell in cells]
    is_comment = line.startswith("#" if suffix == ".conllu" else "# ")
    if is_comment or line[:1].isdigit() or (delimiter == " " and any(map(_is_unknown_name, cells))):
        return False
    if is_first and suffix in (".csv", ".tsv"):
        return len(set(names) - {"_"}) > 1 or (suffix == ".csv" and names.count("form") == 1)
    return _names_columns(cells)


def _is_unknown_name(cell: str) -> bool:
    return bool(cell) and role_of(cell) == "_" and not re.fullmatch(r"column_\d+", cell)


def _names_columns(cells: Sequence[str]) -> bool:
    """Two different column names make a header: `form`, `form`, `NN` is just a word of English."""
    known = set(map(role_of, cells)) - {"_"}
    return len(known) > 1 and "form" in known


def _header_with_only_a_form(rows: Sequence[Row]) -> Row | None:
    """A text that is yet to be annotated has a header like `word`, `folio`. It is the first row of several cells."""
    wide = [row for row in rows if sum(map(bool, row[1])) > 1]
    if not rows or [role_of(cell) for cell in (wide or rows)[0][1]].count("form") != 1:
        return None
    (number, cells), *below = wide or rows
    others = {cell for cell in cells if cell and role_of(cell) != "form"}
    # Beside the English word `word` stands a tag, which is in capitals or comes again.
    has_tag = any(cell.isupper() for cell in others) and not "".join(cells).isupper()
    recurs = any(others.intersection(row) for _, row in below)
    return None if has_tag or recurs or any(len(cell.split()) > 2 for cell in others) else (number, cells)


def _is_quoted(start: FileStart, delimiter: str) -> bool:
    """CSV always is. Tab-separated files are only if a spreadsheet wrote them, and then every quote says so."""
    if delimiter != "\t":
        return delimiter != " "
    has_quotes = has_tabs = is_open = False
    for line in read_lines(start.path, start.encoding):
        has_tabs = has_tabs or "\t" in line
        if '"' in line or is_open:
            has_quotes = True
            row = line.lstrip("\ufeff").rstrip("\r\n")
            *cells, last = (f'"{row}' if is_open else row).split("\t")
            # A note may run over several lines. A quotation mark alone, or in a list of words, is a word.
            may_go_on = is_open or (has_tabs and last != '"')
            is_open = may_go_on and last.startswith('"') and bool(_QUOTED_CELL.fullmatch(last + '"'))
            if not all(map(_QUOTED_CELL.fullmatch, cells if is_open else [*cells, last])):
                return False
    return has_quotes and not is_open
