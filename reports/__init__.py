"""Reports read a run's folder. Only they draw."""

from evalkit.ledger import Ledger
from evalkit.results import Run

FILES = ("results.csv",)


def draw(run: Run, *, again: bool = False) -> None:
    Ledger(run.folder).write("results.csv", None, lambda: run.results.to_csv(index=False))
