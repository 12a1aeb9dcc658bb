"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import click


def progress(message: str) -> None:
    click.echo(message, err=True)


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
lexicons = click.option("--lexicon", "lexicons", metavar="PATH", multiple=True, help="A lexicon or a word list.")
spelling = click.option("--spelling", metavar="A,B", callback=_names, help="Ignore these, of case, uv-ij, senses.")


def together(*options: Callable[..., Any]) -> Callable[..., Any]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


resources = together(
    lexicons,
    click.option("--vectors", metavar="FILE", help="Word vectors, for the systems that can use them."),
    spelling,
)
choosing = together(
    click.option(
        "--development", metavar="PATH", multiple=True, help="Data to choose on, such as a sample of your texts."
    ),
    click.option("--budget", metavar="TIME", help="For each training of auto, as in 90s, 10m or 2h."),
    click.option("--least-speed", metavar="N", type=click.FloatRange(0), help="Words a second that auto must tag."),
)
reading = together(
    click.option("--format", metavar="NAME", help="Of the files, where it is not recognised."),
    click.option("--columns", metavar="A,B", callback=_names, help="A table's columns, as in form,_,lemma,xpos."),
    click.option("--encoding", metavar="NAME", help="Of the files. [default: utf-8]"),
)
