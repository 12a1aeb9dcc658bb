"""The command line: it parses, prints and exits. Commands import what they need only when they run."""

import atexit
import gc
import sys
from io import TextIOWrapper
from typing import Any

import click

from evalkit.cli.corpora import agree, check, corpora_group, embed
from evalkit.cli.listing import list_command
from evalkit.cli.models import explain, score, select, tag, train
from evalkit.cli.options import progress
from evalkit.cli.running import report, run, split
from evalkit.cli.store import store_group
from evalkit.support.errors import InputError
from evalkit.support.garbage import collect_rarely
from evalkit.support.kernels import announcing_compilation


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, TextIOWrapper):  # a console that lacks a corpus's script shows escapes
            sys.stdout.reconfigure(errors="backslashreplace")
        collect_rarely()
        atexit.register(gc.freeze)  # sweeping Numba's objects at exit would take a third of a short command's time
        try:
            with announcing_compilation(progress):
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error}. Check the path, its permissions and the free space.") from None


@click.group(
    cls=_Commands,
    commands=[
        run,
        report,
        split,
        train,
        tag,
        select,
        explain,
        score,
        check,
        agree,
        embed,
        list_command,
        corpora_group,
        store_group,
    ],
    context_settings={"max_content_width": 100},
)
@click.version_option(package_name="evalkit")
@click.help_option("-h", "--help")
def main() -> None:
    """Train, compare and apply taggers and lemmatizers on your own corpus.

    To see a first report: evalkit run --scenario demo
    """
