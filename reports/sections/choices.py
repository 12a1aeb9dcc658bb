"""The steps by which `auto` chose its systems."""

from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Block, Table
from evalkit.reports.comparison import Comparison

TITLE = "What auto tried"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """A table for each model of the first fold that kept a log."""
    logs = {}  # by model, since one model may serve several comparisons
    for comparison in comparisons:
        for system, (first_fold, *_) in comparison.outcomes.items():
            if first_fold.details.log:
                logs[first_fold.model] = comparison, system, first_fold.details.log
    for number, (comparison, system, log) in enumerate(logs.values(), 1):
        caption = (
            f"{system} on {comparison.evaluation.train}, first fold. It tries other systems, and combines the best. "
            "The figures are for development data. The loss is the Brier score, and lower is better."
        )
        yield Table(f"auto-{number}", caption, pd.DataFrame({"step": log}), is_folded=number > 1)
