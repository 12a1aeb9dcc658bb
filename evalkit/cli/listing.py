"""`evalkit list`."""

import click


@click.command("list")
@click.argument("what", type=click.Choice(["systems", "scenarios", "corpora", "maps"]))
def list_command(what: str) -> None:
    """Show what is built in."""
    from evalkit import listings
    from evalkit.cli.printing import print_table

    print_table(getattr(listings, what)())
