"""Writes a run's folds as files, for taggers that run elsewhere."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.layers import to_fields
from evalkit.corpora.writing import as_conllu
from evalkit.scenario.plan import Plan, distinct_slugs
from evalkit.support.ledger import Ledger


def write_folds(plan: Plan, folder: Path) -> pd.DataFrame:
    """`train` and `gold` are annotated as the run sees them, after any map; `input` has only the forms."""
    ledger, rows, names = Ledger(folder), [], []
    slugs = distinct_slugs([evaluation.name for evaluation in plan.evaluations])
    for evaluation in plan.evaluations:
        for fold in evaluation.folds:
            parts = {"train": fold.train, "input": fold.test.only(), "gold": fold.test}
            if fold.train.development:
                parts["development"] = fold.train.development
            for part, corpus in parts.items():
                names.append(f"folds/{slugs[evaluation.name]}/{fold.number}/{part}.conllu")
                ledger.write(names[-1], _as_conllu(corpus, plan.pos))
                rows.append((evaluation.name, fold.number, part, len(corpus), str(folder / names[-1])))
    ledger.prune("folds/", names)
    return pd.DataFrame(rows, columns=["evaluation", "fold", "part", "words", "file"])


def _as_conllu(corpus: Corpus, pos: str) -> str:
    fields: Mapping[str, Column] = {"form": corpus.forms, **to_fields(corpus.columns, pos)}
    if "pos" in corpus:  # a word without features still has its POS
        fields = {**fields, pos: corpus["pos"]}
    return as_conllu(Corpus(fields, corpus.offsets))
