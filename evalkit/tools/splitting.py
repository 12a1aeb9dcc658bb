"""Writes a run's folds as files, for taggers that run elsewhere."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.layers import to_fields
from evalkit.corpora.writing import as_conllu
from evalkit.scenario.plan import Plan, distinct_slugs
from evalkit.support.output import Output, OutputFolder


def write_folds(plan: Plan, folder: Path, output: Output) -> pd.DataFrame:
    """`train` and `gold` are annotated as the run sees them, after any map; `input` has only the forms."""
    files, rows, corpora = OutputFolder(folder, output), [], {}
    slugs = distinct_slugs([evaluation.name for evaluation in plan.evaluations])
    for evaluation in plan.evaluations:
        for fold in evaluation.folds:
            parts = {"train": fold.train, "input": fold.test.only(), "gold": fold.test}
            if fold.train.development:
                parts["development"] = fold.train.development
            for part, corpus in parts.items():
                name = f"folds/{slugs[evaluation.name]}/{fold.number}/{part}.conllu"
                corpora[name] = corpus
                rows.append((evaluation.name, fold.number, part, len(corpus), str(folder / name)))
    files.claim(corpora)
    for name, corpus in corpora.items():
        files.write(name, _as_conllu(corpus, plan.pos))
    files.prune("folds/", keep=corpora)
    return pd.DataFrame(rows, columns=["evaluation", "fold", "part", "words", "file"])


def _as_conllu(corpus: Corpus, pos: str) -> str:
    fields: Mapping[str, Column] = {"form": corpus.forms, **to_fields(corpus.columns, pos)}
    if "pos" in corpus:  # a word without features still has its POS
        fields = {**fields, pos: corpus["pos"]}
    return as_conllu(Corpus(fields, corpus.offsets))
