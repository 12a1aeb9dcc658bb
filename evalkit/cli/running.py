"""`evalkit run`, `split` and `report`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

import evalkit
from evalkit.cli import options
from evalkit.cli.corpora import fetching_what_is_missing
from evalkit.scenario.settings import RunSettings, SplitSettings
from evalkit.support.errors import FilesInUse


@contextmanager
def _printing_despite_files_in_use() -> Iterator[None]:
    """A run that lacks only such files has its results. They are printed before the error."""
    try:
        yield
    except FilesInUse as error:
        from evalkit.cli.terminal import print_run

        if error.finished:
            print_run(evalkit.Run(error.finished))
        raise


def _watched(call: Callable[..., Any], settings: dict[str, Any]) -> Any:
    if not (settings["scenario"] or settings["corpus"] or (settings["train"] and settings["test"])):
        raise click.UsageError("give --scenario, --corpus, or both --train and --test.")
    if (settings["folds"] or settings["split"]) and settings["train"] and settings["test"] and not settings["corpus"]:
        raise click.UsageError("--folds and --split need --corpus.")
    from evalkit.cli.terminal import Watcher

    def attempt() -> Any:
        with Watcher(settings.get("jobs")) as watcher:
            return call(**settings, observer=watcher)

    return fetching_what_is_missing(attempt)


@click.command()
@options.scenario
@options.of(RunSettings)
@click.option("--out", metavar="DIR", help="The run's folder. [default: one under runs/]")
@click.option("--jobs", type=click.IntRange(1), help="Trainings at once. [default: one per core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the trainings on this Dask scheduler's workers.")
@click.option("--dry-run", is_flag=True, help="Only show what would be trained, and for about how long.")
@options.force
def run(dry_run: bool, force: bool, scheduler: str | None, **settings: Any) -> None:
    """Train systems, score them in and out of domain, and write a report."""
    if dry_run:
        trainings = _watched(evalkit.dry_run, settings)
        from evalkit.cli.terminal import print_preview

        print_preview(trainings)
        return
    with _printing_despite_files_in_use():
        finished = _watched(evalkit.run, settings | {"scheduler": scheduler, "force": force})
    from evalkit.cli.terminal import print_run

    print_run(finished)
    if finished.failed:
        raise SystemExit(1)


@click.command()
@options.scenario
@options.of(SplitSettings)
@options.force
@click.option("--out", metavar="DIR", required=True, help="The folder to write to.")
def split(**settings: Any) -> None:
    """Write a run's folds as CoNLL-U files, for a tagger that runs elsewhere."""
    from evalkit.cli.printing import print_table

    print_table(_watched(evalkit.split, settings))


@click.command()
@click.argument("folder", metavar="DIR")
@options.force
def report(folder: str, force: bool) -> None:
    """Draw a run's report again. Trains nothing."""
    from evalkit.cli.terminal import print_run

    with _printing_despite_files_in_use():
        print_run(evalkit.report(folder, force=force))
