"""Everything that the command line does, as Python calls. Each imports only what it needs.

The settings that several calls share are declared, with their meanings, in `evalkit.scenario.settings`. Bad input
raises `InputError`. With `force`, a call replaces files that evalkit did not write, or that were edited since.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Unpack

from evalkit.corpora.catalogue import MissingCorpora, list_gold, list_named, locate, read_options, with_saved_options
from evalkit.corpora.folders import Listing
from evalkit.corpora.read_options import OPTIONS
from evalkit.corpora.spelling import checked_rules
from evalkit.scenario.settings import (
    CheckSettings,
    EmbedSettings,
    Paths,
    ReadSettings,
    RunSettings,
    ScoreSettings,
    TagSettings,
    TrainSettings,
)
from evalkit.support.devices import Device, require_torch
from evalkit.support.errors import InputError, UnreliableConfidence
from evalkit.support.options import is_given, parse_settings
from evalkit.support.output import Output

if TYPE_CHECKING:
    from datetime import timedelta

    import pandas as pd

    from evalkit.artifacts.run import Run
    from evalkit.artifacts.saved_model import SavedModel
    from evalkit.corpora.reading import Reading
    from evalkit.runner.execution import Observer
    from evalkit.scenario.plan import Plan
    from evalkit.tools.agreement import Agreement
    from evalkit.tools.checker import Checked
    from evalkit.tools.housekeeping import Pruned, StoreContents
    from evalkit.tools.selection import Selection
    from evalkit.tools.tagging import Summary

Progress = Callable[[str], None]
"""Gets each message that the command would print on stderr."""


def _quiet(message: str) -> None: ...


def run(
    scenario: str | Path | None = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    observer: Observer | None = None,
    **settings: Unpack[RunSettings],
) -> Run:
    """Train and score systems, write the report, and return the finished run.

    scenario: a TOML file or a built-in scenario. The settings override its own.
    out: the run's folder; by default one under `runs/`.
    jobs: trainings at once; by default one for each core.
    scheduler: the address of a Dask scheduler, whose workers do the trainings.
    observer: hears how the run is going.
    """
    from evalkit.reports import FILES, draw
    from evalkit.runner.execution import Observer, execute

    plan, folder = _planned(scenario, out, observer, settings)
    output = Output(plan.inputs, force=force)
    observer = observer or Observer()
    with output.finishing(folder):
        return execute(plan, folder, output, jobs, scheduler, observer, partial(draw, output=output), FILES)


def dry_run(
    scenario: str | Path | None = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    observer: Observer | None = None,
    **settings: Unpack[RunSettings],
) -> pd.DataFrame:
    """The trainings that `run` needs: whether the store has each, and if not, roughly the seconds that it adds."""
    from evalkit.runner.execution import preview

    return preview(_planned(scenario, out, observer, settings)[0], jobs)


def split(
    scenario: str | Path | None = None,
    *,
    out: str | Path,
    force: bool = False,
    observer: Observer | None = None,
    **settings: Unpack[RunSettings],
) -> pd.DataFrame:
    """Write the folds that `run` would use with these settings into the folder `out`. Return a row for each file."""
    from evalkit.tools.splitting import write_folds

    plan, folder = _planned(scenario, out, observer, settings)
    output = Output(plan.inputs, force=force)
    with output.finishing(folder):
        return write_folds(plan, folder, output)


def report(folder: str | Path, *, force: bool = False) -> Run:
    """Draw a run's report again, from its folder alone, and return the run."""
    from evalkit.artifacts.run import Run
    from evalkit.reports import draw

    finished = Run(folder)
    finished.verify()
    output = Output(force=force)
    with output.finishing(finished.folder):
        draw(finished, output, again=True)
    return finished


def train(
    system: str | Sequence[str],
    *,
    out: str | Path,
    scenario: str | Path | None = None,
    from_model: str | os.PathLike[str] | None = None,
    calibrate: bool = True,
    progress: Progress = _quiet,
    **settings: Unpack[TrainSettings],
) -> SavedModel:
    """Train a model on all of the training data, with a tokenizer, and return it.

    system: one system, or a tagger and a lemmatizer, as in "crf,lat".
    out: the folder to save it in, or a name that ends in .zip for one file.
    scenario: gives the system's options, and the training data of its first evaluation unless `train` is given.
    from_model: a saved model whose network goes on with the training data, instead of a new one.
    calibrate: fit the model's confidence to development data, with a twin that learns from a part of the corpus.
    """
    from evalkit.scenario.schema import Scenario
    from evalkit.scenario.training_plan import plan_training
    from evalkit.tools import training

    loaded = Scenario.load(scenario, **settings)
    has_train, has_tasks = is_given(settings.get("train")), is_given(settings.get("tasks"))
    if isinstance(system, str):
        system = [system] if system in loaded.options else [name.strip() for name in system.split(",")]
    if from_model:
        require_torch("--from")
        from evalkit.artifacts.saved_model import SavedModel
        from evalkit.scenario.continuation_plan import plan_continuation

        plan = plan_continuation(SavedModel.open(from_model), system, loaded, replaces_corpus=has_train)
    else:
        plan = plan_training(system, loaded, replaces_corpus=has_train, demands_tasks=has_tasks)
    return training.train(plan, loaded.seed, Path(out), calibrate, progress)


def tag(
    model: str | os.PathLike[str],
    path: str | Path,
    output: str | Path | IO[bytes],
    *,
    keep: bool = False,
    corrected: Paths = None,
    confidence: bool = False,
    review: str | Path | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    device: Device = "auto",
    trust: bool = False,
    force: bool = False,
    progress: Progress = _quiet,
    **settings: Unpack[TagSettings],
) -> Summary:
    """Annotate a file or a folder, and return what the model met. For sentences in memory, see `SavedModel.tag`.

    output: a file or a binary stream; for a folder, a folder. There, files that are up to date are skipped.
    keep: fill only what is not annotated yet, in agreement with what is.
    corrected: files or folders with corrected sentences of these texts. Their annotation overrules the model's.
    confidence: write each word's confidence into MISC.
    review: a CSV file for the sentences, the least certain first.
    jobs: threads, which share the model.
    scheduler: the address of a Dask scheduler, whose workers annotate the files.
    device: where networks run. `auto` takes a usable GPU, unless the model was trained with `device = "cpu"`.
    trust: let an outside program read the model's files.

    With `confidence` or `review`, it warns with `UnreliableConfidence` if the text is far from the model's data.
    """
    from evalkit.tools.corrections import Corrections
    from evalkit.tools.file_jobs import AnnotatorSettings
    from evalkit.tools.tagging import Tagging

    given = parse_settings(TagSettings, settings)
    plugins, found = [Path(file) for file in given["plugins"]], locate(path)
    options = read_options(given, [path, *_as_list(corrected)])
    for_gold = replace(options, format=None, columns=None)  # without a path, those two speak of the texts
    gold = Listing.join(list_gold(one, for_gold) for one in _as_list(corrected))
    corrections = Corrections.read(gold) if gold.sources else None
    if isinstance(output, str) and output.endswith(("/", os.sep)) and not Path(output).exists():
        Path(output).mkdir(parents=True)
    how = AnnotatorSettings(
        keep=keep,
        confidence=confidence,
        reviews=bool(review),
        jobs=jobs,
        device=device,
        trust=trust,
        corrections=corrections,
    )
    summary = Tagging(model, plugins, found, how, scheduler, progress).into(
        Path(output) if isinstance(output, str) else output,
        with_saved_options(found, options),
        to=given["to"],
        review=Path(review) if review else None,
        corrected=gold,
        force=force,
    )
    if summary.is_far and (confidence or review):
        warnings.warn(UnreliableConfidence(), stacklevel=2)
    return summary


def select(
    model: str | os.PathLike[str],
    *texts: str | Path,
    output: str | Path | IO[bytes],
    words: int = 2000,
    random: bool = False,
    skip: Paths = None,
    seed: int = 0,
    device: Device = "auto",
    trust: bool = False,
    force: bool = False,
    **settings: Unpack[TagSettings],
) -> Selection:
    """Write the sentences of `texts` that will teach a model the most, with its annotation, for someone to correct.

    texts: files or folders, in any format that `tag` reads.
    output: a file or a binary stream.
    words: the most words to choose.
    random: draw a random sample instead, which gives an honest estimate of the accuracy.
    skip: files or folders whose sentences are annotated already. Those of the model's corpus are always left out.
    seed: of the random draws.
    device, trust: as for `tag`.
    """
    from evalkit.artifacts.saved_model import SavedModel
    from evalkit.corpora.formats.conll import CONLLU
    from evalkit.tools import selection
    from evalkit.tools.output_formats import format_of_name, written_format

    given, skipped = parse_settings(TagSettings, settings), _as_list(skip)
    if not texts:
        raise InputError("no texts to choose from. Name a file or a folder.")
    if words < 1 or seed < 0:
        raise InputError("words must be at least 1, and the seed at least 0.")
    target = Path(output) if isinstance(output, str) else output
    named = format_of_name(target if isinstance(target, Path) else None)
    options, plugins = read_options(given, [*texts, *skipped]), [Path(file) for file in given["plugins"]]
    opened = SavedModel.open(model, trust=trust, plugins=plugins, device=device)
    pool, done = (
        Listing.join(list_named(path, options, allow_text=True) for path in paths) for paths in (texts, skipped)
    )
    writer = Output([*(source.path for source in (*pool.sources, *done.sources)), *opened.files, *plugins], force=force)
    format = written_format(given["to"]) if given["to"] else named or CONLLU
    return selection.select(opened, pool, done, target, format, writer, words=words, random=random, seed=seed)


def explain(model: str | os.PathLike[str]) -> str:
    """A model's card: its systems, tagsets, training files, licences, accuracy and versions. The rules of an `rdr`
    model follow, or what `auto` tried and why it chose."""
    from evalkit.artifacts.saved_model import SavedModel
    from evalkit.tools import explaining

    return explaining.explain(SavedModel.open(model))


def score(
    gold: str | Path, *predicted: str | Path, progress: Progress = _quiet, **settings: Unpack[ScoreSettings]
) -> pd.DataFrame:
    """Score the output of any tool. Return a row for each predicted file or folder and each layer."""
    import pandas as pd

    scores = pd.DataFrame(score_rows(gold, *predicted, progress=progress, **settings))
    return scores.astype({"oov_words": "Int64"} if "oov_words" in scores else {})


def score_rows(
    gold: str | Path, *predicted: str | Path, progress: Progress = _quiet, **settings: Unpack[ScoreSettings]
) -> list[dict[str, Any]]:
    """The rows of `score`, without the wait for pandas."""
    from evalkit.corpora import placeholders
    from evalkit.corpora.gold import read_gold, read_predicted
    from evalkit.tools import scorer

    given = parse_settings(ScoreSettings, settings)
    options = read_options(given, [gold, *predicted, *given["train"]])
    truth = _announced("gold", read_gold(list_gold(gold, options, "test")), progress)
    findings = placeholders.findings(truth.corpus)
    for finding in findings:
        if not finding.spoils:
            progress(f"{truth.location(finding.word)}: {finding.message}")
    train = None
    if given["train"]:
        listing = Listing.join(list_gold(path, options, "train") for path in given["train"])
        train = _announced("train", read_gold(listing), progress).corpus
    scores = []
    for path in predicted:
        output = _announced("predicted", read_predicted(list_named(path, options, "test")), progress)
        scores += scorer.score(str(path), truth, findings, output, train)
    return scores


def check(*paths: str | Path, **settings: Unpack[CheckSettings]) -> Checked:
    """What each corpus holds, what is wrong with it, how it differs from the others, and what lexicons cover."""
    from evalkit.tools import checker

    given, lexicons = parse_settings(CheckSettings, settings), {}
    options = read_options(given, [*paths, *given["lexicons"]])
    for name in given["lexicons"]:
        from evalkit.resources.encodings import by_content, named_encodings
        from evalkit.resources.lexicon import Lexicon  # Numba is slow to import

        encodings = by_content(named_encodings([locate(name)], options))
        lexicons[name] = Lexicon.read([locate(name)], checked_rules(given["spelling"]), encodings=encodings)
    return checker.check({str(path): list_gold(path, options) for path in paths}, lexicons)


def agree(*annotators: str | Path, progress: Progress = _quiet, **settings: Unpack[ReadSettings]) -> Agreement:
    """Cohen's and Fleiss' kappa for each layer, and the disagreements. Each annotator is a file or a folder."""
    from evalkit.corpora.gold import read_gold
    from evalkit.tools import agreement

    options = read_options(parse_settings(ReadSettings, settings), annotators)
    return agreement.agree(
        {str(path): _announced("annotator", read_gold(list_named(path, options)), progress) for path in annotators}
    )


def embed(
    *texts: str | Path,
    out: str | Path,
    force: bool = False,
    progress: Progress = _quiet,
    **settings: Unpack[EmbedSettings],
) -> int:
    """Train word vectors on corpora or plain text, write them to the file `out`, and return their number. A corpus with
    a split gives its training part."""
    from evalkit import embedding

    given = parse_settings(EmbedSettings, settings)
    options = read_options(given, texts)
    chosen = embedding.EmbeddingSettings(
        **{key: value for key, value in given.items() if key not in OPTIONS and value is not None}
    )
    listing = Listing.join(list_named(path, options, "train", allow_text=True) for path in texts)
    for message in (*(f"text: {source.path}" for source in listing.sources), *listing.notes):
        progress(message)
    return embedding.embed(listing.sources, Path(out), chosen, progress, force=force)


def add_corpus(name: str, path: str | Path, *, progress: Progress = _quiet, **settings: Unpack[ReadSettings]) -> Path:
    """Keep a copy of a file, a folder or an archive under a name, and return the copy's folder."""
    from evalkit.corpora import acquiring

    return acquiring.add(name, Path(path), read_options(parse_settings(ReadSettings, settings), [path]), progress)


def fetch_corpus(name: str, *, accept: Callable[[str], bool] | None = None) -> Path:
    """Download a corpus, and return its folder. If its licence must be accepted, `accept` gets the text and asks a
    person."""
    from evalkit.corpora import acquiring

    entry = acquiring.entry_named(name)
    if entry.agreement and not (accept and accept(acquiring.agreement_of(entry))):
        raise MissingCorpora([entry], "its licence was not accepted")
    return acquiring.fetch(entry)


def store() -> StoreContents:
    """Where the store of models and predictions is, and what it holds, by system and corpus."""
    from evalkit.tools import housekeeping
    from evalkit.training.store import Store

    return housekeeping.contents(Store.default())


def prune_store(
    *, older_than: str | timedelta | None = None, max_size: str | int | None = None, dry_run: bool = False
) -> Pruned:
    """Free space in the store. Running commands, saved models, runs and corpora lose nothing.

    older_than: remove what was not used for so long, as in "30d".
    max_size: remove the least recently used, down to so many bytes or a size like "500MB".
    dry_run: only say what would be removed.
    """
    from evalkit.tools import housekeeping
    from evalkit.training.store import Store

    return housekeeping.prune(Store.default(), older_than, max_size, dry_run=dry_run)


def _planned(
    scenario: str | Path | None, out: str | Path | None, observer: Observer | None, settings: RunSettings
) -> tuple[Plan, Path]:
    from evalkit.scenario.plan import make_plan
    from evalkit.scenario.schema import Scenario

    plan = make_plan(Scenario.load(scenario, **settings))
    folder = Path(out) if out else plan.default_folder()
    if observer:
        observer.planned(plan, folder)
    return plan, folder


def _announced(role: str, reading: Reading, progress: Progress) -> Reading:
    for message in (*(f"{role}: {source.path}" for source in reading.sources), *reading.notes):
        progress(message)
    return reading


def _as_list(paths: Paths) -> Sequence[str | Path]:
    return [paths] if isinstance(paths, str | Path) else paths or []
