"""Successive halving: systems train on ever more of the data, while they keep up and time is left."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from evalkit.adapters.ensemble.auto.candidate import CandidateSystem
from evalkit.adapters.ensemble.development import accuracy_of, held_out
from evalkit.contract import Adapter, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.splits import sample
from evalkit.support.errors import InputError

_FIRST_HEAT, _GROWTH = 6000, 4  # words
_BEHIND = 1.25  # a system with so many times the best one's errors is dropped, if chance cannot explain that
_SURVIVORS = 4
_DEAREST_HEAT = 1 / 3  # of the final's time; a dearer one cannot save what it costs
_SHRINK, _LEAST_FINAL = 0.75, 0.5  # on a smaller share of the data, a good system loses to a cheap one on all of it
_NETWORK_SHARE, _LEAST_SCHEDULE = 0.6, 0.15
"""Networks get this share of a budget, if it buys so much of their usual training."""


class Race:
    def __init__(
        self, corpus: Corpus, tasks: Sequence[Task], systems: Sequence[Adapter], budget: float, least_speed: float,
        trainer: Trainer,
    ) -> None:  # fmt: skip
        self.corpus, self.tasks, self.trainer, self.log = corpus, tasks, trainer, list[str]()
        self._budget = budget
        self._deadline = time.monotonic() + budget - len(corpus) / 150_000  # for reading the corpus, and saving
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

    def run(self) -> list[CandidateSystem]:
        origin = "the data named for it" if self.corpus.development else "held out from the training part"
        self.say(f"Choosing on {len(self.development):,} development words, {origin}.")
        end = self._deadline - (_NETWORK_SHARE if self._networks else 0.03) * min(self._budget, 1e9)
        field = [CandidateSystem(system, task) for system in self._racers for task in self.tasks if system.can(task)]
        if np.isfinite(self._budget):
            self._secure(field, end)
        for heat in range(int(np.log(len(self.part) / _FIRST_HEAT) / np.log(_GROWTH)), 0, -1):
            for task in self.tasks:
                field = self._heat(field, task, len(self.part) // _GROWTH**heat, end)
        field = self._final(field, end)
        for candidate in self._in_turn(field):
            if time.monotonic() + candidate.seconds_for(len(self.corpus)) < end:
                candidate.final = self.trainer.fit(candidate.system, candidate.task, self.corpus)
        for place, network in enumerate(self._networks):
            if place and self._deadline - time.monotonic() < self._least_seconds(network):
                self.say(f"{CandidateSystem(network, self.tasks[0]).name} is not tried: the budget is spent.")
            else:
                field += self._train_network(network)
        for task in set(self.tasks) - {candidate.task for candidate in field}:
            raise InputError(" ".join([f"no system could be trained for {task}.", *self.log]))
        return field

    def _least_seconds(self, network: Adapter) -> float:
        return _LEAST_SCHEDULE * network.effort("pos", len(self.corpus)) + 10

    def _secure(self, field: list[CandidateSystem], end: float) -> None:
        """Train the cheapest system of each task, to have a model whatever comes."""
        for place, task in enumerate(self.tasks):
            own_end = time.monotonic() + (end - time.monotonic()) / (len(self.tasks) - place)
            for candidate in sorted((e for e in field if e.task == task), key=lambda e: e.seconds_for(len(self.part))):
                self._try(candidate, self._affordable(candidate, _FIRST_HEAT, own_end) or _FIRST_HEAT)
                if candidate.tested:
                    break

    def _heat(self, field: list[CandidateSystem], task: Task, words: int, end: float) -> list[CandidateSystem]:
        """It is held only if it leaves the time for each task's favourite to train on all the data."""
        unfinished = [candidate for candidate in self._in_turn(field) if candidate.words < words]
        rivals, favourites = [e for e in unfinished if e.task == task], {e.task: e for e in unfinished[::-1]}
        cost, final = (sum(candidate.seconds_for(size) for candidate in rivals) for size in (words, len(self.part)))
        owed = sum(candidate.seconds_for(len(self.part)) for candidate in favourites.values())
        if len(rivals) < 2 or cost > _DEAREST_HEAT * final or time.monotonic() + cost + owed > end:
            return field
        text = sample(self.development, words // 2, self.trainer.seed)  # some systems tag slower than they train
        for candidate in rivals:
            self._try(candidate, words, text)
        kept = self._keep(rivals, len(text))
        return [candidate for candidate in field if candidate in kept or candidate not in rivals]

    def _final(self, field: list[CandidateSystem], end: float) -> list[CandidateSystem]:
        for candidate in self._in_turn(field):
            least = max(int(_LEAST_FINAL * len(self.part)), candidate.words + 1)
            if words := self._affordable(candidate, least, end):
                self._try(candidate, words)
        by_task = ([candidate for candidate in field if candidate.task == task] for task in self.tasks)
        return [candidate for rivals in by_task if rivals for candidate in self._keep(rivals, len(self.development))]

    def _affordable(self, candidate: CandidateSystem, least: int, end: float) -> int:
        """The most words that it can train on and be tested in time, or 0."""
        words, left = len(self.part), end - time.monotonic() - len(self.development) / candidate.speed
        while words >= least and candidate.seconds_for(words) > left:
            words = int(words * _SHRINK)
        return words if words >= least else 0

    def _in_turn(self, field: list[CandidateSystem]) -> list[CandidateSystem]:
        """The tasks take turns, each with its leaders first. Until there are results, the order given counts."""
        ranked = sorted(field, key=lambda candidate: -candidate.accuracy)
        queues = ([candidate for candidate in ranked if candidate.task == task] for task in self.tasks)
        return [candidate for turn in zip_longest(*queues) for candidate in turn if candidate]

    def _keep(self, rivals: list[CandidateSystem], test_words: int) -> list[CandidateSystem]:
        ranked = sorted(rivals, key=lambda e: (not e.tested, -e.accuracy))
        quick = [e for e in ranked if e.tested and e.speed >= self.least_speed]
        quick = quick or sorted((e for e in ranked if e.tested), key=lambda e: -e.speed)[:1]
        kept = [e for e in quick if not _is_behind(e, quick[0], test_words)][:_SURVIVORS]
        words = max(candidate.words for candidate in rivals)
        results = [self._result(e, words, "" if e in kept else "dropped" if e in quick else "too slow") for e in ranked]
        self.say(f"{rivals[0].task} from {words:,} words: {'; '.join(results)}.")
        return kept

    def _result(self, candidate: CandidateSystem, words: int, verdict: str = "") -> str:
        if not candidate.tested:
            return f"{candidate.name} not trained"
        fewer = f" from {candidate.words:,} words" * (candidate.words < words)
        speed = f" at {candidate.speed:,.0f} words/s" * bool(self.least_speed)
        return f"{candidate.name} {candidate.accuracy:.2f}{fewer}{speed}" + f", {verdict}" * bool(verdict)

    def _try(self, candidate: CandidateSystem, words: int, text: Corpus | None = None) -> None:
        """Train it on a sample of so many words, and test it on the development data or a part of that."""
        trainer, task, text = self.trainer, candidate.task, text or self.development
        data = replace(sample(self.part, words, trainer.seed), development=self.development)
        try:
            key = trainer.fit(candidate.system, task, data)
            candidate.accuracy = accuracy_of(trainer.predict(key, task, text), text, task)
        except Exception as error:  # it may be a plug-in
            self.say(f"{candidate.name} failed on {task}: {type(error).__name__}: {error}")
            return
        candidate.tested = candidate.final = key
        candidate.words, candidate.seconds = len(data), trainer.seconds_to_train(key)
        if self.least_speed:  # a few words would mostly time its start
            text = Corpus.join([text.only(), sample(self.corpus, _FIRST_HEAT, trainer.seed + 1).only()])
        candidate.speed = trainer.tagging_speed(key, text)

    def _train_network(self, network: Adapter) -> list[CandidateSystem]:
        candidates = [CandidateSystem(network, task) for task in self.tasks if network.can(task)]
        if not candidates:
            return []
        network.model_type()  # importing torch takes a part of the budget
        if self.least_speed:
            trial = replace(candidates[0], system=network.within(1) or network)
            self._try(trial, _FIRST_HEAT)
            if trial.speed * min(len(self.tasks), 2) < self.least_speed:
                self.say(f"{self._result(trial, 0, 'too slow')}, in a short trial.")
                return []
        if np.isfinite(self._budget):
            finishing = 3 + len(self.corpus) / 50_000  # its last test, saving it, and the blend
            network = network.within(max(self._deadline - time.monotonic() - finishing, 1)) or network
        for candidate in candidates:
            self._try(trained := replace(candidate, system=network), len(self.part))
            if trained.tested:
                vars(candidate).update(vars(trained), system=candidate.system)
                candidate.final = self.trainer.fit(network, candidate.task, self.corpus)
                self.say(f"{candidate.task} from {len(self.part):,} words: {self._result(candidate, 0)}.")
        return [candidate for candidate in candidates if candidate.tested]


def _is_behind(candidate: CandidateSystem, best: CandidateSystem, test_words: int) -> bool:
    errors, least = ((100 - one.accuracy) * test_words / 100 for one in (candidate, best))
    return errors > max(_BEHIND * least, least + 2 * least**0.5)
