"""Every error of a run, with its sentence and its place in the test files."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evalkit.artifacts.manifest import Outcome
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.tags import readable

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run

COLUMNS = ["evaluation", "task", "system", "fold", "form", "gold", "predicted", "oov", "sentence", "file", "line"]
REACH = 60
"""A sentence is quoted up to so many words on either side of the error."""
_ROWS_AT_ONCE = 20_000


def error_frames(run: "Run") -> Iterator[pd.DataFrame]:
    """A row for each wrong word of each system, in pieces, since a large run has millions. The first has no rows."""
    yield pd.DataFrame(columns=COLUMNS).astype({"fold": int, "oov": bool, "line": int})
    folds: dict[tuple[int, int], list[Outcome]] = {}
    for outcome in run.done:
        folds.setdefault((outcome.evaluation, outcome.fold), []).append(outcome)
    for _, outcomes in sorted(folds.items()):
        quote = cache(partial(_quoted, run.gold(outcomes[0]).corpus))  # systems share most of their wrong words
        for outcome in outcomes:
            yield from _errors_of(run, outcome, quote)


def _errors_of(run: "Run", outcome: Outcome, quote: Callable[[int], str]) -> Iterator[pd.DataFrame]:
    gold, matches, layer = run.gold(outcome), run.matches(outcome), outcome.task.layer
    wrong = np.flatnonzero(matches.scored & ~matches.right)
    for start in range(0, len(wrong), _ROWS_AT_ONCE):
        words = wrong[start : start + _ROWS_AT_ONCE]
        yield pd.DataFrame(
            {
                "evaluation": run.manifest.evaluations[outcome.evaluation].name,
                "task": outcome.task.value,
                "system": outcome.system,
                "fold": outcome.fold,
                "form": gold.columns["form"].take(words).strings(),
                "gold": gold.columns[layer].take(words).map(readable).strings(),
                "predicted": run.answer(outcome).take(words).map(readable).strings(),
                "oov": gold.oov(layer)[words],
                "sentence": [quote(word) for word in words.tolist()],
                "file": gold.files.take(words).strings(),
                "line": gold.lines[words],
            }
        )


def _quoted(text: Corpus, word: int) -> str:
    before, form, after = text.context(word, REACH)
    return f"{before} ⟦{form}⟧ {after}".strip()
