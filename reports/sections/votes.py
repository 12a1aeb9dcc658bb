"""The best vote of each size, chosen and scored on different sentences."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.adapters.ensemble.vote_search import MOST_SYSTEMS, best_votes, winners
from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.corpus import Column
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.comparison import Comparison


def votes(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    able = [c for c in comparisons if c.task != Task.PIPELINE and len(c.singles) >= 3 and c.sentence_of.max() > 0]
    if able:
        yield Paragraph(
            "Every choice and order of the single systems was tried (of the "
            f"{MOST_SYSTEMS} best, if there are more). The "
            "best of each size was chosen on one half of the distinct test "
            "sentences and scored on the other, both ways, "
            "so no vote is scored on the sentences that chose it. Size 1 is "
            "the best single system, chosen the same way."
        )
    for comparison in able:
        frame = best_of_each_size(comparison)
        bold = [(int(frame["accuracy"].argmax()), "accuracy")]
        yield Table(f"votes-{comparison.id}", f"The best vote of each size: {comparison.name}.", frame, bold=bold)


def best_of_each_size(comparison: Comparison) -> pd.DataFrame:
    systems = [
        system for system in comparison.outcomes if system in comparison.singles
    ]  # an order that scores have no say in
    gold, *rest = Column.join([comparison.gold, *(comparison.answers[s] for s in systems)]).codes.reshape(
        len(systems) + 1, -1
    )
    random = np.random.default_rng(comparison.run.manifest.seed)
    half = random.permutation(comparison.sentence_of.max() + 1)[comparison.sentence_of] % 2
    answers, halves = np.array(rest), [comparison.gold.annotated & (half == side) for side in (0, 1)]
    chosen = [best_votes(answers[:, words], gold[words]) for words in halves]
    rows = []
    for size in [size for size in chosen[0] if size != 2]:  # of two, the first always wins
        right = sum(
            int((winners(answers[c[size]][:, other]) == gold[other]).sum())
            for c, other in zip(chosen, halves[::-1], strict=True)
        )
        members = (", ".join(systems[row] for row in choice[size]) for choice in chosen)
        rows.append((size, 100 * right / int(comparison.gold.annotated.sum()), *members))
    return pd.DataFrame(rows, columns=["size", "accuracy", "chosen on one half", "chosen on the other"])
