"""Which of the training corpora to use, by how one system did with each mix of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from evalkit.artifacts.manifest import MixOutcome, Outcome
from evalkit.contract import Task
from evalkit.metrics.significance import ALPHA, paired_p
from evalkit.support.arrays import Array
from evalkit.support.wording import counted, listing

if TYPE_CHECKING:
    from evalkit.artifacts.run import Run

_FEW_WORDS = 3000


@dataclass(frozen=True)
class Mix:
    """One set of training data, with the words right in each distinct test sentence, by task."""

    name: str
    has_own: bool
    right: dict[Task, Array]


@dataclass(frozen=True)
class MixComparison:
    """The mixes that were tried for one evaluation."""

    own: str
    """The name of the user's corpus."""
    systems: dict[Task, str]
    words: dict[Task, int]
    """How many were scored."""
    alone: Mix
    everything: Mix
    mixes: list[Mix]
    """In the order to show them."""

    @cached_property
    def chosen(self) -> Mix:
        """All the data, unless less is significantly better. A sample is too small to go by the best score alone, and
        more data helps most on texts unlike the sample."""
        better = [mix for mix in self._rivals if self._is_better(mix, self.everything, len(self._rivals))]
        return max(better, key=lambda mix: self._lead(mix, self.everything).sum(), default=self.everything)

    @property
    def headline(self) -> str:
        return f"Train on {self.chosen.name}" + (" alone" if self.chosen is self.alone else "")

    def reasons(self) -> Iterator[str]:
        """Why the chosen mix is, in sentences."""
        that = "Over all tasks together, that" if len(self.systems) > 1 else "That"  # one task's p may say otherwise
        if self.chosen is not self.everything:
            yield f"{that} is significantly better than {self.everything.name}: {self._gains(self.everything)}."
        elif self._is_better(self.chosen, self.alone, 1):
            yield f"{that} is significantly better than {self.own} alone: {self._gains(self.alone)}."
        else:
            yield f"{that} cannot be told apart from {self.own} alone: {self._gains(self.alone)}."
            yield "But no other mix is significantly better, and more data is safer on new texts."
        if self._gains(others := self.mixes[-1]):
            yield f"Training on {self.own} is worth {self._gains(others)}, against {others.name} alone."
        if (words := max(self.words.values())) < _FEW_WORDS:
            yield f"This rests on {counted(words, 'test word')}. With --split kfold --folds 10, every word is tested."

    def table(self) -> pd.DataFrame:
        """A row for each task and mix. `gain` and `p` are against the user's corpus alone."""
        rows = [
            (
                task.value,
                system,
                mix.name,
                self._accuracy(mix, task),
                *self._against_alone(mix, task),
                mix is self.chosen,
            )
            for task, system in self.systems.items()
            for mix in self.mixes
            if task in mix.right
        ]
        return pd.DataFrame(rows, columns=TABLE_COLUMNS)

    @property
    def _rivals(self) -> list[Mix]:
        return [mix for mix in self.mixes if mix.has_own and mix is not self.everything]

    def _accuracy(self, mix: Mix, task: Task) -> float:
        return float(100 * mix.right[task].sum() / self.words[task])

    def _against_alone(self, mix: Mix, task: Task) -> tuple[float, float]:
        if mix is self.alone or task not in self.alone.right:
            return np.nan, np.nan
        gain = self._accuracy(mix, task) - self._accuracy(self.alone, task)
        return gain, paired_p(mix.right[task], self.alone.right[task])

    def _lead(self, mix: Mix, other: Mix) -> Array:
        """For each sentence, over all the tasks that both do."""
        return np.sum([mix.right[task] - other.right[task] for task in mix.right if task in other.right], 0)

    def _is_better(self, mix: Mix, other: Mix, n_tests: int) -> bool:
        lead = self._lead(mix, other)
        return bool(lead.sum() > 0 and n_tests * paired_p(lead, np.zeros_like(lead)) < ALPHA)

    def _gains(self, other: Mix) -> str:
        tasks = [task for task in self.chosen.right if task in other.right]
        return listing([f"{self._accuracy(self.chosen, t) - self._accuracy(other, t):+.1f} on {t}" for t in tasks])


TABLE_COLUMNS = ["task", "system", "train", "accuracy", "gain", "p", "recommended"]


def compare_mixes(run: "Run", index: int) -> MixComparison | None:
    """On the tasks for which every mix of this evaluation is finished. None if there is no such task."""
    evaluation = run.manifest.evaluations[index]
    tried = [outcome for outcome in run.manifest.mixes if outcome.evaluation == index]
    unfinished = {one.task for one in tried if not one.answer or one.system not in run.complete(index, one.task)}
    tried = [outcome for outcome in tried if outcome.task not in unfinished]
    if not tried:
        return None
    systems = {task: one.system for task in evaluation.tasks for one in tried if one.task == task}
    on_everything = [outcome for task, system in systems.items() for outcome in run.complete(index, task)[system]]
    sentence_of = run.distinct_sentences(on_everything[: len(evaluation.folds)])

    def mix(name: str, has_own: bool, outcomes: Sequence[Outcome]) -> Mix:
        masks: dict[Task, list[Array]] = {}
        for outcome in outcomes:
            masks.setdefault(outcome.task, []).append(run.matches(outcome).right)
        return Mix(name, has_own, {task: np.bincount(sentence_of, np.concatenate(masks[task])) for task in masks})

    by_name: dict[str, list[MixOutcome]] = {}
    for outcome in tried:
        by_name.setdefault(outcome.train, []).append(outcome)
    everything = mix(evaluation.train, True, on_everything)
    mixes = [*(mix(name, outcomes[0].has_own, outcomes) for name, outcomes in by_name.items()), everything]
    mixes.sort(key=lambda one: not one.has_own)
    words = {task: sum(run.matches(one).score().words for one in on_everything if one.task == task) for task in systems}
    return MixComparison(mixes[0].name, systems, words, mixes[0], everything, mixes)
