"""Any system, with a confidence for each answer that is calibrated on development data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.adapters.composite import Ensemble, with_members
from evalkit.adapters.ensemble.development import DevelopmentSplit
from evalkit.adapters.ensemble.domain import Domain
from evalkit.adapters.ensemble.stacker import Familiarity, StackerInput
from evalkit.adapters.ensemble.twin import has_sample, is_enough, misses_sample, twin_split, twin_words
from evalkit.contract import TASKS, Adapter, Capabilities, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.splits import kfold_splits, others, sentence_types
from evalkit.support.arrays import Array

_FOLDS = 5


@dataclass(frozen=True)
class CalibratedModel(Model):
    """A model's key, with the weights that turn its probabilities into a confidence."""

    system: str
    task: Task
    familiarity: Familiarity
    weights: Array
    domain: Domain | None = None
    """That of the data that it was calibrated on. Older models have none."""

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        candidates = StackerInput.of([trainer.predict_nbest(self.system, self.task, text)], text, self.familiarity)
        nbest = candidates.nbest(self.weights, keep_first=True)
        return self.domain.adjusted(nbest, self.task, text) if self.domain else nbest

    def parts(self) -> Sequence[str]:
        return (self.system,)


@dataclass(frozen=True)
class Calibrated(Ensemble):
    """A twin that is trained without the development data shows how far the system's probabilities can be trusted."""

    name = "calibrated"
    tasks = TASKS
    capabilities = Capabilities(uses_development=True, is_calibrated=True)

    of: Adapter

    @classmethod
    def model_type(cls) -> type[Model]:
        return CalibratedModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        key, split = trainer.fit(self.of, task, corpus), self._split(corpus, task.layer, trainer.seed)
        nbest = trainer.predict_nbest(trainer.fit(self.of, task, split.train), task, split.development)
        if corpus.development and is_enough(corpus.development.get(task.layer).annotated):
            return CalibratedModel(key, task, *_calibrate_by_folds(nbest, corpus.development, task.layer, trainer.seed))
        return CalibratedModel(key, task, *calibrate([nbest], split, corpus, task.layer))

    def for_task(self, task: Task) -> Adapter:
        return self.of if self.of.capabilities.is_calibrated else self

    def members(self) -> Sequence[Adapter]:
        return (self.of,)

    def effort(self, task: Task, words: int) -> float:
        return sum(one.effort(task, twin_words(words)) for one in with_members(self.of) if not one.needs().development)

    def _split(self, corpus: Corpus, layer: str, seed: int) -> DevelopmentSplit:
        """A model is its own twin if there is development data, or if it holds some out, as a network does."""
        if corpus.development or self.of.needs().development:
            split = DevelopmentSplit.of(corpus, [self.of], seed)
            if not misses_sample(split, corpus, layer):
                return split
        return twin_split(corpus, layer, seed)


def calibrate(
    nbests: Sequence[NBest], split: DevelopmentSplit, corpus: Corpus, layer: str, votes: Sequence[float] = ()
) -> tuple[Familiarity, Array, Domain]:
    """For models of `corpus`, a stacker's familiarity and weights, and the domain in which they hold. `nbests` are
    their twins' answers for the split's development data."""
    known, known_to_twin = corpus, split.train
    if has_sample(corpus, layer):  # what the sample has of a form tells more than what other corpora have
        known, known_to_twin = known.own_part(), known_to_twin.own_part()
    candidates = StackerInput.of(nbests, split.development, Familiarity.of(known_to_twin, layer), votes)
    gold = split.development.get(layer)
    weights = candidates.fit(candidates.gold_indices(gold), np.flatnonzero(gold.annotated))
    return Familiarity.of(known, layer), weights, Domain.of(corpus.development or known)


def _calibrate_by_folds(nbest: NBest, development: Corpus, layer: str, seed: int) -> tuple[Familiarity, Array, Domain]:
    """The same from the model's own answers for development data. That data shows on which forms the model goes wrong,
    so the familiarity is with it. While the weights are fitted, each word sees only the other folds."""
    familiarity, gold = Familiarity.of(development, layer), development[layer]
    candidates = StackerInput.of([nbest], development, familiarity)
    for held in kfold_splits(sentence_types(development), _FOLDS, seed):
        in_others, words = (
            Familiarity.of(development.take(others(held, development)), layer),
            development.words_of(held),
        )
        candidates.features[words] = StackerInput.of([nbest], development, in_others).features[words]
    weights = candidates.fit(candidates.gold_indices(gold), np.flatnonzero(gold.annotated))
    return familiarity, weights, Domain.of(development)
