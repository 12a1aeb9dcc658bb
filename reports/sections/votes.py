"""The best vote of each size, chosen and scored on different sentences."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.adapters.ensemble.vote_search import MOST_SYSTEMS, best_votes, winners
from evalkit.artifacts.run import Run
from evalkit.corpora.corpus import Column
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array

TITLE = "Votes"
_FEWEST_VOTERS = 3


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """A table for each comparison that has enough single systems to vote."""
    eligible = [comparison for comparison in comparisons if _can_vote(comparison)]
    if eligible:
        yield Paragraph(
            "In a majority vote, each word gets the answer that most systems give. To see how many voters are worth "
            f"having, every choice and order of up to {MOST_SYSTEMS} systems was tried. The best vote of each size was "
            "chosen on one half of the test sentences and scored on the other, and then the halves were swapped. "
            "Size 1 is the best single system, chosen in the same way."
        )
    for comparison in eligible:
        frame = best_of_each_size(comparison)
        bold = [(int(frame["accuracy"].argmax()), "accuracy")]
        yield Table(f"votes-{comparison.id}", f"The best vote of each size: {comparison.name}.", frame, bold=bold)


def _can_vote(comparison: Comparison) -> bool:
    if comparison.task.by_category or len(comparison.single_systems) < _FEWEST_VOTERS:
        return False
    return bool(comparison.sentence_of.max() > 0)  # each half needs a sentence


def best_of_each_size(comparison: Comparison) -> pd.DataFrame:
    """For each size of vote, its accuracy by two-fold cross-validation, and the members that each half chose."""
    # In the order of the run, since the ranking comes from the test words.
    systems = [system for system in comparison.outcomes if system in comparison.single_systems]
    joined = Column.join([comparison.gold, *(comparison.answers[system] for system in systems)])
    codes = joined.codes.reshape(1 + len(systems), -1)
    gold, answers = codes[0], codes[1:]
    one_half, other_half = _halves(comparison)
    chosen_on_one = best_votes(answers[:, one_half], gold[one_half])
    chosen_on_other = best_votes(answers[:, other_half], gold[other_half])

    def words_right(members: Sequence[int], half: Array) -> int:
        return int((winners(answers[list(members)][:, half]) == gold[half]).sum())

    def names(members: Sequence[int]) -> str:
        return ", ".join(systems[member] for member in members)

    rows = []
    for size in chosen_on_one:
        if size == 2:  # of two, the first always wins
            continue
        right = words_right(chosen_on_one[size], other_half) + words_right(chosen_on_other[size], one_half)
        accuracy = 100 * right / int(comparison.gold.annotated.sum())
        rows.append((size, accuracy, names(chosen_on_one[size]), names(chosen_on_other[size])))
    return pd.DataFrame(rows, columns=["size", "accuracy", "chosen on one half", "chosen on the other"])


def _halves(comparison: Comparison) -> tuple[Array, Array]:
    """Two masks that split the annotated words at random, by distinct sentence."""
    random = np.random.default_rng(comparison.run.manifest.seed)
    is_even = random.permutation(comparison.sentence_of.max() + 1)[comparison.sentence_of] % 2 == 0
    return comparison.gold.annotated & is_even, comparison.gold.annotated & ~is_even
