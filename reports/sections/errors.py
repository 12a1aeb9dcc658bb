"""Errors in their sentences."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalkit.artifacts.run import Run
from evalkit.corpora.tags import readable
from evalkit.reports.blocks import Block, ErrorList, Paragraph, WordError
from evalkit.reports.comparison import Comparison
from evalkit.support.wording import counted

TITLE = "Errors in their sentences"
_EXAMPLES = 5  # for each comparison
_ROWS_IN_EXCEL = 2**20 - 1  # below the header


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The errors that the page's filters search, with a few examples for print and for a page without scripts."""
    examples = [_error(comparison, word) for comparison in comparisons for word in _examples(comparison)]
    if not examples:
        return
    scores = [run.matches(outcome).score() for outcome in run.done]
    total = sum(score.words - score.right for score in scores)
    text = f"errors.csv lists every error of every system, with its sentence, file and line: {counted(total, 'row')}."
    if total > _ROWS_IN_EXCEL:
        text += f" Excel opens only the first {_ROWS_IN_EXCEL:,}, so read it with R or pandas."
    yield Paragraph(text)
    yield ErrorList(examples, comparisons)


def _examples(comparison: Comparison) -> list[int]:
    """A word for each of the most frequent confusions of the best system that has any."""
    for system in comparison.ranking:
        if len(wrong := comparison.wrong(system)):
            pairs = np.stack([comparison.gold.codes[wrong], comparison.answers[system].codes[wrong]])
            _, firsts, counts = np.unique(pairs, axis=1, return_index=True, return_counts=True)
            return wrong[firsts[np.argsort(-counts, kind="stable")[:_EXAMPLES]]].tolist()
    return []


def _error(comparison: Comparison, word: int) -> WordError:
    answers: dict[str, list[str]] = {}
    for system in comparison.ranking:
        if not comparison.matches[system].right[word]:
            answers.setdefault(readable(comparison.answers[system][word]), []).append(system)
    gold = readable(comparison.gold[word])
    return WordError(comparison.id, comparison.location(word), comparison.text.context(word), gold, answers)
