"""A run, read from its folder: the scores, as DataFrames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evalkit.artifacts.best import choose_best
from evalkit.artifacts.errors import error_frames
from evalkit.artifacts.gold import Gold
from evalkit.artifacts.manifest import (
    ANSWERS,
    CONFIDENCES,
    DATA,
    GOLD,
    BestModel,
    Calibration,
    FoldFacts,
    Manifest,
    Outcome,
    Result,
    manifest_path,
)
from evalkit.artifacts.mixes import TABLE_COLUMNS, MixComparison, compare_mixes
from evalkit.artifacts.recommendation import Recommendation, fast_alternative, recommend
from evalkit.contract import Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.corpora.splits import sentence_types
from evalkit.corpora.tags import POS, categories_in
from evalkit.metrics import scoring
from evalkit.metrics.calibration import calibration_error, share_to_check
from evalkit.metrics.pooling import pooled
from evalkit.metrics.scoring import Matches
from evalkit.support import checksums, serialization
from evalkit.support.arrays import Array
from evalkit.support.errors import InputError, as_damage
from evalkit.support.versions import read_versioned
from evalkit.training.store import Store

KEYS = ["system", "task", "evaluation", "train", "test", "map", "in_domain"]
SCORES = ["words", "accuracy", "oov_words", "oov_accuracy"]
COSTS = ["train_seconds", "tag_seconds", "load_seconds", "peak_megabytes", "model_megabytes"]
_MOST_FILES = 2**32
_REMEDY = "Copy the run again, or repeat it into this folder"


class Run:
    """The run in a folder, with its scores as DataFrames.

    Accuracies are percentages. An unfinished run has rows for what is done.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        path = manifest_path(self.folder)
        if not path.is_file():
            raise InputError(f"{folder} holds no run. Name a folder that `evalkit run` wrote.")
        with as_damage(path, _REMEDY):
            self.manifest = Manifest.model_validate(read_versioned(path))
            for result in self.manifest.results:
                self._fold(result)  # raises if the manifest lacks that fold
            if (model := self.manifest.one_model) and model.evaluation >= len(self.manifest.evaluations):
                raise ValueError("its best model is of an evaluation that it does not list")
            if not all(outcome.system in self.manifest.systems[outcome.task] for outcome in self.manifest.outcomes):
                raise ValueError("it has results of a system that it does not list")
        self._load = cache(self._read)

    @property
    def done(self) -> list[Outcome]:
        """The outcomes that have their predictions."""
        return [outcome for outcome in self.manifest.outcomes if outcome.answer]

    @property
    def failed(self) -> list[Result]:
        """The results that ended in an error."""
        return [result for result in self.manifest.results if result.error]

    @property
    def waiting(self) -> list[Outcome]:
        """The outcomes that have yet to run."""
        return [outcome for outcome in self.manifest.outcomes if not outcome.answer and not outcome.error]

    def verify(self) -> None:
        """Raise `InputError` unless all that the scores are derived from can be read, and fits together."""
        with as_damage(self.folder, _REMEDY):
            for name in ("summary", "categories", "trials", "mixes", "calibration", "recommended"):
                getattr(self, name)

    def gold(self, result: Result) -> Gold:
        """The test data that a result is scored on."""
        gold: Gold = self._load(Gold, GOLD, self._fold(result).gold)
        if gold.documents is None and "whole documents" in self.manifest.evaluations[result.evaluation].method:
            # The first release did not keep the documents. Each file of each fold stands in for one.
            files = gold.files.codes[gold.offsets[:-1]]
            first_document = result.fold * _MOST_FILES
            return replace(gold, documents=first_document + files.astype(np.int64))
        return gold

    def answer(self, outcome: Outcome) -> Column:
        """An outcome's predictions, as they are scored."""
        return self._load(Column, ANSWERS, outcome.answer)

    def matches(self, outcome: Outcome) -> Matches:
        """For each test word of an outcome, whether it is scored and whether it is right."""
        return Matches.of(self.gold(outcome).columns[outcome.task.layer], self.answer(outcome))

    def distinct_sentences(self, outcomes: Sequence[Outcome]) -> Array:
        """For each test word of these outcomes, its sentence's number. One that is tested twice is one piece of
        evidence, and so has one number."""
        text = Corpus.join([self.gold(outcome).corpus.only() for outcome in outcomes])
        return sentence_types(text)[text.sentence_of]

    def confidence(self, calibration: Calibration) -> tuple[Array, Array]:
        """Each scored word's confidence, and whether it is right."""
        nbest: NBest = self._load(NBest, CONFIDENCES, calibration.confidence)
        matches = Matches.of(self.gold(calibration).columns[calibration.task.layer], nbest.answer)
        return nbest.confidence[matches.scored], matches.right[matches.scored]

    def complete(self, evaluation: int, task: Task) -> dict[str, list[Outcome]]:
        """The systems that have finished every fold, with their outcomes."""
        folds = len(self.manifest.evaluations[evaluation].folds)
        systems: dict[str, list[Outcome]] = {}
        for outcome in self.done:
            if (outcome.evaluation, outcome.task) == (evaluation, task):
                systems.setdefault(outcome.system, []).append(outcome)
        return {system: outcomes for system, outcomes in systems.items() if len(outcomes) == folds}

    @cached_property
    def best(self) -> dict[Task, BestModel]:
        """The system to use for each task, with its training data. See `choose_best`."""
        best = choose_best(self)
        for task, saved in self.manifest.best.items():
            if task in best and (saved.system, saved.evaluations[0]) == (best[task].system, best[task].evaluations[0]):
                best[task].path = saved.path
        return best

    @cached_property
    def recommended(self) -> Recommendation | None:
        """The one model to use: its systems, accuracy and cost. None if no system has finished."""
        return recommend(self)

    @cached_property
    def fast(self) -> Recommendation | None:
        """The fast alternative to that model, if there is one."""
        return self.recommended and fast_alternative(self, self.recommended)

    @property
    def across_domains(self) -> int | None:
        """The index of the first evaluation out of domain on which a system was chosen, if there is one."""
        deciding = (best.evaluations[0] for best in self.best.values())
        return next((index for index in deciding if not self.manifest.evaluations[index].in_domain), None)

    @cached_property
    def results(self) -> pd.DataFrame:
        """One row per system, task, test corpus and fold, as in `results.csv`."""
        rows = [
            self._row(outcome, self.matches(outcome))
            | outcome.model_dump(include={"train_seconds", "tag_seconds", "load_seconds"})
            | {"peak_megabytes": outcome.peak_bytes, "model_megabytes": outcome.model_bytes}
            for outcome in self.done
        ]
        first = ["system", "task", "train", "test", "fold"]
        results = pd.DataFrame(rows, columns=[*first, *SCORES, *COSTS, "evaluation", "map", "in_domain"])
        results = results.astype(dict.fromkeys(["accuracy", "oov_accuracy", *COSTS], float))
        results[["peak_megabytes", "model_megabytes"]] /= 1e6
        return results

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Accuracies over the words of all folds, mean costs, and `spread`, the best fold less the worst. A system
        that lacks a fold is left out, since it could not be compared."""
        groups, scores = self.results.groupby(KEYS, sort=False), pooled(self.results, KEYS)
        summary = scores[["accuracy", "oov_accuracy"]].join(groups[COSTS].mean())
        summary["spread"] = groups["accuracy"].max() - groups["accuracy"].min()
        summary[["words", "oov_words"]] = scores[["words", "oov_words"]]
        summary["folds"] = groups.size()
        summary = summary.reset_index()
        folds = {evaluation.name: len(evaluation.folds) for evaluation in self.manifest.evaluations}
        return summary[summary["folds"] == summary["evaluation"].map(folds)].reset_index(drop=True)

    @cached_property
    def errors(self) -> pd.DataFrame:
        """One row for each word that a system got wrong, with its sentence, file and line, as in `errors.csv`."""
        return pd.concat(error_frames(self), ignore_index=True)

    @cached_property
    def categories(self) -> pd.DataFrame:
        """For the tasks that have features, the accuracy of each feature category, over all words."""

        @cache
        def categories(evaluation: int) -> list[str]:
            """Those of any fold, so that each is scored on all of them."""
            golds = (self._load(Gold, GOLD, fold.gold) for fold in self.manifest.evaluations[evaluation].folds)
            return categories_in(tag for gold in golds for tag in gold.columns[Task.JOINT.layer].vocabulary)

        rows = [
            self._row(outcome, matches) | {"category": "POS" if category == POS else category}
            for outcome in self._comparable()
            if outcome.task.has_features
            for category, matches in scoring.by_category(
                self.gold(outcome).columns[outcome.task.layer], self.answer(outcome), categories(outcome.evaluation)
            ).items()
        ]
        return pd.DataFrame(rows, columns=[*KEYS, "fold", "category", *SCORES])

    @cached_property
    def combined(self) -> pd.DataFrame:
        """Each tagger with each lemmatizer: the words whose tag and lemma are both right."""
        rows = []
        for index, task in product(range(len(self.manifest.evaluations)), (Task.POS, Task.JOINT)):
            taggers, lemmatizers = self.complete(index, task), self.complete(index, Task.LEMMA)
            for tagger, lemmatizer in product(taggers, lemmatizers):
                for tagging, lemmatizing in zip(taggers[tagger], lemmatizers[lemmatizer], strict=True):
                    matches = self.matches(tagging) & self.matches(lemmatizing)
                    rows.append(self._row(tagging, matches) | {"task": f"lemma+{task}", "lemmatizer": lemmatizer})
        return pd.DataFrame(rows, columns=[*KEYS, "fold", "lemmatizer", *SCORES])

    @cached_property
    def best_model(self) -> pd.DataFrame:
        """For each layer of `models/best`, on its first fold: the accuracy on gold tokens, and the F1 from running text
        if the corpus has that. It is empty for a run that has no such model."""
        model = self.manifest.one_model
        gold_tokens, from_text = (model.on_gold_tokens, model.from_text) if model else ({}, {})
        rows = [
            (
                layer,
                score.gold,
                gold_tokens[layer].recall if layer in gold_tokens else None,
                score.f1 if from_text else None,
            )
            for layer, score in (from_text or gold_tokens).items()
            if score.gold
        ]
        frame = pd.DataFrame(rows, columns=["layer", "count", "gold_tokens", "running_text"])
        return frame.astype({"gold_tokens": float, "running_text": float})

    @cached_property
    def without_senses(self) -> pd.DataFrame:
        """Lemma accuracy with sense numbers (`moc-1`) ignored, for the evaluations whose gold has any."""
        rows, has_senses = [], set()
        for outcome in self._comparable():
            if outcome.task == Task.LEMMA:
                gold = self.gold(outcome).columns
                bare_gold = scoring.without_senses(gold["form"], gold["lemma"])
                bare_answer = scoring.without_senses(gold["form"], self.answer(outcome))
                row = self._row(outcome, Matches.of(bare_gold, bare_answer))
                rows.append(row)
                if bare_gold.digest != gold["lemma"].digest:
                    has_senses.add(row["evaluation"])
        return pd.DataFrame([row for row in rows if row["evaluation"] in has_senses], columns=[*KEYS, "fold", *SCORES])

    @cached_property
    def trials(self) -> pd.DataFrame:
        """One row for each finished training of a sweep, with a column `option.NAME` for each swept option."""
        scores = [
            "size",
            "train_words",
            "seed",
            "development_accuracy",
            "accuracy",
            "train_seconds",
            "development_words",
        ]
        rows = [
            {"sweep": trial.system, "evaluation": self.manifest.evaluations[trial.evaluation].name}
            | trial.model_dump(mode="json", include={"task", "fold", *scores})
            | {"words": int(self.gold(trial).columns[trial.task.layer].annotated.sum())}
            | {f"option.{name}": value for name, value in trial.options.items()}
            for trial in self.manifest.trials
            if trial.accuracy is not None
        ]
        frame = pd.DataFrame(rows, columns=None if rows else ["sweep", "evaluation", "task", "fold", *scores, "words"])
        return frame.astype({"size": "Int64", "development_accuracy": float, "development_words": "Int64"})

    @cached_property
    def mix_comparisons(self) -> dict[int, MixComparison]:
        """By evaluation, for those that add other corpora to the user's own."""
        indices = dict.fromkeys(outcome.evaluation for outcome in self.manifest.mixes)
        return {index: comparison for index in indices if (comparison := compare_mixes(self, index))}

    @cached_property
    def mixes(self) -> pd.DataFrame:
        """What to train on: a row per task and mix of corpora, with its gain over the user's corpus alone."""
        tables = [
            comparison.table().assign(evaluation=self.manifest.evaluations[index].name)
            for index, comparison in self.mix_comparisons.items()
        ]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*TABLE_COLUMNS, "evaluation"])

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """For each task's best system, on the first fold: how true its confidence is, and the share of the
        words to check, least confident first, to reach 99%. All in percent."""
        rows = []
        for calibration in self.manifest.calibrations:
            if not calibration.confidence:
                continue
            confidence, right = self.confidence(calibration)
            evaluation = self.manifest.evaluations[calibration.evaluation]
            rows.append(
                {
                    "system": calibration.system,
                    "task": calibration.task.value,
                    "evaluation": evaluation.name,
                    "in_domain": evaluation.in_domain,
                    "accuracy": 100 * float(right.mean()),
                    "confidence": 100 * float(confidence.mean()),
                    "calibration_error": 100 * calibration_error(confidence, right),
                    "to_check": 100 * share_to_check(confidence, right),
                }
            )
        names = ["accuracy", "confidence", "calibration_error", "to_check"]
        return pd.DataFrame(rows, columns=["system", "task", "evaluation", "in_domain", *names])

    def _fold(self, result: Result) -> FoldFacts:
        return self.manifest.evaluations[result.evaluation].folds[result.fold - 1]

    def _read(self, kind: type, name: str, key: str) -> Any:
        folder = Store(self.folder / DATA).path(name, key)
        with as_damage(folder, _REMEDY):
            checksums.verify(folder)
            return serialization.load(kind, folder)

    def _comparable(self) -> Iterator[Outcome]:
        """The outcomes of the systems that have finished every fold."""
        for index, evaluation in enumerate(self.manifest.evaluations):
            for task in evaluation.tasks:
                for outcomes in self.complete(index, task).values():
                    yield from outcomes

    def _row(self, outcome: Outcome, matches: Matches) -> dict[str, Any]:
        evaluation = self.manifest.evaluations[outcome.evaluation]
        score, oov = matches.score(), matches.score(self.gold(outcome).oov(outcome.task.layer))
        return {
            **outcome.model_dump(mode="json", include={"system", "task", "fold"}),
            **evaluation.model_dump(include={"train", "test", "map", "in_domain"}),
            "evaluation": evaluation.name,
            "words": score.words,
            "accuracy": score.accuracy,
            "oov_words": oov.words,
            "oov_accuracy": oov.accuracy,
        }
