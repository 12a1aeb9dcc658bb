"""Fills a run's folder as the jobs end."""

from collections.abc import Collection
from functools import cache, partial
from pathlib import Path

from evalkit import saved, state
from evalkit.contract import LAYER, TASKS, Task
from evalkit.corpora.corpus import Column, digest
from evalkit.corpora.layers import to_fields
from evalkit.corpora.ledger import Ledger
from evalkit.corpora.writing import blank_sentences, fill
from evalkit.manifest import ANSWERS, DATA, GOLD, BestModel, Manifest, Outcome, manifest_path
from evalkit.results import Run
from evalkit.runner import facts, recipes
from evalkit.runner.jobs import Job
from evalkit.scenario.evaluation import Evaluation, Fold
from evalkit.scenario.plan import Plan, distinct_slugs
from evalkit.store import Store
from evalkit.trainer import MODELS, StoreTrainer


class RunFolder:
    def __init__(self, path: Path, plan: Plan, outcomes: list[Outcome], store: Store, reports: Collection[str]) -> None:
        self.path, self.plan, self.store = path, plan, store
        self.ledger, self.data = Ledger(path), Store(path / DATA)
        self._manifest_name = manifest_path(path).relative_to(path).as_posix()
        self._folders = distinct_slugs([evaluation.name for evaluation in plan.evaluations])
        self._systems = distinct_slugs([outcome.system for outcome in outcomes])
        predictions = {self._prediction_name(outcome) for outcome in outcomes}
        self.ledger.claim(
            [*reports, self._manifest_name, "scenario.toml", *map(_recipe_name, plan.systems), *predictions]
        )
        for task in plan.systems:
            saved.claim(path / "models" / task)
        self.ledger.prune("predictions", predictions)
        self.ledger.write("scenario.toml", recipes.to_repeat(plan))
        self._blanks = cache(lambda index: blank_sentences(plan.evaluations[index].reading))
        self.manifest = Manifest(
            title=plan.title,
            note=plan.scenario.note,
            notes=plan.notes,
            pos=plan.pos,
            seed=plan.scenario.seed,
            scenario=plan.scenario.model_dump(mode="json", exclude_defaults=True),
            machine=facts.machine(),
            corpora=facts.corpus_facts(plan),
            evaluations=[facts.evaluation_facts(e, [self._keep_gold(e, f) for f in e.folds]) for e in plan.evaluations],
            systems={
                task: {name: facts.system_facts(adapter, task, able) for name, adapter in able.items()}
                for task, able in plan.systems.items()
            },
            outcomes=outcomes,
        )

    def take_in(self, job: Job, error: str | None) -> None:
        trainer = StoreTrainer(self.store, self.plan.scenario.seed)
        for outcome, text in zip(job.outcomes, job.texts, strict=True):
            outcome.error = error
            if error:
                continue
            prediction, record = trainer.prediction(outcome.model, text), trainer.record(outcome.model)
            folders = [self.store.path(MODELS, key) for key in trainer.with_parts(outcome.model)]
            outcome.train_seconds = sum(record.bill.train.values())
            outcome.load_seconds = sum(prediction.bill.load.values())
            outcome.tag_seconds = sum(prediction.bill.tag.values())
            outcome.peak_bytes = max(record.bill.peak_bytes, prediction.bill.peak_bytes)
            outcome.model_bytes = sum(file.stat().st_size for folder in folders for file in folder.rglob("*"))
            outcome.details = record.details
            if not job.lesson.adapter.is_trained_here:
                outcome.train_seconds = outcome.load_seconds = outcome.tag_seconds = None
                outcome.peak_bytes = outcome.model_bytes = None
            self._keep_answer(outcome, prediction.of(outcome.task))

    def save(self) -> None:
        self.ledger.write(self._manifest_name, self.manifest.model_dump_json(indent=1))

    def save_with_models(self) -> Run:
        """Choose the best model of each task among what is done, and drop what earlier runs left."""
        self.save()
        run = Run(self.path)
        for task in TASKS:
            best = run.best.get(task)
            if best and self.plan.systems[task][best.system].is_trained_here:
                outcome = run.complete(best.evaluations[0], task)[best.system][0]
                self.manifest.best[task] = self._save_model(task, best, outcome)
            else:
                saved.remove(self.path / "models" / task)
                self.ledger.prune(_recipe_name(task), ())
        self.save()
        self.data.keep_only(GOLD, {fold.gold for e in self.manifest.evaluations for fold in e.folds})
        self.data.keep_only(ANSWERS, {outcome.answer for outcome in run.done if outcome.answer})
        return Run(self.path)

    def _save_model(self, task: Task, best: BestModel, outcome: Outcome) -> BestModel:
        evaluation, path = self.plan.evaluations[outcome.evaluation], f"models/{task}"
        forms = evaluation.folds[0].train.forms.vocabulary
        model = saved.SavedModel(self.path / path, best.system, self.plan.pos, {task: outcome.model}, forms)
        model.save(StoreTrainer(self.store, self.plan.scenario.seed))
        self.ledger.write(_recipe_name(task), recipes.to_train(self.plan, evaluation, task, best.system))
        return best.model_copy(update={"path": path})

    def _keep_gold(self, evaluation: Evaluation, fold: Fold) -> str:
        maps = [vars(tag_map) for tag_map in evaluation.request.score_maps]
        key = digest([fold.train.digest, fold.test.digest, maps, evaluation.categories, _origin(evaluation, fold)])
        self.data.obtain(GOLD, key, lambda folder: state.save(facts.gold_of(evaluation, fold), folder))
        return key

    def _keep_answer(self, outcome: Outcome, predicted: Column) -> None:
        evaluation = self.plan.evaluations[outcome.evaluation]
        fold, layer = evaluation.folds[outcome.fold - 1], LAYER[outcome.task]
        scored = evaluation.as_scored(layer, predicted)
        self.data.obtain(ANSWERS, scored.digest, partial(state.save, scored))
        name, version = (
            self._prediction_name(outcome),
            digest([predicted.digest, self.plan.pos, _origin(evaluation, fold)]),
        )
        if not self.ledger.has(name, version):
            fields = to_fields({layer: predicted}, self.plan.pos)
            self.ledger.write(name, fill(self._blanks(outcome.evaluation), fold.sentences, fields), version)
        outcome.answer = scored.digest

    def _prediction_name(self, outcome: Outcome) -> str:
        folder = self._folders[self.plan.evaluations[outcome.evaluation].name]
        return f"predictions/{folder}/{self._systems[outcome.system]}.{outcome.task}.{outcome.fold}.conllu"


def _recipe_name(task: Task) -> str:
    return f"train-{task}.toml"


def _origin(evaluation: Evaluation, fold: Fold) -> str:
    """Changes when the test sentences, or the files that they stand in, do."""
    files = [(str(s.path), s.path.stat().st_size, s.path.stat().st_mtime_ns) for s in evaluation.reading.sources]
    return digest(files, fold.sentences.tobytes())
