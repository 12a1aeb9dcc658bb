"""What a report is made of. The page, the PDF and the files are all made from these."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

import pandas as pd

from evalkit.reports.comparison import Comparison

Filter = Mapping[str, str]
"""Exact values for the filters of the list of errors: `comparison`, and the fields of `WrongWords`."""


class ColumnHeading(TypedDict):
    """The head of a table's column, ready to be shown."""

    name: str
    is_number: bool


class TableCell(TypedDict):
    """A cell of a table, ready to be shown."""

    text: str
    is_bold: bool
    link: Filter | None
    shade: float
    """From 0 for white to 1 for the darkest."""


@dataclass(frozen=True)
class Paragraph:
    """Plain text. A warning stands out."""

    text: str
    is_warning: bool = False
    kind: str = "paragraph"


@dataclass(frozen=True)
class Command:
    """A command that works from the run's folder, with a label that says what it does."""

    label: str
    text: str


@dataclass(frozen=True)
class Card:
    """One piece of advice: the question that it answers, the answer in a few words, the reasons, and what to type."""

    label: str
    headline: str
    sentences: Sequence[str]
    commands: Sequence[Command] = ()
    scores: Sequence[tuple[str, str]] = ()
    """Figures that are set large, each after its name."""
    files: Mapping[str, str] = field(default_factory=dict)
    """What its commands need, by path in the run's folder. The report writes these."""


@dataclass(frozen=True)
class Cards:
    """Cards side by side."""

    cards: Sequence[Card]
    is_main: bool = False
    """They stand out from the others."""
    kind: str = "cards"


@dataclass(frozen=True)
class Figure:
    """A picture, which is also saved as `figures/NAME.svg` and `.pdf`."""

    name: str
    caption: str
    svg: str
    is_folded: bool = False
    """The page folds it away."""
    is_on_page: bool = True
    """If not, the page has a shaded table in its place, whose cells can be links."""
    kind: str = "figure"


@dataclass(frozen=True)
class Table:
    """A table, which is also saved as `tables/NAME.csv` and `.tex`."""

    name: str
    caption: str
    frame: pd.DataFrame
    group_columns: int = 0
    """In so many leading columns, a value that repeats the one above is not shown."""
    bold: Sequence[tuple[int, str]] = ()
    """Cells, by row number and column."""
    links: Mapping[tuple[int, str], Filter] = field(default_factory=dict)
    """Cells, by row number and column, that lead to their errors if they have any."""
    rows_shown: int | None = None
    """Only so many rows are shown. The CSV file has all."""
    is_folded: bool = False
    """The page folds it away."""
    is_printed: bool = True
    """Whether the PDF has it."""
    is_shaded: bool = False
    """The page draws it as a heatmap, where darker is larger."""
    kind: str = "table"

    @property
    def columns(self) -> list[ColumnHeading]:
        """The heading of each column."""
        return [ColumnHeading(name=visible(str(name)), is_number=self._is_number(name)) for name in self.frame.columns]

    @property
    def rows(self) -> list[list[TableCell]]:
        """The cells of the rows that are shown."""
        rows = []
        above: tuple[Any, ...] = ()
        shades = self._shades()
        for number, row in enumerate(self.frame.iloc[: self.rows_shown].itertuples(index=False, name=None)):
            cells = []
            for index, (name, value) in enumerate(zip(self.frame.columns, row, strict=True)):
                is_repeat = index < self.group_columns and row[: index + 1] == above[: index + 1]
                text = "" if is_repeat else _formatted(name, value)
                address = (number, name)
                link, shade = self.links.get(address), shades.get(address, 0.0)
                cells.append(TableCell(text=text, is_bold=address in self.bold, link=link, shade=shade))
            rows.append(cells)
            above = row
        return rows

    def _shades(self) -> dict[tuple[int, str], float]:
        if not self.is_shaded:
            return {}
        numbers = self.frame.select_dtypes("number").astype(float).fillna(0)
        darkest = numbers.to_numpy().max() or 1
        return {(row, str(name)): value / darkest for name in numbers for row, value in enumerate(numbers[name])}

    def _is_number(self, name: str) -> bool:
        return self.frame[name].dtype.kind in "iuf"


@dataclass(frozen=True)
class WordError:
    """A word that some system got wrong."""

    comparison: str
    """The id of its comparison."""
    location: str
    """Its file and line."""
    context: tuple[str, str, str]
    """The words before it, its form, and the words after it."""
    gold: str
    answers: Mapping[str, Sequence[str]]
    """Each wrong answer, with the systems that gave it."""


@dataclass(frozen=True)
class ErrorList:
    """A few errors in their sentences. On the page, filters search all the errors of the comparisons."""

    errors: Sequence[WordError]
    searched: Sequence[Comparison]
    kind: str = "errors"

    @property
    def comparisons(self) -> dict[str, str]:
        """Their names, by id."""
        return {comparison.id: comparison.name for comparison in self.searched}

    @property
    def systems(self) -> list[str]:
        """Those of any comparison."""
        return list(dict.fromkeys(system for comparison in self.searched for system in comparison.outcomes))


Block = Paragraph | Cards | Figure | Table | ErrorList
"""The templates tell blocks apart by their `kind`."""


@dataclass(frozen=True)
class Section:
    """Blocks under a title. `id` is its anchor in the page."""

    id: str
    title: str
    blocks: Sequence[Block]


def visible(text: str, most: int = 2000) -> str:
    """Control characters as escapes, which every format can hold, and very long tokens cut."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", lambda control: ascii(control[0])[1:-1], text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _formatted(column: str, value: Any) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float) and column == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if isinstance(value, float):
        return f"{value:,.2f}".replace("-", "−")
    return visible(value) if isinstance(value, str) else f"{value:,}"
