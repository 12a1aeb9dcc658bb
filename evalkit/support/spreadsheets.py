"""CSV files in which corpus text stays text."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

BYTE_ORDER_MARK = "\ufeff"
"""Excel reads a CSV file as UTF-8 only if it starts with this."""
_FORMULA = re.compile(r"\s*[=+@-]")


def for_excel(frame: "pd.DataFrame") -> str:
    """A CSV file that Excel opens with its accents right."""
    return BYTE_ORDER_MARK + as_csv(frame)


def for_excel_in_pieces(frames: Iterable["pd.DataFrame"]) -> Iterator[bytes]:
    """The same for a table that is too large to hold, from its rows piece by piece."""
    for number, frame in enumerate(frames):
        yield (as_csv(frame, header=False) if number else for_excel(frame)).encode()


def as_csv(frame: "pd.DataFrame", *, header: bool = True) -> str:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""

    def safe(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    text = frame.select_dtypes(["object", "string"]).columns
    return (
        frame.assign(**{name: frame[name].map(safe) for name in text})
        .rename(columns=safe)
        .round(4)
        .to_csv(index=False, header=header, lineterminator="\n")
    )
