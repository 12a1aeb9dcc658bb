"""A run in the terminal: its plan and progress on stderr, its results on stdout."""

import time
from datetime import timedelta
from pathlib import Path
from typing import Self

import pandas as pd
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn, TimeElapsedColumn
from rich.text import Text

from evalkit.artifacts.manifest import ALL_LAYERS
from evalkit.artifacts.recommendation import TAG_AND_LEMMA, Recommendation
from evalkit.artifacts.run import Run
from evalkit.cli.printing import console, print_table, printable, say
from evalkit.runner.estimates import seconds_left
from evalkit.runner.execution import Observer, shares_of_time
from evalkit.runner.jobs import Job
from evalkit.scenario.plan import Plan
from evalkit.support import shell
from evalkit.support.wording import counted, duration

_LOG_EVERY = 5.0  # seconds between lines, where there is no terminal to redraw


class _TimeLeft(ProgressColumn):
    def render(self, task: Task) -> Text:
        since_last = time.monotonic() - task.fields["last"]
        left = seconds_left(task.completed, task.remaining or 0, (task.elapsed or 0) - since_last, since_last)
        return Text(f"about {timedelta(seconds=round(left))} left")


class Watcher(Observer):
    """Shows the plan, and then a progress bar or, without a terminal, a line now and then."""

    def __init__(self, most: int | None) -> None:
        """`most` trainings run at once."""
        self._most, self._shares = most, dict[str, float]()
        self._left = _TimeLeft()
        columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), self._left
        self._console = console(stderr=True)
        self._bar = Progress(*columns, console=self._console, transient=True, disable=not self._console.is_terminal)
        self._done = self._total = 0
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def planned(self, plan: Plan, folder: Path) -> None:
        for evaluation in plan.evaluations:
            request = evaluation.request
            self.progress(f"{evaluation.name}: {evaluation.method}")
            test_role = "corpus" if request.kind == "folds" else "test"
            for role, dataset in (
                ("train", request.train),
                ("development", request.development),
                (test_role, request.test),
            ):
                for file in dataset.files:
                    self.progress(f"  {role}: {file}")
            for note in evaluation.notes:
                self.progress(f"  {note}")
        for task, systems in plan.systems.items():
            column = f" ({plan.pos.upper()})" if task.is_tagging else ""
            self.progress(f"{task}{column}: {', '.join(systems) or 'no system'}")
        for sweep in plan.sweeps:
            sizes = counted(len(sweep.words) + 1, "training size")
            self.progress(
                f"sweep {sweep.name}: {counted(len(sweep.variants), 'setting')}, "
                f"{counted(len(sweep.seeds), 'seed')}, {sizes}"
            )
        for note in [*plan.notes, f"Output folder: {folder}"]:
            self.progress(note)

    def starting(self, jobs: list[Job], stored: int) -> None:
        self._total, self._shares = len(jobs), shares_of_time(jobs, self._most)
        self.progress(f"{counted(len(jobs), 'training')} to do, {stored} found in the store")
        self._bar.add_task(f"0/{len(jobs)}", total=sum(self._shares.values()), last=time.monotonic())
        self._bar.start()

    def progress(self, message: str) -> None:
        self._console.print(printable(message), soft_wrap=True)

    def ended(self, job: Job, error: str | None) -> None:
        self._done += 1
        task, now = self._bar.tasks[0], time.monotonic()
        self._bar.update(
            task.id, advance=self._shares[job.spec.key], description=f"{self._done}/{self._total}", last=now
        )
        if error:
            self.progress(f"{job.label} failed: {error}")
        elif self._bar.disable and now - self._logged > _LOG_EVERY:
            self.progress(f"{task.description} done ({job.label}), {self._left.render(task)}")
            self._logged = now

    def reported(self, run: Run) -> None:
        if run.waiting:
            self.progress(f"A first report, without the slow systems: {run.folder / 'report.html'}")


def print_preview(trainings: pd.DataFrame) -> None:
    """For each system, what a dry run found to do."""
    groups = trainings.assign(new=~trainings["stored"]).groupby("system", sort=False)
    table = groups[["new", "stored", "seconds"]].sum().astype({"new": int, "stored": int})
    print_table(table.assign(seconds=table["seconds"].map(duration)).rename(columns={"seconds": "time"}).reset_index())
    new = counted(int(table["new"].sum()), "training")
    say(f"\n{new} to do, in roughly {duration(table['seconds'].sum())} on this machine. Nothing was trained.")


def print_run(run: Run) -> None:
    """Each evaluation's scores and notes, and where the models and the report are."""
    names = {"oov_accuracy": "OOV", "train_seconds": "train s", "tag_seconds": "tag s"}
    for evaluation in run.manifest.evaluations:
        rows = run.summary[run.summary["evaluation"] == evaluation.name]
        spread = ["spread"] if len(evaluation.folds) > 1 else []
        table = rows[["task", "system", "accuracy", *spread, *names]].rename(columns=names)
        print_table(table, f"{evaluation.name}: {'in' if evaluation.in_domain else 'out of'} domain")
        for note in evaluation.notes:
            say(note)
    for comparison in run.mix_comparisons.values():
        table = comparison.table()
        table["task"] += " (" + table["system"] + ")"
        by_mix = table.pivot_table("accuracy", "train", "task", sort=False).reset_index()
        print_table(by_mix, f"What to train on, for texts like {comparison.own}")
        say(" ".join([f"{comparison.headline}.", *comparison.reasons()]))
    say("")
    for note in filter(None, [run.manifest.note, *run.manifest.notes]):
        say(note)
    for system, error in dict.fromkeys((outcome.system, outcome.error) for outcome in run.failed):
        say(f"{system} failed: {error}", style="red")
    for task, best in run.best.items():
        data = f", trained on {run.manifest.evaluations[best.evaluations[0]].train}" if best.trainings > 1 else ""
        saved = f", saved in {run.folder / best.path}" if best.path else ""
        reason = f" (as good as {best.most_accurate}, and much cheaper)" if best.most_accurate != best.system else ""
        say(f"Best for {task}: {best.system}{reason}{data}{saved}")
    if run.recommended and (model := run.manifest.one_model):
        say(f"The model to use is {_summary(run, run.recommended)}")
        say("  " + shell.command(["evalkit", "tag", run.folder / model.path, "TEXT"]))
    if run.fast:
        say(f"The fast alternative is {_summary(run, run.fast)}")
    say(f"Report: {run.folder / 'report.html'}")


def _summary(run: Run, model: Recommendation) -> str:
    names = {ALL_LAYERS: TAG_AND_LEMMA}
    scores = ", ".join(f"{names.get(layer, layer)} {accuracy:.2f}%" for layer, accuracy in model.accuracy.items())
    summary = f"{model.name}. On {run.manifest.evaluations[model.evaluation].name}: {scores}."
    has_two_figures = "pos" in run.best and any(task.has_features for task in model.systems)
    return f"{summary} Its POS is that of its joint tags." if has_two_figures else summary
