"""A table as LaTeX that fits the page of a plain `article`, with no package.

Long cells wrap. If the columns are still too wide, or the rows too many, the table is set in parts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from evalkit.reports.blocks import Table, visible
from evalkit.reports.latex.text import Typesetter, words_of


class _Size(NamedTuple):
    """A size of type, with the width of the page and the gap between columns in its em."""

    name: str
    room: float
    gap: float

    def fits(self, widths: Sequence[float], share: float = 1) -> bool:
        """Whether columns of these widths fit in this share of the page."""
        return sum(widths) + self.gap * (len(widths) - 1) <= share * self.room


# What an article has room for, whether its own size is 10, 11 or 12 points.
_SIZES = (_Size("footnotesize", 38.5, 0.8), _Size("scriptsize", 42, 0.5))
_PAGE_LINES = 36
_WIDEST_WHOLE_WORD = 9  # em; to save a part, longer words are broken
_WIDEST_HEADING = 45  # em; the rest is cut, so that the header leaves room for rows

# They are those of booktabs, if the paper loads that.
_RULES = r"\providecommand\toprule{\hline}\providecommand\midrule{\hline}\providecommand\bottomrule{\hline}%"

Line = list[str]
"""The LaTeX of each cell, on one line of a row."""


class _Cell(NamedTuple):
    text: str
    is_bold: bool = False


class _Column(NamedTuple):
    """The least and the most em that a column can use."""

    narrowest: float
    widest: float


def as_latex(table: Table, typesetter: Typesetter) -> str:
    """The rows that are shown, as one `tabular` or several. A page may break between those."""
    headings = [_heading(column["name"], typesetter) for column in table.columns]
    rows = _cells(table)
    full_rows = _cells(replace(table, group_columns=0)) if table.group_columns else rows
    is_number = [column["is_number"] for column in table.columns]
    columns = [
        _measured(heading, [row[index] for row in full_rows], is_number[index], typesetter)
        for index, heading in enumerate(headings)
    ]

    def lines(cells: Sequence[_Cell], widths: dict[int, float]) -> list[Line]:
        stacks = []
        for index, width in widths.items():
            text, is_bold = cells[index]
            stacks.append([typesetter.line(line, is_bold) for line in typesetter.wrapped(text, width, is_bold)])
        return [list(line) for line in zip_longest(*stacks, fillvalue="")]

    groups = {size: _column_groups(columns, is_number, size) for size in _SIZES}
    size = min(groups, key=lambda size: len(groups[size]))  # the smaller type only if it saves a part
    parts = []
    for group in groups[size]:
        widths = dict(zip(group, _widths([columns[index] for index in group], size), strict=True))
        header = _at_the_bottom(lines(headings, widths))
        alignment = "".join("r" if is_number[index] else "l" for index in group)
        short, full = ([lines(row, widths) for row in variant] for variant in (rows, full_rows))
        parts += [_tabular(alignment, header, page) for page in _pages(short, full, _PAGE_LINES - len(header))]
    if remark := typesetter.remark_on_fonts(text_of(table)):
        parts.append(rf"\parbox{{\linewidth}}{{\raggedright {remark}}}")
    body = typesetter.with_definition("%\n\\par\\medskip\n".join(rf"\noindent{part}" for part in parts))
    shown = f" The first {len(rows):,} of {len(table.frame):,} rows." if len(rows) < len(table.frame) else ""
    setup = rf"\par\begingroup\{size.name}\setlength\tabcolsep{{{size.gap / 2}em}}%"
    return f"% {visible(table.caption)}{shown}\n{setup}\n{_RULES}\n{body}\n\\par\\endgroup\n"


def text_of(table: Table) -> str:
    """All the text in a table's headings and cells."""
    cells = (cell["text"] for row in table.rows for cell in row)
    return "\n".join([*(column["name"] for column in table.columns), *cells])


def _heading(name: str, typesetter: Typesetter) -> _Cell:
    start, *rest = typesetter.wrapped(name, _WIDEST_HEADING)
    return _Cell(f"{start}…" if rest else start)


def _cells(table: Table) -> list[list[_Cell]]:
    return [[_Cell(cell["text"], cell["is_bold"]) for cell in row] for row in table.rows]


def _measured(heading: _Cell, cells: Sequence[_Cell], is_number: bool, typesetter: Typesetter) -> _Column:
    texts = {heading, *cells}
    words = [typesetter.width(word.rstrip(), is_bold) for text, is_bold in texts for word in words_of(text)]
    numbers = [typesetter.width(*cell) for cell in cells if is_number]
    third_of_heading = typesetter.width(heading.text) / 3
    narrowest = max([min(max([third_of_heading, *words]), _WIDEST_WHOLE_WORD), *numbers])
    return _Column(narrowest, max(typesetter.width(text, is_bold) for text, is_bold in texts))


def _column_groups(columns: Sequence[_Column], is_number: Sequence[bool], size: _Size) -> list[list[int]]:
    """The columns of each part. Each starts with those that name the rows."""
    narrowest, labels = [column.narrowest for column in columns], 1
    while labels < len(columns) and not is_number[labels] and size.fits(narrowest[: labels + 1], share=0.6):
        labels += 1
    groups = [list(range(labels))]
    for index in range(labels, len(columns)):
        if not size.fits([narrowest[column] for column in (*groups[-1], index)]):
            groups.append(list(range(labels)))
        groups[-1].append(index)
    return groups


def _widths(columns: Sequence[_Column], size: _Size) -> list[float]:
    """The widest columns give way first."""
    for limit in np.arange(size.room, -0.5, -0.5):
        widths = [max(column.narrowest, min(column.widest, float(limit))) for column in columns]
        if size.fits(widths):
            break
    return widths


def _at_the_bottom(header: list[Line]) -> list[Line]:
    """Headings of fewer lines move down to the rule."""
    stacks = [sorted(stack, key=bool) for stack in zip(*header, strict=True)]
    return [list(line) for line in zip(*stacks, strict=True)]


def _pages(rows: list[list[Line]], full_rows: list[list[Line]], room: int) -> Iterator[list[list[Line]]]:
    """The rows of each page, on so many lines. A page starts with a full row, which leaves out no repeated value."""
    page: list[list[Line]] = []
    for row, full_row in zip(rows, full_rows, strict=True):
        if page and sum(map(len, page)) + len(row) > room:
            yield page
            page = []
        lines = row if page else full_row
        while len(lines) > room:
            yield [lines[:room]]
            lines = lines[room:]
        page.append(lines)
    yield page


def _tabular(alignment: str, header: list[Line], rows: list[list[Line]]) -> str:
    def row(lines: list[Line]) -> str:
        return "\n".join(f"  {' & '.join(line)} \\\\" for line in lines)

    gap = "[2pt]" if any(len(lines) > 1 for lines in rows) else ""  # to show where a wrapped row ends
    body = [row(lines) + gap for lines in rows]
    rules = [r"  \toprule", row(header), r"  \midrule", *body, r"  \bottomrule"]
    return "\n".join([rf"\begin{{tabular}}[t]{{@{{}}{alignment}@{{}}}}", *rules, r"\end{tabular}"])
