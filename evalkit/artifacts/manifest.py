"""What a run keeps in its folder, so that every score can be derived from the folder alone.

The names of the fields are part of the saved format.
"""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evalkit.contract import Details, Task
from evalkit.metrics.f_scores import FScore
from evalkit.support.versions import FORMAT

DATA = "data"
GOLD, ANSWERS, CONFIDENCES = "gold", "answers", "confidences"
ALL_LAYERS = "all"
FAST_SCENARIO, SAMPLE_SCENARIO = "train-fast.toml", "with-sample.toml"


def manifest_path(folder: Path) -> Path:
    """Where the run in this folder keeps its manifest."""
    return folder / DATA / "run.json"


class CorpusFacts(BaseModel):
    """A corpus of the run: its files, a hash of its content, and its sizes."""

    name: str
    files: list[str]
    digest: str
    documents: int
    sentences: int
    words: int
    types: dict[str, int]
    """The number of distinct values of `form`, `pos`, `joint` and `lemma`."""
    missing: dict[str, int]
    """The number of words that each of those does not annotate."""


class UnlabelledFacts(BaseModel):
    """The unlabelled text that systems learned from."""

    digest: str
    words: int
    overlaps_test: bool
    """Whether it has any sentence of the test data."""


class FoldFacts(BaseModel):
    """One split into training and test data. Folds are numbered from 1."""

    number: int
    gold: str
    """The key of its `Gold`."""
    split: str
    """A hash of its training and test data."""
    train_words: int
    test_words: int


class EvaluationFacts(BaseModel):
    """Training on one corpus and testing on the same or another, with its tasks and folds."""

    name: str
    train: str
    test: str
    map: str
    in_domain: bool
    training: str
    """A hash of the first fold's training data."""
    method: str
    tasks: list[Task]
    notes: list[str]
    folds: list[FoldFacts]
    relabelled: list[str] = []
    """The training corpora that were translated into the conventions of the user's own."""
    replaces: int | None = None
    """If the run added it, the evaluation whose training data did worse than this part of it."""

    def trains_on(self, corpus: str) -> bool:
        """Whether the corpus of this name is in its training data."""
        return f"+{corpus}+" in f"+{self.train}+"


class Result(BaseModel):
    """One model on one task and fold."""

    system: str
    task: Task
    evaluation: int
    """An index into `Manifest.evaluations`."""
    fold: int
    """The number of the fold, from 1."""
    model: str = ""
    """The key of the model in the store."""
    error: str | None = None


class Trial(Result):
    """One combination of a sweep, which `system` names. There can be very many, so only the scores are kept."""

    options: dict[str, str]
    seed: int
    size: int | None
    """The training words asked for, if not all."""
    train_words: int
    accuracy: float | None = None
    development_accuracy: float | None = None
    development_words: int | None = None
    train_seconds: float | None = None


class Calibration(Result):
    """A task's best system with its calibrated confidence."""

    confidence: str | None = None
    """The key of its answers with their probabilities."""


class Outcome(Result):
    """A system's predictions and costs. With neither an answer nor an error, it has yet to run."""

    answer: str | None = None
    """The key of its predictions, as they are scored."""
    train_seconds: float | None = None
    load_seconds: float | None = None
    tag_seconds: float | None = None
    peak_bytes: int | None = None
    model_bytes: int | None = None
    details: Details = Details()


class MixOutcome(Outcome):
    """A system's predictions after training on only some of its evaluation's corpora."""

    train: str
    has_own: bool
    """Whether the user's own corpus is among them."""


class SystemFacts(BaseModel):
    """A system as it was configured for one task."""

    configuration: dict[str, Any]
    members: list[str]
    """Their names in the run. One that is not in the run by itself has its system's name and a star."""
    is_vote: bool
    has_network: bool
    remarks: list[str]
    baselines: dict[str, str]
    """For each resource that it uses, the system that does without it."""
    description: str = ""
    """A line on what it is."""


class BestModel(BaseModel):
    """The system that a run recommends for a task."""

    system: str
    evaluations: list[int]
    """Those on which it was chosen. It is the model of the first one's first fold."""
    path: str | None = None
    """Where it is saved, if it is."""
    trainings: int = 1
    """Among how many sets of training data it was chosen."""
    most_accurate: str | None = None
    """The system with the most words right. `system` is another if that is as good and much cheaper.
    Earlier releases saved None, and always took the most accurate."""


class OneModel(BaseModel):
    """The model that has the tokenizer and every layer."""

    path: str
    systems: dict[Task, str]
    """The winners that it is made of."""
    fields: list[str]
    """The columns that it predicts."""
    to_train: str | None
    """The systems to give `evalkit train` with its scenario, if it has one."""
    evaluation: int
    """It is the model of this evaluation's first fold, and is scored there."""
    on_gold_tokens: dict[str, FScore]
    """For `pos`, `xpos`, `joint` and `lemma`, as far as they are scored, and for `ALL_LAYERS` together."""
    from_text: dict[str, FScore]
    """The same from running text, after `tokens`, `words` and `sentences`. It is empty if the corpus has no text."""
    to_train_fast: str | None = None
    """The systems to give `evalkit train` with `FAST_SCENARIO`, if the run has a fast alternative."""


class Manifest(BaseModel):
    """A run's settings, its data and its results so far."""

    format: int = FORMAT
    title: str
    note: str
    notes: list[str]
    pos: str
    seed: int
    scenario: dict[str, Any]
    machine: dict[str, str]
    corpora: list[CorpusFacts]
    unlabelled: UnlabelledFacts | None = None
    evaluations: list[EvaluationFacts]
    systems: dict[Task, dict[str, SystemFacts]]
    outcomes: list[Outcome]
    trials: list[Trial]
    mixes: list[MixOutcome] = []
    calibrations: list[Calibration] = []
    best: dict[Task, BestModel] = {}
    one_model: OneModel | None = None
    scenario_file: str = "scenario.toml"
    """The scenario that repeats the run."""

    @property
    def results(self) -> list[Result]:
        return [*self.outcomes, *self.trials, *self.mixes, *self.calibrations]
