"""Accuracy on kinds of words: known, unknown, ambiguous, rare and frequent."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.corpora.shapes import is_punctuation
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array

TITLE = "Kinds of words"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """For each comparison, a table of systems by slices."""
    yield Paragraph(
        "These tables show which kinds of words are hard. Each heading gives the number of such test words. A form is "
        "known if the training data has it, and ambiguous if it has several tags or lemmas there. New gold means that "
        "the right tag or lemma never occurs in training. The columns from 1× on say how often the form does."
    )
    for comparison in comparisons:
        frame = pd.DataFrame({"system": comparison.ranking})
        for name, mask in _slices(comparison).items():
            if words := np.count_nonzero(mask & comparison.gold.annotated):
                accuracies = [comparison.matches[system].score(mask).accuracy for system in comparison.ranking]
                frame[f"{name} ({words:,})"] = accuracies
        caption = f"Accuracy by kind of word: {comparison.name}."
        yield Table(f"slices-{comparison.id}", caption, frame, is_folded=comparison.task.by_category)


def _slices(comparison: Comparison) -> dict[str, Array]:
    """A mask of the words for each slice."""
    test_data, layer = comparison.test_data, comparison.task.layer
    frequency = test_data.frequency
    return {
        "known": ~test_data.oov(layer),
        "unknown": test_data.oov(layer),
        "ambiguous": test_data.ambiguous[layer],
        "new gold": ~test_data.seen[layer],
        "1×": frequency == 1,
        "2–9×": (frequency > 1) & (frequency < 10),
        "10–99×": (frequency >= 10) & (frequency < 100),
        "100× up": frequency >= 100,
        "no punct.": ~comparison.text.forms.where(is_punctuation),
    }
