"""What a run keeps in its folder, so that every score can be derived from the folder alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from evalkit.contract import Details, Task
from evalkit.corpora.corpus import Column, Corpus
from evalkit.support.arrays import Array, offsets_of
from evalkit.support.versions import FORMAT

DATA = "data"
GOLD, ANSWERS, CONFIDENCES = "gold", "answers", "confidences"


def manifest_path(folder: Path) -> Path:
    return folder / DATA / "run.json"


@dataclass(frozen=True)
class Gold:
    """A fold's test part as it is scored, with what the training part knew of each word."""

    columns: dict[str, Column]
    offsets: Array
    files: Column
    lines: Array
    frequency: Array
    """How often training had the form."""
    usual: dict[str, Column]
    """For each layer, the form's most frequent value in training."""
    ambiguous: dict[str, Array]
    """For each layer, whether training had the form with several values."""
    seen: dict[str, Array]
    """For each layer, whether training had the gold value at all."""
    documents: Array | None = None
    """If whole documents were held out, each sentence's, numbered alike in all folds."""

    @classmethod
    def join(cls, parts: Sequence["Gold"]) -> "Gold":
        def by_layer(name: str, join: Callable[[list[Any]], Any]) -> dict[str, Any]:
            layers = set.intersection(*(set(getattr(part, name)) for part in parts))
            return {layer: join([getattr(part, name)[layer] for part in parts]) for layer in layers}

        documents = [part.documents for part in parts if part.documents is not None]
        return cls(
            by_layer("columns", Column.join),
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            Column.join([part.files for part in parts]),
            np.concatenate([part.lines for part in parts]),
            np.concatenate([part.frequency for part in parts]),
            by_layer("usual", Column.join),
            by_layer("ambiguous", np.concatenate),
            by_layer("seen", np.concatenate),
            np.concatenate(documents) if documents else None,
        )

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.columns, self.offsets)

    def oov(self, layer: str) -> Array:
        """For each word, whether training had its form nowhere with this layer annotated."""
        return ~self.usual[layer].annotated


class CorpusFacts(BaseModel):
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


class FoldFacts(BaseModel):
    number: int
    gold: str
    """The key of its `Gold`."""
    split: str
    """A hash of its training and test parts."""
    train_words: int
    test_words: int


class EvaluationFacts(BaseModel):
    name: str
    train: str
    test: str
    map: str
    in_domain: bool
    training: str
    """A hash of the first fold's training part."""
    method: str
    tasks: list[Task]
    notes: list[str]
    folds: list[FoldFacts]


class Result(BaseModel):
    """One model on one task and fold."""

    system: str
    task: Task
    evaluation: int
    fold: int
    model: str = ""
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
    """With neither an answer nor an error, it has yet to run."""

    answer: str | None = None
    """The key of its predictions, as they are scored."""
    train_seconds: float | None = None
    load_seconds: float | None = None
    tag_seconds: float | None = None
    peak_bytes: int | None = None
    model_bytes: int | None = None
    details: Details = Details()


class SystemFacts(BaseModel):
    configuration: dict[str, Any]
    members: list[str]
    """Their names in the run. One that is not in the run by itself has its system's name and a star."""
    is_vote: bool
    has_network: bool
    remarks: list[str]
    baselines: dict[str, str]
    """For each resource that it uses, the system that does without it."""


class BestModel(BaseModel):
    system: str
    evaluations: list[int]
    """Those on which it was chosen. It is the model of the first one's first fold."""
    path: str | None = None
    """Where it is saved, if it is."""
    trainings: int = 1
    """Among how many sets of training data it was chosen."""


class Manifest(BaseModel):
    format: int = FORMAT
    title: str
    note: str
    notes: list[str]
    pos: str
    seed: int
    scenario: dict[str, Any]
    machine: dict[str, str]
    corpora: list[CorpusFacts]
    evaluations: list[EvaluationFacts]
    systems: dict[Task, dict[str, SystemFacts]]
    outcomes: list[Outcome]
    trials: list[Trial]
    calibrations: list[Calibration] = []
    best: dict[Task, BestModel] = {}
    scenario_file: str = "scenario.toml"
    """The scenario that repeats the run."""
