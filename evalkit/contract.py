"""What a system must provide, and what it may ask of the trainer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import cache
from math import inf
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self, TypeVar

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.support import serialization

NO_ANSWER = "_"
EXPLANATION = "explanation.txt"
"""A model may save this file for people to read."""
Answer = Column | NBest
AnyModel = TypeVar("AnyModel", bound="Model")
Kept = TypeVar("Kept")


class Task(StrEnum):
    """What a system is trained and scored for. A task equals its name, so `Task.POS == "pos"`."""

    layer: str
    """The gold column of the corpus: `pos`, `joint` or `lemma`."""
    description: str
    by_category: bool
    """Whether each feature category is predicted apart, and the answers are merged."""

    POS = "pos", "pos", "POS tags"
    JOINT = "joint", "joint", "POS and features, as one tag"
    PIPELINE = "pipeline", "joint", "POS and features, one by one", True
    LEMMA = "lemma", "lemma", "Lemmas"

    def __new__(cls, name: str, layer: str = "", description: str = "", by_category: bool = False) -> Self:
        task = str.__new__(cls, name)
        task._value_, task.layer, task.description, task.by_category = name, layer, description, by_category
        return task

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def is_tagging(self) -> bool:
        return self is not Task.LEMMA

    @property
    def has_features(self) -> bool:
        return self.layer == "joint"


TASKS = tuple(Task)
TAGGING = tuple(task for task in Task if task.is_tagging)


@dataclass(frozen=True)
class Capabilities:
    """What kind of system a class is. The defaults describe a plain tagger or lemmatizer."""

    multitask: bool = False
    """One model answers for every layer that it learned from."""
    predicts_categories: bool = False
    """`fit` does the task `pipeline` itself. For other systems, one model is trained for each category."""
    uses_development: bool = False
    """`fit` gets the scenario's development data, as `corpus.development`."""
    is_network: bool = False
    """It is slow, and another seed may well change its rank. `auto` sets its option `time_limit`, if it has one."""
    is_vote: bool = False
    is_calibrated: bool = False
    """Its probabilities were fitted to development data."""
    needs_trust: bool = False
    """Using its model hands a file to an outside program, which could run code from it."""
    is_trained_here: bool = True
    """False for predictions that were made elsewhere."""
    strength: int = 0
    """In a bare `vote`, a tie goes to the stronger member. A baseline is below 0, and votes only to fill up."""


@dataclass(frozen=True)
class Needs:
    """What a training takes, given a system's options."""

    cores: int = 1
    most_seconds: float = inf
    """Its limit on the time to train."""
    development: tuple[float, int] | None = None
    """The share and the most words that it holds out as development data. Whoever holds out the same can test it
    without a second training."""
    gpu: bool = False
    """Whether it trains on a GPU if there is one. A run gives each such training a card to itself."""


@dataclass
class Epoch:
    """A point of a network's learning curve, with the accuracies on development data."""

    epoch: int
    loss: float | None
    seconds: float
    pos: float | None = None
    joint: float | None = None
    lemma: float | None = None


@dataclass
class Details:
    """What a model tells the report about its training."""

    setting: str | None = None
    """For a sweep, the options that won."""
    log: list[str] = field(default_factory=list)
    """For `auto`, what it tried."""
    curve: list[Epoch] = field(default_factory=list)
    """For a network, as are all the fields below."""
    epoch: int = 0
    """The epoch that was kept."""
    layers: list[str] = field(default_factory=list)
    development_words: int = 0
    device: str = ""
    precision: str = ""
    threads: int = 0

    @classmethod
    def model_validate(cls, saved: Mapping[str, Any]) -> Self:
        """From JSON values, as pydantic would, which is too slow to import for tagging. Unknown keys are ignored."""

        def known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
            return {one.name: values[one.name] for one in fields(kind) if one.name in values}

        curve = [Epoch(**known(Epoch, point)) for point in saved.get("curve", ())]
        return cls(**known(cls, {**saved, "curve": curve}))


class Trainer(Protocol):
    """Fits and calls systems, and remembers the results. Composites reach their members through it."""

    seed: int

    def fit(self, adapter: "Adapter", task: Task, corpus: Corpus) -> str:
        """Train a model unless it exists, and return its key."""

    def predict(self, key: str, task: Task, text: Corpus) -> Column:
        """One value per word. The model sees only the forms."""

    def predict_nbest(self, key: str, task: Task, text: Corpus) -> NBest:
        """The same with the runners-up and their probabilities. A model that has none is certain."""

    def model(self, key: str) -> "Model":
        """The model that `fit` gave this key, loaded."""

    def seconds_to_train(self, key: str) -> float:
        """What its training once took, with its members."""

    def tagging_speed(self, key: str, text: Corpus) -> float:
        """Words a second, with its members."""

    def keep(self, description: object, build: Callable[[Path], None]) -> str:
        """Have a folder filled unless it exists, and return its key. A model names it among its `parts`."""

    def kept(self, key: str, load: Callable[[Path], Kept]) -> Kept:
        """What that folder holds, loaded once."""

    def cache(self, name: str) -> AbstractContextManager[Path | None]:
        """A folder that all trainings share, locked for the while. A saved model has none."""

    def scratch(self) -> Path:
        """A folder for the training in progress. It outlives a killed run, so checkpoints go here."""

    def charge(self, seconds: float) -> None:
        """Add the time of work that was done earlier: by a killed run, or for a cache."""

    def progress(self, message: str) -> None:
        """Tell the user how a long training is going."""


class Model(ABC):
    """What a system has learned. A dataclass of arrays and JSON values needs no `save` and `load`."""

    @abstractmethod
    def predict(self, text: Corpus, trainer: Trainer) -> Answer | Mapping[Task, Answer]:
        """A value for each word of `text`, which has only forms. A model that serves several tasks gives an answer
        for each. The trainer has the models that `parts` names."""

    def parts(self) -> Sequence[str]:
        """The keys of the models and folders that `predict` needs."""
        return ()

    def details(self) -> Details:
        """What the report should know, such as a learning curve."""
        return Details()

    def save(self, folder: Path) -> None:
        """Write the model into an empty folder, in files that can be loaded without running code."""
        serialization.save(self, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The model that `save` wrote into this folder."""
        return serialization.load(cls, folder)


@dataclass(frozen=True)
class Adapter(ABC):
    """A system. Its fields are its whole configuration, and its options in a scenario.

    A system must have a `name`, and write `model_type` and `fit`. One that is made of other systems subclasses
    `evalkit.adapters.composite.Composite`.
    """

    name: ClassVar[str]
    tasks: ClassVar[tuple[str, ...]] = TAGGING
    """The tasks that it does, by name."""
    pace: ClassVar[float] = 60.0
    """Rough seconds to train on a million words. It orders the jobs and weighs the time left."""
    works_to_a_budget: ClassVar[bool] = False
    """Whether its result may depend on the clock."""
    capabilities: ClassVar[Capabilities] = Capabilities()

    @classmethod
    @abstractmethod
    def model_type(cls) -> type[Model]:
        """The class of what `fit` returns. Its `load` reads a saved model."""

    @abstractmethod
    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        """Learn a task from a corpus, which has the forms and the columns that `layers` named. A word may be
        unannotated in any of those."""

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        """Of the `available` gold columns, those to learn from for a task."""
        return (task.layer,)

    def can(self, task: Task) -> bool:
        """Whether it does this task with its present options."""
        return task in self.tasks

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence["Adapter"]) -> "Adapter":
        """This system for one task, with the options settled that depend on all the run's tasks and other systems."""
        return self

    def for_task(self, task: Task) -> "Adapter":
        """The system that is trained in its place, where options or the task call for another kind of model."""
        return self

    def effort(self, task: Task, words: int) -> float:
        """Rough seconds to train on so many words, without its members."""
        return self.pace * words / 1e6 * (1 if task == Task.POS else 3)

    def needs(self) -> Needs:
        """The cores, time and development data that its training takes."""
        return Needs()


@dataclass(frozen=True)
class Tagger(Adapter):
    """A system that gives each word one of the labels it was trained on, whatever they stand for."""

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        labelled = corpus.without_gaps(task.layer)
        return self.learn(labelled.only(), labelled[task.layer], trainer.seed)

    @abstractmethod
    def learn(self, text: Corpus, tags: Column, seed: int) -> Model:
        """Learn from the forms of `text` and a tag for each of its words, and return the model."""


@cache
def bound_to(adapter: type[Adapter], model: type[AnyModel]) -> type[AnyModel]:
    """A subclass of a model whose `adapter` is this class, for models that call their adapter to predict."""
    return type(f"{adapter.__name__}Model", (model,), {"adapter": adapter})


def require(condition: bool, message: str) -> None:
    """Check an option in `__post_init__`."""
    if not condition:
        raise ValueError(message)
