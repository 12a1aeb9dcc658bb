"""A plan as jobs, one for each model, cheap ones first."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import groupby

from evalkit.contract import Adapter, Task
from evalkit.corpora.corpus import Corpus
from evalkit.corpora.tags import categories_in
from evalkit.manifest import Outcome
from evalkit.scenario.plan import Plan
from evalkit.trainer import Lesson

_SLOW = 60.0  # seconds of effort


@dataclass
class Job:
    label: str
    lesson: Lesson
    effort: float
    """Rough seconds, without the members that other jobs train."""
    total_effort: float
    outcomes: list[Outcome] = field(default_factory=list)
    """What this model answers: several tasks, or several test corpora."""
    texts: list[Corpus] = field(default_factory=list)

    @property
    def stage(self) -> tuple[bool, int]:
        cores = self.lesson.adapter.cores()
        return cores > 1 or self.total_effort > _SLOW, cores


def jobs_of(plan: Plan) -> tuple[list[Job], list[Outcome]]:
    """The jobs in the order to run them, and their outcomes in the order to show them."""
    jobs: dict[str, Job] = {}
    outcomes = []
    for index, evaluation in enumerate(plan.evaluations):
        for task in evaluation.tasks:
            for name, adapter in plan.systems[task].items():
                for fold in evaluation.folds:
                    lesson = Lesson.of(adapter, task, fold.train, plan.scenario.seed)
                    if lesson.key not in jobs:
                        label = f"{name} on {evaluation.train_side.name}" + f", {task}" * (not adapter.multitask)
                        label += f", fold {fold.number}" * (len(evaluation.folds) > 1)
                        own = _effort(adapter, task, fold.train, plan.systems[task].values())
                        jobs[lesson.key] = Job(label, lesson, own, _effort(adapter, task, fold.train, ()))
                    outcomes.append(
                        Outcome(system=name, task=task, evaluation=index, fold=fold.number, model=lesson.key)
                    )
                    jobs[lesson.key].outcomes.append(outcomes[-1])
                    jobs[lesson.key].texts.append(fold.test.only())
    return sorted(jobs.values(), key=lambda job: (job.stage, job.total_effort)), outcomes


def stages(jobs: list[Job]) -> list[list[Job]]:
    """Jobs that are alike in being slow and in the cores that they take."""
    return [list(stage) for _, stage in groupby(jobs, lambda job: job.stage)]


def _effort(adapter: Adapter, task: Task, train: Corpus, elsewhere: Collection[Adapter]) -> float:
    if task == "pipeline" and not adapter.answers_by_category():
        return (len(categories_in(train["joint"].vocabulary)) + 1) * _effort(adapter, "pos", train, ())
    members = [member for member in adapter.members() if member not in elsewhere]
    return 0.05 + adapter.effort(task, len(train)) + sum(_effort(member, task, train, elsewhere) for member in members)
