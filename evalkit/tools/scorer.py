"""Scores the output of any tool."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from evalkit.corpora import placeholders
from evalkit.corpora.alignment import align
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.reading import Reading
from evalkit.metrics.f_scores import FScore, annotation_score, segmentation_scores
from evalkit.metrics.scoring import Matches
from evalkit.support.errors import InputError

_FIELDS = ("upos", "xpos", "feats", "lemma")


def score(
    name: str, gold: Reading, findings: Sequence[placeholders.Finding], predicted: Reading, train: Corpus | None
) -> list[dict[str, Any]]:
    """One row for each layer that both have, and then one each for tokens, words and sentences. With equal tokens, a
    layer's precision, recall and F1 are its accuracy. `findings` are those in the gold."""
    placeholders.refuse_spoiled(gold, findings, ())
    alignment = align(gold, predicted)
    layers = [fields for fields in _layers(gold.corpus) if fields in _layers(predicted.corpus)]
    if not layers:
        has, gold_has = (", ".join(map("+".join, _layers(one.corpus))) for one in (predicted, gold))
        raise InputError(
            f"{name} has {has or 'no annotation'} and the gold has {gold_has or 'none'}. Nothing can be scored."
        )
    copied = {field for field in _FIELDS if (field,) in layers and _is_copy(field, gold.corpus, predicted.corpus)}
    # A spoiled layer that was only copied through is not in use.
    placeholders.refuse_spoiled(gold, findings, {field for fields in layers for field in fields} - copied)
    matches_of = {
        field: Matches.aligned(gold.corpus[field], predicted.corpus[field], alignment.in_gold, alignment.in_predicted)
        for field in _FIELDS
        if (field,) in layers
    }
    rows = []
    for fields in layers:
        matches = reduce(and_, (matches_of[field] for field in fields))
        total = annotation_score(matches, alignment, len(predicted.corpus))
        figures, counts = _figures(total), {"words": total.gold}
        if train:
            oov = matches.score(~gold.corpus.forms.occurs_in(_known_forms(train, fields)))
            counts["oov_words"], figures["oov_accuracy"] = oov.words, oov.accuracy
        note = _note(fields, copied)
        figures = dict.fromkeys(figures, np.nan) if note else figures
        rows.append({"file": name, "layer": "+".join(fields), **counts, **figures, "note": note})
    for unit, total in segmentation_scores(alignment, len(gold.corpus), len(predicted.corpus)).items():
        rows.append({"file": name, "layer": unit, "words": total.gold, **_figures(total), "note": ""})
    return rows


def _figures(score: FScore) -> dict[str, float]:
    return {"precision": score.precision, "recall": score.recall, "f1": score.f1}


def _layers(corpus: Corpus) -> list[tuple[str, ...]]:
    """Each field alone, and each POS column with the features."""
    candidates = [*((field,) for field in _FIELDS), ("upos", "feats"), ("xpos", "feats")]
    return [fields for fields in candidates if all(field in corpus for field in fields)]


def _is_copy(field: str, gold: Corpus, predicted: Corpus) -> bool:
    """Compared as the files spell them, where unfinished features are `_` too."""
    one, other = (corpus[field].map(lambda value: value or "_") for corpus in (gold, predicted))
    return one.vocabulary == other.vocabulary and np.array_equal(one.codes, other.codes)


def _note(fields: tuple[str, ...], copied: set[str]) -> str:
    """Why a layer gets no figure, if so. One copied half would flatter the pair."""
    halves = [field for field in fields if field in copied]
    if len(halves) == len(fields):
        return "identical to the gold: probably copied through"
    return f"no figure, since {halves[0]} was probably copied through" if halves else ""


def _known_forms(train: Corpus, fields: tuple[str, ...]) -> Column:
    """The forms that the training data annotates in this layer. If it lacks the layer, all its forms."""
    if not all(field in train for field in fields):
        return train.forms
    return train.forms.take(np.flatnonzero(reduce(and_, (train[field].annotated for field in fields))))
