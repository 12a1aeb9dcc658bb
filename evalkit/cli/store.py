"""`evalkit store` and `evalkit store prune`."""

from typing import TYPE_CHECKING

import click

import evalkit
from evalkit.support.wording import file_size

if TYPE_CHECKING:
    import pandas as pd


@click.group("store", invoke_without_command=True)
@click.pass_context
def store_group(context: click.Context) -> None:
    """Show where the store of models and predictions is, and what it holds."""
    if context.invoked_subcommand:
        return
    from evalkit.cli.printing import say

    found = evalkit.store()
    say(
        f"The store is {found.folder}. "
        + (f"It holds {file_size(found.size)}." if len(found.table) else "It is empty.")
    )
    if len(found.table):
        _print_entries(found.table)
        say("To free space: evalkit store prune --max-size 200MB")
    for folder, size in found.corpora.items():
        say(f"Corpora, which are never pruned: {file_size(size)} in {folder}")


@store_group.command()
@click.option("--older-than", metavar="TIME", help="Remove what was not used for so long, as in 12h, 30d or 8w.")
@click.option("--max-size", metavar="SIZE", help="Remove the least recently used, down to a size like 500MB.")
@click.option("--dry-run", is_flag=True, help="Only show what would be removed.")
def prune(older_than: str | None, max_size: str | None, dry_run: bool) -> None:
    """Free space. Running commands, saved models, runs and corpora lose nothing."""
    from evalkit.cli.printing import say

    pruned = evalkit.prune_store(older_than=older_than, max_size=max_size, dry_run=dry_run)
    if len(pruned.removed):
        _print_entries(pruned.removed)
    freed, left = file_size(pruned.freed), file_size(pruned.left)
    say(f"This would remove {freed}, and leave {left}." if dry_run else f"Removed {freed}, and left {left}.")
    if pruned.in_use:
        say(f"Spared {file_size(pruned.in_use)}, which a running command may need. Prune again when it has ended.")


def _print_entries(table: "pd.DataFrame") -> None:
    from evalkit.cli.printing import print_rows, say

    rows = [
        (system, corpus, entries, size / 1e6, f"{used:%Y-%m-%d %H:%M}")
        for system, corpus, entries, size, used in table.itertuples(index=False)
    ]
    print_rows(["system", "corpus", "entries", "MB", "last used"], rows)
    say("")
