"""What a report is made of. The page, the PDF and the files are all made from these."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

Filter = Mapping[str, str]
"""Values for the filters of the list of errors."""


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_warning: bool = False
    kind: str = "paragraph"


@dataclass(frozen=True)
class Verdict:
    task: str
    headline: str
    sentences: Sequence[str]
    commands: Sequence[str]


@dataclass(frozen=True)
class Verdicts:
    verdicts: Sequence[Verdict]
    kind: str = "verdicts"


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: str
    is_detail: bool = False
    """The page folds it away."""
    kind: str = "figure"


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    frame: pd.DataFrame
    groups: int = 0
    """In so many leading columns, a value that repeats the one above is not shown."""
    bold: Sequence[tuple[int, str]] = ()
    links: Mapping[tuple[int, str], Filter] = field(default_factory=dict)
    """Cells, by row number and column, that lead to their errors."""
    shown: int | None = None
    """The page and the PDF show only so many rows; the files have all."""
    is_detail: bool = False
    is_printed: bool = True
    """A grid that serves mostly to be clicked is left out of the PDF."""
    kind: str = "table"

    @property
    def columns(self) -> list[dict[str, Any]]:
        return [{"name": visible(str(name)), "is_number": self._is_number(name)} for name in self.frame.columns]

    def rows(self, most: int | None = None) -> list[list[dict[str, Any]]]:
        rows: list[list[dict[str, Any]]] = []
        above: tuple[Any, ...] = ()
        for number, row in enumerate(self.frame.iloc[:most].itertuples(index=False, name=None)):
            cells = []
            for place, (name, value) in enumerate(zip(self.frame.columns, row, strict=True)):
                is_repeat = place < self.groups and row[: place + 1] == above[: place + 1]
                text, at = "" if is_repeat else _text(name, value), (number, name)
                cells.append({"text": text, "is_bold": at in self.bold, "link": self.links.get(at)})
            rows.append(cells)
            above = row
        return rows

    def _is_number(self, name: str) -> bool:
        return self.frame[name].dtype.kind in "iuf"


@dataclass(frozen=True)
class Error:
    comparison: str
    place: str
    context: tuple[str, str, str]
    gold: str
    answers: Mapping[str, Sequence[str]]
    """Each wrong answer, with the systems that gave it."""


@dataclass(frozen=True)
class Errors:
    errors: Sequence[Error]
    comparisons: Mapping[str, str]
    systems: Sequence[str]
    kind: str = "errors"


Block = Paragraph | Verdicts | Figure | Table | Errors


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: Sequence[Block]


def visible(text: str, most: int = 2000) -> str:
    """Control characters as escapes, which every format can hold, and very long tokens cut."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", lambda control: ascii(control[0])[1:-1], text)
    return text if len(text) <= most else text[: most - 1] + "…"


def _text(column: str, value: Any) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, float):
        return ("< 0.001" if value < 0.001 else f"{value:.3f}") if column == "p" else f"{value:,.2f}".replace("-", "−")
    return visible(value) if isinstance(value, str) else f"{value:,}"
