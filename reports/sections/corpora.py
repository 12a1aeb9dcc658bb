"""The corpora of the run, and how they were split."""

from collections.abc import Iterator, Sequence

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.reports.blocks import Block, Paragraph, Table
from evalkit.reports.comparison import Comparison

TITLE = "Corpora"


def blocks(run: Run, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """A table of the corpora, then each evaluation's method, sizes and warnings."""
    names = {"form": "forms", "pos": "POS tags", "joint": "joint tags", "lemma": "lemmas"}
    rows = [
        {"corpus": corpus.name, **corpus.model_dump(include={"documents", "sentences", "words"})}
        | {name: corpus.types.get(layer) for layer, name in names.items()}
        | {
            "no POS": corpus.missing.get("pos", corpus.words),
            "no lemma": corpus.missing.get("lemma", corpus.words),
        }
        for corpus in run.manifest.corpora
    ]
    caption = (
        f"The corpora: sizes, distinct values, and words that are not annotated. POS is {run.manifest.pos.upper()}."
    )
    yield Table("corpora", caption, pd.DataFrame(rows).astype(dict.fromkeys(names.values(), "Int64")))
    for evaluation in run.manifest.evaluations:
        folds = evaluation.folds
        train_words = sum(fold.train_words for fold in folds) // len(folds)
        test_words = sum(fold.test_words for fold in folds) // len(folds)
        sizes = f"{train_words:,} training words and {test_words:,} test words"
        if len(folds) > 1:
            sizes += " in each fold"
        yield Paragraph(f"{evaluation.name}: {evaluation.method}. There are {sizes}.")
        yield from (Paragraph(note.replace("`", ""), is_warning=True) for note in evaluation.notes)
    yield from (Paragraph(note.replace("`", ""), is_warning=True) for note in run.manifest.notes)
