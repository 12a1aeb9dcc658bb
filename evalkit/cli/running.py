"""`evalkit run` and `evalkit report`."""

from typing import Any

import click

import evalkit
from evalkit.cli import options
from evalkit.cli.corpora import fetching_what_is_missing


@click.command()
@options.scenario
@click.option(
    "--corpus", metavar="PATH", multiple=True, help="Evaluate in domain, on its own split or on folds."
)
@click.option("--train", metavar="PATH", multiple=True, help="Training data; several are joined.")
@click.option("--test", metavar="PATH", multiple=True, help="Test data; each is scored apart.")
@click.option("--folds", type=click.IntRange(1, 1000), help="The number of splits of --corpus. [default: 3]")
@click.option("--split", type=click.Choice(["random", "kfold", "document"]), help="How to split --corpus.")
@options.systems
@options.tasks
@options.pos
@options.features
@options.tag_map
@click.option("--score-map", metavar="NAME|FILE", multiple=True, help="Rename tags only when scoring.")
@click.option("--out", metavar="DIR", help="The run's folder. [default: one under runs/]")
@click.option("--jobs", type=click.IntRange(1), help="Trainings at once. [default: one per core]")
@options.seed
@options.reading
def run(**settings: Any) -> None:
    """Train systems, score them in and out of domain, and write a report."""
    if not (settings["scenario"] or settings["corpus"] or (settings["train"] and settings["test"])):
        raise click.UsageError("give --scenario, --corpus, or both --train and --test.")
    if (settings["folds"] or settings["split"]) and settings["test"] and not settings["corpus"]:
        raise click.UsageError("--folds and --split need --corpus.")
    from evalkit.cli.terminal import Watcher, print_run

    def attempt() -> evalkit.Run:
        with Watcher() as watcher:
            return evalkit.run(**settings, observer=watcher)

    finished = fetching_what_is_missing(attempt)
    print_run(finished)
    if finished.failed:
        raise SystemExit(1)


@click.command()
@click.argument("folder", metavar="DIR")
def report(folder: str) -> None:
    """Draw a run's report again. Trains nothing."""
    from evalkit.cli.terminal import print_run

    print_run(evalkit.report(folder))
