"""The models that a run saves: the winner of each task, and `best`, which has every layer."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial

from evalkit.artifacts.card import Card, measurements_in
from evalkit.artifacts.manifest import FAST_SCENARIO, SAMPLE_SCENARIO, BestModel, Manifest, OneModel, Result
from evalkit.artifacts.recommendation import fast_alternative, measured
from evalkit.artifacts.run import Run
from evalkit.artifacts.saved_model import SavedModel, needed_for_tagging
from evalkit.artifacts.saving import save
from evalkit.completion.analyses import keep_analyses
from evalkit.contract import TASKS, Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.folders import MODEL_DESCRIPTION
from evalkit.corpora.layers import fields_of
from evalkit.corpora.reading import Reading
from evalkit.runner import recipes
from evalkit.runner.jobs import Job
from evalkit.runner.model_scores import model_scores, tokenized_again
from evalkit.scenario.evaluation import Evaluation
from evalkit.scenario.plan import Plan
from evalkit.scenario.provenance import new_card
from evalkit.support.digests import content_digest
from evalkit.support.errors import InputError
from evalkit.support.ledger import WrittenFile
from evalkit.support.output import OutputFolder
from evalkit.training.sentences import keep_sentences
from evalkit.training.store import Store
from evalkit.training.tokenizers import fit_tokenizer, load_tokenizer
from evalkit.training.trainer import MODELS, StoreTrainer

BEST = "best"


class RunModels:
    """The folder `models/` of a run, and the scenarios that train each model on all the data."""

    def __init__(self, plan: Plan, files: OutputFolder, trainer: StoreTrainer) -> None:
        self.plan, self.files, self.trainer = plan, files, trainer
        self._tokenizer, self._test_from_text = cache(self._fit_tokenizer), cache(self._tokenize_test)

    def file_names(self) -> list[str]:
        """The files that it may write."""
        models = [BEST, *(task for task, able in self.plan.systems.items() if able)]
        names = [name for model in models for name in (_recipe(model), _description(model))]
        return [*names, FAST_SCENARIO, SAMPLE_SCENARIO]

    def parts_of_best(self, run: Run) -> dict[Task, BestModel]:
        """The winners that make up the one best model, the tagger first."""
        winners = self._winners(run)
        return {task: winners[task] for task in needed_for_tagging(winners)}

    def prepare(self, job: Job) -> None:
        """Train the tokenizer that the models will most likely need, once a job has shown that there will be one.
        The workers go on meanwhile, and would be idle if this waited for the end."""
        if job.spec.adapter.capabilities.is_trained_here and job.results[0].evaluation == 0:
            self._test_from_text(0)

    def running_text(self, run: Run) -> Corpus | None:
        """The best model's test part as its tokenizer splits it, if the corpus has its text."""
        first = next(iter(self.parts_of_best(run).values()), None)
        reading = self._test_from_text(first.evaluations[0]) if first else None
        return reading.corpus.only() if reading else None

    def save(self, run: Run, manifest: Manifest, best_parts: Mapping[Task, Result] | None) -> None:
        """Save the models, and note them in the manifest. `best_parts` are the trainings that were made for the one
        best model. Where there is none or it failed, the task's own model stands in."""
        results: dict[Task, Result] = {}
        for task in TASKS:
            if winner := self._winners(run).get(task):
                index = winner.evaluations[0]
                calibrated = (one for one in manifest.calibrations if (one.task, one.evaluation) == (task, index))
                results[task] = next(
                    (one for one in calibrated if one.confidence), run.complete(index, task)[winner.system][0]
                )
                self._save(run, task, {task: results[task]})
                manifest.best[task] = winner.model_copy(update={"path": f"models/{task}"})
            else:
                self._remove(task)
        results |= {task: result for task, result in (best_parts or {}).items() if not result.error}
        if parts := {task: results[task] for task in self.parts_of_best(run)}:
            manifest.one_model = self._save_best(run, parts)
            self._write_next_steps(run, manifest.one_model)
        else:
            self._remove(BEST)

    def remove_all(self) -> None:
        """Delete the models that an earlier run left."""
        for name in (*TASKS, BEST):
            self._remove(name)
        self.files.prune(FAST_SCENARIO, SAMPLE_SCENARIO)

    def adopt_those_of_first_release(self) -> None:
        """Its ledgers do not list the models. One is the run's own if the run trained it."""
        unlisted = [
            task
            for task in TASKS
            if (self.files.path / _description(task)).is_file() and not self.files.written(_description(task))
        ]
        for task in unlisted:
            with suppress(InputError):
                earlier, model = Run(self.files.path).manifest, SavedModel.open(self.files.path / "models" / task)
                trained = {result.model for result in (*earlier.outcomes, *earlier.calibrations)}
                if task in earlier.best and set(model.keys.values()) <= trained:
                    hashes = [content_digest(self.files.path / _description(task))]
                    self.files.ledger.note(_description(task), WrittenFile(hashes=hashes))

    def _winners(self, run: Run) -> dict[Task, BestModel]:
        systems = self.plan.systems
        return {task: one for task, one in run.best.items() if systems[task][one.system].capabilities.is_trained_here}

    def _remove(self, name: str) -> None:
        """Delete the model that an earlier run left, but not one that the user trained into its place."""
        is_ours, folder = self.files.ledger.is_unedited(_description(name)), self.files.path / "models" / name
        self.files.prune(_description(name), _recipe(name))
        if is_ours:
            Store(folder).keep_only(MODELS, ())
            with suppress(OSError):
                folder.rmdir()

    def _save(
        self, run: Run, name: str, parts: Mapping[Task, Result], as_one: OneModel | None = None
    ) -> tuple[SavedModel, str | None]:
        """Save a model of these trainings, by the task that each won. Also return the systems that `train` takes with
        its scenario. There is no such scenario if they were trained on different data."""
        results, plan = list(parts.values()), self.plan
        evaluations = [plan.evaluations[result.evaluation] for result in results]
        fields = fields_of([task.layer for task in parts], plan.pos)
        if results[0].task == Task.JOINT and evaluations[0].adds_xpos:
            fields.insert(1, "xpos")
        corpus = evaluations[0].training_parts[0]
        if "xpos" in fields and plan.pos == "upos" and corpus is evaluations[0].folds[0].train:
            corpus = evaluations[0].pos_with_xpos()
        held_out = [evaluations[0].folds[0].test] if evaluations[0].in_domain else []  # it is annotated all the same
        keys = {result.task: result.model for result in results}
        card = self._card(parts)
        card.measurements = list(measurements_in(run, keys, self.trainer, as_one).values())
        model = SavedModel(
            self.files.path / "models" / name,
            ",".join(dict.fromkeys(result.system for result in results)),
            plan.pos,
            keys,
            fields,
            corpus.forms.vocabulary,
            self._tokenizer(results[0].evaluation),
            keep_analyses(corpus, plan.pos, self.trainer),
            keep_sentences([corpus, *held_out], self.trainer),
            card=card.model_dump(),
        )
        save(model, self.trainer, partial(self.files.write, _description(name)))
        if len({(one.training_data.name, one.map_name) for one in evaluations}) > 1:
            self.files.prune(_recipe(name))
            return model, None
        systems, scenario = recipes.to_train(plan, evaluations[0], {task: one.system for task, one in parts.items()})
        self.files.write(_recipe(name), scenario)
        return model, systems

    def _card(self, parts: Mapping[Task, Result]) -> Card:
        """Its tagger and its lemmatizer may have been trained on different data."""
        cards = []
        for task, result in parts.items():
            evaluation = self.plan.evaluations[result.evaluation]
            system = evaluation.filter_lexicons(self.plan.systems[task][result.system])
            data = evaluation.training_data, evaluation.request.development, self.plan.unlabelled
            cards.append(new_card([system], evaluation.folds[0].train, *data))
        card = cards[0]
        for other in cards[1:]:
            card.inputs += [one for one in other.inputs if one not in card.inputs]
            card.versions |= other.versions
        return card

    def _save_best(self, run: Run, parts: Mapping[Task, Result]) -> OneModel:
        index = next(iter(parts.values())).evaluation
        evaluation = self.plan.evaluations[index]
        # A part that won on other texts may have been trained on these.
        tested = {
            task: one
            for task, one in parts.items()
            if _test_digest(self.plan.evaluations[one.evaluation]) == _test_digest(evaluation)
        }
        on_gold_tokens, from_text = model_scores(evaluation, tested, self._test_from_text(index), self.trainer)
        as_one = OneModel(
            path=f"models/{BEST}",
            systems={task: result.system for task, result in parts.items()},
            fields=[],
            to_train=None,
            evaluation=index,
            on_gold_tokens=on_gold_tokens,
            from_text=from_text,
        )
        model, to_train = self._save(run, BEST, parts, as_one)
        return as_one.model_copy(update={"fields": list(model.fields), "to_train": to_train})

    def _write_next_steps(self, run: Run, model: OneModel) -> None:
        """The scenarios that the report points to: for the fast alternative, and for learning from the test corpus."""
        plan, evaluation = self.plan, self.plan.evaluations[model.evaluation]
        scenarios = {}
        if fast := fast_alternative(run, measured(run, model.systems, model.evaluation)):
            model.to_train_fast, scenarios[FAST_SCENARIO] = recipes.to_train(plan, evaluation, fast.systems)
        if (index := run.across_domains) is not None:
            across = plan.evaluations[index]
            tested = {task: one.system for task, one in self._winners(run).items() if task in across.tasks}
            if winners := {task: tested[task] for task in needed_for_tagging(tested)}:
                scenarios[SAMPLE_SCENARIO] = recipes.to_learn_from_test(plan, across, winners)
        self.files.prune(FAST_SCENARIO, SAMPLE_SCENARIO, keep=scenarios)
        for name, scenario in scenarios.items():
            self.files.write(name, scenario)

    def _fit_tokenizer(self, index: int) -> str:
        evaluation = self.plan.evaluations[index]
        return fit_tokenizer(evaluation.training_reading(evaluation.folds[0]), self.trainer)

    def _tokenize_test(self, index: int) -> Reading | None:
        evaluation = self.plan.evaluations[index]
        test = evaluation.reading.take(evaluation.folds[0].sentences)
        return tokenized_again(test, load_tokenizer(self._tokenizer(index), self.trainer))


def _test_digest(evaluation: Evaluation) -> str:
    return evaluation.folds[0].test.only().digest


def _recipe(model: str) -> str:
    return f"train-{model}.toml"


def _description(model: str) -> str:
    return f"models/{model}/{MODEL_DESCRIPTION}"
