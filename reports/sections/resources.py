"""What each lexicon and each set of vectors adds to a system."""

from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.metrics.significance import ALPHA
from evalkit.reports.blocks import Block, Table
from evalkit.reports.comparison import Comparison, by_evaluation

TITLE = "Resources"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """For each evaluation with resources, a table of the gains."""
    for index, of_evaluation in by_evaluation(comparisons).items():
        rows = [row for comparison in of_evaluation for row in _gains(comparison)]
        if rows:
            frame = pd.DataFrame(
                rows, columns=["task", "system", "resource", "without", "with", "gain", "OOV gain", "p"]
            )
            caption = (
                f"What each resource adds, with the system's other resources in place: "
                f"{run.manifest.evaluations[index].name}. Bold gains are significant."
            )
            bold = [(row, "gain") for row, p in enumerate(frame["p"]) if p < ALPHA]
            yield Table(f"resources-{index + 1}", caption, frame, group_columns=2, bold=bold)


def _gains(comparison: Comparison) -> Iterator[tuple[object, ...]]:
    """A row for each system and resource, against the same system without that resource."""
    oov_accuracy = comparison.summary["oov_accuracy"]
    for system, facts in comparison.run.manifest.systems[comparison.task].items():
        for resource, baseline in facts.baselines.items():
            if system in comparison.outcomes and baseline in comparison.outcomes:
                before, after = comparison.accuracy(baseline), comparison.accuracy(system)
                oov_gain = oov_accuracy[system] - oov_accuracy[baseline]
                p_value = comparison.p_value(system, baseline)
                yield comparison.task, system, resource, before, after, after - before, oov_gain, p_value
