"""Errors in their sentences."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.tags import readable
from evalkit.reports.blocks import (
    Block,
    ErrorList,
    Paragraph,
    WordError,
)
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array

TITLE = "Errors in their sentences"
_MOST_ERRORS = 6000


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """The list of errors that the page's filters search. Each comparison gets an equal share of it."""
    listed, total = [], 0
    for comparison in comparisons:
        words = _by_priority(comparison)
        total += len(words)
        listed += [_error(comparison, word) for word in words[: _MOST_ERRORS // len(comparisons)].tolist()]
    if listed:
        sample = (
            f"These are {len(listed):,} of the {total:,} words that some system got wrong: examples of each system's "
            "most frequent confusions come first. The files under predictions/ have all."
        )
        yield Paragraph(sample if len(listed) < total else f"All {total:,} words that some system got wrong.")
        systems = dict.fromkeys(system for comparison in comparisons for system in comparison.outcomes)
        yield ErrorList(listed, {comparison.id: comparison.name for comparison in comparisons}, list(systems))


def _error(comparison: Comparison, word: int) -> WordError:
    answers: dict[str, list[str]] = {}
    for system in comparison.outcomes:
        if not comparison.matches[system].right[word]:
            answers.setdefault(readable(comparison.answers[system][word]), []).append(system)
    gold = readable(comparison.gold[word])
    return WordError(comparison.id, comparison.location(word), comparison.text.context(word), gold, answers)


def _by_priority(comparison: Comparison) -> Array:
    """The wrong words. A confusion with n errors has its k-th example at k / √n, so rare ones get a turn too."""
    priority = np.full(len(comparison.gold), np.inf)
    for system, answer in comparison.answers.items():
        wrong = comparison.wrong(system)
        keys = [comparison.gold.codes[wrong], answer.codes[wrong]]
        if comparison.task == Task.LEMMA:
            keys.append(comparison.text.forms.codes[wrong])
        confusions = pd.Series(wrong).groupby(keys)
        rank, size = confusions.cumcount().to_numpy(), confusions.transform("size").to_numpy()
        priority[wrong] = np.minimum(priority[wrong], (rank + 0.2) / np.sqrt(size))
    return np.argsort(priority, kind="stable")[: np.isfinite(priority).sum()]
