"""Errors in their sentences."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.tags import readable
from evalkit.reports.blocks import Block, Error, Errors, Paragraph
from evalkit.reports.comparison import Comparison
from evalkit.support.arrays import Array

_MOST = 6000


def errors(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    listed, total = [], 0
    for comparison in comparisons:
        words = _by_priority(comparison)
        total += len(words)
        for word in words[: _MOST // len(comparisons)].tolist():
            answers: dict[str, list[str]] = {}
            for system in comparison.outcomes:
                if not comparison.marks[system].right[word]:
                    answers.setdefault(readable(comparison.answers[system][word]), []).append(system)
            listed.append(
                Error(
                    comparison.id,
                    comparison.place(word),
                    comparison.text.context(word),
                    readable(comparison.gold[word]),
                    answers,
                )
            )
    if listed:
        sample = (
            f"These are {len(listed):,} of the {total:,} words that some system "
            "got wrong: examples of each system's most "
            "frequent confusions come first. The files under predictions/ have all."
        )
        yield Paragraph(sample if len(listed) < total else f"All {total:,} words that some system got wrong.")
        systems = dict.fromkeys(system for comparison in comparisons for system in comparison.outcomes)
        yield Errors(listed, {comparison.id: comparison.name for comparison in comparisons}, list(systems))


def _by_priority(comparison: Comparison) -> Array:
    """The wrong words. A confusion with n errors has its k-th example at k / √n, so rare ones get a turn too."""
    priority = np.full(len(comparison.gold), np.inf)
    for system, answer in comparison.answers.items():
        wrong = comparison.wrong(system)
        form = comparison.text.forms.codes[wrong] * (comparison.task == Task.LEMMA)
        kinds = pd.Series(wrong).groupby([comparison.gold.codes[wrong], answer.codes[wrong], form])
        rank, size = kinds.cumcount().to_numpy(), kinds.transform("size").to_numpy()
        priority[wrong] = np.minimum(priority[wrong], (rank + 0.2) / np.sqrt(size))
    return np.argsort(priority, kind="stable")[: np.isfinite(priority).sum()]
