"""`evalkit list`."""

import click

from evalkit.cli import options
from evalkit.scenario.settings import PluginSettings


@click.command("list")
@click.argument("what", type=click.Choice(["systems", "scenarios", "corpora", "maps"]))
@options.of(PluginSettings)
def list_command(what: str, plugins: list[str] | None) -> None:
    """Show what is built in or installed, and how to get the rest."""
    from evalkit import listings
    from evalkit.cli.printing import print_table

    print_table(listings.systems(plugins or ()) if what == "systems" else getattr(listings, what)())
