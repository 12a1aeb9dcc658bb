"""One task on one evaluation, with the folds' test parts put end to end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from evalkit.artifacts.manifest import EvaluationFacts, Gold, Outcome
from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.splits import sentence_types
from evalkit.metrics import stats
from evalkit.metrics.scoring import Matches
from evalkit.support.arrays import Array


@dataclass(frozen=True)
class Comparison:
    run: Run
    index: int
    task: Task
    outcomes: dict[str, list[Outcome]]

    @property
    def evaluation(self) -> EvaluationFacts:
        return self.run.manifest.evaluations[self.index]

    @property
    def name(self) -> str:
        return f"{self.evaluation.name}, {self.task}"

    @property
    def id(self) -> str:
        return f"{self.index + 1}-{self.task}"

    @property
    def layer(self) -> str:
        return self.task.layer

    @cached_property
    def part(self) -> Gold:
        return Gold.join([self.run.gold(outcome) for outcome in next(iter(self.outcomes.values()))])

    @cached_property
    def text(self) -> Corpus:
        return self.part.corpus

    @property
    def gold(self) -> Column:
        return self.part.columns[self.layer]

    @cached_property
    def answers(self) -> dict[str, Column]:
        return {system: Column.join([*map(self.run.answer, folds)]) for system, folds in self.outcomes.items()}

    @cached_property
    def marks(self) -> dict[str, Matches]:
        return {system: Matches.of(self.gold, answer) for system, answer in self.answers.items()}

    def wrong(self, system: str) -> Array:
        return np.flatnonzero(self.marks[system].scored & ~self.marks[system].right)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """By system, best first."""
        rows = self.run.summary
        rows = rows[(rows["evaluation"] == self.evaluation.name) & (rows["task"] == self.task)]
        return rows.set_index("system").sort_values("accuracy", ascending=False, kind="stable")

    def accuracy(self, system: str) -> float:
        return float(self.summary["accuracy"][system])

    @property
    def seconds(self) -> pd.Series:
        """To train, load and tag; NaN for a system that ran elsewhere."""
        return self.summary[["train_seconds", "load_seconds", "tag_seconds"]].sum(axis=1, skipna=False)

    @property
    def ranking(self) -> list[str]:
        return list(self.summary.index)

    @property
    def singles(self) -> list[str]:
        """The systems that are not votes, best first."""
        facts = self.run.manifest.systems[self.task]
        return [system for system in self.ranking if not facts[system].is_vote]

    @cached_property
    def sentence_of(self) -> Array:
        """For each word, its distinct sentence. One that is tested twice is still one piece of evidence."""
        return sentence_types(self.text)[self.text.sentence_of]

    def by_sentence(self, words: Array) -> Array:
        return np.bincount(self.sentence_of, words)

    def half_interval(self, system: str) -> float:
        """Half the width of the 95% interval, over the unit that was held out. NaN for a single document."""
        right, scored = self.marks[system].right, self.gold.annotated
        over_sentences = stats.half_interval(self.by_sentence(right), self.by_sentence(scored))
        if self.document_of is None:
            return over_sentences
        over_documents = stats.half_interval_of_documents(
            *(np.bincount(self.document_of, words) for words in (right, scored))
        )
        return float(np.maximum(over_documents, over_sentences))  # a few documents can agree by chance

    @cached_property
    def document_of(self) -> Array | None:
        """If whole documents were held out, each word's."""
        documents = self.part.documents
        return None if documents is None else np.unique(documents, return_inverse=True)[1][self.text.sentence_of]

    def p(self, system: str, other: str) -> float:
        return 1.0 if system == other else self._corrected[frozenset((system, other))]

    @cached_property
    def _corrected(self) -> dict[frozenset[str], float]:
        return stats.corrected_p({system: self.by_sentence(marks.right) for system, marks in self.marks.items()})

    def place(self, word: int) -> str:
        return f"{self.part.files[word]}:{self.part.lines[word]}"


def comparisons_of(run: Run) -> list[Comparison]:
    return [
        Comparison(run, index, task, outcomes)
        for index, evaluation in enumerate(run.manifest.evaluations)
        for task in evaluation.tasks
        if (outcomes := run.complete(index, task))
    ]
