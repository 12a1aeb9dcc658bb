"""`evalkit run`, `split` and `report`."""

from collections.abc import Callable
from typing import Any

import click

import evalkit
from evalkit.cli import options
from evalkit.cli.corpora import fetching_what_is_missing

_data_options = options.together(
    options.scenario,
    click.option("--corpus", metavar="PATH", multiple=True, help="Evaluate in domain: its own split, or folds."),
    click.option("--train", metavar="PATH", multiple=True, help="Training data; several are joined."),
    click.option("--test", metavar="PATH", multiple=True, help="Test data; each is scored apart."),
    click.option("--folds", type=click.IntRange(1, 1000), help="How many splits of --corpus. [default: 3]"),
    click.option("--split", type=click.Choice(["random", "kfold", "document"]), help="How to split it."),
    options.tasks,
    options.pos,
    options.features,
    options.tag_map,
    options.seed,
    options.reading,
)


def _predictions(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = dict(value.partition("=")[::2] for value in values)
    if len(pairs) < len(values) or not all(name and path for name, path in pairs.items()):
        raise click.BadParameter("write NAME=PATH, with each name once")
    return pairs


def _watched(call: Callable[..., Any], settings: dict[str, Any]) -> Any:
    if not (settings["scenario"] or settings["corpus"] or (settings["train"] and settings["test"])):
        raise click.UsageError("give --scenario, --corpus, or both --train and --test.")
    if (settings["folds"] or settings["split"]) and settings["test"] and not settings["corpus"]:
        raise click.UsageError("--folds and --split need --corpus.")
    from evalkit.cli.terminal import Watcher

    def attempt() -> Any:
        with Watcher() as watcher:
            return call(**settings, observer=watcher)

    return fetching_what_is_missing(attempt)


@click.command()
@_data_options
@options.systems
@options.resources
@options.choosing
@click.option("--score-map", metavar="NAME|FILE", multiple=True, help="Rename tags only when scoring.")
@options.plugins
@click.option(
    "--predictions", metavar="NAME=PATH", multiple=True, callback=_predictions,
    help="Take in the output of a tagger that ran on the files of `evalkit split`.",
)  # fmt: skip
@click.option("--out", metavar="DIR", help="The run's folder. [default: one under runs/]")
@click.option("--jobs", type=click.IntRange(1), help="Trainings at once. [default: one per core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the trainings on this Dask scheduler's workers.")
@click.option("--dry-run", is_flag=True, help="Only show what would be trained, and for about how long.")
def run(dry_run: bool, scheduler: str | None, **settings: Any) -> None:
    """Train systems, score them in and out of domain, and write a report."""
    if dry_run:
        trainings = _watched(evalkit.dry_run, settings)
        from evalkit.cli.terminal import print_preview

        print_preview(trainings)
        return
    finished = _watched(evalkit.run, settings | {"scheduler": scheduler})
    from evalkit.cli.terminal import print_run

    print_run(finished)
    if finished.failed:
        raise SystemExit(1)


@click.command()
@_data_options
@click.option("--out", metavar="DIR", required=True, help="The folder to write to.")
def split(**settings: Any) -> None:
    """Write a run's folds as CoNLL-U files, for a tagger that runs elsewhere."""
    from evalkit.cli.printing import print_table

    print_table(_watched(evalkit.split, settings))


@click.command()
@click.argument("folder", metavar="DIR")
def report(folder: str) -> None:
    """Draw a run's report again. Trains nothing."""
    from evalkit.cli.terminal import print_run

    print_run(evalkit.report(folder))
