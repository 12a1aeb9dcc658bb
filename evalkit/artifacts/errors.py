"""Every error of a run, with its sentence and its place in the test files."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evalkit.artifacts.manifest import Outcome
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.tags import readable
from evalkit.support.arrays import Array

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run

COLUMNS = ["evaluation", "task", "system", "fold", "form", "gold", "predicted", "oov", "sentence", "file", "line"]
REACH = 60
"""A sentence is quoted up to so many words on either side of the error."""
_ROWS_AT_ONCE = 20_000


def error_frames(run: "Run") -> Iterator[pd.DataFrame]:
    """A row for each wrong word of each system, in pieces, since a large run has millions. The first has no rows."""
    yield pd.DataFrame(columns=COLUMNS).astype(str).astype({"fold": int, "oov": bool, "line": int})
    folds: dict[tuple[int, int], list[Outcome]] = {}
    for outcome in run.done:
        folds.setdefault((outcome.evaluation, outcome.fold), []).append(outcome)
    for _, outcomes in sorted(folds.items()):
        yield from _errors_of_fold(run, outcomes)


def _errors_of_fold(run: "Run", outcomes: Sequence[Outcome]) -> Iterator[pd.DataFrame]:
    """In the order of the text, so that all the errors on one word stand together."""
    gold = run.gold(outcomes[0])
    errors = pd.concat([_errors_of(run, outcome) for outcome in outcomes]).sort_values("word", kind="stable")
    for start in range(0, len(errors), _ROWS_AT_ONCE):
        piece = errors.iloc[start : start + _ROWS_AT_ONCE]
        words = piece["word"].to_numpy()
        yield piece.assign(
            evaluation=run.manifest.evaluations[outcomes[0].evaluation].name,
            fold=outcomes[0].fold,
            form=gold.columns["form"].take(words).strings(),
            sentence=_sentences(gold.corpus, words).strings(),
            file=gold.files.take(words).strings(),
            line=gold.lines[words],
        )[COLUMNS]


def _errors_of(run: "Run", outcome: Outcome) -> pd.DataFrame:
    gold, matches, layer = run.gold(outcome), run.matches(outcome), outcome.task.layer
    words = np.flatnonzero(matches.scored & ~matches.right)
    values = {"gold": gold.columns[layer], "predicted": run.answer(outcome)}
    texts = {name: pd.array(column.take(words).map(readable).strings(), "str") for name, column in values.items()}
    return pd.DataFrame(
        {"word": words, "task": outcome.task.value, "system": outcome.system, "oov": gold.oov(layer)[words], **texts}
    )


def _sentences(text: Corpus, words: Array) -> Column:
    """Each word's sentence, with the word marked."""
    distinct, codes = np.unique(words, return_inverse=True)
    contexts = (text.context(word, REACH) for word in distinct.tolist())
    return Column.coded(codes, [f"{before} ⟦{form}⟧ {after}".strip() for before, form, after in contexts])
