"""What a system must provide, and what it may ask of the trainer."""

import marshal
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, replace
from functools import cache
from inspect import isfunction
from math import inf
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, Self, TypeVar

from pydantic_core import to_jsonable_python

from evalkit.corpora.corpus import Column, Corpus
from evalkit.corpora.nbest import NBest
from evalkit.support import serialization
from evalkit.support.digests import content_digest, digest
from evalkit.support.source_code import evalkit_source, user_digest

Task = Literal["pos", "joint", "pipeline", "lemma"]
TASKS: tuple[Task, ...] = ("pos", "joint", "pipeline", "lemma")
TAGGING: tuple[Task, ...] = ("pos", "joint", "pipeline")
LAYER: Mapping[Task, str] = {"pos": "pos", "joint": "joint", "pipeline": "joint", "lemma": "lemma"}
"""The gold column of each task."""
NO_ANSWER = "_"
EXPLANATION = "explanation.txt"
"""A model may save this file for people to read."""
Answer = Column | NBest
AnyModel = TypeVar("AnyModel", bound="Model")
Kept = TypeVar("Kept")


class Trainer(Protocol):
    """Fits and calls systems, and remembers the results. Composites reach their members through it."""

    seed: int

    def fit(self, adapter: "Adapter", task: Task, corpus: Corpus) -> str:
        """Train a model unless it exists, and return its key."""

    def predict(self, key: str, task: Task, text: Corpus) -> Column:
        """One value per word. The model sees only the forms."""

    def guess(self, key: str, task: Task, text: Corpus) -> NBest:
        """The same with its probabilities. A model that has none is certain."""

    def model(self, key: str) -> "Model": ...

    def seconds_to_train(self, key: str) -> float: ...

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
        """One value per word; a model that serves several tasks gives an answer for each."""

    def parts(self) -> Sequence[str]:
        """The keys of the models and folders that `predict` needs."""
        return ()

    def details(self) -> dict[str, Any]:
        """JSON values for the report, such as a learning curve."""
        return {}

    def save(self, folder: Path) -> None:
        serialization.save(self, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return serialization.load(cls, folder)


@dataclass(frozen=True)
class Adapter(ABC):
    """A system. The fields are its whole configuration, and its options in a scenario."""

    name: ClassVar[str]
    tasks: ClassVar[tuple[Task, ...]] = TAGGING
    multitask: ClassVar[bool] = False
    """Whether one model answers for every layer that it learned from."""
    uses_development: ClassVar[bool] = False
    is_vote: ClassVar[bool] = False
    is_network: ClassVar[bool] = False
    """Whether another seed may well change its rank."""
    works_to_a_budget: ClassVar[bool] = False
    """Whether its result may depend on the clock."""
    needs_trust: ClassVar[bool] = False
    """Whether using its model hands a file to an outside program, which could run code from it."""
    is_trained_here: ClassVar[bool] = True
    is_calibrated: ClassVar[bool] = False
    """Whether its probabilities were fitted to development data."""
    pace: ClassVar[float] = 60.0
    """Rough seconds to train on a million words. It orders the jobs and weighs the time left."""

    @classmethod
    @abstractmethod
    def model_type(cls) -> type[Model]: ...

    @abstractmethod
    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        """Learn from the forms and the columns that `layers` named."""

    @classmethod
    def option_names(cls) -> list[str]:
        """The fields that a scenario may set."""
        return [field.name for field in fields(cls) if field.metadata.get("is_option", True)]

    def paths(self) -> list[Path]:
        """The files and folders that its options, and those of its members, name."""
        values = (getattr(system, field.name) for system in self.with_members() for field in fields(system))
        items = (item for value in values for item in (value if isinstance(value, tuple) else [value]))
        return list(dict.fromkeys(item for item in items if isinstance(item, Path)))

    def layers(self, task: Task, available: Collection[str]) -> tuple[str, ...]:
        """The gold columns to learn from for a task."""
        return (LAYER[task],)

    def can(self, task: Task) -> bool:
        return task in self.tasks

    def answers_by_category(self) -> bool:
        """Whether `fit` does `pipeline` itself. If not, one model is trained for each category."""
        return False

    def in_run(self, task: Task, tasks: Sequence[Task], others: Sequence["Adapter"]) -> "Adapter":
        """Settle the options that depend on a run's tasks and on its other systems."""
        return self

    def for_task(self, task: Task) -> "Adapter":
        """The system that is trained in its place, where options or the task call for another kind of model."""
        return self

    def members(self) -> Sequence["Adapter"]:
        """The systems that this one is made of."""
        return ()

    def with_members(self) -> list["Adapter"]:
        """This system and all that it is made of, at any depth."""
        return [self, *(inner for member in self.members() for inner in member.with_members())]

    def throughout(self, change: Callable[["Adapter"], "Adapter"]) -> "Adapter":
        """With a change made to this system and to all in its options, at any depth."""

        def changed(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(changed, value))
            return value.throughout(change) if isinstance(value, Adapter) else value

        return change(replace(self, **{field.name: changed(getattr(self, field.name)) for field in fields(self)}))

    def without_each_resource(self) -> Iterator[tuple[str, "Adapter"]]:
        """The name of each resource that it uses, with what it would be without."""
        return iter(())

    def development_split(self) -> tuple[float, int] | None:
        """The share and the most words that it holds out as development data. Whoever holds out the same
        can test it without a second training."""
        return next(filter(None, (member.development_split() for member in self.members())), None)

    def within(self, seconds: float) -> "Adapter | None":
        """This system with its training fitted into so much time, if it can do that."""
        return None

    def obstacle(self) -> str | None:
        """Why it cannot run on this machine, and what to do."""
        return None

    def outside_version(self) -> str | None:
        """The version of the outside program that it runs."""
        return None

    def cores(self) -> int:
        """How many threads a training takes."""
        return max((member.cores() for member in self.members()), default=1)

    def effort(self, task: Task, words: int) -> float:
        """Rough seconds to train, without the members."""
        return self.pace * words / 1e6 * (1 if task == "pos" else 3)

    def most_seconds(self) -> float:
        """Its limit on the time to train, with the members."""
        return inf

    def describe(self, *, for_key: bool = False) -> dict[str, Any]:
        """The full nested configuration, as a scenario would write it. For a key, it has a hash of the code,
        and the content of outside files in place of their paths."""

        def plain(value: Any) -> Any:
            if isinstance(value, Adapter):
                return value.describe(for_key=for_key)
            if isinstance(value, Path):
                return content_digest(value) if for_key else str(value)
            if isinstance(value, tuple | list):
                return [plain(item) for item in value]
            if isinstance(value, set | frozenset):
                return [plain(item) for item in sorted(value)]
            return to_jsonable_python(value)

        names = [field.name for field in fields(self)] if for_key else self.option_names()
        options = {name: plain(getattr(self, name)) for name in names}
        return {"system": self.name, **options} | ({"code": _code_digest(type(self))} if for_key else {})


@dataclass(frozen=True)
class Tagger(Adapter):
    """A system that gives each word one of the labels it was trained on, whatever they stand for."""

    def fit(self, corpus: Corpus, task: Task, trainer: Trainer) -> Model:
        labelled = corpus.without_gaps(LAYER[task])
        return self.learn(labelled.only(), labelled[LAYER[task]], trainer.seed)

    @abstractmethod
    def learn(self, text: Corpus, tags: Column, seed: int) -> Model:
        """Every word of `text` has a tag."""


@cache
def bound_to(adapter: type[Adapter], model: type[AnyModel]) -> type[AnyModel]:
    """A subclass of a model whose `adapter` is this class, for models that call their adapter to predict."""
    return type(f"{adapter.__name__}Model", (model,), {"adapter": adapter})


def _code_digest(kind: type) -> str:
    """A hash of the code of a system's class, so that stored results are stale after an upgrade or an edit."""
    built_in = [base for base in kind.__mro__ if base.__module__.startswith("evalkit.")]
    hashes = [_built_in_digest(base.__module__) for base in built_in]
    if kind in built_in:
        return digest(hashes)
    package = sys.modules.get(kind.__module__.partition(".")[0])
    file = getattr(package, "__file__", None)
    if not file or not Path(file).is_file():  # typed in, as in a notebook
        methods = [method for method in vars(kind).values() if isfunction(method)]
        return digest([hashes, [marshal.dumps(method.__code__).hex() for method in methods]])
    is_package = hasattr(package, "__path__")
    return digest([hashes, user_digest(Path(file).parent.rglob("*.py") if is_package else [Path(file)])])


@cache
def _built_in_digest(module: str) -> str:
    return digest(evalkit_source(module))


def require(condition: bool, message: str) -> None:
    """Check an option in `__post_init__`."""
    if not condition:
        raise ValueError(message)
