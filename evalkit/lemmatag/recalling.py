"""What a network's training data must have been, for an older model that does not keep its analyses."""

from collections.abc import Sequence

import numpy as np

from evalkit.contract import Task, Trainer
from evalkit.corpora.corpus import Column, Corpus
from evalkit.lemmatag.model import TrainedNetwork
from evalkit.lemmatag.vocabulary import word_keys


def recalled_words(network: TrainedNetwork, forms: Sequence[str], trainer: Trainer) -> Corpus:
    """The training forms, each as often as the network counted it with each lemma, and with the tag that the network
    gives it. Where nothing was counted, a form occurs just often enough to keep its embedding."""
    text, settings = Corpus.of([forms]), network.settings
    answers = network.predict(text, trainer)
    columns = {layer: answers[Task(layer)].answer for layer in network.details().layers}
    table = network.vocabulary.words
    counts = np.where(table.rows(word_keys(text.forms.vocabulary, settings)) < table.size, settings.least_count, 1)
    words, lemmas = np.arange(len(text)).repeat(counts), {}
    if attested := network.extractor.attested:
        candidates = attested.candidates(text.forms.vocabulary)
        seen = attested.nbest(text.forms, candidates, candidates.exact, None)
        counts = seen.probabilities.astype(np.int64)
        counts[:, 0] = counts[:, 0].clip(min=1)
        cells = np.arange(counts.size).repeat(counts.ravel())
        words, lemmas = cells // counts.shape[1], {"lemma": seen.values.take(cells)}
    taken: dict[str, Column] = {name: column.take(words) for name, column in {"form": text.forms, **columns}.items()}
    return Corpus(taken | lemmas, np.array([0, len(words)]))
