"""Fills a run's folder as the jobs end."""

from collections.abc import Collection, Mapping
from functools import cache, partial
from pathlib import Path

from evalkit.artifacts.manifest import (
    ANSWERS,
    CONFIDENCES,
    DATA,
    GOLD,
    Calibration,
    EvaluationFacts,
    Manifest,
    MixOutcome,
    Outcome,
    Result,
    Trial,
    manifest_path,
)
from evalkit.artifacts.run import Run
from evalkit.contract import EXPLANATION, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.layers import to_fields
from evalkit.corpora.nbest import NBest
from evalkit.corpora.writing import blank_sentences, fill
from evalkit.metrics.scoring import Matches
from evalkit.runner import facts, recipes
from evalkit.runner.jobs import Job, Jobs
from evalkit.runner.models import RunModels
from evalkit.scenario.evaluation import Evaluation, Fold
from evalkit.scenario.plan import distinct_slugs
from evalkit.support import serialization
from evalkit.support.digests import digest
from evalkit.support.output import Output, OutputFolder
from evalkit.support.wording import listing
from evalkit.training.records import Prediction
from evalkit.training.store import Label, Store
from evalkit.training.trainer import MODELS, StoreTrainer

_MANIFEST = manifest_path(Path()).as_posix()


class RunFolder:
    """The manifest, predictions and best models of a run in progress."""

    def __init__(self, path: Path, jobs: Jobs, store: Store, output: Output, reports: Collection[str]) -> None:
        """`reports` are the files that the report will write, and with a final slash its subfolders."""
        plan, outcomes = jobs.plan, jobs.outcomes
        self.path, self.plan, self.store, self._development = path, plan, store, jobs.development
        self.files, self.data = OutputFolder(path, output), Store(path / DATA)
        self.data.refuse_links(GOLD, ANSWERS, CONFIDENCES)
        self._folders = distinct_slugs([evaluation.name for evaluation in plan.evaluations])
        self._systems = distinct_slugs([outcome.system for outcome in outcomes])
        corpora = ", ".join(dict.fromkeys(evaluation.training_data.name for evaluation in plan.evaluations))
        self.models = RunModels(plan, self.files, StoreTrainer(store.labelled(Label("", corpora)), plan.scenario.seed))
        self.models.adopt_those_of_first_release()
        scenario = recipes.to_repeat(plan)
        scenario_file, is_up_to_date = self._scenario_file(scenario)
        names = [_MANIFEST, *map(self._prediction_name, outcomes), *self.files.written(*reports)]
        names += [name for name in reports if not name.endswith("/")]
        names += self.models.file_names()
        self.files.claim(names if is_up_to_date else [*names, scenario_file])
        self._blanks = cache(lambda index: blank_sentences(plan.evaluations[index].reading))
        self.manifest = Manifest(
            title=plan.title,
            note=plan.scenario.note,
            notes=[
                *plan.notes,
                *([f"Left out, since PyTorch is not installed: {listing(plan.left_out)}."] if plan.left_out else []),
            ],
            pos=plan.pos,
            seed=plan.scenario.seed,
            scenario=plan.scenario.model_dump(mode="json", exclude_defaults=True),
            machine=facts.machine(),
            corpora=facts.corpus_facts(plan),
            unlabelled=facts.unlabelled_facts(plan),
            evaluations=[self._facts(evaluation) for evaluation in plan.evaluations],
            systems={task: {n: facts.system_facts(plan, task, n) for n in able} for task, able in plan.systems.items()},
            outcomes=outcomes,
            trials=jobs.trials,
            mixes=jobs.mix_outcomes,
            scenario_file=scenario_file,
        )
        self._version = digest(self.manifest.model_dump(mode="json", exclude={"machine"}))
        if not self.files.has(_MANIFEST, self._version):  # another run's results must not pass for this one's
            self.files.prune("predictions/", *reports)
            self.models.remove_all()
        else:  # one of another run may have been in use when it was to be deleted
            self.files.prune("predictions/", keep=names)
        self.save()
        if not is_up_to_date:
            self.files.write(scenario_file, scenario)

    def add_last_evaluation(self, outcomes: list[Outcome], replaces: int) -> None:
        """Take in an evaluation that was added to the plan, in place of one with more training data."""
        self._folders = distinct_slugs([evaluation.name for evaluation in self.plan.evaluations])
        self.files.claim([self._prediction_name(outcome) for outcome in outcomes])
        added = self._facts(self.plan.evaluations[-1])
        self.manifest.evaluations.append(added.model_copy(update={"replaces": replaces}))
        self.manifest.outcomes += outcomes

    def take_in_stored(self, jobs: list[Job]) -> list[Job]:
        """Return the jobs that are still to do."""
        trainer, waiting = StoreTrainer(self.store, self.plan.scenario.seed), []
        for job in jobs:
            if job.is_stored(trainer):
                self.take_in(job, None)
            else:
                waiting.append(job)
        return waiting

    def take_in(self, job: Job, error: str | None) -> None:
        """Record a job that has ended: its error, or its results from the store."""
        trainer = StoreTrainer(self.store, job.spec.seed)
        for result in job.results:
            result.error = error
            if error:
                continue
            if isinstance(result, MixOutcome):
                result.answer = self._keep_scored(
                    result, trainer.predict(result.model, result.task, self._test(result))
                )
            elif isinstance(result, Outcome):
                self._record(result, trainer.prediction(result.model, self._test(result)), trainer)
            elif isinstance(result, Trial):
                self._score(result, trainer)
            elif isinstance(result, Calibration):
                self._keep_confidence(result, trainer.predict_nbest(result.model, result.task, self._test(result)))

    def save(self) -> None:
        """Write the manifest as it stands."""
        self.files.write(_MANIFEST, self.manifest.model_dump_json(indent=1), self._version, is_internal=True)

    def save_with_models(self, best_parts: Mapping[Task, Result] | None = None) -> Run:
        """Save the best models among what is done, and drop what earlier runs left. `best_parts` are the trainings
        that were made for the one best model."""
        self.save()
        run = Run(self.path)
        self.models.save(run, self.manifest, best_parts)
        self.save()
        self.data.keep_only(GOLD, {fold.gold for e in self.manifest.evaluations for fold in e.folds})
        self.data.keep_only(ANSWERS, {one.answer for one in (*run.done, *self.manifest.mixes) if one.answer})
        self.data.keep_only(CONFIDENCES, {one.confidence for one in self.manifest.calibrations if one.confidence})
        return Run(self.path)

    def _scenario_file(self, scenario: str) -> tuple[str, bool]:
        """Where the scenario that repeats the run goes, and whether it stands there already. The one that this run was
        started from is an input."""
        for name in ("scenario.toml", "scenario-2.toml"):
            path = self.path / name
            if path.is_file() and path.read_bytes() == scenario.encode():
                return name, True
            if not self.files.output.is_input(path):
                break
        return name, False

    def _record(self, outcome: Outcome, prediction: Prediction, trainer: StoreTrainer) -> None:
        record = trainer.record(outcome.model)
        if self.plan.systems[outcome.task][outcome.system].capabilities.is_trained_here:
            folders = [self.store.path(MODELS, key) for key in trainer.with_parts(outcome.model)]
            outcome.train_seconds = trainer.seconds_to_train(outcome.model)
            outcome.load_seconds = sum(prediction.costs.load.values())
            outcome.tag_seconds = sum(prediction.costs.tag.values())
            outcome.peak_bytes = max(record.costs.peak_bytes, prediction.costs.peak_bytes)
            outcome.model_bytes = sum(file.stat().st_size for folder in folders for file in folder.rglob("*"))
        outcome.details = record.details
        self._keep_answer(outcome, prediction.of(outcome.task))
        self._add_notes_of_resources(outcome.model, trainer)

    def _add_notes_of_resources(self, model: str, trainer: StoreTrainer) -> None:
        """What was skipped in a resource is known only once a job has read it."""
        resources = (part for part in trainer.with_parts(model) if not trainer.record(part).system)
        for file in (self.store.path(MODELS, part) / EXPLANATION for part in resources):
            if file.is_file() and (note := file.read_text(encoding="utf-8").strip()) not in self.manifest.notes:
                self.manifest.notes.append(note)

    def _score(self, trial: Trial, trainer: StoreTrainer) -> None:
        evaluation, layer = self.plan.evaluations[trial.evaluation], trial.task.layer

        def accuracy(text: Corpus) -> float | None:
            columns = text.get(layer), trainer.predict(trial.model, trial.task, text)
            score = Matches.of(*(evaluation.as_scored(layer, column) for column in columns)).score()
            return score.accuracy if score.words else None

        development = self._development.get((trial.system, trial.task, trial.evaluation, trial.fold))
        trial.accuracy, trial.train_seconds = accuracy(self._test(trial)), trainer.seconds_to_train(trial.model)
        if development:
            trial.development_accuracy = accuracy(development)
            trial.development_words = int(development.get(layer).annotated.sum())

    def _keep_confidence(self, calibration: Calibration, nbest: NBest) -> None:
        answer = self.plan.evaluations[calibration.evaluation].as_scored(calibration.task.layer, nbest.answer)
        calibration.confidence = key = digest(answer.digest, nbest.confidence.tobytes())
        self.data.obtain(CONFIDENCES, key, partial(serialization.save, NBest(answer, nbest.probabilities[:, :1])))

    def _test(self, result: Result) -> Corpus:
        return self.plan.evaluations[result.evaluation].folds[result.fold - 1].test

    def _facts(self, evaluation: Evaluation) -> EvaluationFacts:
        return facts.evaluation_facts(evaluation, [self._keep_gold(evaluation, fold) for fold in evaluation.folds])

    def _keep_gold(self, evaluation: Evaluation, fold: Fold) -> str:
        maps = [vars(tag_map) for tag_map in evaluation.request.score_maps]
        key = digest(
            [
                fold.train.digest,
                fold.test.digest,
                maps,
                evaluation.categories,
                evaluation.method,
                _origin(evaluation, fold),
            ]
        )
        self.data.obtain(GOLD, key, lambda folder: serialization.save(facts.gold_of(evaluation, fold), folder))
        return key

    def _keep_scored(self, outcome: Outcome, predicted: Column) -> str:
        scored = self.plan.evaluations[outcome.evaluation].as_scored(outcome.task.layer, predicted)
        self.data.obtain(ANSWERS, scored.digest, partial(serialization.save, scored))
        return scored.digest

    def _keep_answer(self, outcome: Outcome, predicted: Column) -> None:
        evaluation = self.plan.evaluations[outcome.evaluation]
        fold, layer = evaluation.folds[outcome.fold - 1], outcome.task.layer
        name, version = (
            self._prediction_name(outcome),
            digest([predicted.digest, self.plan.pos, _origin(evaluation, fold)]),
        )
        if not self.files.has(name, version):
            fields = to_fields({layer: predicted}, self.plan.pos)
            self.files.write(name, fill(self._blanks(outcome.evaluation), fold.sentences, fields), version)
        outcome.answer = self._keep_scored(outcome, predicted)

    def _prediction_name(self, outcome: Outcome) -> str:
        folder = self._folders[self.plan.evaluations[outcome.evaluation].name]
        return f"predictions/{folder}/{self._systems[outcome.system]}.{outcome.task}.{outcome.fold}.conllu"


def _origin(evaluation: Evaluation, fold: Fold) -> str:
    """Changes when the test sentences, or the files that they stand in, do."""
    files = [(str(s.path), s.path.stat().st_size, s.path.stat().st_mtime_ns) for s in evaluation.reading.sources]
    return digest(files, fold.sentences.tobytes())
