"""Turns the declared settings into options of the command line."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from evalkit.support.options import Option, declared_in

Command = TypeVar("Command", bound=Callable[..., Any])

scenario = click.option("--scenario", metavar="NAME|FILE", help="A built-in scenario, or a TOML file.")
force = click.option(
    "--force", is_flag=True, help="Replace files that evalkit did not write, or that were edited since."
)


def progress(message: str) -> None:
    """Print a message on stderr."""
    from evalkit.cli.printing import printable

    click.echo(printable(message), err=True)


def of(settings: type) -> Callable[[Command], Command]:
    """A decorator that gives a command each option of a TypedDict in `evalkit.scenario.settings`."""

    def decorate(command: Command) -> Command:
        for key, option in reversed(declared_in(settings).items()):
            command = _as_click_option(key, option)(command)
        return command

    return decorate


def _as_click_option(key: str, option: Option) -> Callable[[Command], Command]:
    def parse(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        try:
            return None if value in (None, ()) else option.parse(value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    flag = option.flag or f"--{key.replace('_', '-')}"
    return click.option(flag, key, metavar=option.metavar, multiple=option.repeats, callback=parse, help=option.help)
