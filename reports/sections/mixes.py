"""Which of the training corpora to use: the user's own alone, with each other one, or with all."""

from collections.abc import Iterator, Sequence

from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Block, Card, Cards, Table
from evalkit.reports.comparison import Comparison

TITLE = "What to train on"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """For each evaluation that adds other corpora to the user's, the advice and the scores behind it."""
    for index, comparison in run.mix_comparisons.items():
        sentences = list(comparison.reasons())
        if model := run.manifest.one_model:
            sentences.append(f"{model.path} is trained on {run.manifest.evaluations[model.evaluation].train}.")
        yield Cards([Card(f"For texts like {comparison.own}", comparison.headline, sentences)])
        frame = comparison.table()
        bold = [(row, "accuracy") for row, is_chosen in enumerate(frame.pop("recommended")) if is_chosen]
        caption = (
            f"Each mix of training data, on the same test words of {comparison.own}. The gain and its p-value are "
            f"against {comparison.own} alone. The recommended mix is bold."
        )
        yield Table(f"mixes-{index + 1}", caption, frame, group_columns=2, bold=bold)
