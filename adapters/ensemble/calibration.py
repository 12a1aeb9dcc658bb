"""Any system, with a confidence for each answer that is calibrated on development data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.adapters.composite import Ensemble, with_members
from evalkit.adapters.ensemble.development import DevelopmentSplit
from evalkit.adapters.ensemble.stacker import Familiarity, StackerInput
from evalkit.contract import TASKS, Adapter, Capabilities, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class CalibratedModel(Model):
    """A model's key, with the weights that turn its probabilities into a confidence."""

    system: str
    task: Task
    familiarity: Familiarity
    weights: Array

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        candidates = StackerInput.of([trainer.predict_nbest(self.system, self.task, text)], text, self.familiarity)
        return candidates.nbest(self.weights, keep_first=True)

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
        key, split = trainer.fit(self.of, task, corpus), DevelopmentSplit.of(corpus, [self.of], trainer.seed)
        twin, gold = split.score(self.of, task, trainer).key, split.development.get(task.layer)
        nbest = trainer.predict_nbest(twin, task, split.development)
        candidates = StackerInput.of([nbest], split.development, Familiarity.of(split.train, task.layer))
        weights = candidates.fit(candidates.gold_indices(gold), np.flatnonzero(gold.annotated))
        return CalibratedModel(key, task, Familiarity.of(corpus, task.layer), weights)

    def for_task(self, task: Task) -> Adapter:
        return self.of if self.of.capabilities.is_calibrated else self

    def members(self) -> Sequence[Adapter]:
        return (self.of,)

    def effort(self, task: Task, words: int) -> float:
        """A network needs no twin: it has held out development data already."""
        return sum(one.effort(task, words) for one in with_members(self.of) if not one.needs().development)
