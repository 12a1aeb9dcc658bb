"""Successive halving: systems train on ever more of the data, while they keep up and time is left."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from evalkit.adapters.configuration import option_names
from evalkit.adapters.ensemble.auto.candidate import CandidateSystem
from evalkit.adapters.ensemble.development import DevelopmentSplit
from evalkit.adapters.self_training import SelfTrained
from evalkit.contract import Adapter, Task, Trainer
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.splits import sample
from evalkit.support.errors import InputError

_FIRST_ROUND, _GROWTH = 6000, 4  # words
_BEHIND = 1.25  # a system with so many times the best one's errors is dropped, if chance cannot explain that
_SURVIVORS = 4
_DEAREST_ROUND = 1 / 3  # of the final's time; a dearer one cannot save what it costs
_SHRINK, _LEAST_FINAL = 0.75, 0.5  # on a smaller share of the data, a good system loses to a cheap one on all of it
_NETWORK_SHARE, _LEAST_SCHEDULE = 0.6, 0.15
"""Networks get this share of a budget, if it buys so much of their usual training."""


class Race:
    """One search for the best systems, within a budget of seconds that may be infinite."""

    def __init__(
        self, corpus: Corpus, tasks: Sequence[Task], systems: Sequence[Adapter], budget: float, least_speed: float,
        trainer: Trainer,
    ) -> None:  # fmt: skip
        self.corpus, self.tasks, self.trainer, self.log = corpus, tasks, trainer, list[str]()
        self._budget = budget
        self._deadline = time.monotonic() + budget - len(corpus) / 150_000  # for reading the corpus, and saving
        self.least_speed = least_speed * min(len(tasks), 2)  # a tagger and a lemmatizer share the time
        self._networks, self._fast = list[Adapter](), list[Adapter]()
        for system in systems:
            if not system.capabilities.is_network:
                self._fast.append(system)
            elif _NETWORK_SHARE * self._budget >= self._least_seconds(system):
                self._networks.append(system)
            elif (message := f"{system.name} is not tried: the budget is too small for a network.") not in self.log:
                self.say(message)
        if not all(any(system.can(task) for system in self._fast) for task in tasks):
            self._networks = [system for system in systems if system.capabilities.is_network]
        self.split = DevelopmentSplit.of(corpus, self._networks, trainer.seed)

    def say(self, message: str) -> None:
        """Add a line to the log, and show it as progress."""
        self.log.append(message)
        self.trainer.progress(message)

    def run(self) -> list[CandidateSystem]:
        """Hold the rounds, train the networks, and return the systems that finished, for all tasks."""
        origin = "the data named for it" if self.corpus.development else "held out from the training part"
        self.say(f"Choosing on {len(self.split.development):,} development words, {origin}.")
        end = self._deadline - (_NETWORK_SHARE if self._networks else 0.03) * min(self._budget, 1e9)
        remaining = [CandidateSystem(system, task) for system in self._fast for task in self.tasks if system.can(task)]
        if np.isfinite(self._budget):
            self._train_cheapest(remaining, end)
        for number in range(int(np.log(len(self.split.train) / _FIRST_ROUND) / np.log(_GROWTH)), 0, -1):
            for task in self.tasks:
                remaining = self._round(remaining, task, len(self.split.train) // _GROWTH**number, end)
        remaining = self._final(remaining, end)
        for candidate in self._in_turn(remaining):
            if time.monotonic() + candidate.seconds_for(len(self.corpus)) < end:
                candidate.final = self.trainer.fit(candidate.system, candidate.task, self.corpus)
        for index, network in enumerate(self._networks):
            if index and self._deadline - time.monotonic() < self._least_seconds(network):
                self.say(f"{CandidateSystem(network, self.tasks[0]).name} is not tried: the budget is spent.")
            else:
                remaining += self._train_network(network)
        for task in set(self.tasks) - {candidate.task for candidate in remaining}:
            raise InputError(" ".join([f"no system could be trained for {task}.", *self.log]))
        return remaining

    def _least_seconds(self, network: Adapter) -> float:
        return _LEAST_SCHEDULE * network.effort(Task.POS, len(self.corpus)) + 10

    def _train_cheapest(self, remaining: list[CandidateSystem], end: float) -> None:
        """Train the cheapest system of each task, to have a model whatever comes."""
        for index, task in enumerate(self.tasks):
            task_end = time.monotonic() + (end - time.monotonic()) / (len(self.tasks) - index)
            for candidate in sorted(
                (e for e in remaining if e.task == task), key=lambda e: e.seconds_for(len(self.split.train))
            ):
                self._try(candidate, self._affordable(candidate, _FIRST_ROUND, task_end) or _FIRST_ROUND)
                if candidate.tested:
                    break

    def _round(self, remaining: list[CandidateSystem], task: Task, words: int, end: float) -> list[CandidateSystem]:
        """It is held only if it leaves the time for each task's favourite to train on all the data."""
        unfinished = [candidate for candidate in self._in_turn(remaining) if candidate.words < words]
        rivals, favourites = [e for e in unfinished if e.task == task], {e.task: e for e in unfinished[::-1]}
        cost, final = (
            sum(candidate.seconds_for(size) for candidate in rivals) for size in (words, len(self.split.train))
        )
        owed = sum(candidate.seconds_for(len(self.split.train)) for candidate in favourites.values())
        if len(rivals) < 2 or cost > _DEAREST_ROUND * final or time.monotonic() + cost + owed > end:
            return remaining
        text = sample(self.split.development, words // 2, self.trainer.seed)  # some systems tag slower than they train
        for candidate in rivals:
            self._try(candidate, words, text)
        kept = self._keep(rivals, len(text))
        return [candidate for candidate in remaining if candidate in kept or candidate not in rivals]

    def _final(self, remaining: list[CandidateSystem], end: float) -> list[CandidateSystem]:
        for candidate in self._in_turn(remaining):
            least = max(int(_LEAST_FINAL * len(self.split.train)), candidate.words + 1)
            if words := self._affordable(candidate, least, end):
                self._try(candidate, words)
        by_task = ([candidate for candidate in remaining if candidate.task == task] for task in self.tasks)
        return [
            candidate for rivals in by_task if rivals for candidate in self._keep(rivals, len(self.split.development))
        ]

    def _affordable(self, candidate: CandidateSystem, least: int, end: float) -> int:
        """The most words that it can train on and be tested in time, or 0."""
        words, left = len(self.split.train), end - time.monotonic() - len(self.split.development) / candidate.speed
        while words >= least and candidate.seconds_for(words) > left:
            words = int(words * _SHRINK)
        return words if words >= least else 0

    def _in_turn(self, remaining: list[CandidateSystem]) -> list[CandidateSystem]:
        """The tasks take turns, each with its leaders first. Until there are results, the order given counts."""
        ranked = sorted(remaining, key=lambda candidate: -candidate.accuracy)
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
        fewer = f" from {candidate.words:,} words" if candidate.words < words else ""
        speed = f" at {candidate.speed:,.0f} words/s" if self.least_speed else ""
        result = f"{candidate.name} {candidate.accuracy:.2f}{fewer}{speed}"
        return f"{result}, {verdict}" if verdict else result

    def _try(self, candidate: CandidateSystem, words: int, text: Corpus | None = None) -> None:
        """Train it on a sample of so many words, and test it on the development data or a part of that."""
        trainer, text = self.trainer, text or self.split.development
        try:
            key, candidate.accuracy, candidate.words = self.split.score(
                candidate.system, candidate.task, trainer, words, text
            )
        except Exception as error:  # it may be a plug-in
            self.say(f"{candidate.name} failed on {candidate.task}: {type(error).__name__}: {error}")
            return
        candidate.tested = candidate.final = key
        candidate.seconds = trainer.seconds_to_train(key)
        if self.least_speed:  # a few words would mostly time its start
            text = Corpus.join([text.only(), sample(self.corpus, _FIRST_ROUND, trainer.seed + 1).only()])
        candidate.speed = trainer.tagging_speed(key, text)

    def _train_network(self, network: Adapter) -> list[CandidateSystem]:
        candidates = [CandidateSystem(network, task) for task in self.tasks if network.can(task)]
        if not candidates:
            return []
        network.model_type()  # importing torch takes a part of the budget
        if self.least_speed:
            trial = replace(candidates[0], system=_within(network, 1))
            self._try(trial, _FIRST_ROUND)
            if trial.speed * min(len(self.tasks), 2) < self.least_speed:
                self.say(f"{self._result(trial, 0, 'too slow')}, in a short trial.")
                return []
        if np.isfinite(self._budget):
            finishing = 3 + len(self.corpus) / 50_000  # its last test, saving it, and the blend
            network = _within(network, max(self._deadline - time.monotonic() - finishing, 1))
        for candidate in candidates:
            self._try(trained := replace(candidate, system=network), len(self.split.train))
            if trained.tested:
                vars(candidate).update(vars(trained), system=candidate.system)
                candidate.final = self.trainer.fit(network, candidate.task, self.corpus)
                self.say(f"{candidate.task} from {len(self.split.train):,} words: {self._result(candidate, 0)}.")
        return [candidate for candidate in candidates if candidate.tested]


def _within(network: Adapter, seconds: float) -> Adapter:
    """The network with its training fitted into so much time."""
    if isinstance(network, SelfTrained):  # its fast students need some of the time
        return replace(network, of=_within(network.of, 0.75 * seconds))
    limit: dict[str, Any] = {"time_limit": seconds} if "time_limit" in option_names(type(network)) else {}
    return replace(network, **limit)


def _is_behind(candidate: CandidateSystem, best: CandidateSystem, test_words: int) -> bool:
    errors, least = ((100 - one.accuracy) * test_words / 100 for one in (candidate, best))
    return errors > max(_BEHIND * least, least + 2 * least**0.5)
