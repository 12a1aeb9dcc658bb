"""Options that several commands share."""

from collections.abc import Callable

import click


def _names(_context: click.Context, _option: click.Parameter, value: str | None) -> list[str] | None:
    names = [name.strip() for name in (value or "").split(",") if name.strip()]
    if value is not None and not names:
        raise click.BadParameter("give at least one name")
    return names or None


scenario = click.option("--scenario", metavar="NAME|FILE", help="A built-in scenario, or a TOML file.")
systems = click.option("--systems", metavar="A,B", callback=_names, help="See `evalkit list systems`.")
tasks = click.option(
    "--tasks",
    metavar="A,B",
    callback=_names,
    help="Of pos, joint, pipeline, lemma. [default: pos,joint,lemma]",
)
pos = click.option(
    "--pos",
    type=click.Choice(["upos", "xpos"], case_sensitive=False),
    help="The POS column. [default: upos if every corpus has it]",
)
features = click.option("--features", metavar="A,B", callback=_names, help="Only these feature categories.")
tag_map = click.option("--map", metavar="NAME|FILE", multiple=True, help="Rename tags before training.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="Seeds splits and training. [default: 0]")
plugins = click.option("--plugin", "plugins", metavar="FILE", multiple=True, help="A Python file that defines systems.")


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """How to read files that do not say so themselves."""
    for option in (
        click.option("--encoding", metavar="NAME", help="Of the files. [default: utf-8]"),
        click.option("--columns", metavar="A,B", callback=_names, help="A table's columns, as in form,_,lemma,xpos."),
        click.option("--format", metavar="NAME", help="Of the files, where it is not recognised."),
    ):
        command = option(command)
    return command
