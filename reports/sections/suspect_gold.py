"""Words whose annotation may be wrong, since the strongest systems agree against it."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.corpora.tags import readable
from evalkit.reports.blocks import (
    Block,
    Paragraph,
    Table,
)
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array
from evalkit.support.wording import listing

TITLE = "Suspect gold"
_STRONGEST = 3  # systems
_MOST_ROWS = 1000
_ROWS_SHOWN = 10
_CONTEXT_WORDS = 5


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """A table of suspect words for each comparison of POS tags or lemmas that has several single systems."""
    tables = [
        _table(comparison, words)
        for comparison in comparisons
        if not comparison.task.has_features
        and len(comparison.single_systems) > 1
        and len(words := suspects(comparison))
    ]
    if tables:
        yield Paragraph(
            "Where the strongest systems agree against the annotation, the annotation may be wrong. The likeliest come "
            "first: most systems agree, and training often had the form, but not with this value. "
            f"Each CSV file has up to {_MOST_ROWS:,}."
        )
        yield from tables


def suspects(comparison: Comparison) -> Array:
    """The indices of the words on which the strongest single systems agree against the gold, the most suspect first."""
    systems, test_data, layer = comparison.single_systems, comparison.test_data, comparison.task.layer
    best_answer = comparison.answers[systems[0]]
    agrees = np.array([comparison.answers[system].equals(best_answer) for system in systems])
    words = np.intersect1d(comparison.wrong(systems[0]), np.flatnonzero(agrees[:_STRONGEST].all(axis=0)))
    training_always_agrees = test_data.usual[layer].equals(best_answer) & ~test_data.ambiguous[layer]
    form_and_gold = np.stack([comparison.text.forms.codes, comparison.gold.codes])
    _, pair_of, pair_counts = np.unique(form_and_gold, axis=1, return_inverse=True, return_counts=True)
    repeats = pair_counts[pair_of.ravel()]  # an annotation that recurs is a convention rather than a slip
    surprise = np.log1p(test_data.frequency) + np.where(training_always_agrees, 3, 0) - 2 * np.log(repeats)
    systems_agreeing = agrees[:, words].sum(axis=0)
    return words[np.lexsort((-surprise[words], -systems_agreeing))]  # the last key sorts first


def _table(comparison: Comparison, words: Array) -> Table:
    strongest, test_data = comparison.single_systems[:_STRONGEST], comparison.test_data
    answer = comparison.answers[strongest[0]]
    rows = {}  # by location, since several folds may test one word
    for word in words[:_MOST_ROWS].tolist():
        before, form, after = comparison.text.context(word, _CONTEXT_WORDS)
        rows[comparison.location(word)] = (
            f"{PurePath(test_data.files[word]).name}:{test_data.lines[word]}",
            f"{before} ⟦{form}⟧ {after}".strip(),
            readable(comparison.gold[word]),
            readable(answer[word]),
        )
    frame = pd.DataFrame(rows.values(), columns=["file and line", "sentence", "gold", "systems"])
    caption = f"{listing(strongest)} agree against the annotation on {len(words):,} words: {comparison.name}."
    return Table(f"suspect-gold-{comparison.id}", caption, frame, rows_shown=_ROWS_SHOWN)
