"""`evalkit train`, `tag`, `select`, `explain` and `score`."""

import re
import shutil
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from math import nan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

import evalkit
from evalkit.cli import options
from evalkit.cli.corpora import fetching_what_is_missing
from evalkit.scenario.settings import ReadSettings, ScoreSettings, TagSettings, TrainSettings
from evalkit.support import shell
from evalkit.support.devices import DEVICES
from evalkit.support.errors import InputError, UnreliableConfidence
from evalkit.support.options import declared_in
from evalkit.support.output import is_open_as
from evalkit.support.wording import counted

if TYPE_CHECKING:
    from evalkit.tools.tagging import Summary

_device = click.option(
    "--device", type=click.Choice(DEVICES), default="auto", help="Where networks run. [default: auto]"
)
_trust = click.option("--trust", is_flag=True, help="Let an outside program read this model's files.")


@click.command()
@click.argument("system", metavar="SYSTEM[,SYSTEM]")
@click.option("--out", metavar="MODEL", required=True, help="A folder, or NAME.zip for one file.")
@click.option("--from", "from_model", metavar="MODEL", help="Go on from the network of this model, without its corpus.")
@options.scenario
@options.of(TrainSettings)
@click.option("--calibrate/--no-calibrate", default=True, help="For `tag --confidence`; it trains a small twin.")
def train(system: str, **settings: Any) -> None:
    """Train a model on all of a corpus: one system, or a tagger and a lemmatizer, as in crf,lat."""
    if not (settings["train"] or settings["scenario"]):
        raise click.UsageError("give --train.")
    model = fetching_what_is_missing(lambda: evalkit.train(system, **settings, progress=options.progress))
    click.echo(
        f"Saved {model.path}. It predicts {', '.join(model.fields)}: "
        + shell.command(["evalkit", "tag", model.path, "FILE"])
    )


@click.command()
@click.argument("model")
@click.argument("path", metavar="[INPUT]", default="-")
@click.option(
    "-o",
    "--output",
    metavar="OUTPUT",
    default="-",
    help="A file, or a folder for a folder. [default: stdout]",
)
@click.option("--keep", is_flag=True, help="Fill only what is not annotated yet, in agreement with what is.")
@click.option("--corrected", metavar="PATH", multiple=True, help="Take the annotation of these corrected sentences.")
@click.option("--confidence", is_flag=True, help="Write each word's confidence into MISC.")
@click.option("--review", metavar="FILE", help="List the sentences in a CSV file, the least certain first.")
@click.option("--jobs", type=click.IntRange(1), default=1, help="Threads, which share one model in memory.")
@click.option("--scheduler", metavar="ADDRESS", help="Annotate the files on this Dask scheduler's workers.")
@_device
@_trust
@options.force
@options.of(TagSettings)
def tag(model: str, path: str, output: str, **settings: Any) -> None:
    """Annotate a corpus file, running text or a folder; by default, stdin.

    In a folder, it skips the files whose output is up to date, so an interrupted command can be run again.
    """
    with TemporaryDirectory() as scratch:
        if path == "-":  # recognising a format takes a second look at its start
            if output != "-" and Path(output).is_file() and is_open_as(Path(output), sys.stdin.buffer):
                raise InputError(f"the output would replace the input {output}. Choose another name.")
            path = str(Path(scratch) / "stdin")
            with Path(path).open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            for option in declared_in(ReadSettings):  # as in --encoding stdin=cp1252
                settings[option] = [
                    re.sub(r"^(-|stdin)=", lambda _: f"{path}=", value) for value in settings[option] or ()
                ]
        try:
            target = sys.stdout.buffer if output == "-" else output
            with warnings.catch_warnings(action="ignore", category=UnreliableConfidence):  # the summary says it
                tagged = evalkit.tag(model, path, target, **settings, progress=options.progress)
        except InputError as error:
            raise InputError(str(error).replace(f"{scratch}/", "")) from None
    for line in _summary_lines(tagged, has_corrections=bool(settings["corrected"])):
        options.progress(line.replace(f"{scratch}/", ""))


def _summary_lines(tagged: "Summary", *, has_corrections: bool) -> Iterator[str]:
    yield from (f"{file}: {format_name}" for file, format_name in tagged.files)
    yield from tagged.notes
    if tagged.skipped:
        yield f"Skipped {counted(len(tagged.skipped), 'file')} whose output is up to date."
    if not tagged.files:
        return
    oov = f"{tagged.oov_words / max(tagged.words, 1):.1%}"
    yield f"Tagged {counted(tagged.words, 'word')} with {', '.join(tagged.predicted)}. OOV rate: {oov}."
    if has_corrections:
        yield f"Found in the corrected files: {counted(tagged.corrected, 'word')}."
    if tagged.replaced:
        replaced = counted(tagged.replaced.total(), "annotation")
        yield f"Replaced {replaced} of the input ({_by_field(tagged.replaced)}). --keep leaves them."
    if tagged.kept:
        yield f"Kept {counted(tagged.kept.total(), 'annotation')} ({_by_field(tagged.kept)})."
    if tagged.left_empty:
        words = counted(tagged.left_empty, "word")
        yield f"Left incomplete: {words}, for whose annotation the model knows nothing that agrees."
    if tagged.left_alone:
        yield f"Left alone: {', '.join(tagged.left_alone)}."
    for word_class, count in sorted(tagged.unseen.items()):
        yield f"The model never saw {word_class} ({counted(count, 'word')} here): expect those to be wrong."
    if tagged.is_far:
        yield str(UnreliableConfidence())


def _by_field(counts: Counter[str]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items()))


@click.command()
@click.argument("model")
@click.argument("texts", metavar="TEXTS...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", default="-", help="The file to correct. [default: stdout]")
@click.option("--words", type=click.IntRange(1), default=2000, help="The most words to choose. [default: 2000]")
@click.option("--random", is_flag=True, help="Draw a random sample, for an honest estimate of the accuracy.")
@click.option("--skip", metavar="PATH", multiple=True, help="Leave out these sentences, which are annotated already.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seeds the random draws. [default: 0]")
@_device
@_trust
@options.force
@options.of(TagSettings)
def select(model: str, texts: tuple[str, ...], output: str, **settings: Any) -> None:
    """Choose the sentences that will teach a model the most, and write them with its annotation, to be corrected.

    The annotated sentences of the model's corpus are left out.
    """
    chosen = evalkit.select(model, *texts, output=sys.stdout.buffer if output == "-" else output, **settings)
    for note in chosen.notes:
        options.progress(note)
    options.progress(
        f"{'Drew' if settings['random'] else 'Chose'} {counted(len(chosen.places), 'sentence')} with {chosen.words:,} "
        f"of {counted(chosen.words_read, 'word')}. Marked for a second look: {counted(chosen.words_to_check, 'word')}."
    )
    if output != "-":
        use = "--corpus" if settings["random"] else "the last --train, in a folder with your other corrected files"
        options.progress(
            f"Correct {output}, also where nothing is marked. Delete any column or sentence that you do not correct. "
            f"Then give it as {use}."
        )


@click.command()
@click.argument("model")
def explain(model: str) -> None:
    """Print a model's card: its systems, tagsets, training files, licences, accuracy and versions.

    The rules of an `rdr` model follow, or what `auto` tried and why it chose.
    """
    from evalkit.cli.printing import printable

    click.echo(printable(evalkit.explain(model)), nl=False)


@click.command()
@click.argument("gold")
@click.argument("predicted", metavar="PREDICTED...", nargs=-1, required=True)
@options.of(ScoreSettings)
def score(gold: str, predicted: tuple[str, ...], **settings: Any) -> None:
    """Score the output of any tool. Tokens that differ are aligned as in the CoNLL 2018 shared task."""
    from evalkit.api import score_rows
    from evalkit.cli.printing import print_rows

    scores = score_rows(gold, *predicted, **settings, progress=options.progress)
    for name in dict.fromkeys(row["file"] for row in scores):
        rows = [row for row in scores if row["file"] == name]
        headings = {key: key for key in rows[0] if key != "file"}
        if not any(row["note"] for row in rows):
            del headings["note"]
        if any(row["precision"] != row["recall"] and not row["note"] for row in rows):
            headings["f1"] = "F1"
        else:
            del headings["precision"], headings["recall"]
            headings["f1"] = "accuracy or F1"
        if "oov_words" in headings:
            headings |= {"oov_words": "OOV words", "oov_accuracy": "OOV"}
        print_rows(list(headings.values()), [[row.get(key, nan) for key in headings] for row in rows], name)
