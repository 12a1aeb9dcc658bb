"""`evalkit check`, `agree`, `embed` and `evalkit corpora`."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

import evalkit
from evalkit.cli import options
from evalkit.scenario.settings import CheckSettings, EmbedSettings, ReadSettings
from evalkit.support.wording import counted

Result = TypeVar("Result")


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@options.of(CheckSettings)
def check(paths: tuple[str, ...], **settings: Any) -> None:
    """Say what corpora hold, what is wrong with them, and how they differ."""
    from evalkit.cli.printing import print_rows, say

    checked = evalkit.check(*paths, **settings)
    tables = checked.tables
    for name, files in _grouped(tables["files"].rows, 0).items():
        sentences, words = (sum(row[column] for row in files) for column in (-2, -1))
        title = f"{name}: {counted(sentences, 'sentence')}, {counted(words, 'word')}"
        print_rows(tables["files"].header[1:], [row[1:] for row in files], title)
        say("")
        layers = [row[1:] for row in tables["layers"].rows if row[0] == name]
        print_rows(["layer", "% annotated", "values", "most frequent"], layers)
    for note in checked.notes:
        say(f"\n{note}")
    for kind, problems in _grouped(tables["problems"].rows, 2).items():
        say(f"\n{counted(len(problems), kind)}", style="bold")
        shown = problems[: 5 if kind == "repeated sentence" else 30]
        for file, line, _, problem in shown:
            say(f"{file}:{line}: {problem}")
        if len(shown) < len(problems):
            say(f"and {len(problems) - len(shown):,} more")
    if not tables["problems"].rows:
        say("\nNo problems found.")
    for train, test, oov_rate, shared, lacks in tables["comparisons"].rows:
        say(f"\nTrained on {train}, tested on {test}", style="bold")
        say(f"OOV rate: {oov_rate:.2f}%. Overlap: the training data also has {counted(shared, 'test sentence')}.")
        if lacks:
            say(f"Only {test} has: {lacks}.")
    if coverage := tables["coverage"].rows:
        header = ["corpus", "lexicon", "words", "% of words", "% of forms", "most often missed"]
        print_rows(header, coverage, "Coverage, without numerals and punctuation")
    if not checked.is_readable:
        raise SystemExit(1)


def _grouped(rows: Sequence[tuple[Any, ...]], column: int) -> dict[str, list[tuple[Any, ...]]]:
    groups: dict[str, list[tuple[Any, ...]]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


@click.command()
@click.argument("annotators", metavar="PATH PATH...", nargs=-1, required=True)
@click.option("--show", type=click.IntRange(0), default=20, show_default=True, help="Disagreements of each layer.")
@options.of(ReadSettings)
def agree(annotators: tuple[str, ...], show: int, **reading: Any) -> None:
    """Compare annotators' files of the same text: Cohen's and Fleiss' kappa, and the disagreements."""
    from evalkit.cli.printing import print_table, say

    found = evalkit.agree(*annotators, progress=options.progress, **reading)
    print_table(found.kappas.assign(kappa=found.kappas["kappa"].map("{:.3f}".format).replace("nan", "-")))
    if found.unaligned:
        say(f"\nLeft out, since they are tokenized differently: {counted(found.unaligned, 'word')}.")
    for layer, rows in found.disagreements.groupby("layer", sort=False):
        say(f"\n{layer}: {counted(len(rows), 'disagreement')}", style="bold")
        for _, row in rows.head(show).iterrows():
            say(f"{row['file']}:{row['line']}: {row['sentence']}")
            say("    " + "; ".join(f"{value} {who}" for who, value in row["sentence":].iloc[1:].dropna().items()))
        if len(rows) > show:
            say(f"and {len(rows) - show:,} more: raise --show")


@click.command()
@click.argument("texts", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--out", metavar="FILE", required=True, help="NAME.vec; or for fasttext NAME.bin, which also serves new words."
)
@options.of(EmbedSettings)
@options.force
def embed(texts: tuple[str, ...], **settings: Any) -> None:
    """Train word vectors on corpora or plain text."""
    count = evalkit.embed(*texts, progress=options.progress, **settings)
    click.echo(f"Saved {counted(count, 'vector')} in {settings['out']}. Use them with --vectors.")


@click.group("corpora")
def corpora_group() -> None:
    """Add or download corpora, to use them by name."""


@corpora_group.command()
@click.argument("name")
@click.argument("path")
@options.of(ReadSettings)
def add(name: str, path: str, **reading: Any) -> None:
    """Keep a copy of your corpus (a file, a folder or an archive) under a name."""
    folder = evalkit.add_corpus(name, path, progress=options.progress, **reading)
    for file in sorted(file for file in folder.rglob("[!.]*") if file.is_file()):
        click.echo(f"  {file}", err=True)
    click.echo(f"Added {name}: {folder}")


@corpora_group.command()
@click.argument("name")
def fetch(name: str) -> None:
    """Download an open corpus: one from `evalkit list corpora`, or a treebank like UD_Latin-PROIEL@2.16."""
    click.echo(f"Fetched {name}: {_fetch(name)}")


def fetching_what_is_missing(attempt: Callable[[], Result]) -> Result:
    """Call `attempt`. If it lacks corpora that can be downloaded, fetch them and call it again."""
    from evalkit.corpora.catalogue import MissingCorpora, available

    try:
        return attempt()
    except MissingCorpora as missing:
        if any(not entry.files or (entry.agreement and not _has_terminal()) for entry in missing.entries):
            raise
        try:
            for entry in missing.entries:
                _fetch(entry.name)
        except MissingCorpora as failure:
            raise MissingCorpora([e for e in missing.entries if e.name not in available()], failure.reason) from None
    return attempt()


def _fetch(name: str) -> object:
    from evalkit.cli.printing import say
    from evalkit.corpora.acquiring import entry_named

    def accept(licence: str) -> bool:
        say(licence, stderr=True)
        return click.confirm("Do you accept this licence?", err=True)

    entry = entry_named(name)
    say(f"{entry.title}\n  Credit: {entry.credit}\n  Licence: {entry.licence}", stderr=True)
    folder = evalkit.fetch_corpus(name, accept=accept if _has_terminal() else None)
    for licence in folder.glob("*/LICENSE.txt"):
        say(f"{licence.read_text('utf-8', 'replace')[:500].strip()}\n(from {licence})", stderr=True)
    return folder


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
