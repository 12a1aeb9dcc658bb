"""The best of several systems on development data: what a sweep hands to the run."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalkit.adapters.ensemble.development import accuracy_of, held_out, layers_of
from evalkit.contract import TASKS, Adapter, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest


@dataclass(frozen=True)
class ChoiceModel(Model):
    system: str
    task: Task
    setting: str

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        return trainer.guess(self.system, self.task, text)

    def parts(self) -> Sequence[str]:
        return (self.system,)

    def details(self) -> dict[str, Any]:
        return {"setting": self.setting}


@dataclass(frozen=True)
class Choice(Adapter):
    """The winner is trained again on all the data. A tie goes to the first."""

    name = "choice"
    tasks = TASKS
    uses_development = True

    of: tuple[Adapter, ...]

    @classmethod
    def model_type(cls) -> type[Model]:
        return ChoiceModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        part, development = held_out(self.of, corpus, trainer.seed)
        answers = (trainer.predict(trainer.fit(system, task, part), task, development) for system in self.of)
        place = int(np.argmax([accuracy_of(answer, development, task) for answer in answers]))
        return ChoiceModel(trainer.fit(self.of[place], task, corpus), task, self._setting(place))

    def _setting(self, place: int) -> str:
        """The options in which one of the systems differs from the others."""
        options = [system.describe() for system in self.of]
        own = options[place].items()
        return ", ".join(f"{k} = {json.dumps(v)}" for k, v in own if any(other.get(k) != v for other in options))

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        return layers_of(self.of, task, available)

    def can(self, task: Task) -> bool:
        return all(system.can(task) for system in self.of)

    def answers_by_category(self) -> bool:
        return True

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        return replace(self, of=tuple(system.in_run(task, tasks, ()) for system in self.of))

    def members(self) -> Sequence[Adapter]:
        return self.of

    def effort(self, task: Task, words: int) -> float:
        return self.of[0].effort(task, words)
