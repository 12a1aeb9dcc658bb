"""Text and tables. Nothing that comes from a corpus is read as markup."""

import math
import re
import sys
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console


def console(*, stderr: bool = False) -> "Console":
    """One that takes nothing in the text for markup."""
    from rich.console import Console  # `evalkit tag` does without it

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else 160
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: str, *, stderr: bool = False, style: str | None = None) -> None:
    """Print one message, without wrapping it."""
    console(stderr=stderr).print(printable(text), soft_wrap=True, style=style)


def print_table(frame: "pd.DataFrame", title: str | None = None) -> None:
    """Print a frame, with its numbers aligned on the right."""
    print_rows([str(name) for name in frame.columns], list(frame.itertuples(index=False)), title)


def print_rows(header: Sequence[str], rows: Sequence[Sequence[object]], title: str | None = None) -> None:
    """Print a table, with its numbers aligned on the right."""
    from rich import box
    from rich.table import Table

    if title:
        say(f"\n{title}", style="bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, name in enumerate(header):
        is_number = all(isinstance(row[column], Real) and not isinstance(row[column], bool) for row in rows)
        table.add_column(name, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    console().print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:,.2f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def printable(text: str) -> str:
    """A corpus may hold escape sequences, which a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)
