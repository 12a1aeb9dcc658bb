"""Words whose annotation may be wrong, since the strongest systems agree against it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.corpora.tags import readable
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array
from evalkit.support.wording import counted, listing

TITLE = "Suspect gold"
_STRONGEST = 3  # systems
_TRUSTED = 0.95  # of the words of a kind on which they agree
_FREQUENCY_BANDS = (1, 2, 10)  # a word's kind is its band in training, and whether it was ambiguous there
_RECURRING = 5  # disputes of one form with one gold value
_MOST_ROWS = 1000
_ROWS_SHOWN = 10
_CONTEXT_WORDS = 5


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """A table of suspect words for each comparison of POS tags or lemmas that has several single systems."""
    tables = [
        _table(comparison, words)
        for comparison in comparisons
        if not comparison.task.has_features and len(_witnesses(comparison)) > 1 and len(words := suspects(comparison))
    ]
    if tables:
        yield Paragraph(
            "These words may be annotated wrongly, because the strongest systems agree on another answer. A word is "
            f"listed only if such agreement is right for {_TRUSTED:.0%} of the words of its kind. Disagreements that "
            "recur are left out, since they show a convention and not a slip. The likeliest errors come first, and "
            f"each CSV file has up to {_MOST_ROWS:,}."
        )
        yield from tables


def _witnesses(comparison: Comparison) -> list[str]:
    """The single systems, best first. One that only lacks another's resource would merely repeat that one's errors."""
    facts, systems = comparison.run.manifest.systems[comparison.task], comparison.single_systems
    baselines = {baseline for system in systems for baseline in facts[system].baselines.values()}
    return [system for system in systems if system not in baselines]


def suspects(comparison: Comparison) -> Array:
    """The indices of the words on which the strongest single systems credibly agree against the gold, the most suspect
    first."""
    systems, test_data, layer = _witnesses(comparison), comparison.test_data, comparison.task.layer
    best_answer = comparison.answers[systems[0]]
    agrees = np.array([comparison.answers[system].equals(best_answer) for system in systems])
    is_agreed = agrees[:_STRONGEST].all(axis=0) & comparison.gold.annotated
    is_disputed = is_agreed & ~comparison.matches[systems[0]].right

    # Among words on which agreeing systems are often wrong, a dispute is most likely their own error.
    kind = 2 * np.digitize(test_data.frequency, _FREQUENCY_BANDS) + test_data.ambiguous[layer]
    is_trusted = (np.bincount(kind, is_disputed) <= (1 - _TRUSTED) * np.bincount(kind, is_agreed))[kind]

    form_and_gold = np.stack([comparison.text.forms.codes, comparison.gold.codes])
    _, pair_of, pair_counts = np.unique(form_and_gold, axis=1, return_inverse=True, return_counts=True)
    pair_of = pair_of.ravel()
    is_convention = np.bincount(pair_of, is_disputed)[pair_of] >= _RECURRING
    words = np.flatnonzero(is_disputed & is_trusted & ~is_convention)

    training_always_agrees = test_data.usual[layer].equals(best_answer) & ~test_data.ambiguous[layer]
    repeats = pair_counts[pair_of]  # an annotation that the form has elsewhere too is hardly a slip
    surprise = np.log1p(test_data.frequency) + np.where(training_always_agrees, 3, 0) - 2 * np.log(repeats)
    systems_agreeing = agrees[:, words].sum(axis=0)
    return words[np.lexsort((-surprise[words], -systems_agreeing))]  # the last key sorts first


def _table(comparison: Comparison, words: Array) -> Table:
    strongest = _witnesses(comparison)[:_STRONGEST]
    answer = comparison.answers[strongest[0]]
    rows = {}  # by location, since several folds may test one word
    for word in words[:_MOST_ROWS].tolist():
        before, form, after = comparison.text.context(word, _CONTEXT_WORDS)
        rows[comparison.location(word)] = (
            comparison.location(word),
            f"{before} ⟦{form}⟧ {after}".strip(),
            readable(comparison.gold[word]),
            readable(answer[word]),
        )
    frame = pd.DataFrame(rows.values(), columns=["file and line", "sentence", "gold", "systems"])
    caption = f"{listing(strongest)} dispute the annotation of {counted(len(words), 'word')}: {comparison.name}."
    return Table(f"suspect-gold-{comparison.id}", caption, frame, rows_shown=_ROWS_SHOWN)
