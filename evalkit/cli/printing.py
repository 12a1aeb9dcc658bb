"""Text and tables. Nothing that comes from a corpus is read as markup."""

import math
import sys
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from evalkit.cli.options import printable

if TYPE_CHECKING:
    import pandas as pd


def console(*, stderr: bool = False) -> Console:
    """One that takes nothing in the text for markup."""
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else 160
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def say(text: str, *, stderr: bool = False, style: str | None = None) -> None:
    """Print one message, without wrapping it."""
    console(stderr=stderr).print(printable(text), soft_wrap=True, style=style)


def print_table(frame: "pd.DataFrame", title: str | None = None) -> None:
    """Print a frame, with its numbers aligned on the right."""
    if title:
        say(f"\n{title}", style="bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in frame.columns:
        is_number = frame[name].dtype.kind in "iuf"
        table.add_column(str(name), justify="right" if is_number else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*map(_cell, row))
    console().print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:,.2f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))
