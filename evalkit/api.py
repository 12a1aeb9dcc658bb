"""Everything that the command line does, as Python calls. Each imports only what it needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypedDict, Unpack

from evalkit.corpora import acquiring
from evalkit.corpora.catalogue import MissingCorpora, locate, sources_named
from evalkit.corpora.formats import ReadOptions, Source, texts_of
from evalkit.corpora.reading import read, read_output
from evalkit.corpora.spelling import checked_rules
from evalkit.support.errors import InputError
from evalkit.support.output import replacing

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.artifacts.run import Run
    from evalkit.artifacts.saved_model import SavedModel
    from evalkit.runner.execution import Observer
    from evalkit.scenario.plan import Plan
    from evalkit.tools.agreement import Agreement
    from evalkit.tools.checker import Checked
    from evalkit.tools.tagging import Tagged

Paths = str | Path | Sequence[str | Path] | None
Names = str | Sequence[str] | None


class Reading(TypedDict, total=False):
    format: str | None
    columns: Sequence[str] | None
    encoding: str | None


class Training(Reading, total=False):
    train: Paths
    tasks: Names
    pos: str | None
    features: Names
    map: Paths
    seed: int | None
    plugins: Paths
    lexicons: Paths
    vectors: str | Path | None
    spelling: Names
    budget: str | float | None
    least_speed: float | None
    development: Paths


class Running(Training, total=False):
    corpus: Paths
    test: Paths
    folds: int | None
    split: str | None
    systems: Names
    score_map: Paths
    predictions: Mapping[str, str | Path] | None


class Embedding(Reading, total=False):
    kind: str | None
    size: int | None
    window: int | None
    epochs: int | None
    least_count: int | None
    spelling: Names
    seed: int | None
    jobs: int | None


def _quiet(message: str) -> None: ...


def run(
    scenario: str | Path | None = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    observer: Observer | None = None,
    **settings: Unpack[Running],
) -> Run:
    """Train and score systems, and write the report. The settings override the scenario's."""
    from evalkit.reports import FILES, draw
    from evalkit.runner.execution import Observer, execute

    plan, folder = _planned(scenario, out, observer, settings)
    return execute(plan, folder, jobs, scheduler, observer or Observer(), draw, FILES)


def dry_run(
    scenario: str | Path | None = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    observer: Observer | None = None,
    **settings: Unpack[Running],
) -> pd.DataFrame:
    """The trainings that `run` needs: whether the store has each, and if not, roughly the seconds that it adds."""
    from evalkit.runner.execution import preview

    return preview(_planned(scenario, out, observer, settings)[0], jobs)


def split(
    scenario: str | Path | None = None,
    *,
    out: str | Path,
    observer: Observer | None = None,
    **settings: Unpack[Running],
) -> pd.DataFrame:
    """Write the folds that `run` would use with these settings. One row per file."""
    from evalkit.tools.splitting import write_folds

    return write_folds(*_planned(scenario, out, observer, settings))


def _planned(
    scenario: str | Path | None, out: str | Path | None, observer: Observer | None, settings: Running
) -> tuple[Plan, Path]:
    from evalkit.scenario.plan import make_plan
    from evalkit.scenario.schema import Scenario

    plan = make_plan(Scenario.load(scenario, **settings))
    folder = Path(out) if out else plan.default_folder()
    if observer:
        observer.planned(plan, folder)
    return plan, folder


def report(folder: str | Path) -> Run:
    """Draw a run's report again, from its folder alone."""
    from evalkit.artifacts.run import Run
    from evalkit.reports import draw

    finished = Run(folder)
    draw(finished, again=True)
    return finished


def train(
    system: str,
    *,
    out: str | Path,
    scenario: str | Path | None = None,
    calibrate: bool = True,
    progress: Callable[[str], None] = _quiet,
    **settings: Unpack[Training],
) -> SavedModel:
    """Train one system on all of the training data, and save it in a folder."""
    from evalkit.scenario.schema import Scenario
    from evalkit.tools import training

    return training.train(system, Scenario.load(scenario, **settings), Path(out), calibrate, progress)


def tag(
    model: str | Path,
    path: str | Path,
    output: str | Path | IO[bytes],
    *,
    confidence: bool = False,
    review: str | Path | None = None,
    jobs: int = 1,
    trust: bool = False,
    plugins: Sequence[str | Path] = (),
    **reading: Unpack[Reading],
) -> Tagged:
    """Annotate a file or a folder. `review` names a CSV file for the sentences, the least certain first.
    For sentences in memory, see `SavedModel.tag`."""
    from evalkit.artifacts.saved_model import SavedModel
    from evalkit.tools.tagging import Annotator

    if review and Path(review).exists():
        raise InputError(f"{review} exists. Delete it, or choose another name for the review.")
    saved = SavedModel.open(model, trust=trust, plugins=plugins)
    annotator = Annotator(saved, ReadOptions(**reading), jobs, writes_confidence=confidence, reviews=bool(review))
    tagged = annotator.tag(locate(path), Path(output) if isinstance(output, str) else output)
    if review:
        from evalkit.reports.exports import as_csv

        with replacing(Path(review)) as file:
            file.write_text(as_csv(tagged.review), encoding="utf-8")
    return tagged


def score(
    gold: str | Path,
    *predicted: str | Path,
    train: Paths = None,
    progress: Callable[[str], None] = _quiet,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """One row for each predicted file and layer."""
    import pandas as pd

    from evalkit.tools import scorer

    def sources(label: str, role: str | None, *paths: str | Path) -> list[Source]:
        found = [source for path in paths for source in sources_named(path, ReadOptions(**reading), role)]
        for source in found:
            progress(f"{label}: {source.path}")
        return found

    truth = read(sources("gold", "test", gold))
    known = read(sources("train", "train", *_each(train))) if train else None
    outputs = ((str(path), read_output(sources("predicted", "test", path))) for path in predicted)
    scores = [scorer.score(name, truth, output, known.corpus if known else None) for name, output in outputs]
    return pd.concat(scores, ignore_index=True)


def check(*paths: str | Path, lexicons: Paths = None, spelling: Names = None, **reading: Unpack[Reading]) -> Checked:
    """What each corpus holds, what is wrong with it, how it differs from the others, and what lexicons cover."""
    from evalkit.tools import checker

    listed = {}
    for name in _each(lexicons):
        from evalkit.resources.lexicon import Lexicon  # Numba is slow to import

        listed[name] = Lexicon.read([locate(name)], checked_rules(_each(spelling)))
    return checker.check({str(path): sources_named(path, ReadOptions(**reading)) for path in paths}, listed)


def agree(*annotators: str | Path, progress: Callable[[str], None] = _quiet, **reading: Unpack[Reading]) -> Agreement:
    """Cohen's and Fleiss' kappa for each layer, and the disagreements. Each annotator is a file or a folder."""
    from evalkit.tools import agreement

    sources = {str(path): sources_named(path, ReadOptions(**reading)) for path in annotators}
    for source in chain(*sources.values()):
        progress(f"annotator: {source.path}")
    return agreement.agree({name: read(own) for name, own in sources.items()})


def embed(
    *texts: str | Path, out: str | Path, progress: Callable[[str], None] = _quiet, **settings: Unpack[Embedding]
) -> int:
    """Train word vectors on corpora or plain text, and return their number. A corpus with a split gives its
    training part."""
    from evalkit import embedding

    given: dict[str, Any] = {key: value for key, value in settings.items() if value is not None}
    reading = ReadOptions(**{key: given.pop(key) for key in Reading.__annotations__ if key in given})
    recipe = embedding.Recipe(spelling=_each(given.pop("spelling", None)), **given)
    sources = [source for path in texts for source in texts_of(locate(path), reading, "train")]
    for source in sources:
        progress(f"text: {source.path}")
    return embedding.embed(sources, Path(out), recipe, progress)


def _each(names: Paths) -> list[str]:
    return [str(name) for name in ([names] if isinstance(names, str | Path) else names or ())]


def add_corpus(name: str, path: str | Path, **reading: Unpack[Reading]) -> Path:
    """Keep a copy of a file, a folder or an archive under a name."""
    return acquiring.add(name, Path(path), ReadOptions(**reading))


def fetch_corpus(name: str, *, accept: Callable[[str], bool] | None = None) -> Path:
    """Download a corpus. If its licence must be accepted, `accept` gets the text and asks a person."""
    entry = acquiring.entry_named(name)
    if entry.agreement and not (accept and accept(acquiring.agreement_of(entry))):
        raise MissingCorpora([entry], "its licence was not accepted")
    return acquiring.fetch(entry)
