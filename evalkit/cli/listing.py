"""`evalkit list`."""

import click

from evalkit.cli import options


@click.command("list")
@click.argument("what", type=click.Choice(["systems", "scenarios", "corpora", "maps"]))
@options.plugins
def list_command(what: str, plugins: tuple[str, ...]) -> None:
    """Show what is built in or installed, and how to get the rest."""
    from evalkit import listings
    from evalkit.cli.printing import print_table

    print_table(listings.systems(plugins) if what == "systems" else getattr(listings, what)())
