"""The meta-learner that Gleim et al. wish for: it races systems on development data, and combines the best."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from evalkit.adapters.composite import Ensemble, layers_of, with_members
from evalkit.adapters.configuration import paths_in
from evalkit.adapters.crf import Crf
from evalkit.adapters.ensemble.auto.blend import Blend, best_blend
from evalkit.adapters.ensemble.auto.race import Race
from evalkit.adapters.ensemble.domain import Domain
from evalkit.adapters.lat import Lat
from evalkit.adapters.lemmagen import LemmaGen
from evalkit.adapters.maxent import Maxent
from evalkit.adapters.networks import LemmaTag
from evalkit.adapters.perceptron import Perceptron
from evalkit.adapters.tnt import TnT
from evalkit.contract import EXPLANATION, Adapter, Capabilities, Details, Model, Needs, Task, Trainer, require
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.resources import UsesVectors
from evalkit.support.devices import has_torch
from evalkit.support.paths import without_folders

_TIME = re.compile(r"(\d+\.?\d*)\s*(s|m|min|h|)", re.IGNORECASE)
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(frozen=True)
class AutoModel(Model):
    """For each task, the systems that won and their weights; and the log of the race."""

    blends: dict[Task, Blend]
    log: list[str]

    @property
    def domain(self) -> Domain | None:
        """That of the data that it was calibrated on."""
        return next(iter(self.blends.values())).domain

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, NBest]:
        return {task: blend.predict(task, text, trainer) for task, blend in self.blends.items()}

    def parts(self) -> Sequence[str]:
        return list(dict.fromkeys(key for blend in self.blends.values() for key in blend.keys))

    def details(self) -> Details:
        return Details(log=self.log)

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / EXPLANATION).write_text("\n".join([*self.log, ""]), encoding="utf-8")


@dataclass(frozen=True)
class Auto(UsesVectors, Ensemble):
    """Finds the best model for a budget: races systems and settings, and combines the best."""

    name = "auto"
    tasks = ("pos", "joint", "lemma")
    works_to_a_budget = True
    capabilities = Capabilities(multitask=True, uses_development=True, is_calibrated=True)

    budget: float | str = 0
    """For all tasks together: seconds, or a time like "10m". 0 is as long as the systems need."""
    least_speed: float = 0
    """Words a second."""
    of: tuple[Adapter, ...] = ()
    """The systems to try. By default the built-in choice, with the run's other systems."""
    learn: tuple[Task, ...] = ()
    """Its tasks; by default the run's."""

    def __post_init__(self) -> None:
        require(bool(_TIME.fullmatch(str(self.budget))), 'budget must be a time like "90s", "10m" or "2h"')
        require(self.least_speed >= 0, "least_speed cannot be negative")

    @property
    def seconds(self) -> float:
        """The budget; infinite if there is none."""
        amount, unit = _TIME.findall(str(self.budget))[0]
        return float(amount) * _SECONDS[unit.lower()] or inf

    def needs(self) -> Needs:
        return replace(super().needs(), most_seconds=self.seconds)

    @classmethod
    def model_type(cls) -> type[Model]:
        return AutoModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        tasks = [task for task in self._tasks_in(corpus.columns) if self.can(task)]
        systems = list(self.members())
        if self.seconds < inf:  # time that is left goes to a network that errs differently
            for network in [system for system in systems if isinstance(system, LemmaTag)][:1]:
                systems.append(replace(network, characters="lstm" if network.characters == "cnn" else "cnn"))
        race = Race(corpus, tasks, systems, self.seconds, self.least_speed, trainer)
        if not has_torch():
            race.log.append("No network is tried, since PyTorch is not installed.")
        finishers = race.run()
        blends = {task: best_blend(task, finishers, race, has_budget=self.seconds < inf) for task in tasks}
        return AutoModel(blends, [without_folders(line, paths_in(self)) for line in race.log])

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        by_task = (layers_of(self._able(task), task, available) for task in self._tasks_in(available))
        return tuple(sorted({layer for layers in by_task for layer in layers}))

    def can(self, task: Task) -> bool:
        return task in self.tasks and bool(self._able(task))

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        from_run = [] if self.of else [other for other in others if all(map(_can_enter, with_members(other)))]
        # The run's own settings of a network replace the built-in ones, since two would take too long.
        replaced = {other.name for other in from_run if other.capabilities.is_network}
        systems = [*(member for member in self.members() if member.name not in replaced), *from_run]
        settled = dict.fromkeys(system.in_run(task, tasks, ()) for system in systems)
        return replace(self, learn=tuple(task for task in tasks if task in self.tasks), of=tuple(settled))

    def members(self) -> Sequence[Adapter]:
        if self.of:
            return self.of
        listed, both = self.resources_for(Lat), self.resources_for(Crf)
        others = Crf(dropout=0.25, **both), Perceptron(**both), Maxent(both_sides=True, **both)
        networks = [LemmaTag(**both)] if has_torch() else []
        return TnT(), LemmaGen(), Crf(**both), Lat(**listed), *others, *networks

    def effort(self, task: Task, words: int) -> float:
        fast = [member for member in self.members() if not member.capabilities.is_network]
        return sum(2 * member.effort(task, words) for member in fast for task in self.learn if member.can(task))

    def _tasks_in(self, layers: Collection[str]) -> list[Task]:
        return [task for task in map(Task, self.learn or self.tasks) if task.layer in layers]

    def _able(self, task: Task) -> list[Adapter]:
        return [member for member in self.members() if member.can(task)]


def _can_enter(system: Adapter) -> bool:
    """Not systems that choose or vote themselves, nor those that would make the model need an outside program."""
    return (
        not isinstance(system, Ensemble) and system.capabilities.is_trained_here and not system.capabilities.needs_trust
    )
