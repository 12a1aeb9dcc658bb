"""A plan as jobs, one for each model, cheap ones first."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, product

from evalkit.adapters.composite import with_members
from evalkit.adapters.ensemble.calibration import Calibrated
from evalkit.adapters.ensemble.development import DevelopmentSplit
from evalkit.adapters.ensemble.pipeline import as_trained
from evalkit.adapters.ensemble.pos_first import lacks_many_features, pos_first, with_pos_layer
from evalkit.artifacts.manifest import BestModel, Calibration, MixOutcome, Outcome, Result, Trial
from evalkit.contract import Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.runner.estimates import Training, efforts
from evalkit.scenario.evaluation import Evaluation, Fold
from evalkit.scenario.mixes import mixes_of, system_for_mixes
from evalkit.scenario.plan import Plan
from evalkit.scenario.pos_columns import can_carry_xpos
from evalkit.scenario.sweeps import Sweep
from evalkit.training.spec import TrainingSpec
from evalkit.training.store import Label
from evalkit.training.trainer import StoreTrainer

_SLOW = 60.0  # seconds of effort


@dataclass
class Job:
    """One model to train, with the texts that it then tags."""

    label: str
    spec: TrainingSpec
    origin: str
    """The same for all jobs that train on one fold, or on a part of it."""
    effort: float
    """Rough seconds, without the members that earlier jobs train."""
    total_effort: float
    """With all its members."""
    in_store: Label
    """What `evalkit store` lists its entries under."""
    results: list[Result] = field(default_factory=list)
    """What this model answers: several tasks, or several test corpora."""
    texts: dict[str, Corpus] = field(default_factory=dict)
    """What it tags, by digest."""

    @property
    def stage(self) -> tuple[bool, int]:
        cores = self.spec.adapter.needs().cores
        return cores > 1 or self.total_effort > _SLOW, cores

    @property
    def wants_gpu(self) -> bool:
        """Whether its system, or any member, trains on a GPU if there is one."""
        return any(system.needs().gpu for system in with_members(self.spec.adapter))

    def is_stored(self, trainer: StoreTrainer) -> bool:
        """Whether the store has the model and all its predictions."""
        return all(trainer.has_prediction(self.spec.key, text) for text in self.texts.values())


class Jobs:
    """The results stand in the order to show them."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._jobs = plan, dict[str, Job]()
        self.outcomes, self.trials = list[Outcome](), list[Trial]()
        self.mixes = [mixes_of(evaluation, plan.pos) for evaluation in plan.evaluations]
        """For each evaluation, the same with less training data."""
        self.mix_outcomes: list[MixOutcome] = []
        self.development: dict[tuple[str, Task, int, int], Corpus] = {}
        """What each sweep chooses on, by task, evaluation and fold."""
        self._efforts: dict[str, dict[Training, float]] = {}
        for index, evaluation in enumerate(plan.evaluations):
            for task in evaluation.tasks:
                self.outcomes += self._outcomes(task, index)
                self.mix_outcomes += self._mix_outcomes(task, index)
                for sweep, fold in product(plan.sweeps, evaluation.folds):
                    self.trials += self._trials(sweep, task, index, fold)
        self._count_shared_members_once()

    def __iter__(self) -> Iterator[Job]:
        return iter(sorted(self._jobs.values(), key=lambda job: (job.stage, job.total_effort)))

    def add_mix(self, index: int, name: str) -> tuple[list[Job], list[Outcome]]:
        """Make one of an evaluation's mixes the plan's last evaluation, for all the systems."""
        mix, evaluations = (
            next(one for one in self.mixes[index] if one.training_data.name == name),
            self.plan.evaluations,
        )
        if any(one.name == mix.name for one in evaluations):
            mix.suffix = f" #{len(evaluations) + 1}"
        evaluations.append(mix)
        outcomes = [outcome for task in mix.tasks for outcome in self._outcomes(task, len(evaluations) - 1)]
        keys = {outcome.model for outcome in outcomes}
        return [job for job in self if job.spec.key in keys], outcomes

    def to_calibrate(self, best: Mapping[Task, BestModel]) -> tuple[list[Job], list[Calibration]]:
        """Each task's winner, on the first fold of the evaluations that share its tagset."""
        jobs, calibrations, evaluations = {}, [], self.plan.evaluations
        for task, winner in best.items():
            adapter = self.plan.systems[task][winner.system]
            for index, evaluation in enumerate(evaluations if adapter.capabilities.is_trained_here else ()):
                if task in evaluation.tasks and evaluation.map_name == evaluations[winner.evaluations[0]].map_name:
                    calibrations.append(Calibration(system=winner.system, task=task, evaluation=index, fold=1))
                    label, train = f"calibrating {winner.system}", evaluation.training_parts[0]
                    job = self._add(calibrations[-1], label, Calibrated(adapter), train, self.plan.scenario.seed)
                    jobs[job.spec.key] = job
        return list(jobs.values()), calibrations

    def for_best_model(self, task: Task, winner: BestModel, text: Corpus | None) -> tuple[Job, Result]:
        """A task's winner as it goes into the one best model: calibrated, with the XPOS if it can learn that, and
        with the POS of the words that have no features yet. It also tags `text`.

        Mostly this is a job of `to_calibrate`."""
        adapter, index = self.plan.systems[task][winner.system], winner.evaluations[0]
        evaluation = self.plan.evaluations[index]
        fold, train = evaluation.folds[0], evaluation.training_parts[0]
        if task == Task.JOINT and lacks_many_features(train):
            xpos = evaluation.training_xpos(fold) if evaluation.adds_xpos else None
            adapter, train = pos_first(adapter), with_pos_layer(train, xpos)
        elif task == Task.POS and evaluation.adds_xpos and can_carry_xpos(adapter, task):
            has_learned_xpos = adapter.capabilities.is_network and train is not fold.train
            if not has_learned_xpos:
                adapter, train = adapter.in_run(Task.JOINT, [Task.JOINT], ()), evaluation.pos_with_xpos()
            task = Task.JOINT
        result = Result(system=winner.system, task=task, evaluation=index, fold=1)
        label, texts = f"calibrating {winner.system}", filter(None, [text])
        return self._add(result, label, Calibrated(adapter), train, self.plan.scenario.seed, *texts), result

    def _count_shared_members_once(self) -> None:
        trained: defaultdict[tuple[str, int, int], set[Training]] = defaultdict(set)
        for job in self:
            on_this_data, needed = trained[job.origin, len(job.spec.corpus), job.spec.seed], self._efforts[job.spec.key]
            new = [seconds for training, seconds in needed.items() if training not in on_this_data]
            job.effort = sum(new) or job.total_effort  # the same system, on other columns
            on_this_data.update(needed)

    def _outcomes(self, task: Task, index: int) -> Iterator[Outcome]:
        evaluation = self.plan.evaluations[index]
        for (name, adapter), fold in product(self.plan.systems[task].items(), evaluation.folds):
            outcome = Outcome(system=name, task=task, evaluation=index, fold=fold.number)
            self._add(outcome, name, adapter, evaluation.training_parts[fold.number - 1], self.plan.scenario.seed)
            yield outcome

    def _mix_outcomes(self, task: Task, index: int) -> Iterator[MixOutcome]:
        systems = self.plan.systems[task]
        if not (name := system_for_mixes(systems, task)):
            return
        for mix in (one for one in self.mixes[index] if task in one.tasks):
            for fold, train in zip(mix.folds, mix.training_parts, strict=True):
                data = mix.training_data
                outcome = MixOutcome(
                    system=name, task=task, evaluation=index, fold=fold.number, train=data.name, has_own=bool(data.own)
                )
                self._add(outcome, name, systems[name], train, self.plan.scenario.seed, mix=mix)
                yield outcome

    def _trials(self, sweep: Sweep, task: Task, index: int, fold: Fold) -> Iterator[Trial]:
        if not all(variant.can(task) for variant in sweep.variants):
            return
        whole = self.plan.evaluations[index].training_parts[fold.number - 1]
        split, texts = DevelopmentSplit(whole, whole), []
        if sweep.chooses:
            split = DevelopmentSplit.of(whole, sweep.variants, self.plan.scenario.seed)
            texts = [split.development]
            self.development[sweep.name, task, index, fold.number] = split.development
        variants = [variant.in_run(task, list(self.plan.systems), ()) for variant in sweep.variants]
        sizes = [*(words for words in sweep.words if words < len(split.train)), None]
        for seed, words in product(sweep.seeds, sizes):
            train = split.sample(words, seed)
            if task.layer not in train:
                continue
            for options, variant in zip(sweep.settings, variants, strict=True):
                trial = Trial(
                    system=sweep.name,
                    task=task,
                    evaluation=index,
                    fold=fold.number,
                    options=options,
                    seed=seed,
                    size=words,
                    train_words=len(train),
                )
                self._add(trial, sweep.name, variant, train, seed, *texts)
                yield trial

    def _add(
        self,
        result: Result,
        name: str,
        adapter: Adapter,
        train: Corpus,
        seed: int,
        *texts: Corpus,
        mix: Evaluation | None = None,
    ) -> Job:
        evaluation, task = mix or self.plan.evaluations[result.evaluation], result.task
        fold, adapter = evaluation.folds[result.fold - 1], as_trained(adapter, task, train)
        spec = TrainingSpec.of(evaluation.filter_lexicons(adapter), task, train, seed)
        if spec.key not in self._jobs:
            self._efforts[spec.key] = efforts(adapter, task, len(train))
            effort = sum(self._efforts[spec.key].values())
            label, in_store = _label(name, evaluation, fold, spec), Label(result.system, evaluation.training_data.name)
            self._jobs[spec.key] = Job(label, spec, fold.train.digest, effort, effort, in_store)
        job, result.model = self._jobs[spec.key], spec.key
        job.results.append(result)
        job.texts |= {text.digest: text for text in (one.only() for one in (fold.test, *texts))}
        return job


def stages(jobs: list[Job]) -> list[list[Job]]:
    """Jobs that are alike in being slow and in the cores that they take."""
    return [_one_of_each_first(list(stage)) for _, stage in groupby(jobs, lambda job: job.stage)]


def _one_of_each_first(jobs: list[Job]) -> list[Job]:
    """So that the workers compile different systems, and do not wait for each other. Members stay before composites."""
    firsts: dict[str, Job] = {}
    for job in jobs:
        if job.effort == job.total_effort:
            firsts.setdefault(job.spec.adapter.name, job)
    return [*firsts.values(), *(job for job in jobs if job is not firsts.get(job.spec.adapter.name))]


def _label(name: str, evaluation: Evaluation, fold: Fold, spec: TrainingSpec) -> str:
    parts = [f"{name} on {evaluation.training_data.name}"]
    if not spec.adapter.capabilities.multitask:
        parts.append(spec.task)
    if len(evaluation.folds) > 1:
        parts.append(f"fold {fold.number}")
    return ", ".join(parts)
