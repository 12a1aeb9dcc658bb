"""Precision, recall and F1 of each POS tag."""

from collections.abc import Iterator, Sequence

from evalkit.artifacts.run import Run
from evalkit.contract import NO_ANSWER
from evalkit.corpora.tags import pos_of
from evalkit.metrics.by_tag import precision_and_recall
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.comparison import Comparison, judging_pos

TITLE = "Precision and recall by tag"
_ROWS_SHOWN = 60


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """For each evaluation, a table for each system. All but the best system's are folded away."""
    judged = judging_pos(comparisons)
    if judged:
        yield Paragraph(
            "Precision is how often a predicted tag is right. Recall is how many of a tag's words were found. F1 "
            "combines the two, and support is the tag's number of test words. A dash means that the tag is never "
            "predicted, or that the test data lacks it."
        )
    for comparison in judged:
        gold = comparison.gold.map(pos_of)
        for rank, system in enumerate(comparison.ranking, 1):
            frame = precision_and_recall(gold, comparison.answers[system].map(pos_of)).reset_index()
            is_no_answer = (frame["tag"] == NO_ANSWER) & (frame["support"] == 0)  # it costs recall, but is no tag
            frame = frame[~is_no_answer]
            caption = f"Each POS tag with {system}: {comparison.name}."
            if len(frame) > _ROWS_SHOWN:
                caption += f" These are the {_ROWS_SHOWN} most frequent of {len(frame):,} tags; the CSV file has all."
            name, is_best = f"tag-scores-{comparison.id}-{rank}", rank == 1
            yield Table(name, caption, frame, rows_shown=_ROWS_SHOWN, is_folded=not is_best, is_printed=is_best)
