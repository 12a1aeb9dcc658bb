"""Scores the output of any tool."""

import numpy as np
import pandas as pd

from evalkit.corpora.alignment import align
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.reading import Reading
from evalkit.corpora.tags import joint_tag
from evalkit.metrics.scoring import Matches
from evalkit.support.errors import InputError

IDENTICAL = "identical to the gold: probably copied through"


def score(name: str, gold: Reading, predicted: Reading, train: Corpus | None) -> pd.DataFrame:
    """One row for each layer that both have. With equal tokens, precision, recall and F1 are the accuracy."""
    in_gold, in_predicted = align(gold, predicted)
    golds, predictions = _layers(gold.corpus), _layers(predicted.corpus)
    if not golds.keys() & predictions.keys():
        raise InputError(
            f"{name} has {', '.join(predictions) or 'no annotation'} and the gold has "
            f"{', '.join(golds) or 'none'}. Nothing can be scored."
        )
    rows = []
    for layer in [layer for layer in golds if layer in predictions]:
        right = np.zeros(len(gold.corpus), bool)
        right[in_gold] = Matches.of(golds[layer].take(in_gold), predictions[layer].take(in_predicted)).right
        marks = Matches(golds[layer].annotated, right)
        total, answered = marks.score(), len(predicted.corpus) - int((~marks.scored[in_gold]).sum())
        figures = {
            "precision": 100 * total.right / max(answered, 1),
            "recall": total.accuracy,
            "f1": 200 * total.right / (total.words + answered),
        }
        counts = {"words": total.words}
        if train:
            oov = marks.score(~gold.corpus.forms.occurs_in(train.forms))
            counts["oov_words"], figures["oov_accuracy"] = oov.words, oov.accuracy
        is_copy = golds[layer].digest == predictions[layer].digest
        figures = dict.fromkeys(figures, np.nan) if is_copy else figures
        rows.append({"file": name, "layer": layer, **counts, **figures, "note": IDENTICAL if is_copy else ""})
    return pd.DataFrame(rows)


def _layers(corpus: Corpus) -> dict[str, Column]:
    layers = {layer: corpus[layer] for layer in ("upos", "xpos", "feats", "lemma") if layer in corpus}
    for pos in ("upos", "xpos"):
        if pos in corpus and "feats" in corpus:
            layers[f"{pos}+feats"] = corpus[pos].zip(corpus["feats"], joint_tag)
    return layers
