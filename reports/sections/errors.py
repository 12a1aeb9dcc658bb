"""Errors in their sentences."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from evalkit.corpora.corpus import Array
from evalkit.corpora.tags import readable
from evalkit.reports.blocks import Block, Error, Errors, Paragraph
from evalkit.reports.contest import Contest
from evalkit.results import Run

_MOST = 6000


def errors(run: Run, contests: Sequence[Contest]) -> Iterator[Block]:
    listed, total = [], 0
    for contest in contests:
        words = _by_priority(contest)
        total += len(words)
        for word in words[: _MOST // len(contests)].tolist():
            answers: dict[str, list[str]] = {}
            for system in contest.outcomes:
                if not contest.marks[system].right[word]:
                    answers.setdefault(readable(contest.answers[system][word]), []).append(system)
            listed.append(
                Error(
                    contest.id,
                    contest.place(word),
                    contest.text.context(word),
                    readable(contest.gold[word]),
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
        systems = dict.fromkeys(system for contest in contests for system in contest.outcomes)
        yield Errors(listed, {contest.id: contest.name for contest in contests}, list(systems))


def _by_priority(contest: Contest) -> Array:
    """The wrong words. A confusion with n errors has its k-th example at k / √n, so rare ones get a turn too."""
    priority = np.full(len(contest.gold), np.inf)
    for system, answer in contest.answers.items():
        wrong = contest.wrong(system)
        form = contest.text.forms.codes[wrong] * (contest.task == "lemma")
        kinds = pd.Series(wrong).groupby([contest.gold.codes[wrong], answer.codes[wrong], form])
        rank, size = kinds.cumcount().to_numpy(), kinds.transform("size").to_numpy()
        priority[wrong] = np.minimum(priority[wrong], (rank + 0.2) / np.sqrt(size))
    return np.argsort(priority, kind="stable")[: np.isfinite(priority).sum()]
