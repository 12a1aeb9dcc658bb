"""Everything that the command line does, as Python calls."""

from collections.abc import Sequence
from pathlib import Path

from evalkit.reports import FILES, draw
from evalkit.results import Run
from evalkit.runner.execution import Observer, execute
from evalkit.scenario.plan import make_plan
from evalkit.scenario.schema import Scenario

Paths = str | Path | Sequence[str | Path] | None
Names = str | Sequence[str] | None


def run(
    scenario: str | Path | None = None,
    *,
    corpus: Paths = None,
    train: Paths = None,
    test: Paths = None,
    folds: int | None = None,
    split: str | None = None,
    systems: Names = None,
    tasks: Names = None,
    pos: str | None = None,
    features: Names = None,
    map: Paths = None,
    score_map: Paths = None,
    seed: int | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    observer: Observer | None = None,
) -> Run:
    """Train and score systems, and write the report. The arguments override the scenario's settings."""
    settings = Scenario.load(
        scenario, corpus=corpus, train=train, test=test, folds=folds, split=split, systems=systems, tasks=tasks,
        pos=pos, features=features, map=map, score_map=score_map, seed=seed,
    )  # fmt: skip
    plan = make_plan(settings)
    return execute(plan, Path(out) if out else plan.default_folder(), jobs, observer or Observer(), draw, FILES)


def report(folder: str | Path) -> Run:
    """Draw a run's report again, from its folder alone."""
    finished = Run(folder)
    draw(finished, again=True)
    return finished
