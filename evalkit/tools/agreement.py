"""How far annotators of the same text agree."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from evalkit.corpora import placeholders
from evalkit.corpora.alignment import align
from evalkit.corpora.corpus import MISSING, Column
from evalkit.corpora.reading import Reading
from evalkit.metrics import stats
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError

ALL = "all"
_LAYERS = ("upos", "xpos", "feats", "lemma")
_COLUMNS = ["layer", "file", "line", "form", "sentence"]


@dataclass(frozen=True)
class Agreement:
    kappas: pd.DataFrame
    """For each layer: Cohen's kappa of each pair, and Fleiss' of all, over the words that they all annotate."""
    disagreements: pd.DataFrame
    """Each word's place in the first annotator's file, its sentence, and a column for each annotator."""
    unaligned: int
    """Words of the first annotator that some other has tokenized differently. They are left out."""


def agree(annotators: Mapping[str, Reading]) -> Agreement:
    if len(annotators) < 2:
        raise InputError("agreement needs two annotators or more. Name a file or a folder for each.")
    for reading in annotators.values():
        placeholders.refuse_spoiled(reading, placeholders.findings(reading.corpus), _LAYERS)
    first, *_ = annotators.values()
    aligned = {name: align(first, reading) for name, reading in annotators.items()}
    words = np.flatnonzero(np.bincount(np.concatenate([own for own, _ in aligned.values()])) == len(aligned))
    kappas, disagreements = [], []
    for layer in _LAYERS:
        columns = {
            name: reading.corpus[layer].take(aligned[name][1][np.isin(aligned[name][0], words)])
            for name, reading in annotators.items()
            if layer in reading.corpus
        }
        if len(columns) > 1:
            joined = Column.join(list(columns.values()))
            labels, is_given = (values.reshape(len(columns), -1) for values in (joined.codes, joined.annotated))
            kappas += [(layer, *row) for row in _kappas(list(columns), labels, is_given)]
            differ = np.where(is_given, labels, labels.max()).min(0) < np.where(is_given, labels, 0).max(0)
            disagreements += [
                dict(zip(_COLUMNS, (layer, *_place(first, words[word])), strict=True))
                | {f"by {name}": column[word] for name, column in columns.items() if column[word] != MISSING}
                for word in np.flatnonzero(differ).tolist()
            ]
    if not kappas:
        raise InputError(
            "no two of these files annotate the same layer of the same words. Check them with `evalkit check`."
        )
    return Agreement(
        pd.DataFrame(kappas, columns=["layer", "annotators", "measure", "words", "agreement", "kappa"]),
        pd.DataFrame(disagreements, columns=[*_COLUMNS, *(f"by {name}" for name in annotators)]),
        len(first.corpus) - len(words),
    )


def _kappas(names: list[str], labels: Array, is_given: Array) -> Iterator[tuple[str, str, int, float, float]]:
    everyone = [tuple(range(len(names)))] if len(names) > 2 else []
    for group in (*everyone, *combinations(range(len(names)), 2)):
        own = labels[list(group)][:, is_given[list(group)].all(0)]
        if own.size:
            observed, is_pair = stats.observed_agreement(own), len(group) == 2
            kappa = stats.cohen_kappa(own) if is_pair else stats.fleiss_kappa(own)
            who = " / ".join(names[one] for one in group) if is_pair else ALL
            yield who, "Cohen" if is_pair else "Fleiss", own.shape[1], 100 * observed, kappa


def _place(reading: Reading, word: int) -> tuple[str, int, str, str]:
    before, form, after = reading.corpus.context(word)
    return str(reading.path_of(word)), int(reading.lines[word]), form, f"{before} ⟦{form}⟧ {after}".strip()
