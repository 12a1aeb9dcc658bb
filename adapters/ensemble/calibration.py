"""Any system, with a confidence for each answer that is calibrated on development data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.adapters.ensemble.development import held_out, layers_of
from evalkit.adapters.ensemble.stacker import Familiarity, StackerInput
from evalkit.contract import LAYER, TASKS, Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class CalibratedModel(Model):
    system: str
    task: Task
    familiarity: Familiarity
    weights: Array

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        ballot = StackerInput.of([trainer.guess(self.system, self.task, text)], text, self.familiarity)
        return ballot.guesses(self.weights, keep_first=True)

    def parts(self) -> Sequence[str]:
        return (self.system,)


@dataclass(frozen=True)
class Calibrated(Adapter):
    """A twin that is trained without the development data shows how far the system's probabilities can be trusted."""

    name = "calibrated"
    tasks = TASKS
    uses_development = True
    is_calibrated = True

    of: Adapter

    @classmethod
    def model_type(cls) -> type[Model]:
        return CalibratedModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        key, (part, development) = trainer.fit(self.of, task, corpus), held_out([self.of], corpus, trainer.seed)
        guesses = trainer.guess(trainer.fit(self.of, task, part), task, development)
        ballot, gold = (
            StackerInput.of([guesses], development, Familiarity.of(part, LAYER[task])),
            development.get(LAYER[task]),
        )
        weights = ballot.fit(ballot.places_of(gold), np.flatnonzero(gold.annotated))
        return CalibratedModel(key, task, Familiarity.of(corpus, LAYER[task]), weights)

    def for_task(self, task: Task) -> Adapter:
        return self.of if self.of.is_calibrated else self

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return layers_of([self.of], task, available)

    def answers_by_category(self) -> bool:
        return True

    def members(self) -> Sequence[Adapter]:
        return (self.of,)

    def effort(self, task: Task, words: int) -> float:
        return sum(one.effort(task, words) for one in self.of.with_members() if not one.development_split())
