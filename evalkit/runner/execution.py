"""Carries out a plan."""

import time
from collections.abc import Callable, Collection
from pathlib import Path

from joblib import cpu_count

from evalkit.corpora.corpus import digest
from evalkit.results import Run
from evalkit.runner.folder import RunFolder
from evalkit.runner.jobs import Job, jobs_of, stages
from evalkit.runner.workers import Workers
from evalkit.scenario.plan import Plan
from evalkit.store import Store
from evalkit.trainer import StoreTrainer

_SAVE_EVERY = 2.0  # seconds


class Observer:
    """Hears how a run is going. This one says nothing."""

    def planned(self, plan: Plan, folder: Path) -> None: ...

    def starting(self, jobs: list[Job], stored: int) -> None: ...

    def progress(self, message: str) -> None: ...

    def ended(self, job: Job, error: str | None) -> None: ...

    def reported(self, run: Run) -> None:
        """The report is written: of the cheap jobs before the slow ones start, and at the end."""


def execute(
    plan: Plan,
    path: Path,
    jobs: int | None,
    observer: Observer,
    draw: Callable[[Run], None],
    reports: Collection[str],
) -> Run:
    """`draw` writes the files named in `reports`."""
    store, seed = Store.default(), plan.scenario.seed
    observer.planned(plan, path)
    with store.lock(digest(str(path.resolve()))):  # two runs into one folder take turns
        everything, outcomes = jobs_of(plan)
        folder = RunFolder(path, plan, outcomes, store, reports)
        trainer, waiting = StoreTrainer(store, seed), []
        for job in everything:
            if all(trainer.has_prediction(job.lesson.key, text) for text in job.texts):
                folder.take_in(job, None)
            else:
                waiting.append(job)
        observer.starting(waiting, len(everything) - len(waiting))
        workers = Workers(store, seed, observer.progress, plan.scenario.plugin_files)
        for stage in stages(waiting):
            is_slow, cores = stage[0].stage
            if is_slow and any(outcome.answer for outcome in outcomes):
                _report(folder, draw, observer)
            count = max(1, min(jobs or cpu_count(), cpu_count() // cores))
            _run_stage(stage, workers, count, folder, observer)
        return _report(folder, draw, observer)


def _run_stage(jobs: list[Job], workers: Workers, count: int, folder: RunFolder, observer: Observer) -> None:
    saved_at = 0.0
    for job, error in workers.run(jobs, count):
        folder.take_in(job, error)
        observer.ended(job, error)
        if time.monotonic() - saved_at > _SAVE_EVERY:
            folder.save()
            saved_at = time.monotonic()


def _report(folder: RunFolder, draw: Callable[[Run], None], observer: Observer) -> Run:
    run = folder.save_with_models()
    draw(run)
    observer.reported(run)
    return run
