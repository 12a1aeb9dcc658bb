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
from evalkit.metrics.agreement import cohen_kappa, fleiss_kappa, observed_agreement
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError

ALL = "all"
_LAYERS = ("upos", "xpos", "feats", "lemma")
_KAPPA_COLUMNS = ["layer", "annotators", "measure", "words", "agreement", "kappa"]
_WORD_COLUMNS = ["layer", "file", "line", "form", "sentence"]


@dataclass(frozen=True)
class Agreement:
    """What `evalkit agree` finds."""

    kappas: pd.DataFrame
    """For each layer: Cohen's kappa of each pair, and Fleiss' of all, over the words that they all annotate."""
    disagreements: pd.DataFrame
    """Each word's line in the first annotator's file, its sentence, and a column for each annotator."""
    unaligned: int
    """Words of the first annotator that some other has tokenized differently. They are left out."""


def agree(annotators: Mapping[str, Reading]) -> Agreement:
    """Compare the annotations of one text, given by annotator, on the words that all have tokenized alike."""
    if len(annotators) < 2:
        raise InputError("agreement needs two annotators or more. Name a file or a folder for each.")
    for reading in annotators.values():
        placeholders.refuse_spoiled(reading, placeholders.findings(reading.corpus), _LAYERS)
    first, *_ = annotators.values()
    shared_words = _shared_words(annotators)
    words_of_first, *_ = shared_words.values()
    kappas, disagreements = [], []
    for layer in _LAYERS:
        columns = {
            name: reading.corpus[layer].take(shared_words[name])
            for name, reading in annotators.items()
            if layer in reading.corpus
        }
        if len(columns) < 2:
            continue
        joined = Column.join(list(columns.values()))  # so that equal labels have equal codes
        labels = joined.codes.reshape(len(columns), -1)
        is_annotated = joined.annotated.reshape(len(columns), -1)
        kappas += [(layer, *row) for row in _kappas(list(columns), labels, is_annotated)]
        for word in _disputed_words(labels, is_annotated).tolist():
            location = dict(zip(_WORD_COLUMNS, (layer, *_locate(first, words_of_first[word])), strict=True))
            values = {f"by {name}": column[word] for name, column in columns.items() if column[word] != MISSING}
            disagreements.append(location | values)
    if not kappas:
        raise InputError(
            "no two of these files annotate the same layer of the same words. Check them with `evalkit check`."
        )
    return Agreement(
        kappas=pd.DataFrame(kappas, columns=_KAPPA_COLUMNS),
        disagreements=pd.DataFrame(disagreements, columns=[*_WORD_COLUMNS, *(f"by {name}" for name in annotators)]),
        unaligned=len(first.corpus) - len(words_of_first),
    )


def _shared_words(annotators: Mapping[str, Reading]) -> dict[str, Array]:
    """For each annotator, the indices in their corpus of the words that all annotators have."""
    first, *_ = annotators.values()
    alignments = {name: align(first, reading) for name, reading in annotators.items()}
    times_aligned = np.bincount(np.concatenate([one.in_gold for one in alignments.values()]))
    shared = np.flatnonzero(times_aligned == len(annotators))
    return {name: one.in_predicted[np.isin(one.in_gold, shared)] for name, one in alignments.items()}


def _kappas(names: list[str], labels: Array, is_annotated: Array) -> Iterator[tuple[str, str, int, float, float]]:
    """Rows for `Agreement.kappas`, without the layer: all annotators if there are more than two, then each pair."""
    everyone = list(range(len(names)))
    groups = [list(pair) for pair in combinations(everyone, 2)]
    if len(names) > 2:
        groups.insert(0, everyone)
    for group in groups:
        compared = labels[group][:, is_annotated[group].all(axis=0)]
        _, n_words = compared.shape
        if not n_words:
            continue
        agreement = 100 * observed_agreement(compared)
        if len(group) == 2:
            yield " / ".join(names[index] for index in group), "Cohen", n_words, agreement, cohen_kappa(compared)
        else:
            yield ALL, "Fleiss", n_words, agreement, fleiss_kappa(compared)


def _disputed_words(labels: Array, is_annotated: Array) -> Array:
    """The indices of the words that were given two labels or more."""
    lowest = np.where(is_annotated, labels, labels.max()).min(axis=0)
    highest = np.where(is_annotated, labels, 0).max(axis=0)
    return np.flatnonzero(lowest < highest)


def _locate(reading: Reading, word: int) -> tuple[str, int, str, str]:
    """A word's file, line, form and sentence."""
    before, form, after = reading.corpus.context(word)
    return str(reading.path_of(word)), int(reading.lines[word]), form, f"{before} ⟦{form}⟧ {after}".strip()
