"""Successive halving: systems train on ever more of the data, while they keep up and time is left."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import zip_longest

import numpy as np

from evalkit.adapters.development import accuracy_of, held_out
from evalkit.contract import Adapter, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.errors import InputError
from evalkit.corpora.splits import sample

_FIRST_HEAT, _GROWTH = 6000, 4  # words
_BEHIND = 1.25  # a system with so many times the best one's errors is dropped, if chance cannot explain that
_SURVIVORS = 4
_NETWORK_SHARE, _LEAST_SCHEDULE = 0.6, 0.15
"""Networks get this share of a budget, if it buys so much of their usual training."""


@dataclass(eq=False)
class Entrant:
    system: Adapter
    task: Task
    tested: str = ""
    """The key of its latest model that has not seen the development data."""
    final: str = ""
    """The key of the model to use."""
    words: int = 0
    seconds: float = 0.0
    accuracy: float = 0.0
    speed: float = np.inf

    @property
    def name(self) -> str:
        """With the simple options that differ from the defaults."""
        options = ((field, getattr(self.system, field.name)) for field in fields(self.system))
        changed = [f"{f.name}={v}" for f, v in options if isinstance(f.default, int | float | str) and v != f.default]
        return self.system.name + f"({', '.join(changed)})" * bool(changed)


class Race:
    def __init__(
        self, corpus: Corpus, tasks: Sequence[Task], systems: Sequence[Adapter], budget: float, least_speed: float,
        trainer: Trainer,
    ) -> None:  # fmt: skip
        self.corpus, self.tasks, self.trainer, self.log = corpus, tasks, trainer, list[str]()
        self._budget = budget
        self._deadline = time.monotonic() + self._budget
        self.least_speed = least_speed * min(len(tasks), 2)  # a tagger and a lemmatizer share the time
        self._networks, self._racers = list[Adapter](), list[Adapter]()
        for system in systems:
            if not system.is_network:
                self._racers.append(system)
            elif _NETWORK_SHARE * self._budget >= self._least_seconds(system):
                self._networks.append(system)
            elif (message := f"{system.name} is not tried: the budget is too small for a network.") not in self.log:
                self.say(message)
        if not all(any(system.can(task) for system in self._racers) for task in tasks):
            self._networks = [system for system in systems if system.is_network]
        self.part, self.development = held_out(self._networks, corpus, trainer.seed)

    def say(self, message: str) -> None:
        self.log.append(message)
        self.trainer.progress(message)

    def run(self) -> list[Entrant]:
        origin = "the data named for it" if self.corpus.development else "held out from the training part"
        self.say(f"Choosing on {len(self.development):,} development words, {origin}.")
        end = self._deadline - (_NETWORK_SHARE if self._networks else 0.1) * min(self._budget, 1e9)
        field = [Entrant(system, task) for system in self._racers for task in self.tasks if system.can(task)]
        heats = max(int(np.log(len(self.part) / _FIRST_HEAT) / np.log(_GROWTH)), 0)
        for heat in range(heats, -1, -1):
            field = self._heat(field, sample(self.part, len(self.part) // _GROWTH**heat, self.trainer.seed), end)
        for entrant in sorted(field, key=lambda entrant: -entrant.accuracy):
            if time.monotonic() + entrant.seconds * len(self.corpus) / entrant.words < end:
                entrant.final = self.trainer.fit(entrant.system, entrant.task, self.corpus)
        for place, network in enumerate(self._networks):
            if place and self._deadline - time.monotonic() < self._least_seconds(network):
                self.say(f"{Entrant(network, self.tasks[0]).name} is not tried: the budget is spent.")
            else:
                field += self._train_network(network)
        for task in set(self.tasks) - {entrant.task for entrant in field}:
            raise InputError(" ".join([f"no system could be trained for {task}.", *self.log]))
        return field

    def _least_seconds(self, network: Adapter) -> float:
        return _LEAST_SCHEDULE * network.effort("pos", len(self.corpus)) + 10

    def _heat(self, field: list[Entrant], data: Corpus, end: float) -> list[Entrant]:
        """Those with no time to train again stay in with the model that they have."""
        for entrant in self._in_turn(field, len(data)):
            expected = entrant.system.effort(entrant.task, len(data))
            if entrant.tested:
                expected = 1.2 * entrant.seconds * len(data) / entrant.words
            is_needed = not any(other.tested for other in field if other.task == entrant.task)
            if is_needed or time.monotonic() + expected < end:
                self._try(entrant, data)
        survivors = []
        for task in self.tasks:
            ranked = sorted((e for e in field if e.task == task), key=lambda e: (not e.tested, -e.accuracy))
            quick = [e for e in ranked if e.tested and e.speed >= self.least_speed]
            quick = quick or sorted((e for e in ranked if e.tested), key=lambda e: -e.speed)[:1]
            kept = [e for e in quick if not self._is_behind(e, quick[0])][:_SURVIVORS]
            results = [self._result(e, "" if e in kept else "dropped" if e in quick else "too slow") for e in ranked]
            if results:
                self.say(f"{task} from {len(data):,} words: {'; '.join(results)}.")
            survivors += kept
        return survivors

    def _in_turn(self, field: list[Entrant], words: int) -> list[Entrant]:
        """The tasks take turns, each with its leaders first. The very first is the cheapest, to have a model."""
        queues = []
        for task in self.tasks:
            own = sorted((entrant for entrant in field if entrant.task == task), key=lambda entrant: -entrant.accuracy)
            if own and not own[0].tested:
                own.insert(0, own.pop(int(np.argmin([entrant.system.effort(task, words) for entrant in own]))))
            queues.append(own)
        return [entrant for turn in zip_longest(*queues) for entrant in turn if entrant]

    def _is_behind(self, entrant: Entrant, best: Entrant) -> bool:
        errors, least = ((100 - one.accuracy) * len(self.development) / 100 for one in (entrant, best))
        return errors > max(_BEHIND * least, least + 2 * least**0.5)

    def _result(self, entrant: Entrant, verdict: str) -> str:
        if not entrant.tested:
            return f"{entrant.name} not trained"
        speed = f" at {entrant.speed:,.0f} words/s" * bool(self.least_speed)
        return f"{entrant.name} {entrant.accuracy:.2f}{speed}" + f", {verdict}" * bool(verdict)

    def _try(self, entrant: Entrant, data: Corpus) -> None:
        trainer, task = self.trainer, entrant.task
        try:
            key = trainer.fit(entrant.system, task, replace(data, development=self.development))
            entrant.accuracy = accuracy_of(trainer.predict(key, task, self.development), self.development, task)
        except Exception as error:  # it may be a plug-in
            self.say(f"{entrant.name} failed on {task}: {type(error).__name__}: {error}")
            return
        entrant.tested, entrant.final, entrant.words, entrant.seconds = (
            key,
            key,
            len(data),
            trainer.seconds_to_train(key),
        )
        if self.least_speed:  # on words that are mostly new to it
            text = sample(self.corpus, _FIRST_HEAT, trainer.seed + 1)
            entrant.speed = trainer.tagging_speed(key, Corpus.join([self.development.only(), text.only()]))

    def _train_network(self, network: Adapter) -> list[Entrant]:
        entrants = [Entrant(network, task) for task in self.tasks if network.can(task)]
        if not entrants:
            return []
        network.model_type()  # importing torch takes a part of the budget
        if self.least_speed:
            trial = replace(entrants[0], system=network.within(1) or network)
            self._try(trial, sample(self.part, _FIRST_HEAT, self.trainer.seed))
            if trial.speed * min(len(self.tasks), 2) < self.least_speed:
                self.say(f"{self._result(trial, 'too slow')}, in a short trial.")
                return []
        if np.isfinite(self._budget):
            finishing = 3 + len(self.corpus) / 40_000  # its last test, saving it, and the blend
            network = network.within(max(self._deadline - time.monotonic() - finishing, 1)) or network
        for entrant in entrants:
            self._try(trained := replace(entrant, system=network), self.part)
            if trained.tested:
                vars(entrant).update(vars(trained), system=entrant.system)
                entrant.final = self.trainer.fit(network, entrant.task, self.corpus)
                self.say(f"{entrant.task} from {len(self.part):,} words: {self._result(entrant, '')}.")
        return [entrant for entrant in entrants if entrant.tested]
