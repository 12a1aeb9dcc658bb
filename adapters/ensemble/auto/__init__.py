"""The meta-learner that Gleim et al. wish for: it races systems on development data, and combines the best."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from evalkit.adapters.crf import Crf
from evalkit.adapters.ensemble.auto.blend import Blend, blend
from evalkit.adapters.ensemble.auto.race import Race
from evalkit.adapters.ensemble.development import layers_of
from evalkit.adapters.lat import Lat
from evalkit.adapters.lemmagen import LemmaGen
from evalkit.adapters.maxent import Maxent
from evalkit.adapters.networks import LemmaTag
from evalkit.adapters.perceptron import Perceptron
from evalkit.adapters.tnt import TnT
from evalkit.contract import EXPLANATION, Adapter, Model, Task, Trainer, require
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.nbest import NBest
from evalkit.resources import UsesVectors

_TIME = re.compile(r"(\d+\.?\d*)\s*(s|m|min|h|)", re.IGNORECASE)
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


@dataclass(frozen=True)
class AutoModel(Model):
    blends: dict[Task, Blend]
    log: list[str]

    def predict(self, text: Corpus, trainer: Trainer) -> Mapping[Task, NBest]:
        return {task: own.guesses(task, text, trainer) for task, own in self.blends.items()}

    def parts(self) -> Sequence[str]:
        return list(dict.fromkeys(key for own in self.blends.values() for key in own.keys))

    def details(self) -> dict[str, Any]:
        return {"log": self.log}

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / EXPLANATION).write_text("\n".join([*self.log, ""]), encoding="utf-8")


@dataclass(frozen=True)
class Auto(UsesVectors):
    """Finds the best model for a budget: races systems and settings, and combines the best."""

    name = "auto"
    tasks = ("pos", "joint", "lemma")
    multitask = True
    uses_development = True
    works_to_a_budget = True
    is_calibrated = True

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

    def most_seconds(self) -> float:
        amount, unit = _TIME.findall(str(self.budget))[0]
        return float(amount) * _SECONDS[unit.lower()] or super().most_seconds()

    @classmethod
    def model_type(cls) -> type[Model]:
        return AutoModel

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        tasks = [own for own in self.learn or self.tasks if own in corpus and self.can(own)]
        systems = list(self.members())
        if np.isfinite(self.most_seconds()):  # time that is left goes to a network that errs differently
            networks = [system for system in systems if isinstance(system, LemmaTag) and system.characters == "lstm"]
            systems += [replace(network, characters="cnn", character_hidden=128) for network in networks[:1]]
        race = Race(corpus, tasks, systems, self.most_seconds(), self.least_speed, trainer)
        finishers = race.run()
        return AutoModel({own: blend(own, finishers, race) for own in tasks}, race.log)

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        tasks = [own for own in self.learn or self.tasks if own in available]
        return tuple(sorted({layer for own in tasks for layer in layers_of(self._able(own), own, available)}))

    def can(self, task: Task) -> bool:
        return task in self.tasks and bool(self._able(task))

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence[Adapter]) -> Adapter:
        learn = tuple(own for own in tasks if own in self.tasks)
        given = [other for other in others if all(map(_can_enter, other.with_members()))] * (not self.of)
        # The run's own settings of a network replace the built-in ones, since two would take too long.
        kept = [own for own in self.members() if not (own.is_network and any(own.name == o.name for o in given))]
        return replace(self, learn=learn, of=tuple(dict.fromkeys(o.in_run(task, tasks, ()) for o in [*kept, *given])))

    def members(self) -> Sequence[Adapter]:
        if self.of:
            return self.of
        lexicons: dict[str, Any] = {"lexicons": self.lexicons, "dropped": self.dropped}
        listed: dict[str, Any] = lexicons | {"spelling": self.spelling if self.lexicons else ()}
        both: dict[str, Any] = lexicons | {"vectors": self.vectors, "spelling": self.spelling}
        others = Crf(dropout=0.25, **both), Perceptron(**both), Maxent(both_sides=True, **both)
        return TnT(), LemmaGen(), Crf(**both), Lat(**listed), *others, LemmaTag(**both)

    def without_each_resource(self) -> Iterator[tuple[str, Adapter]]:
        return iter(())  # the systems that it is made of show their gains

    def effort(self, task: Task, words: int) -> float:
        racers = [member for member in self.members() if not member.is_network]
        return sum(2 * one.effort(own, words) for one in racers for own in self.learn if one.can(own))

    def _able(self, task: Task) -> list[Adapter]:
        return [member for member in self.members() if member.can(task)]


def _can_enter(system: Adapter) -> bool:
    """Not systems that choose or vote themselves, nor those that would make the model need an outside program."""
    chooses = system.is_vote or (system.uses_development and not system.is_network)
    return system.is_trained_here and not system.needs_trust and not chooses
