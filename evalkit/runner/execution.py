"""Carries out a plan."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from evalkit.artifacts.run import Run
from evalkit.runner.folder import RunFolder
from evalkit.runner.jobs import Job, Jobs, stages
from evalkit.runner.workers import Processes, Workers
from evalkit.scenario.plan import Plan
from evalkit.support.digests import digest
from evalkit.support.output import Output
from evalkit.training.store import Store
from evalkit.training.trainer import StoreTrainer

_SAVE_EVERY = 2.0  # seconds


class Observer:
    """Hears how a run is going. This one says nothing."""

    def planned(self, plan: Plan, folder: Path) -> None:
        """The corpora are read, and the folds are made."""

    def starting(self, jobs: list[Job], stored: int) -> None:
        """These jobs are about to run. So many others were found in the store."""

    def progress(self, message: str) -> None:
        """A long training says how it is going."""

    def ended(self, job: Job, error: str | None) -> None:
        """A job is done, or has failed with this error."""

    def reported(self, run: Run) -> None:
        """The report is written: of the cheap jobs before the slow ones start, and at the end."""


def preview(plan: Plan, most: int | None) -> pd.DataFrame:
    """A row for each training: whether the store has it, and if not, its rough share of the time."""
    trainer = StoreTrainer(Store.default(), plan.scenario.seed)
    jobs = list(Jobs(plan))
    seconds = shares_of_time([job for job in jobs if not job.is_stored(trainer)], most)
    rows = [
        (job.label, job.results[0].system, job.spec.key not in seconds, seconds.get(job.spec.key, 0.0)) for job in jobs
    ]
    return pd.DataFrame(rows, columns=["training", "system", "stored", "seconds"])


def shares_of_time(jobs: list[Job], most: int | None) -> dict[str, float]:
    """By its key, roughly the seconds that each job adds to a run with at most `most` trainings at once."""
    shares: dict[str, float] = {}
    for stage in stages(jobs):
        efforts = [job.effort for job in stage]
        # A stage lasts at least as long as its longest job.
        speed_up = min(Processes.at_once(stage[0], most), sum(efforts) / max(efforts))
        shares |= {job.spec.key: job.effort / speed_up for job in stage}
    return shares


def execute(
    plan: Plan,
    path: Path,
    output: Output,
    most: int | None,
    scheduler: str | None,
    observer: Observer,
    draw: Callable[[Run], None],
    reports: Collection[str],
) -> Run:
    """Fill the folder `path`, with at most `most` trainings at once. `draw` writes the files named in `reports`."""

    def report(run: Run) -> Run:
        draw(run)
        observer.reported(run)
        return run

    def finish(stage: list[Job]) -> None:
        saved_at = time.monotonic()
        for job, error in workers.run(stage):
            folder.take_in(job, error)
            observer.ended(job, error)
            if not error:
                folder.models.prepare(job)
            if time.monotonic() - saved_at > _SAVE_EVERY:
                folder.save()
                saved_at = time.monotonic()

    store, jobs = Store.default(), Jobs(plan)
    # Two runs into one folder take turns.
    with (
        store.in_use(),
        store.lock(digest(str(path.resolve()))),
        _workers(jobs, store, most, scheduler, observer) as workers,
    ):
        folder = RunFolder(path, jobs, store, output, reports)
        waiting = folder.take_in_stored(list(jobs))
        folder.save()
        observer.starting(waiting, len(list(jobs)) - len(waiting))
        for stage in stages(waiting):
            if stage[0].stage[0] and any(outcome.answer for outcome in jobs.outcomes):
                report(folder.save_with_models())
            finish(stage)
        folder.save()
        for index, comparison in Run(path).mix_comparisons.items():
            if comparison.chosen is not comparison.everything:
                adding, outcomes = jobs.add_mix(index, comparison.chosen.name)
                folder.add_last_evaluation(outcomes, replaces=index)
                observer.progress(f"Training all the systems on {comparison.chosen.name}, which did best")
                for stage in stages(folder.take_in_stored(adding)):
                    for job, error in workers.run(stage):
                        folder.take_in(job, error)
        folder.save()
        run = Run(path)
        calibrating, folder.manifest.calibrations = jobs.to_calibrate(run.best)
        text, best_parts = folder.models.running_text(run), {}
        for task, winner in folder.models.parts_of_best(run).items():
            job, best_parts[task] = jobs.for_best_model(task, winner, text)
            calibrating.append(job)
        if waiting := folder.take_in_stored(list({job.spec.key: job for job in calibrating}.values())):
            observer.progress("Calibrating the confidence of the best models")
            for job, error in workers.run(waiting):
                folder.take_in(job, error)
        return report(folder.save_with_models(best_parts))


@contextmanager
def _workers(
    jobs: Jobs, store: Store, most: int | None, scheduler: str | None, observer: Observer
) -> Iterator[Workers]:
    plugins = jobs.plan.scenario.plugin_files
    if not scheduler:
        yield Processes(store, observer.progress, plugins, most)
        return
    from evalkit.runner.cluster import Cluster, connect  # it needs an extra

    with connect(scheduler) as client:
        yield Cluster(client, jobs, store, observer.progress, plugins)
