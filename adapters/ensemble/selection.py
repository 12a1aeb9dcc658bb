"""The best of several systems on development data: what a sweep hands to the run."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from evalkit.adapters.composite import Ensemble
from evalkit.adapters.configuration import describe, paths_in
from evalkit.adapters.ensemble.development import DevelopmentSplit
from evalkit.adapters.ensemble.pipeline import Pipeline
from evalkit.contract import TASKS, Adapter, Capabilities, Details, Model, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.support.paths import without_folders


@dataclass(frozen=True)
class ChoiceModel(Model):
    """The key of the winner's model, and the options that set it apart."""

    system: str
    task: Task
    setting: str

    def predict(self, text: Corpus, trainer: Trainer) -> NBest:
        return trainer.predict_nbest(self.system, self.task, text)

    def parts(self) -> Sequence[str]:
        return (self.system,)

    def details(self) -> Details:
        return Details(setting=self.setting)


@dataclass(frozen=True)
class Choice(Ensemble):
    """The best of several settings, chosen on development data.

    The winner is trained again on all the data. A tie goes to the first."""

    name = "choice"
    tasks = TASKS
    capabilities = Capabilities(uses_development=True)

    of: tuple[Adapter, ...]

    @classmethod
    def model_type(cls) -> type[Model]:
        return ChoiceModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        split = DevelopmentSplit.of(corpus, self.of, trainer.seed)
        best = max(self.of, key=lambda system: split.score(system, task, trainer).accuracy)
        return ChoiceModel(trainer.fit(best, task, corpus), task, self._setting(best))

    def can(self, task: Task) -> bool:
        return all(system.can(task) for system in self.of)

    def members(self) -> Sequence[Adapter]:
        return self.of

    def effort(self, task: Task, words: int) -> float:
        return self.of[0].effort(task, words)

    def _setting(self, best: Adapter) -> str:
        """The options in which one of the systems differs from the others."""
        chosen, *rivals = (describe(one.tagger if isinstance(one, Pipeline) else one) for one in (best, *self.of))
        differing = {name: value for name, value in chosen.items() if any(rival.get(name) != value for rival in rivals)}
        setting = ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in differing.items())
        return without_folders(setting, paths_in(self))
