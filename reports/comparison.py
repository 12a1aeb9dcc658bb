"""One task on one evaluation, with the folds' test data put end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from evalkit.artifacts.gold import Gold
from evalkit.artifacts.manifest import EvaluationFacts, Outcome
from evalkit.artifacts.run import Run
from evalkit.contract import Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.splits import sentence_types
from evalkit.metrics import significance
from evalkit.metrics.scoring import Matches
from evalkit.support.arrays import Array
from evalkit.support.paths import short_names

_LEAST_BIAS = 0.05  # points


@dataclass(frozen=True, eq=False)
class Comparison:
    """The systems that have finished one task of one evaluation. Its arrays run over the test words of all folds."""

    run: Run
    evaluation_index: int
    task: Task
    outcomes: dict[str, list[Outcome]]
    """For each system, an outcome for each fold."""

    @property
    def evaluation(self) -> EvaluationFacts:
        """The corpora and the folds."""
        return self.run.manifest.evaluations[self.evaluation_index]

    @property
    def name(self) -> str:
        """Its name in captions."""
        return f"{self.evaluation.name}, {self.task}"

    @property
    def id(self) -> str:
        """Its name in files and filters, such as `1-pos`."""
        return f"{self.evaluation_index + 1}-{self.task}"

    @cached_property
    def test_data(self) -> Gold:
        """The test words, with what the training data knew of each."""
        outcomes, *_ = self.outcomes.values()
        return Gold.join([self.run.gold(outcome) for outcome in outcomes])

    @cached_property
    def text(self) -> Corpus:
        """The test sentences."""
        return self.test_data.corpus

    @property
    def gold(self) -> Column:
        """Each word's gold value for the task."""
        return self.test_data.columns[self.task.layer]

    @cached_property
    def answers(self) -> dict[str, Column]:
        """Each system's predictions."""
        return {
            system: Column.join([self.run.answer(outcome) for outcome in outcomes])
            for system, outcomes in self.outcomes.items()
        }

    @cached_property
    def matches(self) -> dict[str, Matches]:
        """For each system, which words are scored and which are right."""
        return {system: Matches.of(self.gold, answer) for system, answer in self.answers.items()}

    def wrong(self, system: str) -> Array:
        """The indices of the words that a system got wrong."""
        return np.flatnonzero(self.matches[system].scored & ~self.matches[system].right)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Its rows of `Run.summary`, indexed by system, best first."""
        return (
            self.rows_of(self.run.summary).set_index("system").sort_values("accuracy", ascending=False, kind="stable")
        )

    def rows_of(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Of one of the run's DataFrames, the rows of this evaluation and task."""
        return frame[(frame["evaluation"] == self.evaluation.name) & (frame["task"] == self.task)]

    def accuracy(self, system: str) -> float:
        """A system's accuracy over all folds, in percent."""
        return float(self.summary["accuracy"][system])

    @property
    def seconds(self) -> pd.Series:
        """Each system's time to train, load and tag; NaN for one that ran elsewhere."""
        return self.summary[["train_seconds", "load_seconds", "tag_seconds"]].sum(axis=1, skipna=False)

    @property
    def ranking(self) -> list[str]:
        """The systems, best first."""
        return list(self.summary.index)

    @property
    def single_systems(self) -> list[str]:
        """The systems that are not votes, best first."""
        facts = self.run.manifest.systems[self.task]
        return [system for system in self.ranking if not facts[system].is_vote]

    @cached_property
    def sentence_of(self) -> Array:
        """For each word, its distinct sentence. One that is tested twice is still one piece of evidence."""
        return sentence_types(self.text)[self.text.sentence_of]

    @cached_property
    def document_of(self) -> Array | None:
        """For each word, its document, numbered from 0. None unless whole documents were held out."""
        if self.test_data.documents is None:
            return None
        _, document_of_sentence = np.unique(self.test_data.documents, return_inverse=True)
        return document_of_sentence[self.text.sentence_of]

    def half_interval(self, system: str) -> float:
        """Half the width of the 95% interval, over the unit that was held out. NaN for a single document."""
        right, scored = self.matches[system].right, self.gold.annotated
        over_sentences = significance.half_interval(self._right[system], self._words)
        if self.document_of is None:
            return over_sentences
        over_documents = significance.half_interval_of_documents(
            np.bincount(self.document_of, right), np.bincount(self.document_of, scored)
        )
        return float(np.maximum(over_documents, over_sentences))  # a few documents can happen to agree

    def p_value(self, system: str, other: str) -> float:
        """The p-value of the paired test of two systems, corrected for all pairs."""
        return 1.0 if system == other else self._p_values[frozenset((system, other))]

    def interval_of_difference(self, system: str, other: str) -> tuple[float, float]:
        """The 95% interval of the points by which one system leads another, over sentences."""
        return significance.interval_of_difference(self._right[system], self._right[other], self._words)

    def flattery(self, system: str) -> float:
        """The points that a system owes to being chosen as the best on these words. It is 0 if that is negligible."""
        if system != self.ranking[0]:
            return 0
        bias = significance.selection_bias(np.array(list(self._right.values())), self._words)
        return bias if bias >= _LEAST_BIAS else 0

    @cached_property
    def files(self) -> Column:
        """Each word's file, with as many of its folders as tell it from the run's other files."""
        files = self.test_data.files
        names = short_names(
            [*files.vocabulary, *(file for corpus in self.run.manifest.corpora for file in corpus.files)]
        )
        return files.map(names.__getitem__)

    def location(self, word: int) -> str:
        """A word's file and line, as `FILE:LINE`."""
        return f"{self.files[word]}:{self.test_data.lines[word]}"

    @cached_property
    def _p_values(self) -> dict[frozenset[str], float]:
        return significance.corrected_p(self._right)

    @cached_property
    def _right(self) -> dict[str, Array]:
        """For each system, the words right in each distinct sentence."""
        return {system: np.bincount(self.sentence_of, matches.right) for system, matches in self.matches.items()}

    @cached_property
    def _words(self) -> Array:
        """The scored words of each distinct sentence."""
        return np.bincount(self.sentence_of, self.gold.annotated)


def comparisons_of(run: Run) -> list[Comparison]:
    """A comparison for each evaluation and task that some system has finished."""
    return [
        Comparison(run, index, task, outcomes)
        for index, evaluation in enumerate(run.manifest.evaluations)
        for task in evaluation.tasks
        if (outcomes := run.complete(index, task))
    ]


def by_evaluation(comparisons: Sequence[Comparison]) -> dict[int, list[Comparison]]:
    """The comparisons, grouped by the index of their evaluation."""
    groups: dict[int, list[Comparison]] = {}
    for comparison in comparisons:
        groups.setdefault(comparison.evaluation_index, []).append(comparison)
    return groups


def judging_pos(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """For each evaluation, the comparison that shows its POS errors: that of POS tags, or else that of joint tags."""
    chosen = []
    for group in by_evaluation(comparisons).values():
        by_task = {comparison.task: comparison for comparison in group}
        if comparison := by_task.get(Task.POS) or by_task.get(Task.JOINT):
            chosen.append(comparison)
    return chosen
