"""Everything that the command line does, as Python calls. Each imports only what it needs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypedDict, Unpack

from evalkit.corpora import acquiring
from evalkit.corpora.catalogue import MissingCorpora, locate, sources_named
from evalkit.corpora.formats import ReadOptions, Source
from evalkit.corpora.reading import read, read_output

if TYPE_CHECKING:
    import pandas as pd

    from evalkit.results import Run
    from evalkit.runner.execution import Observer
    from evalkit.saved import SavedModel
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


class Running(Training, total=False):
    corpus: Paths
    test: Paths
    folds: int | None
    split: str | None
    systems: Names
    score_map: Paths
    predictions: Mapping[str, str | Path] | None


def _quiet(message: str) -> None: ...


def run(
    scenario: str | Path | None = None,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    observer: Observer | None = None,
    **settings: Unpack[Running],
) -> Run:
    """Train and score systems, and write the report. The settings override the scenario's."""
    from evalkit.reports import FILES, draw
    from evalkit.runner.execution import Observer, execute
    from evalkit.scenario.plan import make_plan
    from evalkit.scenario.schema import Scenario

    plan = make_plan(Scenario.load(scenario, **settings))
    return execute(plan, Path(out) if out else plan.default_folder(), jobs, observer or Observer(), draw, FILES)


def split(
    scenario: str | Path | None = None,
    *,
    out: str | Path,
    observer: Observer | None = None,
    **settings: Unpack[Running],
) -> pd.DataFrame:
    """Write the folds that `run` would use with these settings. One row per file."""
    from evalkit.scenario.plan import make_plan
    from evalkit.scenario.schema import Scenario
    from evalkit.tools.splitting import write_folds

    plan = make_plan(Scenario.load(scenario, **settings))
    if observer:
        observer.planned(plan, Path(out))
    return write_folds(plan, Path(out))


def report(folder: str | Path) -> Run:
    """Draw a run's report again, from its folder alone."""
    from evalkit.reports import draw
    from evalkit.results import Run

    finished = Run(folder)
    draw(finished, again=True)
    return finished


def train(
    system: str,
    *,
    out: str | Path,
    scenario: str | Path | None = None,
    progress: Callable[[str], None] = _quiet,
    **settings: Unpack[Training],
) -> SavedModel:
    """Train one system on all of the training data, and save it in a folder."""
    from evalkit.scenario.schema import Scenario
    from evalkit.tools import training

    return training.train(system, Scenario.load(scenario, **settings), Path(out), progress)


def tag(
    model: str | Path,
    path: str | Path,
    output: str | Path | IO[bytes],
    *,
    trust: bool = False,
    plugins: Sequence[str | Path] = (),
    **reading: Unpack[Reading],
) -> Tagged:
    """Annotate a file or a folder. For sentences in memory, see `SavedModel.tag`."""
    from evalkit.saved import SavedModel
    from evalkit.tools.tagging import Annotator

    annotator = Annotator(SavedModel.open(model, trust=trust, plugins=plugins), ReadOptions(**reading))
    return annotator.tag(locate(path), Path(output) if isinstance(output, str) else output)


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
    known = read(sources("train", "train", *([train] if isinstance(train, str | Path) else train))) if train else None
    outputs = ((str(path), read_output(sources("predicted", "test", path))) for path in predicted)
    scores = [scorer.score(name, truth, output, known.corpus if known else None) for name, output in outputs]
    return pd.concat(scores, ignore_index=True)


def check(*paths: str | Path, **reading: Unpack[Reading]) -> Checked:
    """What each corpus holds, what is wrong with it, and how it differs from the others."""
    from evalkit.tools import checker

    return checker.check({str(path): sources_named(path, ReadOptions(**reading)) for path in paths})


def add_corpus(name: str, path: str | Path, **reading: Unpack[Reading]) -> Path:
    """Keep a copy of a file, a folder or an archive under a name."""
    return acquiring.add(name, Path(path), ReadOptions(**reading))


def fetch_corpus(name: str, *, accept: Callable[[str], bool] | None = None) -> Path:
    """Download a corpus. If its licence must be accepted, `accept` gets the text and asks a person."""
    entry = acquiring.entry_named(name)
    if entry.agreement and not (accept and accept(acquiring.agreement_of(entry))):
        raise MissingCorpora([entry], "its licence was not accepted")
    return acquiring.fetch(entry)
