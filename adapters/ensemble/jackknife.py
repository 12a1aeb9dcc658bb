"""Stacking: one system learns from what another predicts."""

import numpy as np

from evalkit.contract import Adapter, Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.splits import kfold_splits, others, sentence_types


def jackknife(adapter: Adapter, task: Task, corpus: Corpus, folds: int, trainer: Trainer) -> Column:
    """Predictions for the training data, each from a model that did not see that sentence."""
    words, predictions = [], []
    for held in kfold_splits(sentence_types(corpus), folds, trainer.seed):
        if len(held):
            rest = corpus.take(others(held, corpus))
            if not rest or task.layer not in rest:  # one sentence has all the annotation: nothing can be held out
                rest = corpus
            predictions.append(trainer.predict(trainer.fit(adapter, task, rest), task, corpus.take(held)))
            words.append(corpus.words_of(held))
    return Column.join(predictions).take(np.argsort(np.concatenate(words)))
